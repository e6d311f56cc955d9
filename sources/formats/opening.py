"""From documents to tables. A file's format is told from its bytes, never from its name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from baserate.priors.errors import InputError, unknown_name
from baserate.sources.fetching import is_local, read_address
from baserate.sources.formats.delimited import read_delimited
from baserate.sources.formats.grids import table_of_rows
from baserate.sources.formats.headers import Row, missing_column
from baserate.sources.formats.html_pages import is_html
from baserate.sources.formats.html_tables import read_tables
from baserate.sources.formats.json_records import is_json, read_json
from baserate.sources.formats.parquet import is_parquet, read_parquet
from baserate.sources.formats.text import as_utf8, encoding_of, opening_markup
from baserate.sources.formats.unpacking import unpack
from baserate.sources.formats.workbooks import is_workbook, read_sheets
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import TOO_MANY_CELLS, Table, concatenate

_AS_WRITTEN = Notation()
_NOT_READ = (
    *(b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"ARROW1", b"\x28\xb5\x2f\xfd"),
    *(b"<stata_dta>", b"r\x02\x01\0", b"s\x02\x01\0", b"$FL2", b"$FL3"),  # Stata and SPSS
    *(bytes(12) + b"\xc2\xea\x81\x60", b"HEADER RECORD*", b"X\n\0\0\0", b"RDX2\n", b"RDX3\n"),  # SAS and R
)


def open_table(address: str | Path, needs: Sequence[str], notation: Notation = _AS_WRITTEN) -> Table:
    """The table at a path, glob or URL. Its header is the row that has the needed names."""
    # Only a prior is bent by a missing page. The items on a saved one can be asked about as they are.
    documents = read_address(address, one_page=is_local(str(address)))
    table = read_table([part for document in documents for part in unpack(document)], needs, notation)
    if table.overlong.any():
        raise InputError(f"{table.locate(int(table.overlong.argmax()))} {TOO_MANY_CELLS}.")
    return table


def read_table(documents: Sequence[Document], needs: Sequence[str], notation: Notation) -> Table:
    """One table of all the unpacked documents."""
    tables = [_with_encoding_named(_read(document, needs, notation), document) for document in documents]
    table = concatenate([table for table in tables if len(table)] or tables[:1], needs)
    pa.default_memory_pool().release_unused()  # What the readers held in passing is as large as the table.
    if not len(table):
        raise InputError(f"{table.address} has a header but no rows. Export it again.")
    sizes = [len(part) for part in tables if len(part)]
    return replace(table, files=np.repeat(np.arange(len(sizes)), sizes)) if len(sizes) > 1 else table


def read_grids(document: Document, encoding: str = "") -> Mapping[str, Sequence[Row]] | None:
    """The rows of a workbook's sheets or of a page's tables, as "sheet Data" or "table 1". None for other formats."""
    if is_workbook(document.content):
        return {f"sheet {name}": rows for name, rows in read_sheets(document).items()}
    if is_html(document.content):
        return {f"table {number}": rows for number, rows in enumerate(read_tables(document.content, encoding), 1)}
    return None


def _with_encoding_named(table: Table, document: Document) -> Table:
    """Only Unicode can be told for certain, so the user hears of any other encoding that was assumed."""
    content = document.content
    if table.notation.encoding or content.isascii() or is_parquet(document) or is_workbook(content):
        return table
    if (name := encoding_of(content)).lower().startswith("utf"):
        return table
    note = f"The text is not Unicode, and was read as {name}. If its words look wrong, give --encoding, like cp1250."
    return replace(table, notes=(*table.notes, note))


def _read(document: Document, needs: Sequence[str], notation: Notation) -> Table:
    address, content = document.address, document.content
    if is_parquet(document):
        return _choose(address, {"1": read_parquet(document, needs, notation)}, notation)
    if content.startswith(b"SQLite format"):
        raise InputError(f"{address} is a database. Read it with `baserate add` and --query 'SELECT * FROM TABLE'.")
    if content.startswith(_NOT_READ):
        raise InputError(f"{address} is in a format that is not read. Save it as CSV, Excel, JSON or Parquet.")
    try:
        if (grids := read_grids(document, notation.encoding)) is not None:
            notation = notation.for_typed_numbers() if is_workbook(content) else notation
            return _choose(address, _tables_in(address, grids, needs, notation), notation)
        content = as_utf8(content, notation.encoding)
    except UnicodeError as error:
        raise InputError(
            f"{address} is not in {notation.encoding}: {error}. Give another --encoding, or none."
        ) from None
    if opening_markup(content, 100).startswith(b"<?xml"):
        raise InputError(f"{address} is XML but no workbook, and is not read. Save it as CSV, Excel, JSON or Parquet.")
    if is_json(content):
        return _choose(address, read_json(address, content, needs, notation), notation)
    return _choose(address, {"1": read_delimited(address, content, needs, notation)}, notation)


def _tables_in(
    address: str, grids: Mapping[str, Sequence[Row]], needs: Sequence[str], notation: Notation
) -> dict[str, Table]:
    """Those that have the needed columns, by the name that --table takes."""
    if not grids:
        raise InputError(f"{address} has no table. If it is a page that asks for a login, download the file first.")
    read = {name: table_of_rows(f"{address}, {name}", rows, needs, notation) for name, rows in grids.items()}
    tables = {name.partition(" ")[2]: table for name, table in read.items() if table is not None}
    if not tables:
        raise missing_column(address, [row for rows in grids.values() for row in rows[:20]], needs)
    return {name: table for name, table in tables.items() if len(table)} or tables


def _choose(address: str, tables: Mapping[str, Table], notation: Notation) -> Table:
    """The first of the tables, unless the user chose."""
    if notation.table == "all":
        return concatenate(list(tables.values()), (), address)
    if notation.table:
        for name, table in tables.items():
            if name.casefold() == notation.table.casefold():
                return table
        raise InputError(f"{address}: {unknown_name('table with these columns named', notation.table, tables)}")
    first, *others = tables.values()
    note = f"Read {first.address}, the first of {len(tables)} with these columns. "
    note += f"--table chooses from: {', '.join(list(tables)[:12])}, or all."
    return replace(first, notes=(note,)) if others else first
