"""Reading one group's rows of a large table, with checksums that guard just the bytes that are read."""

import io
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.store.files import Files
from baserate.store.format import DamagedError, checksum
from baserate.store.parquet import open_parquet

BLOCK_BYTES = 1 << 18
_LEAST_BLOCKS = 4
_DIGITS = 32


def blocks_of(content: bytes) -> dict[str, Any] | None:
    """For a manifest: the size of a file, and the start of each block's SHA-256. None if it is quick to read whole."""
    starts = range(0, len(content), BLOCK_BYTES)
    if len(starts) < _LEAST_BLOCKS:
        return None
    digests = [checksum(content[start : start + BLOCK_BYTES])[:_DIGITS] for start in starts]
    return {"bytes": len(content), "block_bytes": BLOCK_BYTES, "sha256": digests}


class CheckedFile(io.RawIOBase):
    """A file of the store that gives only bytes whose block matches its checksum, and otherwise raises `fault()`."""

    def __init__(self, files: Files, key: str, blocks: Mapping[str, Any], fault: Callable[[], DamagedError]) -> None:
        self._size, self._step, self._position = blocks["bytes"], blocks["block_bytes"], 0

        @lru_cache(maxsize=8)
        def block(number: int) -> bytes:
            content = files.read(key, range(number * self._step, (number + 1) * self._step))
            if content is None or checksum(content)[:_DIGITS] != blocks["sha256"][number]:
                raise fault()
            return content

        self._block = block

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        start, step = self._position, self._step
        self._position = stop = self._size if size < 0 else min(start + size, self._size)
        numbers = range(start // step, -(-stop // step))
        return b"".join(self._block(n)[max(start - n * step, 0) : stop - n * step] for n in numbers)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position


class GroupedTable:
    """A table in memory whose rows come group by group."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def __len__(self) -> int:
        return len(self._table)

    def first_row(self) -> pa.Table:
        return self._table.slice(0, 1)

    def rows(self, group: str) -> pa.Table:
        return self._table.slice(*self._spans.get(group, (0, 0)))

    def pieces(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """All rows, a run at a time, with at least those of these columns that the table has."""
        yield self._table

    @cached_property
    def _spans(self) -> dict[str, tuple[int, int]]:
        """Each group's first row and number of rows."""
        tallies = self._table["group"].value_counts()
        counts = tallies.field("counts").to_pylist()
        starts = np.cumsum([0, *counts])[:-1].tolist()
        return dict(zip(tallies.field("values").to_pylist(), zip(starts, counts, strict=True), strict=True))


class GroupedFile:
    """The same of a Parquet file with sorted groups. A row group is read when its rows are first asked for."""

    def __init__(self, file: CheckedFile) -> None:
        self._file = open_parquet(file)
        self._read: dict[int, GroupedTable] = {}
        facts, column = self._file.metadata, self._file.schema.names.index("group")
        found = [facts.row_group(number).column(column).statistics for number in range(facts.num_row_groups)]
        self._firsts = [s.min_raw for s in found if s is not None and s.has_min_max]
        self._lasts = [s.max_raw for s in found if s is not None and s.has_min_max]
        bounds = [bound for pair in zip(self._firsts, self._lasts, strict=True) for bound in pair]
        self._is_indexed = len(self._firsts) == len(found) and bounds == sorted(bounds)

    def __len__(self) -> int:
        return self._file.metadata.num_rows

    def first_row(self) -> pa.Table:
        return self._row_group(0).first_row()

    def rows(self, group: str) -> pa.Table:
        numbers = range(self._file.num_row_groups)
        if self._is_indexed:
            numbers = numbers[bisect_left(self._lasts, group.encode()) : bisect_right(self._firsts, group.encode())]
        return pa.concat_tables([self._row_group(number).rows(group) for number in numbers or [0]])

    def pieces(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        for number in range(self._file.num_row_groups):
            yield self._file.read_row_group(number, columns, use_threads=False)

    def _row_group(self, number: int) -> GroupedTable:
        if number not in self._read:
            self._read[number] = GroupedTable(self._file.read_row_group(number, use_threads=False))
        return self._read[number]
