"""One page of a JSON API: its rows, and what it says about the pages after it."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

# Keys are compared in lower case and without their signs, so that next_page is nextPage.
_ADDRESS_KEYS = (
    *("next", "nextpage", "nexturl", "nexturi", "nexthref", "nextlink", "odatanextlink"),
    *("nextpageurl", "nextpageuri", "nextpagelink", "nextrecordsurl"),
)
_PARAMETERS_OF_TOKEN = {
    "nextpagetoken": ("{}", "pageToken", "page_token"),
    "nexttoken": ("{}", "pagination_token"),
    "nextcursor": ("cursor", "start_cursor", "{}"),
    "continuationtoken": ("{}",),
    "endcursor": ("after", "cursor"),
    "next": ("cursor", "{}"),
    "nextpage": ("page",),
    "nextoffset": ("offset",),
}
"""The query parameters that a token may go back in, which are tried in turn. {} is the token's own key."""
_OFFSET_KEYS = ("startat", "offset", "skip")
_NUMBER_KEYS = ("page", "currentpage", "pagenumber", "pageindex")
_LAST_NUMBER_KEYS = ("totalpages", "lastpage", "pagecount", "pages")
_SIZE_KEYS = ("maxresults", "limit", "perpage", "pagesize")
_TOTAL_KEYS = ("totalcount", "totalresults", "totalitems", "totalentries", "totalelements", "totalsize", "odatacount")
_VAGUE_TOTAL_KEYS = ("total", "count")
_MORE_KEYS = ("hasmore", "more", "hasnext", "hasnextpage", "moreresults")
_END_KEYS = ("islast", "islastpage")
_CUT_SHORT_KEYS = ("incompleteresults", "exceededtransferlimit", "istruncated")
_ROW_KEYS = ("data", "items", "results", "issues", "values", "value", "records")
_HEADER_KEYS = {"X-Total-Count": "total_count", "X-Total": "total_count", "X-Next-Page": "next_page"}
_HEADER_KEYS |= {"X-MS-ContinuationToken": "continuationToken"}

_OPENING = re.compile(r'\s*(\[\s*[\]{\[]|\{\s*["}])')
_KEY = re.compile(r'"([\w@.-]{1,30})"\s*:')
_SIGNS = {*_ADDRESS_KEYS, *_PARAMETERS_OF_TOKEN, *_LAST_NUMBER_KEYS, *_TOTAL_KEYS, *_VAGUE_TOTAL_KEYS}
_SIGNS |= {*_MORE_KEYS, *_END_KEYS, *_CUT_SHORT_KEYS}
_NOT_BLANK = re.compile(r"\S")
_END_BYTES = 8192
_MOST_WRAPPER_KEYS = 50


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    path: tuple[str, ...] = ()
    """The keys that lead to the rows."""
    url: str = field(default="", repr=False)
    link: str = field(default="", repr=False)
    """The next address that a Link header gives."""
    facts: Mapping[str, tuple[str, Any]] = field(default_factory=dict, repr=False)
    """What stands beside the rows, by plain key: the key as it is written, and its value."""

    @property
    def total(self) -> int | None:
        """How many rows all the pages hold, where it says."""
        if total := self._find(int, *_TOTAL_KEYS):
            return total[1]
        # In a file, a lone "total" may be a sum of money. A "count" may be of this page alone.
        is_paged = self.url or self._find(int, *_OFFSET_KEYS, *_NUMBER_KEYS, *_SIZE_KEYS)
        total = self._find(int, *_VAGUE_TOTAL_KEYS)
        return total[1] if total and is_paged and total[1] > len(self.rows) else None

    @property
    def rows_before(self) -> float:
        """Those that an address passes over when it starts at a later page; infinity if their number is unknown."""
        if offset := self._position(_OFFSET_KEYS):
            return offset[1]
        number = self._position(_NUMBER_KEYS)
        return math.inf if number and number[1] > 1 else 0

    def following(self, so_far: int) -> list[str]:
        """The links that may give the next page, best first. `so_far` counts the rows up to the end of this one."""
        if self.link:
            return [self.link]
        if self._find(bool, *_MORE_KEYS, wanted=False) or self._find(bool, *_END_KEYS, wanted=True):
            return []
        for key in _ADDRESS_KEYS:
            if (found := self._find(str, key)) and re.match(r"https?://|[/?]|[\w./-]+\?\w", found[1]):
                return [found[1]]
        for key, parameters in _PARAMETERS_OF_TOKEN.items():
            if (found := self._find(str, key) or self._find(int, key)) and found[1] not in (0, -1, "0"):
                return [self._with(name.format(found[0]), found[1]) for name in parameters]
        return self._counted_on(so_far) if self.rows else []

    def promise(self) -> str:
        """The words in which the page says that it is not the last, or empty text."""
        found = self._find(bool, *_MORE_KEYS, *_CUT_SHORT_KEYS, wanted=True)
        found = found or self._find(bool, *_END_KEYS, wanted=False)
        return f"{found[0]} is {json.dumps(found[1])}" if found else ""

    def is_followed(self) -> bool:
        rest = (self.total or 0) - self.rows_before - len(self.rows)
        return rest > 0 or bool(self.following(len(self.rows)) or self.promise())

    def _counted_on(self, so_far: int) -> list[str]:
        offset, total = self._position(_OFFSET_KEYS), self.total or 0
        if offset and (self.promise() or offset[1] + len(self.rows) < total):
            return [self._with(offset[0], offset[1] + len(self.rows))]
        last = self._find(int, *_LAST_NUMBER_KEYS)
        number = self._position(_NUMBER_KEYS) or (last and ("page", 1))
        if number and (self.promise() or (number[1] < last[1] if last else so_far < total)):
            return [self._with(name, number[1] + 1) for name in dict.fromkeys([number[0], "page"])]
        return []

    def _position(self, keys: tuple[str, ...]) -> tuple[str, int] | None:
        """An offset or a page's number, from the request or else from the reply."""
        for name, value in parse_qsl(urlsplit(self.url).query):
            if _plain(name) in keys and value.isdecimal():
                return name, int(value)
        return self._find(int, *keys)

    def _find(self, kind: type, *keys: str, wanted: bool | None = None) -> tuple[str, Any] | None:
        found = (self.facts[key] for key in keys if key in self.facts)
        return next(
            (fact for fact in found if type(fact[1]) is kind and fact[1] != "" and wanted in (None, fact[1])), None
        )

    def _with(self, name: str, value: Any) -> str:
        kept = [pair for pair in parse_qsl(urlsplit(self.url).query, keep_blank_values=True) if pair[0] != name]
        return "?" + urlencode([*kept, (name, value)])


