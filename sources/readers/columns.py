"""What a user says about a table: which columns hold what, and which rows to keep."""

import math
import re
from dataclasses import dataclass, fields

from baserate.priors.errors import InputError
from baserate.sources.values.conditions import Condition, parse_condition, parse_flag

NONE, EACH = "none", "each"


@dataclass(frozen=True)
class Columns:
    """With none of value, lower and start, the table must have one column."""

    value: str = ""
    lower: str = ""
    upper: str = ""
    start: str = ""
    end: str = ""
    as_of: str = ""
    """A time, or EACH for every file's own."""
    event: str = ""
    """A column of flags or a condition; true means finished."""
    outcome: str = ""
    """How each finished item ended."""
    entry: str = ""
    """A column; or beside `start`, a time, or NONE to look for no window."""
    finished_only: bool = False
    weight: str = ""
    key: str = ""
    """Found from the rows when empty. NONE counts every row."""
    keep_history: bool = False
    by: tuple[str, ...] = ()
    """Several columns are crossed."""
    where: tuple[str, ...] = ()
    """A row must meet them all."""
    features: tuple[str, ...] = ()
    """Each may name several columns, with commas between them; backticks protect a name that has a comma."""
    resolution: float | None = 0.0
    """The step that totals were rounded to. None finds it from the data."""
    unit: str = ""
    skip_bad: bool = False
    """Go on however many rows are unreadable."""

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.default == () and isinstance(given := getattr(self, option.name), str | list):
                object.__setattr__(self, option.name, tuple(filter(None, [given] if isinstance(given, str) else given)))
        named = (quoted or plain for text in self.features for quoted, plain in re.findall(r" *`(.+?)`|([^,]+)", text))
        object.__setattr__(
            self, "features", tuple(f"`{name}`" if "," in name else name.strip() for name in named if name.strip())
        )
        if sum(map(bool, (self.value, self.lower or self.upper, self.start or self.end))) > 1:
            raise InputError("Give only one of --value, --lower with --upper, and --start with --end.")
        self._settle_log()
        for first, second in (("lower", "upper"), ("start", "end")):
            if bool(getattr(self, first)) != bool(getattr(self, second)):
                raise InputError(f"--{first} and --{second} go together. Give both, or one column as --value.")
        if self.as_of and not self.start:
            raise InputError("--as-of is the time at which open rows were last seen, so it needs --start and --end.")
        if self.resolution is not None and not 0 <= self.resolution < math.inf:
            raise InputError(f"--resolution must be 0 or a positive number, not {self.resolution}.")
        self.conditions()

    def _settle_log(self) -> None:
        if self.as_of.casefold() == EACH:
            object.__setattr__(self, "as_of", EACH)
        if self.start and self.event and self.names_key and not self.end:
            object.__setattr__(self, "end", self.start)
        if self.start and self.end in ("", self.start) and not (self.event and self.names_key):
            raise InputError(
                "--start and --end go together. Give both, or one column as --value. "
                "For a log with one time in each row, give that as --start, with --key and --event."
            )
        if self.finished_only and not self.start:
            raise InputError("--finished-only needs --start and --end, to know how long each item could have lasted.")
        if self.keep_history and self.key and not self.names_key:
            raise InputError("--keep-history knows an item again by its key, so it does not go with --key none.")

    @property
    def names_key(self) -> bool:
        return self.key.casefold() not in ("", NONE)

    @property
    def is_event_log(self) -> bool:
        """Whether each row has one time, and an item runs from its first row to the one that `event` marks."""
        return bool(self.start) and self.start == self.end

    @property
    def names_entry(self) -> bool:
        """Whether `entry` is surely a column. What starts like a date or a number may be a time."""
        is_time = self.start and re.search(r"^-?\d{2,}|^-\d|^\d[-/. ]|\d,? \d{4}", self.entry)
        return self.entry.casefold() not in ("", NONE) and not is_time

    @property
    def measured(self) -> list[str]:
        """The columns that the totals come from."""
        return [name for name in (self.value, self.lower, self.upper, self.start, self.end) if name]

    @property
    def feature_names(self) -> list[str]:
        return list(dict.fromkeys(name.strip("`") for name in self.features))

    def conditions(self) -> list[Condition]:
        return [*([parse_flag(self.event)] if self.event else []), *map(parse_condition, self.where)]

    def needs(self) -> list[str]:
        """The columns that the header must have."""
        tested = [name for condition in self.conditions() for name in condition.columns()]
        named = [self.entry * self.names_entry, self.weight, self.outcome, self.key * self.names_key]
        return [name for name in dict.fromkeys([*self.measured, *named, *self.by, *tested]) if name]
