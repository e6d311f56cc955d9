"""Dates and times written as text, as seconds since 1970."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.dates import read_dates
from baserate.priors.errors import InputError
from baserate.sources.values.cells import Cells, distinct, matches, to_numpy
from baserate.sources.values.notation import Notation
from baserate.sources.values.units import DAY
from baserate.sources.values.zones import apply_zones

EXCEL_EPOCH = -25_569 * DAY

# Each is a spelling, and what makes a usual one of it.
_OTHER_CLOCKS = (
    (r"^(\d{8})[T _-]?(\d\d)(\d\d)(\d\d(?:\.\d+)?)(Z|[+-]\d+)?$", r"\1 \2:\3:\4\5"),
    (r"^(\d{8})[T _-]?(\d\d)(\d\d)(Z|[+-]\d+)?$", r"\1 \2:\3\4"),
    (r"^(\d{4}-\d\d-\d\d)[-_T ](\d\d)[-.](\d\d)[-.](\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d{4}):(\d\d):(\d\d) ", r"\1-\2-\3 "),
    (r"(\d{4}|[-./]\d\d),? (?:klo |kl\.? )?(\d\d?)\.(\d\d)\.(\d\d)\b", r"\1 \2:\3:\4"),
    (r"(\d{4}|[-./]\d\d),? (?:klo |kl\.? |à )?(\d\d?)(?:\.| ?h ?)(\d\d)\b", r"\1 \2:\3"),
    (r"(?i) (\d\d?) ?([ap]m)\b", r" \1:00 \2"),
    (r"((?:[/-]|\pL{3})\d{4}|\pL{3}\d\d|[/-]\d\d[/-]\d\d)[:@-](\d\d?:\d\d)", r"\1 \2"),
    (r"(:\d\d) (\d{4}) ([+-]\d{4})$", r"\1 \3 \2"),
    (r"(:\d\d:\d\d):(\d{3})", r"\1.\2"),
    (r"(\d\d?)[時时시] ?(\d\d)[分분] ?(?:(\d\d)[秒초])?", r" \1:\2:0\3"),
    (r"(?i)(:\d\d) ?([ap])$", r"\1 \2m"),
    (r"(?:上午|午前|凌晨|오전) *([\d:.]+)", r" \1 AM"),
    (r"(?:下午|午後|晚上|오후) *([\d:.]+)", r" \1 PM"),
    (r"(?i)^(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?),? (.*\d[-/. ].*\d)$", r"\2 \1"),
)
_CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>0?\d?\d(?:[.,]\d+)?))?"
    r"(?:\s*(?:(?P<half>[ap])\.?\s?m\b\.?|uhr|uur|h(?:rs)?\b))?(?P<zone>.*?)"
)
_DATE_AND_CLOCK = r"(?i)^(?:(?P<date>.*?)[\s,T_]+)?(?P<clock>\d{1,2}:\d\d.*?)(?P<year>\s\d{4})?$"


def read_written(text: pa.Array, notation: Notation, cite: Callable[[int], str]) -> tuple[Floats, Bools]:
    """Each text's time, NaN where it cannot be read, and whether it names its zone. No text may be empty."""
    if "%" in notation.dates:
        return _by_format(text, notation, cite)
    return _iso_times(text) or _other_times(text, notation, cite)


def durations_as_dates(cells: Cells, rows: Ints, notation: Notation) -> Floats:
    """Seconds, for those of `rows` that show a duration as a date just after a calendar's first day; else NaN.

    Excel shows 27 hours as 1900-01-01 03:00, and ServiceNow as 1970-01-02 03:00.
    """
    seconds, text = np.full(len(rows), np.nan), cells.text.take(rows)
    dated = np.flatnonzero(matches(text, r"^(?:1899|19[07]\d)-\d\d-\d\d|^\d\d?[./]\d\d?[./](?:1899|19[07]\d)\b"))
    if not len(dated):
        return seconds
    text = pc.replace_substring_regex(text, r"^(?:0?1/0?0/1900|0?0[./]0?1[./]1900|1900-01-00)", "1899-12-31")
    times = read_written(text.take(dated), notation, lambda index: cells.cite(int(rows[dated[index]])))[0]
    first = np.fmin.reduce(times)
    if len(dated) == (~cells.missing).sum() and (first - EXCEL_EPOCH) // DAY == 2:
        raise InputError(
            f"{cells.cite(int(rows[dated[np.nanargmin(times)]]))} is less than a day if SQL Server or pandas wrote it, "
            "and a day more if Excel did. Export the durations as numbers, or like 27:15:00."
        )
    # Excel takes 1900 for a leap year, so until March its days are numbered one lower than other programs'.
    is_excel = EXCEL_EPOCH + DAY <= first < EXCEL_EPOCH + 61 * DAY
    for epoch in (EXCEL_EPOCH, EXCEL_EPOCH + 1462 * DAY, 0):
        if 0 <= first - epoch < 31 * DAY:
            seconds[dated] = np.round(times - epoch - DAY * (is_excel & (times < EXCEL_EPOCH + 61 * DAY)), 3)
    return seconds


