"""The items that a forecast is about: the rows of a table, or a prior's own open items."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from baserate.flows.forecasts.ageing import aged
from baserate.flows.forecasts.features import unseen_labels
from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.starts import holds_starts, started_items
from baserate.priors.data.items import Items
from baserate.priors.errors import InputError
from baserate.priors.wording import counted
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog import source_from_settings
from baserate.sources.readers.features import features_for
from baserate.sources.readers.settings import options_in
from baserate.sources.source import Document
from baserate.sources.values.table import Table
from baserate.store import Store


def table_items(
    question: Question, table: Table, t: str | Items, by: Sequence[str], group: str, as_of: str | None = None
) -> Items:
    """An item for each row. `t` is the column of amounts so far or of start times, or the items themselves.

    Without `by` or a `group`, the columns that the prior was grouped by apply, where the table has them too.
    """
    items = running_items(question, table, t, as_of) if isinstance(t, str) else t
    if not (by or group) and all(map(table.has, usual := options_in(question.settings)[0].by)):
        by = usual
    groups = table.groups(*by) if by else None
    notes = [*table.notes, *items.notes]
    terms = question.prior.features.given_terms if question.prior and question.prior.features else []
    features = features_for(terms, table, items, question.settings, question.unit, notes)
    notes += unseen_labels(terms, features)
    return replace(items, groups=groups, features=features, open_columns=table.data, notes=tuple(notes))


def running_items(question: Question, table: Table, column: str, as_of: str | None) -> Items:
    """From a column of amounts so far or of start times. The amount of an empty cell is NaN."""
    cells = table.cells(column)
    if len(table) and cells.missing.all():
        raise InputError(
            f"{table.address}: the column {column!r} is empty. Name the one that holds the amounts so far."
        )
    if as_of is not None or holds_starts(question, table, column):
        items = started_items(question, table, column, as_of)
        own = question.prior.open_items if question.prior else None
        if own is None and question.store:
            own = question.store.open_items(question.ref)
        items = items if own is None else replace(items, rhythm=own.rhythm)
    else:
        t = table.durations(column, question.unit)
        if (bad := (t < 0) | np.isinf(t)).any():
            raise InputError(f"{cells.cite(int(bad.argmax()))} is negative or infinite. Correct or empty it.")
        items = Items.running(t)
    empty = int(cells.missing.sum())
    return replace(
        items,
        notes=items.notes
        + (f"{counted(empty, 'row has', 'rows have')} no amount so far, and so no forecast.",) * bool(empty),
    )


def open_items(question: Question, group: str = "", as_of: str | None = None) -> Items:
    """The items that were still running in the prior's own data; with a `group`, only those in it.

    Their amounts so far run to `as_of`, a typed time or "now", and by default to the export's own time.
    """
    items = question.prior.open_items if question.prior else None
    if items is None and question.store:
        items = stored_open_items(question.store, question.ref)
    if items is None:
        raise InputError(
            f"{question.name or 'This prior'} has no open rows: it was not built from a table, "
            "or over a million of its rows were open. Give `predict` T, or --input."
        )
    if group and items.groups:
        names = np.array(items.groups.names, dtype=object)
        items = items.take(np.flatnonzero(names[items.groups.codes] == group))
    later = aged(items, as_of, options_in(question.settings)[1])
    notes = [
        f"{counted(len(items), 'row was', 'rows were')} open{f' at {items.data_as_of}' if items.data_as_of else ''}."
    ]
    if later.as_of != items.as_of:
        notes.append(f"They are forecast from {later.data_as_of or as_of}, as if none had ended since.")
    return replace(later, notes=tuple(notes))


def stored_open_items(store: Store, ref: str) -> Items | None:
    """Where they are not kept, as for a version from 0.1.0, they are read from its snapshot."""
    if (items := store.open_items(ref)) is not None:
        return items
    items = items_of_snapshot(store, ref)
    return None if items is None or items.open_columns is None else items.open()


def items_of_snapshot(store: Store, ref: str, *, keeps_time: bool = True) -> Items | None:
    """A version's own table, read again. With `keeps_time`, its time of export is not put in doubt."""
    manifest = store.manifest(ref)
    if manifest.name in BUILTINS or not manifest.documents:
        return None
    documents, settings = [Document(**document) for document in store.snapshot(ref).documents], dict(manifest.settings)
    is_unsettled = keeps_time and "items" not in manifest.tables and "start" in settings
    if is_unsettled and (as_of := store.load(ref).provenance.data_as_of):
        settings |= {"as_of": as_of, "as_of_sha256": ""}
    return source_from_settings(manifest.name, settings).parse(documents)
