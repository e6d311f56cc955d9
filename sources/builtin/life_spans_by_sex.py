"""How long men and women live in the United States, scraped from the Social Security Administration's page."""

from collections.abc import Sequence

from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import unexpected
from baserate.sources.readers.life_tables import parse_life_table
from baserate.sources.source import Document, Source


def parse(documents: Sequence[Document]) -> Items:
    parsed = parse_life_table(documents)
    if parsed.groups is None:
        raise unexpected(documents[0], "has no 'Number of lives' under both 'Male' and 'Female'")
    return parsed


SOURCE = Source(
    name="life_spans_by_sex",
    unit="years",
    addresses=("https://www.ssa.gov/oact/STATS/table4c6.html",),
    parse=parse,
    description="Life spans of US men and women",
    population="Men and women of the US Social Security area at one year's death rates. A period table: it foresees "
    "no fall in death rates.",
    licence="Public domain",
    citation="Social Security Administration, Office of the Chief Actuary, Actuarial Life Table",
    data_as_of="2023",
    paper_t=(18, 39, 61, 83, 96),
    scraped=True,
    often_blocked=True,
)
