"""Finding the column that tells one item from another."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.sources.values.cells import Cells, matches, to_numpy
from baserate.sources.values.table import Table

_THINGS = "issue|ticket|case|incident|job|run|task|order|build|request|item"
_NAMES = (
    rf"^(?:{_THINGS})? ?key$",
    rf"^(?:{_THINGS})? ?(?:id|number|no|nr|num)$",
    rf"\b(?:key|id|iid|uuid|guid|number|no|nr|num|ref|reference)$|^(?:{_THINGS})$",
)
"""The names that keys have, the surest first."""
_SHAPED, _UNNAMED = len(_NAMES), len(_NAMES) + 1
_IDENTIFIER = r"^(?:[A-Za-z][\w.]*[-_#/]?\d+|#\d+|[0-9a-fA-F]{8}[-0-9a-fA-F]{4,})$"
_TIME = r"^\d{1,4}[-/. ]\w{1,9}[-/. ]+\d{1,4}\b|\d:\d\d"
_SAMPLE = 5_000
_MOST_BLANK = 0.01
_MOST_CORRECTED = 0.05
"""The share of repeated keys whose start may differ, as where it was corrected between two exports."""
_MOST_REOPENED = 0.25
"""Where more of a file's repeated values have several ends, they name batches of items, such as the jobs of a run."""
_MANY_REPEATS = 0.05
_LEAST_STARTS = 20


@dataclass(frozen=True)
class Key:
    name: str
    text: pa.Array | None
    """Null where the cell is empty. None for items that are told apart by their starts alone."""
    codes: Ints
    """Each row's item, numbered from 0. A row with an empty cell is an item of its own."""

    @property
    def repeats(self) -> int:
        return len(self.codes) - int(self.codes.max()) - 1


def key_of(cells: Cells) -> Key:
    text = pc.if_else(cells.missing, None, cells.text) if cells.missing.any() else cells.text
    encoded = text.dictionary_encode()
    codes = to_numpy(encoded.indices.fill_null(0)).astype(np.intp)
    codes[cells.missing] = len(encoded.dictionary) + np.arange(cells.missing.sum())
    return Key(cells.name, text, codes)


def find_key(table: Table, taken: Collection[str], start: Floats, end: Floats, files: Ints) -> Key | None:
    """The column, not itself a time, whose repeated values have the same start, and which has a value for each start.

    Where several qualify, one that often repeats beats one that numbers the rows, and then the name decides.
    """
    rows = rows_of_some_starts(start, _SAMPLE / len(start))
    sample = table.take(rows)
    ranked: list[tuple[bool, int, int, str]] = []
    for name in table.names:
        if name not in taken and (cells := _plain_cells(sample, name)):
            key, rank = key_of(cells), _rank(cells)
            if _identifies(key, rank, start[rows], end[rows], files[rows]):
                ranked.append((not _often_repeats(key), rank, len(ranked), name))
    for _, rank, _, name in sorted(ranked):
        key = key_of(Cells(name, _array(table, name), table.locate))
        if _identifies(key, rank, start, end, files):
            return key
    return _starts_as_key(start, end, files)


def find_key_of_amounts(table: Table, taken: Collection[str], measured: Cells, files: Ints) -> Key | None:
    """With no start to go by: a column named as a key, which repeats only between files, with the same amount."""
    ranks = {name: _rank_of_name(name) for name in table.names if name not in taken}
    for name in sorted((name for name in ranks if ranks[name] < _SHAPED), key=ranks.__getitem__):
        if not (cells := _plain_cells(table, name)):
            continue
        key = key_of(cells)
        if not key.repeats or (
            not repeats_in_a_file(key.codes, files) and _share_varying(key.codes, key_of(measured).codes) <= 0.5
        ):
            return key
    return None


def repeats_in_a_file(codes: Ints, files: Ints) -> bool:
    pairs = np.sort(codes * (files.max() + 1) + files)
    return bool((pairs[1:] == pairs[:-1]).any())


def varies(codes: Ints, values: np.ndarray) -> Bools:
    """For each item, whether its rows hold different values."""
    any_one = np.zeros(codes.max() + 1, values.dtype)
    any_one[codes] = values
    return np.bincount(codes, values != any_one[codes]) > 0


