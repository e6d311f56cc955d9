"""JSON and JSON Lines. A nested key is a column with a dotted name, such as fields.status.name."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.priors.errors import InputError
from baserate.sources.formats.grids import column_of, find_header, missing_column, table_of_rows
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, matching_names, unique_names

# Between values there may be a comment, or the fence around text that was copied from a chat.
_GAP = re.compile(r"(?:\s+|(?://|```).*)*+")
_OPENING = re.compile(r'\{\s*["}]|\[\s*([\[\]{"]|-?[\d.]+\s*[,\]]|null)')


def is_json(text: str) -> bool:
    return bool(_OPENING.match(text, _past_gap(text, 0)))


def _past_gap(text: str, position: int) -> int:
    return gap.end() if (gap := _GAP.match(text, position)) else position


def read_json(address: str, text: str, needs: Sequence[str], notation: Notation) -> list[Table]:
    """A table for each list that has the needed keys."""
    notation = notation.for_typed_numbers()
    try:
        lists = _lists(list(_values(text)))
        tables = {path: _table(address, path, items, needs, notation) for path, items in lists.items() if items}
    except json.JSONDecodeError as error:
        raise InputError(
            f"{address}, line {error.lineno}: the JSON is broken ({error.msg}). Export it again."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{address} is nested too deeply, or has a number too long, to read. Flatten it.") from None
    if not tables or (list(tables) == [""] and len(lists) > 1 and not all(map(tables[""].has, needs))):
        raise InputError(f"{address} has no rows. Export it again.")
    found = {path: table for path, table in tables.items() if all(map(table.has, needs))}
    if not found:
        raise missing_column(address, [table.names for table in tables.values()], needs)
    return [table for path, table in found.items() if path or len(table) > 1] or list(found.values())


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
    if all(isinstance(item, list) for item in items) and (header := find_header(items, needs)):
        skipped = header.first_row
        return table_of_rows(
            place, header, items[skipped:], notation, lambda row: f"{place}, record {skipped + row + 1}"
        )
    records = [_flatten(item) if isinstance(item, dict) else {path or "1": item} for item in items]
    keys = list({key: None for record in records for key in record})
    if len(keys) * len(records) > 100 * sum(map(len, records)):
        # Keys that differ from record to record would make a table that is nearly all gaps.
        keys = [key for need in needs for key in matching_names(keys, need)] or keys[:10]
    data = pa.table([column_of([record.get(key) for record in records]) for key in keys], names=unique_names(keys))
    return Table(place, data, notation, lambda row: f"{place}, record {row + 1}", np.zeros(len(data), dtype=bool))
