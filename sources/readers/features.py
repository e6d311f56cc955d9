"""A table's columns as features: to learn from, and in the same way for the items that are asked about."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Floats
from baserate.priors.data.features import Feature, LabelLists
from baserate.priors.data.items import Items
from baserate.priors.data.observations import Observations
from baserate.priors.errors import InputError
from baserate.priors.models.features.terms import LIST, MOST_VALUES, NUMBER, Term
from baserate.priors.wording import counted
from baserate.sources.readers.columns import Columns
from baserate.sources.readers.hindsight import refuse_hindsight, refuse_late_values
from baserate.sources.readers.settings import options_in
from baserate.sources.values import feature_words as words_of
from baserate.sources.values.amounts import read_amounts
from baserate.sources.values.cells import Cells, matches, starts_with_number, to_numpy
from baserate.sources.values.feature_words import START_HOUR, START_WEEKDAY, WEEKDAYS, as_labels, as_lists
from baserate.sources.values.table import Table, matching_names, name_key
from baserate.sources.values.units import DAY
from baserate.sources.values.zones import wall_clock

_MOSTLY = 0.8
"""The share of a column's filled cells that must be numbers for it to be a column of numbers."""
_LEAST_REPEATED = 30
_CLEAR, _MOST_SHARED = 4.0, 0.5


def with_features(items: Items, table: Table, columns: Columns) -> Items:
    """The items with the features that `columns` names, each of the kind that its cells look like.

    `table` has a row for each item.
    """
    found, notes, data = {}, list(items.notes), items.observations
    feature: Feature | None
    for name in columns.feature_names:
        if (
            name_key(name) in map(name_key, [*columns.measured, columns.event, columns.outcome])
            and name != columns.start
        ):
            raise InputError(f"{name!r} holds the answer that is to be forecast. Take it out of --features.")
        if _is_of_start(table, name):
            if items.started is None or items.calendar is None:
                raise InputError(f"The feature {name} needs dates in --start. Give them, or take it out of --features.")
            starts = items.started * items.calendar.seconds_per_unit
            found[name.casefold()] = _of_start(name.casefold(), starts, table.notation.timezone)
            continue
        if (feature := _as_lists(table, name)) is None:
            cells = table.cells(name)
            refuse_hindsight(cells, "feature", ~data.censored, items.is_open, items.started, data.lower)
            feature = _by_look(table, cells, items, notes)
        refuse_late_values(name, feature, items)
        found[name] = feature
    return replace(items, features=found, notes=tuple(notes))


def features_for(
    terms: Sequence[Term], table: Table, items: Items, settings: Mapping[str, Any], unit: str, notes: list[str]
) -> dict[str, Feature]:
    """Those of a model's features that a table of items has, read as the kinds that the model learned.

    `settings` and `unit` are those of the model's prior.
    """
    columns, usual = options_in(settings)
    zone = usual.timezone or table.notation.timezone
    starts = items.started * items.calendar.seconds_per_unit if items.started is not None and items.calendar else None
    found: dict[str, Feature] = {}
    for term in terms:
        if _is_of_start(table, term.name) and (starts is not None or table.has(columns.start)):
            if starts is None:
                starts = replace(table, notation=replace(usual, timezone=zone)).times(columns.start)
            found[term.name] = _of_start(term.name, starts, zone)
        elif not table.has(term.name):
            notes.append(f"There is no column {term.name!r}, so that feature is averaged over.")
        elif term.kind == LIST:
            found[term.name] = _as_lists(table, term.name) or _split(table.cells(term.name))
        elif term.kind == NUMBER:
            cells = table.cells(term.name)
            if (numbers := _as_numbers(table, cells, unit, notes, least=0.5)) is None:
                row = int(np.argmax(read_amounts(cells, table.notation).unreadable))
                raise InputError(f"The feature {term.name!r} is a number, but {cells.cite(row)} is not. Correct it.")
            found[term.name] = numbers
        else:
            words, codes = _words(table.cells(term.name))
            found[term.name] = as_labels([words_of.label_for(term, word) for word in words], codes)
    return found


def _is_of_start(table: Table, name: str) -> bool:
    return name.casefold() in (START_HOUR, START_WEEKDAY) and not table.has(name)


def _of_start(name: str, seconds: Floats, zone: str) -> Feature:
    """By the clock of --timezone; without one, as the times were written, or in UTC where they name their zones."""
    seconds = np.round(seconds, 3)
    if zone:
        seconds = np.where(np.isnan(seconds), np.nan, wall_clock(np.nan_to_num(seconds), zone))
    days, rest = np.divmod(seconds, DAY)
    if name == START_HOUR:
        return rest // 3600
    return as_labels([*WEEKDAYS, ""], np.nan_to_num((days + 3) % 7, nan=7).astype(np.intp))


