"""What makes two versions the same: their observations and settings, never page bytes, row order or the clock."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baserate.priors.prior import FITTER_VERSION
from baserate.sources.source import Parsed, Source
from baserate.store.format import VERSION_DIGITS

_ROWS_AT_ONCE = 1 << 16


def inputs_digest(source: Source, parsed: Parsed, origin: str, addresses: Sequence[str]) -> str:
    return digest(
        _rows_digest(parsed),
        parsed.groups.names if parsed.groups else (),
        parsed.observations.population,
        [source.name, parsed.unit or source.unit, source.sampling, source.plateau, source.paper_t, source.settings],
        [source.population, source.licence, source.citation, source.data_as_of],
        origin,
        addresses,
    )


def version_id(inputs: str) -> str:
    return digest(inputs, FITTER_VERSION)[:VERSION_DIGITS]


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def _rows_digest(parsed: Parsed) -> int:
    """The sum of a hash of each row. It ignores their order without the time and memory of a sort."""
    data = parsed.observations
    columns: list[NDArray[Any]] = [data.lower, data.upper, data.weight, data.entry]
    columns += [parsed.groups.codes] if parsed.groups else []
    columns += [] if parsed.started is None else [parsed.started]
    total = 0
    for first in range(0, len(data), _ROWS_AT_ONCE):
        hashes = np.ones(1, dtype=np.uint64)
        for column in columns:
            # Adding 0.0 turns group numbers into floats, and -0.0 into 0.0.
            hashes = _mix(hashes ^ (column[first : first + _ROWS_AT_ONCE] + np.float64(0)).view(np.uint64))
        total += int(hashes.sum())
    return total % 2**64


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64: one to one, and each bit of the input flips about half of the output."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
