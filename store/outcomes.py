"""The ways of ending as a Parquet table, and back."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.models.endings import Endings
from baserate.priors.models.group_prior import GroupPrior

OUTCOME_TABLE = "outcomes"


def outcome_table(name: str, parts: Mapping[str, GroupPrior], endings: Mapping[str, Endings]) -> pa.Table:
    """For each group and outcome, a row for each bin of the total. The last, up to inf, has the chance in the end."""
    blocks = [_rows(group, part, endings[group]) for group, part in parts.items()]
    columns = {column: np.concatenate([block[column] for block in blocks]) for column in blocks[0]}
    return pa.table({"name": pa.repeat(name, len(columns["group"]))} | columns)


def _rows(group: str, part: GroupPrior, endings: Endings) -> dict[str, np.ndarray]:
    assert part.served
    ways, totals = len(endings.names), np.append(endings.edges, np.inf)
    return {
        "group": np.full(ways * len(totals), group, object),
        "outcome": np.repeat(np.array(endings.names, object), len(totals)),
        "n": np.repeat(endings.counts, len(totals)),
        "by_time": np.tile(totals, ways),
        "chance_by_time": endings.chances_by_edges(part.served.curve).ravel(),
        "share_of_endings": endings.shares.ravel(),
        "extrapolated": np.tile(totals > part.seen[1], ways),
    }


class StoredEndings(Mapping[str, Endings]):
    """By group, with all rows together under ""."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    @cached_property
    def _codes(self) -> tuple[dict[str, int], np.ndarray]:
        encoded = pc.dictionary_encode(self._table["group"].combine_chunks())
        return {name: code for code, name in enumerate(encoded.dictionary.to_pylist())}, np.from_dlpack(encoded.indices)

    def __getitem__(self, group: str) -> Endings:
        code_of, codes = self._codes
        first, end = np.searchsorted(codes, np.array([code_of[group], code_of[group] + 1], codes.dtype)).tolist()
        rows = self._table.slice(first, end - first).to_pydict()
        names = tuple(dict.fromkeys(rows["outcome"]))
        counts, totals, shares = (np.reshape(rows[c], (len(names), -1)) for c in ("n", "by_time", "share_of_endings"))
        return Endings(names, counts[:, 0], totals[0, :-1], shares)

    def __iter__(self) -> Iterator[str]:
        return iter(self._codes[0])

    def __len__(self) -> int:
        return len(self._codes[0])
