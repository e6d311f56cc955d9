"""Calendar dates in any usual spelling, and the order of day and month that a set of them shows."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from baserate.priors.errors import InputError

ORDERS = ("dmy", "mdy", "ymd")

# English, German, French, Spanish, Portuguese, Italian, Dutch, Swedish, Polish and Russian, without accents.
_MONTHS = (
    "january januar janner janvier enero janeiro gennaio januari styczen stycznia январь января",
    "february februar fevrier febrero fevereiro febbraio februari luty lutego февраль февраля",
    "march marz mrz mars marzo marco maart mrt marzec marca март марта",
    "april avril abril aprile kwiecien kwietnia апрель апреля",
    "may mai mayo maio maggio mei maj maja маи мая",
    "june juni juin junio junho giugno czerwiec czerwca июнь июня",
    "july juli juillet julio julho luglio lipiec lipca июль июля",
    "august aout agosto augustus augusti sierpien sierpnia август августа",
    "september septembre septiembre setembro settembre wrzesien wrzesnia сентябрь сентября",
    "october oktober octobre octubre outubro ottobre pazdziernik pazdziernika октябрь октября",
    "november novembre noviembre novembro listopad listopada ноябрь ноября",
    "december dezember decembre diciembre dezembro dicembre grudzien grudnia декабрь декабря",
)
_WEEKDAYS = (
    "monday tuesday wednesday thursday friday saturday sunday montag dienstag mittwoch donnerstag freitag samstag "
    "sonntag lundi mardi mercredi jeudi vendredi samedi dimanche lunes martes miercoles jueves viernes sabado domingo "
    "segunda terca quarta quinta sexta lunedi martedi mercoledi giovedi venerdi sabato domenica maandag dinsdag "
    "woensdag donderdag vrijdag zaterdag zondag mandag tisdag onsdag torsdag fredag lordag sondag"
)
_FILLERS = {"st", "nd", "rd", "th", "er", "o", "of", "the", "de", "del", "den", "le", "feira", "t", "г"}
_FILLERS |= {"at", "um", "a", "as", "la", "las", "alle", "ore", "om", "kl", *"年月日년월일"}
_ASIAN_WEEKDAY = re.compile(r"(?:星期|周|週).|.曜日|.요일|\(\w\)")
_LEAP_YEAR = "2000"

Parts = tuple[list[str], str]
"""A date's three numbers, and their order where its own spelling fixes that."""


def read_dates(
    texts: Sequence[str], order: str = "", cite: Callable[[int], str] = str, *, yearless: bool = False
) -> list[float]:
    """Days since 1970 for each text, or NaN where it is no date.

    Args:
        texts: Dates with no time of day.
        order: "dmy", "mdy" or "ymd". Otherwise the dates themselves must show which number is the day.
        cite: Names the text with this index, for an error.
        yearless: Read "Aug 3" as that day in 2000, and refuse a month with no day.

    >>> read_dates(["2 January 1970", "13/01/1970", "soon"])
    [1.0, 12.0, nan]
    """
    parts = [_parts(text, yearless) for text in texts]
    parts = _split_compact(parts, order, yearless)
    order = order if order in ORDERS else _order_shown(parts, cite)
    turn = _century_turn([numbers[(fixed or order).index("y")] for numbers, fixed in parts if numbers])
    days = [_day_number(numbers, fixed or order, turn) for numbers, fixed in parts]
    _refuse_half_converted(parts, days, order, cite)
    return days


@cache
def _month(word: str) -> int:
    months = [number for number, names in enumerate(_MONTHS, 1) if len(word) > 2 and f" {word}" in f" {names}"]
    return months[0] if len(months) == 1 else 0


def _is_weekday(word: str) -> bool:
    return len(word) > 1 and f" {word}" in f" {_WEEKDAYS}"


