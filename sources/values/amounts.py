"""A column of numbers, money, durations or ranges of them."""

import math
import re
from dataclasses import dataclass, fields, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Bools, Floats
from baserate.priors.errors import InputError
from baserate.sources.values.cells import Cells, distinct, matches, tidy, to_numpy
from baserate.sources.values.column_names import clock_in_name, unit_in_name, units_in_name
from baserate.sources.values.notation import Notation
from baserate.sources.values.placeholders import without_missing
from baserate.sources.values.units import CURRENCY, AmbiguousClockError, Amount, read_amount, seconds_in
from baserate.sources.values.written_times import durations_as_dates

_OTHER_MARK = {".": ",", ",": "."}
_SPACES = " '’\u00a0\u202f"
_DIGITS = re.compile(r"\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)*")
_EITHER_WAY = r"(?:^|[^\d.,:])[1-9]\d{0,2}[.,]\d{3}(?:$|[^\d.,eE])"
_ABOUT = re.compile(
    r"^(?:[~≈@']|(?:about|approx|ca|c)\b\.?) ?|(?: ?(?:\[[\w ]{1,16}\]|[*†‡]|\((?:(?:est|approx)[a-z.]*|~[^()]*)\)))+$"
    r"|(?<=[a-z])\(s\)",
    re.I,
)
_BELOW = re.compile(r"(?:<=?|≤|under|less than|up to) ?(.+)", re.I)
_ABOVE = re.compile(r"(?:>=?|≥|over|more than|at least) ?(.+)|(.+?) ?(?:\+|or more|and over)( ?\D*)", re.I)
_INTERVAL = re.compile(r"^[(\[]([\d.]+), ([\d.]+)[)\]]$")
_RANGE = re.compile(r"(.+?) ?(?:(?<![eE])-|[–—]| to ) ?(.+)")
_CLOCK_AND_UNIT = re.compile(r"(\d+:\d\d) ?([^\W\d]+)\.?")
_YEARS_AND_M = r"(?i)^[\d.]+ ?(?:y|yrs?|years?)(?:\W* ?[\d.]+ ?m)?$"
# A layout that a column's name states, and what makes usual clocks of its cells. Numbers lose zeros: 1.30 is 1.3.
_NAMED_LAYOUTS = (
    (r"\bdd?:hh?:mm?\b(?!:)", (r"^(\d+):(\d+:\d+)$", r"\1-\2")),
    (r"(?<!:)\bmm?:ss?:(?:ms|cc|ss)\b", (r"^(\d+:\d+):(\d+)$", r"\1.\2")),
    (
        r"(?<![:.,])\b(?:hh?[.,]mm|mm?[.,]ss)\b(?![:.,]\w)",
        (r"^(\d+)(?:[.,](\d\d?))?$", r"\1:\200"),
        (r"^(\d+:\d\d)0+$", r"\1"),
    ),
    (r"\b(?:hhmm|mmss)\b", (r"^\d+$", r"00\0"), (r"^(\d+)(\d\d)$", r"\1:\2")),
)
_UNREADABLE = (math.nan, math.nan, False)


@dataclass(frozen=True)
class Amounts:
    """Each cell lies in [lower, upper]: equal for a plain value, NaN for an empty or unreadable cell."""

    lower: Floats
    upper: Floats
    is_time: Bools
    """The cell named its own unit of time, and is given in seconds."""
    unreadable: Bools

    def in_unit(self, cells: Cells, unit: str, plain_unit: str) -> tuple[Floats, Floats]:
        """The bounds in `unit`. Plain numbers are in `plain_unit` where both are units of time, else in `unit`."""
        size, plain_size = seconds_in(unit), seconds_in(plain_unit)
        if size and len(units := units_in_name(cells.name)) > 1 and (self.lower[~self.is_time] > 0).any():
            raise InputError(
                f"The name {cells.name!r} states both {' and '.join(units)}, so its numbers cannot be converted. "
                "Rename the column, or leave out --unit."
            )
        if not self.is_time.any() and (not size or plain_size in (None, size)):
            return self.lower, self.upper
        if not size:
            raise InputError(
                f"{cells.cite(int(self.is_time.argmax()))} is a length of time, but the unit is {unit!r}. "
                "Give a unit of time, or another column."
            )
        lower, upper = (
            np.where(self.is_time, bound / size, bound * (plain_size / size if plain_size else 1))
            for bound in (self.lower, self.upper)
        )
        return lower, upper


