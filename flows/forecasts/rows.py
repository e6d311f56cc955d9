"""Forecasts for many items at once, as a table."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa

from baserate.flows.forecasts.question import Question
from baserate.priors.arrays import Floats
from baserate.priors.data.items import Calendar, Items
from baserate.sources.readers.settings import options_in
from baserate.sources.values.times import read_time

_RANGE = {"p10": 0.1, "p90": 0.9}
_LAST_SECOND = 253_402_300_799
"""The end of the year 9999, the last time that other tools can read."""


def forecast_items(
    question: Question, items: Items, group: str, by_time: str | float | None
) -> tuple[pa.Table, list[str]]:
    """A row for each item and quantile, in the items' order, and notes for the user."""
    t, own = items.observations.lower, items.open_columns
    deadline = None if by_time is None else _deadline(by_time, question, items)
    each = len(question.quantiles)
    known = np.flatnonzero(~np.isnan(t))
    columns: dict[str, np.ndarray] = {}
    runs = question.prior.for_items(items.take(known), group) if question.prior else [("", np.arange(len(known)), None)]
    for name, among_known, part in runs:
        rows = known[among_known]
        found = question.answer(t[rows], part, None if deadline is None else deadline[rows])
        ends = question.model_of(part).predict(t[rows], list(_RANGE.values()), question.sampling)
        found |= {f"total_{label}": np.repeat(end, each) for label, end in zip(_RANGE, ends.T, strict=True)}
        places = (rows[:, None] * each + np.arange(each)).ravel()
        for key, values in ({"group": np.array(name, dtype=object)} | found).items():
            if key not in columns:
                columns[key] = np.full(len(t) * each, np.nan, dtype=object if key == "group" else float)
            columns[key][places] = values
    arrays = {
        key: pa.array(values, pa.string() if key == "group" else None, from_pandas=True)
        for key, values in columns.items()
    }
    arrays["extrapolated"] = arrays["extrapolated"].cast(pa.bool_())
    arrays |= {key: pa.repeat(getattr(question, key), len(t) * each) for key in ("model", "sampling", "unit")}
    if "name" not in map(str.casefold, own.column_names):
        arrays["name"] = pa.repeat(question.name, len(t) * each)
    if items.started is not None and items.calendar:
        for finish, total in (("finish_at", "total"), *((f"finish_{label}", f"total_{label}") for label in _RANGE)):
            arrays[finish] = _times(np.repeat(items.started, each) + columns[total], items.calendar)
    own = own.take(np.repeat(np.arange(len(t)), each)) if own.num_columns else own
    names = [f"input_{name}" if name.casefold() in arrays else name for name in own.column_names]
    return pa.table([*own.columns, *arrays.values()], names=[*names, *arrays]), [
        *items.notes,
        *_unknown_groups(question, items),
    ]


def _unknown_groups(question: Question, items: Items) -> list[str]:
    known = set(map(str.casefold, question.prior.parts if question.prior else ()))
    unknown = [repr(name) for name in (items.groups.names if items.groups else ()) if name.casefold() not in known]
    return [f"{question.name} has no group {', '.join(unknown[:5])}: those rows got all groups together."] * bool(
        unknown
    )


def _deadline(by_time: str | float, question: Question, items: Items) -> Floats:
    """For each item, the total at which the deadline falls. It is an amount, or a date where items have start times."""
    text = str(by_time)
    if items.started is None or not items.calendar or not re.search(r"\d[-./]\w+[-./]\d|[a-zA-Z],? \d{4}", text):
        return np.full(len(items), question.amount(text))
    moment = read_time(text, "--by-time", options_in(question.settings)[1])
    return moment / items.calendar.seconds_per_unit - items.started


def _times(moments: Floats, calendar: Calendar) -> pa.Array:
    seconds = moments * calendar.seconds_per_unit
    never = ~(seconds <= _LAST_SECOND)
    whole = np.where(never, 0, seconds).round().astype(np.int64)
    return pa.array(whole, pa.timestamp("s", "UTC" if calendar.zoned else None), mask=never)
