"""What films earned at the box office."""

from collections.abc import Sequence

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import amounts, only, read_records
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    cells = [film.get("Worldwide Gross") for film in read_records(document, "Worldwide Gross")]
    dollars = amounts(cells)
    sieve = Sieve(document.address, len(cells))
    sieve.drop("no gross given", [cell in (0, None) for cell in cells])
    sieve.drop_unreadable("Worldwide Gross", np.isnan(dollars))
    return sieve.parsed(Observations.from_values(sieve.remaining(dollars) / 1e6))


SOURCE = Source(
    name="movie_grosses",
    unit="million USD",
    addresses=("https://cdn.jsdelivr.net/npm/vega-datasets@3/data/movies.json",),
    parse=parse,
    sampling="uniform",
    description="Film grosses worldwide, to 2010",
    population="Worldwide grosses of films up to 2010, in nominal dollars. They lean to studio releases. "
    "For grosses that are kept up to date, see film_grosses_brazil.",
    licence="None stated",
    citation="movies.json in vega-datasets, by the Vega project",
    data_as_of="2010",
    paper_t=(1, 6, 10, 40, 100),
)
