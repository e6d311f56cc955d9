"""From documents to tables. A file's format is told from its bytes, never from its name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from baserate.priors.errors import InputError, unknown_name
from baserate.sources.fetching import read_address
from baserate.sources.formats.delimited import read_delimited
from baserate.sources.formats.grids import Row, find_header, missing_column, table_of_rows
from baserate.sources.formats.html_tables import is_html, read_tables
from baserate.sources.formats.json_records import is_json, read_json
from baserate.sources.formats.parquet import is_parquet, parquet_batches
from baserate.sources.formats.text import decode
from baserate.sources.formats.unpacking import unpack
from baserate.sources.formats.workbooks import is_workbook, read_sheets
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import TOO_MANY_CELLS, Table, concatenate

_AS_WRITTEN = Notation()


def open_table(address: str | Path, needs: Sequence[str], notation: Notation = _AS_WRITTEN) -> Table:
    """The table at a path, glob or URL. Its header is the row that has the needed names."""
    table = read_table([part for document in read_address(address) for part in unpack(document)], needs, notation)
    if table.overlong.any():
        raise InputError(f"{table.locate(int(table.overlong.argmax()))} {TOO_MANY_CELLS}.")
    return table


def read_table(documents: Sequence[Document], needs: Sequence[str], notation: Notation) -> Table:
    """One table of all the unpacked documents."""
    tables = [
        concatenate(list(parquet_batches(document, None, notation)), (), document.address)
        if is_parquet(document)
        else _read(document, needs, notation)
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


def _read(document: Document, needs: Sequence[str], notation: Notation) -> Table:
    address, content = document.address, document.content
    if is_workbook(document):
        return _choose(
            address, _from_grids(address, read_sheets(document), needs, notation.for_typed_numbers()), notation
        )
    if is_html(content):
        grids = {f"table {number}": rows for number, rows in enumerate(read_tables(content), 1)}
        if not grids:
            raise InputError(f"{address} is a web page with no table. If it asks for a login, download the file first.")
        return _choose(address, _from_grids(address, grids, needs, notation), notation)
    if content.startswith((b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"SQLite format", b"ARROW1", b"\x28\xb5\x2f\xfd")):
        raise InputError(f"{address} is in a format that is not read. Save it as CSV, Excel, JSON or Parquet.")
    text = decode(content, notation.encoding)
    if is_json(text):
        return _choose(address, read_json(address, text, needs, notation), notation)
    return read_delimited(address, text, needs, notation)


def _from_grids(
    address: str, grids: Mapping[str, Sequence[Row]], needs: Sequence[str], notation: Notation
) -> list[Table]:
    def table(place: str, rows: Sequence[Row]) -> Iterator[Table]:
        if header := find_header(rows, needs):
            # In a grid, a cell to the right of the header is a remark and shifts nothing.
            above, width = header.first_row, header.extent
            body = [row[:width] for row in rows[above:]]
            yield table_of_rows(place, header, body, notation, lambda row: f"{place}, row {above + row + 1}")

    tables = [found for name, rows in grids.items() for found in table(f"{address}, {name}", rows)]
    if not tables:
        raise missing_column(address, [row for rows in grids.values() for row in rows[:20]], needs)
    return [table for table in tables if len(table)] or tables


def _choose(address: str, tables: list[Table], notation: Notation) -> Table:
    """The first of the tables that have the needed columns, unless the user chose."""
    named = {table.address.removeprefix(address).removeprefix(", ") or "top": table for table in tables}
    named = {name.removeprefix("sheet ").removeprefix("table "): table for name, table in named.items()}
    if notation.table == "all":
        return concatenate(tables, (), address)
    if notation.table:
        for name, table in named.items():
            if name.casefold() == notation.table.casefold():
                return table
        raise InputError(f"{address}: {unknown_name('table with these columns named', notation.table, named)}")
    if len(tables) == 1:
        return tables[0]
    note = f"Read {tables[0].address}, the first of {len(tables)} with these columns. "
    return replace(tables[0], notes=(f"{note}--table chooses from: {', '.join(list(named)[:12])}, or all.",))
