"""From a source's addresses to its documents, whether they are files, URLs or copies in a mirror."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from baserate.priors import InputError
from baserate.sources.fetching import limits
from baserate.sources.fetching.addresses import MASK, VARIABLE, expand_url, is_local, list_files, local_path, redact
from baserate.sources.fetching.compression import check_archive
from baserate.sources.fetching.credentials import Credentials
from baserate.sources.fetching.json_pages import is_json
from baserate.sources.fetching.paging import check_saved_pages, with_later_pages
from baserate.sources.source import Document, Get, Source, SourceError, UnavailableError, get_each

if TYPE_CHECKING:
    from baserate.sources.fetching.http_client import Client, Reply

_LARGEST_PAGE = 8 * limits.MEBIBYTE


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
    crawl = Crawl(
        source.addresses,
        source.token_env,
        str(mirror or ""),
        previous,
        progress,
        scraped=source.scraped,
        follows_pages=source.follows_pages,
        is_service=bool(source.service),
    )
    return crawl.run(source.collect)


def read_address(address: str | Path, one_page: bool = False) -> list[Document]:
    """The documents at a path, folder, glob or URL. A JSON API gives the rows of all its pages, unless `one_page`."""
    return Crawl([str(address)], follows_pages=not one_page).run(get_each)


@dataclass(frozen=True)
class _Place:
    """Where a document came from, which decides where its links may lead."""

    url: str = ""
    file: Path | None = None
    public: bool = True


class Crawl:
    """One fetch of one source. It is the `get` that the source's `collect` is given."""

    def __init__(
        self,
        addresses: Sequence[str],
        token_env: str = "",
        mirror: str = "",
        previous: Sequence[Document] = (),
        progress: Callable[[int], None] | None = None,
        *,
        scraped: bool = False,
        follows_pages: bool = False,
        is_service: bool = False,
    ) -> None:
        listed = (own for address in addresses for own in (list_files(address) if is_local(address) else [address]))
        self._own = dict.fromkeys(listed)
        urls = [own for own in self._own if not is_local(own)]
        self._credentials = Credentials(urls, "" if mirror else token_env, takes_logins=is_service)
        self._scraped, self._mirror, self._progress = scraped, mirror, progress
        self._follows_pages, self._is_service = follows_pages, is_service
        self.previous = {document.address: document for document in previous}
        self._places: dict[Document, _Place] = {}
        self._client: Client | None = None
        self._pages = self._bytes = 0

    def run(self, collect: Callable[[Get, Sequence[str]], list[Document]]) -> list[Document]:
        try:
            documents = collect(self, list(self._own))
        finally:
            if self._client:
                self._client.close()
        if self._follows_pages:
            check_saved_pages([copy for copy, place in self._places.items() if place.file or self._mirror])
        return documents

    def ask(self, link: str, after: Reply | None = None, body: Any = None) -> Reply:
        """An API's reply to a URL on the source's own host, or to a link that the reply `after` gave."""
        try:
            url = self._credentials.restore(urljoin(after.url, link)) if after else link
        except ValueError:
            raise SourceError(f"{after and after.document.address} gives a malformed link to its next page.") from None
        address = self.show(url.partition("?")[0] if self._is_service else url)
        if self._mirror:
            raise SourceError(f"A mirror cannot answer the queries of {address}. Use --offline, or no mirror.")
        self._count(address, pages=1)
        reply = self._http().ask(url, address, public_only=bool(after and after.public), body=body)
        self._count(address, size=len(reply.document.content))
        if self._progress:
            self._progress(self._pages)
        return replace(reply, document=Document(address, self._credentials.hide(reply.document.content)))

    def show(self, url: str) -> str:
        """The URL without the source's secrets."""
        return self._credentials.show(url)

    def __call__(self, address: str, found_in: Document | None = None, /) -> Document:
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
        return self._download(url, self.show(url), public_only=place.public)

    def _download(self, url: str, address: str, *, public_only: bool) -> tuple[Document, _Place]:
        self._count(address, pages=1)
        previous = self.previous.get(address)
        # A page that has not changed says nothing of the pages after it, not even that there are none.
        if previous and self._follows_pages and len(previous.content) < _LARGEST_PAGE and is_json(previous.content):
            previous = None
        if self._mirror:
            document, place = self._from_mirror(url, address, previous), _Place(url)
        else:
            reply = self._http().get(url, address, public_only=public_only, previous=previous)
            document, place = reply.document, _Place(reply.url, public=reply.public)
        self._count(address, size=len(document.content))
        if self._follows_pages and not self._mirror:
            document = with_later_pages(reply, self.ask)
        check_archive(document, limits.check_size)
        # A date holds for one file on one host, and these addresses may stand for another the next time.
        if self._mirror or MASK in address or VARIABLE.search(address):
            document = replace(document, last_modified="")
        return replace(document, content=self._credentials.hide(document.content)), place

    def _count(self, address: str, pages: int = 0, size: int = 0) -> None:
        self._pages, self._bytes = self._pages + pages, self._bytes + size
        if self._is_service:
            limits.check_requests(self._pages, address)
        else:
            limits.check_crawl(self._pages, self._bytes, address)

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
            self._client = Client(
                credentials, rate_limited=live, obeys_robots=live and self._scraped, is_service=self._is_service
            )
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
