"""Writing a table to the file that a user named."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from baserate.priors.errors import InputError
from baserate.store import atomic

# A spreadsheet runs a cell that starts with one of these as a formula, unless the whole cell is a number.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+\-]?[0-9.,]+([eE][+\-]?[0-9]+)?$"


def write_table(table: pa.Table, path: Path, access: int = atomic.PUBLIC) -> None:
    """As CSV or Parquet, by the file's ending. In a CSV, text that would run as a formula gets a leading apostrophe."""
    kind = path.suffix.lower()
    if kind not in (".csv", ".parquet"):
        raise InputError(f"Cannot tell how to write {path}. End its name with .csv or .parquet.")
    with replacing(path, access) as draft:
        if kind == ".parquet":
            pq.write_table(table, draft)
        else:
            names = _as_text(pa.array(table.column_names)).to_pylist()
            pyarrow.csv.write_csv(pa.table([_for_spreadsheets(column) for column in table.columns], names=names), draft)


@contextmanager
def replacing(path: Path, access: int = atomic.PUBLIC) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once it is whole. A symbolic link stays, and is followed."""
    if path.exists() and not path.is_file():
        raise InputError(
            f"Cannot write {path}: it is a {'folder' if path.is_dir() else 'device or pipe'}. Name a file."
        )
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    with atomic.replacing(path.resolve(), access) as draft:
        yield draft


def when_new(path: Path, access: int) -> int:
    """For an output that holds no rows: it starts as private as its source, and stays open if its owner opens it."""
    return atomic.PUBLIC if path.exists() else access


def _for_spreadsheets(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if pa.types.is_nested(column.type):
        cells = column.to_pylist(maps_as_pydicts="strict")
        return pa.array(
            [None if cell is None else json.dumps(cell, ensure_ascii=False, default=str) for cell in cells], pa.string()
        )
    is_text = column.type in (pa.string(), pa.large_string(), pa.string_view()) or pa.types.is_dictionary(column.type)
    return _as_text(column.cast(pa.string())) if is_text else column


def _as_text(text: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    is_formula = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(is_formula, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def table_of(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    """NaN becomes null, and a column of dictionaries a map from names to numbers."""
    mapping = pa.map_(pa.string(), pa.float64())
    return pa.table(
        {
            name: pa.array([row[name] for row in rows], mapping if isinstance(first, dict) else None, from_pandas=True)
            for name, first in (rows[0].items() if rows else ())
        }
    )
