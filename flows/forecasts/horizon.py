"""How far the data reach. Far beyond that, words and pictures say "more than X" in place of a number."""

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats
from baserate.priors.models.prior import Prior

FAR = 3.0


def longest_watched(prior: Prior | None) -> float:
    """The largest amount that any item was seen to reach, finished or not; inf where there are no rows."""
    if prior is None or (data := prior.whole.observations) is None:
        return np.inf
    return max(float(data.lower.max()), prior.whole.seen[1])


def more_than(total: ArrayLike, watched: float, t: ArrayLike = 0.0) -> Floats:
    """The X of "more than X" for each total that is too far out to be given as a number; NaN for the others.

    X is the longest amount `watched`, or twice t where that is more, cut to three digits. A total is too far out from
    three times X on. One that never comes is not: the user has said that some items never end.

    >>> more_than([50, 2000, 5e13, np.inf], watched=365.25, t=10).tolist()
    [nan, 365.0, 365.0, nan]
    """
    total, reach = np.asarray(total, np.float64), np.maximum(watched, 2 * np.asarray(t, np.float64))
    with np.errstate(all="ignore"):
        step = 10 ** (np.floor(np.log10(reach)) - 2)
        return np.where(np.isfinite(total) & (total > FAR * reach), np.floor(reach / step + 1e-9) * step, np.nan)


def more_than_together(totals: ArrayLike, watched: float, t: ArrayLike = 0.0) -> Floats:
    """`more_than` for quantiles along the last axis. Beside "more than X", a number above X would read as a mistake.

    >>> more_than_together([[50, 500, 2000], [50, 500, 900]], watched=365).tolist()
    [[nan, 365.0, 365.0], [nan, nan, nan]]
    """
    floor = np.fmax.reduce(more_than(totals, watched, t), axis=-1, keepdims=True)
    return np.where(np.isfinite(totals) & (np.asarray(totals) > floor), floor, np.nan)
