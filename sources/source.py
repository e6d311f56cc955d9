"""What a data set is: where its bytes are, and a pure function from those bytes to items."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from baserate.priors import BaserateError
from baserate.priors.data.items import Items


class SourceError(BaserateError):
    """A source could not be fetched, or its bytes are not what was expected."""


class BlockedError(SourceError):
    """The host refused this client with 403."""


class UnavailableError(SourceError):
    """One page is missing or closed to crawlers. A crawl of many pages may count it and go on."""


class RefusedError(SourceError):
    """The host refused a request with any other 4xx."""


@dataclass(frozen=True)
class Document:
    """The bytes of one file or page."""

    address: str
    """A path, or a URL without credentials: safe to store and to log."""
    content: bytes = field(repr=False)
    etag: str = ""
    last_modified: str = ""


class Get(Protocol):
    def __call__(self, address: str, found_in: Document | None = None, /) -> Document:
        """Reads one of the source's own addresses, or a link, which is resolved against the document that holds it."""


def get_each(get: Get, addresses: Sequence[str]) -> list[Document]:
    return [get(address) for address in addresses]


@dataclass(frozen=True)
class Source:
    name: str
    unit: str
    addresses: tuple[str, ...]
    parse: Callable[[Sequence[Document]], Items]
    """Pure: no network, files or clock."""
    collect: Callable[[Get, Sequence[str]], list[Document]] = get_each
    """From the addresses to all documents: a crawl, where the source needs one."""
    sampling: str = "survival"
    description: str = ""
    """A few words for a list of priors."""
    population: str = ""
    licence: str = ""
    citation: str = ""
    data_as_of: str = ""
    paper_t: tuple[float, ...] = ()
    """The values of t that Griffiths and Tenenbaum asked about; the stored prediction function includes them."""
    plateau: bool = False
    """Whether some items never end."""
    half_life: str = ""
    """How fast past experience fades: an amount such as 90d, or none. By default, as far as the process has changed."""
    scraped: bool = False
    """The addresses are web pages, so robots.txt applies."""
    often_blocked: bool = False
    """A 403 is expected from time to time, and fails a run only when the source was asked for by name."""
    token_env: str = ""
    """The environment variable that holds a bearer token for the source's own host."""
    follows_pages: bool = False
    """An address that gives JSON is followed through all its pages, and saved pages must be complete."""
    service: str = ""
    """The name of the service that `collect` asks for what has changed since the previous documents."""
    query: str = ""
    """The SQL that `collect` runs, where the addresses are databases."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The catalogue entry as JSON values, without credentials: enough to make this source again."""
