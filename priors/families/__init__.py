"""The families of distributions that can be fitted and predicted from."""

import copyreg

from baserate.priors.errors import unknown_name
from baserate.priors.families.cure import with_cure
from baserate.priors.families.gammas import GAMMA, GENERALIZED_GAMMA
from baserate.priors.families.hazards import ERLANG, EXPONENTIAL, GOMPERTZ, LOMAX
from baserate.priors.families.location_scale import GAUSSIAN, LOGLOGISTIC, LOGNORMAL, WEIBULL
from baserate.priors.families.mixture import LOGNORMAL_MIXTURE
from baserate.priors.families.power_law import POWER_LAW
from baserate.priors.fitting.family import Family

__all__ = ["CURE_FAMILIES", "FAMILIES", "Family", "get_family"]

FAMILIES = {
    family.name: family
    for family in (
        GAUSSIAN,
        POWER_LAW,
        ERLANG,
        EXPONENTIAL,
        GAMMA,
        WEIBULL,
        LOGLOGISTIC,
        LOMAX,
        LOGNORMAL,
        GOMPERTZ,
        GENERALIZED_GAMMA,
        LOGNORMAL_MIXTURE,
    )
}
CURE_FAMILIES = {family.name: family for family in map(with_cure, FAMILIES.values())}
_BY_LETTERS = {name.replace("_", ""): family for name, family in (FAMILIES | CURE_FAMILIES).items()}


def get_family(name: str | Family) -> Family:
    """The family of that name, with its parameters' names, log density and log survival.

    Args:
        name: A name in FAMILIES, or `<name>_cure` for the same with a share that never ends. Case does not matter.

    >>> get_family("Log-Logistic")
    loglogistic(shape, scale)
    """
    if isinstance(name, Family):
        return name
    letters = "".join(filter(str.isalnum, name.casefold()))
    if letters not in _BY_LETTERS:
        raise unknown_name("family", name, CURE_FAMILIES if "cure" in letters else FAMILIES)
    return _BY_LETTERS[letters]


# A family's formulas cannot be pickled, so it travels as its name.
copyreg.pickle(Family, lambda family: (get_family, (family.name,)))
