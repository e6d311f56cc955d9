"""Finding a table's header among the rows near its top."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from baserate.priors.errors import InputError, unknown_name
from baserate.sources.formats.text import as_text
from baserate.sources.values.cells import starts_with_number
from baserate.sources.values.table import name_key

HEADER_WITHIN = 200

Row = Sequence[Any]


class Header(NamedTuple):
    names: list[str]
    first_row: int
    """The position of the first row of data."""

    @property
    def named(self) -> int:
        """How many columns have a name."""
        return sum(map(bool, self.names))

    @property
    def width(self) -> int:
        """How many columns there are, up to the last that has a name."""
        return max(number for number, name in enumerate(self.names, 1) if name)

    def has(self, needs: Sequence[str]) -> bool:
        return set(map(name_key, needs)) <= set(map(name_key, self.names))


def find_header(rows: Sequence[Row], needs: Sequence[str]) -> Header | None:
    """The widest row near the top that has every needed name. A table with no header has the columns 1, 2, ..."""
    texts = ([as_text(cell).strip() for cell in row] for row in rows[:HEADER_WITHIN])
    candidates = [Header(row, number) for number, row in enumerate(texts, 1) if any(row) and row[0][:3] != "```"]
    if not candidates:
        return None
    top = _first_full_row(candidates)
    positions = [str(number) for number in range(1, len(top.names) + 1)]
    if set(needs) <= set(positions) and _is_data(top, needs):
        # The first rows may have gaps, and so look like titles.
        like_top = (row for row in candidates if len(row.names) == len(top.names) and row.names[0][:1] != "#")
        first = next((row for row in like_top if row.named > 1 and _is_data(row, needs)), top)
        return Header(positions, min(first.first_row, top.first_row) - 1)
    if not needs:
        return top if top.width > 1 else _last_above_numbers(candidates)
    # A row of data may well hold a small number, so only the top row can have such a name.
    having = [row for row in ([top] if set(needs) <= set(positions) else candidates) if row.has(needs)]
    return max(having, key=lambda header: header.named, default=None)


def _first_full_row(rows: list[Header]) -> Header:
    """The first row that is no title and no comment: the header, or the first row of data."""
    usual = Counter(row.named for row in rows).most_common(1)[0][0]
    # Above a data frame's index the header has an empty cell.
    full = (row for row in rows if row.named + (not row.names[0] and row.width > 1) >= usual)
    return next((row for row in full if row.names[0][:1] != "#"), rows[0])


def _is_data(top: Header, positions: Sequence[str]) -> bool:
    """Whether the top row is data, given the positions of the columns that the user asked for."""
    numbers = [cell for cell in top.names if starts_with_number(cell)]
    if len(numbers) == top.named:
        return True
    names_count_up = len(numbers) > 1 and numbers == [str(number) for number in range(1, len(numbers) + 1)]
    return not names_count_up and any(top.names[int(position) - 1] in numbers for position in positions)


def _last_above_numbers(rows: list[Header]) -> Header:
    """Above a single column, a title is as wide as the header."""
    first_number = next((index for index, row in enumerate(rows) if starts_with_number(row.names[0])), 1)
    return rows[max(first_number - 1, 0)]


def missing_column(address: str, rows: Sequence[Row], needs: Sequence[str]) -> InputError:
    """An error that names a column which the row most like a header lacks."""
    texts = [[as_text(cell).strip()[:80] for cell in row if as_text(cell).strip()] for row in rows]

    def likeness(names: list[str]) -> tuple[int, int]:
        words = [name_key(name) for name in names if not starts_with_number(name)]
        return sum(name_key(need) in words for need in needs), len(words)

    names = max(texts, key=likeness, default=[])
    if not names or not needs:
        return InputError(f"{address} is empty. Export it again.")
    need = next((need for need in needs if name_key(need) not in map(name_key, names)), needs[0])
    return InputError(f"{address}: {unknown_name('column', need, names)}")
