"""Polite HTTP: an honest name, a rate limit per host, robots.txt, retries, redirects and conditional GET."""

import io
import os
import socket
import threading
import time
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from http.client import responses as STATUS_NAMES
from importlib.metadata import version
from urllib.parse import quote, urljoin

import requests
import urllib3
from protego import Protego

from baserate.sources.fetching import limits
from baserate.sources.fetching.connections import Connections, PrivateHostError, never_connected
from baserate.sources.fetching.credentials import Credentials, Origin, origin_of
from baserate.sources.source import BlockedError, Document, SourceError, UnavailableError

SECONDS_BETWEEN_REQUESTS = 0.5
RETRY_PAUSES = (0.5, 1.0, 2.0)

_ROBOT = "baserate"
_REDIRECTS = {301, 302, 303, 307, 308}
_TRANSIENT = {408, 425, 429, 500, 502, 503, 504}

_turn_lock = threading.Lock()
_last_turn: dict[str, float] = {}
"""Shared by all clients, because several sources have one host."""


@dataclass(frozen=True)
class Reply:
    document: Document
    url: str
    """Where the redirects ended. It may hold a secret."""
    public: bool


@dataclass(frozen=True)
class _Request:
    url: str
    address: str
    """What messages and the document call it."""
    public_only: bool
    previous: Document | None = None


