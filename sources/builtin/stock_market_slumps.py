"""How long US shares stay below their record."""

from collections.abc import Sequence

import numpy as np

from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import GITHUB, only
from baserate.sources.builtin.runs import monthly_series, refuse_gaps, runs_of
from baserate.sources.source import Document, Source


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    months, prices = monthly_series(document, "SP500")
    refuse_gaps(document, months, ~(prices > 0), "SP500")
    return runs_of(document, months, np.where(prices < np.maximum.accumulate(prices), "slump", ""))


SOURCE = Source(
    name="stock_market_slumps",
    unit="months",
    addresses=(f"{GITHUB}/datasets/s-and-p-500/main/data/data.csv",),
    parse=parse,
    description="The S&P 500 below its record",
    population="Runs of months since 1871 in which the S&P 500 stood below its earlier record. These are monthly "
    "means of nominal prices, without dividends.",
    licence="PDDL, as declared",
    citation="Robert Shiller, through the datasets project's s-and-p-500",
)
