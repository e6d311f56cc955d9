"""What films earn in Brazil's cinemas."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import amounts, dates, is_first, month_of, only, read_columns, unexpected
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source

_COLUMNS = ("DATA_LANCAMENTO_OBRA", "CPB_ROE", "TITULO_ORIGINAL", "PAIS_OBRA", "PUBLICO_TOTAL", "RENDA_TOTAL")
_MISDATED = 9
"""A few releases are dated in the future, so this many of the latest do not date the edition."""
_STILL_SHOWING = np.timedelta64(90, "D")


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    day, number, title, country, audience, takings = read_columns(document, *_COLUMNS, separator=";")
    released, tickets = dates(day, "%d/%m/%Y"), amounts(audience)
    reais = amounts(cell.removeprefix("R$").replace(".", "").replace(",", ".") for cell in takings)
    sieve = Sieve(document.address, len(day))
    sieve.drop_unreadable("DATA_LANCAMENTO_OBRA", np.isnat(released))
    sieve.drop_unreadable("PUBLICO_TOTAL or RENDA_TOTAL", np.isnan(tickets + reais))
    by_tickets = np.flatnonzero(sieve.kept)[np.argsort(-sieve.remaining(tickets), kind="stable")]
    sieve.drop("another distributor of the same film", ~is_first(number + ";" + title, by_tickets))

    edition = np.sort(sieve.remaining(released))[-_MISDATED - 1 :][0]
    priced_in = edition.astype("datetime64[Y]") - 1
    in_that_year = sieve.kept & (released.astype("datetime64[Y]") == priced_in)
    if not tickets[in_that_year].any():
        raise unexpected(document, f"has no releases of {priced_in} to take a ticket price from")
    price = reais[in_that_year].sum() / tickets[in_that_year].sum()
    sieve.drop("still showing", released > edition - _STILL_SHOWING)
    sieve.drop("no tickets sold", tickets == 0)
    labels = np.where(sieve.remaining(country) == "BRASIL", "brazilian", "foreign")
    note = f"Tickets are counted at the mean price of {priced_in}, {price:.2f} reais."
    items = sieve.parsed(Observations.from_values(sieve.remaining(tickets) * price / 1e6), (note,))
    return replace(items, groups=Groups.from_labels(labels, len(labels)), data_as_of=month_of(edition))


SOURCE = Source(
    name="film_grosses_brazil",
    unit="million reais",
    addresses=("https://dados.ancine.gov.br/dados-abertos/lancamentos-comerciais-por-distribuidoras.csv",),
    parse=parse,
    sampling="uniform",
    description="Film grosses in Brazil, since 2009",
    population="Every commercial release in Brazil since 2009, small ones included, without those of the last 90 days. "
    "A gross is the audience at the last whole year's mean ticket price.",
    licence="Federal open data; CC BY is inferred",
    citation="ANCINE, Lançamentos comerciais por distribuidoras",
)
