"""How long members serve in the US Senate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import amounts, is_first, only, read_columns
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source

_FIRST_CONGRESS = 79
_CONGRESS_YEARS = 2
_SEATS = 100
_YEAR_OF_CONGRESS_ZERO = 1787


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    chamber, member, numbers = read_columns(document, "chamber", "bioguide_id", "congress")
    congress = amounts(numbers)
    sieve = Sieve(document.address, len(member))
    sieve.drop("not in the Senate", chamber != "Senate")
    sieve.drop_unreadable("congress or bioguide_id", ~(congress > 0) | (member == ""))
    latest = sieve.remaining(congress).max()
    if (sieve.remaining(congress) == latest).sum() < 0.95 * _SEATS:
        # Its missing members would look retired.
        sieve.drop("in a Congress that is not yet filled", congress == latest)
        latest -= 1

    served: dict[str, set[float]] = {}
    for name, number in zip(sieve.remaining(member), sieve.remaining(congress), strict=True):
        served.setdefault(name, set()).add(number)
    sieve.drop("first seen before the 79th Congress", [min(served.get(name, [0])) < _FIRST_CONGRESS for name in member])
    sieve.drop("a later Congress of the same member", ~is_first(member, np.flatnonzero(sieve.kept)))

    careers = [served[name] for name in sieve.remaining(member)]
    years = _CONGRESS_YEARS * np.array([len(career) for career in careers])
    upper = np.where([latest in career for career in careers], np.inf, years + _CONGRESS_YEARS / 2)
    items = sieve.parsed(Observations.from_intervals(years - _CONGRESS_YEARS / 2, upper))
    return replace(items, data_as_of=f"{_YEAR_OF_CONGRESS_ZERO + _CONGRESS_YEARS * latest:.0f}")


SOURCE = Source(
    name="senators",
    unit="years",
    addresses=("https://voteview.com/static/data/out/members/Sall_members.csv",),
    parse=parse,
    description="Service in the US Senate",
    population="Senators first seated in the Congress of 1945 or later. Each Congress begun counts as two years, and "
    "sitting members are censored.",
    licence="None stated",
    citation="Lewis, Poole, Rosenthal, Boche, Rudkin and Sonnet, Voteview: Congressional Roll-Call Votes Database",
)
