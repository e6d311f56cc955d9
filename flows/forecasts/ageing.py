"""Open items grow older while nobody looks: their amounts so far at a later time."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from baserate.flows.forecasts.clock import typed_time
from baserate.priors.data.items import Calendar, Items
from baserate.priors.errors import InputError
from baserate.sources.values.notation import Notation
from baserate.sources.values.times import format_time

NOW = "now"


def aged(items: Items, as_of: str | None, notation: Notation) -> Items:
    """Open items as they are at `as_of`, if none has ended: a typed time, "now", or None for the export's own time.

    An item that was last seen before the export's time is brought up to it too, so that no forecast lies in the past.
    """
    if items.started is None or items.as_of is None:
        if as_of is None:
            return items
        raise InputError("--as-of needs start times, and this prior was not built with --start. Leave it out.")
    moment = items.as_of if as_of is None else moment_of(as_of, items.calendar, notation)
    # A source's clock may be ahead of this machine's, and its times are printed to the second.
    if as_of and as_of.casefold() != NOW and (items.as_of - moment) * (items.calendar or (np.inf,))[0] > 1:
        raise InputError(
            f"--as-of {as_of} is before the export's own time, {spelled(items.as_of, items.calendar)}. Give a later "
            "time, or build a prior as it would have been then, with `baserate add --as-of`."
        )
    return at_moment(items, max(moment, items.as_of))


def at_moment(items: Items, moment: float) -> Items:
    """Running items with start times, with the ages that they have at a moment on their own clock."""
    assert items.started is not None
    known, ages = items.observations.lower, moment - items.started
    # Ages that were read from the table have no rounding error, and an item on a heap must stay on it.
    ages = np.where(np.isnan(ages) | (ages < known + 4e-15 * abs(moment) + 1e-9 * known), known, ages)
    dated = spelled(moment, items.calendar) if items.calendar else items.data_as_of
    return replace(items, observations=replace(items.observations, lower=ages), as_of=moment, data_as_of=dated)


def moment_of(text: str, calendar: Calendar | None, notation: Notation) -> float:
    """A typed time, or "now", on the items' own clock. Where their times have no zone, now is this machine's."""
    if text.casefold() != NOW:
        return typed_time(text, "--as-of", calendar, notation)
    if calendar is None:
        raise InputError("These start times are plain numbers, which have no `now`. Give --as-of a number.")
    now = datetime.now(UTC if calendar.zoned else None)
    return now.replace(microsecond=0, tzinfo=UTC).timestamp() / calendar.seconds_per_unit


def spelled(moment: float, calendar: Calendar | None) -> str:
    """A moment on the items' clock, as ISO 8601 or as a plain number."""
    return format_time(moment * calendar.seconds_per_unit, calendar.zoned) if calendar else f"{moment:.15g}"
