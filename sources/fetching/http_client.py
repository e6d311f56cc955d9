"""Polite HTTP: an honest name, a rate limit per host, robots.txt, retries, redirects and conditional GET."""

import io
import logging
import os
import socket
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from itertools import count
from typing import Any
from urllib.parse import quote, urljoin

import requests
import urllib3
from protego import Protego

from baserate.sources.fetching import limits
from baserate.sources.fetching.connections import Connections, PrivateHostError, never_connected
from baserate.sources.fetching.credentials import Credentials, Origin, origin_of
from baserate.sources.fetching.statuses import TransientError, check_login, status_error, timestamp
from baserate.sources.source import BlockedError, Document, RefusedError, SourceError, UnavailableError

SECONDS_BETWEEN_REQUESTS = 0.5
RETRY_PAUSES = (0.5, 1.0, 2.0)

_ROBOT = "baserate"
_REDIRECTS = {301, 302, 303, 307, 308}
_API_SPEEDUP = 5
"""An API is made for programs, and says when they ask too often."""
_MOST_SERVICE_TRIES = 10
_QUIET_WAIT_SECONDS = 10
_ERROR_BYTES = 65_536

_turn_lock = threading.Lock()
_last_turn: dict[str, float] = {}
"""Shared by all clients, because several sources have one host."""


@dataclass(frozen=True)
class Reply:
    document: Document
    url: str = field(repr=False)
    """Where the redirects ended. It may hold a secret."""
    public: bool
    headers: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True)
class _Request:
    url: str
    address: str
    """What messages and the document call it."""
    public_only: bool
    previous: Document | None = None
    body: Any = None


class Client:
    """For one source, in one thread. No message quotes a library's error, because those quote the URL."""

    def __init__(
        self, credentials: Credentials, *, rate_limited: bool, obeys_robots: bool, is_service: bool = False
    ) -> None:
        self._is_service = is_service
        self._credentials = credentials
        self._pause = SECONDS_BETWEEN_REQUESTS if rate_limited else 0.0
        self._obeys_robots = obeys_robots
        self._robots: dict[Origin, Protego] = {}
        self._connections = Connections()
        self._headers = {"User-Agent": user_agent(), "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}

    def close(self) -> None:
        self._connections.close()

    def get(self, url: str, address: str, *, public_only: bool, previous: Document | None) -> Reply:
        return self._follow(_Request(url, address, public_only, previous), self._obeys_robots, self._pause)

    def ask(self, url: str, address: str, *, public_only: bool, body: Any) -> Reply:
        """A request to an API. A `body` is posted as JSON, and must change nothing, since it may be sent again."""
        request = _Request(url, address, public_only, body=body)
        return self._follow(request, self._obeys_robots, self._pause / _API_SPEEDUP)

    def _follow(self, request: _Request, obeys_robots: bool, pause: float) -> Reply:
        for _ in range(limits.MOST_REDIRECTS + 1):
            try:
                if origin_of(request.url)[0] not in ("http", "https"):
                    raise SourceError(
                        f"{request.address} does not lead to an http or https URL. Check the address; "
                        "a database is read by `baserate add` with --query."
                    )
                outcome = self._retry(request, self._ask_robots(request) if obeys_robots else pause)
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
                content = self._follow(rules, obeys_robots=False, pause=self._pause).document.content
            except (BlockedError, UnavailableError, RefusedError):  # RFC 9309: a 4xx means that there are no rules.
                content = b""
            self._robots[origin] = Protego.parse(content[: limits.MEBIBYTE].decode("utf-8-sig", "replace"))
        if not self._robots[origin].can_fetch(request.url, _ROBOT):
            raise UnavailableError(f"The site's robots.txt forbids {request.address}. Ask its owner for the data.")
        delay = self._robots[origin].crawl_delay(_ROBOT) or 0.0
        if delay > limits.MOST_WAIT_SECONDS:
            raise SourceError(f"The robots.txt for {request.address} wants {delay:g} s between pages. Ask its owner.")
        return max(delay, self._pause)

    def _retry(self, request: _Request, pause: float) -> Reply | _Request:
        patience: float = limits.MOST_SERVICE_WAIT_SECONDS if self._is_service else limits.MOST_WAIT_SECONDS
        for tries in count(1):
            _wait_for_turn(origin_of(request.url)[1], pause)
            try:
                return self._attempt(request)
            except TransientError as error:
                failure, asked = f"{request.address} {error}", error.retry_after
            if asked and asked > patience:
                raise SourceError(f"{failure} and asks for a wait of {asked:,.0f} s. Try again {_when(asked)}.")
            is_limited = self._is_service and asked is not None
            if tries >= (_MOST_SERVICE_TRIES if is_limited else len(RETRY_PAUSES) + 1):
                break
            wait = max(RETRY_PAUSES[min(tries, len(RETRY_PAUSES)) - 1], asked or 0)
            if wait > _QUIET_WAIT_SECONDS:
                logging.getLogger(__name__).warning("%s. Waiting %.0f s, as it asks.", failure, wait)
            time.sleep(wait)
            patience -= wait if self._is_service else 0
        raise SourceError(f"{failure}, in {tries} tries. Try again later.")

    def _attempt(self, request: _Request) -> Reply | _Request:
        """The reply, or the request that a redirect asks for."""
        headers = self._headers | self._credentials.headers(request.url) | _conditions(request.previous)
        try:
            response, public = self._connections.open(
                request.url, headers, public_only=request.public_only, body=request.body
            )
            with response:
                if response.status_code in _REDIRECTS and "Location" in response.headers:
                    # http.client reads headers as Latin-1; escaping those bytes keeps a UTF-8 target as it was sent.
                    target = quote(response.headers["Location"], safe="%/:?#[]@!$&'()*+,;=", encoding="latin-1")
                    return replace(request, url=urljoin(request.url, target), public_only=public)
                if response.status_code not in (200, 203, *([304] if request.previous else [])):
                    raise status_error(
                        response.status_code, response.headers, self._start_of(response), request.address
                    )
                if "Authorization" in headers:
                    check_login(response.headers, request.address)
                return Reply(_document(response, request), request.url, public, response.headers)
        except ValueError:  # Some of these are OSErrors too, and no retry can mend them.
            raise
        except (PrivateHostError, OSError, urllib3.exceptions.HTTPError) as error:
            raise _explain(error, request.address) from None

    def _start_of(self, response: requests.Response) -> str:
        """The text of an error, without the secrets that it may echo."""
        try:
            content = response.raw.read(_ERROR_BYTES, decode_content=True)
        except (OSError, urllib3.exceptions.HTTPError):
            return ""
        return self._credentials.hide(content.replace(b"\0", b"").replace(b"\\/", b"/")).decode(errors="replace")


def _when(seconds: float) -> str:
    if seconds > timedelta(days=365).total_seconds():
        return "later"
    return f"after {datetime.now(UTC) + timedelta(seconds=seconds + 59):%Y-%m-%d %H:%M} UTC"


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
    modified = response.headers.get("Last-Modified", "")
    # Dates count whole seconds, so a file stamped in this very second may change again under the same date.
    settled = 0 < timestamp(modified) < timestamp(response.headers.get("Date", ""))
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
        return TransientError(f"was silent for {limits.MOST_SILENT_SECONDS} s")
    if never_connected(error) or isinstance(error, requests.exceptions.ProxyError):
        return TransientError("could not be reached")
    return TransientError("sent a cut-off or damaged reply")
