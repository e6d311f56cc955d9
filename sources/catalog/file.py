"""Reading the catalogue."""

import glob
import os
import re
import tomllib
from collections.abc import Container
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from baserate.priors.errors import InputError
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog.entries import source_from_settings
from baserate.sources.fetching.addresses import is_local
from baserate.sources.formats.text import decode
from baserate.sources.source import Source

_DEEPEST = 20


def load_sources(catalog_path: Path, needed: Container[str] | None = None) -> dict[str, Source]:
    """The built-ins, then the user's sources. A catalogue that does not exist is empty.

    A mistake in a `needed` entry, by default any, is raised. One in another entry fails that source when it is fetched.
    """
    sources = dict(BUILTINS)
    for name, entry in read_entries(catalog_path).items():
        try:
            if not isinstance(entry, dict):
                raise InputError("Each setting belongs under the name of a source, such as [tickets].")
            if "address" in entry:
                entry["address"] = anchored(entry["address"], Path(catalog_path).absolute().parent)
            sources[name] = source_from_settings(name, entry)
        except InputError as error:
            refuse = partial(_refuse, f"{catalog_path}, [{name}]: {error}")
            if needed is None or name in needed or not isinstance(entry, dict):
                refuse()
            sources[name] = Source(name, "", (str(catalog_path),), parse=refuse, collect=refuse)
    return sources


def _refuse(message: str, *_: object) -> NoReturn:
    raise InputError(message) from None


def read_entries(catalog_path: Path) -> dict[str, Any]:
    try:
        entries = tomllib.loads(catalog_text(Path(catalog_path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The catalogue {catalog_path} is not valid TOML: {error}. Correct that line.") from None
    except RecursionError:
        raise _too_deep(catalog_path) from None
    level: list[Any] = [entries]
    for _ in range(_DEEPEST):
        branches = (
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        )
        level = [item for branch in branches for item in branch]
    if level:
        raise _too_deep(catalog_path)
    return entries


def _too_deep(path: Path) -> InputError:
    return InputError(
        f"The catalogue {path} is nested over {_DEEPEST} levels deep. Give each setting a value or a list."
    )


def anchored(address: Any, folder: Path) -> Any:
    """Relative paths made absolute, so that they mean the same from any working folder."""
    if isinstance(address, list):
        return [anchored(item, folder) for item in address]
    if isinstance(address, str) and (sqlite := re.fullmatch(r"(sqlite(?:\+\w+)?:///)(?!/|\$|file:|:)(.+)", address)):
        return sqlite[1] + os.path.normpath(folder / sqlite[2])
    if not isinstance(address, str) or not address or not is_local(address) or re.match(r"~|\$\{|file:", address):
        return address
    is_pattern = glob.has_magic(address) and not (folder / address).exists()
    return os.path.normpath(Path(glob.escape(str(folder)) if is_pattern else folder, address))


def catalog_text(path: Path) -> str:
    try:
        return decode(path.read_bytes()) if path.exists() else ""
    except OSError as error:
        raise InputError(f"Cannot read the catalogue {path}: {error.strerror}. Check --catalog.") from None
