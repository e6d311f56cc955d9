"""Life tables as the SSA, the NCHS, the ONS and the Human Mortality Database publish them.

Only the ages and the survivors, l(x), are read. Their differences are the deaths in each class of age, and those who
reach the last age are still alive.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate.priors import InputError, Observations
from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Items
from baserate.priors.data.observations import concatenate
from baserate.sources.fetching.limits import MEBIBYTE
from baserate.sources.formats.html_pages import is_html
from baserate.sources.formats.text import as_text, as_utf8, decode
from baserate.sources.formats.unpacking import unpack
from baserate.sources.source import Document, SourceError

_SURVIVORS = re.compile(
    r"((fe)?males?[ _])?l ?\(?x\)?([ _](fe)?males?)?$|number (of lives|surviving|of survivors)", re.IGNORECASE
)
_AGE_HEADER = re.compile(r"x$|(exact )?age\b", re.IGNORECASE)
_AGE = re.compile(
    r"(\d{1,3})(?:\.0+)? ?(?:(?:[-–—]|to) ?\d+)?(?: ?years?)? ?(\+|(?:and|or) (?:older|over))?(?: ?years?)?\.?",
    re.IGNORECASE,
)
_FIRST_YEAR = re.compile(r"^(?:<|under|less than) ?1\b", re.IGNORECASE)
_SEX = re.compile(r"(?<![^\W_])(?:(male|men|^m$)|female|women|^f$)s?(?![^\W_])", re.IGNORECASE)
_TITLE_YEAR = re.compile(r"life table(?:,| for [^,<\n]{1,99},) (\d{4})", re.IGNORECASE)
_PERIOD = re.compile(r"\b(?:1[789]|20)\d\d(?: ?(?:[-–/]|to) ?(?:1[789]|20)\d\d)?\b")
_MENTION = re.compile(r"(?<![a-z])l ?\(?x(?![a-z])|number\s+(of\s+lives|surviving|of\s+survivors)", re.IGNORECASE)
_GROUPED_DIGITS = re.compile(r"\d{1,3}([, ]\d{3})+(\.\d+)?")
_ROWS_ABOVE_DATA = 30
_LARGEST_TABLE = 16 * MEBIBYTE
_MOST_LEFT_ALIVE = 0.01
_USUAL_LAST_AGES = (85, 90, 95, 99, 100, 104, 105)
"""A table that ends at another age, not in an open class and with more of its people alive, was cut off."""

Row = Sequence[Any]


@dataclass(frozen=True)
class _Survivors:
    """One column of survivors, for one period and sex. Either is empty where the table does not say."""

    address: str
    period: str
    sex: str
    rows: dict[int, tuple[str, Any]]
    """The age and the number alive, by the row's number in the file."""

    @property
    def years(self) -> list[int]:
        # The HMD writes a span as "2000-2004", and a year in which a border moved as both "1959-" and "1959+".
        return [int(year) for year in re.findall(r"\d{4}", self.period)]


def is_life_table(document: Document) -> bool:
    """Whether a file, compressed or not, has a header that names the age and the survivors."""
    try:
        parts = [part for part in unpack(document) if len(part.content) <= _LARGEST_TABLE]
        return any(_header_row(rows) is not None for part in parts for rows in _grids(part).values())
    except InputError:
        return False


def parse_life_table(documents: Sequence[Document], year: int | None = None) -> Items:
    """The ages at death of one year, by default the last. Tables of both sexes become the groups male and female."""
    lives: dict[str, Observations] = {}
    periods, other_rows = set(), 0
    for document in (part for packed in documents for part in unpack(packed)):
        found = _survivors_in(document)
        period = _choose_period(found, year)
        periods.add(period)
        other_rows += sum(len(other.rows) for other in found if other.period != period)
        for survivors in _one_for_each_sex([survivors for survivors in found if survivors.period == period]):
            if survivors.sex in lives or (lives and (not survivors.sex or "" in lives)):
                raise SourceError(f"{document.address} overlaps another table. Give one table, or one for each sex.")
            lives[survivors.sex] = _deaths(survivors)
    data = concatenate(list(lives.values()))
    labels = np.repeat(list(lives), [len(part) for part in lives.values()])
    as_of = ", ".join(sorted(periods - {""}))
    return Items(
        data,
        Groups.from_labels(labels, len(data)) if len(lives) > 1 else None,
        dropped={"another year": other_rows} if other_rows else {},
        notes=(f"The life table of {as_of}, one of several in the file.",) if other_rows else (),
        unit="years",
        data_as_of=as_of,
    )


