"""Web pages: their tree, their visible text and their link to the next page."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from baserate.sources.fetching.addresses import is_local
from baserate.sources.formats.text import decode, opening_markup
from baserate.sources.source import Document, Get, UnavailableError

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag

_MARKUP = re.compile(rb"<(!doctype\s+html|html|head|body|table|div|script)[\s>]", re.IGNORECASE)
_BLOCKS = {"br", "p", "div", "li", "dd", "dt", "td", "th", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
_UNSEEN_CLASSES = {"reference", "footnote", "footnote-ref", "sortkey", "sr-only", "visually-hidden", "mw-editsection"}
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_TIMES_TEN = re.compile(r"[×x*·]\s*10$")
_NEXT = re.compile(r"\W*(go to )?(the )?next( page| \d+| results)?\W*", re.IGNORECASE)

_LINK = re.compile(
    r"<(?:!--.*?(?:-->|$)|script\b.*?(?:</script|$))|(<(?:link|base)\s[^<>]*>|<a\s(?:[^<]++|<(?!/?a[\s>]|/?t[dr]\b))*+)",
    re.IGNORECASE | re.DOTALL,
)
_HINT_OF_NEXT = re.compile(r"next|^<base|[›→»]|>\s*>|&(?:#|gt|r)", re.IGNORECASE)


def is_html(content: bytes) -> bool:
    return bool(_MARKUP.search(opening_markup(content, 65_536)))


def parse_page(content: bytes, only: Sequence[str] = ()) -> BeautifulSoup:
    """The tree of a page, or only of the named tags, which is quicker."""
    from bs4 import BeautifulSoup, SoupStrainer, UnusualUsageWarning

    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        return BeautifulSoup(decode(content), "lxml", parse_only=SoupStrainer(list(only)) if only else None)


def stream_markup(markup: str, target: Any) -> Any:
    """Calls the target's `start`, `data` and `end` for each piece of HTML, and returns what its `close` gives."""
    from lxml import etree

    parser = etree.HTMLParser(target=target, huge_tree=True)
    parser.feed(markup or " ")
    return parser.close()


def visible_text(tag: Tag) -> str:
    """What a reader sees, without footnote marks; each line break and block starts a new line."""
    return str(stream_markup(f"<div>{tag.decode_contents()}</div>", VisibleText()))


class VisibleText:
    """Gathers the visible text from a parser's events."""

    __slots__ = ("_pieces", "_raised_from", "_unseen_depth")

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._unseen_depth = self._raised_from = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._unseen_depth or tag in ("script", "style", "template") or (attributes and _is_unseen(attributes)):
            self._unseen_depth += 1
        elif tag == "sup":
            self._raised_from = len(self._pieces)
        elif tag in _BLOCKS:
            self._pieces.append("\n")

    def end(self, tag: str) -> None:
        if self._unseen_depth:
            self._unseen_depth -= 1
        elif tag == "sup":
            pieces, start = self._pieces, self._raised_from
            pieces[start:] = [_superscript("".join(pieces[start:]), "".join(pieces[max(start - 4, 0) : start]))]
        elif tag in _BLOCKS:
            self._pieces.append("\n")

    def data(self, text: str) -> None:
        if not self._unseen_depth:
            self._pieces.append(text.replace("\n", " "))

    def close(self) -> str:
        text = "".join(self._pieces)
        if "\n" not in text:
            return " ".join(text.split())
        return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def _is_unseen(attributes: Mapping[str, str]) -> bool:
    return (
        "hidden" in attributes
        or attributes.get("role") == "doc-noteref"
        or not _UNSEEN_CLASSES.isdisjoint(attributes.get("class", "").split())
        or bool(_NOT_DISPLAYED.search(attributes.get("style", "")))
    )


def _superscript(text: str, before: str) -> str:
    """Nearly always a footnote mark, but not in an ordinal, a power of ten or a price."""
    if _TIMES_TEN.search(before) and re.fullmatch(r"[-−+]?\d+", text):
        return f"^{text}"
    return text if re.fullmatch(r"st|nd|rd|th|[$€£¥]|[.,]\d+", text) else ""


def next_link(content: bytes) -> str:
    """Where the page says that it goes on, or empty text."""
    # A long page is not parsed for this: only the few links that may be the one.
    likely = [link for link in _LINK.findall(decode(content)) if _HINT_OF_NEXT.search(link)]
    if not likely:
        return ""
    page = parse_page("</a>".join(likely).encode(), only=("a", "link", "base"))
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
