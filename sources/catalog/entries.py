"""From one entry of the catalogue to a source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from datetime import date, timedelta
from functools import partial
from os import PathLike, fspath
from typing import Any

import numpy as np

from baserate.priors.data.items import Items
from baserate.priors.errors import InputError, unknown_name
from baserate.sources.builtin import BUILTINS
from baserate.sources.connectors.queries import check_query, collect_query
from baserate.sources.connectors.services import Settings, collect_items, parse_items, service_of, with_defaults
from baserate.sources.fetching.addresses import redact
from baserate.sources.formats.html_pages import follow_next_pages
from baserate.sources.readers.columns import NONE, Columns
from baserate.sources.readers.history import without_history
from baserate.sources.readers.life_tables import parse_life_table
from baserate.sources.readers.recipes import collect_recipes, parse_recipes
from baserate.sources.readers.settings import options_for, options_in
from baserate.sources.readers.tables import parse_table
from baserate.sources.source import Document, Source, get_each
from baserate.sources.values.notation import Notation
from baserate.sources.values.units import unit_name

DESCRIPTIONS = ("population", "licence", "citation")
_SOURCE_KEYS = (*DESCRIPTIONS, "data_as_of", "sampling", "plateau", "half_life", "scraped", "token_env")
_FETCH_KEYS = ("one_page", "service", "query")
_TABLE_KEYS = (*(option.name for kind in (Columns, Notation) for option in fields(kind)), "as_of_sha256", *_FETCH_KEYS)
_KEYS_OF_READER = {"table": _TABLE_KEYS, "life-table": ("year", "unit"), "recipes": ("unit",)}
_UNIT_OF_READER = {"life-table": "years", "recipes": "minutes"}
_TYPES: dict[str, tuple[type, ...]] = dict.fromkeys(("plateau", "scraped", "one_page"), (bool,))
_TYPES |= {"resolution": (float, int), "year": (int,), "address": (str, list)}
_TYPES |= {option.name: (bool,) for option in fields(Columns) if option.default is False}
_TYPES |= {option.name: (str, list) for option in (*fields(Columns), *fields(Notation)) if option.default == ()}
_EXAMPLE_OF_TYPE = {bool: "true or false", float: "a number", int: "a whole number", str: "text in quotes"}


def settings_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a command or a function as the catalogue holds them, without those that were not given."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.datetime64):
            return str(value.astype("datetime64[us]"))
        if isinstance(value, timedelta):
            return f"{value.total_seconds()}s"
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, PathLike):
            return fspath(value)
        if isinstance(value, Iterable) and not isinstance(value, str):
            values = list(map(str, value))
            return values[0] if len(values) == 1 else values
        return value.item() if isinstance(value, np.generic) else value

    return {key: given for key, value in options.items() if (given := plain(value)) not in (None, "", [])}


def source_from_settings(name: str, settings: Settings) -> Source:
    """A source of the user's; or, under a built-in's name, that built-in with the given changes."""
    settings = _checked(name, settings)
    changes = {key: settings[key] for key in _SOURCE_KEYS if key in settings}
    public = dict(settings)
    if address := settings.get("address"):
        changes["addresses"] = (address,) if isinstance(address, str) else tuple(address)
        public["address"] = redact(address) if isinstance(address, str) else list(map(redact, address))
    if name in BUILTINS:
        builtin = BUILTINS[name]
        # The built-in's date is that of the edition it names.
        changes.setdefault("data_as_of", "" if address else builtin.data_as_of)
        return replace(builtin, **changes, settings=public)
    reader = settings.get("reader", "table")
    if reader == "table":
        return _table_source(name, public, changes)
    if reader == "life-table":
        parse, collect = partial(parse_life_table, year=settings.get("year")), get_each
    else:
        parse, collect = partial(parse_recipes), collect_recipes
    defaults = {"scraped": reader == "recipes"}
    return Source(name, _UNIT_OF_READER[reader], parse=parse, collect=collect, settings=public, **defaults | changes)


def _table_source(name: str, settings: Settings, given: Mapping[str, Any]) -> Source:
    """A table in files or pages, a query's result, or a service's items. `given` holds fields of the source."""
    if service := service_of(settings):
        settings = with_defaults(service, settings)
    options_in(settings)
    unit = unit_name(settings.get("unit", ""))
    source = Source(name, unit, parse=partial(_parse_table, settings), settings=settings, **given)
    if service:
        return replace(
            source,
            addresses=tuple(map(service.api_address, source.addresses)),
            collect=partial(collect_items, service, settings),
            parse=partial(parse_items, settings),
            service=service.name,
        )
    if query := settings.get("query"):
        return replace(source, collect=partial(collect_query, query), query=query)
    return source if settings.get("one_page") else replace(source, collect=follow_next_pages, follows_pages=True)


def _parse_table(settings: Settings, documents: Sequence[Document]) -> Items:
    if query := settings.get("query"):
        check_query(query, without_history(documents))
    columns, notation, notes = options_for(settings, documents)
    items = parse_table(documents, columns, notation)
    return replace(items, notes=(*notes, *items.notes))


def _checked(name: str, settings: Settings) -> dict[str, Any]:
    checked = {key.replace("-", "_"): _typed(key.replace("-", "_"), value) for key, value in settings.items()}
    reader = checked.get("reader", "table")
    if reader not in _KEYS_OF_READER:
        raise unknown_name("reader", reader, _KEYS_OF_READER)
    known = ["address", *_SOURCE_KEYS, *(() if name in BUILTINS else ("reader", *_KEYS_OF_READER[reader]))]
    for key in checked.keys() - known:
        if name in BUILTINS and key in (*_TABLE_KEYS, "reader", "year"):
            raise InputError(f"{name} is a built-in data set, which takes no {key!r}. Give your own another name.")
        raise unknown_name(f"{reader} setting", key, known)
    if name not in BUILTINS and not checked.get("address"):
        raise InputError('There is no address. Give a file, glob or URL, like address = "export.csv".')
    if checked.get("sampling", "survival") not in ("survival", "uniform"):
        raise unknown_name("sampling rule", checked["sampling"], ("survival", "uniform"))
    if (unit := _UNIT_OF_READER.get(reader)) and unit_name(checked.get("unit", unit)) != unit:
        raise InputError(f"The {reader} reader gives {unit}, not {checked['unit']}. Leave the unit out.")
    together = [f"--{key.replace('_', '-')}" for key in _FETCH_KEYS if checked.get(key) not in (None, False, NONE)]
    if len(together) > 1:
        raise InputError(f"{' and '.join(together)} do not go together. Give one of them.")
    if not checked.get("token_env", "NAME").isidentifier():
        raise InputError("token_env takes the name of an environment variable, never the token itself.")
    return checked


def _typed(key: str, value: Any) -> Any:
    types = _TYPES.get(key, (str,))
    if key == "missing" and isinstance(value, list):
        return list(map(str, value))
    if types[0] is str and (isinstance(value, date) or type(value) in (int, float)):
        return str(value)
    if type(value) not in types or (isinstance(value, list) and not all(isinstance(item, str) for item in value)):
        raise InputError(f"{key} must be {_EXAMPLE_OF_TYPE[types[0]]}.")
    return value
