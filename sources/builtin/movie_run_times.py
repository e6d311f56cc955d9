"""How long feature films run."""

from collections.abc import Sequence

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import GITHUB, amounts, only, read_columns
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    minutes, votes, short = map(amounts, read_columns(document, "length", "votes", "Short"))
    sieve = Sieve(document.address, len(minutes))
    for column, values in (("length", minutes), ("votes", votes), ("Short", short)):
        sieve.drop_unreadable(column, np.isnan(values))
    sieve.drop("a short film", short == 1)
    sieve.drop("not 40 to 300 minutes", (minutes < 40) | (minutes > 300))
    sieve.drop("under 1,000 votes", votes < 1000)
    return sieve.parsed(Observations.from_values(sieve.remaining(minutes), resolution=1))


SOURCE = Source(
    name="movie_run_times",
    unit="minutes",
    addresses=(f"{GITHUB}/hadley/ggplot2movies/1cc9c5e31c3f479b9caa00ab11e3375c3aa0cdd1/data-raw/movies.csv",),
    parse=parse,
    description="Run times of feature films",
    population="Feature films up to 2005 of 40 to 300 minutes, with 1,000 votes or more on IMDb: the well-known ones.",
    licence="GPL-3",
    citation="ggplot2movies, by Hadley Wickham, from IMDb",
    data_as_of="2005",
    paper_t=(30, 60, 80, 95, 110),
)