def _grids(document: Document) -> dict[str, Sequence[Row]]:
    """The sheets or tables that may be life tables, by name. A page or a text is first searched for the survivors."""
    # Imported here, so that the built-in data sets can be listed without loading Arrow.
    from baserate.sources.formats.delimited import rows_by_separator
    from baserate.sources.formats.opening import read_grids
    from baserate.sources.formats.workbooks import is_workbook

    content = document.content
    if not is_workbook(content):
        text = re.sub(
            r"</?(?:su[bp]|i|em|b|span)\b[^<>]*>", "", decode(content if is_html(content) else content[: 2**16])
        )
        if not _MENTION.search(re.sub(r"<br ?/?>|&nbsp;", " ", text)):
            return {}
    if (grids := read_grids(document)) is not None:
        return dict(grids)
    return {"": next((rows for rows in rows_by_separator(as_utf8(content)) if _header_row(rows) is not None), [])}


def _texts(row: Row) -> list[str]:
    return [" ".join(as_text(cell).split()) for cell in row]


def _header_row(rows: Sequence[Row]) -> int | None:
    for number, names in enumerate(map(_texts, rows[:_ROWS_ABOVE_DATA])):
        if any(map(_AGE_HEADER.match, names)) and any(map(_SURVIVORS.match, names)):
            return number
    return None


def _survivors_in(document: Document) -> list[_Survivors]:
    tables = [(name, rows, top) for name, rows in _grids(document).items() if (top := _header_row(rows)) is not None]
    if not tables:
        raise SourceError(
            f"{document.address} is not a life table: no header names an age and the survivors, as 'lx', 'l(x)' "
            "or 'Number of lives'. Open it to see whether it is an error page or has changed."
        )
    page = decode(document.content) if is_html(document.content) else ""
    found: list[_Survivors] = []
    for name, rows, top in tables:
        title = " ".join([name, *(cell for row in rows[:top] for cell in _texts(row))])
        named_year, any_period = _TITLE_YEAR.search(page or title), len(tables) > 1 and _PERIOD.search(title)
        period = named_year[1] if named_year else any_period[0] if any_period else ""
        found += _columns(f"{document.address}, {name}" if name else document.address, rows, top, title, period)
    if not found:
        raise SourceError(f"{document.address} has a life table's header but no ages under it. Fetch it again.")
    return found


def _columns(address: str, rows: Sequence[Row], top: int, title: str, title_period: str) -> Iterator[_Survivors]:
    """Each column of survivors under the header in row `top`, split by the Year and Sex columns if there are any."""
    names, above = _texts(rows[top]), _texts(rows[top - 1]) if top else []
    ages = [column for column, name in enumerate(names) if _AGE_HEADER.match(name)]
    year, sex = (
        next((at for at, name in enumerate(names) if name.casefold() in keys), None)
        for keys in (("year", "period", "time"), ("sex", "gender"))
    )
    in_title = set(_sexes(title))
    columns = [column for column, name in enumerate(names) if _SURVIVORS.match(name)]
    # L(x) is the years lived. Only where the header's case is lost does its place after l(x) tell them apart.
    for column in sorted(columns, key=lambda column: names[column].startswith("L")):
        # A merged cell of a sheet is written in its first column only.
        named = list(in_title) if len(in_title) == 1 else _sexes(" ".join([*above[: column + 1], names[column]]))
        age = max((at for at in ages if at < column and names[at] == names[ages[0]]), default=ages[0])
        parts: dict[tuple[str, str], dict[int, tuple[str, Any]]] = {}
        for number, row in enumerate(rows[top + 1 :], top + 2):
            cells = [*row, *[""] * (len(names) - len(row))]
            if _AGE.fullmatch(label := _FIRST_YEAR.sub("0", as_text(cells[age]).strip())):
                period = title_period if year is None else as_text(cells[year]).strip()
                whose = named[-1:] if sex is None else _sexes(as_text(cells[sex]).strip())[:1]
                parts.setdefault((period, "".join(whose)), {})[number] = (label, cells[column])
        yield from (_Survivors(address, *key, part) for key, part in parts.items())


