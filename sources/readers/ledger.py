"""The count of rows left out, by reason, and the notes on how a table was read."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from baserate.priors.arrays import Bools
from baserate.priors.errors import InputError

_EXAMPLES = 3


@dataclass
class Ledger:
    dropped: Counter[str] = field(default_factory=Counter)
    faults: dict[str, list[str]] = field(default_factory=dict)
    """Examples, for each reason that is a fault in the file."""
    notes: list[str] = field(default_factory=list)
    hint: str = ""
    """Said last, if the faults stop the run."""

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

    def _fault_lines(self) -> list[str]:
        return [
            f"{reason} ({self.dropped[reason]:,}): {'; '.join(examples)}"
            + ("; ..." if self.dropped[reason] > len(examples) else "")
            for reason, examples in self.faults.items()
        ]

    def examples(self) -> list[str]:
        return [f"Left out ({reason}): {'; '.join(examples)}" for reason, examples in self.faults.items()]

    def check(self, address: str, kept: int, skip_bad: bool) -> None:
        """Stops where nothing is left, or where more than a few rows are faulty."""
        rows = kept + self.unreadable
        a_few = min(max(5, rows // 100), max(1, rows // 10))
        if self.unreadable > a_few and not (skip_bad and kept):
            advice = "Correct them, leave them out with --where, or go on without them with --skip-bad."
            lines = [f"{self.unreadable:,} of {rows:,} rows of {address} cannot be used:"]
            lines += [f"  {line}" for line in self._fault_lines()]
            raise InputError("\n".join([*lines, self.hint or (advice if kept else "Check the columns.")]))
        if not kept:
            reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.dropped.items())
            lines = [f"No row of {address} is left ({reasons}). Check the columns and --where.", *self._fault_lines()]
            raise InputError("\n".join([*lines, *self.notes]))
