"""Units of time, and amounts as people write them: 90, 1h 30m, 01:30:00, PT90M, $1.2M."""

import math
import re
import unicodedata
from typing import Any, NamedTuple

import isodate

from baserate.priors.errors import InputError

DAY = 86_400.0
YEAR = 365.25 * DAY
_TIME_UNITS = {
    "nanoseconds": (1e-9, "ns nanosecond nanos"),
    "microseconds": (1e-6, "us μs usec usecs microsecond micros"),
    "milliseconds": (1e-3, "ms msec msecs millisecond millisec millisecs milli millis"),
    "seconds": (1.0, "s sec secs second sek sekunde sekunden seconde secondes segundo segundos 秒 초 с сек секунды"),
    "minutes": (60.0, "m min mins minute minuten minuto minutos 分 分钟 분 mn minuti мин минуты"),
    "hours": (3600.0, "h hr hrs hour std stunde stunden heure heures hora horas 小时 時間 시간 ore uren godz ч часы"),
    "days": (DAY, "d day tag tage tagen jour jours día días dia dias 天 日 giorni dagen dni дн дни"),
    "weeks": (7 * DAY, "w wk wks week woche wochen semaine semaines semana semanas"),
    "months": (YEAR / 12, "mo mos mth mths mon mons month monat monate mois mes meses"),
    "years": (YEAR, "y yr yrs year jahr jahre an ans año años"),
}
_UNIT_NAMED = {word: name for name, (_, words) in _TIME_UNITS.items() for word in (name, *words.split())}
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "mn": 1e6, "mio": 1e6, "million": 1e6}
_SCALES |= {"b": 1e9, "bn": 1e9, "mrd": 1e9, "billion": 1e9, "trillion": 1e12}

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY)"
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_QUANTITY = re.compile(rf"({CURRENCY})? ?({_NUMBER}) ?([^\W\d]*|%)\.? ?({CURRENCY})?")
_TERM = re.compile(rf"({_NUMBER}) ?([^\W\d]+)\.?(?:,|:(?=\d+ ?[^\W\d]))? ?(?:and )?")
_SIXTIETHS = r"([0-5]?\d(?:\.\d+)?)"
# Days may come first, as in Slurm's 1-04:18:35, HTCondor's 1+04:18:35, Oracle's 01 04:18:35 and .NET's 1.04:18:35.
_CLOCK = re.compile(rf"(?:(\d+)(?:[-+ ]|[.:](?=\d+:\d+:)))?(\d+):{_SIXTIETHS}(?::{_SIXTIETHS})?")
_M_AS_MONTHS = re.compile(
    r"(?i)(\d ?(?:y|yrs?|years?)\W* ?[\d.]+ ?)m\b|(\d ?)m(?=\W* ?[\d.]+ ?(?:[dw]|days?|weeks?)\b)"
)
_THOUSANDS = re.compile(r"\D*\d{1,3}(,\d{3}){2,}\D*|\D*\d{1,3}(,\d{3})+\.\d+\D*|[$£]\d{1,3},\d{3}")
_LONGEST_AMOUNT = 100


class AmbiguousClockError(InputError):
    """1:30 is an hour and a half, or a minute and a half."""


class Amount(NamedTuple):
    value: float
    is_time: bool = False
    """The text named its own unit of time, and the value is in seconds."""


def unit_name(unit: str) -> str:
    """The usual name of a unit of time ("hrs" gives "hours"); any other unit as it is."""
    return _UNIT_NAMED.get(unit.strip().casefold(), unit.strip())


def seconds_in(unit: str) -> float | None:
    """None where the unit is not one of time. A year has 365.25 days, and a month is a twelfth of that."""
    known = _TIME_UNITS.get(unit_name(unit))
    return known[0] if known else None


def units_like(word: str) -> list[str]:
    """The units that a word may shorten or extend, as "seg", "minuter" and "workdays" do."""
    stems = {known: name for known, name in _UNIT_NAMED.items() if len(known) > 3 and not word.endswith("ly")}
    alike = {name for known, name in stems.items() if known.startswith(word) or word.startswith(known)}
    return sorted(alike | set(filter(word.endswith, _TIME_UNITS)))


def unit_for(seconds: float) -> str:
    """The unit in which people would state a typical duration of this length."""
    floors = {"years": 2 * YEAR, "days": DAY, "hours": 7200, "minutes": 60}
    return next((unit for unit, floor in floors.items() if seconds >= floor), "seconds")


def amount_grammar() -> dict[str, Any]:
    """The tables and patterns of `parse_amount`, for the report's script, which reads amounts in the same way."""
    patterns = {"quantity": _QUANTITY, "term": _TERM, "clock": _CLOCK, "months": _M_AS_MONTHS, "thousands": _THOUSANDS}
    return {
        "seconds": {word: _TIME_UNITS[name][0] for word, name in _UNIT_NAMED.items()},
        "scales": _SCALES,
        "longest": _LONGEST_AMOUNT,
        "patterns": {name: pattern.pattern for name, pattern in patterns.items()}
        | {"currency": CURRENCY, "number": _NUMBER},
    }


