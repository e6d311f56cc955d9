"""One HTTP request, sent to an IP address that was checked first.

A name is resolved once, and the connection goes to that answer, so a host cannot pass the check with one address and
then be reached at another.
"""

import ipaddress
import logging
import os
import socket
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies, select_proxy
from urllib3.exceptions import ConnectTimeoutError

from baserate.sources.fetching import limits
from baserate.sources.fetching.credentials import origin_of

_NAT64 = ipaddress.ip_network("64:ff9b::/96")

# urllib3 logs whole URLs, and a URL may hold a key.
_sending = ContextVar("sending", default=False)
for _logger in ("urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_logger).addFilter(lambda _: not _sending.get())


class PrivateHostError(Exception):
    """The host is on this machine or a private network, and the request had to stay public."""


def is_public(ip: str) -> bool:
    address = ipaddress.ip_address(ip)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not address.is_multicast


class Connections(HTTPAdapter):
    """Keeps connections open between requests. Follows no redirect, and reads no body. For one thread."""

    _ip = ""

    def open(
        self, url: str, headers: Mapping[str, str], *, public_only: bool, body: Any = None
    ) -> tuple[requests.Response, bool]:
        """The response, and whether a public host gave it. A `body` is posted as JSON."""
        parts = urlsplit(url)
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        request = requests.Request("GET" if body is None else "POST", bare, headers=headers, json=body).prepare()
        url = str(request.url)
        request.headers["Host"] = urlsplit(url).netloc
        proxies = get_environ_proxies(url)
        proxied = bool(select_proxy(url, proxies))
        ips = _resolve(url, proxied)
        if public_only and not all(map(is_public, ips)):
            raise PrivateHostError
        if proxied and not any(ipaddress.ip_address(ip).is_loopback for ip in ips):
            return self._send(request, "", proxies), not ips or any(map(is_public, ips))
        for ip in ips[:-1]:
            try:
                return self._send(request, ip, {}), is_public(ip)
            except requests.ConnectionError as error:
                if not never_connected(error):
                    raise
        return self._send(request, ips[-1], {}), is_public(ips[-1])

    def _send(self, request: requests.PreparedRequest, ip: str, proxies: dict[str, str]) -> requests.Response:
        self._ip = ip
        authorities = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or True
        mark = _sending.set(True)
        try:
            return self.send(
                request, stream=True, timeout=limits.MOST_SILENT_SECONDS, verify=authorities, proxies=proxies
            )
        finally:
            _sending.reset(mark)

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> tuple[Any, Any]:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if not self._ip:
            return host, pool
        name = {"server_hostname": host["host"]} if host["scheme"] == "https" else {}
        return {**host, "host": self._ip}, {**pool, **name}


def never_connected(error: Exception) -> bool:
    """urllib3's error for a refused connection is a kind of its ConnectTimeoutError."""
    return any(isinstance(getattr(cause, "reason", None), ConnectTimeoutError) for cause in error.args)


def _resolve(url: str, proxied: bool) -> list[str]:
    _, host, port = origin_of(url)
    try:
        return list(
            dict.fromkeys(str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        )
    except socket.gaierror:
        if proxied:  # Behind a proxy, often only the proxy can resolve public names.
            return []
        raise
