"""Flat tables in a folder, as `<id>/*.parquet` behind a `LATEST`: a file that is replaced in place misleads readers."""

import json
from collections.abc import Callable
from pathlib import Path

from baserate.flows.export.columns import TABLES
from baserate.flows.export.flat import Tables
from baserate.priors.errors import InputError
from baserate.store.atomic import DRAFT
from baserate.store.files import Disk
from baserate.store.format import EXAMPLE_VERSION, VERSION
from baserate.store.parquet import to_parquet

KEPT_EXPORTS = 3
"""The earlier ones are for readers that are still at work."""
_RECORD = ".baserate-export.json"
_FILES = [f"{table}.parquet" for table in (*TABLES, "forecasts")]


def files_of_folder(folder: Path) -> list[Path]:
    """Examples of all that an export writes, for checking that no source reads it."""
    return [folder / "LATEST", *(folder / EXAMPLE_VERSION / file for file in _FILES)]


def read_record(folder: Path) -> list[str]:
    """The ids of the exports in the folder, oldest first. Refuses a folder whose LATEST is someone else's."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --export a folder, or a database such as sqlite:///{folder.name}.")
    try:
        return list(filter(VERSION.fullmatch, json.loads((folder / _RECORD).read_bytes())["exports"]))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        if (folder / "LATEST").exists():
            raise InputError(
                f"{folder / 'LATEST'} is not from an earlier export, and would be replaced. Name another folder."
            ) from None
        return []


def export_to_folder(folder: Path, export_id: str, make_tables: Callable[[], Tables], access: int) -> None:
    """Makes `export_id` the latest, unless it is. A folder is recorded before it is written and until it is gone."""
    exports, files = read_record(folder), Disk(folder)
    latest = files.read("LATEST")
    is_whole = set(_FILES) <= set(files.children(export_id))
    if export_id not in exports and files.children(export_id):
        raise InputError(f"{folder / export_id} is not from an earlier export, and would be replaced. Move it.")
    if latest != export_id.encode() or not is_whole:
        exports = [*(other for other in exports if other != export_id), export_id]
        _write_record(files, exports)
        for table, rows in () if is_whole else make_tables().items():
            files.write(f"{export_id}/{table}.parquet", to_parquet(rows), access)
        files.write("LATEST", export_id.encode(), access)
    # One that a kill cut short must not push out one that readers may still be using.
    earlier = [other for other in exports if other != export_id and set(_FILES) <= set(files.children(other))]
    kept = [*earlier, export_id][-KEPT_EXPORTS:]
    for other in ("", *exports):
        for file in files.children(other):
            if DRAFT.fullmatch(file) or (other and other not in kept and file in _FILES):
                files.delete(f"{other}/{file}".lstrip("/"))
            elif other and file in _FILES:
                files.restrict(f"{other}/{file}", access)
    if kept != exports:
        _write_record(files, kept)


def _write_record(files: Disk, exports: list[str]) -> None:
    files.write(_RECORD, json.dumps({"exports": exports}).encode())
