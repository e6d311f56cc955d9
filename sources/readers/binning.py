"""A tally of narrow bins, for tables too long to hold row by row."""

import numpy as np
import pyarrow as pa

from baserate.priors import InputError, Observations
from baserate.priors.arrays import Floats, Ints

MOST_BINS = 20_000_000

_KEYS = ["code", "lower", "upper", "entry"]
# Of a float's 52 bits of fraction 11 are kept, which moves a value by at most 2^-12.
_DROPPED_BITS = 41
NOTE = "The rows were binned to fit in memory, which moves no value by more than 0.025%."


def _narrow(values: Floats) -> Floats:
    bits = np.ascontiguousarray(values).view(np.int64)
    return ((bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS << _DROPPED_BITS).view(np.float64)


def _tally(rows: pa.Table) -> pa.Table:
    summed = rows.group_by(_KEYS, use_threads=False).aggregate([("weight", "sum")])
    return summed.rename_columns({"weight_sum": "weight"}).select([*_KEYS, "weight"])


class Bins:
    def __init__(self) -> None:
        self._parts: list[pa.Table] = []
        self._zeros = 0

    def add(self, data: Observations, codes: Ints) -> None:
        columns = [codes, _narrow(data.lower), _narrow(data.upper), _narrow(data.entry), data.weight.copy()]
        self._parts.append(_tally(pa.table(columns, names=[*_KEYS, "weight"])))
        self._zeros += data.zeros
        if sum(map(len, self._parts[1:])) > max(len(self._parts[0]), 500_000):
            self._merge()

    def result(self) -> tuple[Observations, Ints]:
        self._merge()
        codes, lower, upper, entry, weight = (column.to_numpy() for column in self._parts[0].columns)
        return Observations(lower, upper, weight, entry, zeros=self._zeros), codes

    def _merge(self) -> None:
        self._parts = [_tally(pa.concat_tables(self._parts))]
        if len(self._parts[0]) > MOST_BINS:
            raise InputError(
                f"Even in bins the table has more than {MOST_BINS:,} different rows, which is the limit. "
                "Use fewer groups, a coarser --resolution, or a part of it with --where."
            )
