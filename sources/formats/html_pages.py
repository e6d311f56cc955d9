"""Web pages: their tree, their visible text and their link to the next page."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from baserate.sources.fetching.addresses import is_local
from baserate.sources.formats.text import decode
from baserate.sources.source import Document, Get, UnavailableError

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, PageElement, Tag

_MARKUP = re.compile(rb"<(!doctype\s+html|html|head|body|table|div|script)[\s>]", re.IGNORECASE)
_BLOCKS = {"br", "p", "div", "li", "dd", "dt", "td", "th", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
_UNSEEN_CLASSES = {"reference", "footnote", "footnote-ref", "sortkey", "sr-only", "visually-hidden", "mw-editsection"}
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_TIMES_TEN = re.compile(r"[×x*·]\s*10$")
_NEXT = re.compile(r"\W*(go to )?(the )?next( page| \d+| results)?\W*", re.IGNORECASE)


def is_html(content: bytes) -> bool:
    # Without its zero bytes and its byte-order mark, UTF-16 markup is ASCII.
    start = content[:65_536].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return start.startswith(b"<") and bool(_MARKUP.search(start))


def parse_page(content: bytes, only: Sequence[str] = ()) -> BeautifulSoup:
    """The tree of a page, or only of the named tags, which is quicker."""
    from bs4 import BeautifulSoup, SoupStrainer, UnusualUsageWarning

    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        return BeautifulSoup(decode(content), "lxml", parse_only=SoupStrainer(list(only)) if only else None)


def visible_text(tag: Tag) -> str:
    """What a reader sees, without footnote marks; each line break and block starts a new line."""
    from bs4 import NavigableString, Tag

    pieces: list[str] = []
    # Where end tags are missing, later cells lie inside this one. Only the cells of one inner table are its text.
    others = {"tr", "td", "th"}
    ahead: list[PageElement | None] = [*reversed(tag.contents)]
    while ahead:
        node = ahead.pop()
        if node is None:
            pieces.append("\n")
        elif type(node) is NavigableString:  # Comments, scripts and styles are subclasses.
            pieces.append(node.replace("\n", " "))
        elif isinstance(node, Tag) and node.name not in others and not _is_unseen(node):
            if node.name == "table":
                others = {"table"}
            if node.name == "sup":
                pieces.append(_superscript(node.get_text(), pieces[-1] if pieces else ""))
            else:
                ahead += [None, *reversed(node.contents), None] if node.name in _BLOCKS else reversed(node.contents)
    return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(pieces).split("\n"))))


def _is_unseen(tag: Tag) -> bool:
    return bool(tag.attrs) and (
        "hidden" in tag.attrs
        or tag.get("role") == "doc-noteref"
        or not _UNSEEN_CLASSES.isdisjoint(tag.get_attribute_list("class"))
        or bool(_NOT_DISPLAYED.search(str(tag.get("style", ""))))
    )


def _superscript(text: str, before: str) -> str:
    """Nearly always a footnote mark, but not in an ordinal, a power of ten or a price."""
    if _TIMES_TEN.search(before) and re.fullmatch(r"[-−+]?\d+", text):
        return f"^{text}"
    return text if re.fullmatch(r"st|nd|rd|th|[$€£¥]|[.,]\d+", text) else ""


def next_link(content: bytes) -> str:
    """Where the page says that it goes on, or empty text."""
    page = parse_page(content, only=("a", "link", "base"))
    links = [
        link
        for link in page.find_all(["a", "link"], href=True)
        if not str(link["href"]).strip().lower().startswith(("#", "javascript:"))
        and "disabled" not in link.get_attribute_list("class")
        and link.get("aria-disabled") != "true"
    ]
    ranked = [(rank, str(link["href"]).strip()) for link in links if (rank := _how_surely_next(link))]
    target = max(ranked, key=lambda candidate: candidate[0], default=(0, ""))[1]
    if target and (base := page.find("base", href=True)):
        with suppress(ValueError):
            return urljoin(str(base["href"]), target)
    return target


def _how_surely_next(link: Tag) -> int:
    text = link.get_text(" ", strip=True)
    if "next" in [str(relation).lower() for relation in link.get_attribute_list("rel")]:
        return 4
    if any(_NEXT.fullmatch(str(label)) for label in (text, link.get("aria-label", ""), link.get("title", ""))):
        return 3
    if "next" in link.get_attribute_list("class") or text in ("›", ">", "→"):
        return 2
    # Beside a single arrow, a double one means the last page.
    return int(text in ("»", ">>") and bool(re.search(r"\d", str(link["href"]))))


def follow_next_pages(get: Get, addresses: Sequence[str]) -> list[Document]:
    """Each address and the pages that follow it, until a page has no link or comes round again."""
    documents = [get(address) for address in addresses]
    seen = {document.content for document in documents}
    pages = []
    for document in documents:
        pages.append(document)
        while (following := _next_page(get, pages[-1])) and following.content not in seen:
            seen.add(following.content)
            pages.append(following)
    return pages


def _next_page(get: Get, page: Document) -> Document | None:
    link = next_link(page.content) if is_html(page.content) else ""
    if not link:
        return None
    if not is_local(page.address):
        return get(link, page)
    # A saved page still links to its site. It goes on only into pages that were saved with it.
    if is_local(link) and not link.startswith(("/", "?", "..")):
        with suppress(UnavailableError):
            return get(link, page)
    return None
