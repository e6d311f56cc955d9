"""In plain words: how the forecasts have done on the past, and whether to trust them."""

from collections.abc import Mapping, Sequence
from typing import Any

from baserate.flows.text import readable

Row = Mapping[str, Any]

_METHODS = {
    "time order": "on rows that started after those learned from",
    "random folds": "on held-out rows, in five random folds",
    "whole population": "against the population's own table, since there is no sample to hold out",
}
_NO_SCORES = "There are no held-out scores: they need 10 finished rows, and cover the 100 largest groups."


def describe_scores(scores: Sequence[Row]) -> str:
    """A sentence or two on the held-out scores, given a row for each model as `mean_scores` makes them."""
    by_model = {row["model"]: row for row in scores}
    if "best" not in by_model:
        return _NO_SCORES
    best = by_model["best"]
    others = ", ".join(f"{m} {readable(by_model[m]['pinball_loss'])}" for m in ("empirical", "gott") if m in by_model)
    loss = f"a pinball loss of {readable(best['pinball_loss'])} ({others}; lower is better)"
    scored = f"Scored {_METHODS[best['method']]}:"
    if best["coverage_80"] is None:
        return f"{scored} best had {loss}. None of its 80% intervals could be checked: no row was watched that long."
    text = f"{scored} the 80% intervals of best covered {best['coverage_80']:.0%} of totals, with {loss}."
    if (observed := best.get("share_observed", 1)) < 0.995:
        text += f" That is for the {observed:.0%} of the intervals that end within the time observed."
    return text