def _sexes(text: str) -> list[str]:
    return ["male" if male else "female" for male in _SEX.findall(text)]


def _choose_period(found: list[_Survivors], year: int | None) -> str:
    """The last period, or the one that has the year nearest to its middle."""
    if year is None:
        return max(reversed(found), key=lambda survivors: survivors.years).period
    fitting = [one for one in reversed(found) if one.years and one.years[0] <= year <= one.years[-1]]
    if not fitting:
        periods = sorted(survivors.period for survivors in found)
        held = " to ".join(sorted({periods[0], periods[-1]})) or "one table, with no year"
        raise SourceError(
            f"{found[0].address} has no life table for {year}: it holds {held}. Choose a year that it holds."
        )
    return min(fitting, key=lambda survivors: abs(sum(survivors.years) / len(survivors.years) - year)).period


def _one_for_each_sex(found: list[_Survivors]) -> list[_Survivors]:
    """The first column for men and the first for women where there are both, and otherwise the first of all."""
    firsts = [next(one for one in found if one.sex == sex) for sex in dict.fromkeys(one.sex for one in found) if sex]
    return firsts if len(firsts) == 2 else found[:1]


def _deaths(survivors: _Survivors) -> Observations:
    address, numbers = survivors.address, list(survivors.rows)
    labels, cells = zip(*survivors.rows.values(), strict=True)
    classes = [match for label in labels if (match := _AGE.fullmatch(label))]
    ages = np.array([float(match[1]) for match in classes])
    if as_text(cells[0]).strip() == "100.000":  # The usual radix, so points part the thousands.
        cells = tuple(as_text(cell).replace(".", "") for cell in cells)
    alive = np.array([_count(cell, f"{address}, row {number}") for number, cell in zip(numbers, cells, strict=True)])
    for wrong, fault in ((np.diff(ages) <= 0, "the ages do not rise"), (np.diff(alive) > 0, "the survivors rise")):
        if wrong.any():
            number = numbers[int(wrong.argmax()) + 1]
            raise SourceError(f"{address}, row {number}: {fault}. Give one life table, in the order of age.")
    is_whole = classes[-1][2] or ages[-1] in _USUAL_LAST_AGES or alive[-1] <= _MOST_LEFT_ALIVE * alive[0]
    if alive[0] == alive[-1] or not is_whole:
        raise SourceError(
            f"{address} stops at age {ages[-1]:g} with {alive[-1]:,.0f} of {alive[0]:,.0f} alive, so it looks cut off. "
            f"Fetch it again, or write its last age as '{ages[-1]:g}+'."
        )
    deaths = alive - np.append(alive[1:], 0)
    data = Observations.from_intervals(
        ages, np.append(ages[1:], np.inf), weight=deaths, entry=ages[0] or None, population=True
    )
    return data.take(deaths > 0)


def _count(cell: Any, where: str) -> float:
    if type(cell) is float and cell >= 0:
        return cell
    text = " ".join(as_text(cell).split())
    plain = re.sub("[, ]", "", text) if _GROUPED_DIGITS.fullmatch(text) else text.replace(",", ".")
    if not re.fullmatch(r"\d+\.?\d*([eE][-+]?\d\d?)?", plain):
        raise SourceError(f"{where}: {text!r} is not a number of survivors. Correct it, or choose another year.")
    return float(plain)
