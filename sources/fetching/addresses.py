"""Paths and URLs as users write them, and the part of them that is safe to show."""

import glob
import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from baserate.priors import InputError

VARIABLE = re.compile(r"\$\{(\w+)\}")
SECRET_NAME = re.compile(
    r"token|secret|passw|credential|signature|session.?id|jwt|bearer|odbc_connect|(api|access|app|auth|private).?key"
    r"|(^|[-_.])(key|appid|auth|authorization|pass|pwd?|sig|sas|sid|pat|hmac)$",
    re.IGNORECASE,
)
MASK = "***"

_SCHEME = re.compile(r"\s*(?!file:)[a-z][a-z0-9+._-]+://", re.IGNORECASE)
_WEB = re.compile(r"\s*(https?|ftps?)://", re.IGNORECASE)
_LOGIN = re.compile(r"(?<=://)([^/?#]*|[^/?#@:\[]*:(?!\d*[/?#])[^@]*)@")
# The path of a database holds no @, so a password there runs to the last one before the query, whatever its signs.
_DATABASE_LOGIN = re.compile(r"(?<=://)([^/?#:\[]*:(?!\d*(?:/[^@?]*)?\?)[^@]*(?:@[^@?]*)*|[^/?#]*)@")
_CONNECTION_STRING = re.compile(r"(^|/)jdbc:|(^|[\s;])(password|pwd)\s*=", re.IGNORECASE)
_PARAMETER = re.compile(r"(?<=[?&;#])([^=&;#?]+)=([^&;#]+)")
_RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9+/=_-]{32,}")
_IDENTIFIER_NAME = re.compile(r"(id|ref|sha|commit|rev|version|hash|file|name|dataset)$", re.IGNORECASE)


def is_local(address: str) -> bool:
    """Whether the address is a path, a folder or a glob."""
    return not _SCHEME.match(_with_known_variables(address))


def is_database(address: str) -> bool:
    """Whether the address is a URL, but not one of the web."""
    return not is_local(address) and not _WEB.match(_with_known_variables(address))


def _with_known_variables(address: str) -> str:
    return VARIABLE.sub(lambda name: os.environ.get(name[1], name[0]), address)


def redact(address: str) -> str:
    """The address without its login and with secret query values masked. A `${VARIABLE}` is no secret, and stays."""
    if is_local(address):
        return address
    if (login := _login_in(address)) and _password(login):
        address = address[: login.start()] + address[login.end() :]
    return _PARAMETER.sub(lambda pair: f"{pair[1]}={MASK}" if _is_secret(pair) else pair[0], address)


def secrets_in(url: str) -> list[str]:
    """The password and query values that `redact` takes out."""
    login = _login_in(url)
    found = [_password(login) if login else "", *(pair[2] for pair in _PARAMETER.finditer(url) if _is_secret(pair))]
    return [unquote(secret) for secret in found if secret]


def _login_in(url: str) -> re.Match[str] | None:
    return (_DATABASE_LOGIN if is_database(url) else _LOGIN).search(url)


def _password(login: re.Match[str]) -> str:
    """Some web services take a token as the user's name, with no password."""
    user, _, password = login[1].partition(":")
    is_token = not is_database(login.string) and (not password or _RANDOM_LOOKING.fullmatch(user))
    secret = user if is_token else password
    return "" if VARIABLE.fullmatch(secret) else secret


def _is_secret(pair: re.Match[str]) -> bool:
    name, value = pair.groups()
    unexplained = _RANDOM_LOOKING.fullmatch(value) and not _IDENTIFIER_NAME.search(name)
    return not VARIABLE.fullmatch(value) and bool(SECRET_NAME.search(name) or unexplained)


def from_environment(name: str, needed_by: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise InputError(f"The environment variable {name} is not set, and {redact(needed_by)} needs it. Export it.")
    return value


def expand_url(address: str) -> str:
    """The URL with its variables filled in, escaped where they stand for a login or a query value."""
    login, safe = _login_in(address), "" if is_database(address) else "%"

    def fill(variable: re.Match[str]) -> str:
        value = from_environment(variable[1], address)
        in_login = login and login.start() <= variable.start() < login.end()
        return quote(value, safe=safe) if in_login or address.endswith("=", 0, variable.start()) else value

    url = VARIABLE.sub(fill, address.strip())
    # Unescaped, a password's @ or / would make the rest of it pass for the host.
    if is_database(url) and (login := _login_in(url)) and (password := login[1].partition(":")[2]):
        return url[: login.end(1) - len(password)] + quote(unquote(password), safe="") + url[login.end(1) :]
    return url


def local_path(address: str) -> Path:
    address = VARIABLE.sub(lambda variable: from_environment(variable[1], address), address)
    if _CONNECTION_STRING.search(address) and not os.path.lexists(address):
        raise InputError(
            "The address is a driver's connection string, and is not repeated here since it may hold a password. "
            "Write it as a URL, like postgresql://ann:${PASSWORD}@host/name."
        )
    if address.lower().startswith("file://"):
        from urllib.request import url2pathname

        address = url2pathname(urlsplit(address).path)
    return Path(os.path.expanduser(address))  # noqa: PTH111 (Path.expanduser fails on a name such as "~$book.xlsx")


def list_files(address: str) -> list[str]:
    """The file, the files in the folder, or those that match the glob, in the order of their names."""
    path = local_path(address)
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        pattern = glob.escape(str(path)) + "/*"
    elif os.path.lexists(path) or not glob.has_magic(str(path)):
        return [str(path)]
    else:
        pattern = str(path)
    matches = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207 (Path.glob takes no absolute pattern)
    # Excel keeps a lock file, "~$name.xlsx", beside an open workbook.
    files = sorted(str(match) for match in matches if match.is_file() and not match.name.startswith("~$"))
    if not files:
        raise InputError(f"There are no files in {address}. Check the folder and the pattern.")
    return files
