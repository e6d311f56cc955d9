"""How long recessions and expansions last in the United States."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import only
from baserate.sources.builtin.runs import monthly_series, refuse_gaps, runs_of
from baserate.sources.source import Document, Source


def parse(documents: Sequence[Document], in_recession: bool) -> Items:
    document = only(documents)
    months, flags = monthly_series(document, "USREC")
    refuse_gaps(document, months, (flags != 0) & (flags != 1), "USREC")
    return runs_of(document, months, np.where(flags == in_recession, "run", ""))


RECESSIONS = Source(
    name="recessions",
    unit="months",
    addresses=("https://fred.stlouisfed.org/graph/fredgraph.csv?id=USREC",),
    parse=partial(parse, in_recession=True),
    description="US recessions",
    population="US recessions since 1857, as NBER dates them, which it does months afterwards. Those before 1945 "
    "were longer than later ones.",
    licence="Copying with credit, as reported by others",
    citation="National Bureau of Economic Research, series USREC, through FRED",
)
EXPANSIONS = replace(
    RECESSIONS,
    name="expansions",
    parse=partial(parse, in_recession=False),
    description="US economic expansions",
    population="The times between US recessions since 1855, as NBER dates them; the present one is censored. Those "
    "before 1945 were shorter than later ones.",
)