def parse_amount(text: str, unit: str) -> float:
    """What a user typed, such as "3d", in a prior's unit. A plain number is taken to be in that unit."""
    try:
        return float(text)
    except ValueError:
        cleaned = " ".join(unicodedata.normalize("NFKC", text).split())
    if _THOUSANDS.fullmatch(cleaned):
        cleaned = cleaned.replace(",", "")
    elif re.search(r"\d,\d", cleaned):
        raise InputError(f"The comma in {text!r} can be read in two ways. Write it like 1234.5.")
    amount = read_amount(cleaned, unit)
    if amount is None:
        examples = "90, 3d, 1h30m or 01:30:00" if seconds_in(unit) else "40 or 1.5k"
        raise InputError(f"Cannot read {text!r} as an amount{f' in {unit}' if unit else ''}. Write it like {examples}.")
    if not amount.is_time:
        return amount.value
    if not (seconds := seconds_in(unit)):
        has = f"is in {unit}" if unit else "has no unit"
        raise InputError(f"{text!r} is a length of time, but this prior {has}. Give a plain number.")
    return amount.value / seconds


def read_amount(text: str, unit: str = "", clock: str = "") -> Amount | None:
    """Text with decimal points and no thousands marks; None if it is no amount. `clock` is "h:m" or "m:s".

    The `unit` settles what "5m" is: months beside months or years, minutes beside other times, else millions.
    """
    if len(text) > _LONGEST_AMOUNT:
        return None
    sign = -1 if text.startswith(("-", "−")) else 1
    text = text[1:] if text.startswith(("-", "−", "+")) else text
    if (value := _quantity(text, unit)) is not None:
        return Amount(sign * value) if math.isfinite(value) else None
    seconds = _duration(text, unit, clock)
    return Amount(sign * seconds, True) if seconds is not None and math.isfinite(seconds) else None


def _quantity(text: str, unit: str) -> float | None:
    if not (found := _QUANTITY.fullmatch(text)):
        return None
    before, number, word, after = found.groups()
    if (
        word in ("", "%")
        or re.fullmatch(CURRENCY, word)
        or (word.casefold() == unit.casefold() and not seconds_in(unit))
    ):
        return float(number)
    is_minutes = not (before or after) and (bool(seconds_in(unit)) or (word == "m" and not unit))
    if is_minutes and word in ("m", "M", "mn"):
        return None
    scale = _SCALES.get(word.casefold())
    scale_of_unit = next((_SCALES[name] for name in re.findall(r"thousand|\w+illion", unit) if name in _SCALES), 1)
    return float(number) * scale / scale_of_unit if scale else None


def _duration(text: str, unit: str, clock: str) -> float | None:
    if re.match(r"[Pp][Tt]?\d", text):
        return _iso_duration(text.upper())
    text = _M_AS_MONTHS.sub(r"\1\2mo ", re.sub(r"(?i)(?<=\dm)(?=\d)", " ", text)).replace("  ", " ")
    if unit_name(unit) in ("months", "years"):
        text = re.sub(r"(?i)^([\d.]+ ?)m$", r"\1mo", text)
    total, position, size = 0.0, 0, None
    while term := _TERM.match(text, position):
        if not (size := seconds_in(term[2])):
            return None
        total, position = total + float(term[1]) * size, term.end()
    rest = text[position:]
    if not rest:
        return total if size else None
    if size in (3600, 60) and re.fullmatch(r"[0-5]\d", rest):
        return total + int(rest) * size / 60
    return total + seconds if (seconds := _clock_time(rest, "h:m" if size else clock)) is not None else None


def _iso_duration(text: str) -> float | None:
    try:
        span = isodate.parse_duration(text, as_timedelta_if_possible=False)
    except (ValueError, OverflowError):
        return None
    if isinstance(span, isodate.Duration):
        return float(span.years + span.months / 12) * YEAR + span.tdelta.total_seconds()
    return span.total_seconds()


def _clock_time(text: str, clock: str) -> float | None:
    if not (found := _CLOCK.fullmatch(text)):
        return None
    days, first, second, third = found.groups()
    if third or days:
        return int(days or 0) * DAY + int(first) * 3600 + float(second) * 60 + float(third or 0)
    if not clock and "." not in second:
        raise AmbiguousClockError(f"{text!r} may be hours:minutes or minutes:seconds. Write it like 1h30m or 01:30:00.")
    return (int(first) * 60 + float(second)) * (60 if clock == "h:m" else 1)
