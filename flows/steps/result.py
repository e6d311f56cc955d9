"""How the refresh of one source ended."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from baserate.priors.errors import BaserateError

_COLUMNS = ("name", "status", "version", "origin", "n", "detail", "path")


@dataclass(frozen=True)
class RefreshResult:
    name: str
    status: str
    """published, unchanged, held, failed, blocked, kept (the data was rolled back) or rebuilt."""
    version: str = ""
    """The version that is current afterwards, or the one that was rebuilt."""
    origin: str = ""
    n: float | None = None
    detail: str = ""
    path: str = ""
    """The folder of that version's tables."""
    error: BaserateError | None = field(default=None, compare=False)

    @property
    def ok(self) -> bool:
        return self.status not in ("held", "failed")

    def row(self) -> dict[str, Any]:
        return {column: getattr(self, column) for column in _COLUMNS}


def tally(results: Iterable[RefreshResult]) -> str:
    """Such as "11 unchanged, 1 held"."""
    return ", ".join(f"{count} {status}" for status, count in Counter(o.status for o in results).items())


def explained(error: Exception) -> BaserateError:
    """The error as one for users, with no chain of causes: those may quote an address with its credentials."""
    if isinstance(error, BaserateError):
        error.__cause__, error.__suppress_context__ = None, True
        return error
    if isinstance(error, MemoryError):
        return BaserateError("There was not enough memory. Refresh this source alone, or give it fewer rows.")
    if isinstance(error, OSError):
        return BaserateError(str(error))
    return BaserateError(f"Unexpected {type(error).__name__}: {error}. The source may have changed its layout.")
