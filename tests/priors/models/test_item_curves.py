"""A curve with a row for each item answers as each row would alone."""

import numpy as np
import pytest

from baserate.priors.data.observations import Observations
from baserate.priors.models.blend import Blend
from baserate.priors.models.curve import Curve, cumulative
from baserate.priors.models.group_prior import GroupPrior


@pytest.mark.parametrize(("sampling", "endless"), [("survival", False), ("survival", True), ("uniform", False)])
@pytest.mark.parametrize("knots", [2, 7, 64])
def test_rows_answer_as_single_curves(sampling, endless, knots):
    random = np.random.default_rng(knots)
    x = np.geomspace(0.01, 100, knots)
    rises = random.exponential(4 / knots, (30, knots - 1)) * (random.random((30, knots - 1)) < 0.7)
    hazard, variance = cumulative(rises), cumulative(rises / 50)
    t, deadline = random.lognormal(0, 3, (2, 30))

    def answers(rows, t, deadline):
        curve = Curve(x, hazard[rows], endless)
        part = GroupPrior(Observations.from_values([1, 2]), (), Blend(curve, variance[rows]))
        found = part.forecast(t, [0.1, 0.5, 0.99], sampling)
        chances = curve.chance_by(t, deadline, sampling), curve.chance_never(t)
        return np.column_stack([found.total, found.low, found.high, *chances, curve.predict(1), curve.hazard_at(t)])

    alone = np.vstack([answers(row, t[row : row + 1], deadline[row]) for row in range(30)])
    np.testing.assert_allclose(answers(slice(None), t, deadline), alone, rtol=1e-7, atol=1e-12)
