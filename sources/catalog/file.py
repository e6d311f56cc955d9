"""Reading the catalogue, and changing one entry while keeping the user's comments and order."""

import glob
import os
import re
import shutil
import tomllib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from baserate.priors.errors import InputError
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog.entries import Settings, source_from_settings
from baserate.sources.fetching.addresses import is_local
from baserate.sources.formats.text import decode
from baserate.sources.source import Source

_HEADING = "# Your sources, one table each. After an edit, run `baserate refresh NAME`.\n"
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
        entries = tomllib.loads(_text(Path(catalog_path)))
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
    if not isinstance(address, str) or not address or not is_local(address) or re.match(r"~|\$\{|file:", address):
        return address
    is_pattern = glob.has_magic(address) and not (folder / address).exists()
    return os.path.normpath(Path(glob.escape(str(folder)) if is_pattern else folder, address))


def write_entry(catalog_path: Path, name: str, settings: Settings) -> None:
    with _editing(catalog_path) as document:
        entry = document.setdefault(name, {})
        for key in set(entry) - set(settings):
            del entry[key]
        entry.update({key: value for key, value in settings.items() if entry.get(key) != value})


def remove_entry(catalog_path: Path, name: str) -> None:
    with _editing(catalog_path) as document:
        document.pop(name, None)


def _text(path: Path) -> str:
    try:
        return decode(path.read_bytes()) if path.exists() else ""
    except OSError as error:
        raise InputError(f"Cannot read the catalogue {path}: {error.strerror}. Check --catalog.") from None


@contextmanager
def _editing(catalog_path: Path) -> Iterator[Any]:
    import tomlkit
    from filelock import FileLock

    path = catalog_path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        read_entries(path)
        document = tomlkit.parse(_text(path) or _HEADING)
        yield document
        draft = path.with_name(f".{path.name}.draft")
        draft.write_bytes(tomlkit.dumps(document).encode())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
