"""Columns of dates and times, as seconds since 1970."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Bools, Floats
from baserate.priors.errors import InputError
from baserate.sources.tables.amounts import read_amounts
from baserate.sources.tables.cells import RUNNING, Cells, distinct, matches, to_numpy
from baserate.sources.tables.dates import read_dates
from baserate.sources.tables.options import Spelling
from baserate.sources.units import DAY

_EXCEL_EPOCH = -25_569 * DAY
# What programs write for "no date": the first or last day of their calendar.
_PLACEHOLDER = (
    r"^(?:0000-00-00|0001-01-01|1753-01-01|1899-12-3[01]|00[./]01[./]1900|1/0/1900|1/1/0001)|\b9999\b[-/]|[./]9999\b"
)
_WITH_CLOCK = (
    r"(?i)^(?:(?P<date>.*?)[\s,T_]+)?(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?\s?m\b\.?|uhr)?\s*(?P<zone>.*?)(?P<year>\s\d{4})?$"
)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+−-])(\d\d?):?([0-5]\d)?(?: ?[(\[A-Z].*)?")
# CST, IST and BST each name several zones, so they are read only with --timezone.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2}
_ZONE_HOURS |= {"EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12}
_ZONE_HOURS |= {"NZDT": 13, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10}


@dataclass(frozen=True)
class Times:
    seconds: Floats
    """NaN for an empty or unreadable cell. UTC where a zone is known, else as the wall clock showed it."""
    unreadable: Bools
    zoned: Bools
    kind: str = "dates"
    """Or how numbers were read: "excel", "unix", or "numbers", which are left as they are."""


def read_times(columns: Sequence[Cells], spelling: Spelling) -> list[Times]:
    """Columns are read together, because one may show the order of day and month for all."""
    kinds = [_number_kind(cells, spelling) for cells in columns]
    written = [c for c, kind in zip(columns, kinds, strict=True) if not kind and not _is_typed(c)]
    from_text = iter(_from_text(written, spelling) if written else ())
    read = [
        _from_numbers(cells, kind, spelling) if kind else _from_typed(cells) if _is_typed(cells) else next(from_text)
        for cells, kind in zip(columns, kinds, strict=True)
    ]
    if spelling.timezone:
        return [times if times.kind == "numbers" else _in_zone(times, spelling.timezone) for times in read]
    _refuse_mixed_zones(columns, read)
    return read


def read_time(text: str, what: str, spelling: Spelling, kind: str = "dates") -> float:
    """One time that a user typed, to compare with columns of this kind."""
    cells = Cells(what, pa.array([text]), lambda _: "as given")
    (times,) = read_times([cells], replace(spelling, dates="numbers") if kind == "numbers" else spelling)
    if np.isnan(times.seconds[0]) or (times.kind == "numbers") != (kind == "numbers"):
        example = "a number, as the columns are" if kind == "numbers" else "2026-03-31 or 2026-03-31T17:00Z"
        raise InputError(f"Cannot read {text!r} in {what} as a time. Write it like {example}.")
    return float(times.seconds[0])


def format_time(seconds: float, zoned: bool) -> str:
    return str(np.datetime64(round(seconds), "s")) + ("Z" if zoned else "")


def _is_typed(cells: Cells) -> bool:
    return bool(pa.types.is_timestamp(cells.array.type) or pa.types.is_date(cells.array.type))


def _from_typed(cells: Cells) -> Times:
    seconds = to_numpy(cells.array).astype("datetime64[us]").view(np.int64) / 1e6
    # Null is the least integer, and years 1 and 9999 are placeholders.
    seconds[(seconds < -6.2e10) | (seconds > 2.5e11)] = np.nan
    zoned = np.full(len(cells), bool(getattr(cells.array.type, "tz", None)))
    return Times(seconds, np.zeros(len(cells), dtype=bool), zoned)


def _number_kind(cells: Cells, spelling: Spelling) -> str:
    """How to read a column of bare numbers; empty for any other column."""
    if _is_typed(cells) or cells.missing.all():
        return ""
    if not cells.is_numeric:
        filled = cells.text.filter(~cells.missing)[:1000]
        if matches(filled, r"^-?\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?$").mean() <= 0.5:
            return ""
    if spelling.dates in ("excel", "unix", "numbers"):
        return spelling.dates
    values = read_amounts(cells, spelling).lower
    values = values[values > 0]
    low, high = np.quantile(values[:: len(values) // 1000 + 1], [0.05, 0.95]) if len(values) else (0, 0)
    if low > 1800_00_00 and high < 2200_00_00:
        return ""
    return "unix" if low > 1e8 else "excel" if low > 20_000 and high < 80_000 else "numbers"


def _from_numbers(cells: Cells, kind: str, spelling: Spelling) -> Times:
    amounts = read_amounts(cells, spelling)
    values = np.where(np.isfinite(amounts.lower) & (amounts.lower == amounts.upper), amounts.lower, np.nan)
    values[amounts.is_time] = np.nan
    unreadable = np.isnan(values) & ~cells.missing
    if unreadable.any():
        unreadable &= ~cells.among(RUNNING)
    if kind != "numbers":
        values[values == 0] = np.nan
    if kind == "excel":
        values = np.round(values * DAY) + _EXCEL_EPOCH
    elif kind == "unix":
        # Seconds, milliseconds, microseconds or nanoseconds: only one of them gives a date near our own.
        values = values / 1000.0 ** np.digitize(values, [1e11, 1e14, 1e17])
    return Times(values, unreadable, np.full(len(cells), kind == "unix"), kind)


def _from_text(columns: Sequence[Cells], spelling: Spelling) -> list[Times]:
    rows = len(columns[0])
    text = pa.concat_arrays([cells.text for cells in columns])
    empty = np.concatenate([cells.missing | cells.among(RUNNING) for cells in columns]) | matches(text, _PLACEHOLDER)
    filled = np.flatnonzero(~empty)

    def cite(index: int) -> str:
        column, row = divmod(int(filled[index]), rows)
        return columns[column].cite(row)

    seconds, zoned = np.full(len(text), np.nan), np.zeros(len(text), dtype=bool)
    if len(filled):
        text = text.take(filled)
        seconds[filled], zoned[filled] = _iso_times(text) or _written_times(text, spelling, cite)
    unreadable = np.isnan(seconds) & ~empty
    if len(filled) and np.median(np.nan_to_num(seconds[filled])) > 20 * 365 * DAY:
        seconds[seconds == 0] = np.nan  # Among recent times, the first instant of 1970 is a zero that means "none".
    pieces = (np.split(whole, len(columns)) for whole in (seconds, unreadable, zoned))
    return [Times(*piece) for piece in zip(*pieces, strict=True)]


def _iso_times(text: pa.Array) -> tuple[Floats, Bools] | None:
    for zone in (None, "UTC"):
        try:
            text[:1].cast(pa.timestamp("us", zone))
            return to_numpy(text.cast(pa.timestamp("us", zone)).cast(pa.int64())) / 1e6, np.full(len(text), bool(zone))
        except pa.ArrowInvalid:
            continue
    return None


def _written_times(text: pa.Array, spelling: Spelling, cite: Callable[[int], str]) -> tuple[Floats, Bools]:
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")
    found = pc.extract_regex(text, _WITH_CLOCK)
    day, hour, minute, second, half, zone, year = (field.fill_null("") for field in found.flatten())
    has_clock = found.is_valid()
    day = pc.if_else(has_clock, pc.binary_join_element_wise(day, year, pa.scalar("", day.type)), text)
    words, codes = distinct(day)
    days = read_dates(words, spelling.dates, lambda index: cite(int(np.argmax(codes == index))))
    if words == [""]:
        days = [0.0]  # Times of day alone.
    hours, minutes, seconds = (_number(field) for field in (hour, minute, pc.replace_substring(second, ",", ".")))
    halves = pc.utf8_lower(half)
    is_am, is_pm = (to_numpy(pc.equal(halves, letter)) for letter in "ap")
    invalid = (hours > np.where(is_am, 12, 24)) | (minutes > 59) | (seconds >= 61)
    hours = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours)
    wall = np.where(invalid, np.nan, np.array(days)[codes] * DAY + hours * 3600 + minutes * 60 + seconds)
    zones, zone_codes = distinct(zone)
    offsets = np.array([_offset(name, spelling.timezone) for name in zones])
    for index, name in enumerate(zones):
        here = zone_codes == index if np.isnan(offsets[index]) else None
        if here is not None and (place := _place(name)):
            wall[here], offsets[index] = _to_utc(wall[here], place), 0
        elif here is not None and re.fullmatch("[A-Z]{2,4}T", name):
            raise InputError(
                f"The zone of {cite(int(here.argmax()))} is not clear. Name it, like --timezone Asia/Kolkata."
            )
    return wall - offsets[zone_codes], np.array(list(map(bool, zones)))[zone_codes]


def _number(digits: pa.Array) -> Floats:
    return to_numpy(pc.utf8_lpad(digits, 1, "0").cast(pa.float64()))


def _offset(zone: str, timezone: str) -> float:
    """Seconds ahead of UTC, or NaN where that is not one known number."""
    if found := _OFFSET.fullmatch(zone):
        return (1 if found[1] == "+" else -1) * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
    if timezone:
        for month in (1, 7):
            moment = datetime(2025, month, 1, tzinfo=ZoneInfo(timezone))
            if moment.tzname() == zone:
                return (moment.utcoffset() or timedelta()).total_seconds()
    return _ZONE_HOURS.get(zone.strip("()").upper(), np.nan) * 3600 if zone else 0


def _place(zone: str) -> str:
    try:
        return ZoneInfo(zone.strip("[]()")).key if "/" in zone else ""
    except (KeyError, ValueError, OSError):
        return ""


def _to_utc(wall: Floats, place: str) -> Floats:
    known = ~np.isnan(wall)
    local = pa.array(np.round(wall[known] * 1e6).astype("datetime64[us]"))
    utc = wall.copy()
    moments = pc.assume_timezone(local, place, ambiguous="earliest", nonexistent="latest")
    utc[known] = to_numpy(moments.cast(pa.int64())) / 1e6
    return utc


def _in_zone(times: Times, place: str) -> Times:
    seconds = times.seconds.copy()
    seconds[~times.zoned] = _to_utc(seconds[~times.zoned], place)
    return replace(times, seconds=seconds, zoned=np.ones_like(times.zoned))


def _refuse_mixed_zones(columns: Sequence[Cells], read: Sequence[Times]) -> None:
    examples = {}
    for cells, times in zip(columns, read, strict=True):
        known = ~np.isnan(times.seconds)
        for zoned, rows in ((True, known & times.zoned), (False, known & ~times.zoned)):
            if rows.any():
                examples[zoned] = cells.cite(int(rows.argmax()))
    if len(examples) == 2:
        raise InputError(
            f"{examples[True]} has a time zone, but {examples[False]} has none. Name its zone, like --timezone UTC."
        )