def read_amounts(cells: Cells, notation: Notation, unit: str = "", keep: Bools | None = None) -> Amounts:
    """The amounts in a column. Cells outside `keep` only help to settle the decimal mark."""
    cells, nowhere = without_missing(cells, notation), np.zeros(len(cells), dtype=bool)
    if (seconds := cells.seconds()) is not None:
        return Amounts(seconds, seconds, ~cells.missing, nowhere)
    cells = _as_named(cells)
    if cells.is_numeric:
        values = cells.floats()
        return Amounts(values, values, nowhere, nowhere)
    if cells.separators is not None:
        return _file_by_file(cells, notation, unit, keep)
    mark = notation.decimal or _decimal_mark(cells, notation.separator)
    if keep is not None and not keep.all():
        cells = cells.only(keep)
    text = cells.text
    if matches(text, CURRENCY).any():
        _refuse_mixed_currencies(cells)
        text = pc.replace_substring_regex(text, r"^[$€£] ?|[ \x{a0}]?€$", "")
    lower, is_plain = _plain_numbers(text, mark)
    upper, is_time = lower.copy(), nowhere.copy()
    if len(rows := np.flatnonzero(~is_plain & ~cells.missing)):
        words, codes = distinct(cells.text.take(rows))
        marks = mark if notation.decimal else mark + _OTHER_MARK[mark]
        clock = notation.clock or clock_in_name(cells.name)
        unit = _unit_of_m(cells, unit)
        read = []
        try:
            for word in words:
                read.append(_bounds(word, marks, unit, clock))
        except AmbiguousClockError:
            raise InputError(
                f"{cells.cite(rows[np.argmax(codes == len(read))])} may be hours:minutes or minutes:seconds. "
                "Say which with --clock h:m or --clock m:s."
            ) from None
        lower[rows], upper[rows], is_time[rows] = np.array(read)[codes].T
        if len(rows := rows[np.isnan(lower[rows])]):
            lower[rows] = upper[rows] = durations_as_dates(cells, rows, notation)
            is_time[rows] = ~np.isnan(lower[rows])
    return Amounts(lower, upper, is_time, np.isnan(lower) & ~cells.missing)


def refuse_footnote_marks(cells: Cells, keep: Bools) -> None:
    """Survival tables write 276* for an item that has not finished, and other tables for one with a footnote."""
    for mark in "" if cells.is_typed else "*†":
        if (marked := keep & to_numpy(pc.ends_with(cells.text, mark))).any():
            raise InputError(
                f"The {mark} of {cells.cite(int(marked.argmax()))} may mark an unfinished item. If so, add "
                f"--event \"'{cells.name}' not contains '{mark}'\"; if not, --event \"'{cells.name}' is not empty\"."
            )


def _as_named(cells: Cells) -> Cells:
    for layout, *rewrites in _NAMED_LAYOUTS:
        if re.search(layout, cells.name, re.I):
            text = cells.text
            for pattern, usual in rewrites:
                text = pc.replace_substring_regex(text, pattern, usual)
            return Cells(cells.name, text, cells.locate)
    return cells


def _unit_of_m(cells: Cells, unit: str) -> str:
    """The unit that tells whether "7m" is months or minutes: the name's, that of the other cells, or else `unit`."""
    if (unit and not seconds_in(unit)) or not matches(cells.text, r"(?i)\d ?m$").any():
        return unit
    if stated := unit_in_name(cells.name):
        return stated
    if matches(cells.text, r"(?i)\d ?(?:[hs]|hrs?|hours?|secs?)(?:$|\PL)").any():
        return "minutes"
    return "months" if matches(cells.text, _YEARS_AND_M).any() else unit


def _file_by_file(cells: Cells, notation: Notation, unit: str, keep: Bools | None) -> Amounts:
    separators, codes = np.unique(np.asarray(cells.separators), return_inverse=True)
    parts = [
        read_amounts(
            replace(cells.only(codes == code), separators=None), replace(notation, separator=str(separator)), unit, keep
        )
        for code, separator in enumerate(separators)
    ]
    return Amounts(*(np.choose(codes, [getattr(part, field.name) for part in parts]) for field in fields(Amounts)))


def _number_pattern(mark: str) -> str:
    thousands = f"[{_OTHER_MARK[mark]}{_SPACES}]"
    return rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{2,3}})*{thousands}\d{{3}})(?:[{mark}]\d*)?"


_NUMBER_WITH = {mark: re.compile(_number_pattern(mark)) for mark in _OTHER_MARK}


