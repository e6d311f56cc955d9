"""A user's table as one case or many, and results as a table again."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate.priors.arrays import Ints
from baserate.priors.coincidences.checks import RowError
from baserate.priors.data.groups import Groups
from baserate.priors.errors import InputError
from baserate.sources.formats.opening import open_table
from baserate.sources.values.filtering import rows_meeting
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, name_key

Row = dict[str, Any]


@dataclass(frozen=True)
class Reading:
    """Which rows of a file to read, how it spells things, and the column that divides it into cases."""

    notation: Notation
    by: str = ""
    where: str = ""

    def open(self, address: str, *needs: str, usual: Sequence[str] = ()) -> Table:
        """A `usual` name, if the file has one, tells the header from a title where the needed names do not."""
        named = [name for name in (*needs, self.by) if name]
        table = open_table(address, named, self.notation)
        for name in () if named or any(map(table.has, usual)) else usual:
            with suppress(InputError):
                table = open_table(address, [name], self.notation)
                break
        if self.where:
            table = rows_meeting(table, self.where)
            if not len(table):
                raise InputError(f"No row of {table.address} meets --where {self.where!r}. Check the condition.")
        return table

    def only_column(self, table: Table, usual: Sequence[str], what: str, option: str, taken: str = "") -> str:
        """The one column that is not otherwise in use, or else the one with a usual name."""
        used = {table.cells(name).name for name in (self.by, taken) if name}
        left = [name for name in table.names if name not in used]
        for candidates in (left, [name for name in left if name_key(name) in map(name_key, usual)]):
            if len(candidates) == 1:
                return candidates[0]
        advice = f"Name it with {option}: {', '.join(left)}." if left else "None is left, so add one."
        raise InputError(f"Which column of {table.address} holds the {what}? {advice}")

    def groups(self, table: Table) -> Groups:
        """Without `by`, all rows are the one group ""."""
        return table.groups(self.by) if self.by else Groups(np.zeros(len(table), dtype=np.intp), ("",))

    def cases(self, table: Table) -> Iterator[tuple[str, Ints]]:
        groups = self.groups(table)
        return zip(groups.names, groups.rows(), strict=True)


@contextmanager
def located(table: Table, rows: Ints | None = None) -> Iterator[None]:
    """Names the file and line in an error about the table's rows, or about those in `rows`."""
    try:
        yield
    except RowError as error:
        raise InputError(
            f"{table.locate(error.row if rows is None else int(rows[error.row]))}: {error.fault}"
        ) from None


def rows_of(columns: Mapping[str, Any]) -> list[Row]:
    values = (np.asarray(column).tolist() for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
