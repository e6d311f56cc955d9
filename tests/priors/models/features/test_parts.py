"""The parts of the feature model against independent computations."""

import lightgbm
import numpy as np
import pytest
from scipy import stats

from baserate.priors.data.observations import Observations
from baserate.priors.models.features.boosting import leaves_of
from baserate.priors.models.features.bounds import Bounds
from baserate.priors.models.features.terms import GAP_CODE


def test_leaves_add_up_to_lightgbms_own_prediction():
    random = np.random.default_rng(0)
    codes = np.column_stack([random.integers(0, size, 3000) for size in (64, 34, 63, 6)])
    codes[:600, 0] = GAP_CODE
    target = np.sin(codes[:, 0] / 9) * codes[:, 3] + codes[:, 1] % 3 + codes[:, 2] / 30
    rows = lightgbm.Dataset(np.where(codes == GAP_CODE, np.nan, codes), target, categorical_feature=[1])
    booster = lightgbm.train({"verbosity": -1, "num_threads": 1, "min_data_per_group": 10}, rows, 15)
    codes[::7, 2], codes[::5, 1] = GAP_CODE, 40
    sums = leaves_of(booster, 15).sums(list(codes.T[:-1]), 6)
    expected = booster.predict(np.where(codes == GAP_CODE, np.nan, codes))
    np.testing.assert_allclose(sums[np.arange(len(codes)), codes[:, -1]], expected, atol=1e-4)


@pytest.mark.parametrize("limit", [np.inf, 20.0])
@pytest.mark.parametrize("entry", [0.0, 1.0])
@pytest.mark.parametrize(("lower", "upper"), [(3, 3), (2, 7), (1, 2), (4, np.inf)])
def test_slopes_are_those_of_the_log_logistic_likelihood(lower, upper, entry, limit):
    def likelihood(location, log_scale):
        law = stats.fisk(np.exp(-log_scale), scale=np.exp(location))
        seen = law.pdf(lower) if lower == upper else law.cdf(upper) - law.cdf(lower)
        return np.log(seen / (law.cdf(limit) - law.cdf(entry)))

    bounds = Bounds.of(Observations.from_intervals([lower], [upper], entry=[entry]), np.log, np.array([limit]))
    found = [slopes(np.array([0.9]), np.exp(-0.3))[0].item() for slopes in (bounds.of_location, bounds.of_log_scale)]
    expected = [(likelihood(0.9 + a, -0.3 + b) - likelihood(0.9 - a, -0.3 - b)) / 2e-5 for a, b in np.eye(2) * 1e-5]
    assert found == pytest.approx(expected, abs=1e-6)
