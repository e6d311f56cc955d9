"""Columns of dates and times, as seconds since 1970."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Bools, Floats
from baserate.priors.data.dates import ORDERS, read_dates
from baserate.priors.errors import InputError
from baserate.sources.values import placeholders
from baserate.sources.values.amounts import read_amounts
from baserate.sources.values.cells import RUNNING, Cells, matches, to_numpy
from baserate.sources.values.notation import Notation
from baserate.sources.values.units import DAY
from baserate.sources.values.written_times import EXCEL_EPOCH, read_written
from baserate.sources.values.zones import to_utc

_ZERO_DATE = r"^(?:0000-00-00|0?0[./]0?[01][./](?:1900|0000)|0?1/0?0/1900)"
_COMPACT_NUMBER = r"^(?:1[89]|2[01])\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?)?$"
_MICROSOFT = r"\\?/Date\((-?\d{1,15})(?:[+-]\d{4})?\)\\?/"
# Numbers such as 2601171530 or 170120261530, by the format that reads them.
_DIGITS = {"%y": r"\d\d", "%Y": r"(?:19|20)\d\d", "%m": "(?:0[1-9]|1[0-2])", "%d": r"(?:0[1-9]|[12]\d|3[01])"}
_DIGITS |= {"%H": r"(?:[01]\d|2[0-3])", "%M": r"[0-5]\d", "%S": r"[0-5]\d"}
_RUN_TOGETHER = ["%Y%m%d%H"] + [
    date + clock for date in ("%y%m%d", "%d%m%y", "%m%d%y", "%d%m%Y", "%m%d%Y") for clock in ("%H%M", "%H%M%S")
]
# Microsoft's and MongoDB's JSON, a web server's log, text kept from Excel, and a date that pandas held as a float.
_WRAPPED = (
    rf"^(?:{_MICROSOFT}|"
    r'\{"\$date": (?:\{"\$numberLong": )?"?([^"{}]+)"?\}+'
    r'|\[(.*:.*)\]|="(.*)"|(\d{5,8}|\d{12}|\d{14})\.0)$'
)
_AFTER_YEAR_9999 = 2.54e11
# Counts of 100 nanoseconds: the seconds from their first day to 1970.
_TICKS_BEFORE_1970 = {"ticks": 62_135_596_800, "filetime": 11_644_473_600}


@dataclass(frozen=True)
class Times:
    """A column of times."""

    seconds: Floats
    """NaN for an empty or unreadable cell. UTC where a zone is known, else as the wall clock showed it."""
    unreadable: Bools
    zoned: Bools
    kind: str = "dates"
    """Or how numbers were read: "excel", "unix", "ticks", "filetime", or "numbers", which are left as they are."""
    cut_to_days: bool = False


def read_times(columns: Sequence[Cells], notation: Notation) -> list[Times]:
    """The times in each column. They are read together, because one may show the order of day and month for all."""
    return in_one_zone(columns, times_as_written(columns, notation), notation)


def read_time(text: str, what: str, notation: Notation, kind: str = "dates") -> float:
    """One time that a user typed, in ISO 8601 or as the file writes them, to compare with columns of this kind."""
    cells = Cells(what, pa.array([text]), lambda _: "as given")
    is_iso = matches(cells.text, r"^\d{4}-\d\d-\d\d(?:$|[T ]\d\d:)")[0]
    dates = "numbers" if kind == "numbers" else "" if is_iso else notation.dates
    (times,) = read_times([cells], replace(notation, dates=dates, missing=()))
    if np.isnan(times.seconds[0]) or (times.kind == "numbers") != (kind == "numbers"):
        example = "a number, as the columns are" if kind == "numbers" else "2026-03-31 or 2026-03-31T17:00Z"
        raise InputError(f"Cannot read {text!r} in {what} as a time. Write it like {example}.")
    return float(times.seconds[0])


def format_time(seconds: float, zoned: bool) -> str:
    """In ISO 8601, to the second."""
    return str(np.datetime64(round(seconds), "s")) + ("Z" if zoned else "")


def times_as_written(columns: Sequence[Cells], notation: Notation) -> list[Times]:
    """The times before --timezone is applied."""
    columns = [_unwrapped(placeholders.without_missing(cells, notation)) for cells in columns]
    kinds = [_number_kind(cells, notation) for cells in columns]
    for index, cells in enumerate(columns):
        # Beside Unix times, a column of nothing but 0 or -1 is one in which no row has a time yet.
        if kinds[index] == "numbers" and "unix" in kinds and not (read_amounts(cells, notation).lower > 0).any():
            kinds[index] = "unix"
    written = [c for c, kind in zip(columns, kinds, strict=True) if not kind and not _is_typed(c)]
    from_text = iter(_from_text(written, notation) if written else ())
    read = [
        _from_numbers(cells, kind, notation) if kind else _from_typed(cells) if _is_typed(cells) else next(from_text)
        for cells, kind in zip(columns, kinds, strict=True)
    ]
    dated = [times.seconds for times in read if times.kind != "numbers"]
    for text in notation.missing:
        with suppress(InputError):  # Not every missing value is a time.
            named = read_time(text, "--missing", replace(notation, timezone=""))
            for seconds in dated if ":" in text or not text.replace(".", "").isdigit() else ():
                seconds[(seconds >= named) & (seconds < named + (1 if ":" in text else DAY))] = np.nan
    placeholders.clear_calendar_ends(dated)
    return read


def _is_typed(cells: Cells) -> bool:
    return bool(pa.types.is_timestamp(cells.array.type) or pa.types.is_date(cells.array.type))


def _from_typed(cells: Cells) -> Times:
    seconds = to_numpy(cells.array).astype("datetime64[us]").view(np.int64) / 1e6
    seconds[cells.missing] = np.nan
    zoned = np.full(len(cells), bool(getattr(cells.array.type, "tz", None)))
    return Times(seconds, np.zeros(len(cells), dtype=bool), zoned)


def _unwrapped(cells: Cells) -> Cells:
    if cells.is_typed or not matches(cells.sample.text, _WRAPPED).any():
        return cells
    inner = pc.replace_substring_regex(cells.text, _WRAPPED, r"\1\2\3\4\5")
    if (matches(cells.text, f"^{_MICROSOFT}$") | cells.missing).all():  # Milliseconds, however near to 1970.
        inner = pc.if_else(cells.missing, None, inner).cast(pa.int64()).cast(pa.timestamp("ms", "UTC"))
    return Cells(cells.name, inner, cells.locate)


def _number_kind(cells: Cells, notation: Notation) -> str:
    """How to read a column of bare numbers; empty for any other column."""
    if _is_typed(cells) or cells.missing.all() or "%" in notation.dates:
        return ""
    sample = cells.sample
    is_number = matches(sample.text, r"^-?\d[\d,]*(?:\.\d+)?(?:[eE]\+?\d+)?$")
    if not cells.is_numeric and is_number.mean() <= 0.5:
        return ""
    if notation.dates in ("excel", "unix", "numbers"):
        return notation.dates
    if matches(sample.text, _COMPACT_NUMBER).mean() > 0.9 or _is_compact(sample, notation):
        return ""
    values = read_amounts(cells, notation).lower
    values = values[(values > 0) & np.isfinite(values) & ~placeholders.is_placeholder(values)]
    low, high = np.quantile(values[:: len(values) // 1000 + 1], [0.05, 0.5]) if len(values) else (0, 0)
    if low > 3e8 and not cells.is_typed and len(sample) > 2 and matches(sample.text, r"^\d[.,]\d{1,5}[eE]\+").all():
        raise InputError(
            f"A spreadsheet seems to have cut the last digits off times such as {sample.text[0]} in {cells.name!r}. "
            "Give the export as it was before it was opened there, or go on with --dates unix or --dates numbers."
        )
    for kind, before in _TICKS_BEFORE_1970.items():
        if low / 1e7 - before > 3e8 and high / 1e7 - before < 2.2e9:
            return kind
    if low > 3e8 and _unix_seconds(high) < 4.2e9 and _unix_seconds(low) > 3e8:
        return "unix"
    return "excel" if low > 20_000 and high < 80_000 else "numbers"


def _is_compact(sample: Cells, notation: Notation) -> bool:
    """Whether the numbers are dates such as 260117 or 17012026. Only --dates can say so."""
    patterns = {layout: re.sub("%.", lambda field: _DIGITS[field[0]], layout) for layout in _RUN_TOGETHER}
    fitting = [
        f"--dates {layout}" for layout, pattern in patterns.items() if matches(sample.text, f"^{pattern}$").all()
    ]
    if fitting and len(sample.spellings[0]) > 4:
        raise InputError(
            f"Numbers such as {sample.text[0]} in {sample.name!r} may be dates with times. "
            f"Say so with {' or '.join(fitting)}, or else give --dates unix or --dates numbers."
        )
    if matches(sample.text, r"^\d{5,8}$").mean() <= 0.9:
        return False
    texts = sample.spellings[0]
    orders = [order for order in ORDERS if np.isnan(read_dates(texts, order)).mean() < 0.05]
    may_be_serial = matches(sample.text, r"^[2-7]\d{4}$").mean() > 0.9
    if notation.dates in ORDERS:
        return notation.dates in orders or not may_be_serial
    if orders and not may_be_serial and len(texts) > 2:
        options = " or ".join(f"--dates {order}" for order in [*orders, "numbers"])
        raise InputError(f"Numbers such as {texts[0]} in {sample.name!r} may be dates. Say so with {options}.")
    return False


def _unix_seconds(values: Floats | float) -> Floats:
    """From seconds, milliseconds, microseconds or nanoseconds: only one of them gives a date near our own."""
    return np.asarray(values / 1000.0 ** np.digitize(values, [3e11, 3e14, 3e17]))


def _from_numbers(cells: Cells, kind: str, notation: Notation) -> Times:
    amounts = read_amounts(cells, notation)
    values = np.where(np.isfinite(amounts.lower) & (amounts.lower == amounts.upper), amounts.lower, np.nan)
    values[amounts.is_time] = np.nan
    unreadable = np.isnan(values) & ~cells.missing
    if unreadable.any():
        unreadable &= ~cells.among(RUNNING)
    if kind != "numbers":
        values[values == 0] = np.nan
    if kind == "excel":
        values = np.round(values * DAY) + EXCEL_EPOCH
    elif kind == "unix":
        values = _unix_seconds(values)
    elif kind in _TICKS_BEFORE_1970:
        values = np.round(values / 1e7 - _TICKS_BEFORE_1970[kind], 4)
    if kind != "numbers":
        unreadable |= np.abs(values) > _AFTER_YEAR_9999
        values[unreadable] = np.nan
    return Times(values, unreadable, np.full(len(cells), kind in ("unix", "filetime")), kind)


def _from_text(columns: Sequence[Cells], notation: Notation) -> list[Times]:
    rows = len(columns[0])
    text = pa.concat_arrays([cells.text for cells in columns])
    filled = np.flatnonzero(~np.concatenate([cells.missing | cells.among(RUNNING) for cells in columns]))

    def cite(index: int) -> str:
        column, row = divmod(int(filled[index]), rows)
        return columns[column].cite(row)

    seconds, zoned = np.full(len(text), np.nan), np.zeros(len(text), dtype=bool)
    text = text.take(filled)
    if len(filled):
        seconds[filled], zoned[filled] = read_written(text, notation, cite)
    failed = np.flatnonzero(np.isnan(seconds[filled]))
    unreadable = np.zeros(len(seconds), dtype=bool)
    unreadable[filled[failed]] = ~matches(text.take(failed), _ZERO_DATE)
    pieces = (np.split(whole, len(columns)) for whole in (seconds, unreadable, zoned))
    return [Times(*piece) for piece in zip(*pieces, strict=True)]


def in_one_zone(columns: Sequence[Cells], read: list[Times], notation: Notation) -> list[Times]:
    """All in UTC by --timezone. Without it, either all the times name a zone or none may."""
    if notation.timezone:
        return [times if times.kind == "numbers" else _in_zone(times, notation.timezone) for times in read]
    examples = {}
    for cells, times in zip(columns, read, strict=True):
        known = ~np.isnan(times.seconds) & (times.kind != "numbers")
        for zoned, rows in ((True, known & times.zoned), (False, known & ~times.zoned)):
            if rows.any():
                examples[zoned] = cells.cite(int(rows.argmax()))
    if len(examples) == 2:
        raise InputError(
            f"{examples[True]} has a time zone, but {examples[False]} has none. Name its zone, like --timezone UTC."
        )
    return read


def _in_zone(times: Times, place: str) -> Times:
    seconds = times.seconds.copy()
    seconds[~times.zoned] = to_utc(seconds[~times.zoned], place)
    return replace(times, seconds=seconds, zoned=np.ones_like(times.zoned))
