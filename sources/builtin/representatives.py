"""How long members serve in the US House of Representatives."""

from collections.abc import Sequence

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import DAYS_IN_A_YEAR, GITHUB, amounts, only, read_columns
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source

_FIRST_CONGRESS = 79
_TERM_YEARS = 2
_DAYS_INTO_TERM = {118: 85}
"""The file was made on 2023-03-29. Of a later edition's last Congress, only the start is certain."""


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    chamber, member, *numbers = read_columns(document, "chamber", "bioguide_id", "congress", "cmltv_chamber")
    congress, terms = map(amounts, numbers)
    sieve = Sieve(document.address, len(member))
    sieve.drop("not in the House", chamber != "House")
    sieve.drop_unreadable("congress or cmltv_chamber", ~((congress > 0) & (terms > 0)))

    _, person = np.unique(member.astype(str), return_inverse=True)
    first, most_terms = np.full(len(person), np.inf), np.zeros(len(person))
    np.minimum.at(first, sieve.remaining(person), sieve.remaining(congress))
    np.maximum.at(most_terms, sieve.remaining(person), sieve.remaining(terms))
    sieve.drop("first elected before the 79th Congress", first[person] < _FIRST_CONGRESS)
    sieve.drop("an earlier term of the same member", terms < most_terms[person])

    latest = int(sieve.remaining(congress).max())
    sitting, years = sieve.remaining(congress) == latest, _TERM_YEARS * sieve.remaining(terms)
    years[sitting] += _DAYS_INTO_TERM.get(latest, 0) / DAYS_IN_A_YEAR - _TERM_YEARS
    return sieve.parsed(Observations.from_values(years, event=~sitting, resolution=_TERM_YEARS))


SOURCE = Source(
    name="representatives",
    unit="years",
    addresses=(
        f"{GITHUB}/fivethirtyeight/data/fcf572c4fba05a42f1f34f415bd5e6dc389efd68"
        "/congress-demographics/data_aging_congress.csv",
    ),
    parse=parse,
    description="Service in the US House",
    population="Members of the House first elected to the Congress of 1945 or later. Each term begun counts as two "
    "years, and sitting members are censored.",
    licence="CC BY 4.0",
    citation="FiveThirtyEight, congress-demographics",
    data_as_of="2023-03",
    paper_t=(1, 3, 7, 15, 31),
)
