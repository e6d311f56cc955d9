"""What a column's name says about its cells: their unit of time, and how their clocks are laid out."""

import re
from collections.abc import Sequence

from baserate.sources.values.cells import fold
from baserate.sources.values.units import seconds_in, unit_name

_TIME_WORD = "(?:duration|time|wait|elapsed|latency|delay|resolution|tenure|ttr|dauer|zeit|durée)"
_PLURALS = (
    "(?:nano|micro|milli)?seconds|minutes|hours|days|weeks|months|years|millis|micros|nanos|[mu]?secs|mins|hrs|wks|yrs"
    "|sekunden|minuten|stunden|tage|wochen|monate|jahre|secondes|heures|jours|semaines|segundos|minutos|horas|d[ií]as"
    "|semanas|meses|años"
)
# From the surest way in which a name states its unit to the least sure.
_UNIT_IN_NAME = (
    r"[(\[](?:in )?(\w\w+|[^m])\.?[)\]]",
    r"\b(?:in|en|em) (\w\w+|[hs]$)",
    rf"(?:\b|{_TIME_WORD})({_PLURALS})\b",
    r"(?:. |^)([muμn]s|[mu]sec|sec|hr|yr|mos|мин|сек)$|. (s)$|^(min)$|^t (min|h|d)$|, (ч|с)$",
    rf"{_TIME_WORD},? (min|h|d|us|second|minute)$|\bage (d|day)$|\bduration (hour|day)$",
    rf"{_TIME_WORD}[ -]?(ms)\b|^(ms) {_TIME_WORD}",
)
_NOT_THE_UNIT = re.compile(r"(?:\bper |/ ?)\w+|\b\d+[ -]?[^\W\d]+|\b(?:within|during|outside|excluding) [\w ]+")
# "Time / ms" is a time, but "Requests / s" is a rate.
_UNIT_AFTER_SLASH = re.compile(rf"(?:^t|{_TIME_WORD}) ?/ ?([mnu]?s|sec|min|h)$", re.I)
_LONE_LETTER = re.compile(rf"(?:^|(?:^t|{_TIME_WORD}|\bage)[ _.,(\[]+)([msh])[)\]]?$", re.I)
_MEANINGS = {"m": ["minutes", "months"], "s": ["seconds"], "h": ["hours"]}


def unit_in_name(column: str, beside: Sequence[str] = ()) -> str:
    """The unit of time that a name such as duration_ms or "Wait (min)" states, if it states just one.

    `beside` are the table's other names: next to wait_max, wait_min is a minimum.
    """
    if column.casefold().endswith("min") and f"{column[:-3]}max".casefold() in map(str.casefold, beside):
        column = column[:-3].rstrip(" _.")
    units = units_in_name(column)
    return units[0] if len(units) == 1 else ""


def units_in_name(column: str) -> list[str]:
    words = _NOT_THE_UNIT.sub("", fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.](?![)\]])", " ", column)))
    words += "".join(f" ({unit})" for unit in _UNIT_AFTER_SLASH.findall(column))
    # "Business hours" is the unit only where the name has no other.
    for text in (re.sub(r"(?:business|working|office|calendar) (?:hours|days)", "", words), words):
        for pattern in _UNIT_IN_NAME:
            named = (unit_name(found[found.lastindex or 0]) for found in re.finditer(pattern, text))
            if units := set(filter(seconds_in, named)):
                return sorted(units)
    return []


def units_hinted(column: str) -> list[str]:
    """What the letter in a name such as "Duration (m)" may stand for, where the name states no unit."""
    found = None if units_in_name(column) else _LONE_LETTER.search(column)
    return _MEANINGS[found[1].lower()] if found else []


def clock_in_name(column: str) -> str:
    """Either "h:m" or "m:s", for a name such as "Time (hh:mm)"; else empty."""
    stated = re.search(r"(?<![:.])\b(?:(hh?:mm?|hh?\.mm)|mm?:ss?|mm?\.ss)\b(?![:.]\w)", column, re.I)
    return "" if not stated else "h:m" if stated[1] else "m:s"
