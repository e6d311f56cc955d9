"""What a column's name says about its cells: their unit of time, and how their clocks are laid out."""

import re
from collections.abc import Sequence

from baserate.priors.errors import InputError
from baserate.sources.values.cells import fold
from baserate.sources.values.units import seconds_in, unit_name, units_like

_TIME_WORD = "(?:duration|time|wait|elapsed|latency|delay|resolution|tenure|ttr|dauer|zeit|durée)"
_PLURALS = (
    "(?:nano|micro|milli)?seconds|minutes|hours|days|weeks|months|years|millis|micros|nanos|[mu]?secs|mins|hrs|wks|yrs"
    "|sekunden|minuten|stunden|tagen?|wochen|monate|jahre|secondes|heures|jours|semaines|segundos|minutos|horas|d[ií]as"
    "|mths|semanas|meses|años|giorni|uren|millisecs?"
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
_NOT_THE_UNIT = re.compile(
    r"(?:\bper |/ ?)\w+|\b\d+[ -]?[^\W\d]+|\b(?:within|during|outside|excluding) (?:(?!in )\w+ ?)+|\bafter[ -]hours"
)
_JIRA_SECONDS = re.compile(r"(?:σ )?(?:time spent|(?:original|remaining) estimate)")
# "Time / ms" is a time, but "Requests / s" is a rate.
_UNIT_AFTER_SLASH = re.compile(rf"(?:^t|{_TIME_WORD}) ?/ ?([mnu]?s|sec|min|h)$", re.I)
_LONE_LETTER = re.compile(rf"(?:^|(?:^t|{_TIME_WORD}|\bage)[ (\[]+)([msh])[)\]]?$")
_OTHER_MEANINGS = ("an", "mon", "mes", "std", "tag", "tage", "us", "second")


def unit_in_name(column: str, beside: Sequence[str] = ()) -> str:
    """The unit of time that a name such as duration_ms or "Wait (min)" states, if it states just one.

    `beside` are the table's other names: next to wait_max, wait_min is a minimum.
    """
    units = units_in_name(_without_minimum(column, beside))
    return units[0] if len(units) == 1 else ""


def units_in_name(column: str) -> list[str]:
    words = _words(column) + "".join(f" ({unit})" for unit in _UNIT_AFTER_SLASH.findall(column))
    # "Business hours" is the unit only where the name has no other.
    for text in (re.sub(r"(?:business|working|office|calendar) (?:hours|days)", "", words), words):
        for pattern in _UNIT_IN_NAME:
            named = (unit_name(found[found.lastindex or 0]) for found in re.finditer(pattern, text))
            if units := set(filter(seconds_in, named)):
                return sorted(units)
    return []


def refuse_other_unit(column: str, unit: str, beside: Sequence[str]) -> None:
    """Stops where a name such as "Duration (m)" or cycle_min states no unit for sure, but suggests another one."""
    if not seconds_in(unit) or units_in_name(column := _without_minimum(column, beside)):
        return
    words = _words(column)
    if letter := _LONE_LETTER.search(words):
        hinted = ["minutes", "months"] if letter[1] == "m" else [unit_name(letter[1])]
    elif bracketed := re.search(r"[(\[]([^\W\d]+)\.?[)\]]$", words):
        hinted = units_like(bracketed[1])
    elif "Issue id" in beside and _JIRA_SECONDS.fullmatch(words):
        hinted = ["seconds"]
    else:
        ends = re.findall(r"(?<=[ -])ms\b|\b\w\w+(?=\W*$)", words)
        hinted = [unit_name(word) for word in ends if seconds_in(word) and word not in _OTHER_MEANINGS]
    if hinted and unit_name(unit) not in hinted:
        raise InputError(
            f"The name {column!r} may mean {' or '.join(hinted)}, so its numbers cannot be taken as {unit}. "
            f"Give {' or '.join(f'--unit {each}' for each in hinted)}, or write the unit out in the name."
        )


def _words(column: str) -> str:
    return _NOT_THE_UNIT.sub("", fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.](?![)\]])", " ", column)))


def _without_minimum(column: str, beside: Sequence[str]) -> str:
    is_minimum = column.casefold().endswith("min") and f"{column[:-3]}max".casefold() in map(str.casefold, beside)
    return column[:-3].rstrip(" _.") if is_minimum else column


def clock_in_name(column: str) -> str:
    """Either "h:m" or "m:s", for a name such as "Time (hh:mm)"; else empty."""
    stated = re.search(r"(?<![:.,])\b(?:(hh?[:.,]mm?|hhmm)|mm?[:.,]ss?|mmss)\b(?![:.,]\w)", column, re.I)
    return "" if not stated else "h:m" if stated[1] else "m:s"
