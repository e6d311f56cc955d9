"""Columns of dates and times, as seconds since 1970."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Bools, Floats
from baserate.priors.errors import InputError
from baserate.sources.values.amounts import read_amounts
from baserate.sources.values.cells import RUNNING, Cells, distinct, matches, to_numpy
from baserate.sources.values.dates import read_dates
from baserate.sources.values.notation import Notation
from baserate.sources.values.units import DAY
from baserate.sources.values.zones import apply_zones, to_utc

_EXCEL_EPOCH = -25_569 * DAY
_ZERO_DATE = r"^(?:0000-00-00|0?0[./]0?[01][./](?:1900|0000)|0?1/0?0/1900)"
# For "no date", programs write the first or last day of their calendar.
_CALENDAR_ENDS = "0001-01-01 1753-01-01 1899-12-30 1900-01-01 1904-01-01 1970-01-01 2079-06-06 2099-12-31 2262-04-11"
_CALENDAR_ENDS += " 2999-12-31 4712-12-31 9999-01-01 9999-09-09 9999-12-31"
_PLACEHOLDERS = np.array(_CALENDAR_ENDS.split(), dtype="datetime64[s]").astype(float)
_OTHER_CLOCKS = (
    (r"^(\d{8})T?(\d\d)(\d\d)(\d\d)(Z|[+-]\d+)?$", r"\1 \2:\3:\4\5"),
    (r"^(\d{8})T?(\d\d)(\d\d)(Z|[+-]\d+)?$", r"\1 \2:\3\4"),
    (r"(\d{4}|[-./]\d\d),? (?:klo )?(\d\d?)\.(\d\d)\.(\d\d)\b", r"\1 \2:\3:\4"),
    (r"(\d{4}|[-./]\d\d),? (?:klo |à )?(\d\d?)[.h](\d\d)\b", r"\1 \2:\3"),
    (r"(?i) (\d\d?) ?([ap]m)\b", r" \1:00 \2"),
    (r"(/\d{4}):(\d\d:)", r"\1 \2"),
)
_COMPACT_NUMBER = r"^(?:1[89]|2[01])\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?)?$"
_WITH_CLOCK = (
    r"(?i)^(?:(?P<date>.*?)[\s,T_]+)?(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"(?:\s*(?:(?P<half>[ap])\.?\s?m\b\.?|uhr))?(?P<zone>.*?)(?P<year>\s\d{4})?$"
)


@dataclass(frozen=True)
class Times:
    seconds: Floats
    """NaN for an empty or unreadable cell. UTC where a zone is known, else as the wall clock showed it."""
    unreadable: Bools
    zoned: Bools
    kind: str = "dates"
    """Or how numbers were read: "excel", "unix", or "numbers", which are left as they are."""


def read_times(columns: Sequence[Cells], notation: Notation) -> list[Times]:
    """Columns are read together, because one may show the order of day and month for all."""
    kinds = [_number_kind(cells, notation) for cells in columns]
    written = [c for c, kind in zip(columns, kinds, strict=True) if not kind and not _is_typed(c)]
    from_text = iter(_from_text(written, notation) if written else ())
    read = [
        _from_numbers(cells, kind, notation) if kind else _from_typed(cells) if _is_typed(cells) else next(from_text)
        for cells, kind in zip(columns, kinds, strict=True)
    ]
    _clear_placeholders([times.seconds for times in read if times.kind == "dates"])
    if notation.timezone:
        return [times if times.kind == "numbers" else _in_zone(times, notation.timezone) for times in read]
    _refuse_mixed_zones(columns, read)
    return read


def read_time(text: str, what: str, notation: Notation, kind: str = "dates") -> float:
    """One time that a user typed, to compare with columns of this kind."""
    cells = Cells(what, pa.array([text]), lambda _: "as given")
    (times,) = read_times([cells], replace(notation, dates="numbers") if kind == "numbers" else notation)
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
    seconds[cells.missing] = np.nan
    zoned = np.full(len(cells), bool(getattr(cells.array.type, "tz", None)))
    return Times(seconds, np.zeros(len(cells), dtype=bool), zoned)


def _clear_placeholders(columns: list[Floats]) -> None:
    """A calendar's end is taken for "no date" where no ordinary time lies within ten years of it."""
    low = min((np.nanmin(column, initial=np.inf) for column in columns), default=np.inf)
    high = max((np.nanmax(column, initial=-np.inf) for column in columns), default=-np.inf)
    for day in _PLACEHOLDERS[(low - 2 * DAY < _PLACEHOLDERS) & (high + 2 * DAY > _PLACEHOLDERS)]:
        distances = [np.abs(column - day) for column in columns]
        nearest = min(away[away >= 2 * DAY].min(initial=np.inf) for away in distances)
        if 3653 * DAY < nearest < np.inf:
            for column, away in zip(columns, distances, strict=True):
                column[away < 2 * DAY] = np.nan