def _by_look(table: Table, cells: Cells, items: Items, notes: list[str]) -> Feature:
    if cells.is_numeric and not np.isin(cells.floats()[~cells.missing], (0, 1)).all():
        return _numbers_or_codes(words_of.middle_of(cells.floats(), cells.floats()), cells, items.observations)
    words, codes = _words(cells)
    labels = list(map(words_of.label_of, words))
    if words_of.are_flags(labels):
        return as_labels(list(map(words_of.flag_of, words)), codes)
    looks_numeric = np.array([starts_with_number(word.lstrip("<>~≤≥=− ")) for word in labels])[codes].sum()
    if looks_numeric > _MOSTLY * np.sum(~cells.missing) or pa.types.is_duration(cells.array.type):
        numbers = _as_numbers(table, cells, items.unit, notes, _MOSTLY)
        if numbers is not None:
            return _numbers_or_codes(numbers, cells, items.observations)
    return _split(cells) if words_of.are_lists(words) else as_labels(labels, codes)


def _numbers_or_codes(numbers: Floats, cells: Cells, data: Observations) -> Feature:
    """Whole numbers are labels, such as customers, where a value says much of its own rows and little of the next."""
    rows = ~np.isnan(numbers) & ~data.censored
    values, codes, counts = np.unique(numbers[rows], return_inverse=True, return_counts=True)
    if len(values) <= MOST_VALUES or np.sum(counts > 1) < _LEAST_REPEATED or (values % 1).any():
        return numbers
    ranks = np.searchsorted(np.sort(data.upper[rows]), data.upper[rows]).astype(float)
    ranks -= ranks.mean()
    sums, squares, repeated = np.bincount(codes, ranks), np.bincount(codes, ranks**2), counts > 1
    # For each value, the mean product over pairs of its rows, and over pairs with the next value's.
    alike = (sums**2 - squares)[repeated] / (counts * (counts - 1))[repeated]
    shared = (sums / counts)[1:] * (sums / counts)[:-1]
    error, shared_error = (each.std() / np.sqrt(len(each)) for each in (alike, shared))
    if alike.mean() <= _CLEAR * error or shared.mean() + 2 * shared_error >= _MOST_SHARED * alike.mean():
        return numbers
    words, codes = _words(cells)
    return as_labels(list(map(words_of.label_of, words)), codes)


def _words(cells: Cells) -> tuple[list[str], np.ndarray]:
    words, codes = cells.spellings
    is_filled = np.bincount(codes, ~cells.missing, len(words)) > 0
    return [word if filled else "" for word, filled in zip(words, is_filled, strict=True)], codes


def _as_numbers(table: Table, cells: Cells, unit: str, notes: list[str], least: float) -> Floats | None:
    """None where less than the share `least` of the filled cells are numbers. Otherwise the rest count as gaps."""
    # Beside 1.5k, 2M is not two minutes.
    is_scaled = not cells.is_typed and matches(cells.text, r"(?i)\d ?k$").any()
    unit = "plain numbers" if is_scaled else words_of.unit_of_feature(cells.name, unit)
    amounts = read_amounts(cells, table.notation, unit)
    if (unread := int(amounts.unreadable.sum())) > (1 - least) * np.sum(~cells.missing):
        return None
    if unread:
        first = cells.cite(int(amounts.unreadable.argmax()))
        notes.append(f"{counted(unread, 'cell is', 'cells are')} read as empty for being no number, such as {first}.")
    return words_of.middle_of(*amounts.in_unit(cells, unit, unit))


def _split(cells: Cells) -> LabelLists:
    words, codes = _words(cells)
    return words_of.lists_of(list(map(words_of.labels_in, words))).take(codes)


def _as_lists(table: Table, name: str) -> LabelLists | None:
    """Where the table itself holds lists: in a column of that type, or as Jira does in several of one name."""
    found = [table.data[column].combine_chunks() for column in matching_names(table.names, name)]
    if len(found) > 1:
        parts = pa.concat_arrays([Cells(name, column, table.locate).text for column in found])
        owners = np.tile(np.arange(len(table)), len(found))
    elif found and (pa.types.is_list(found[0].type) or pa.types.is_large_list(found[0].type)):
        parts, owners = found[0].flatten(), to_numpy(pc.list_parent_indices(found[0]))
    else:
        return None
    if pa.types.is_nested(parts.type):
        parts = pa.array(list(map(words_of.name_in, parts.to_pylist())), pa.string())
    words, codes = _words(Cells(name, parts, table.locate))
    return as_lists(as_labels(list(map(words_of.label_of, words)), codes), owners, len(table))
