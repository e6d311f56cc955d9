"""How many lines poems have: a crawl of PoetryDB, one request for each author."""

from collections.abc import Sequence
from urllib.parse import quote

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import amounts, read_json, read_records, unexpected
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Get, Source, SourceError, UnavailableError

_MOST_AUTHORS_MISSING = 0.05


def collect(get: Get, addresses: Sequence[str]) -> list[Document]:
    index = get(addresses[0])
    documents = [index]
    for author in _authors(index):
        link = f"author/{quote(author, safe='')}:abs/author,title,linecount"
        try:
            documents.append(get(link, index))
        except UnavailableError:
            documents.append(Document(link, b'{"status": 404}'))
    return documents


def parse(documents: Sequence[Document]) -> Items:
    index, *replies = documents
    authors = _authors(index)
    # PoetryDB reports an error as status 200, with an object in place of the list of poems.
    failed = [isinstance(read_json(reply), dict) for reply in replies]
    missing = [author for author, absent in zip(authors, failed, strict=False) if absent] + authors[len(replies) :]
    if len(missing) > _MOST_AUTHORS_MISSING * len(authors):
        raise SourceError(
            f"{index.address} gave no poems for {len(missing)} of {len(authors)} authors. Try again later."
        )
    poems = [
        (str(poem.get("author")), str(poem.get("title")), str(poem.get("linecount")))
        for reply, absent in zip(replies, failed, strict=True)
        if not absent
        for poem in read_records(reply, "author", "title", "linecount")
    ]
    first = {poem: row for row, poem in reversed(list(enumerate(poems)))}
    lines = amounts(linecount for _, _, linecount in poems)
    sieve = Sieve(index.address, len(poems))
    sieve.drop("listed twice", [first[poem] != row for row, poem in enumerate(poems)])
    sieve.drop_unreadable("linecount", ~(lines > 0))
    notes = (f"PoetryDB gave no poems for {len(missing)} of {len(authors)} authors: {'; '.join(missing)}",)
    return sieve.parsed(Observations.from_values(sieve.remaining(lines), resolution=1), notes if missing else ())


def _authors(index: Document) -> list[str]:
    reply = read_json(index)
    if not isinstance(reply, dict) or not isinstance(reply.get("authors"), list):
        raise unexpected(index, "has no list 'authors'")
    return [str(author) for author in reply["authors"]]


SOURCE = Source(
    name="poem_lengths",
    unit="lines",
    addresses=("https://poetrydb.org/authors",),
    parse=parse,
    collect=collect,
    sampling="uniform",
    description="Lengths of classic poems",
    population="Poems in English that are out of copyright. A few prolific authors wrote much of the collection.",
    licence="Poems out of copyright",
    citation="PoetryDB, poetrydb.org",
    data_as_of="2024-12",
    paper_t=(2, 5, 12, 32, 67),
)
