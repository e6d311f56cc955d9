"""What the built-in parsers share. Each knows its format, so anything else is an error and is never guessed at."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from baserate.priors.arrays import Floats
from baserate.sources.formats.html_pages import is_html
from baserate.sources.source import Document, SourceError

GITHUB = "https://raw.githubusercontent.com"
DAYS_IN_A_YEAR = 365.25


def only(documents: Sequence[Document]) -> Document:
    if len(documents) != 1:
        raise SourceError(f"This data set is one file, but its address gives {len(documents):,}. Name one of them.")
    return documents[0]


def unexpected(document: Document, fault: str) -> SourceError:
    if is_html(document.content):
        return SourceError(f"{document.address} is a web page that {fault}. It may be an error page: try again later.")
    return SourceError(f"{document.address} {fault}. If it has changed, point the catalogue at a copy that has not.")


def read_columns(document: Document, *names: str, separator: str = ",", encoding: str = "utf8") -> list[np.ndarray]:
    """The named columns of delimited text, as arrays of `str` objects."""
    import pyarrow as pa
    from pyarrow import csv

    try:
        table = csv.read_csv(
            pa.BufferReader(document.content),
            csv.ReadOptions(encoding=encoding, use_threads=False),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), include_columns=names, include_missing_columns=True
            ),
        )
    except pa.ArrowInvalid:
        raise unexpected(document, "is not a whole table: it is empty, cut off or in another format") from None
    for name in names:
        if table[name].null_count == len(table):
            raise unexpected(document, f"has no rows in a column {name!r}")
    return [np.array(table[name].to_pylist(), dtype=object) for name in names]


def read_json(document: Document) -> Any:
    try:
        return json.loads(document.content)
    except (ValueError, RecursionError):
        raise unexpected(document, "is not valid JSON") from None


def read_records(document: Document, *fields: str) -> list[dict[str, Any]]:
    """A JSON list of objects, in which each field occurs."""
    records = read_json(document)
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise unexpected(document, "is not a JSON list of records")
    for field in fields:
        if not any(field in record for record in records):
            raise unexpected(document, f"has no field {field!r}")
    return records


def amounts(cells: Iterable[Any]) -> Floats:
    """NaN for whatever is not a finite number of 0 or more."""
    return np.fromiter(map(_amount, cells), dtype=np.float64)


def _amount(cell: Any) -> float:
    try:
        return number if 0 <= (number := float(cell)) < math.inf else math.nan
    except (TypeError, ValueError, OverflowError):
        return math.nan


def dates(cells: Iterable[str], spelling: str = "%Y-%m-%d") -> np.ndarray:
    """Days, and NaT for whatever is not a date in this strptime format."""
    import pyarrow as pa
    import pyarrow.compute as pc

    moments = pc.strptime(pa.array([cell.strip() for cell in cells]), spelling, "s", error_is_null=True)
    return moments.to_numpy(zero_copy_only=False).astype("datetime64[D]")


def is_first(keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Marks the first of these rows, in their order, that has each key."""
    return np.isin(np.arange(len(keys)), rows[np.unique(keys[rows].astype(str), return_index=True)[1]])


def month_of(day: np.datetime64) -> str:
    return str(day.astype("datetime64[M]"))
