"""A table's cells, with the place that each row came from."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.groups import Groups
from baserate.priors.errors import InputError, unknown_name
from baserate.sources.values.amounts import read_amounts
from baserate.sources.values.cells import Cells, fold, group_labels, to_numpy
from baserate.sources.values.column_names import refuse_other_unit, unit_in_name
from baserate.sources.values.notation import Notation
from baserate.sources.values.times import read_times

TOO_MANY_CELLS = "has more cells than the header; put quotes around text that holds the separator"


def name_key(name: str) -> str:
    """What column names are matched by: not by case, the gaps between words, or the number given to a repeated name."""
    return re.sub(r" #\d+$|^#(?=.)|[ _]", "", fold(name))


def unique_names(header: Sequence[str]) -> list[str]:
    """Repeated names, such as Jira's several Sprint columns, become "Sprint #1", "Sprint #2"."""
    names = [name.strip() or f"column {number}" for number, name in enumerate(header, 1)]
    counts, seen = Counter(names), Counter[str]()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(f"{name} #{seen[name]}" if counts[name] > 1 else name)
    return unique


def matching_names(names: Sequence[str], wanted: str) -> list[str]:
    for key in (str, fold, name_key):
        if found := [name for name in names if key(name) == key(wanted)]:
            return found
    return []


@dataclass(frozen=True, eq=False)
class Table:
    """The readers give one value for each row: NaN for an empty cell, and an error for an unreadable one."""

    address: str
    data: pa.Table
    notation: Notation
    locate: Callable[[int], str]
    """The file and line of a row."""
    overlong: Bools
    """Which rows have more cells than the header, so that their cells may be in the wrong columns."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    separators: np.ndarray | None = None
    files: Ints | None = None
    """The number of each row's file or page, where there are several."""
    exported_at: float | None = None
    """In seconds since 1970, once it is known. Relative dates count from it."""

    def __len__(self) -> int:
        return int(self.data.num_rows)

    @property
    def names(self) -> list[str]:
        return list(self.data.column_names)

    def has(self, column: str) -> bool:
        return bool(matching_names(self.names, column))

    def cells(self, column: str) -> Cells:
        found = matching_names(self.names, column)
        if not found:
            raise InputError(f"{self.address}: {unknown_name('column', column, self.names)}")
        if any(not self.data[other].equals(self.data[found[0]]) for other in found[1:]):
            raise InputError(f"{self.address} has several columns named {column!r}. Choose from: {', '.join(found)}.")
        if found[0] not in self._cells:
            chunks = self.data[found[0]]
            array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
            categories = array if pa.types.is_dictionary(array.type) else None
            values = array if categories is None else array.dictionary_decode()
            self._cells[found[0]] = Cells(found[0], values, self.locate, self.separators, categories)
        return self._cells[found[0]]

    def gathered(self, column: str) -> Cells:
        """As `cells`, but columns that share the name, as Jira's Labels do, give each row a list as in JSON."""
        shared = [name for name in self.names if fold(re.sub(r" #\d+$", "", name)) == fold(column)]
        if not any(" #" in name for name in shared) or all(self.data[x].equals(self.data[shared[0]]) for x in shared):
            return self.cells(column)
        texts = _with_text(self.data.select(shared), shared)
        rows = (list(filter(None, row)) for row in zip(*texts.to_pydict().values(), strict=True))
        return Cells(column, pa.array([json.dumps(row) if row else "" for row in rows], pa.large_string()), self.locate)

    @cached_property
    def _cells(self) -> dict[str, Cells]:
        return {}

    def take(self, rows: Ints) -> Table:
        locate = self.locate  # A closure over `self` would keep all its rows in memory.
        return replace(
            self,
            data=self.data.take(rows),
            locate=lambda row: locate(rows[row]),
            overlong=self.overlong[rows],
            separators=None if self.separators is None else self.separators[rows],
            files=None if self.files is None else self.files[rows],
        )

    def text(self, column: str) -> np.ndarray:
        return to_numpy(self.cells(column).text)

    def numbers(self, column: str) -> Floats:
        return self.durations(column, "")

    def durations(self, column: str, unit: str) -> Floats:
        """In `unit`. Plain numbers are in that unit already, unless the column's name states another."""
        cells = self.cells(column)
        amounts = read_amounts(cells, self.notation, unit)
        _refuse(cells, amounts.unreadable | (amounts.lower < amounts.upper), "one number or duration")
        if not unit:
            _refuse(cells, amounts.is_time, "a plain number")
        if (amounts.lower[~amounts.is_time] > 0).any():
            refuse_other_unit(cells.name, unit, self.names)
        return amounts.in_unit(cells, unit, unit_in_name(cells.name, self.names))[0]

    def times(self, column: str) -> Floats:
        """Seconds since 1970."""
        cells = self.cells(column)
        (times,) = read_times([cells], self.notation)
        _refuse(cells, times.unreadable, "a date or time")
        return times.seconds

    def labels(self, columns: Sequence[str]) -> tuple[list[str], Ints]:
        """The different labels, and which of them each row has. Several columns give labels like "Bug / High"."""
        if not columns:
            return [""], np.zeros(len(self), np.intp)
        labels, codes = self.cells(columns[-1]).labels()
        if len(columns) == 1:
            return labels, codes
        firsts, first_codes = self.labels(columns[:-1])
        pairs, crossed = np.unique(first_codes * len(labels) + codes, return_inverse=True)
        return [f"{firsts[pair // len(labels)]} / {labels[pair % len(labels)]}" for pair in pairs], crossed

    def groups(self, *columns: str) -> Groups:
        return group_labels(*self.labels(columns))[0]


