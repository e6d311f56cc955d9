"""What a user says about a table: which columns hold what, and how the file spells things."""

import math
from dataclasses import dataclass, replace
from typing import Self
from zoneinfo import ZoneInfo

from baserate.priors.errors import InputError, unknown_name
from baserate.sources.conditions import Condition, parse_condition, parse_flag

_CHOICES = {
    "decimal": (".", ","),
    "dates": ("dmy", "mdy", "ymd", "excel", "unix", "numbers"),
    "clock": ("h:m", "m:s"),
}


@dataclass(frozen=True)
class Spelling:
    """Each is worked out from the file when empty; where the file is ambiguous, the error names the one to set."""

    separator: str = ""
    decimal: str = ""
    dates: str = ""
    timezone: str = ""
    """Of the times that name none."""
    clock: str = ""
    """What a duration such as 1:30 means."""
    table: str = ""
    """A sheet's name, a JSON list's key, the number of a page's table, or "all"."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in ("", *choices):
                raise unknown_name(f"--{name}", getattr(self, name), map(repr, choices))
        if self.separator not in ("tab", "\\t", "space") and (
            len(self.separator) > 1 or self.separator in ('"', "\n", "\r")
        ):
            raise InputError(f"--separator takes one character, tab or space, not {self.separator!r}.")
        try:
            ZoneInfo(self.timezone or "UTC")
        except (KeyError, ValueError, OSError):
            raise InputError(f"There is no time zone {self.timezone!r}. Name one like Europe/Berlin or UTC.") from None

    def for_typed_numbers(self) -> Self:
        """Those of JSON, Parquet and workbooks have decimal points, as the numbers of a comma-separated file do."""
        return replace(self, separator=",")


@dataclass(frozen=True)
class Columns:
    """With none of value, lower and start, the table must have one column."""

    value: str = ""
    lower: str = ""
    upper: str = ""
    start: str = ""
    end: str = ""
    as_of: str = ""
    event: str = ""
    """A column of flags or a condition; true means finished."""
    entry: str = ""
    weight: str = ""
    by: str = ""
    where: str = ""
    resolution: float | None = 0.0
    """The step that totals were rounded to. None finds it from the data."""
    unit: str = ""
    skip_bad: bool = False
    """Go on however many rows are unreadable."""

    def __post_init__(self) -> None:
        if sum(map(bool, (self.value, self.lower or self.upper, self.start or self.end))) > 1:
            raise InputError("Give only one of --value, --lower with --upper, and --start with --end.")
        for first, second in (("lower", "upper"), ("start", "end")):
            if bool(getattr(self, first)) != bool(getattr(self, second)):
                raise InputError(f"--{first} and --{second} go together. Give both, or one column as --value.")
        if self.as_of and not self.start:
            raise InputError("--as-of is the time at which open rows were last seen, so it needs --start and --end.")
        if self.resolution is not None and not 0 <= self.resolution < math.inf:
            raise InputError(f"--resolution must be 0 or a positive number, not {self.resolution}.")
        self.conditions()

    @property
    def measured(self) -> list[str]:
        """The columns that the totals come from."""
        return [name for name in (self.value, self.lower, self.upper, self.start, self.end) if name]

    def conditions(self) -> list[Condition]:
        return [parse(text) for parse, text in ((parse_flag, self.event), (parse_condition, self.where)) if text]

    def needs(self) -> list[str]:
        """The columns that the header must have."""
        tested = [name for condition in self.conditions() for name in condition.columns()]
        return [name for name in dict.fromkeys([*self.measured, self.entry, self.weight, self.by, *tested]) if name]