def _number_kind(cells: Cells, notation: Notation) -> str:
    """How to read a column of bare numbers; empty for any other column."""
    if _is_typed(cells) or cells.missing.all():
        return ""
    rows = np.flatnonzero(~cells.missing)
    sample = Cells(cells.name, cells.array.take(rows[:: len(rows) // 1000 + 1]), cells.locate)
    if not cells.is_numeric and matches(sample.text, r"^-?\d[\d,]*(?:\.\d+)?(?:[eE]\+?\d+)?$").mean() <= 0.5:
        return ""
    if notation.dates in ("excel", "unix", "numbers"):
        return notation.dates
    if matches(sample.text, _COMPACT_NUMBER).mean() > 0.9:
        return ""
    values = read_amounts(cells, notation).lower
    values = values[values > 0]
    low, high = np.quantile(values[:: len(values) // 1000 + 1], [0.05, 0.95]) if len(values) else (0, 0)
    if low > 3e8 and _unix_seconds(high) < 4.2e9 and _unix_seconds(low) > 3e8:
        return "unix"
    return "excel" if low > 20_000 and high < 80_000 else "numbers"


def _unix_seconds(values: Floats | float) -> Floats:
    """From seconds, milliseconds, microseconds or nanoseconds: only one of them gives a date near our own."""
    return np.asarray(values / 1000.0 ** np.digitize(values, [1e11, 1e14, 1e17]))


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
        values = np.round(values * DAY) + _EXCEL_EPOCH
    elif kind == "unix":
        values = _unix_seconds(values)
    return Times(values, unreadable, np.full(len(cells), kind == "unix"), kind)


def _from_text(columns: Sequence[Cells], notation: Notation) -> list[Times]:
    rows = len(columns[0])
    text = pa.concat_arrays([cells.text for cells in columns])
    empty = np.concatenate([cells.missing | cells.among(RUNNING) for cells in columns]) | matches(text, _ZERO_DATE)
    filled = np.flatnonzero(~empty)

    def cite(index: int) -> str:
        column, row = divmod(int(filled[index]), rows)
        return columns[column].cite(row)

    seconds, zoned = np.full(len(text), np.nan), np.zeros(len(text), dtype=bool)
    if len(filled):
        text = text.take(filled)
        seconds[filled], zoned[filled] = _iso_times(text) or _written_times(text, notation, cite)
    unreadable = np.isnan(seconds) & ~empty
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


def _written_times(text: pa.Array, notation: Notation, cite: Callable[[int], str]) -> tuple[Floats, Bools]:
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")
    for pattern, usual in _OTHER_CLOCKS:
        if matches(text[:100], pattern).any():
            text = pc.replace_substring_regex(text, pattern, usual)
    found = pc.extract_regex(text, _WITH_CLOCK)
    day, hour, minute, second, half, zone, year = (field.fill_null("") for field in found.flatten())
    has_clock = found.is_valid()
    day = pc.if_else(has_clock, pc.binary_join_element_wise(day, year, pa.scalar("", day.type)), text)
    words, codes = distinct(day)
    days = read_dates(words, notation.dates, lambda index: cite(int(np.argmax(codes == index))))
    if words == [""]:
        days = [0.0]  # Times of day alone.
    hours, minutes, seconds = (_number(field) for field in (hour, minute, pc.replace_substring(second, ",", ".")))
    halves = pc.utf8_lower(half)
    is_am, is_pm = (to_numpy(pc.equal(halves, letter)) for letter in "ap")
    invalid = (hours > np.where(is_am, 12, 24)) | (minutes > 59) | (seconds >= 61)
    hours = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours)
    wall = np.where(invalid, np.nan, np.array(days)[codes] * DAY + hours * 3600 + minutes * 60 + seconds)
    return apply_zones(wall, pc.utf8_trim_whitespace(zone), notation.timezone, cite)


def _number(digits: pa.Array) -> Floats:
    return to_numpy(pc.utf8_lpad(digits, 1, "0").cast(pa.float64()))


def _in_zone(times: Times, place: str) -> Times:
    seconds = times.seconds.copy()
    seconds[~times.zoned] = to_utc(seconds[~times.zoned], place)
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
