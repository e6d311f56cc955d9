"""The items that a forecast is about: the rows of a table, or a prior's own open items."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from baserate.flows.forecasts.question import Question
from baserate.priors.arrays import Floats
from baserate.priors.data.items import Items
from baserate.priors.errors import InputError
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog import source_from_settings
from baserate.sources.readers.settings import options_in
from baserate.sources.source import Document
from baserate.sources.values.table import Table
from baserate.store import Store


def table_items(question: Question, table: Table, t: str | Floats, by: Sequence[str], group: str) -> Items:
    """An item for each row. `t` is the column that holds the amounts so far, or the amounts themselves.

    Without `by` or a `group`, the columns that the prior was grouped by apply, where the table has them too.
    """
    ages, notes = amounts_so_far(table, t, question.unit) if isinstance(t, str) else t, list(table.notes)
    if empty := np.isnan(ages).sum():
        notes.append(f"{empty:,} rows have no amount so far, and get no forecast.")
    if not (by or group) and all(map(table.has, usual := options_in(question.settings)[0].by)):
        by = usual
    return Items.running(ages, groups=table.groups(*by) if by else None, open_columns=table.data, notes=tuple(notes))


def amounts_so_far(table: Table, column: str, unit: str) -> Floats:
    """A column's amounts in `unit`; NaN for an empty cell."""
    t = table.durations(column, unit)
    if (bad := (t < 0) | np.isinf(t)).any():
        raise InputError(f"{table.cells(column).cite(int(bad.argmax()))} is negative or infinite. Correct or empty it.")
    if len(t) and np.isnan(t).all():
        raise InputError(
            f"{table.address}: the column {column!r} is empty. Name the one that holds the amounts so far."
        )
    return t


def open_items(question: Question, group: str) -> Items:
    """The items that were still running in the prior's own data; with a `group`, only those in it."""
    items = question.prior.open_items if question.prior else None
    if items is None and question.store:
        items = stored_open_items(question.store, question.ref)
    if items is None:
        raise InputError(
            f"{question.name or 'This prior'} has no open rows: it was not built from a table, "
            "or over a million of its rows were open. Give T, or --input."
        )
    if group and items.groups:
        names = np.array(items.groups.names, dtype=object)
        items = items.take(np.flatnonzero(names[items.groups.codes] == group))
    dated = f" at {items.data_as_of}" if items.data_as_of else ""
    return replace(items, notes=(f"{len(items):,} rows were open{dated}.",))


def stored_open_items(store: Store, ref: str) -> Items | None:
    """Where they are not kept, as for a version from 0.1.0, they are read from its snapshot."""
    if (items := store.open_items(ref)) is not None:
        return items
    manifest = store.manifest(ref)
    if manifest.name in BUILTINS or not manifest.documents:
        return None
    documents = [Document(**document) for document in store.snapshot(ref).documents]
    items = source_from_settings(manifest.name, manifest.settings).parse(documents)
    return None if items.open_columns is None else items.open()