class _TransientError(Exception):
    def __init__(self, cause: str, retry_after: float = 0.0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class _RefusedError(SourceError):
    """Any other 4xx."""


class Client:
    """For one source, in one thread. No message quotes a library's error, because those quote the URL."""

    def __init__(self, credentials: Credentials, *, rate_limited: bool, obeys_robots: bool) -> None:
        self._credentials = credentials
        self._pause = SECONDS_BETWEEN_REQUESTS if rate_limited else 0.0
        self._obeys_robots = obeys_robots
        self._robots: dict[Origin, Protego] = {}
        self._connections = Connections()
        self._headers = {"User-Agent": user_agent(), "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}

    def close(self) -> None:
        self._connections.close()

    def get(self, url: str, address: str, *, public_only: bool, previous: Document | None) -> Reply:
        return self._follow(_Request(url, address, public_only, previous), self._obeys_robots)

    def _follow(self, request: _Request, obeys_robots: bool) -> Reply:
        for _ in range(limits.MOST_REDIRECTS + 1):
            try:
                if origin_of(request.url)[0] not in ("http", "https"):
                    raise SourceError(f"{request.address} does not lead to an http or https URL. Check the address.")
                outcome = self._retry(request, self._ask_robots(request) if obeys_robots else self._pause)
            except ValueError:
                raise SourceError(
                    f"{request.address} gives a malformed URL or header. Check the address and its token."
                ) from None
            if isinstance(outcome, Reply):
                return outcome
            request = outcome
        raise SourceError(f"{request.address} redirects more than {limits.MOST_REDIRECTS} times. Check the address.")

    def _ask_robots(self, request: _Request) -> float:
        """The pause that the site wants between requests."""
        origin = origin_of(request.url)
        if origin not in self._robots:
            rules = _Request(
                urljoin(request.url, "/robots.txt"), f"robots.txt for {request.address}", request.public_only
            )
            try:
                content = self._follow(rules, obeys_robots=False).document.content
            except (BlockedError, UnavailableError, _RefusedError):  # RFC 9309: a 4xx means that there are no rules.
                content = b""
            self._robots[origin] = Protego.parse(content[: limits.MEBIBYTE].decode("utf-8-sig", "replace"))
        if not self._robots[origin].can_fetch(request.url, _ROBOT):
            raise UnavailableError(f"The site's robots.txt forbids {request.address}. Ask its owner for the data.")
        delay = self._robots[origin].crawl_delay(_ROBOT) or 0.0
        if delay > limits.MOST_WAIT_SECONDS:
            raise SourceError(f"The robots.txt for {request.address} wants {delay:g} s between pages. Ask its owner.")
        return max(delay, self._pause)

    def _retry(self, request: _Request, pause: float) -> Reply | _Request:
        backoffs = list(RETRY_PAUSES)
        while True:
            _wait_for_turn(origin_of(request.url)[1], pause)
            try:
                return self._attempt(request)
            except _TransientError as error:
                if error.retry_after > limits.MOST_WAIT_SECONDS:
                    ending = f" and asks for a wait of {error.retry_after:,.0f} s"
                elif not backoffs:
                    ending = f", in {len(RETRY_PAUSES) + 1} tries"
                else:
                    time.sleep(max(backoffs.pop(0), error.retry_after))
                    continue
                raise SourceError(f"{request.address} {error}{ending}. Try again later.") from None

    def _attempt(self, request: _Request) -> Reply | _Request:
        """The reply, or the request that a redirect asks for."""
        headers = self._headers | self._credentials.headers(request.url) | _conditions(request.previous)
        try:
            response, public = self._connections.open(request.url, headers, public_only=request.public_only)
            with response:
                if response.status_code in _REDIRECTS and "Location" in response.headers:
                    # http.client reads headers as Latin-1; escaping those bytes keeps a UTF-8 target as it was sent.
                    target = quote(response.headers["Location"], safe="%/:?#[]@!$&'()*+,;=", encoding="latin-1")
                    return replace(request, url=urljoin(request.url, target), public_only=public)
                return Reply(_document(response, request), request.url, public)
        except ValueError:  # Some of these are OSErrors too, and no retry can mend them.
            raise
        except (PrivateHostError, OSError, urllib3.exceptions.HTTPError) as error:
            raise _explain(error, request.address) from None


def user_agent() -> str:
    contact = os.environ.get("BASERATE_CONTACT", "").strip() or "a bot that builds empirical priors"
    return f"{_ROBOT}/{version('baserate')} ({contact}) requests/{requests.__version__}"


def _wait_for_turn(host: str, pause: float) -> None:
    if pause:
        with _turn_lock:
            now = time.monotonic()
            turn = _last_turn[host] = max(now, _last_turn.get(host, -pause) + pause)
        time.sleep(turn - now)


def _conditions(previous: Document | None) -> dict[str, str]:
    if previous and previous.etag:
        return {"If-None-Match": previous.etag}
    return {"If-Modified-Since": previous.last_modified} if previous and previous.last_modified else {}


def _document(response: requests.Response, request: _Request) -> Document:
    if response.status_code == 304 and request.previous:
        return request.previous
    if response.status_code not in (200, 203):
        raise _status_error(response, request.address)
    modified = response.headers.get("Last-Modified", "")
    # Dates count whole seconds, so a file stamped in this very second may change again under the same date.
    settled = 0 < _timestamp(modified) < _timestamp(response.headers.get("Date", ""))
    body = _read_body(response, request.address)
    return Document(request.address, body, response.headers.get("ETag", ""), modified if settled else "")


def _read_body(response: requests.Response, address: str) -> bytes:
    limits.check_size(response.raw.length_remaining or 0, address)
    deadline = time.monotonic() + limits.MOST_SECONDS
    body = io.BytesIO()
    while chunk := response.raw.read1(limits.MEBIBYTE, decode_content=True):
        limits.check_size(body.tell() + len(chunk), address)
        if time.monotonic() > deadline:
            raise SourceError(f"{address} took over {limits.MOST_SECONDS} s. Download it yourself and give its path.")
        body.write(chunk)
    return body.getvalue()


def _timestamp(http_date: str) -> float:
    parts = parsedate_tz(http_date)
    return mktime_tz(parts) if parts and parts[0] < 10_000 else 0


def _status_error(response: requests.Response, address: str) -> Exception:
    status = response.status_code
    cause = f"answered {status} {STATUS_NAMES.get(status, '')}".strip()
    if status in _TRANSIENT:
        wait = response.headers.get("Retry-After", "").strip()
        return _TransientError(cause, float(wait) if wait.isdecimal() else _timestamp(wait) - time.time())
    if status == 403:
        return BlockedError(
            f"{address} {cause}: the host has blocked this client. Check the token if it needs one, set "
            "BASERATE_CONTACT to your e-mail address, or save the file from a browser and give its path."
        )
    if status in (404, 410):
        return UnavailableError(f"{address} {cause}. Check the address: the file may have moved.")
    advice = "Check the token or login" if status == 401 else "Check the address in a browser"
    return (_RefusedError if 400 <= status < 500 else SourceError)(f"{address} {cause}. {advice}.")


def _explain(error: Exception, address: str) -> Exception:
    if isinstance(error, PrivateHostError):
        return SourceError(
            f"Refused {address}: a link or redirect leads from a public host to a private one. "
            "If you trust that host, give its address directly."
        )
    if isinstance(error, socket.gaierror):
        return SourceError(f"The host of {address} was not found. Check the address and the network, or use --offline.")
    if isinstance(error, requests.exceptions.SSLError):
        return SourceError(
            f"{address} has no trusted TLS certificate. For a private authority, set REQUESTS_CA_BUNDLE to its file."
        )
    if isinstance(error, requests.Timeout | urllib3.exceptions.ReadTimeoutError):
        return _TransientError(f"was silent for {limits.MOST_SILENT_SECONDS} s")
    if never_connected(error) or isinstance(error, requests.exceptions.ProxyError):
        return _TransientError("could not be reached")
    return _TransientError("sent a cut-off or damaged reply")
