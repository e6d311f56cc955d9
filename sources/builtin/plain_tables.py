"""The built-ins that are plain tables, and need only the options that `baserate add` takes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from baserate.priors.data.items import Items
from baserate.priors.errors import InputError
from baserate.sources.builtin.reading import GITHUB, dates, month_of, only, read_columns
from baserate.sources.readers.columns import Columns
from baserate.sources.source import Document, Source, SourceError
from baserate.sources.values.notation import Notation


def _read(columns: Columns, dated_by: str, documents: Sequence[Document]) -> Items:
    """The latest time in the column `dated_by` dates the edition."""
    from baserate.sources.readers.tables import parse_table

    (times,) = read_columns(only(documents), dated_by)
    try:
        items = parse_table(documents, columns, Notation())
    except InputError as error:
        raise SourceError(str(error)) from None
    return replace(items, open_columns=None, data_as_of=month_of(np.nanmax(dates(time[:10] for time in times))))


GITHUB_INCIDENTS = Source(
    name="github_incidents",
    unit="minutes",
    addresses=(f"{GITHUB}/mrshu/github-statuses/master/parsed/downtime_windows.csv",),
    parse=partial(
        _read,
        Columns(
            value="duration_minutes",
            key="none",
            by=("impact",),
            where=("impact != 'maintenance'", "duration_minutes > 0"),
            resolution=1,
        ),
        "downtime_end",
    ),
    description="Incidents at GitHub",
    population="Incidents on GitHub's status page since 2022, without planned maintenance, grouped by their impact. "
    "Past rows can change.",
    licence="MIT",
    citation="Marek Šuppa, github-statuses",
)
WILDFIRE_SIZES = Source(
    name="wildfire_sizes",
    unit="acres",
    addresses=("https://incidents.fire.ca.gov/imapdata/mapdataall.csv",),
    parse=partial(
        _read,
        Columns(
            value="incident_acres_burned",
            key="none",
            event="is_active != 'Y'",
            where=(
                "incident_type in (Wildfire, Fire) or incident_type is empty",
                "incident_date_created >= 2013-01-01",
                "incident_acres_burned >= 10",
            ),
            unit="acres",
        ),
        "incident_date_created",
    ),
    sampling="uniform",
    description="Sizes of Californian wildfires",
    population="Wildfires of 10 acres or more in California since 2013; those still burning are censored.",
    licence="Public domain, as reported by others",
    citation="CAL FIRE, incident map data",
)
