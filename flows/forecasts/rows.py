"""Forecasts for many items at once, as a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.flows.forecasts.clock import LAST_SECOND, deadline_moment
from baserate.flows.forecasts.question import Question
from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.items import Calendar, Items
from baserate.priors.data.rhythm import Rhythm
from baserate.priors.models.group_prior import GroupPrior
from baserate.priors.threads import one_blas_thread

_RANGE = {"p10": 0.1, "p90": 0.9}
_TOTALS = ("total", "total_low", "total_high", "total_p10", "total_p90")


def forecast_items(question: Question, items: Items, group: str, by_time: str | None) -> tuple[pa.Table, list[str]]:
    """A row for each item and quantile, in the items' order, with the items' own columns; and notes for the user."""
    arrays, own, each = forecast_columns(question, items, group, by_time), items.open_columns, len(question.quantiles)
    if "name" in map(str.casefold, own.column_names):
        del arrays["name"]
    own = own.take(np.repeat(np.arange(len(items)), each)) if own.num_columns and each > 1 else own
    names = [f"input_{name}" if name.casefold() in arrays else name for name in own.column_names]
    table = pa.table([*own.columns, *arrays.values()], names=[*names, *arrays])
    return table, [*items.notes, *_unknown_groups(question, items), *_meaning(question, items, by_time)]


@one_blas_thread()  # On the trees' small products, more threads only spin.
def forecast_columns(question: Question, items: Items, group: str, by_time: str | None) -> dict[str, pa.Array]:
    """The forecasts alone, with a row for each item and quantile. An item with no amount so far gets nulls."""
    t, each = items.observations.lower, len(question.quantiles)
    deadline = None if by_time is None else _deadline(by_time, question, items)
    rhythm = items.rhythm if question.model == "best" else Rhythm()
    now = t if items.started is None else items.started + t
    worked = None if deadline is None else _on_clock(rhythm.worked, now, t, deadline)
    columns: dict[str, np.ndarray] = {}
    for name, rows, part in runs_of(question, items, group):
        found = question.answer(t[rows], part, None if worked is None else worked[rows])
        ends = question.model_of(part).predict(t[rows], list(_RANGE.values()), question.sampling)
        found |= {f"total_{label}": np.repeat(end, each) for label, end in zip(_RANGE, ends.T, strict=True)}
        places = (rows[:, None] * each + np.arange(each)).ravel()
        for key, values in ({"group": np.array(name, dtype=object)} | found).items():
            if key not in columns:
                columns[key] = np.full(len(t) * each, np.nan, dtype=object if key == "group" else float)
            columns[key][places] = values
    now, so_far = np.repeat(now, each), np.repeat(t, each)
    columns |= {key: _on_clock(rhythm.waited, now, so_far, columns[key]) for key in _TOTALS}
    columns["remaining"] = columns["total"] - so_far
    if deadline is not None:
        columns["by_time"] = np.where(np.isnan(so_far), np.nan, np.repeat(deadline, each))
    arrays = {
        key: pa.array(values, pa.string() if key == "group" else None, from_pandas=True)
        for key, values in columns.items()
    }
    arrays |= {flag: arrays[flag].cast(pa.bool_()) for flag in ("extrapolated", "overdue")}
    arrays |= {key: pa.repeat(getattr(question, key), len(t) * each) for key in ("model", "sampling", "unit", "name")}
    if question.outcome:
        arrays["outcome"] = pa.repeat(question.outcome, len(t) * each)
    if items.started is not None and items.calendar:
        started = np.repeat(items.started, each)
        for finish, total in (("finish_at", "total"), *((f"finish_{label}", f"total_{label}") for label in _RANGE)):
            arrays[finish] = times_of(started + columns[total], items.calendar, not_before=now)
    return arrays


def _on_clock(convert: Callable[[Floats, Floats], Floats], now: Floats, t: Floats, totals: Floats) -> Floats:
    """The totals, with the part that is still to come converted to or from the working week's clock."""
    return totals + np.nan_to_num(convert(now, np.minimum(totals - t, 1e300)) - np.minimum(totals - t, 1e300))


def runs_of(question: Question, items: Items, group: str) -> Iterator[tuple[str, Ints, GroupPrior | None]]:
    """The items whose amount so far is known, in runs that one model serves: its group, their rows, and its prior."""
    known = np.flatnonzero(~np.isnan(items.observations.lower))
    for name, rows, part in question.for_items(replace(items, open_columns=None).take(known), group):
        yield name, known[rows], part


def _unknown_groups(question: Question, items: Items) -> list[str]:
    known = set(map(str.casefold, question.prior.parts if question.prior else ()))
    unknown = [repr(name) for name in (items.groups.names if items.groups else ()) if name.casefold() not in known]
    return [f"{question.name} has no group {', '.join(unknown[:5])}: those rows got all groups together."] * bool(
        unknown
    )


def _deadline(by_time: str, question: Question, items: Items) -> Floats:
    """For each item, the total at which the deadline falls. It is an amount, or a date where items have start times."""
    if (moment := deadline_moment(by_time, question, items)) is None:
        return np.full(len(items), question.amount(by_time))
    assert items.started is not None
    return moment - items.started


def _meaning(question: Question, items: Items, by_time: str | None) -> list[str]:
    """Notes on what a reader could take the forecasts to mean, and they do not."""
    notes = []
    if items.ends_otherwise is not None:
        notes.append("Each forecast holds if the item ends in a way that --where keeps.")
    if by_time is not None and items.calendar and deadline_moment(by_time, question, items) is None:
        notes.append(
            f"--by-time {by_time} counts from each item's own start, so it has passed for an item that is older. "
            "For one deadline that all share, give a date."
        )
    return notes


def times_of(moments: Floats, calendar: Calendar, not_before: Floats | float = -np.inf) -> pa.Array:
    """Timestamps to the nearest second that is not before `not_before`; null past the year 9999."""
    seconds = moments * calendar.seconds_per_unit
    never = ~(seconds <= LAST_SECOND)
    earliest = np.ceil(not_before * calendar.seconds_per_unit - 1e-4)
    whole = np.where(never, 0, np.fmax(seconds.round(), earliest)).astype(np.int64)
    return pa.array(whole, pa.timestamp("s", "UTC" if calendar.zoned else None), mask=never)


def most_overdue_first(forecasts: pa.Table) -> Ints:
    """The row numbers of a table of forecasts: the overdue first, and then by how few items last as long."""
    order = [("overdue", "descending"), ("share_reaching_t", "ascending"), ("t", "descending")]
    return np.asarray(pc.sort_indices(forecasts, order), np.intp)