def _plain_numbers(text: pa.Array, mark: str) -> tuple[Floats, Bools]:
    is_plain = matches(text, rf"^[+-]?(?:{_number_pattern(mark)}|[{mark}]\d+)(?:[eE][+-]?\d{{1,3}})?$")
    plain = text.filter(is_plain)
    if matches(plain, f"[{_OTHER_MARK[mark]}{_SPACES}]").any():
        plain = pc.replace_substring_regex(plain, f"[{_OTHER_MARK[mark]}{_SPACES}]", "")
    if mark == ",":
        plain = pc.replace_substring(plain, ",", ".")
    values = np.full(len(text), np.nan)
    values[is_plain] = to_numpy(plain.cast(pa.float64())) + 0.0  # No minus zero.
    return values, is_plain


def _decimal_mark(cells: Cells, separator: str) -> str:
    """1,234 and 1.234 can each be read in two ways, so the other cells of the column have to settle it."""
    text = cells.text
    shown = [mark for mark in ".," if matches(text, _only_with(mark)).any()]
    if len(shown) == 1:
        return shown[0]
    either_way = matches(text, _EITHER_WAY)
    if not either_way.any():
        return "."
    if not shown:
        has_comma = matches(text, r"\d,\d")
        # Whole numbers beside ones with exactly three decimals are more likely to be hundreds beside thousands.
        points_may_group = separator == ";" or (separator != "," and matches(text, r"^\D*[1-9]\d{0,2}\D*$").any())
        if matches(text.filter(either_way), r"^[$£]").all() or not (has_comma.any() or points_may_group):
            return "."
    raise InputError(
        f"In {cells.cite(int(either_way.argmax()))}, the mark may separate thousands or decimals. "
        "Name the decimal mark with --decimal . or --decimal ,"
    )


def _only_with(mark: str) -> str:
    """Matches a cell that makes sense only with this decimal mark."""
    point, other = f"[{mark}]", f"[{_OTHER_MARK[mark]}]"
    number = (
        rf"\d+{point}(?:\d\d?|\d{{4,}}|\d+[eE][+-]?\d+)|(?:0|\d{{4,}}){point}\d+"
        rf"|\d{{1,3}}(?:[{_OTHER_MARK[mark]}{_SPACES}]\d{{3}})+{point}\d+|\d{{1,3}}(?:{other}\d{{2,3}})+{other}\d{{3}}"
    )
    return rf"(?:^|[^\d.,])(?:{number})(?:$|[^\d.,:])"


def _refuse_mixed_currencies(cells: Cells) -> None:
    signs = pc.extract_regex(cells.text, f"(?P<sign>{CURRENCY})").flatten()[0]
    same = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£"}
    examples = {same.get(sign, sign): sign for sign in signs.unique().drop_null().to_pylist()}
    if len(examples) > 1:
        first, second = (cells.cite(signs.index(sign).as_py()) for sign in list(examples.values())[:2])
        raise InputError(f"The currencies differ: {first} and {second}. Convert them, or keep one with --where.")


def _bounds(cell: str, marks: str, unit: str, clock: str) -> tuple[float, float, bool]:
    def amount(text: str) -> Amount | None:
        return read_amount(text, unit, clock)

    if len(cell) > 200:
        return _UNREADABLE
    text = _DIGITS.sub(lambda found: _with_point(found[0], marks), _ABOUT.sub("", _INTERVAL.sub(r"\1-\2", tidy(cell))))
    text = re.sub(r" ?[×x] ?10\^", "e", text).replace("−", "-")
    if (found := _CLOCK_AND_UNIT.fullmatch(text)) and (size := seconds_in(found[2])) in (3600, 60):
        text, clock = found[1], "h:m" if size == 3600 else "m:s"
    if whole := amount(text):
        return whole.value, whole.value, whole.is_time
    if text.casefold() in ("inf", "+inf", "infinity", "∞"):
        return math.inf, math.inf, False
    if (found := _BELOW.fullmatch(text)) and (high := amount(found[1])):
        return 0.0, high.value, high.is_time
    if (found := _ABOVE.fullmatch(text)) and (low := amount("".join(filter(None, found.groups())))):
        return low.value, math.inf, low.is_time
    if (found := _RANGE.fullmatch(text)) and (high := amount(found[2])):
        # In "12-15 minutes" and "$1-2M" the last word belongs to both ends.
        suffix = re.sub(r"^\D*[\d.]+", "", found[2])
        shared = amount(found[1] + suffix) if found[1][-1].isdigit() and not re.search(r"\d", suffix) else None
        low = shared if shared and shared.value <= high.value else amount(found[1])
        if low and low.is_time == high.is_time and low.value <= high.value:
            return low.value, high.value, high.is_time
    return _UNREADABLE


def _with_point(digits: str, marks: str) -> str:
    for mark in marks:
        if _NUMBER_WITH[mark].fullmatch(digits):
            return re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".")
    return "?"
