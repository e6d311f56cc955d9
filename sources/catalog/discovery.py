"""Completing a new entry from its documents, so that every later refresh reads them in the same way."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from baserate.priors.data.items import Items
from baserate.priors.errors import InputError
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog.entries import Settings, source_from_settings
from baserate.sources.connectors.services import SERVICES
from baserate.sources.fetching import fetch
from baserate.sources.fetching.addresses import is_local
from baserate.sources.formats.html_pages import is_html
from baserate.sources.readers.columns import EACH
from baserate.sources.readers.life_tables import is_life_table
from baserate.sources.readers.settings import fingerprint
from baserate.sources.source import Document, Source, SourceError, get_each

_RECIPE_MARKUP = re.compile(rb"recipeInstructions")
_LIST_OF_PAGES = re.compile(rb"<(urlset|sitemapindex)[\s>]|^\W*(https?://[^\s,]+|[^,\n]*\.html?)\W*$", re.M | re.I)
_PAGE_ADDRESS = re.compile(r"(\.html?|\.php|\.aspx?|/|^/wiki/.*|^)$")


def discover(name: str, given: Settings, mirror: str = "") -> tuple[Source, list[Document], Items]:
    """The source with its reader, unit and as-of settled; its documents; and what they hold."""
    settings = dict(given)
    if "year" in settings and name not in BUILTINS:
        settings.setdefault("reader", "life-table")
    source = source_from_settings(name, settings)
    if source.service and not source.token_env:
        settings |= _usual_login(source)
    if name in BUILTINS or source.service or source.query:
        documents = fetch(source_from_settings(name, settings), mirror=mirror)
    else:
        documents = _fetch_settling(name, settings, mirror)
    if str(settings.get("as_of", EACH)).casefold() != EACH:
        settings["as_of_sha256"] = fingerprint(documents)
    try:
        items = source_from_settings(name, settings).parse(documents)
    except SourceError as error:
        raise InputError(str(error)) from None
    if items.unit and name not in BUILTINS and "reader" not in settings:
        settings["unit"] = items.unit
    return source_from_settings(name, settings), documents, items


def _usual_login(source: Source) -> dict[str, str]:
    """Written into the entry, so that a refresh without that variable fails and does not see less."""
    (address,) = source.addresses
    variable = "" if "@" in urlsplit(address).netloc else SERVICES[source.service].usual_token(address)
    return {"token_env": variable} if variable else {}


def _fetch_settling(name: str, settings: dict[str, Any], mirror: str) -> list[Document]:
    source = source_from_settings(name, settings)
    urls = [urlsplit(address) for address in source.addresses if not is_local(address)]
    is_page = any(_PAGE_ADDRESS.search(url.path) and not url.query for url in urls)
    # No link is followed before it is known what the documents are, and whether robots.txt applies.
    is_known = bool(settings.keys() & {"reader", "value", "lower", "start"})
    follows = is_known and (is_page or source.scraped or not urls)
    source = replace(source, scraped=source.scraped or is_page, collect=source.collect if follows else get_each)
    documents = fetch(source, mirror=mirror)
    reader = settings.pop("reader", "table") if is_known else _reader_of(documents)
    if reader != "table":
        settings["reader"] = reader
    has_pages = any(is_html(document.content) for document in documents)
    if urls and has_pages:
        settings["scraped"] = True
    if not follows and (has_pages or reader == "recipes"):
        return fetch(source_from_settings(name, settings), mirror=mirror, previous=documents)
    return documents


def _reader_of(documents: Sequence[Document]) -> str:
    if any(_RECIPE_MARKUP.search(document.content) for document in documents):
        return "recipes"
    first = documents[0]
    if first.address.endswith(".xml.gz") or (
        not is_html(first.content) and _LIST_OF_PAGES.search(first.content[:2000])
    ):
        return "recipes"
    return "life-table" if is_life_table(first) else "table"
