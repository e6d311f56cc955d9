"""JSON and JSON Lines. A nested key is a column with a dotted name, such as fields.status.name."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from baserate.priors.errors import InputError
from baserate.sources.formats.grids import table_of_rows
from baserate.sources.formats.headers import missing_column
from baserate.sources.formats.json_lines import read_json_lines
from baserate.sources.formats.typed_cells import column_of, typed_table
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, name_key, unique_names

# Between values there may be a comment, or the fence around text that was copied from a chat.
_GAP = re.compile(r"(?:\s+|(?://|```).*)*+")
_OPENING = re.compile(r'\{\s*["}]|\[\s*([\[\]{"]|-?[\d.]+\s*[,\]]|null)')


def is_json(content: bytes) -> bool:
    text = content[:200_000].decode(errors="ignore")
    return bool(_OPENING.match(text, _past_gap(text, 0)))


def _past_gap(text: str, position: int) -> int:
    return gap.end() if (gap := _GAP.match(text, position)) else position


def read_json(address: str, content: bytes, needs: Sequence[str], notation: Notation) -> dict[str, Table]:
    """A table for each list in UTF-8 text that has the needed keys, by the path of keys that leads to it."""
    notation = notation.for_typed_numbers()
    if not notation.table and (data := read_json_lines(content, needs)) is not None:
        return {"top": typed_table(address, data, notation, "record")}
    try:
        lists = _lists(list(_values(content.decode())))
        tables = {path: _table(address, path, items, needs, notation) for path, items in lists.items() if items}
    except json.JSONDecodeError as error:
        raise InputError(
            f"{address}, line {error.lineno}: the JSON is broken ({error.msg}). Export it again."
        ) from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError(f"{address} is nested too deeply, or has a number too long, to read. Flatten it.") from None
    if not tables or (list(tables) == [""] and len(lists) > 1 and not all(map(tables[""].has, needs))):
        raise InputError(f"{address} has no rows. Export it again.")
    found = {path or "top": table for path, table in tables.items() if all(map(table.has, needs))}
    if not found:
        raise missing_column(address, [table.names for table in tables.values()], needs)
    return {path: table for path, table in found.items() if path != "top" or len(table) > 1} or found


def _values(text: str) -> Iterator[Any]:
    """One value, one on each line, or an API's pages one after another."""
    decoder, position = json.JSONDecoder(), 0
    while (position := _past_gap(text, position)) < len(text):
        value, position = decoder.raw_decode(text, position)
        yield value


def _lists(values: list[Any]) -> dict[str, list[Any]]:
    """Each way to see rows in the values, by the path of keys that leads to them."""
    top = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if len(values) > 1 and not all(isinstance(item, dict) for item in top):
        return {"": values}
    if len(values) == 1 and isinstance(values[0], dict) and (rows := _rows_of_object(values[0])):
        return {"": rows}
    lists: dict[str, list[Any]] = {"": top}
    for item in top if len(top) == 1 or any(map(_holds_a_list, top[:10])) else ():
        for path, value in _flatten(item).items() if isinstance(item, dict) else ():
            if isinstance(value, list) and (len(top) == 1 or (value and isinstance(value[0], dict))):
                lists.setdefault(path, []).extend(value)
    if len(top) == 1 and len(lists) > 1:
        lists[""] = lists.pop("")  # One object is more likely a wrapper than a row.
    return lists


def _holds_a_list(item: Any) -> bool:
    return isinstance(item, dict) and any(isinstance(value, list) for value in _flatten(item).values())


def _rows_of_object(whole: dict[str, Any]) -> list[Any]:
    """The layouts of data frames: a list for each column, names beside rows, or objects keyed by row."""
    parts = list(whole.values())
    names, rows = whole.get("columns"), whole.get("data", whole.get("rows"))
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [names, *rows]
    are_plain_lists = all(
        isinstance(part, list) and not any(isinstance(x, dict | list) for x in part) for part in parts
    )
    if are_plain_lists and len(set(map(len, parts))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    if not parts or not all(isinstance(part, dict) for part in parts):
        return []
    if all(key.isdigit() for key in parts[0]):
        return [{name: column.get(key) for name, column in whole.items()} for key in parts[0]]
    return parts if len(parts) > 2 and parts[0].keys() & parts[1].keys() else []


def _flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(_flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def _table(address: str, path: str, items: list[Any], needs: Sequence[str], notation: Notation) -> Table:
    place = f"{address}, {path}" if path else address
    are_lists = all(isinstance(item, list) for item in items)
    if are_lists and (table := table_of_rows(place, items, needs, notation, "record")) is not None:
        return table
    records = [item if isinstance(item, dict) else {path or "1": item} for item in items]
    columns = dict(_columns(records, "", needs))
    return typed_table(place, pa.table(list(columns.values()), names=unique_names(list(columns))), notation, "record")


def _columns(records: list[dict[str, Any]], prefix: str, needs: Sequence[str]) -> Iterator[tuple[str, pa.Array]]:
    """A column for each key. A key that holds objects gives theirs, and one of its own only if that is needed."""
    keys, wanted = list(dict.fromkeys(chain.from_iterable(records))), list(map(name_key, needs))
    if len(keys) > 100 and len(keys) * len(records) > 100 * sum(map(len, records)):
        # Keys that differ from record to record would make a table that is nearly all gaps.
        keys = [
            key for key in keys if any(f"{need}.".startswith(name_key(f"{prefix}{key}.")) for need in wanted)
        ] or keys[:10]
    nothing: dict[str, Any] = {}
    for key in keys:
        name, cells = prefix + key, [record.get(key) for record in records]
        kinds = set(map(type, cells))
        if dict not in kinds or name_key(name) in wanted:
            yield name, column_of(cells)
        if dict in kinds:
            yield from _columns([cell if type(cell) is dict else nothing for cell in cells], f"{name}.", needs)
        elif kinds <= {type(None), list}:  # A key of the objects in a list, such as labels.name, gives a list.
            for need in needs:
                if name_key(need).startswith(name_key(f"{name}.")):
                    yield need, column_of([_values_at(cell or [], name, need) for cell in cells])


def _values_at(parts: list[Any], name: str, need: str) -> list[Any]:
    objects = (_flatten(part, f"{name}.") for part in parts if isinstance(part, dict))
    return [value for flat in objects for key, value in flat.items() if name_key(key) == name_key(need)]
