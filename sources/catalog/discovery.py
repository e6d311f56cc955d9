"""Completing a new entry from its documents, so that every later refresh reads them in the same way."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from baserate.sources.addresses import is_local
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog.entries import Settings, source_from_settings
from baserate.sources.fetching import fetch
from baserate.sources.html_pages import is_html
from baserate.sources.life_tables import is_life_table
from baserate.sources.source import Document, Parsed, Source, get_each
from baserate.sources.tables.settings import fingerprint

_RECIPE_MARKUP = re.compile(rb"recipeInstructions")
_LIST_OF_PAGES = re.compile(rb"<(urlset|sitemapindex)[\s>]|^\W*(https?://[^\s,]+|[^,\n]*\.html?)\W*$", re.M | re.I)
_PAGE_ADDRESS = re.compile(r"(\.html?|\.php|\.aspx?|/|^/wiki/.*|^)$")


def discover(name: str, given: Settings, mirror: str = "") -> tuple[Source, list[Document], Parsed]:
    """The source with its reader, unit and as-of settled; its documents; and what they hold."""
    settings = dict(given)
    if name in BUILTINS:
        documents = fetch(source_from_settings(name, settings), mirror=mirror)
    else:
        documents = _fetch_settling(name, settings, mirror)
    if "as_of" in settings:
        settings["as_of_sha256"] = fingerprint(documents)
    parsed = source_from_settings(name, settings).parse(documents)
    if parsed.unit and name not in BUILTINS and "reader" not in settings:
        settings["unit"] = parsed.unit
    return source_from_settings(name, settings), documents, parsed


def _fetch_settling(name: str, settings: dict[str, Any], mirror: str) -> list[Document]:
    address = settings["address"]
    urls = [item for item in ([address] if isinstance(address, str) else address) if not is_local(item)]
    if "year" in settings:
        settings.setdefault("reader", "life-table")
    if any(_PAGE_ADDRESS.search(urlsplit(url).path) and not urlsplit(url).query for url in urls):
        settings["scraped"] = True
    first = fetch(replace(source_from_settings(name, settings), collect=get_each), mirror=mirror)
    if not settings.keys() & {"reader", "value", "lower", "start"}:
        settings["reader"] = _reader_of(first)
    if settings.get("reader") == "table":
        del settings["reader"]
    has_pages = any(is_html(document.content) for document in first)
    if urls and has_pages:
        settings["scraped"] = True
    elif "reader" not in settings:
        settings.pop("scraped", None)
    if has_pages or settings.get("reader") == "recipes":
        return fetch(source_from_settings(name, settings), mirror=mirror, previous=first)
    return first


def _reader_of(documents: Sequence[Document]) -> str:
    if any(_RECIPE_MARKUP.search(document.content) for document in documents):
        return "recipes"
    first = documents[0]
    if first.address.endswith(".xml.gz") or (
        not is_html(first.content) and _LIST_OF_PAGES.search(first.content[:2000])
    ):
        return "recipes"
    return "life-table" if is_life_table(first) else "table"
