"""In plain words: whether the process behind a prior has changed, and from what to what."""

from math import isnan
from typing import Any

import numpy as np

from baserate.flows.forecasts.horizon import FAR, longest_watched, more_than
from baserate.flows.text import in_unit, readable
from baserate.priors.models.prior import Prior
from baserate.sources.values.units import DAY

_QUANTILES = {"median": 0.5, "p90": 0.9}


def change_of(prior: Prior, group: str = "") -> dict[str, Any] | None:
    """How `best` is weighted towards the present; None where all history counts alike.

    It has the times `changed_at` and `since`, the `half_life` before that, and the median and the 90% total as they
    were before the change and are now. Where no change was found, "before" is all history.
    """
    part = prior.part(group)
    if not (part.recency and part.served and part.unweighted):
        return None
    recency, history = part.recency, part.unweighted.curve
    before = recency.before(history)
    found: dict[str, Any] = {
        "changed_at": _time(recency.changed_at, recency.day, recency.half_life) if before else None,
        "since": _time(recency.since, recency.day, recency.half_life),
        "half_life": None if np.isinf(recency.half_life) else recency.half_life,
    }
    for when, curve in (("before", before or history), ("now", part.served.curve)):
        totals = curve.predict(part.seen[0], list(_QUANTILES.values()))[0].tolist()
        found |= {f"{name}_{when}": total for name, total in zip(_QUANTILES, totals, strict=True)}
    return found


def describe_change(prior: Prior, group: str = "") -> list[str]:
    """Sentences on the change, for all items or for one group. There are none where all history counts alike."""
    if (change := change_of(prior, group)) is None:
        return []

    def amount(total: float) -> str:
        if np.isinf(total):
            return "never"
        # Two extrapolations would not bear comparing, so all that lies beyond the data gets the same words.
        least = more_than(FAR * total, longest_watched(prior)).item()
        words = readable(float(f"{total:.3g}")) if isnan(least) else f"more than {readable(least)}"
        return in_unit(words, prior.unit)

    ends = [(amount(change[f"{q}_before"]), amount(change[f"{q}_now"])) for q in _QUANTILES]
    median, p90 = (f"from {old} to {new}" for old, new in ends)
    # Where the 90% total is out of sight both before and now, nothing can be said of its change.
    p90 = "" if ends[1][0] == ends[1][1] and not ends[1][0][0].isdigit() else f", and the 90% total {p90}"
    if change["half_life"] is None:
        return [
            f"Many items ended at once, as in a bulk closure. Leaving that out moves the median total {median}{p90}."
        ]
    length = in_unit(readable(float(f"{change['half_life']:.3g}")), prior.unit)
    weights = (
        f"Forecasts count what has happened since {change['since']} in full. "
        f"Before that, experience loses half its weight every {length}."
    )
    if change["changed_at"] is None:
        return [weights, f"Against all history, that moves the median total {median}{p90}."]
    return [
        f"The process has changed, most of all around {change['changed_at']}: the median total went {median}{p90}.",
        weights,
    ]


def _time(time: float, day: float, half_life: float) -> str:
    """As a date, with the time of day where history fades within days."""
    if isnan(day):
        return f"{time:.6g}"
    moment = np.datetime64(round(time / day * DAY), "s")
    return str(moment.astype("datetime64[D]" if half_life >= day else "datetime64[m]")).replace("T", " ")
