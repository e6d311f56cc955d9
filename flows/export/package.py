"""Stored priors as flat tables in a folder, described by a Frictionless data package and with their credits."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from baserate.flows.destinations import check_outputs
from baserate.flows.export.columns import COLUMNS, TABLES
from baserate.flows.export.flat import flat_tables
from baserate.flows.files import replacing, write_table
from baserate.priors.errors import InputError, unknown_name
from baserate.store import Store
from baserate.store.tables import to_rows

_MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
_FIELD_TYPES = {pa.string(): "string", pa.float64(): "number", pa.bool_(): "boolean"}
_PACKAGE_NAME = "baserate-priors"
_DESCRIPTOR, _CREDITS = "datapackage.json", "CREDITS.txt"


def write_package(
    store: Store, folder: str | os.PathLike[str], names: Sequence[str] = (), file_format: str = "csv"
) -> dict[str, int]:
    """Writes priors as flat tables with a data package's descriptor and credits. Returns each table's number of rows.

    Args:
        store: Where the priors are.
        folder: Where to write. Only the files of an earlier export are replaced.
        names: Each NAME or NAME@VERSION. By default, all current priors.
        file_format: "csv" or "parquet".

    >>> import baserate
    >>> _ = baserate.save(baserate.build({"days": [3, 4, 5, 6, 9]}), "visits", store="priors")
    >>> write_package(Store("priors"), "package")["observations"]
    5
    """
    if file_format not in _MEDIA_TYPES:
        raise unknown_name("table format", file_format, _MEDIA_TYPES)
    folder, files = Path(folder), {table: f"{table}.{file_format}" for table in TABLES}
    written = [*files.values(), _DESCRIPTOR, _CREDITS]
    check_outputs([folder / file for file in written], store)
    earlier = _earlier_files(folder)
    if taken := [file for file in written if file not in earlier and (folder / file).exists()]:
        raise InputError(f"{folder / taken[0]} is not from an earlier export, and would be lost. Name another folder.")
    versions = _one_version_each(store, names)
    tables, access = flat_tables(store, versions), store.access(*versions)
    heads = list({row["name"]: row for row in to_rows(tables["prior"])}.values())
    folder.mkdir(parents=True, exist_ok=True)
    for table, file in files.items():
        write_table(tables[table], folder / file, access)
    descriptor = {
        "name": _PACKAGE_NAME,
        "title": "Empirical priors and their prediction functions",
        "description": f"Exported by baserate. Each prior keeps its source's licence: see {_CREDITS}.",
        "sources": [_source(head) for head in heads],
        "resources": [_resource(folder / file, tables[table].schema) for table, file in files.items()],
        "files": sorted({*earlier, *written}),
    }
    texts = {_CREDITS: "\n".join(map(_credit, heads)), _DESCRIPTOR: json.dumps(descriptor, indent=2) + "\n"}
    for name, text in texts.items():
        with replacing(folder / name, access) as draft:
            draft.write_text(text, encoding="utf-8")
    return {table: len(tables[table]) for table in files}


def _one_version_each(store: Store, names: Sequence[str]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for name, version in map(store.resolve, names or store.names()):
        if versions.setdefault(name, version) != version:
            raise InputError(f"The rows of two versions of {name} could not be told apart. Export one at a time.")
    if not versions:
        raise InputError(f"The store {store.location} is empty. Fill it with `baserate refresh` or `baserate add`.")
    return versions


def _earlier_files(folder: Path) -> set[str]:
    """What exports have written to the folder, which is all that may be replaced."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, and an export is a folder of several tables. Name a folder.")
    with suppress(OSError, ValueError, KeyError, TypeError):
        descriptor = json.loads((folder / _DESCRIPTOR).read_bytes())
        if descriptor["name"] == _PACKAGE_NAME:
            tables = (resource["path"] for resource in descriptor["resources"])
            return {_DESCRIPTOR, _CREDITS, *tables, *descriptor.get("files", ())}
    return set()


def _resource(path: Path, schema: pa.Schema) -> dict[str, Any]:
    file_format = path.suffix[1:]
    fields = [
        {"name": f.name, "type": _FIELD_TYPES.get(f.type, "integer"), "description": COLUMNS[f.name]} for f in schema
    ]
    return {
        "name": path.stem,
        "description": TABLES[path.stem],
        "path": path.name,
        "format": file_format,
        "mediatype": _MEDIA_TYPES[file_format],
        "schema": {"fields": fields},
    }


def _source(head: Mapping[str, Any]) -> dict[str, str]:
    source = {"title": f"{head['name']}: {head['citation'] or head['origin']}", "licence": head["licence"]}
    addresses = head["source_url"].split()
    return source | ({"path": addresses[0]} if addresses and addresses[0].startswith(("http://", "https://")) else {})


def _credit(head: Mapping[str, Any]) -> str:
    columns = [column for column in ("citation", "licence", "source_url", "data_as_of", "population") if head[column]]
    facts = [f"  {column.replace('_', ' ')}: {' '.join(head[column].split())}\n" for column in columns]
    return f"{head['name']}@{head['version']}\n{''.join(facts)}"
