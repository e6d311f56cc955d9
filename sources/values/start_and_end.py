"""A start column and an end column, read together."""

from dataclasses import replace

import numpy as np

from baserate.sources.values import placeholders
from baserate.sources.values.cells import Cells, matches
from baserate.sources.values.notation import Notation
from baserate.sources.values.times import Times, in_one_zone, times_as_written
from baserate.sources.values.units import DAY
from baserate.sources.values.zones import in_repeated_hour, second_reading


def read_span(start: Cells, end: Cells, notation: Notation) -> list[Times]:
    """Start and end times, with what only the pair can settle. Stops at a placeholder such as 2038-01-19."""
    first, last = read = times_as_written([start, end], notation)
    if first.kind == "numbers" or last.kind == "numbers":
        for cells, times in zip((start, end), read, strict=True):
            placeholders.refuse_placeholder_numbers(cells, times.seconds, notation)
        return in_one_zone([start, end], read, notation)
    placeholders.refuse_placeholder_days([start, end], [first.seconds, last.seconds], notation)
    if not any(((times.seconds < 0) | (times.seconds > DAY)).any() for times in read):
        # With times of day alone, an end at 00:30 follows a start at 23:00.
        last.seconds[last.seconds < first.seconds - DAY / 2] += DAY
    first, last = read = _to_one_precision(start, first, last)
    is_local = ~last.zoned
    first, last = in_one_zone([start, end], read, notation)
    early = np.flatnonzero(is_local & (last.seconds < first.seconds))
    if len(early) and notation.timezone:
        last.seconds[early] = second_reading(last.seconds[early], notation.timezone)
    elif len(early := early[last.seconds[early] // 3600 == first.seconds[early] // 3600]):
        last.seconds[early] += 3600 * in_repeated_hour(last.seconds[early])
    return [first, last]


def _to_one_precision(start: Cells, first: Times, last: Times) -> list[Times]:
    """Where only one column has times of day, both are cut to days: its midnights would move all lengths one way."""
    # Starts at midnight are real for a nightly job, so they count as days only if they are written with no clock.
    starts_are_days = _all_midnight(first) and not matches(start.sample.text, ":").any()
    ends_are_days = _all_midnight(last)
    if starts_are_days == ends_are_days:
        return [first, last]
    lengths = (lengths := last.seconds - first.seconds)[~np.isnan(lengths)]
    can_cut = len(lengths) >= 20 and not (first.zoned.any() or last.zoned.any())
    if can_cut and (np.median(lengths) > DAY if starts_are_days else not _all_midnight(first)):
        return [replace(times, seconds=times.seconds // DAY * DAY, cut_to_days=True) for times in (first, last)]
    same_day = ends_are_days & (last.seconds < first.seconds) & (first.seconds < last.seconds + DAY)
    return [first, replace(last, seconds=np.where(same_day, first.seconds, last.seconds))]


def _all_midnight(times: Times) -> bool:
    return not any((seconds % DAY > 0).any() for seconds in (times.seconds[:100], times.seconds))
