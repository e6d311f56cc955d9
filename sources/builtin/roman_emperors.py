"""How long the Roman emperors reigned."""

from collections.abc import Sequence

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import DAYS_IN_A_YEAR, GITHUB, only, read_columns
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    columns = read_columns(document, "reign.start", "reign.end", "notes", encoding="latin-1")
    years = np.array([_days(*row) for row in zip(*columns, strict=True)]) / DAYS_IN_A_YEAR
    sieve = Sieve(document.address, len(years))
    sieve.drop_unreadable("reign.start or reign.end", ~(years > 0))
    return sieve.parsed(Observations.from_values(sieve.remaining(years)))


def _days(start: str, end: str, note: str) -> float:
    # Augustus's start lacks the minus sign of a year BC; the file says so only in a note.
    sign = "-" if "reign.start are BCE" in note and not start.startswith("-") else ""
    try:
        return float((np.datetime64(end, "D") - np.datetime64(sign + start, "D")) / np.timedelta64(1, "D"))
    except ValueError:
        return np.nan


SOURCE = Source(
    name="roman_emperors",
    unit="years",
    addresses=(f"{GITHUB}/zonination/emperors/da184e0b011139515d78c4cd3e14914329ae3cb6/emperors.csv",),
    parse=parse,
    description="Reigns of Roman emperors",
    population="Emperors from Augustus to Theodosius I, co-rulers included. Many dates are estimates.",
    licence="MIT",
    citation="emperors, by zonination on GitHub",
    data_as_of="2018",
)
