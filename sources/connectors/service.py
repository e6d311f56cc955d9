"""What a named service is, and one round of requests to it."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from baserate.sources.fetching.crawl import Crawl
from baserate.sources.fetching.paging import every_row, pages_from
from baserate.sources.source import SourceError

if TYPE_CHECKING:
    from baserate.sources.fetching.http_client import Reply

Item = dict[str, Any]
"""As the service gives it."""
Row = dict[str, Any]
"""The columns that are kept of an item. Each has an `id`, and `ended_at`, `outcome` or `left_out` where they apply."""

_TRUSTED_CLOCK_SECONDS = 5


class Since(NamedTuple):
    """One moment, in two forms."""

    time: str
    """In ISO 8601, by the service's clock."""
    minutes_ago: int


@dataclass(frozen=True)
class Service:
    name: str
    read: Callable[[Session, Since | None], list[Row]]
    """All items; or those that have changed since then, with all that are open or were open before."""
    columns: Mapping[str, str]
    """From each column's name to the dotted path of its field."""
    judge: Callable[[Item], Row]
    """When and how an item ended, as `ended_at` and `outcome`; or why it does not count, as `left_out`."""
    defaults: Mapping[str, Any]
    """Settings that the user's own replace."""
    chosen_by: str = ""
    """A pattern of the addresses that need no --service."""
    api_address: Callable[[str], str] = str
    """The address on the host that gets the requests, and the token."""
    usual_token: Callable[[str], str] = lambda _: ""
    """The variable in which the service's own tools find their token for this address, if it is set."""


@dataclass
class Session:
    service: Service
    crawl: Crawl
    url: str = field(repr=False)
    """The user's address, with its variables filled in."""
    columns: Mapping[str, str]
    """The service's own, and any other fields that the user's options name."""
    known: Mapping[str, Row]
    """The rows of the previous snapshot, by id."""
    began: float = 0.0
    """When the first reply came, by this machine's clock."""
    clock_error: float = 0.0
    """How far the service's clock is ahead of it."""

    def ask(self, link: str, after: Reply | None = None, body: Any = None) -> Reply:
        from baserate.sources.fetching.statuses import timestamp

        reply = self.crawl.ask(link, after, body)
        if not self.began:
            self.began = time.time()
            error = (timestamp(reply.headers.get("Date", "")) or self.began) - self.began
            self.clock_error = error if abs(error) > _TRUSTED_CLOCK_SECONDS else 0.0
        return reply

    def listed(self, url: str, first: Reply | None = None) -> list[Row]:
        """The rows on all pages of a list. `first` is its first page, if that has been fetched."""
        replies = [first] if first else []
        return every_row(
            lambda: pages_from(replies.pop() if replies else self.ask(url), self.ask), self.address, self.row_of
        )

    @property
    def address(self) -> str:
        """Safe to show."""
        return self.crawl.show(self.url)

    def unseen(self, rows: Iterable[Row]) -> list[Row]:
        """The items that were open, and are not among these rows."""
        seen = {row["id"] for row in rows}
        return [row for id, row in self.known.items() if is_open(row) and id not in seen]

    def read_twice_if_unseen(self, read: Callable[[], list[Row]]) -> list[Row]:
        """An open item that a list lacks was deleted, or was passed over as the pages shifted."""
        rows = read()
        return [*rows, *read()] if self.unseen(rows) else rows

    def row_of(self, item: Any) -> Row:
        try:
            row = {"id": str(item["id"])} | self.service.judge(item)
        except (KeyError, TypeError, AttributeError):
            raise SourceError(
                f"{self.address} does not answer as {self.service.name} does. Check the address and --service."
            ) from None
        if "left_out" in row:
            return row
        fields = {name: field_at(item, path.split(".")) for name, path in self.columns.items()}
        # A field that the user has mistyped must not become an empty column.
        has = {name for name, path in self.columns.items() if name in self.service.columns or _has(item, path)}
        return (
            {name: value for name, value in fields.items() if name in has} | {"ended_at": None, "outcome": None} | row
        )


def is_open(row: Row) -> bool:
    return not row.get("ended_at") and "left_out" not in row


def field_at(value: Any, path: Sequence[str]) -> Any:
    """The value at a path of keys. An object, such as a label or a user, stands for its name."""
    if isinstance(value, list):
        return [found for inner in value if (found := field_at(inner, path)) is not None]
    if not isinstance(value, dict):
        return None if path else value
    if path:
        return field_at(value.get(path[0]), path[1:])
    return next((value[key] for key in ("displayName", "name", "login", "title", "value") if key in value), None)


def _has(value: Any, path: str) -> bool:
    key, _, rest = path.partition(".")
    if not isinstance(value, dict):
        return isinstance(value, list) and any(_has(inner, path) for inner in value)
    return key in value and (not rest or _has(value[key], rest))


def iso_time(seconds: float) -> str:
    return re.sub(r"\+00:00$", "Z", datetime.fromtimestamp(seconds, UTC).isoformat())


def seconds_of(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
