"""The count of rows left out, by reason, and the notes on how a table was read."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from baserate.priors.arrays import Bools
from baserate.priors.errors import InputError

if TYPE_CHECKING:
    from baserate.sources.values.cells import Cells

_EXAMPLES = 3


@dataclass
class Ledger:
    """Counts each row that is left out under the first reason that applies to it."""

    dropped: Counter[str] = field(default_factory=Counter)
    faults: dict[str, list[str]] = field(default_factory=dict)
    """Examples, for each reason that is a fault in the file."""
    notes: list[str] = field(default_factory=list)
    hint: str = ""
    """Said last, if the faults stop the run."""
    _shapes: dict[tuple[str, str], str] = field(default_factory=dict)
    """For a column and a shape such as 9-9:9, the first unreadable cell that has it."""
    _bias: str = ""
    """Why leaving out the faulty rows, however few, would bias the forecasts."""

    @property
    def unreadable(self) -> int:
        return sum(self.dropped[reason] for reason in self.faults)

    def drop(self, keep: Bools, rows: Bools, reason: str, cite: Callable[[int], str] | None = None) -> None:
        """Takes `rows` out of `keep`. With `cite`, they are faults and some are shown."""
        found = (keep & rows).nonzero()[0]
        if len(found):
            keep[found] = False
            self.dropped[reason] += len(found)
            if cite:
                examples = self.faults.setdefault(reason, [])
                examples += [cite(int(row)) for row in found[: _EXAMPLES - len(examples)]]

    def drop_unreadable(self, keep: Bools, rows: Bools, reason: str, cells: Cells) -> None:
        """As `drop`. Cells with digits in one shape are a spelling, not slips, and may be just the longest items."""
        found = np.flatnonzero(keep & rows)
        self.drop(keep, rows, reason, cells.cite)
        if self._bias or not len(found):
            return
        # The built-ins count their rows here too, and every command imports them.
        import pyarrow.compute as pc

        from baserate.sources.values.cells import distinct, matches

        text = cells.text.take(found)
        # A spreadsheet's #DIV/0! holds no number, but its ##### hides one that is too long for the column.
        has_digits = matches(text, r"^[^#]*\d|^#{3,}$")
        shapes = pc.replace_substring_regex(
            pc.replace_substring_regex(text.filter(has_digits), r"\d+", "9"), r"\pL+", "a"
        )
        names, codes = distinct(shapes)
        for row, code in zip(found[has_digits], codes, strict=True):
            if first := self._shapes.get((cells.name, names[code])):
                self._bias = (
                    f"Cannot read {first} and {cells.cite(int(row))}. They are written alike, so leaving them out "
                    "could bias the forecasts. Correct them, give the times' format with --dates, "
                    "name a placeholder with --missing"
                )
                return
            self._shapes[cells.name, names[code]] = cells.cite(int(row))

    def suspect_no_end(self, faulty: Bools, ends: Cells) -> None:
        """In a table with no empty ends, a faulty one that repeats, such as TBD, is likely how it marks open rows."""
        rows = np.flatnonzero(faulty)
        texts = ends.text.take(rows).to_pylist() if len(rows) > 1 else []
        for text, count in Counter(texts).most_common(1):
            if count > 1:
                self._bias = (
                    f"{ends.cite(int(rows[texts.index(text)]))} is no possible end, and {count:,} rows have it. "
                    f"If they are still open, say so with --missing={shlex.quote(text)}. Otherwise correct them"
                )

    def _fault_lines(self) -> list[str]:
        return [
            f"{reason} ({self.dropped[reason]:,}): {'; '.join(examples)}"
            + ("; ..." if self.dropped[reason] > len(examples) else "")
            for reason, examples in self.faults.items()
        ]

    def examples(self) -> list[str]:
        """A note for each kind of fault, with a few of its cells."""
        return [f"Left out ({reason}): {'; '.join(examples)}" for reason, examples in self.faults.items()]

    def check(self, address: str, kept: int, skip_bad: bool) -> None:
        """Stops where nothing is left, where more than a few rows are faulty, or where unreadable cells are alike."""
        rows = kept + self.unreadable
        advice = f"{self._bias or 'Correct them, leave them out with --where'}, or go on without them with --skip-bad."
        a_few = min(max(5, rows // 100), max(1, rows // 10))
        if self.unreadable > a_few and not (skip_bad and kept):
            lines = [f"{self.unreadable:,} of {rows:,} rows of {address} cannot be used:"]
            lines += [f"  {line}" for line in self._fault_lines()]
            raise InputError("\n".join([*lines, self.hint or (advice if kept else "Check the columns.")]))
        if self._bias and kept and not skip_bad:
            raise InputError(advice)
        if not kept:
            reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.dropped.items()) or "it has none"
            lines = [f"No row of {address} is left ({reasons}). Check the columns and --where.", *self._fault_lines()]
            raise InputError("\n".join([*lines, *self.notes]))
