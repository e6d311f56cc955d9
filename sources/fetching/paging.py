"""Every row of a paged JSON API, or a failure."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from baserate.priors import InputError
from baserate.sources.fetching import limits
from baserate.sources.fetching.compression import check_archive, decompress
from baserate.sources.fetching.json_pages import Page, may_go_on, next_in, page_of, values_in
from baserate.sources.source import Document, RefusedError, SourceError

if TYPE_CHECKING:
    from baserate.sources.fetching.http_client import Reply

Follow = Callable[[str, "Reply"], "Reply"]
"""Fetches a link that a reply gave."""

_MOST_READINGS = 3
_MOST_EMPTY_PAGES = 20
_ID_KEYS = ("id", "key", "uuid", "_id", "number", "Id", "ID")


def with_later_pages(first: Reply, follow: Follow) -> Document:
    """The reply's document; or if it is the first of several pages, one document in its shape with all their rows."""
    document = first.document
    page = _page(first) if may_go_on(document.content, first.headers) else None
    if page is None:
        if next_in(first.headers) and not re.search("html|xml", first.headers.get("Content-Type", "")):
            raise _cannot_follow(document.address, "Its Link header names a next page, but it is no list in JSON")
        return document
    if not page.is_followed():
        return document
    starts = iter([first])
    whole: Any = every_row(lambda: pages_from(next(starts, None) or follow(first.url, first), follow), document.address)
    for key in reversed(page.path):
        whole = {key: whole}
    return Document(document.address, json.dumps(whole, ensure_ascii=False).encode(errors="replace"))


def pages_from(reply: Reply, follow: Follow) -> Iterator[Page]:
    """This page and those after it."""
    address, page = reply.document.address, needed_page(reply)
    seen, so_far, empty = {hash(repr(page.rows))}, 0, 0
    while True:
        yield page
        so_far, empty = so_far + len(page.rows), 0 if page.rows else empty + 1
        links = page.following(so_far)
        # Some services link to a next page for ever, and others give a few empty pages on the way.
        if not links or (empty > _MOST_EMPTY_PAGES and not page.promise()):
            break
        reply, page = _next_page(reply, page, links, follow, seen) or _give_up(address, page, so_far)
    if page.promise():
        _give_up(address, page, so_far)


def _give_up(address: str, page: Page, so_far: int) -> NoReturn:
    if page.promise():
        raise _cannot_follow(address, f"After {so_far:,} rows {page.promise()}")
    if page.total and so_far < page.total:
        raise _cannot_follow(address, f"It gave {so_far:,} of {page.total:,} rows")
    raise _cannot_follow(address, "Its next page repeats an earlier one")


def _next_page(reply: Reply, page: Page, links: list[str], follow: Follow, seen: set[int]) -> tuple[Reply, Page] | None:
    """A service refuses a parameter that it does not know, or ignores it and gives its first page again."""
    for link in links:
        with suppress(*([RefusedError] if link != links[-1] else [])):
            answer = follow(link, reply)
            following = needed_page(answer, page.path)
            rows = hash(repr(following.rows))
            if rows not in seen or not following.rows:
                seen.add(rows)
                return answer, following
    return None


def every_row(pages: Callable[[], Iterable[Page]], address: str, keep: Callable[[Any], Any] = lambda row: row) -> list:
    """What `keep` makes of each row of the pages, once.

    Where rows move from page to page during a reading, others are passed over. The pages are then read again; and if
    they still move, the readings are joined by the rows' ids.
    """
    joined: dict[Any, Any] = {}
    earlier: list[int] = []
    for _ in range(_MOST_READINGS):
        reading = _read(pages(), keep)
        joined.update(zip(reading.ids or reading.digests, reading.rows, strict=True))
        rows = list(joined.values())
        is_final = not reading.has_moved or reading.digests == earlier
        if not reading.has_moved:
            rows = reading.rows
        elif is_final:  # Nothing moves, so these ids do repeat, as in a log of events.
            rows = list(dict(zip(reading.digests, reading.rows, strict=True)).values())
        if (is_final or earlier) and len(rows) >= reading.total:
            return rows
        if is_final:
            break
        earlier = reading.digests
    raise _cannot_follow(address, f"It gave {len(rows):,} of {reading.total:,.0f} rows")


