"""The stimuli of Griffiths and Tenenbaum (2007)."""

from typing import Any

import numpy as np

from baserate.priors.arrays import Floats

FLIPS = 100
HEADS = (47, 51, 55, 59, 63, 70, 87, 99)

SQUARE = (-5, 5, -5, 5)
# Table 1: each row varies one of the basic values, which are the defaults of `mixture_points`.
PATTERNS: dict[str, dict[str, dict[str, Any]]] = {
    "number": {"20 points": {"count": 20}, "50 points": {}, "200 points": {"count": 200}},
    "proportion": {"50% clustered": {"share": 0.5}, "30% clustered": {}, "10% clustered": {"share": 0.1}},
    "location": {"at (-3, -3)": {"centre": -3}, "at (0, 0)": {"centre": 0}, "at (3, 3)": {}},
    "spread": {"variance 2": {"variance": 2}, "variance 1/2": {}, "variance 1/5": {"variance": 0.2}},
    "chance": {f"uniform, draw {draw}": {"share": 0} for draw in (1, 2, 3)},
}

DATE_SETS = {
    "2 unrelated": "Feb 25, Aug 10",
    "4 unrelated": "Feb 11, Apr 6, Jun 24, Sep 17",
    "6 unrelated": "Jan 23, Feb 2, Apr 9, Jul 12, Oct 17, Dec 5",
    "8 unrelated": "Feb 22, Mar 6, May 2, Jun 13, Jul 27, Sep 21, Oct 18, Dec 11",
    "2 on one day": "May 18, May 18",
    "2 on adjacent days": "Sep 30, Oct 1",
    "4 on one day": "Aug 3, Aug 3, Aug 3, Aug 3",
    "4 in one week": "Jun 27, Jun 29, Jul 1, Jul 2",
    "4 in one month": "Jan 2, Jan 13, Jan 21, Jan 30",
    "4 on the 17th": "Jan 17, Apr 17, Jun 17, Nov 17",
    "2 on one day, 4 unrelated": "Jan 12, Mar 22, Mar 22, Jul 19, Oct 1, Dec 8",
    "4 on one day, 4 unrelated": "Jan 29, Apr 26, May 5, May 5, May 5, May 5, Sep 14, Nov 1",
    "4 on the 6th, 4 unrelated": "Feb 12, Apr 6, May 6, Jun 27, Aug 6, Oct 6, Nov 15, Dec 22",
    "4 in one week, 2 unrelated": "Mar 12, Apr 28, Apr 30, May 2, May 4, Aug 18",
}


def mixture_points(
    random: np.random.Generator, *, count: int = 50, share: float = 0.3, centre: float = 3, variance: float = 0.5
) -> Floats:
    """Points in the square: the share from a Gaussian at (centre, centre), drawn again if outside; the rest uniform."""
    members = round(share * count)
    cluster = np.empty((0, 2))
    while len(cluster) < members:
        drawn = random.normal(centre, np.sqrt(variance), (members - len(cluster), 2))
        cluster = np.vstack([cluster, drawn[(np.abs(drawn) <= 5).all(axis=1)]])
    return np.vstack([cluster, random.uniform(-5, 5, (count - members, 2))])
