"""The times that a user types for a forecast, and those that a user reads, on the source's own clock."""

import re
from dataclasses import dataclass

import numpy as np

from baserate.flows.forecasts.question import Question
from baserate.priors.data.items import Calendar, Items
from baserate.priors.errors import InputError
from baserate.sources.readers.settings import options_in
from baserate.sources.values.notation import Notation
from baserate.sources.values.times import read_time
from baserate.sources.values.units import DAY
from baserate.sources.values.zones import wall_clock

DATE_LIKE = r"\d[-./]\w+[-./]\d|[a-zA-Z],? \d{4}"
LAST_SECOND = 253_402_300_799
"""The end of the year 9999, the last time that other tools can read."""
_DATE_AS_NUMBER = r"20\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])|1[5-9]\d{8}(\d{3})?"
"""Like 20270331, or a Unix time of these years."""
_LONGEST_DEADLINE = 40 * 365 * DAY


def typed_time(text: str, option: str, calendar: Calendar | None, notation: Notation) -> float:
    """A typed time on the items' own clock, which without a calendar is a plain number."""
    if calendar is None:
        return read_time(text, option, notation, "numbers")
    try:
        return read_time(text, option, notation) / calendar.seconds_per_unit
    except InputError:
        # The reader's own advice names options for reading files.
        raise InputError(
            f"Cannot tell which time {text!r} in {option} is. Write it like 2026-03-31 or 2026-03-31T17:00Z."
        ) from None


def deadline_moment(by_time: str, question: Question, items: Items) -> float | None:
    """The time that --by-time names, on the items' own clock; None where it is a length."""
    calendar = None if items.started is None else items.calendar
    if re.search(DATE_LIKE, by_time):
        if calendar is None:
            raise InputError(
                f"--by-time cannot be a date where there are no start dates. Give an amount, not {by_time}."
            )
        return typed_time(by_time, "--by-time", calendar, options_in(question.settings)[1])
    is_number = calendar and re.fullmatch(_DATE_AS_NUMBER, by_time.strip())
    if calendar and is_number and float(by_time) * calendar.seconds_per_unit > _LONGEST_DEADLINE:
        raise InputError(
            f"--by-time {by_time} would be that many {question.unit}. Write a date like 2026-03-31, or add the unit."
        )
    return None


@dataclass(frozen=True)
class Clock:
    """Writes times for people: in the zone that the source was added with, and no finer than is of use."""

    calendar: Calendar
    zone: str
    """Empty where the source's times name none."""
    precision: str
    """A unit of NumPy's datetime64."""

    @classmethod
    def of(cls, question: Question, items: Items, wait: float) -> "Clock | None":
        """For times that are typically `wait` ahead. None where the items have no dates."""
        if not (calendar := items.calendar) or items.started is None:
            return None
        zone = (options_in(question.settings)[1].timezone or "UTC") * calendar.zoned
        starts = _on_wall(items.started[~np.isnan(items.started)][:100] * calendar.seconds_per_unit, zone)
        seconds = wait * calendar.seconds_per_unit
        is_daily = not seconds <= 3 * DAY or (len(starts) and not (starts % DAY).any())
        return cls(calendar, zone, "D" if is_daily else "m" if seconds > 600 else "s")

    def write(self, moment: float) -> str:
        """Empty for a time that is unknown, or past the year 9999."""
        if not (seconds := moment * self.calendar.seconds_per_unit) <= LAST_SECOND - DAY:
            return ""
        wall = np.datetime64(int(_on_wall(np.array([seconds]), self.zone)[0]), "s")
        return str(wall.astype(f"datetime64[{self.precision}]")).replace("T", " ")

    def is_midnight(self, moment: float) -> bool:
        seconds = min(moment * self.calendar.seconds_per_unit, LAST_SECOND - DAY - 1)
        return not _on_wall(np.array([seconds]), self.zone)[0] % DAY


def _on_wall(seconds: np.ndarray, zone: str) -> np.ndarray:
    return np.round(wall_clock(seconds, zone) if zone else seconds)
