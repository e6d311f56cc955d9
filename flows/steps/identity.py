"""What makes two versions the same: their items and settings, never page bytes, row order or the clock."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from baserate.priors.data.features import LabelLists
from baserate.priors.data.items import Items
from baserate.priors.models.prior import FITTER_VERSION
from baserate.sources.source import Source
from baserate.store.format import VERSION_DIGITS

_ROWS_AT_ONCE = 1 << 16


def inputs_digest(source: Source, items: Items, origin: str, addresses: Sequence[str]) -> str:
    return digest(
        items_digest(items),
        [source.name, items.unit or source.unit, source.sampling, source.plateau, source.paper_t, source.settings],
        [source.population, source.licence, source.citation, source.data_as_of],
        origin,
        addresses,
    )


def version_id(inputs: str) -> str:
    return digest(inputs, FITTER_VERSION)[:VERSION_DIGITS]


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def items_digest(items: Items) -> str:
    """Of all that a prior is built from, whatever the order of the rows."""
    data = items.observations
    columns = {name: getattr(data, name) for name in ("lower", "upper", "weight", "entry")}
    columns |= {
        name: getattr(items, name) for name in ("groups", "started", "keys", "outcomes", "withdrawn", "ages", "limits")
    }
    columns |= {f"feature {name}": feature for name, feature in items.features.items()}
    present = {name: _as_numbers(column) for name, column in columns.items() if column is not None}
    return digest(
        list(present),
        _rows_digest(list(present.values())),
        items.as_of,
        items.data_as_of,
        items.calendar,
        data.population,
    )


def _as_numbers(column: Any) -> NDArray[Any]:
    """A number for each row, which for text is a hash of it."""
    if isinstance(column, np.ndarray):
        return column
    if isinstance(column, pa.Array):
        return _hashes(column.fill_null("").to_numpy(zero_copy_only=False))
    of_labels = np.append(_hashes(np.array(column.names, dtype=object)), np.uint64(0))[column.codes]
    if isinstance(column, LabelLists):
        return np.diff(np.append(np.uint64(0), np.cumsum(of_labels))[column.offsets])
    return of_labels


def _hashes(text: NDArray[np.object_]) -> NDArray[np.uint64]:
    from pandas.util import hash_array

    return hash_array(text, categorize=False)


def _rows_digest(columns: Sequence[NDArray[Any]]) -> int:
    """The sum of a hash of each row. It ignores their order without the time and memory of a sort."""
    total = 0
    for first in range(0, len(columns[0]), _ROWS_AT_ONCE):
        hashes = np.ones(1, dtype=np.uint64)
        for column in columns:
            # Adding 0.0 turns whole numbers into floats, and -0.0 into 0.0.
            hashes = _mix(hashes ^ (column[first : first + _ROWS_AT_ONCE] + np.float64(0)).view(np.uint64))
        total += int(hashes.sum())
    return total % 2**64


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64: one to one, and each bit of the input flips about half of the output."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
