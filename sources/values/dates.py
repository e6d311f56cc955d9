"""Calendar dates in any usual spelling, and the order of day and month that a set of them shows."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache

from baserate.priors.errors import InputError

_EPOCH = date(1970, 1, 1).toordinal()
# English, German, French, Spanish, Portuguese, Italian, Dutch and Swedish, without accents.
_MONTHS = (
    "january januar janner janvier enero janeiro gennaio januari",
    "february februar fevrier febrero fevereiro febbraio februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei maj",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august aout agosto augustus augusti",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dezembro dicembre",
)
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_WEEKDAYS += " montag dienstag mittwoch donnerstag freitag samstag sonntag"
_FILLERS = {"st", "nd", "rd", "th", "er", "of", "de", "at", "um", "a", "t", "年", "月", "日", "년", "월", "일"}
_CENTURY_TURNS_AT = 69


def read_dates(texts: Sequence[str], order: str, cite: Callable[[int], str]) -> list[float]:
    """Days since 1970, or NaN. With no `order`, the dates themselves must show which number is the day."""
    parts = [_parts(text) for text in texts]
    if order not in ("dmy", "mdy", "ymd"):
        order = _order_shown(parts, cite)
    return [_day_number(numbers, fixed or order) for numbers, fixed in parts]


@cache
def _month(word: str) -> int:
    months = [number for number, names in enumerate(_MONTHS, 1) if len(word) > 2 and f" {word}" in f" {names}"]
    return months[0] if len(months) == 1 else 0


def _is_weekday(word: str) -> bool:
    return len(word) > 1 and f" {word}" in f" {_WEEKDAYS}"


def _parts(text: str) -> tuple[list[str], str]:
    """A date's three numbers, and their order where its own spelling fixes that."""
    if len(text) > 60:
        return [], "ymd"
    plain = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    tokens = re.findall(r"[0-9]+|[^\W\d]+", unicodedata.normalize("NFC", plain))
    numbers = [token for token in tokens if token.isascii() and token.isdigit()]
    words = [t for t in tokens if t not in numbers and t not in _FILLERS and not _is_weekday(t)]
    if len(words) == 1 and len(numbers) == 2:
        return [numbers[0], str(_month(words[0])), numbers[1]], "ymd" if len(numbers[0]) == 4 else "dmy"
    if not words and len(numbers) == 1 and len(digits := numbers[0]) == 8:
        return [digits[:4], digits[4:6], digits[6:]], "ymd"
    if month := _month_alone(words, numbers):
        return [*month, "1"], "ymd"
    if words or len(numbers) != 3:
        return [], "ymd"
    return numbers, "ymd" if len(numbers[0]) == 4 else ""


def _month_alone(words: list[str], numbers: list[str]) -> list[str]:
    """The year and month of 2026-01, 01/2026, 202601 or Jan 2026."""
    if not words and len(numbers) == 1 and len(digits := numbers[0]) == 6:
        return [digits[:4], digits[4:]]
    both = sorted([*numbers, *(str(_month(word)) for word in words)], key=len, reverse=True)
    return both if len(both) == 2 and len(both[0]) == 4 else []


def _day_number(numbers: list[str], order: str) -> float:
    if not numbers:
        return math.nan
    if order == "ymd" and len(numbers[2]) == 4:
        return math.nan
    year, month, day = (numbers[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4):
        return math.nan
    century = 0 if len(year) == 4 else 2000 if int(year) < _CENTURY_TURNS_AT else 1900
    try:
        return date(century + int(year), int(month), int(day)).toordinal() - _EPOCH
    except (ValueError, OverflowError):
        return math.nan


def _order_shown(parts: list[tuple[list[str], str]], cite: Callable[[int], str]) -> str:
    open_dates = {index: numbers for index, (numbers, fixed) in enumerate(parts) if not fixed}
    # Years vary less than days do, so 26/01/05, 26/01/17 and 26/02/03 may well begin with the year.
    firsts, lasts = ({numbers[place] for numbers in open_dates.values()} for place in (0, 2))
    orders = ("dmy", "mdy", "ymd") if len(firsts) < len(lasts) else ("dmy", "mdy")
    readings = {
        order: {
            index: day for index, numbers in open_dates.items() if not math.isnan(day := _day_number(numbers, order))
        }
        for order in orders
    }
    readable = set().union(*readings.values())
    possible = [order for order in orders if len(readings[order]) == len(readable)]
    advice = "Say which with " + " or ".join(f"--dates {order}" for order in possible or orders) + "."
    if not possible:
        best = max(orders, key=lambda order: len(readings[order]))
        odd = min(readable - readings[best].keys())
        rival = next(order for order in orders if odd in readings[order])
        usual = min(readable - readings[rival].keys())
        raise InputError(
            f"{cite(usual)} and {cite(odd)} put day and month in different orders. Correct the file. {advice}"
        )
    first = readings[possible[0]]
    if differing := [index for index in first if any(readings[order][index] != first[index] for order in possible)]:
        raise InputError(f"The date {cite(differing[0])} does not show which is the day and which the month. {advice}")
    return possible[0]
