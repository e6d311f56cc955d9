"""What the rows are that --event does not mark as finished: still running, or ended in another way."""

import re

import numpy as np

from baserate.priors.arrays import Bools
from baserate.priors.errors import InputError
from baserate.sources.values.cells import RUNNING, Cells, fold
from baserate.sources.values.table import Table

_GIVEN_UP = re.compile(
    r"(?:(?:closed|resolved|is)\W+)?(?:cancel+ed(?: by.*)?|won.?t ?(?:do|fix)|duplicated?|rejected|declined|abandoned"
    r"|invalid|obsolete|withdrawn|aborted|(?:\w+ )?fail(?:ed|ure)?|error|timeout|timed out|killed|terminated|skipped"
    r"|expired|crashed|stopped|preempted|out of memory|superseded|archived|spam|abgebrochen|abgelehnt|storniert"
    r"|annulée?|rejetée?|cancelad[ao]|rechazad[ao]"
    r"|deleted|removed|discarded|dropped|void(?:ed)?|lost|not planned|not a bug|can.?(?:no)?t reproduce)\W*"
)
_COMPLETED = re.compile(r"done|closed|completed?|finished|fixed|success|succeeded|merged")
_UNDER_WAY = re.compile(
    r"to ?do|backlog|new|reopened|blocked|on hold|working|escalated|(?:in )?(?:review|testing)|(?:waiting|ready)\b.*"
)
_SO_FAR_NAME = re.compile(r"(?i)elapsed|duration|resol|(?:run|wall|cycle|lead)\W?_?time|^age\W.*(?:hour|day)|days.open")
_UPDATE_NAME = re.compile(r"(?i)updat|modif|chang")
_ENDING_NAME = re.compile(r"(?i)resol|clos|finish|complet|ended|done")


def says_given_up(text: str) -> bool:
    """Whether a word, such as Cancelled or Won't Fix, says that an item was ended without being done."""
    return bool(_GIVEN_UP.fullmatch(_plain(text)))


def given_up(status: Cells) -> Bools:
    """Which cells say so."""
    return _saying(status, _GIVEN_UP)


def under_way(status: Cells, end: Cells) -> Bools:
    """Which unmarked rows run on past the time in `end`: their status says so, or that time is only the last update."""
    if _UPDATE_NAME.search(end.name):
        return ~given_up(status) & ~_saying(status, _COMPLETED)
    return status.among(RUNNING) | _saying(status, _UNDER_WAY)


def refuse_running_totals(table: Table, value: str, keep: Bools) -> None:
    """Exports give an item that is under way its time so far, or zero, in the column of the totals."""
    states = [name for name in table.names if fold(name) in ("state", "status")]
    if not states or not _SO_FAR_NAME.search(value):
        return
    status, totals = table.cells(states[0]), table.cells(value)
    running = keep & (status.among(RUNNING) | _saying(status, _UNDER_WAY))
    if (counted := running & ~totals.missing).any() and (keep & ~running).any():
        words = ", ".join(map(repr, status.text.filter(running).unique().to_pylist()))
        raise InputError(
            f"{status.cite(int(counted.argmax()))} says that an item is under way, so its {totals.name!r} may be no "
            f'total. Say which rows have finished, like --event "`{status.name}` not in ({words})", '
            f'or that all have, with --event "`{totals.name}` is not empty".'
        )


def unfamiliar_states(status: Cells, running: Bools) -> list[str]:
    """The words of the `running` rows that do not themselves say that an item is under way."""
    words, codes = status.spellings
    unknown = running & ~status.among(RUNNING) & ~_saying(status, _UNDER_WAY) & ~status.missing
    return [words[code] for code in np.unique(codes[unknown & np.isnan(status.flags())]) if not words[code].isdigit()]


def ended_otherwise(status: Cells, unmarked: Bools, end: Cells | None = None, has_end: Bools | None = None) -> Bools:
    """Which `unmarked` rows are not open. `has_end` marks those whose `end` holds a time.

    Where every row has a time, and nothing says that it is an ending, it is when the item was last seen.
    """
    says_so = given_up(status)
    if end is None or has_end is None:
        return unmarked & (says_so | _saying(status, _COMPLETED))
    holds_endings = bool((unmarked & end.missing).any() or _ENDING_NAME.search(end.name))
    return unmarked & (says_so | (has_end & (holds_endings | _saying(status, _COMPLETED))))


def _saying(status: Cells, pattern: re.Pattern[str]) -> Bools:
    words, codes = status.spellings
    return np.array([bool(pattern.fullmatch(_plain(word))) for word in words], bool)[codes]


def _plain(text: str) -> str:
    return fold(text).replace("_", " ")
