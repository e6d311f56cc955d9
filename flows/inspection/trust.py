"""In plain words: how the forecasts have done on the past, and whether to trust them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from baserate.flows.text import in_unit, readable
from baserate.priors.models.backtest import Backtest

Row = Mapping[str, Any]

_METHODS = {
    "time order": "on later items, with a model of the earlier ones",
    "random folds": "on held-out rows, in five random folds",
    "whole population": "against the population's own table, since there is no sample to hold out",
}
_NO_SCORES = "There are no held-out scores: they need 10 finished rows, and cover the 100 largest groups."
_LEAST_TESTED, _LEAST_CUTS = 30, 6
_POOR_COVERAGE, _FAIR_COVERAGE, _LOOSE_COVERAGE = 0.55, 0.7, 0.93
_LEAST_OBSERVED = 0.5
_WIDE_SPREAD = 0.45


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


def backtest_rows(backtest: Backtest) -> list[dict[str, float]]:
    """A row for each horizon: over the past cuts, the mean number open, forecast and done, and the errors.

    `typical_error` is the median error as a share of the number done, and `coverage_80` the share of the cuts at which
    that number lay in the 80% range.
    """
    low, high = backtest.ranges()
    actual = np.round(backtest.actual)
    errors = np.abs(backtest.expected - backtest.actual) / np.maximum(backtest.actual, 1)
    means = {"open": backtest.open, "forecast": backtest.expected, "done": backtest.actual}
    means["coverage_80"] = ((low <= actual) & (actual <= high)).astype(np.float64)
    return [
        {"horizon": float(horizon), "cuts": int(rows.sum())}
        | {name: float(values[rows].mean()) for name, values in means.items()}
        | {"typical_error": float(np.median(errors[rows]))}
        for horizon in np.unique(backtest.horizon)
        for rows in [backtest.horizon == horizon]
    ]


def describe_backtest(backtest: Backtest, unit: str) -> str:
    """A sentence on how the backlog forecasts did at past dates; empty where there were none."""
    if not (rows := backtest_rows(backtest)):
        return ""
    row = max(reversed(rows), key=lambda row: row["cuts"])
    ahead = in_unit(readable(row["horizon"]), unit)
    if row["cuts"] < _LEAST_CUTS:
        return f"Back-test of the backlog: only {row['cuts']} of its past dates had open items, too few to judge by."
    return (
        f"Back-test of the backlog, for all groups together: at {row['cuts']} past dates, the forecast of how many "
        f"open items would be done within {ahead} was typically off by {row['typical_error']:.0%}, "
        f"and its 80% range held {row['coverage_80']:.0%} of the time."
    )


def verdict(scores: Sequence[Row], backtest: Backtest) -> str:
    """Whether to trust the forecasts, and why, from the scores of `mean_scores` and the back-test."""
    best = next((row for row in scores if row["model"] == "best"), None)
    if best is not None and best["method"] == "whole population":
        return "Verdict: trust the forecasts for this population, whose own table they follow."
    if best is None or best["n_tested"] < _LEAST_TESTED:
        return "Verdict: too few items have finished to tell whether the forecasts can be trusted. Take them as rough."
    coverage, doubts = best["coverage_80"], _doubts(best) + _doubts_of_backlog(backtest)
    if coverage is not None and coverage < _POOR_COVERAGE:
        return f"Verdict: do not rely on the forecasts: {'; '.join(doubts)}."
    if doubts:
        return f"Verdict: use the forecasts with care: {'; '.join(doubts)}."
    limit = "" if best["method"] == "time order" else " Without dates, that cannot show a change over time."
    return f"Verdict: trust the forecasts. On items that they had not seen, their ranges held as stated.{limit}"


def _doubts(best: Row) -> list[str]:
    coverage, observed = best["coverage_80"], best.get("share_observed", 1)
    if coverage is None:
        return ["items have not been watched for long enough to check the upper end of any range"]
    doubts = [] if "share_observed" in best else ["these scores filled in unobserved totals, so refresh the prior"]
    if coverage < _FAIR_COVERAGE:
        doubts.append(f"the 80% ranges were too narrow or misplaced, and held only {coverage:.0%} of totals")
    if coverage > _LOOSE_COVERAGE:
        doubts.append(f"the 80% ranges were wider than they need be, and held {coverage:.0%} of totals")
    if observed < _LEAST_OBSERVED:
        share = f"only {observed:.0%}" if observed >= 0.01 else "under 1%"
        doubts.append(f"{share} of the ranges end soon enough to have been checked")
    return doubts


def _doubts_of_backlog(backtest: Backtest) -> list[str]:
    if len(np.unique(backtest.cut)) < _LEAST_CUTS:
        return []
    rows, doubts = backtest_rows(backtest), []
    coverage = np.average([row["coverage_80"] for row in rows], weights=[row["cuts"] for row in rows])
    if coverage < _POOR_COVERAGE:
        doubts.append(f"the backlog's 80% ranges held only {coverage:.0%} of the time")
    if backtest.spread(backtest.horizon).mean() > _WIDE_SPREAD:
        doubts.append("the pace of work swings widely, so go by the backlog's range and not by its middle")
    return doubts
