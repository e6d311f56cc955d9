"""Which rows meet a parsed condition."""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.errors import InputError
from baserate.sources.values.amounts import read_amounts
from baserate.sources.values.cells import Cells, fold
from baserate.sources.values.column_names import unit_in_name
from baserate.sources.values.conditions import Condition, Test, Token, parse_condition
from baserate.sources.values.placeholders import without_missing
from baserate.sources.values.relative import time_back
from baserate.sources.values.table import Table
from baserate.sources.values.times import read_time, read_times
from baserate.sources.values.units import Amount, read_amount, seconds_in

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_JSON = re.compile(r'\[?[{\[]"')
_NAMING_KEY = re.compile(r"(?i)(?:name|title|value|login|key|label)$")
_DATE = re.compile(r"\d+[-/. ]\w+[-/. ]+\d+|[A-Za-z]{3,} \d+,? \d{4}")


class Selection(NamedTuple):
    holds: Bools
    unreadable: Bools
    """The cell that decides the row could not be read."""


def rows_meeting(table: Table, condition: str) -> Table:
    """The rows that meet a condition, written as for --where."""
    notes = list(table.notes)
    kept = table.take(np.flatnonzero(select(table, parse_condition(condition), notes).holds))
    return replace(kept, notes=tuple(notes))


def select(table: Table, condition: Condition, notes: list[str]) -> Selection:
    """Appends to `notes` what suggests that the condition is mistyped."""
    if isinstance(condition, Test):
        return _test(table, condition, notes)
    parts = [select(table, part, notes) for part in condition.parts]
    surely = [part.holds for part in parts]
    possibly = [part.holds | part.unreadable for part in parts]
    if condition.operator == "not":
        return Selection(~possibly[0], parts[0].unreadable)
    combine = np.all if condition.operator == "and" else np.any
    holds = combine(surely, axis=0)
    return Selection(holds, combine(possibly, axis=0) & ~holds)


def _test(table: Table, test: Test, notes: list[str]) -> Selection:
    cells, nowhere = table.gathered(test.column), np.zeros(len(table), dtype=bool)
    if test.operator == "flag":
        flags = cells.flags()
        return Selection(flags == 1, np.isnan(flags))
    if test.operator == "empty":
        return Selection(without_missing(cells, table.notation).missing, nowhere)
    if test.operator == "contains":
        part = fold(test.values[0].text)
        return Selection(_any_label(cells, lambda label: part in fold(label)), nowhere)
    if test.operator == "in":
        return Selection(_is_in(table, cells, test.values, notes), nowhere)
    left, right, unreadable = _comparable(table, cells, test.values[0])
    return Selection(_ORDERINGS[test.operator](left, right), unreadable)


def _any_label(cells: Cells, holds: Callable[[str], bool]) -> Bools:
    """A list passes a test if one of its labels does."""
    words, codes = cells.spellings
    return np.array([any(map(holds, _labels(word))) for word in words], bool)[codes]


def _labels(word: str) -> list[str]:
    """What names each part of a list or an object in JSON. Any other cell is its own label."""
    with suppress(ValueError, RecursionError):
        if _JSON.match(word):
            parts = json.loads(word if word.startswith("[") else f"[{word}]")
            objects = (part if isinstance(part, dict) else {"value": part} for part in parts)
            return [str(each[key]) for each in objects for key in each if _NAMING_KEY.search(key)] or [word]
    return [word]


def _is_in(table: Table, cells: Cells, values: tuple[Token, ...], notes: list[str]) -> Bools:
    words, codes = cells.spellings
    keys = np.array([_equality_key(word) for word in words], dtype=object)
    texts = np.array([_text_key(word) for word in words], dtype=object)
    holds = np.zeros(len(cells), dtype=bool)
    for value in values:
        # In quotes, '1.10' is a version and not the number 1.1.
        equal = texts == _text_key(value.text) if value.kind == "text" else keys == _equality_key(value.text)
        if value.kind == "name" or (not equal.any() and value.kind == "word" and table.has(value.text)):
            others, other_codes = table.cells(value.text).spellings
            holds |= keys[codes] == np.array([_equality_key(word) for word in others], dtype=object)[other_codes]
        elif value.kind == "word" and not equal.any() and value.text.lower() in ("null", "none", "empty"):
            holds |= cells.missing
        elif value.text.lower() in ("true", "false"):
            holds |= cells.flags() == (value.text.lower() == "true")
        elif equal.any():
            holds |= equal[codes]
        elif any(map(_JSON.match, words)) and (listed := _any_label(cells, partial(_is_same, value.text))).any():
            holds |= listed
        elif value.text:
            nearest = get_close_matches(value.text, words[:1000], n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            notes.append(f"No row has {value.text!r} in {cells.name!r}.{hint}")
    return holds


def _is_same(first: str, second: str) -> bool:
    return _text_key(first) == _text_key(second)


def _text_key(text: str) -> str:
    return fold(text).removesuffix(".")


def _equality_key(text: str) -> str:
    """Also equal for 2.5, 2.50 and 2,5."""
    folded = _text_key(text)
    if number := re.fullmatch(r"(-?\d+)(?:\.(\d+)|,(\d\d?))", folded):
        return f"{number[1]}.{number[2] or number[3]}".rstrip("0").removesuffix(".")
    return folded


def _comparable(table: Table, cells: Cells, value: Token) -> tuple[Floats, Floats | float, Bools]:
    """Both sides of <, <=, > or >= as numbers on one scale."""
    if _DATE.match(value.text) and value.kind != "name":
        (times,) = read_times([cells], table.notation)
        return times.seconds, read_time(value.text, "--where", table.notation, times.kind), times.unreadable
    if value.kind != "name" and (back := time_back(value.text)) is not None:
        (times,) = read_times([cells], table.notation)
        if times.kind != "numbers" and (times.unreadable.sum() <= np.isfinite(times.seconds).sum()):
            # A table of amounts has no time of its own, so the column's latest stands in.
            now = np.nanmax(times.seconds, initial=-np.inf) if table.exported_at is None else table.exported_at
            return times.seconds, now - back, times.unreadable
    amount = None if value.kind == "name" else read_amount(value.text, clock=table.notation.clock)
    if amount:
        return _against_amount(table, cells, amount)
    if not table.has(value.text):
        raise InputError(f"Cannot compare {cells.name!r} with {value.text!r}. Give a number, a date or a column.")
    first, second = read_times([cells, table.cells(value.text)], table.notation)
    return first.seconds, second.seconds, first.unreadable | second.unreadable


def _against_amount(table: Table, cells: Cells, amount: Amount) -> tuple[Floats, float, Bools]:
    amounts, unit = read_amounts(cells, table.notation), unit_in_name(cells.name, table.names)
    if amount.is_time and (seconds_in(unit) or not (amounts.lower[~amounts.is_time] > 0).any()):
        return amounts.in_unit(cells, "seconds", unit)[0], amount.value, amounts.unreadable
    if amount.is_time:
        raise InputError(f"{cells.name!r} holds plain numbers, so compare it with a plain number.")
    if amounts.is_time.any() and not unit and amount.value:
        raise InputError(f"{cells.name!r} holds lengths of time, so compare it with one, like 90s or 2h.")
    return amounts.in_unit(cells, unit or "seconds", unit)[0], amount.value, amounts.unreadable
