"""How long the pharaohs reigned."""

from collections.abc import Sequence
from typing import Any

from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import GITHUB, amounts, only, read_records, unexpected
from baserate.sources.builtin.reigns import parse_reigns
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    rulers = read_records(document, "no", "dynasty", "reigns")
    reigns = [_dodson_dates(ruler.get("reigns")) for ruler in rulers]
    if not any(reigns):
        raise unexpected(document, "has no field 'r_dodson' in its reigns")
    sieve = Sieve(document.address, len(rulers))
    sieve.drop("outside the numbered list of kings", amounts(ruler.get("no") for ruler in rulers) > 500)
    sieve.drop("a Roman emperor", [str(ruler.get("dynasty")) == "34" for ruler in rulers])
    sieve.drop("not dated by Dodson", [not reign for reign in reigns])
    return parse_reigns(sieve, "r_dodson", reigns, bc=True)


def _dodson_dates(reigns: Any) -> str:
    match reigns:
        case [{"r_dodson": str() | int() as dates}, *_]:
            return str(dates)
    return ""


SOURCE = Source(
    name="pharaohs",
    unit="years",
    addresses=(f"{GITHUB}/xorpid/pharaohse/8907790e63e24f0f60c4a2151711f33347bf8800/src/data/pharaohs.json",),
    parse=parse,
    description="Reigns of the pharaohs",
    population="Rulers of Egypt before Rome whom Dodson's chronology dates. The brief reigns of the intermediate "
    "periods are mostly undated, so reigns lean long.",
    licence="CC BY 4.0",
    citation="Peter Lundström, pharaoh.se",
    data_as_of="2026-03",
    paper_t=(1, 3, 7, 11, 23),
)
