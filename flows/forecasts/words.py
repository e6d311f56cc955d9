"""A forecast in plain words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from baserate.flows.forecasts.horizon import more_than
from baserate.flows.forecasts.question import Question
from baserate.flows.text import in_unit
from baserate.priors.models.model import ImproperError
from baserate.priors.wording import counted
from baserate.sources.baseline import BUILTIN_NAMES

Row = Mapping[str, Any]

_RULES = {
    "survival": "all that is known is that it has lasted this long",
    "uniform": "it was met at a random point of its extent, as in Griffiths and Tenenbaum's paper",
}
_UNUSUAL = 0.1
_MOST_WAYS = 10


def describe(question: Question, rows: Sequence[Row]) -> Iterator[str]:
    """The lines for rows of `predictions`: a paragraph for each t, then what they rest on."""
    group = rows[0]["group"]
    title = f"{question.name} ({group})" if group else question.name
    if_so = f", if it ends as {question.outcome}" if question.outcome else ""
    for first in range(0, len(rows), len(question.quantiles)):
        t, answers = rows[first]["t"], rows[first : first + len(question.quantiles)]
        yield f"{title}, {_amount(t, question.unit)} so far{if_so}"
        floors = more_than([row["total"] for row in answers], question.watched, t)
        lines = [
            _quantile(row, floor, question.watched, question.unit) for row, floor in zip(answers, floors, strict=True)
        ]
        if far := [floor for floor in floors if not math.isnan(floor)]:
            chance = question.distribution(group).chance_by(t, far[0], question.sampling).item()
            lines.append(
                f"Chance of ending by {_amount(far[0], question.unit)}{if_so}: {percent(chance)}. "
                f"No item was watched for more than {_amount(question.watched, question.unit)}."
            )
        lines += _chances(answers[0], question.unit)
        lines += ways_of_ending(question, group, t, answers[0].get("by_time"))
        # A reader of the paper should find its number; for a user's own data the other rule would only confuse.
        if question.name in BUILTIN_NAMES:
            lines += _other_rule(question, t, group)
        yield from (f"  {line}" for line in lines)
        yield ""
    yield f"Rule: {question.sampling} ({_RULES[question.sampling]})."
    yield from _basis(question, group)
    if any(row["extrapolated"] for row in rows):
        yield "Extrapolated: outside the range of the finished totals, so it rests on the fitted families."


def ways_of_ending(question: Question, group: str, t: float, deadline: float | None = None) -> list[str]:
    """A line for the outcome that is asked about, or else for each of the likeliest; none for a prior without any."""
    (ways,) = question.outcome_chances(np.array([t]), group, None if deadline is None else np.array([deadline]))
    ways = [way for way in ways if question.outcome in ("", way["outcome"])]
    lines = []
    for way in ways[:_MOST_WAYS]:
        soon = "" if deadline is None else f"{percent(way['chance_by_time'])} by {_amount(deadline, question.unit)}, "
        lines.append(f"Ends as {way['outcome']}: {soon}{percent(way['chance_in_the_end'])} in the end [extrapolated].")
    if rarer := ways[_MOST_WAYS:]:
        lines.append(f"Ends in {len(rarer)} rarer ways: {percent(sum(way['chance_in_the_end'] for way in rarer))}.")
    return lines


def _quantile(row: Row, floor: float, watched: float, unit: str) -> str:
    label = "Median:" if row["quantile"] == 0.5 else f"{row['quantile'] * 100:g}% by:"
    mark = " [extrapolated]" if row["extrapolated"] else ""
    if math.isinf(row["total"]):
        return f"{label:8}never{mark}"
    if not math.isnan(floor):
        return f"{label:8}more than {_amount(floor, unit)} in total{mark}"
    line = f"{label:8}{_amount(row['total'], unit)} in total, {_number(row['remaining'], 3)} more"
    if not math.isnan(row["total_low"]):
        low, high = _number(row["total_low"], 3), _number(row["total_high"], 3)
        unbounded = math.isinf(row["total_high"]) or not math.isnan(more_than(row["total_high"], watched, row["total"]))
        line += f" (the estimate could be {f'{low} or far more' if unbounded else f'{low} to {high}'})"
    return line + mark


def _chances(row: Row, unit: str) -> Iterator[str]:
    if never := row["chance_never"]:
        yield f"{'Most' if never > 0.5 else 'Some'} never end: {percent(never)} of those that get this far."
    if "by_time" in row and "outcome" not in row:
        yield f"Chance of ending by {_amount(row['by_time'], unit)}: {percent(row['chance_by_time'])}."
    if row["t"] and not math.isnan(share := row["share_reaching_t"]):
        verdict = "unusual" if share < _UNUSUAL else "not unusual"
        yield f"{percent(share).capitalize()} of {'them' if 'outcome' in row else 'all'} get this far: {verdict}."


def _other_rule(question: Question, t: float, group: str) -> Iterator[str]:
    (other,) = set(_RULES) - {question.sampling}
    with suppress(ImproperError):
        median = question.distribution(group).predict(t, 0.5, other).item()
        whose = "the paper's uniform rule" if other == "uniform" else "the survival rule"
        floor = more_than(median, question.watched, t).item()
        size = _amount(median, question.unit) if math.isnan(floor) else f"more than {_amount(floor, question.unit)}"
        yield f"Under {whose} the median is {size}."


def _basis(question: Question, group: str) -> Iterator[str]:
    if not question.prior:
        return
    source, data = question.prior.provenance, question.prior.part(group).observations
    rows = "stated parameters" if data is None else "a whole population" if data.population else counted(data.n, "row")
    if data and data.n_censored and not data.population:
        rows += f" ({data.n_censored:,.0f} unfinished)"
    dated = f", data as of {source.data_as_of}" if source.data_as_of else ""
    yield f"Model: {question.model}, from {rows}{dated}; origin: {source.origin}; version {source.version}."
    terms = question.prior.features.given_terms if question.prior.features and question.model == "best" else []
    if left_out := [term.name for term in terms if term.name not in question.features]:
        yield f"Averaged over these features, which --with can give: {', '.join(left_out)}."
    if len(question.prior.parts) > 1 and not group:
        yield f"These are all {len(question.prior.parts):,} groups together. Choose one with --group."


def _number(value: float, digits: int = 4) -> str:
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= value < 1e15 else f"{value:.{digits}g}"


def _amount(value: float, unit: str) -> str:
    return in_unit(_number(value), unit)


def percent(share: float) -> str:
    """A share for people, which is 0% or 100% only where it is exactly that."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def far_cell(floor: float, chance: float) -> str:
    """A table's cell for a total that is too far out for a number.

    >>> far_cell(3650, 0.31)
    'more than 3,650 (31% by then)'
    """
    return f"more than {_number(floor)} ({percent(chance)} by then)"
