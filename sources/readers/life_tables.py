"""Life tables as the SSA, the NCHS and the Human Mortality Database publish them.

Only the ages and the survivors, l(x), are read. Their differences are the deaths in each class of age, and those who
reach the last age are still alive.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from baserate.priors import InputError, Observations
from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Items
from baserate.priors.data.observations import concatenate
from baserate.sources.fetching.limits import MEBIBYTE
from baserate.sources.formats.html_tables import is_html, read_tables
from baserate.sources.formats.text import decode
from baserate.sources.formats.unpacking import unpack
from baserate.sources.source import Document, SourceError

_SURVIVORS = re.compile(r"l ?\(?x\)?$|number (of lives|surviving|of survivors)", re.IGNORECASE)
_AGE_HEADER = re.compile(r"x$|(exact )?age\b", re.IGNORECASE)
_AGE = re.compile(r"(\d{1,3})(?:\.0+)? ?(?:[-–—] ?\d+|(\+|(?:years )?(?:and|or) (?:older|over)))?\.?", re.IGNORECASE)
_SEX = re.compile(r"\b(male|female)s?\b", re.IGNORECASE)
_TITLE_YEAR = re.compile(r"life table(?:,| for [^,<\n]{1,99},) (\d{4})", re.IGNORECASE)
_GROUPED_DIGITS = re.compile(r"\d{1,3}([, ]\d{3})+(\.\d+)?")
_ROWS_ABOVE_DATA = 30
_LARGEST_TABLE = 16 * MEBIBYTE
_MOST_LEFT_ALIVE = 0.01
"""A table that ends with more of its people alive, and not in an open class, was cut off."""

Rows = list[list[str]]


@dataclass(frozen=True)
class _Layout:
    header: int
    age: int
    year: int | None
    survivors: dict[str, int]
    """Columns by sex, or under empty text where the table does not say."""


def is_life_table(document: Document) -> bool:
    return len(document.content) <= _LARGEST_TABLE and _find(document) is not None


def parse_life_table(documents: Sequence[Document], year: int | None = None) -> Items:
    """The ages at death of one year, by default the last. Tables of both sexes become the groups male and female."""
    lives: dict[str, Observations] = {}
    years, other_rows = set(), 0
    for document in documents:
        found = _find(document)
        if not found:
            raise SourceError(
                f"{document.address} is not a life table: no header names an age and the survivors, as 'lx', 'l(x)' "
                "or 'Number of lives'. Open it to see whether it is an error page or has changed."
            )
        rows, layout = found
        body = _body(rows, layout, document.address)
        chosen, period = _choose_year(body, layout, year, _title_year(document, rows), document.address)
        years.add(period)
        other_rows += len(body) - len(chosen)
        for sex, column in layout.survivors.items():
            if sex in lives or (lives and (not sex or "" in lives)):
                raise SourceError(f"{document.address} overlaps another table. Give one table, or one for each sex.")
            lives[sex] = _deaths(chosen, layout.age, column, document.address)
    data = concatenate(list(lives.values()))
    labels = np.repeat(list(lives), [len(part) for part in lives.values()])
    as_of = ", ".join(sorted(years - {""}))
    return Items(
        data,
        Groups.from_labels(labels, len(data)) if len(lives) > 1 else None,
        dropped={"another year": other_rows} if other_rows else {},
        notes=(f"The life table of {as_of}, one of several in the file.",) if other_rows else (),
        unit="years",
        data_as_of=as_of,
    )


def _find(document: Document) -> tuple[Rows, _Layout] | None:
    for table in _tables(document):
        try:
            head = [[cell.strip() for cell in row] for row in islice(table, _ROWS_ABOVE_DATA)]
            if layout := _layout(head):
                return head + list(table), layout
        except csv.Error:
            continue
    return None


def _tables(document: Document) -> Iterator[Iterator[list[str]]]:
    """Each way of reading the document as rows."""
    content = unpack(document)[0].content
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        yield from _sheets(Document(document.address, content))
    elif is_html(content):
        yield from map(iter, read_tables(content))
    else:
        text = decode(content)
        yield from (csv.reader(io.StringIO(text, newline=""), delimiter=separator) for separator in ",;\t|")
        yield map(str.split, text.splitlines())


def _sheets(workbook: Document) -> Iterator[Iterator[list[str]]]:
    from baserate.sources.formats.workbooks import read_sheets

    with suppress(InputError):
        for rows in read_sheets(workbook).values():
            yield ([str(cell) for cell in row] for row in rows)


def _layout(head: Rows) -> _Layout | None:
    for number, row in enumerate(head):
        ages = [column for column, name in enumerate(row) if _AGE_HEADER.match(name)]
        columns = [column for column, name in enumerate(row) if _SURVIVORS.match(name)]
        if not columns or not ages:
            continue
        above = head[number - 1] if number else []
        in_title = {sex.lower() for line in head[:number] for sex in _SEX.findall(" ".join(line))}
        survivors: dict[str, int] = {}
        # L(x) is the years lived. Only where the header's case is lost does its place after l(x) tell them apart.
        for column in sorted(columns, key=lambda column: row[column].startswith("L")):
            # A merged cell of a sheet is written in its first column only.
            named = [sex.lower() for cell in [*above[: column + 1], row[column]] for sex in _SEX.findall(cell)]
            sex = next(iter(in_title)) if len(in_title) == 1 else named[-1] if named else ""
            survivors.setdefault(sex, column)
        years = [column for column, name in enumerate(row) if name.casefold() == "year"]
        return _Layout(number, ages[0], years[0] if years else None, survivors)
    return None


def _body(rows: Rows, layout: _Layout, address: str) -> dict[int, list[str]]:
    """The rows that have an age, by their number in the file."""
    width = len(rows[layout.header])
    padded = (row + [""] * (width - len(row)) for row in rows[layout.header + 1 :])
    body = {
        number: row for number, row in enumerate(padded, layout.header + 2) if _AGE.fullmatch(row[layout.age].strip())
    }
    if not body:
        raise SourceError(f"{address} has a life table's header but no ages under it. Fetch it again.")
    return body


def _title_year(document: Document, rows: Rows) -> str:
    title = decode(document.content) if is_html(document.content) else " ".join(rows[0])
    return found[1] if (found := _TITLE_YEAR.search(title)) else ""


def _choose_year(
    body: dict[int, list[str]], layout: _Layout, year: int | None, title_year: str, address: str
) -> tuple[dict[int, list[str]], str]:
    periods: dict[str, dict[int, list[str]]] = {}
    for number, row in body.items():
        period = title_year if layout.year is None else row[layout.year].strip().removesuffix(".0")
        periods.setdefault(period, {})[number] = row
    # The HMD writes a span as "2000-2004", and a year in which a border moved as both "1959-" and "1959+".
    spans = {period: [int(found) for found in re.findall(r"\d{4}", period)] for period in periods}
    fitting = [period for period, span in spans.items() if year is None or (span and span[0] <= year <= span[-1])]
    if not fitting:
        held = " to ".join(sorted({min(periods), max(periods)})) or "one table, with no year"
        raise SourceError(f"{address} has no life table for {year}: it holds {held}. Choose a year that it holds.")
    period = max(reversed(fitting), key=spans.__getitem__)
    return periods[period], period


def _deaths(rows: dict[int, list[str]], age_column: int, column: int, address: str) -> Observations:
    classes = [match for row in rows.values() if (match := _AGE.fullmatch(row[age_column].strip()))]
    ages = np.array([float(match[1]) for match in classes])
    cells = {number: " ".join(row[column].split()) for number, row in rows.items()}
    if next(iter(cells.values())) == "100.000":  # The usual radix, so points part the thousands.
        cells = {number: text.replace(".", "") for number, text in cells.items()}
    alive = np.array([_count(text, f"{address}, row {number}") for number, text in cells.items()])
    for wrong, fault in ((np.diff(ages) <= 0, "the ages do not rise"), (np.diff(alive) > 0, "the survivors rise")):
        if wrong.any():
            number = list(rows)[int(wrong.argmax()) + 1]
            raise SourceError(f"{address}, row {number}: {fault}. Give one life table, in the order of age.")
    if alive[0] == alive[-1] or (not classes[-1][2] and alive[-1] > _MOST_LEFT_ALIVE * alive[0]):
        raise SourceError(
            f"{address} stops at age {ages[-1]:g} with {alive[-1]:,.0f} of {alive[0]:,.0f} alive, so it looks cut off. "
            f"Fetch it again, or write its last age as '{ages[-1]:g}+'."
        )
    deaths = alive - np.append(alive[1:], 0)
    data = Observations.from_intervals(
        ages, np.append(ages[1:], np.inf), weight=deaths, entry=ages[0] or None, population=True
    )
    return data.take(deaths > 0)


def _count(text: str, where: str) -> float:
    plain = re.sub("[, ]", "", text) if _GROUPED_DIGITS.fullmatch(text) else text.replace(",", ".")
    if not re.fullmatch(r"\d+\.?\d*([eE][-+]?\d\d?)?", plain):
        raise SourceError(f"{where}: {text!r} is not a number of survivors. Correct it, or choose another year.")
    return float(plain)
