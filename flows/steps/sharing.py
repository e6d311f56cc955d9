"""Fetching once what several sources of one refresh read."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from baserate.sources.fetching import is_local
from baserate.sources.source import Document, Get, Source

Collect = Callable[[Get, Sequence[str]], list[Document]]


def sharing_downloads(sources: Iterable[Source], mirrored: bool) -> dict[str, Source]:
    """Sources that ask the same addresses in the same way, by name. All get the documents of whichever is first."""
    alike = defaultdict(list)
    for source in sources:
        # Each fetch checks for itself that a mirror's copy is not just the first of several pages.
        if not (mirrored and source.follows_pages):
            alike[source.addresses, source.collect, source.token_env, source.scraped].append(source)
    found: dict[str, Source] = {}
    for (addresses, collect, *_), same in alike.items():
        if len(same) > 1 and not all(map(is_local, addresses)):
            once = _Once(collect)
            found |= {source.name: replace(source, collect=once) for source in same}
    return found


class _Once:
    """A failure is shared too, so that a host which refused one request is not asked again."""

    def __init__(self, collect: Collect) -> None:
        self._collect, self._lock = collect, threading.Lock()
        self._result: list[Document] | Exception | None = None

    def __call__(self, get: Get, addresses: Sequence[str]) -> list[Document]:
        with self._lock:
            if self._result is None:
                try:
                    self._result = self._collect(get, addresses)
                except Exception as error:
                    self._result = error
        if isinstance(self._result, Exception):
            raise self._result
        return self._result

    def __reduce__(self) -> tuple[Any, ...]:
        """A source is sent to a cluster to be parsed, which needs neither the lock nor the documents."""
        return _Once, (self._collect,)
