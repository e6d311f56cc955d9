"""The length of a reign, in years, from the ways that historians write its dates."""

import re
from contextlib import suppress
from datetime import date

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import DAYS_IN_A_YEAR
from baserate.sources.readers.sieve import Sieve

Bounds = tuple[float, float]

_DOUBT = re.compile(r"\bca?\.|[?()]")
_VAGUE = re.compile(r"century|before|after|unknown|[-–—]\W*\?|^\W*$")
_EARLIER_TITLE = re.compile(r"^\(\d+\) (?=\(?\d)")
_YEAR = re.compile(r"(?:(?:AD|CE) )?(\d{1,4})(?: or (\d{1,4}))?(?: ?(BCE?|AD|CE))?")
_DATE = re.compile(r"(\d{1,2}) ([A-Z][a-z]{2})[a-z]* (\d{4})")
_COUNTED = re.compile(r"(\d+) (day|month)s?\b.* (?:with)?in \d")
_WITHIN_A_YEAR = re.compile(r"\D*(?:day|week|month)s?\D* in \d+")
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


def parse_reigns(sieve: Sieve, column: str, texts: list[str], *, bc: bool = False) -> Items:
    sieve.drop("dates not known to the year", [bool(_VAGUE.search(text)) for text in texts])
    lengths = [reign_length(text, bc=bc) for text in texts]
    sieve.drop_unreadable(column, [length is None for length in lengths])
    bounds = sieve.remaining([length or (0, 0) for length in lengths])
    return sieve.parsed(Observations.from_intervals(bounds[:, 0], bounds[:, 1]))


def reign_length(text: str, *, bc: bool = False) -> Bounds | None:
    """Calendar years give a length to the nearest year. The spells of an interrupted reign are added up.

    Years without an era are BC if `bc` is set, or if the text ends in BC.
    """
    text = _DOUBT.sub("", _EARLIER_TITLE.sub("", text)).strip()
    if counted := _COUNTED.match(text):
        step = 1 / DAYS_IN_A_YEAR if counted[2] == "day" else 1 / 12
        return max(int(counted[1]) - 0.5, 0) * step, (int(counted[1]) + 0.5) * step
    if _WITHIN_A_YEAR.fullmatch(text):
        return 0, 1
    bc = bc or text.endswith(("BC", "BCE"))
    spells = [re.split(r"[-–—−]", spell) for spell in re.split(r",|;|\band\b", text)]
    if len(spells) == 1 and len(spells[0]) == 2 and (days := _days_between(*spells[0])):
        return (days - 0.5) / DAYS_IN_A_YEAR, (days + 0.5) / DAYS_IN_A_YEAR
    shortest = longest = 0
    for spell in spells:
        start, end = _years(spell[0], bc), _years(spell[-1], bc)
        if len(spell) > 2 or not start or not end or max(end) < min(start):
            return None
        shortest += max(min(end) - max(start), 0)
        longest += max(end) - min(start)
    # A reign within one calendar year rounds to 0. Bounds that overlapped those of the one-year reigns would put
    # the mass of both into the overlap, and leave no reign under half a year.
    return max(shortest - 0.5, 0), longest + 0.5


def _years(text: str, bc: bool) -> list[int]:
    """The year, or both of "310 or 311". There was no year 0, so 1 BC counts as 0."""
    found = _YEAR.fullmatch(text.strip())
    if not found:
        return []
    bc = "BC" in found[0] or (bc and not re.search("AD|CE", found[0]))
    return [1 - int(year) if bc else int(year) for year in found.group(1, 2) if year]


def _days_between(start: str, end: str) -> int:
    dates = []
    for found in filter(None, (_DATE.fullmatch(start.strip()), _DATE.fullmatch(end.strip()))):
        with suppress(ValueError):
            dates.append(date(int(found[3]), _MONTHS.index(found[2]) + 1, int(found[1])))
    return max((dates[1] - dates[0]).days, 0) if len(dates) == 2 else 0
