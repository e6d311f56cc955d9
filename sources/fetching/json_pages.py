"""One page of a JSON API: its rows, and what it says about the pages after it."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from baserate.sources.fetching import page_keys as keys

_ROW_KEYS = ("data", "items", "results", "issues", "values", "value", "records")
_OPENING = re.compile(r'\s*(\[\s*[\]{\[]|\{\s*["}])')
_KEY = re.compile(r'"([\w@.-]{1,30})"\s*:')
_NOT_BLANK = re.compile(r"\S")
_END_BYTES = 8192
_MOST_WRAPPER_KEYS = 50
_DATE_OR_ZONE = re.compile(r"\d{4}-\d\d-\d\d|[+-]\d\d:?\d\d$")

Fact = tuple[str, Any]
"""A key or a parameter as it is written, and its value."""


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    path: tuple[str, ...] = ()
    """The keys that lead to the rows."""
    url: str = field(default="", repr=False)
    link: str = field(default="", repr=False)
    """The next address that a Link header gives."""
    facts: Mapping[str, Fact] = field(default_factory=dict, repr=False)
    """What stands beside the rows, by plain key."""

    @property
    def total(self) -> int | None:
        """How many rows all the pages hold, where it says."""
        if total := self._find(int, keys.TOTAL):
            return total[1]
        # In a file, a lone "total" may be a sum of money. A "count" may be of this page alone.
        is_paged = self.url or self._find(int, f"{keys.OFFSET}|{keys.NUMBER}|{keys.SIZE}")
        total = self._find(int, "total") or self._find(int, keys.VAGUE_TOTAL)
        return total[1] if total and is_paged and total[1] > len(self.rows) else None

    @property
    def rows_before(self) -> float:
        """Those that an address passes over when it starts at a later page; infinity if their number is unknown."""
        if offset := self._position(keys.OFFSET):
            return offset[1]
        number = self._position(keys.NUMBER)
        return math.inf if number and number[1] > 1 else 0

    def following(self, so_far: int) -> list[str]:
        """The links that may give the next page, best first. `so_far` counts the rows up to the end of this one."""
        if self.link:
            return [self.link]
        if self._find(bool, keys.MORE, wanted=False) or self._find(bool, keys.END, wanted=True):
            return []
        for _, address in self._all(str, keys.ADDRESS):
            if re.match(r"https?://|[/?]|[\w./-]+\?\w", address):
                return [address]
        steps = self._tokens(keys.TOKEN, str, int)
        if self.rows and not steps:
            steps = self._vague_tokens(so_far) + (self._counted_on(so_far) or self._guessed(so_far))
        # A parameter that the request already has is one that the service knows.
        return [self._with(*step) for step in sorted(dict.fromkeys(steps), key=lambda step: step[0] not in self._query)]

    def promise(self) -> str:
        """The words in which the page says that it is not the last, or empty text."""
        found = self._find(bool, f"{keys.MORE}|{keys.CUT_SHORT}|{keys.BOOKMARK}", wanted=True)
        found = found or self._find(bool, keys.END, wanted=False)
        return f"{found[0]} is {json.dumps(found[1])}" if found else ""

    def is_followed(self) -> bool:
        rest = (self.total or 0) - self.rows_before - len(self.rows)
        return rest > 0 or bool(self.following(len(self.rows)) or self.promise())

    def _tokens(self, pattern: str, *kinds: type) -> list[Fact]:
        found = [fact for kind in kinds for fact in self._all(kind, pattern) if fact[1] not in (0, -1, "0")]
        return [(name, token) for key, token in found for name in keys.parameters_for(key)]

    def _vague_tokens(self, so_far: int) -> list[Fact]:
        total = self._find(int, f"{keys.TOTAL}|total")
        if total and len(self.rows) <= total[1] <= so_far:
            return []
        return [
            (name, token)
            for name, token in self._tokens(keys.VAGUE_TOKEN, str)
            if token not in self._query.values() and not _DATE_OR_ZONE.match(token)
        ]

    def _counted_on(self, so_far: int) -> list[Fact]:
        steps, total = [], self.total or 0
        offset = self._position(keys.OFFSET)
        if offset and (self.promise() or offset[1] + len(self.rows) < total):
            steps.append((offset[0], offset[1] + len(self.rows)))
        last = self._find(int, keys.LAST_NUMBER)
        number = self._position(keys.NUMBER)
        if number and (self.promise() or (number[1] < last[1] if last else so_far < total)):
            steps += [(name, number[1] + 1) for name in (number[0], "page")]
        return steps

    def _guessed(self, so_far: int) -> list[Fact]:
        """For a page that says there are more, but not where it stands. No guess can pass over rows unnoticed."""
        if self._position(f"{keys.OFFSET}|{keys.NUMBER}"):
            return []
        numbers: list[Fact] = [("page", 1), ("page", 2)]  # Some count from 0.
        if (last := self._find(int, keys.LAST_NUMBER)) and last[1] > 1:
            return numbers
        if so_far < (self.total or 0):
            return [("offset", so_far), *numbers]
        last_id = self.rows[-1].get("id") if isinstance(self.rows[-1], dict) else None
        if self._find(bool, keys.MORE, wanted=True) and isinstance(last_id, str | int):
            return [("after" if "lastid" in self.facts else "starting_after", last_id), *numbers]
        return numbers if self.promise() else []

    @property
    def _query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query))

    def _position(self, pattern: str) -> tuple[str, int] | None:
        """An offset or a page's number, from the request or else from the reply."""
        for name, value in self._query.items():
            if keys.is_one(name, pattern) and value.isdecimal():
                return name, int(value)
        return self._find(int, pattern)

    def _all(self, kind: type, pattern: str) -> list[Fact]:
        named = (fact for key, fact in self.facts.items() if re.fullmatch(pattern, key))
        return [fact for fact in named if type(fact[1]) is kind and fact[1] != ""]

    def _find(self, kind: type, pattern: str, *, wanted: bool | None = None) -> Fact | None:
        return next((fact for fact in self._all(kind, pattern) if wanted in (None, fact[1])), None)

    def _with(self, name: str, value: Any) -> str:
        kept = [pair for pair in parse_qsl(urlsplit(self.url).query, keep_blank_values=True) if pair[0] != name]
        return "?" + urlencode([*kept, (name, value)])