def _share_varying(codes: Ints, values: np.ndarray) -> float:
    """Of the items that have several rows."""
    return float(varies(codes, values).sum() / max((np.bincount(codes) > 1).sum(), 1))


def rows_of_some_starts(start: Floats, share: float) -> Ints:
    """About this share of the rows, chosen by their starts so that an item's rows stay together."""
    scattered = (np.nan_to_num(start).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(40)
    rows = np.flatnonzero(scattered < 2**24 * share)
    wanted = min(int(share * len(start)) + 1, len(start))
    return rows if len(rows) > wanted // 10 else np.arange(wanted)


def _array(table: Table, name: str) -> pa.Array:
    array = table.data[name].combine_chunks()
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def _plain_cells(table: Table, name: str) -> Cells | None:
    """Of a column of text or whole numbers that is nearly always filled."""
    cells = Cells(name, _array(table, name), table.locate)
    if pa.types.is_string(cells.array.type) or pa.types.is_large_string(cells.array.type) or cells.is_numeric:
        head = cells.text[:200]
        if matches(head, r"^-?\d*[.,]\d*[1-9]\d*$").mean() < 0.5 and cells.missing.mean() <= _MOST_BLANK:
            return cells if _rank_of_name(name) < _SHAPED or matches(head, _TIME).mean() < 0.5 else None
    return None


def is_named_as_key(name: str) -> bool:
    return _rank_of_name(name) < _SHAPED


def _rank_of_name(name: str) -> int:
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
    return next((rank for rank, pattern in enumerate(_NAMES) if re.search(pattern, words)), _UNNAMED)


def _rank(cells: Cells) -> int:
    rank = _rank_of_name(cells.name)
    return _SHAPED if rank == _UNNAMED and matches(cells.text[:200], _IDENTIFIER).mean() > 0.9 else rank


def _often_repeats(key: Key) -> bool:
    return key.repeats >= _MANY_REPEATS * len(key.codes)


def _identifies(key: Key, rank: int, start: Floats, end: Floats, files: Ints) -> bool:
    if not key.repeats:
        return rank < _UNNAMED
    known = ~np.isnan(start)
    if not known.any():
        return False
    codes, starts = key.codes[known], len(np.unique(start[known]))
    if rank == _UNNAMED and not (_often_repeats(key) and starts >= _LEAST_STARTS):
        return False
    tolerance = _MOST_CORRECTED if rank < _UNNAMED else 0.0
    if _share_varying(codes, start[known]) > tolerance or key.codes.max() + 1 < starts * (1 - tolerance):
        return False
    in_file = np.unique(key.codes * (files.max() + 1) + files, return_inverse=True)[1]
    ended, repeated = ~np.isnan(end), (np.bincount(in_file) > 1).sum()
    return not ended.any() or varies(in_file[ended], end[ended]).sum() <= _MOST_REOPENED * repeated


def _starts_as_key(start: Floats, end: Floats, files: Ints) -> Key | None:
    """Starts that hardly repeat within a file, yet often do between files, show exports that overlap."""
    if not files.any() or np.isnan(start).mean() > _MOST_BLANK:
        return None
    moments = np.unique(start, return_inverse=True, equal_nan=False)[1]
    pairs = moments * (files.max() + 1) + files
    order = np.argsort(pairs, kind="stable")
    place = np.empty(len(start), np.intp)
    place[order] = np.arange(len(start)) - np.searchsorted(pairs[order], pairs[order])
    key = Key("", None, np.unique(moments * (place.max() + 1) + place, return_inverse=True)[1])
    # By chance, starts coincide between files at most (files - 1) times as often as within them.
    by_chance = (np.count_nonzero(place) + 1) * files.max()
    if (place > 0).mean() >= 0.1 or key.repeats <= max(4 * by_chance, _LEAST_STARTS):
        return None
    ended = ~np.isnan(end)
    return key if ended.any() and _share_varying(key.codes[ended], end[ended]) <= _MOST_CORRECTED else None
