"""The column of --outcome: how each finished item ended."""

import numpy as np

from baserate.priors.arrays import Bools, Ints
from baserate.priors.data.features import NO_LABEL, Labels
from baserate.priors.errors import InputError
from baserate.sources.readers.columns import Columns
from baserate.sources.values.cells import RUNNING, Cells, group_labels

MOST_OUTCOMES = 100


def check_outcomes(cells: Cells, finished: Bools, columns: Columns) -> None:
    """Stops where the finished rows have too many different outcomes, or where some of them seem not to have ended."""
    count = np.count_nonzero(np.bincount(cells.spellings[1][finished]))
    if count > MOST_OUTCOMES:
        raise InputError(
            f"{cells.name!r} has {count:,} different values, and the limit for --outcome is {MOST_OUTCOMES}. "
            "Name a column such as Resolution or Status."
        )
    if not (columns.event or columns.start or columns.upper):
        is_open = finished & (cells.missing | cells.among((*RUNNING, "censored", "alive")))
        if is_open.any():
            row = int(is_open.argmax())
            test = "is not empty" if cells.missing[row] else f"!= '{cells.text[row].as_py()}'"
            raise InputError(
                f"{cells.cite(row)} is no way of ending. Say which rows have finished, "
                f'like --event "`{cells.name}` {test}".'
            )


def outcome_labels(names: list[str], codes: Ints, finished: Bools) -> Labels:
    """Unfinished rows get no label, and spellings of one outcome are joined as those of a group are."""
    ways = group_labels(names, codes[finished])[0]
    labelled = np.full(len(codes), NO_LABEL)
    labelled[finished] = ways.codes
    return Labels(labelled, ways.names)