def is_json(content: bytes) -> bool:
    return bool(_OPENING.match(_text(content[:_END_BYTES])))


def may_go_on(content: bytes, headers: Mapping[str, str]) -> bool:
    """A quick look, which saves parsing a large file twice."""
    if not is_json(content):
        return False
    if next_in(headers) or _stated_in(headers):
        return True
    ends = _text(content[:_END_BYTES] + content[-_END_BYTES:])
    is_wrapper = 0 <= ends.find("{") < ends.find("[")
    return is_wrapper and any(keys.is_one(key, keys.ANY_SIGN) for key in set(_KEY.findall(ends)))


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
    leaves |= {(key,): value for key, value in _stated_in(headers).items()}
    facts: dict[str, Fact] = {}
    for at in sorted(filter(None, leaves), key=len):
        # As in {"next": {"href": ...}}.
        is_target = len(at) > 1 and keys.is_one(at[-2], keys.ADDRESS) and at[-1] in ("href", "url", "uri", "link")
        if len(at) > 1 and keys.is_one(at[0], keys.BOOKMARK):
            facts[keys.plain(at[0])] = (at[0], True)
        elif leaves[at] is not None and (is_target or _is_about_the_page(at, path)):
            facts.setdefault("nexturl" if is_target else keys.plain(at[-1]), _fact(at[-1], leaves[at]))
    return Page(leaves[path], path, url, next_in(headers), facts)


def _fact(key: str, value: Any) -> Fact:
    """Headers, and some bodies, write their numbers as text."""
    is_number = isinstance(value, str) and value.isdecimal() and len(value) < 19 and keys.is_one(key, keys.COUNTED)
    return key, int(value) if is_number else value


def _stated_in(headers: Mapping[str, str]) -> dict[str, str]:
    """What the headers say of the pages, under the keys that a body would use."""
    stated = {
        key: text
        for name, text in headers.items()
        for pattern, key in keys.KEY_OF_HEADER.items()
        if keys.is_one(name, pattern)
    }
    if span := re.fullmatch(r"(?:(?!bytes)\w+ )?\d+-\d+/(\d+)", headers.get("Content-Range", "")):
        stated["total_count"] = span[1]
    return stated


def _is_about_the_page(at: tuple[str, ...], rows_at: tuple[str, ...]) -> bool:
    """Beside the rows or in an object such as "pagination", unlike the total in {"billing": {"total": 90}}."""
    holder = at[:-1]
    return rows_at[: len(holder)] == holder or bool(re.search(r"pag|meta|link|cursor|info|next", "".join(holder), re.I))


def _are_rows(values: list[Any]) -> bool:
    return not values or isinstance(values[0], dict)


def _leaves(value: Any, at: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if at and isinstance(value, list) and keys.is_one(at[-1], "links?"):
        value = _by_relation(value) or value
    elif at[-1:] == ("total",) and isinstance(value, dict) and "relation" in value:  # Elasticsearch
        value = value.get("value")
    if not isinstance(value, dict):
        yield at, value
    elif len(value) <= _MOST_WRAPPER_KEYS and len(at) < 6:
        for key, inner in value.items():
            yield from _leaves(inner, (*at, key))


def _by_relation(links: list[Any]) -> dict[str, Any]:
    """From [{"rel": "next", "href": ...}] to {"next": {"href": ...}}."""
    objects = [link for link in links[:_MOST_WRAPPER_KEYS] if isinstance(link, dict)]
    return {str(link[key]): link for link in objects for key in link if keys.is_one(key, keys.RELATION)}


def _text(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), "replace")
