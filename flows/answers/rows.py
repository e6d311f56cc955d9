"""Forecasts for many items at once: the rows of a file, or a source's own open rows."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from baserate.flows.answers.question import Question
from baserate.priors.arrays import Floats
from baserate.priors.errors import InputError
from baserate.priors.groups import Groups
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog import source_from_settings
from baserate.sources.source import Document
from baserate.sources.tables import Spelling, open_rows, open_table
from baserate.sources.tables.settings import options_in
from baserate.sources.tables.times import read_time
from baserate.sources.units import parse_amount, seconds_in

_RANGE = {"p10": 0.1, "p90": 0.9}
_LAST_SECOND = 253_402_300_799
"""The end of the year 9999, the last time that other tools can read."""


@dataclass(frozen=True)
class Items:
    columns: pa.Table
    """The user's own, which the forecasts are added to."""
    t: Floats
    """NaN where the cell is empty."""
    groups: Groups | None = None
    started: Floats | None = None
    """Seconds since 1970: in UTC if `zoned`, else on the file's own clock."""
    zoned: bool = False
    notes: list[str] = field(default_factory=list)


def file_items(question: Question, address: str, column: str, by: str, group: str, spelling: Spelling) -> Items:
    """Without `by` or a `group`, the column that the prior was grouped by applies, where the file has it too."""
    table = open_table(address, [column, by] if by else [column], spelling)
    t = table.durations(column, question.unit)
    if (bad := (t < 0) | np.isinf(t)).any():
        raise InputError(f"{table.cells(column).cite(int(bad.argmax()))} is negative or infinite. Correct or empty it.")
    if np.isnan(t).all():
        raise InputError(f"{address}: the column {column!r} is empty. Name the one that holds the amounts so far.")
    if not (by or group) and (usual := question.settings.get("by")) and table.has(usual):
        by = usual
    notes = list(table.notes)
    if empty := np.isnan(t).sum():
        notes.append(f"{empty:,} rows have no {column} and get no forecast.")
    return Items(table.data, t, table.groups(by) if by else None, notes=notes)


def open_items(question: Question, group: str) -> Items:
    """The rows that were still running in the prior's own data; with a `group`, only those in it."""
    if not question.store or not question.settings or question.name in BUILTINS:
        raise InputError(f"{question.name} was not added from a table, so it has no open rows. Give T, or --input.")
    documents = [Document(**document) for document in question.store.snapshot(question.ref).documents]
    rows = open_rows(source_from_settings(question.name, question.settings), documents)
    kept = np.flatnonzero(rows.labels == group) if group else np.arange(len(rows.t))
    return Items(
        rows.data.take(kept),
        rows.t[kept],
        Groups.from_labels(rows.labels[kept], len(kept)) if rows.labels is not None and len(kept) else None,
        None if rows.started is None else rows.started[kept],
        rows.zoned,
        [f"{len(kept):,} rows were open{f' at {rows.as_of}' if rows.as_of else ''}."],
    )


def forecast_items(question: Question, items: Items, group: str, by_time: str | None) -> tuple[pa.Table, list[str]]:
    """A row for each item and quantile, in the items' order, and notes for the user."""
    deadline = None if by_time is None else _deadline(by_time, question, items)
    each = len(question.quantiles)
    served, notes = _served_groups(question, items, group)
    columns: dict[str, np.ndarray] = {}
    for name, rows in served:
        rows = rows[~np.isnan(items.t[rows])]
        found = question.answer(items.t[rows], name, None if deadline is None else deadline[rows])
        ends = question.distribution(name).predict(items.t[rows], list(_RANGE.values()), question.sampling)
        found |= {f"total_{label}": np.repeat(end, each) for label, end in zip(_RANGE, ends.T, strict=True)}
        places = (rows[:, None] * each + np.arange(each)).ravel()
        for key, values in ({"group": np.array(name, dtype=object)} | found).items():
            if key not in columns:
                columns[key] = np.full(len(items.t) * each, np.nan, dtype=object if key == "group" else float)
            columns[key][places] = values
    arrays = {
        key: pa.array(values, pa.string() if key == "group" else None, from_pandas=True)
        for key, values in columns.items()
    }
    arrays["extrapolated"] = arrays["extrapolated"].cast(pa.bool_())
    arrays |= {key: pa.repeat(getattr(question, key), len(items.t) * each) for key in ("model", "sampling", "unit")}
    if "name" not in map(str.casefold, items.columns.column_names):
        arrays["name"] = pa.repeat(question.name, len(items.t) * each)
    if items.started is not None:
        for finish, total in (("finish_at", "total"), *((f"finish_{label}", f"total_{label}") for label in _RANGE)):
            arrays[finish] = _times(
                np.repeat(items.started, each) + columns[total] * seconds_in(question.unit), items.zoned
            )
    own = items.columns.take(np.repeat(np.arange(len(items.t)), each))
    names = [f"input_{name}" if name.casefold() in arrays else name for name in own.column_names]
    return pa.table([*own.columns, *arrays.values()], names=[*names, *arrays]), [*items.notes, *notes]


def _served_groups(question: Question, items: Items, group: str) -> tuple[list[tuple[str, np.ndarray]], list[str]]:
    """The prior's group for each run of items. One that the prior has never seen gets all groups together."""
    if items.groups is None:
        return [(group, np.arange(len(items.t)))], []
    served, unknown = [], []
    known = {name.casefold(): name for name in question.prior.groups} if question.prior else {}
    for label, rows in zip(items.groups.names, items.groups.rows(), strict=True):
        name = label if question.prior and label in question.prior.parts else known.get(label.casefold(), "")
        served.append((name, rows))
        unknown += [label] * (not name)
    note = f"{question.name} has no group {', '.join(map(repr, unknown[:5]))}: those rows got all groups together."
    return served, [note] * bool(unknown)


def _deadline(text: str, question: Question, items: Items) -> Floats:
    """For each item, the total at which the deadline falls. It is an amount, or a date where items have start times."""
    if items.started is None or not re.search(r"\d[-./]\w+[-./]\d|[a-zA-Z],? \d{4}", text):
        return np.full(len(items.t), parse_amount(text, question.unit))
    moment = read_time(text, "--by-time", options_in(question.settings)[1])
    return (moment - items.started) / (seconds_in(question.unit) or 1)


def _times(seconds: Floats, zoned: bool) -> pa.Array:
    never = ~(seconds <= _LAST_SECOND)
    whole = np.where(never, 0, seconds).round().astype(np.int64)
    return pa.array(whole, pa.timestamp("s", "UTC" if zoned else None), mask=never)
