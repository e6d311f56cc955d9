"""--where, which selects rows, or on a column that is known only at the end, ways of ending."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.errors import InputError
from baserate.sources.readers.columns import Columns
from baserate.sources.readers.hindsight import known_only_at_end
from baserate.sources.readers.ledger import Ledger
from baserate.sources.readers.spans import Spans
from baserate.sources.readers.statuses import ended_otherwise, given_up, refuse_running_totals
from baserate.sources.values.cells import matches
from baserate.sources.values.conditions import Combination, Condition, Test, parse_condition, parse_flag
from baserate.sources.values.filtering import select
from baserate.sources.values.table import Table, matching_names

NOT_CHOSEN = "not chosen by --where"
_NEARLY_ALL = 0.9
_TIME = re.compile(r"^-|\d[-/. ]\w+[-/. ]+\d|[A-Za-z],? \d{4}|^(?i:now|today)$")


@dataclass(frozen=True)
class Progress:
    """How far each row's item has got, as the table was written: before --as-of turns the clock back."""

    ended: Bools
    """In any way, at a known total."""
    running: Bools
    withdrawn: Bools
    """Ended in another way than --event names, at a known total or not."""
    started: Floats | None

    @classmethod
    def of(cls, table: Table, columns: Columns, spans: Spans | None) -> "Progress":
        marked, withdrawn = np.ones(len(table), bool), np.zeros(len(table), bool)
        has_end = None if spans is None else ~np.isnan(spans.end.seconds)
        if columns.event:
            event = parse_flag(columns.event)
            marked, end = select(table, event, []).holds, None if spans is None else spans.cells[1]
            withdrawn = ended_otherwise(table.cells(event.columns()[0]), ~marked, end, has_end)
        if spans is None or has_end is None:
            marked = marked & ~table.cells(columns.upper).missing if columns.upper else marked
            return cls(marked | withdrawn, ~marked & ~withdrawn, withdrawn, None)
        ended = (marked | withdrawn) & (spans.end.seconds >= spans.start.seconds)
        running = ~withdrawn & ~(marked & has_end) & ~spans.end.unreadable & ~np.isnan(spans.start.seconds)
        return cls(ended, running, withdrawn, spans.start.seconds)


def choose(table: Table, columns: Columns, progress: Progress, keep: Bools, ledger: Ledger) -> Bools:
    """Takes the rows that --where rejects out of `keep`, but for those that are a competing ending, which it returns.

    Leaving those out at once would keep the open items that will end like them, and make every forecast too long.
    """
    parts = [part for text in columns.where for part in _conjuncts(parse_condition(text))]
    is_late = [_needs_the_end(table, part, columns, progress, keep) for part in parts]
    competing = np.zeros(len(table), bool)
    for late, part in sorted(zip(is_late, parts, strict=True), key=lambda pair: pair[0]):
        chosen = select(table, part, ledger.notes)
        if len(names := set(part.columns())) == 1:
            ledger.drop_unreadable(keep, chosen.unreadable, "unreadable for --where", table.gathered(*names))
        ledger.drop(keep, chosen.unreadable, "unreadable for --where", table.locate)
        rejected, running = keep & ~chosen.holds, keep & progress.running
        if late and (rejected & progress.ended).any():
            competing |= rejected & progress.ended
            # Status == 'Done' says nothing against open rows, while one that picks among them means what it says.
            waiting = running & ~_ended_by_their_word(table, part)
            spares_open = (rejected & waiting).sum() >= _NEARLY_ALL * waiting.sum()
            rejected &= ~progress.ended & ~(waiting & spares_open)
        ledger.drop(keep, rejected, NOT_CHOSEN)
    _refuse_job_steps(table, keep)
    if columns.value and not columns.event:
        refuse_running_totals(table, columns.value, keep)
    return competing


def _refuse_job_steps(table: Table, keep: Bools) -> None:
    """Slurm lists each job again for every step, as 100.batch or 100.0 under 100."""
    for name in matching_names(table.names, "JobID")[:1] or matching_names(table.names, "JobIDRaw")[:1]:
        ids = table.cells(name)
        steps = matches(ids.text, r"^[\d_+]+\.\w")
        if not ids.is_typed and (keep & steps).any() and (keep & ~steps).any():
            raise InputError(
                f"{ids.cite(int((keep & steps).argmax()))} is a step of a job, which would count it again. "
                f"Keep the jobs alone with --where \"{name} not contains '.'\"."
            )


def _conjuncts(condition: Condition) -> Iterator[Condition]:
    if isinstance(condition, Combination) and condition.operator == "and":
        yield from (conjunct for part in condition.parts for conjunct in _conjuncts(part))
    else:
        yield condition


def _needs_the_end(table: Table, part: Condition, columns: Columns, progress: Progress, keep: Bools) -> bool:
    """A bound on the total or on a time is no way of ending, though it too is known only then."""
    names = [name for name in part.columns() if not matching_names(columns.measured, name)]
    rows = progress.ended & keep, progress.running & keep
    return not _bounds_a_time(part) and any(
        known_only_at_end(table.gathered(name), *rows, progress.started) for name in names
    )


def _bounds_a_time(condition: Condition) -> bool:
    if isinstance(condition, Test):
        return condition.operator[0] in "<>" and bool(_TIME.search(condition.values[0].text))
    return any(map(_bounds_a_time, condition.parts))


def _ended_by_their_word(table: Table, part: Condition) -> Bools:
    return np.any([given_up(table.gathered(name)) for name in part.columns()], axis=0)
