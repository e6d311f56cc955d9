"""Changing one entry of the catalogue while keeping the user's comments and order."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from baserate.sources.catalog.entries import Settings
from baserate.sources.catalog.file import catalog_text, read_entries
from baserate.store.atomic import make_folder, replacing

_HEADING = "# Your sources, one table each. After an edit, run `baserate refresh NAME`.\n"


def write_entry(catalog_path: Path, name: str, settings: Settings) -> None:
    with _editing(catalog_path) as document:
        entry = document.setdefault(name, {})
        for key in set(entry) - set(settings):
            del entry[key]
        entry.update({key: value for key, value in settings.items() if entry.get(key) != value})


def remove_entry(catalog_path: Path, name: str) -> None:
    with _editing(catalog_path) as document:
        document.pop(name, None)


@contextmanager
def _editing(catalog_path: Path) -> Iterator[Any]:
    import tomlkit
    from filelock import FileLock

    path = catalog_path.resolve()
    make_folder(path.parent)
    with FileLock(path.with_name(f".{path.name}.lock")):
        read_entries(path)
        document = tomlkit.parse(catalog_text(path) or _HEADING)
        yield document
        with replacing(path) as draft:
            draft.write_bytes(tomlkit.dumps(document).encode())
