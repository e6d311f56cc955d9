"""Columns that are known only at the end, such as Status, Resolution and Time spent."""

import numpy as np
import pyarrow as pa

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.features import Feature, LabelLists, Labels
from baserate.priors.data.items import Items
from baserate.priors.errors import InputError
from baserate.sources.readers.statuses import says_given_up
from baserate.sources.values.cells import RUNNING, Cells, to_numpy
from baserate.sources.values.feature_words import NO

_LEAST_OPEN = 20
_LEAST_BLANK = 5
_LEAST_OVERTAKEN = 10
_MOST_MIXED = 0.1
_OPEN_ODDS = 4
_FLAG_VALUES = 3
_LEAST_DUE = 8
_LEAST_QUICK = 2
_SAME, _CLOSE = 0.02, 0.4
"""Between the quartiles of a log ratio. That of an open item's age to even a perfect estimate has 1.1."""
_TIME_RATIOS = np.log([1, 7, 24, 60, 1000, 1440, 3600, 60_000, 86_400, 3.6e6, 8.64e7])


def known_only_at_end(
    cells: Cells, finished: Bools, running: Bools, started: Floats | None = None, ages: Floats | None = None
) -> bool:
    """Whether a column tells the `running` rows from the `finished` ones almost perfectly, beyond what their starts do.

    Each array has a value for every cell, and a row that is neither finished nor running is ignored. Under 20 running
    rows can look like that by chance, so they must say it themselves, by a word such as Open or by being empty.
    With the rows' `ages`, totals or amounts so far, a very slow kind of item is told from a state.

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
    if ages is not None and is_unset[codes[running]].mean() <= _MOST_MIXED:
        # A slow kind leaves a few young open rows of the quick kind, as many as their ages lead one to expect.
        rows = finished | running
        is_quick = ~finished_looks_open[codes[rows]] & (on_finished[codes[rows]] > 1)
        if is_quick[running[rows]].sum() >= max(_due(is_quick, ages[rows], running[rows]) / 2, _LEAST_QUICK):
            return False
    if started is None:
        return True
    overtaken, peers = _peers(started, finished, running)
    if len(overtaken) < _LEAST_OVERTAKEN:
        return bool(on_open[is_unset].sum() >= running.sum() / 2)
    return separates(overtaken, peers)


def refuse_hindsight(
    cells: Cells, role: str, finished: Bools, running: Bools, started: Floats | None, ages: Floats
) -> None:
    """Stops where a column that is to be a `role`, "group" or "feature", is `known_only_at_end`."""
    if known_only_at_end(cells, finished, running, started, ages):
        option = "--by" if role == "group" else "--features"
        raise InputError(
            f"{cells.name!r} is known only when an item ends: open rows do not have the values of finished rows, so it "
            f"cannot be a {role}. Leave it out of {option}. For the chance of each way of ending, give it as --outcome."
        )


def refuse_late_values(name: str, feature: Feature, items: Items) -> None:
    """Stops where a feature's values were written after the start, though they do not mark every finished row."""
    if isinstance(feature, np.ndarray) and _measures_the_total(feature, items):
        raise InputError(
            f"{name!r} measures how long each item has lasted, which is the answer that is to be forecast. "
            "Take it out of --features."
        )
    if any(_is_filled_at_end(mark, items) for mark in _marks(feature)):
        raise InputError(
            f"{name!r} is filled in only when an item ends: open rows lack what finished rows of their age "
            "have, so it cannot be a feature. Leave it out of --features."
        )


def _marks(feature: Feature) -> list[Bools]:
    """What an ending might write: any value at all, or the greatest, as in 100% done."""
    if isinstance(feature, LabelLists):
        return [np.diff(feature.offsets) > 0]
    if isinstance(feature, Labels):
        return [np.array([*(name != NO for name in feature.names), False])[feature.codes]]
    numbers = np.nan_to_num(feature)
    return [numbers != 0, numbers == numbers.max()]


def _is_filled_at_end(is_set: Bools, items: Items) -> bool:
    """An open row is like any row that reached its age, unless times have changed: then it is like its neighbours.

    A column that is empty for slow items passes the first test, and one that has fallen out of use the second.
    """
    running = items.is_open
    due = _due(is_set, items.observations.lower, running)
    if items.started is not None:
        due = min(due, is_set[np.unique(_peers(items.started, ~items.observations.censored, running)[1])].sum())
    return bool(due >= _LEAST_DUE and is_set[running].sum() <= _MOST_MIXED * due)


def _due(is_marked: Bools, ages: Floats, running: Bools) -> float:
    """How many running rows would be marked, if each were like the rows that have passed its age."""
    order = np.argsort(-ages, kind="stable")
    older = np.searchsorted(-ages[order], -ages[running])
    return float(np.sum(np.append(0, np.cumsum(is_marked[order]))[older] / np.maximum(older, 1)))


def _measures_the_total(numbers: Floats, items: Items) -> bool:
    """Whether they are the totals in some unit of time, or keep in step with the open rows' ages as with the totals."""
    data = items.observations
    lasted = data.lasted

    def ratio_within(rows: Bools, width: float) -> float | None:
        rows = rows & (numbers > 0) & (lasted > 0)
        if rows.sum() < _LEAST_OPEN:
            return None
        logs = np.log(lasted[rows])
        low, middle, high = np.quantile(np.log(numbers[rows]) - logs, [0.25, 0.5, 0.75])
        return float(middle) if high - low < min(width, np.ptp(np.quantile(logs, [0.25, 0.75])) / 3) else None

    if (ratio := ratio_within(~data.censored, _SAME)) is not None and items.is_open.sum() < _LEAST_OPEN:
        return bool(np.abs(abs(ratio) - _TIME_RATIOS).min() < _SAME)
    return None not in (ratio_within(~data.censored, _CLOSE), ratio_within(items.is_open, _CLOSE))


def _peers(started: Floats, finished: Bools, running: Bools) -> tuple[Ints, Ints]:
    """The running rows that started before some finished row, and for each the finished row that started next."""
    done = np.flatnonzero(finished)
    done = done[np.argsort(started[done], kind="stable")]
    overtaken = np.flatnonzero(running & (started <= np.nanmax(started[done], initial=-np.inf)))
    return overtaken, done[np.searchsorted(started[done], started[overtaken])]
