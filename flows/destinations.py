"""Where a command may write: never over a source, where a source's folder or glob would read it, or over the store."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from baserate.priors.errors import BaserateError, InputError
from baserate.sources.catalog.file import anchored, read_entries
from baserate.sources.fetching.addresses import MASK, VARIABLE, is_database, is_local, list_files, local_path, redact
from baserate.sources.fetching.databases import file_of
from baserate.store import Store
from baserate.store.atomic import PRIVATE, access_for_copies
from baserate.store.format import EXAMPLE_VERSION, NAME, VERSION
from baserate.store.inventory import example_keys
from baserate.store.store import MARKER
from baserate.store.upkeep import is_stored


def check_outputs(
    outputs: Iterable[Path], store: Store | None, catalog: Path | None = None, inputs: Iterable[str] = ()
) -> None:
    """Raises an InputError for an output that would harm the store, one of its sources or the command's `inputs`."""
    catalog = catalog or (Path(listed) if (listed := os.environ.get("BASERATE_CATALOG")) else None)
    sources = [(address, "the input") for address in inputs]
    sources += [(address, f"the source of {name}") for name, address in known_sources(store, catalog)] if store else []
    for output in outputs:
        for address, what in sources:
            if _is_one_of_its_files(output, address):
                raise InputError(f"{output} is {what}, which would be lost. Write to another file.")
            if would_read(address, output):
                raise InputError(f"{output} would be read as data: {what} is {address}. Write to another folder.")
        if store and _belongs_to_store(output.resolve(), store, catalog):
            raise InputError(f"{output} belongs to the store, which it would damage. Write to another folder.")


def check_page(path: Path, store: Store, catalog: Path | None = None) -> None:
    """Raises an InputError if the report cannot or must not be written there."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so it cannot be written to {path}. End the name with .html.")
    check_outputs([path], store, catalog)


def access_for_rows(destination: Path, *addresses: str) -> int:
    """The most that a copy of the rows at these files, folders, globs or URLs may allow."""
    if any(map(_needs_credential, addresses)):
        return PRIVATE
    files: list[str] = []
    for address in filter(is_local, addresses):
        with suppress(InputError):
            files += list_files(address)
    return access_for_copies(map(Path, files), destination)


def store_if_any(location: str | None = None) -> Store | None:
    """The store whose sources to spare. A command that needs none must not fail for want of one."""
    with suppress(BaserateError, OSError):
        return Store(location)
    return None


def check_store_is_apart(store: Store, catalog: Path, name: str, addresses: Iterable[str]) -> None:
    """Raises an InputError if a folder or glob among the addresses would read what the store writes for `name`."""
    written = [Path(store.location, key) for key in (MARKER, *example_keys(name)) if is_local(store.location)]
    for address in addresses:
        if read := next((path for path in (*written, catalog) if would_read(address, path)), None):
            raise InputError(
                f"The source {address} would read the store's own files, such as {read}, as data. "
                "Give a narrower pattern, such as '*.csv', or another --store or --catalog."
            )


def would_read(address: str, path: Path) -> bool:
    """Whether `list_files` would give `path` for this address, once there is such a file."""
    if not is_local(address):
        return False
    try:
        source = local_path(address).absolute()
    except InputError:  # It holds a variable that is not set.
        return False
    parts = source.parts
    if os.path.isdir(source):  # noqa: PTH112 (never raises)
        fixed, pattern = source, ["*"]
    elif os.path.lexists(source) or not glob.has_magic(str(source)):
        return source.resolve() == path.resolve()
    else:
        first = next(number for number, part in enumerate(parts) if glob.has_magic(part))
        fixed, pattern = Path(*parts[:first]), list(parts[first:])
    places = {path.resolve(), path.parent.resolve() / path.name}
    return any(
        _matches(pattern, p.relative_to(fixed.resolve()).parts) for p in places if p.is_relative_to(fixed.resolve())
    )


def _needs_credential(address: str) -> bool:
    return not is_local(address) and bool(
        is_database(address) or VARIABLE.search(address) or MASK in address or redact(address) != address
    )


def _matches(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    """As `glob.glob` does: `**` stands for any number of names, and no wildcard for a leading dot."""
    if not pattern or not parts:
        return not parts and not pattern
    is_visible = not parts[0].startswith(".") or pattern[0].startswith(".")
    if pattern[0] == "**":
        return _matches(pattern[1:], parts) or (
            is_visible and (len(parts) == len(pattern) == 1 or _matches(pattern, parts[1:]))
        )
    return is_visible and fnmatch(parts[0], pattern[0]) and _matches(pattern[1:], parts[1:])


def _is_one_of_its_files(path: Path, address: str) -> bool:
    """By the file itself, so that links and letter case do not hide it."""
    with suppress(InputError, OSError):
        if path.exists() and (is_local(address) or is_database(address)):
            files = list_files(address) if is_local(address) else [file_of(address)]
            return any(file and Path(file).exists() and path.samefile(file) for file in files)
    return False


def known_sources(store: Store, catalog: Path | None) -> Iterator[tuple[str, str]]:
    """The names and addresses in the catalogue, and those of the stored priors, which another one may list."""
    path = catalog or store.catalog_path
    with suppress(InputError):
        for name, entry in read_entries(path).items():
            given = anchored(entry.get("address"), path.absolute().parent) if isinstance(entry, dict) else None
            yield from ((name, a) for a in (given if isinstance(given, list) else [given]) if a and isinstance(a, str))
    for name in store.names():
        with suppress(BaserateError):
            manifest = store.manifest(name)
            files = [document["address"] for document in manifest.documents]
            yield from ((name, address) for address in dict.fromkeys([*manifest.addresses, *files]))


def _belongs_to_store(path: Path, store: Store, catalog: Path | None) -> bool:
    root = Path(store.location).resolve()
    if path in ((catalog or store.catalog_path).resolve(), root / MARKER):
        return True
    name, *rest = path.relative_to(root).parts if path != root and path.is_relative_to(root) else [""]
    if not (rest and NAME.fullmatch(name) and is_stored(store, name)):
        return False
    key = VERSION.sub(EXAMPLE_VERSION, "/".join([name, *rest]))
    return key in example_keys(name) or rest[0] in store.versions(name)
