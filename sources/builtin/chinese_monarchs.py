"""How long the monarchs of China reigned, scraped from Wikipedia."""

from collections.abc import Sequence

from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import only, unexpected
from baserate.sources.builtin.reigns import parse_reigns
from baserate.sources.formats.html_tables import Cell, read_grids
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    reigns: dict[Cell, str] = {}
    """From a reign's cell, which spans a row for each of the ruler's era names, to its column's header."""
    for header, *rows in read_grids(document.content):
        column = next((place for place, cell in enumerate(header) if cell.text.startswith("Reign")), None)
        if column is not None:
            # A cell that reaches back to the first column is a dynasty's heading.
            reigns |= {row[column]: header[column].text for row in rows if row[column] not in (row[0], header[column])}
    if not reigns:
        raise unexpected(document, "has no table with a column 'Reign'")
    sieve = Sieve(document.address, len(reigns))
    sieve.drop("dated by tradition (Three Sovereigns, Xia, Shang)", ["tradition" in title for title in reigns.values()])
    return parse_reigns(sieve, "Reign", [cell.text for cell in reigns])


SOURCE = Source(
    name="chinese_monarchs",
    unit="years",
    addresses=("https://en.wikipedia.org/wiki/List_of_Chinese_monarchs?oldid=965066773",),
    parse=parse,
    description="Reigns of Chinese monarchs",
    population="Monarchs from the Zhou dynasty to 1916, with those of rival and short-lived states.",
    licence="CC BY-SA",
    citation="Wikipedia contributors, List of Chinese monarchs, revision 965066773",
    data_as_of="2020-06",
    scraped=True,
)