def _parts(text: str, yearless: bool) -> Parts:
    """A run of digits such as 260117 is left whole, for `_split_compact`."""
    if len(text) > 60:
        return [], "ymd"
    if week := re.fullmatch(r"([0-9]{4})-W(0[1-9]|[1-4][0-9]|5[0-3])-([1-7])", text):  # ISO's week and weekday.
        first_monday = np.busday_offset(f"{week[1]}-01-04", 0, roll="backward", weekmask="Mon")
        text = str(first_monday + 7 * int(week[2]) + int(week[3]) - 8)
    plain = unicodedata.normalize("NFKD", _ASIAN_WEEKDAY.sub("", text).casefold())
    plain = unicodedata.normalize("NFC", "".join(c for c in plain if not unicodedata.combining(c)))
    tokens = [token for token in re.findall(r"[0-9]+|[^\W\d]+", plain) if token not in _FILLERS]
    # "mar." is Tuesday in French and Spanish, so it is a weekday only before a whole date.
    tokens = tokens[1:] if len(tokens) > 3 and _is_weekday(tokens[0]) else tokens
    numbers = [token for token in tokens if token.isascii() and token.isdigit()]
    months = [str(_month(word)) for word in tokens if word not in numbers and (_month(word) or not _is_weekday(word))]
    if yearless and len(months) + len(numbers) == 2:
        if text.startswith("--"):
            return [_LEAP_YEAR, *numbers, *months], "ymd"
        numbers.append(_LEAP_YEAR)
    if len(months) == 1 and len(numbers) == 2:
        return [numbers[0], months[0], numbers[1]], "ymd" if len(numbers[0]) == 4 else "dmy"
    if not months and len(numbers) in (1, 3):
        return numbers, "ymd" if len(numbers[0]) == 4 else ""
    both = sorted([*numbers, *months], key=len, reverse=True)
    if len(both) == 2 and len(both[0]) == 4 and len(both[1]) < 3:
        return [*both, "1"], "ymd"
    if re.fullmatch(r"\d{4}-\d{3}", text):  # ISO's day of the year.
        day = str(np.datetime64(numbers[0], "D") + (int(numbers[1]) - 1)).split("-")
        return day if day[0] == numbers[0] else [], "ymd"
    return [], "ymd"


def _split_compact(parts: list[Parts], order: str, yearless: bool) -> list[Parts]:
    """Dates with no separators, all in one layout: the user's order if it reads them, else 20260117 or 202601."""
    runs = {index: numbers[0] for index, (numbers, _) in enumerate(parts) if len(numbers) == 1}

    def in_order(digits: str) -> Parts:
        digits = digits.zfill(len(digits) + len(digits) % 2)  # A spreadsheet drops a leading zero.
        first = 4 if order == "ymd" and len(digits) == 8 else 2
        return [digits[:first], digits[first : first + 2], digits[first + 2 :]] if len(digits) in (6, 8) else [], order

    def year_first(digits: str) -> Parts:
        fits = len(digits) == 8 or (len(digits) == 6 and not yearless and digits[:2] in ("18", "19", "20"))
        return [digits[:4], digits[4:6], digits[6:] or "1"] if fits else [], "ymd"

    layouts = {"": [year_first], "ymd": [year_first, in_order]}.get(order if order in ORDERS else "")
    split = [{index: layout(digits) for index, digits in runs.items()} for layout in layouts or [in_order, year_first]]
    best = min(split, key=lambda read: sum(math.isnan(_day_number(*each)) for each in read.values()))
    return [best.get(index, whole) for index, whole in enumerate(parts)]


def _century_turn(years: list[str]) -> int:
    """The first two-digit year that is in the 1900s: the end of the widest gap that the years leave from 30 to 69."""
    edges = sorted({29, 69, *(int(year) for year in years if len(year) == 2 and 29 < int(year) < 69)})
    return edges[int(np.argmax(np.diff(edges))) + 1]


def _day_number(numbers: list[str], order: str, turn: int = 69) -> float:
    if not numbers:
        return math.nan
    year, month, day = (numbers[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return math.nan
    century = "" if len(year) == 4 else "20" if int(year) < turn else "19"
    try:
        return float(np.datetime64(f"{century}{year}-{month:0>2}-{day:0>2}").astype(np.int64))
    except ValueError:
        return math.nan


def _refuse_half_converted(parts: list[Parts], days: list[float], order: str, cite: Callable[[int], str]) -> None:
    """A spreadsheet set to the other order swaps the dates that it can, and leaves days past the 12th as text."""
    known = [index for index, day in enumerate(days) if not math.isnan(day)]
    left = [index for index in known if not parts[index][1]]
    converted = [index for index in known if parts[index][1]]
    if not left or len(converted) < 2 or any(int(parts[index][0][order.index("d")]) <= 12 for index in left):
        return
    swapped = [_day_number(parts[index][0], "ydm" if parts[index][1] == "ymd" else "mdy") for index in converted]
    if np.ptp([*swapped, *(days[index] for index in left)]) < np.ptp([days[index] for index in known]) or (
        len(converted) > 10 and not np.isnan(swapped).any() and np.ptp([days[index] for index in left]) > 31
    ):
        raise InputError(
            f"A spreadsheet seems to have swapped day and month in dates such as {cite(converted[0])}, and left those "
            f"past the 12th as text, such as {cite(left[0])}. Give the export as it was before it was opened there."
        )


def _order_shown(parts: list[Parts], cite: Callable[[int], str]) -> str:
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
