"""Whether the data show that some items never end."""

from collections.abc import Sequence

import numpy as np

from baserate.priors.empirical import estimate
from baserate.priors.fitting import Fit
from baserate.priors.observations import Observations

PLATEAU_FAMILIES = ("weibull_cure", "lognormal_cure", "loglogistic_cure", "gamma_cure")

_LEAST_WATCHED = 10
_MOST_OF_ENDINGS = 0.02
_MOST_OF_OPEN = 0.05
_LEAST_AIC_GAIN = 10


def levels_off(data: Observations) -> bool:
    """Whether next to nothing ends in the last third of the time for which at least ten rows were watched.

    Many open rows alone prove nothing: in a young log they have not had the time to finish.
    """
    running = data.take(data.censored)
    if running.n < _LEAST_WATCHED or data.n - running.n < _LEAST_WATCHED:
        return False
    longest = np.argsort(-running.lower)
    horizon = running.lower[longest][np.searchsorted(np.cumsum(running.weight[longest]), _LEAST_WATCHED - 1e-9)]
    late, last = estimate(data).survival([horizon * 2 / 3, np.inf])
    return bool(last > 0.005 and late - last <= min(_MOST_OF_ENDINGS * (1 - last), _MOST_OF_OPEN * late))


def cure_wins(fits: Sequence[Fit]) -> bool:
    """Whether a cure fraction beats every tail that ends, but for a mixture, whose far component can mimic one."""
    aics = {fit.family: fit.aic for fit in fits if not fit.failure and fit.family != "lognormal_mixture"}
    cured = min((aic for family, aic in aics.items() if family in PLATEAU_FAMILIES), default=np.inf)
    ending = min((aic for family, aic in aics.items() if family not in PLATEAU_FAMILIES), default=np.inf)
    return cured < ending - _LEAST_AIC_GAIN