class _Reading(NamedTuple):
    rows: list[Any]
    digests: list[int]
    ids: list[str]
    """Empty unless they tell the rows of each page apart."""
    total: float
    has_moved: bool


def _read(pages: Iterable[Page], keep: Callable[[Any], Any]) -> _Reading:
    rows: list[Any] = []
    ids: list[str] = []
    digests, totals, passed_over = [], [], None
    for page in pages:
        passed_over = page.rows_before if passed_over is None else passed_over
        totals += [page.total - passed_over] if page.total and page.rows else []
        kept = list(map(keep, page.rows))
        rows += kept
        digests += [hash(repr(row)) for row in kept]
        ids += dict.fromkeys(filter(None, map(_id_of, page.rows)))
    ids = ids if len(ids) == len(rows) else []
    has_moved = len(set(ids)) < len(ids) or any(later < total for total, later in pairwise(totals))
    return _Reading(rows, digests, ids, min(totals, default=0), has_moved)


def _id_of(row: Any) -> str:
    return next((repr(row[key]) for key in _ID_KEYS if key in row), "") if isinstance(row, dict) else ""


def check_saved_pages(documents: Sequence[Document]) -> None:
    """Stops if these files or copies are pages of an API, and the rest of its pages are not among them."""
    pages = [page for document in documents for page in _saved_pages(document)]
    known = [page for page in pages if page]
    rows = sum(len(page.rows) for page in known)
    total = max((page.total or 0 for page in known), default=0)
    has_last = not all(page and (page.following(rows) or page.promise()) for page in pages)
    # Rows may come and go while pages are saved, but not as many as a page holds.
    slack = max(len(page.rows) for page in known) // 2 if len(known) > 1 else 0
    is_whole = rows + slack >= total if total and len(known) == len(pages) else has_last or not pages
    if not is_whole:
        held = f"{rows:,} of {total:,} rows" if total else f"{rows:,} rows, and says that more follow"
        raise InputError(
            f"{documents[0].address} is saved from a paged API, and holds {held}. Give the API's own address, or a "
            "folder with all its pages. To use only these rows, give --one-page."
        )


def _saved_pages(document: Document) -> Iterator[Page | None]:
    """The pages in a file. None stands for the rest of it, which says nothing of more rows."""
    with suppress(ValueError, RecursionError, SourceError):  # The reader will say what is broken.
        if len(document.content) < limits.MEBIBYTE:  # A larger archive holds more than one page.
            check_archive(document, limits.check_size)
            document = decompress(document)
        if may_go_on(document.content, {}):
            for value in values_in(document.content):
                if not (page := page_of(value, "", {})) or not (page.total or page.is_followed()):
                    break
                yield page
            else:
                return
    yield None


def _page(reply: Reply, path: tuple[str, ...] | None = None) -> Page | None:
    try:
        values = list(values_in(reply.document.content))
    except (ValueError, RecursionError):
        return None
    if len(values) == 1 and (page := page_of(values[0], reply.url, reply.headers, path)):
        return page
    is_lines = values and (path == () or (path is None and len(values) > 1 and next_in(reply.headers)))
    return page_of(values, reply.url, reply.headers) if is_lines else None


def needed_page(reply: Reply, path: tuple[str, ...] | None = None) -> Page:
    """The page that a reply must be."""
    from baserate.sources.fetching.statuses import quoted_failure

    page = _page(reply, path)
    if page and page.rows:
        return page
    # Slack and GraphQL report a failure with status 200, and an empty page would pass for the last.
    words = quoted_failure(reply.document.content)
    if page and not words:
        return page
    raise SourceError(f"{reply.document.address} answered with no rows in JSON{words}. Check the address and login.")


def _cannot_follow(address: str, cause: str) -> SourceError:
    return SourceError(
        f"{address} has more rows than baserate can page through. {cause}. Ask it for fewer rows, save all its pages "
        "in a folder, or give --one-page to use the first page alone."
    )
