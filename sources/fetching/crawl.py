"""From a source's addresses to its documents, whether they are files, URLs or copies in a mirror."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from baserate.priors import InputError
from baserate.sources.fetching import limits
from baserate.sources.fetching.addresses import MASK, VARIABLE, expand_url, is_local, list_files, local_path, redact
from baserate.sources.fetching.compression import check_archive
from baserate.sources.fetching.credentials import Credentials
from baserate.sources.source import Document, Source, SourceError, UnavailableError

if TYPE_CHECKING:
    from baserate.sources.fetching.http_client import Client


def fetch(
    source: Source,
    *,
    mirror: str | Path | None = None,
    previous: Sequence[Document] = (),
    progress: Callable[[int], None] | None = None,
) -> list[Document]:
    """All documents of a source.

    A `mirror`, a folder or a URL, holds `https://host/path` as `host/path`. A document of `previous` is reused where
    the host says that it has not changed. `progress` is told the number of documents so far.
    """
    crawl = _Crawl(source.addresses, source.token_env, source.scraped, str(mirror or ""), previous, progress)
    with closing(crawl):
        return source.collect(crawl.get, crawl.own)


def read_address(address: str | Path) -> list[Document]:
    """The documents at a path, folder, glob or URL."""
    with closing(_Crawl([str(address)])) as crawl:
        return [crawl.get(own) for own in crawl.own]


@dataclass(frozen=True)
class _Place:
    """Where a document came from, which decides where its links may lead."""

    url: str = ""
    file: Path | None = None
    public: bool = True


class _Crawl:
    def __init__(
        self,
        addresses: Sequence[str],
        token_env: str = "",
        scraped: bool = False,
        mirror: str = "",
        previous: Sequence[Document] = (),
        progress: Callable[[int], None] | None = None,
    ) -> None:
        listed = (own for address in addresses for own in (list_files(address) if is_local(address) else [address]))
        self.own = list(dict.fromkeys(listed))
        self._own = set(self.own)
        self._credentials = Credentials([own for own in self.own if not is_local(own)], "" if mirror else token_env)
        self._scraped, self._mirror, self._progress = scraped, mirror, progress
        self._previous = {document.address: document for document in previous}
        self._places: dict[Document, _Place] = {}
        self._client: Client | None = None
        self._pages = self._bytes = 0

    def close(self) -> None:
        if self._client:
            self._client.close()

    def get(self, address: str, found_in: Document | None = None, /) -> Document:
        if found_in or address not in self._own:
            document, place = self._follow(address, found_in)
        elif is_local(address):
            document, place = _read_file(Path(address))
        else:
            document, place = self._download(expand_url(address), redact(address), public_only=False)
        self._places[document] = place
        if self._progress:
            self._progress(len(self._places))
        return document

    def _follow(self, link: str, found_in: Document | None) -> tuple[Document, _Place]:
        """A link is other people's text: it names no variable, and leads no closer to home than its page."""
        place = self._places.get(found_in, _Place()) if found_in else _Place()
        holder = found_in.address if found_in else "a page"
        try:
            url = urldefrag(urljoin(place.url, link)).url
            if urlsplit(url).scheme in ("http", "https"):
                url = self._credentials.restore(url)
            elif place.file:
                return _read_file(_beside(place.file, link))
            else:
                raise SourceError(f"Refused the link {redact(link)!r} in {holder}: only http and https are followed.")
        except ValueError:
            raise UnavailableError(f"The link {redact(link)!r} in {holder} is malformed. Check the page.") from None
        return self._download(url, self._credentials.show(url), public_only=place.public)

    def _download(self, url: str, address: str, *, public_only: bool) -> tuple[Document, _Place]:
        self._pages += 1
        limits.check_crawl(self._pages, self._bytes, address)
        previous = self._previous.get(address)
        if self._mirror:
            document, place = self._from_mirror(url, address, previous), _Place(url)
        else:
            reply = self._http().get(url, address, public_only=public_only, previous=previous)
            document, place = reply.document, _Place(reply.url, public=reply.public)
        self._bytes += len(document.content)
        limits.check_crawl(self._pages, self._bytes, address)
        check_archive(document, limits.check_size)
        # A date holds for one file on one host, and these addresses may stand for another the next time.
        if self._mirror or MASK in address or VARIABLE.search(address):
            document = replace(document, last_modified="")
        return replace(document, content=self._credentials.hide(document.content)), place

    def _from_mirror(self, url: str, address: str, previous: Document | None) -> Document:
        parts = urlsplit(url)
        path = parts.netloc.rpartition("@")[2].lower() + unquote(parts.path or "/")
        if not parts.hostname or ".." in path.replace("\\", "/").split("/") or "\0" in path:
            raise SourceError(f"Refused {address}: it leads out of the mirror. Check the address.")
        if not is_local(self._mirror):
            copy = f"{expand_url(self._mirror).rstrip('/')}/{quote(path, safe='/:@,')}"
            name = f"{address} (at the mirror {redact(self._mirror)})"
            previous = previous and replace(previous, last_modified="")
            return replace(self._http().get(copy, name, public_only=False, previous=previous).document, address=address)
        file = local_path(self._mirror) / (path + "index.html" if path.endswith("/") else path)
        try:
            return Document(address, file.read_bytes())
        except OSError as error:
            raise UnavailableError(
                f"The mirror {self._mirror} has no copy of {address}: {error.strerror}. Put one there, as host/path."
            ) from None

    def _http(self) -> Client:
        if not self._client:
            from baserate.sources.fetching.http_client import Client

            live = not self._mirror
            credentials = self._credentials if live else Credentials([self._mirror])
            self._client = Client(credentials, rate_limited=live, obeys_robots=live and self._scraped)
        return self._client


def _read_file(path: Path) -> tuple[Document, _Place]:
    try:
        return Document(str(path), path.read_bytes()), _Place(file=path, public=False)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _beside(holder: Path, link: str) -> Path:
    """A saved page is still other people's text, so its links stay within its folder."""
    path = holder.parent / link
    if not path.exists():
        path = holder.parent / unquote(urlsplit(link).path)
    if not path.resolve().is_relative_to(holder.parent.resolve()):
        raise SourceError(
            f"Refused the link {link!r} in {holder}: it leads out of that folder. Give the file directly."
        )
    if not path.is_file():
        raise UnavailableError(f"{holder} names {link!r}, but there is no such file beside it. Save it there.")
    return path
