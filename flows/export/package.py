"""Stored priors as flat tables in a folder, described by a Frictionless data package and with their credits."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from baserate.flows.export.columns import COLUMNS, TABLES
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
    """Writes the named priors (NAME or NAME@VERSION), or all current ones. Returns each table's number of rows."""
    if file_format not in _MEDIA_TYPES:
        raise unknown_name("table format", file_format, _MEDIA_TYPES)
    folder, files = Path(folder), {table: f"{table}.{file_format}" for table in TABLES}
    _refuse_to_overwrite(folder, [*files.values(), _DESCRIPTOR, _CREDITS])
    priors = [_flat(store.tables(ref)) for ref in _one_version_each(store, names)]
    tables = {
        table: pa.concat_tables([prior[table] for prior in priors], promote_options="default") for table in TABLES
    }
    heads = [to_rows(prior["prior"].slice(0, 1))[0] for prior in priors]
    folder.mkdir(parents=True, exist_ok=True)
    for table, rows in tables.items():
        write_table(rows, folder / files[table])
    descriptor = {
        "name": _PACKAGE_NAME,
        "title": "Empirical priors and their prediction functions",
        "description": f"Exported by baserate. Each prior keeps its source's licence: see {_CREDITS}.",
        "sources": [_source(head) for head in heads],
        "resources": [_resource(folder / files[table], rows.schema) for table, rows in tables.items()],
    }
    texts = {_CREDITS: "\n".join(map(_credit, heads)), _DESCRIPTOR: json.dumps(descriptor, indent=2) + "\n"}
    for name, text in texts.items():
        with replacing(folder / name) as draft:
            draft.write_text(text, encoding="utf-8")
    return {table: len(rows) for table, rows in tables.items()}


def _one_version_each(store: Store, names: Sequence[str]) -> list[str]:
    versions: dict[str, str] = {}
    for name, version in map(store.resolve, names or store.names()):
        if versions.setdefault(name, version) != version:
            raise InputError(f"The rows of two versions of {name} could not be told apart. Export one at a time.")
    if not versions:
        raise InputError(f"The store {store.location} is empty. Fill it with `baserate refresh` or `baserate add`.")
    return [f"{name}@{version}" for name, version in versions.items()]


def _refuse_to_overwrite(folder: Path, names: Sequence[str]) -> None:
    """Only an earlier export may be replaced."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, and an export is a folder of several tables. Name a folder.")
    with suppress(OSError, ValueError, KeyError, TypeError):
        if json.loads((folder / _DESCRIPTOR).read_bytes())["name"] == _PACKAGE_NAME:
            return
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder / taken[0]} is not from an earlier export, and would be lost. Name another folder.")


def _flat(stored: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """Spreadsheets and BI tools read no maps or lists, so a map becomes a table of its own."""
    prior, fits = stored["prior"], stored["fits"]
    notes = pc.binary_join(prior["notes"], " ").cast(pa.string())
    errors = _entries(fits, [], "standard_errors", "parameter", "standard_error")["standard_error"]
    parameters = _entries(fits, ["name", "group", "family"], "parameters", "parameter", "value")
    return dict(stored) | {
        "prior": prior.drop_columns(["dropped", "notes"]).append_column("notes", notes),
        "dropped": _entries(prior.slice(0, 1), ["name"], "dropped", "reason", "rows"),
        "fits": fits.drop_columns(["parameters", "standard_errors"]),
        "parameters": parameters.append_column("standard_error", errors),
    }


def _entries(table: pa.Table, kept: Sequence[str], column: str, key: str, value: str) -> pa.Table:
    """A row for each entry of a column of maps."""
    maps = table[column].combine_chunks()
    lists = maps.cast(pa.list_(maps.type.field(0)))
    owners = table.take(pc.list_parent_indices(lists))
    keys, values = lists.flatten().flatten()
    return pa.table({name: owners[name] for name in kept} | {key: keys, value: values})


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
