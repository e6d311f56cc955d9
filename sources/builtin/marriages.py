"""How long marriages last before a divorce. Most never end in one."""

from collections.abc import Sequence

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import amounts, only, unexpected
from baserate.sources.formats.text import decode
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    # Earlier columns hold spaces ("< 12 years"), so the two that matter are counted from the right.
    lines = [["", *line.split()][-2:] for line in decode(document.content).splitlines() if line.strip()]
    if lines[:1] != [["years", "div"]]:
        raise unexpected(document, "does not have 'years' and 'div' as its last columns")
    years, divorced = amounts(line[0] for line in lines[1:]), np.array([line[1] for line in lines[1:]], dtype=str)
    sieve = Sieve(document.address, len(years))
    sieve.drop_unreadable("years", np.isnan(years))
    sieve.drop_unreadable("div", ~np.isin(divorced, ["Yes", "No"]))
    return sieve.parsed(Observations.from_values(sieve.remaining(years), event=sieve.remaining(divorced == "Yes")))


SOURCE = Source(
    name="marriages",
    unit="years",
    addresses=("https://grodri.github.io/datasets/divorce.dat",),
    parse=parse,
    description="Marriages, until divorce",
    population="Years to divorce of US couples in a longitudinal survey. Widowhood and the last interview censor, "
    "and over half never divorce.",
    licence="None stated",
    citation="Germán Rodríguez, divorce.dat, after Lillard and Panis",
    plateau=True,
)
