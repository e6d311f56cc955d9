"""How a file writes its cells: the separator, the decimal mark, dates and durations."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self
from zoneinfo import ZoneInfo

from baserate.priors.errors import InputError, unknown_name

_CHOICES = {
    "decimal": (".", ","),
    "dates": ("dmy", "mdy", "ymd", "excel", "unix", "numbers"),
    "clock": ("h:m", "m:s"),
}


@dataclass(frozen=True)
class Notation:
    """Each is worked out from the file when empty; where the file is ambiguous, the error names the one to set."""

    separator: str = ""
    decimal: str = ""
    dates: str = ""
    """An order such as dmy, a kind of number, or a strptime format."""
    timezone: str = ""
    """Of the times that name none."""
    clock: str = ""
    """What a duration such as 1:30 means."""
    table: str = ""
    """A sheet's name, a JSON list's key, the number of a page's table, or "all"."""
    encoding: str = ""
    """Of a text file, by any name that Python knows, such as cp1250."""
    missing: tuple[str, ...] = ()
    """Amounts and times that stand for an empty cell."""

    def __post_init__(self) -> None:
        given = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(map(str, given)))
        for name, choices in _CHOICES.items():
            if name == "dates" and "%" in self.dates:
                _check_format(self.dates)
                continue
            object.__setattr__(self, name, getattr(self, name).lower())
            if getattr(self, name) not in ("", *choices):
                formats = ["a format like '%d.%m.%Y %H:%M'"] if name == "dates" else []
                raise unknown_name(f"--{name}", getattr(self, name), [*map(repr, choices), *formats])
        if self.separator not in ("tab", "\\t", "space") and (
            len(self.separator) > 1 or self.separator in ('"', "\n", "\r")
        ):
            raise InputError(f"--separator takes one character, tab or space, not {self.separator!r}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f"There is no encoding {self.encoding!r}. Name one like utf-8, cp1250 or euc-kr."
            ) from None
        try:
            ZoneInfo(self.timezone or "UTC")
        except (KeyError, ValueError, OSError):
            raise InputError(f"There is no time zone {self.timezone!r}. Name one like Europe/Berlin or UTC.") from None

    def for_typed_numbers(self) -> Self:
        """Those of JSON, Parquet and workbooks have decimal points, as the numbers of a comma-separated file do."""
        return replace(self, separator=",")


def _check_format(pattern: str) -> None:
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error) as error:
        raise InputError(
            f"--dates {pattern!r} is no strptime format: {error}. Write it like '%d.%m.%Y %H:%M'."
        ) from None
    if "%I" in pattern and "%p" not in pattern:
        raise InputError(f"--dates {pattern!r} has a 12-hour clock with no AM or PM. Add %p, or use %H.")
