"""How a file writes its cells: the separator, the decimal mark, dates and durations."""

from dataclasses import dataclass, replace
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
    timezone: str = ""
    """Of the times that name none."""
    clock: str = ""
    """What a duration such as 1:30 means."""
    table: str = ""
    """A sheet's name, a JSON list's key, the number of a page's table, or "all"."""
    encoding: str = ""
    """Of a text file, by any name that Python knows, such as cp1250."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in ("", *choices):
                raise unknown_name(f"--{name}", getattr(self, name), map(repr, choices))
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
