"""Columns that are known only at the end, such as Status, Resolution and Time spent."""

import numpy as np
import pyarrow as pa

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.errors import InputError
from baserate.sources.readers.statuses import says_given_up
from baserate.sources.values.cells import RUNNING, Cells, to_numpy

_LEAST_OPEN = 20
_LEAST_BLANK = 5
_LEAST_OVERTAKEN = 10
_MOST_MIXED = 0.1
_OPEN_ODDS = 4
_FLAG_VALUES = 3


def known_only_at_end(cells: Cells, finished: Bools, running: Bools, started: Floats | None = None) -> bool:
    """Whether a column tells the `running` rows from the `finished` ones almost perfectly, beyond what their starts do.

    Each array has a value for every cell, and a row that is neither finished nor running is ignored. Under 20 running
    rows can look like that by chance, so they must say it themselves, by a word such as Open or by being empty.

    >>> status = Cells("Status", pa.array(["Done", "Cancelled", "Review"] * 30), str)
    >>> running = np.arange(90) % 3 == 2
    >>> known_only_at_end(status, ~running, running)
    True
    """
    if not (finished.any() and running.any()) or pa.types.is_nested(cells.array.type):
        return False
    encoded = cells.array.dictionary_encode(null_encoding="encode")
    codes, values = to_numpy(encoded.indices), Cells(cells.name, encoded.dictionary, cells.locate)
    on_open, on_finished = (np.bincount(codes[rows], minlength=len(values)) for rows in (running, finished))
    says_open = values.among(RUNNING)
    if says_given_up(cells.name) and len(values) <= _FLAG_VALUES and np.count_nonzero(on_open) == 1:
        return bool(on_finished[on_open == 0].any())  # A flag such as Cancelled, which no open row has yet.
    if running.sum() < _LEAST_OPEN:
        is_blank = running.sum() >= _LEAST_BLANK and values.missing[on_open > 0].all()
        is_worded = on_open[says_open].sum() >= running.sum() / 2
        return bool((is_blank or is_worded) and not on_finished[on_open > 0].any() and finished.sum() >= _LEAST_OPEN)
    is_unset = says_open | values.missing | values.among(("0",))
    # Each row is judged by the other rows with its value, or else a column of unique values would separate any rows.
    open_looks_open = is_unset | (on_open - 1 >= np.maximum(_OPEN_ODDS * on_finished, 1))
    finished_looks_open = is_unset | (on_open >= np.maximum(_OPEN_ODDS * (on_finished - 1), 1))

    def separates(open_rows: Ints | Bools, finished_rows: Ints | Bools) -> bool:
        mixed = 1 - open_looks_open[codes[open_rows]].mean(), finished_looks_open[codes[finished_rows]].mean()
        return bool(max(mixed) <= _MOST_MIXED)

    if not separates(running, finished):
        return False
    if started is None:
        return True
    overtaken, peers = _peers(started, finished, running)
    if len(overtaken) < _LEAST_OVERTAKEN:
        return bool(on_open[is_unset].sum() >= running.sum() / 2)
    return separates(overtaken, peers)


def refuse_hindsight(cells: Cells, role: str, finished: Bools, running: Bools, started: Floats | None = None) -> None:
    """Stops where a column that is to be a `role`, "group" or "feature", is `known_only_at_end`."""
    if known_only_at_end(cells, finished, running, started):
        option = "--by" if role == "group" else "--features"
        raise InputError(
            f"{cells.name!r} is known only when an item ends: open rows do not have the values of finished rows, so it "
            f"cannot be a {role}. Leave it out of {option}. For the chance of each way of ending, give it as --outcome."
        )


def _peers(started: Floats, finished: Bools, running: Bools) -> tuple[Ints, Ints]:
    """The running rows that started before some finished row, and for each the finished row that started next."""
    done = np.flatnonzero(finished)
    done = done[np.argsort(started[done], kind="stable")]
    overtaken = np.flatnonzero(running & (started <= np.nanmax(started[done], initial=-np.inf)))
    return overtaken, done[np.searchsorted(started[done], started[overtaken])]