def _by_format(text: pa.Array, notation: Notation, cite: Callable[[int], str]) -> tuple[Floats, Bools]:
    """What the format does not fit may still be in ISO 8601, as a workbook's own dates and typed times are."""
    import pandas as pd

    words, codes = distinct(text)
    read = pd.to_datetime(words, format=notation.dates, errors="coerce", utc=True).tz_localize(None)
    seconds = ((read.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s"))[codes]
    zoned = np.full(len(text), "%z" in notation.dates.lower())
    if len(rest := np.flatnonzero(np.isnan(seconds) & matches(text, r"^\d{4}-\d\d-\d\d(?:$|[T ]\d\d:)"))):
        plain = Notation(timezone=notation.timezone)
        seconds[rest], zoned[rest] = read_written(text.take(rest), plain, lambda index: cite(int(rest[index])))
    return seconds, zoned


def _iso_times(text: pa.Array) -> tuple[Floats, Bools] | None:
    for zone in (None, "UTC"):
        try:
            text[:1].cast(pa.timestamp("us", zone))
            return to_numpy(text.cast(pa.timestamp("us", zone)).cast(pa.int64())) / 1e6, np.full(len(text), bool(zone))
        except pa.ArrowInvalid:
            continue
    return None


def _other_times(text: pa.Array, notation: Notation, cite: Callable[[int], str]) -> tuple[Floats, Bools]:
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")
    for pattern, usual in _OTHER_CLOCKS:
        if matches(_sample(text), pattern).any():
            text = pc.replace_substring_regex(text, pattern, usual)
    dates, clocks = _split_at_space(text) or _split_by_pattern(text)
    words, codes = dates.dictionary.to_pylist(), to_numpy(dates.indices)
    days = read_dates(words, notation.dates, lambda index: cite(int(np.argmax(codes == index))))
    if words == [""]:
        days = [0.0]  # Times of day alone.
    seconds, zones = _read_clocks(clocks.dictionary)
    wall = np.array(days)[codes] * DAY + seconds[to_numpy(clocks.indices)]
    return apply_zones(wall, zones.dictionary_encode().take(clocks.indices), notation.timezone, cite)


def _sample(text: pa.Array) -> pa.Array:
    return text.take(np.arange(0, len(text), len(text) // 1000 + 1))


def _split_at_space(text: pa.Array) -> tuple[pa.DictionaryArray, pa.DictionaryArray] | None:
    """The quick way, for texts that all have a date, one space and a clock: few of either part are different."""
    if not matches(_sample(text), r"^[^ :]+ \d\d?:").all():
        return None
    halves = pc.split_pattern(text, " ", max_splits=1)
    if len(parts := halves.flatten()) != 2 * len(text):
        return None
    dates, clocks = (parts.take(np.arange(first, len(parts), 2)).dictionary_encode() for first in (0, 1))
    return (dates, clocks) if matches(clocks.dictionary, r"^\d\d?:\d\d").all() else None


def _split_by_pattern(text: pa.Array) -> tuple[pa.DictionaryArray, pa.DictionaryArray]:
    found = pc.extract_regex(text, _DATE_AND_CLOCK)
    date, clock, year = (field.fill_null("") for field in found.flatten())
    date = pc.if_else(found.is_valid(), pc.binary_join_element_wise(date, year, pa.scalar("", date.type)), text)
    return date.dictionary_encode(), clock.dictionary_encode()


def _read_clocks(clocks: pa.Array) -> tuple[Floats, pa.Array]:
    """Seconds since midnight, NaN for a time that no clock shows, and the name of each one's zone."""
    found = pc.extract_regex(clocks, f"(?i)^{_CLOCK}$")
    hour, minute, second, half, zone = (field.fill_null("") for field in found.flatten())
    hours, minutes, seconds = (
        to_numpy(pc.utf8_lpad(digits, 1, "0").cast(pa.float64()))
        for digits in (hour, minute, pc.replace_substring(second, ",", "."))
    )
    is_am, is_pm = (to_numpy(pc.equal(pc.utf8_lower(half), letter)) for letter in "ap")
    invalid = (hours > np.where(is_am, 12, 24)) | (minutes > 59) | (seconds >= 61)
    hours = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours)
    return np.where(invalid, np.nan, hours * 3600 + minutes * 60 + seconds), pc.utf8_trim_whitespace(zone)
