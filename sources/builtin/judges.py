"""How long US federal judges and Supreme Court justices serve."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import DAYS_IN_A_YEAR, dates, month_of, only, read_columns
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source

_STARTS = ("Recess Appointment Date", "Commission Date")
_ENDS = ("Senior Status Date", "Termination Date")


def parse(documents: Sequence[Document], court: str, since: str) -> Items:
    """The judges of one kind of `court`, or of any, whose service began in the year `since` or later."""
    document = only(documents)
    judge, kind, *written = read_columns(document, "nid", "Court Type", *_STARTS, *_ENDS)
    days = np.array([dates(cells) for cells in written])
    start, end, latest = np.fmin(*days[:2]), np.fmin(*days[2:]), np.nanmax(days)
    sieve = Sieve(document.address, len(judge))
    sieve.drop("in another court", (kind != court) & bool(court))
    is_written = np.array([[bool(cell.strip()) for cell in cells] for cells in written])
    sieve.drop_unreadable("date", (is_written & np.isnat(days)).any(axis=0))
    sieve.drop("never took office", np.isnat(start))

    careers: dict[str, list[int]] = {}
    for row in np.flatnonzero(sieve.kept)[np.argsort(sieve.remaining(start), kind="stable")]:
        careers.setdefault(judge[row], []).append(row)
    firsts = {rows[0]: rows for rows in careers.values()}
    sieve.drop("a later appointment of the same judge", [row not in firsts for row in range(len(judge))])
    sieve.drop(f"first appointed before {since}", start < np.datetime64(since))
    sieve.drop("appointed on the last day of the file", start == latest)
    spells = [firsts[row] for row in sieve.remaining(np.arange(len(judge)))]
    years = [_days_covered(start[rows], np.fmin(end[rows], latest)) / DAYS_IN_A_YEAR for rows in spells]
    items = sieve.parsed(Observations.from_values(years, [not np.isnat(end[rows]).any() for rows in spells]))
    return replace(items, data_as_of=month_of(latest))


def _days_covered(starts: np.ndarray, ends: np.ndarray) -> float:
    """By spells that are in order of their starts, and may overlap."""
    reached = np.maximum.accumulate(np.append(starts[0], ends))[:-1]
    return float(np.maximum((ends - np.maximum(starts, reached)).astype(int), 0).sum())


FEDERAL_JUDGES = Source(
    name="federal_judges",
    unit="years",
    addresses=("https://www.fjc.gov/sites/default/files/history/federal-judicial-service.csv",),
    parse=partial(parse, court="", since="1945"),
    description="Service of US federal judges",
    population="Judges of any US federal court first appointed in 1945 or later, until senior status or the end of "
    "their service. Sitting judges are censored.",
    licence="Public domain",
    citation="Federal Judicial Center, Biographical Directory of Article III Federal Judges",
    often_blocked=True,
)
SUPREME_COURT_JUSTICES = replace(
    FEDERAL_JUDGES,
    name="supreme_court_justices",
    parse=partial(parse, court="Supreme Court", since="1789"),
    description="Service on the US Supreme Court",
    population="Justices of the US Supreme Court since 1789; sitting ones are censored. Recent justices have served "
    "longer than early ones.",
)