def _refuse(cells: Cells, unreadable: Bools, what: str) -> None:
    if count := int(unreadable.sum()):
        others = f", nor {count - 1:,} more" if count > 1 else ""
        raise InputError(f"Cannot read {cells.cite(int(unreadable.argmax()))} as {what}{others}. Correct or empty it.")


def _with_text(data: pa.Table, names: Sequence[str]) -> pa.Table:
    texts = {name: Cells(name, data[name].combine_chunks(), str).text for name in names}
    return pa.table({name: texts.get(name, data[name]) for name in data.column_names})


def concatenate(tables: Sequence[Table], needs: Sequence[str], address: str = "") -> Table:
    """One table of the rows of several files, whose columns may differ in order, spelling and type."""
    if len(tables) == 1:
        return tables[0]
    first = tables[0]
    spelled = {name_key(name): name for name in first.names if len(matching_names(first.names, name_key(name))) == 1}
    for table in tables:
        for need in needs:
            table.gathered(need)
    parts = [
        table.data.rename_columns(unique_names([spelled.get(name_key(name), name) for name in table.names]))
        for table in tables
    ]
    try:
        data = pa.concat_tables(parts, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        kinds = Counter(name for name, _ in {(field.name, field.type) for part in parts for field in part.schema})
        parts = [_with_text(part, [name for name in part.column_names if kinds[name] > 1]) for part in parts]
        data = pa.concat_tables(parts, promote_options="permissive")
    separators = [table.notation.separator for table in tables]
    starts = np.cumsum([0, *map(len, tables)])

    def locate(row: int) -> str:
        index = int(np.searchsorted(starts, row, side="right")) - 1
        return tables[index].locate(row - starts[index])

    return Table(
        address or f"{first.address} and {len(tables) - 1:,} more",
        data,
        first.notation,
        locate,
        np.concatenate([table.overlong for table in tables]),
        sum((Counter(table.dropped) for table in tables), Counter()),
        tuple(dict.fromkeys(note for table in tables for note in table.notes))[:10],
        np.repeat(separators, np.diff(starts)) if len(set(separators)) > 1 else None,
    )
