"""From documents to tables. A file's format is told from its bytes, never from its name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from baserate.priors.errors import InputError, unknown_name
from baserate.sources.columns import Spelling
from baserate.sources.fetching import read_address
from baserate.sources.html_tables import is_html, read_tables
from baserate.sources.source import Document
from baserate.sources.tables.delimited import read_delimited
from baserate.sources.tables.grids import Row, find_header, missing_column, table_of_rows
from baserate.sources.tables.parquet import is_parquet, parquet_batches
from baserate.sources.tables.records import is_json, read_json
from baserate.sources.tables.table import TOO_MANY_CELLS, Table, concatenate
from baserate.sources.tables.unpacking import unpack
from baserate.sources.tables.workbooks import is_workbook, read_sheets
from baserate.sources.text import decode

_AS_WRITTEN = Spelling()


def open_table(address: str | Path, needs: Sequence[str], spelling: Spelling = _AS_WRITTEN) -> Table:
    """The table at a path, glob or URL. Its header is the row that has the needed names."""
    table = read_table([part for document in read_address(address) for part in unpack(document)], needs, spelling)
    if table.overlong.any():
        raise InputError(f"{table.locate(int(table.overlong.argmax()))} {TOO_MANY_CELLS}.")
    return table


def read_table(
    documents: Sequence[Document], needs: Sequence[str], spelling: Spelling, needs_only: bool = False
) -> Table:
    """One table of all the unpacked documents. With `needs_only`, Parquet's other columns stay unread."""
    tables = [
        concatenate(list(parquet_batches(document, needs if needs_only else None, spelling)), (), document.address)
        if is_parquet(document)
        else _read(document, needs, spelling)
        for document in documents
    ]
    table = concatenate([table for table in tables if len(table)] or tables[:1], needs)
    if not len(table):
        raise InputError(f"{table.address} has a header but no rows. Export it again.")
    if len(tables) > 1 and (repeats := _repeats(tables, table)):
        note = f"{repeats:,} rows are in more than one file and count each time. If the exports overlap, give one."
        return replace(table, notes=(*table.notes, note))
    return table


def _repeats(parts: Sequence[Table], whole: Table) -> int:
    """Among parts in which every row is different, so that a row stands for one item."""

    def different(table: Table) -> int:
        return len(table.data.group_by(table.names, use_threads=False).aggregate([]))

    if len(whole.names) < 3 or any(map(pa.types.is_nested, whole.data.schema.types)):
        return 0
    repeats = len(whole) - different(whole)
    return repeats if repeats and all(different(part) == len(part) for part in parts) else 0


def _read(document: Document, needs: Sequence[str], spelling: Spelling) -> Table:
    address, content = document.address, document.content
    if is_workbook(document):
        return _choose(
            address, _from_grids(address, read_sheets(document), needs, spelling.for_typed_numbers()), spelling
        )
    if is_html(content):
        grids = {f"table {number}": rows for number, rows in enumerate(read_tables(content), 1)}
        if not grids:
            raise InputError(f"{address} is a web page with no table. If it asks for a login, download the file first.")
        return _choose(address, _from_grids(address, grids, needs, spelling), spelling)
    if content.startswith((b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"SQLite format", b"ARROW1", b"\x28\xb5\x2f\xfd")):
        raise InputError(f"{address} is in a format that is not read. Save it as CSV, Excel, JSON or Parquet.")
    text = decode(content)
    if is_json(text):
        return _choose(address, read_json(address, text, needs, spelling), spelling)
    return read_delimited(address, text, needs, spelling)


def _from_grids(
    address: str, grids: Mapping[str, Sequence[Row]], needs: Sequence[str], spelling: Spelling
) -> list[Table]:
    def table(place: str, rows: Sequence[Row]) -> Iterator[Table]:
        if header := find_header(rows, needs):
            # In a grid, a cell to the right of the header is a remark and shifts nothing.
            above, width = header.first_row, header.extent
            body = [row[:width] for row in rows[above:]]
            yield table_of_rows(place, header, body, spelling, lambda row: f"{place}, row {above + row + 1}")

    tables = [found for name, rows in grids.items() for found in table(f"{address}, {name}", rows)]
    if not tables:
        raise missing_column(address, [row for rows in grids.values() for row in rows[:20]], needs)
    return [table for table in tables if len(table)] or tables


def _choose(address: str, tables: list[Table], spelling: Spelling) -> Table:
    """The first of the tables that have the needed columns, unless the user chose."""
    named = {table.address.removeprefix(address).removeprefix(", ") or "top": table for table in tables}
    named = {name.removeprefix("sheet ").removeprefix("table "): table for name, table in named.items()}
    if spelling.table == "all":
        return concatenate(tables, (), address)
    if spelling.table:
        for name, table in named.items():
            if name.casefold() == spelling.table.casefold():
                return table
        raise InputError(f"{address}: {unknown_name('table with these columns named', spelling.table, named)}")
    if len(tables) == 1:
        return tables[0]
    note = f"Read {tables[0].address}, the first of {len(tables)} with these columns. "
    return replace(tables[0], notes=(f"{note}--table chooses from: {', '.join(list(named)[:12])}, or all.",))
