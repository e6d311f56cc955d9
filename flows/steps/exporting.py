"""`--export`: keeping flat tables of all priors current in a folder or a database."""

from collections.abc import Sequence
from pathlib import Path

from baserate.flows.destinations import check_outputs
from baserate.flows.export.flat import Tables, flat_tables
from baserate.flows.export.folder import export_to_folder, files_of_folder, read_record
from baserate.flows.steps.identity import digest
from baserate.priors.errors import InputError
from baserate.sources.fetching.addresses import is_database, is_local, local_path, redact
from baserate.sources.fetching.databases import file_of
from baserate.store import Store
from baserate.store.format import VERSION_DIGITS

_DATABASE_FILES = (".db", ".sqlite", ".sqlite3")


def check_export(store: Store, catalog: Path | None, destination: str) -> None:
    """Refuses, before any source is read, a destination that cannot work or that a source would read."""
    if is_local(destination):
        if (path := local_path(destination)).suffix.lower() in _DATABASE_FILES and not path.is_dir():
            raise InputError(f"--export takes {path} for a folder. For a database, give its URL: sqlite:///{path}")
        read_record(path)
        check_outputs(files_of_folder(path), store, catalog)
    elif not is_database(destination) or destination.lower().startswith("s3://"):
        raise InputError(f"Cannot export to {redact(destination)}. Give a folder, or a database's URL.")
    else:
        check_outputs(filter(None, [file_of(destination)]), store, catalog)


def export(store: Store, destination: str) -> None:
    """Brings the destination up to date with the current version of every prior, and its forecasts."""
    with store.files.lock(".export"):
        versions = {name: store.current(name) for name in store.names()}
        stamps = {name: _stamp(store, name, version) for name, version in versions.items()}
        access = store.access(*versions)

        def tables(names: Sequence[str] = tuple(versions)) -> Tables:
            return flat_tables(store, {name: versions[name] for name in names}, with_forecasts=True)

        if is_local(destination):
            columns = {table: rows.column_names for table, rows in tables([]).items()}
            export_to_folder(local_path(destination), digest(stamps, columns)[:VERSION_DIGITS], tables, access)
        else:
            from baserate.flows.export.database import export_to_database

            export_to_database(destination, stamps, tables, access)


def _stamp(store: Store, name: str, version: str) -> str:
    """Changes whenever the prior's exported rows would."""
    forecasts = store.files.checksum(f"{name}/forecasts/{version}.parquet")
    return digest(store.manifest_of(name, version).tables, forecasts)[:VERSION_DIGITS]