def is_json(content: bytes) -> bool:
    return bool(_OPENING.match(_text(content[:_END_BYTES])))


def may_go_on(content: bytes, headers: Mapping[str, str]) -> bool:
    """A quick look, which saves parsing a large file twice."""
    if not is_json(content):
        return False
    if next_in(headers) or any(name in headers for name in _HEADER_KEYS):
        return True
    ends = _text(content[:_END_BYTES] + content[-_END_BYTES:])
    is_wrapper = 0 <= ends.find("{") < ends.find("[")
    return is_wrapper and any(_plain(key) in _SIGNS for key in set(_KEY.findall(ends)))


def next_in(headers: Mapping[str, str]) -> str:
    """The target of `Link: <...>; rel="next"`."""
    if "Link" not in headers:
        return ""
    from requests.utils import parse_header_links

    links = parse_header_links(headers["Link"])
    return next((link["url"] for link in links if "next" in link.get("rel", "").lower().split()), "")


def values_in(content: bytes) -> Iterator[Any]:
    """The JSON values one after another. Raises ValueError or RecursionError at anything else."""
    text, decoder, position = _text(content), json.JSONDecoder(), 0
    while value_start := _NOT_BLANK.search(text, position):
        value, position = decoder.raw_decode(text, value_start.start())
        yield value


def page_of(value: Any, url: str, headers: Mapping[str, str], path: tuple[str, ...] | None = None) -> Page | None:
    """The page that a JSON value is, with its rows at `path` if that is given. None if it has no such list."""
    leaves = dict(_leaves(value, ()))
    if path is None:
        lists = [at for at, leaf in leaves.items() if isinstance(leaf, list) and (not at or _are_rows(leaf))]
        path = max(lists, key=lambda at: (bool(at) and at[-1] in _ROW_KEYS, len(leaves[at])), default=None)
    if path is None or not isinstance(leaves.get(path), list):
        return None
    stated = {(key,): headers[name] for name, key in _HEADER_KEYS.items() if name in headers}
    leaves |= {at: int(text) if text.isdecimal() and len(text) < 19 else text for at, text in stated.items()}
    facts: dict[str, tuple[str, Any]] = {}
    for at in sorted(filter(None, leaves), key=len):
        # As in {"next": {"href": ...}}.
        is_target = len(at) > 1 and _plain(at[-2]) in _ADDRESS_KEYS and at[-1] in ("href", "url", "uri", "link")
        if leaves[at] is not None and (is_target or _is_about_the_page(at, path)):
            facts.setdefault("nexturl" if is_target else _plain(at[-1]), (at[-1], leaves[at]))
    return Page(leaves[path], path, url, next_in(headers), facts)


def _is_about_the_page(at: tuple[str, ...], rows_at: tuple[str, ...]) -> bool:
    """Beside the rows or in an object such as "pagination", unlike the total in {"billing": {"total": 90}}."""
    holder = at[:-1]
    return rows_at[: len(holder)] == holder or bool(re.search(r"pag|meta|link|cursor|info|next", "".join(holder), re.I))


def _are_rows(values: list[Any]) -> bool:
    return not values or isinstance(values[0], dict)


def _leaves(value: Any, at: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not isinstance(value, dict):
        yield at, value
    elif len(value) <= _MOST_WRAPPER_KEYS and len(at) < 6:
        for key, inner in value.items():
            yield from _leaves(inner, (*at, key))


def _text(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), "replace")


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())
