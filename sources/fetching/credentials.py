"""A source's secrets: sent to its own hosts only, and taken out of everything that is stored or shown."""

import re
from base64 import b64encode
from collections.abc import Sequence
from urllib.parse import quote, unquote, urlsplit

from baserate.priors import InputError
from baserate.sources.fetching.addresses import (
    MASK,
    SECRET_NAME,
    VARIABLE,
    expand_url,
    from_environment,
    redact,
    secrets_in,
)

_SHORTEST_SECRET = 8
"""Anything shorter would match ordinary data by chance."""

Origin = tuple[str, str, int]


def origin_of(url: str) -> Origin:
    """Raises ValueError for a malformed URL."""
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


class Credentials:
    def __init__(self, addresses: Sequence[str] = (), token_env: str = "", *, takes_logins: bool = False) -> None:
        """With `takes_logins`, a token written as name:password is sent as a Basic login."""
        self._takes_logins = takes_logins
        self._authorization: dict[Origin, str] = {}
        self._variables: dict[str, str] = {}
        self._secrets: dict[str, str] = {}
        """From each spelling of a secret to what stands in for it."""
        for address in addresses:
            self._add(address, token_env)

    def _add(self, address: str, token_env: str) -> None:
        url = expand_url(address)
        try:
            parts, origin = urlsplit(url), origin_of(url)
        except ValueError:
            # With its @host left out, a password stands where the port should.
            shown = re.sub(r"(://[^/:@\[]*:)[^@]*$", rf"\1{MASK}", redact(address))
            raise InputError(f"{shown} is not a valid URL. Check its host, port and escapes.") from None
        for name in filter(None, [*VARIABLE.findall(address), token_env]):
            value = from_environment(name, address)
            self._variables[value] = f"${{{name}}}"
            if name == token_env or SECRET_NAME.search(name):
                self._add_secret(value)
        for secret in secrets_in(url):
            self._add_secret(secret)
        token = from_environment(token_env, address) if token_env else ""
        header = f"Bearer {token}" if token else ""
        if self._takes_logins and ":" in token:
            header = self._basic(token)
        elif not token and parts.username is not None:
            login = unquote(parts.netloc.rpartition("@")[0])
            header = self._basic(login if ":" in login else f"{login}:")
        self._authorization[origin] = header
        if origin == ("http", parts.hostname, 80):
            self._authorization.setdefault(("https", origin[1], 443), header)

    def _basic(self, login: str) -> str:
        encoded = b64encode(login.encode()).decode()
        self._add_secret(encoded)
        self._add_secret(login.partition(":")[2])
        return f"Basic {encoded}"

    def _add_secret(self, secret: str) -> None:
        if len(secret) >= _SHORTEST_SECRET:
            stand_in = self._variables.get(secret, f"${{HIDDEN_{len(self._secrets)}}}")
            for notation in (quote(secret, safe=""), secret):
                self._secrets.setdefault(notation, stand_in)

    def headers(self, url: str) -> dict[str, str]:
        header = self._authorization.get(origin_of(url))
        return {"Authorization": header} if header else {}

    def show(self, url: str) -> str:
        """A URL that a link or redirect gave, safe to store and to log."""
        for value, stand_in in (self._variables | self._secrets).items():
            if len(value) >= _SHORTEST_SECRET:
                url = url.replace(value, stand_in)
        return redact(url)

    def hide(self, content: bytes) -> bytes:
        """Pages echo the key that they were asked with, in their links above all. Binary files must stay whole."""
        if self._secrets and b"\0" not in content:
            for secret, stand_in in self._secrets.items():
                content = content.replace(secret.encode(), stand_in.encode())
        return content

    def restore(self, url: str) -> str:
        """Undoes `hide` in a link, if it leads to one of the source's own hosts."""
        origin = origin_of(url)
        restored = url
        for secret, stand_in in self._secrets.items():
            restored = restored.replace(stand_in, secret)
        return restored if origin in self._authorization and origin_of(restored) == origin else url
