"""What a user says about a table: which columns hold what, and which rows to keep."""

import math
from dataclasses import dataclass, fields

from baserate.priors.errors import InputError
from baserate.sources.values.conditions import Condition, parse_condition, parse_flag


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
    key: str = ""
    by: tuple[str, ...] = ()
    """Several columns are crossed."""
    where: tuple[str, ...] = ()
    """A row must meet them all."""
    resolution: float | None = 0.0
    """The step that totals were rounded to. None finds it from the data."""
    unit: str = ""
    skip_bad: bool = False
    """Go on however many rows are unreadable."""

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.default == () and isinstance(given := getattr(self, option.name), str | list):
                object.__setattr__(self, option.name, tuple(filter(None, [given] if isinstance(given, str) else given)))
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
        return [*([parse_flag(self.event)] if self.event else []), *map(parse_condition, self.where)]

    def needs(self) -> list[str]:
        """The columns that the header must have."""
        tested = [name for condition in self.conditions() for name in condition.columns()]
        return [
            name
            for name in dict.fromkeys([*self.measured, self.entry, self.weight, self.key, *self.by, *tested])
            if name
        ]
