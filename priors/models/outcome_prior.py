"""A group's prior among the items that end in one way."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from baserate.priors.arrays import Floats
from baserate.priors.errors import InputError
from baserate.priors.models.blend import family_curves
from baserate.priors.models.curve import Curve, interpolate
from baserate.priors.models.endings import Endings
from baserate.priors.models.group_prior import GroupPrior
from baserate.priors.models.model import Model


@dataclass(frozen=True, eq=False)
class OutcomePrior(GroupPrior):
    """It serves the one model that it was made for, under any name."""

    any_ending: Curve = field(kw_only=True)
    endings: Endings = field(kw_only=True)
    way: int = field(kw_only=True)

    @classmethod
    def of(cls, part: GroupPrior, model: str, endings: Endings, outcome: str) -> OutcomePrior:
        """`model` is the name of the part's distribution for any ending, and `outcome` one of the `endings`' names."""
        chosen, basis = part.model(model), part.served if model == "best" else part.unweighted
        if basis is None or model == "gott":
            raise InputError(f"The model {model} knows nothing of outcomes. Leave out --model or --outcome.")
        if not isinstance(chosen, Curve):
            (fit,) = (fit for fit in part.fits if fit.family == model.replace("-", "_"))
            [chosen] = family_curves([(fit, basis.curve.knots)])
        if chosen is not basis.curve:
            basis = replace(basis, curve=chosen, variance=interpolate(chosen.knots, basis.curve.knots, basis.variance))
        way = endings.names.index(outcome)
        return cls(part.observations, part.fits, endings.among(basis, way), any_ending=chosen, endings=endings, way=way)

    def model(self, name: str = "best") -> Model:
        assert self.served
        return self.served.curve

    def chance_in_the_end(self, t: Floats, sampling: str) -> Floats:
        """The chance that an item which has lasted t ever ends in this way."""
        return self.endings.chance_in_the_end(self.any_ending, self.way, t, sampling)
