"""Baking times from recipe pages with schema.org markup."""

from __future__ import annotations

import html
import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.fetching import limits
from baserate.sources.fetching.addresses import is_local
from baserate.sources.formats.html_pages import is_html, parse_page, visible_text
from baserate.sources.formats.text import decode
from baserate.sources.formats.unpacking import unpack
from baserate.sources.readers.baking_times import baking_minutes
from baserate.sources.readers.cake_names import is_another_kind, is_savoury_cake, names_a_cake
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Get, SourceError, UnavailableError

_SITEMAP = re.compile(r"\s*<[^\0]{0,2000}?(urlset|sitemapindex)[\s>]")
# A pattern, where an XML parser would expand entities.
_LOCATION = re.compile(r"<loc>\s*(?:<!\[CDATA\[([^\]<]*)\]\]>\s*|([^<\s][^<]*))</loc>")
_LISTED = re.compile(r"https?://\S+|.*\.html?", re.IGNORECASE)
_RECIPE_TYPE = re.compile(r"\bRecipe\b", re.IGNORECASE)
_LONGEST_STEP = 20_000


@dataclass(frozen=True)
class Recipe:
    name: str
    steps: tuple[str, ...]


def collect_recipes(get: Get, addresses: Sequence[str]) -> list[Document]:
    """The pages at the addresses, and those that any sitemap or list among them names. A lost page is kept as empty."""
    pages, seen = [], set(addresses)
    ahead: deque[tuple[str, Document | None]] = deque((address, None) for address in addresses)
    while ahead:
        address, found_in = ahead.popleft()
        try:
            document = get(address, found_in)
        except UnavailableError:
            if not found_in:
                raise
            document = Document(found_in.address, b"")
        links = dict.fromkeys(_links(document))
        if not links:
            pages.append(document)
        ahead.extend((link, document) for link in links if link not in seen)
        seen.update(links)
        if links:
            limits.check_crawl(sum(not is_local(link) for link in seen), 0, document.address)
    return pages


def _links(document: Document) -> list[str]:
    if is_html(document.content):
        return []
    text = decode(unpack(document)[0].content)
    if _SITEMAP.match(text):
        return [(literal or html.unescape(escaped)).strip() for literal, escaped in _LOCATION.findall(text)]
    lines = [line.strip().strip('"') for line in text.splitlines() if not line.lstrip().startswith("#")]
    links = [line for line in lines if _LISTED.fullmatch(line)]
    # A list may have a title or a header; other text merely mentions an address.
    return links if 2 * len(links) >= sum(map(bool, lines)) else []


def parse_recipes(documents: Sequence[Document]) -> Items:
    """One baking time for each page, from its instructions: `cookTime` is too often missing, zero or wrong."""
    if not documents:
        raise SourceError("The sitemaps and lists name no page. Give one that does, or a folder of pages.")
    recipes = [read_recipe(document.content) for document in documents]
    names = [recipe.name if recipe else "" for recipe in recipes]
    times = [recipe and baking_minutes(recipe.steps) for recipe in recipes]
    first = {recipe: page for page, recipe in reversed(list(enumerate(recipes)))}
    others = f" (and {len(documents) - 1:,} more)" if len(documents) > 1 else ""
    sieve = Sieve(documents[0].address + others, len(documents))
    sieve.drop("page missing or closed to crawlers", [not document.content for document in documents])
    sieve.drop("no schema.org Recipe", [recipe is None for recipe in recipes])
    sieve.drop("the same recipe again", [first[recipe] != page for page, recipe in enumerate(recipes)])
    sieve.drop("no baking time in the instructions", [not time for time in times])
    # Cake pops would blur a collection of cakes, but a collection of cookies is no mistake.
    mostly_cakes = sieve.remaining([names_a_cake(name) for name in names]).mean() > 0.5
    sieve.drop("not an oven-baked cake", list(map(is_another_kind if mostly_cakes else is_savoury_cake, names)))
    bounds = sieve.remaining([time or (0, 0) for time in times])
    return sieve.parsed(Observations.from_intervals(bounds[:, 0], bounds[:, 1]), unit="minutes")


def read_recipe(content: bytes) -> Recipe | None:
    """The page's first recipe that has instructions, as JSON-LD, microdata or RDFa."""
    return next((recipe for read in (_json_ld, _microdata) for recipe in read(content) if recipe.steps), None)


def _json_ld(content: bytes) -> Iterator[Recipe]:
    for script in parse_page(content, only=["script"]).find_all("script", type=re.compile(r"ld\+json", re.I)):
        # One broken block must not hide the others. Sites wrap blocks in comments and leave stray commas.
        text = re.sub(r",\s*(?=[\]}])", "", script.get_text())
        if start := re.search(r"\{|\[\s*\{", text):
            with suppress(ValueError, RecursionError):
                tree, _ = json.JSONDecoder(strict=False).raw_decode(text, start.start())
                for item in _objects(tree):
                    if _RECIPE_TYPE.search(str(item.get("@type"))):
                        name = " ".join(_texts(item.get("name") or item.get("headline")))
                        yield Recipe(name, tuple(_texts(item.get("recipeInstructions"))))


def _objects(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _objects(branch)


def _texts(node: Any) -> Iterator[str]:
    """Instructions are text, a list, HowToSteps, or HowToSections of those."""
    if isinstance(node, list):
        for item in node:
            yield from _texts(item)
    elif isinstance(node, dict):
        keys = ("itemListElement", "item", "text", "description", "name")
        yield from _texts(next((node[key] for key in keys if node.get(key)), None))
    elif isinstance(node, str):
        # Many sites escape twice.
        text = html.unescape(html.unescape(node[:_LONGEST_STEP]))
        text = re.sub(r"</?[a-zA-Z][^<>]*>", "", re.sub(r"</(p|li|div)>|<br ?/?>", "\n", text)).strip()
        if text:
            yield text


def _microdata(content: bytes) -> Iterator[Recipe]:
    if b"recipeInstructions" not in content:
        return
    for scope in parse_page(content).select("[itemtype*=Recipe], [typeof*=Recipe]")[:1]:
        steps = scope.select("[itemprop~=recipeInstructions], [property$=recipeInstructions]")
        # Authors and reviews have names too, in scopes of their own.
        names = [
            tag
            for tag in scope.select("[itemprop~=name], [property$=name]")
            if tag.find_parent(lambda above: above.has_attr("itemscope") or above.has_attr("typeof")) in (scope, None)
        ]
        texts = [str(tag.get("content") or visible_text(tag))[:_LONGEST_STEP] for tag in [*names[:1], *steps]]
        yield Recipe(texts.pop(0) if names else "", tuple(filter(None, texts)))
