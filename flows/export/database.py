"""Flat tables in a database. Their rows are replaced in one transaction, so that views on them survive."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import sqlalchemy as sa

from baserate.flows.export.flat import Tables
from baserate.priors.errors import InputError
from baserate.sources.fetching.addresses import redact
from baserate.sources.fetching.databases import connect, file_of
from baserate.store.files import Disk

STAMP = "baserate_export"
"""A column of every exported table. It marks the table as made here, and says which state of its prior a row is of."""
_ROWS_AT_ONCE = 20_000
_SQL_TYPES: dict[pa.DataType, Any] = {pa.string(): sa.Text(), pa.float64(): sa.Double(), pa.bool_(): sa.Boolean()}
_HOLDING_INFINITY = ("postgresql", "sqlite", "duckdb")


def export_to_database(
    address: str, stamps: Mapping[str, str], make_tables: Callable[[Sequence[str]], Tables], access: int
) -> None:
    """Replaces the rows of the priors whose stamp has changed, and deletes those of priors that have none.

    `make_tables` gives the rows of the named priors. `access` is the most that a database in a file may allow.
    """
    with connect(address, read_only=False) as connection:
        metadata = sa.MetaData()
        tables = {name: _declared(name, rows.schema, metadata) for name, rows in make_tables([]).items()}
        prior = tables["prior"]
        found = _columns_found(connection, list(tables), address)
        if file := file_of(address):
            Disk(file.parent).restrict(file.name, access)
        # Some databases commit a change of tables at once. After a kill the missing stamps then have all rows written.
        if any(set(table.columns.keys()) - found.get(name, set()) for name, table in tables.items()):
            if "prior" in found:
                connection.execute(prior.update().values({STAMP: ""}))
            _complete_tables(connection, tables, found)
        stored = dict(connection.execute(sa.select(prior.c.name, prior.c[STAMP]).distinct()).all())
        changed = [name for name in stamps if stored.get(name) != stamps[name]]
        stale = [*changed, *(stored.keys() - stamps.keys())]
        for name, rows in make_tables(changed).items() if stale else ():
            connection.execute(tables[name].delete().where(tables[name].c.name.in_(stale)))
            of_prior = pc.index_in(rows["name"], pa.array(changed, pa.string()))
            marks = pa.array([stamps[prior_name] for prior_name in changed], pa.string()).take(of_prior)
            _insert(connection, tables[name], rows.append_column(STAMP, marks))
        connection.commit()


def _declared(name: str, schema: pa.Schema, metadata: sa.MetaData) -> sa.Table:
    columns = [sa.Column(field.name, _sql_type(field.type)) for field in schema]
    return sa.Table(name, metadata, *columns, sa.Column(STAMP, sa.String(12)))


def _sql_type(kind: pa.DataType) -> sa.types.TypeEngine[Any]:
    if pa.types.is_timestamp(kind):
        return sa.DateTime()
    return _SQL_TYPES.get(kind, sa.BigInteger())


def _columns_found(connection: sa.Connection, names: Sequence[str], address: str) -> dict[str, set[str]]:
    """Of the tables that are there already. One that an export did not make is refused."""
    inspector = sa.inspect(connection)
    found = {name: {c["name"] for c in inspector.get_columns(name)} for name in names if inspector.has_table(name)}
    if others := [name for name, columns in found.items() if STAMP not in columns]:
        raise InputError(
            f"{redact(address)} has a table {others[0]!r} that no export made, so nothing was written. "
            "Give --export another database, or a schema of its own."
        )
    return found


def _complete_tables(connection: sa.Connection, tables: Mapping[str, sa.Table], found: Mapping[str, set[str]]) -> None:
    """Makes the tables that are missing, and adds the columns that a later release has."""
    for name, table in tables.items():
        if name not in found:
            table.create(connection)
        for column in (c for c in table.columns if name in found and c.name not in found[name]):
            definition = sa.schema.CreateColumn(column).compile(connection)
            quoted = connection.dialect.identifier_preparer.format_table(table)
            connection.exec_driver_sql(f"ALTER TABLE {quoted} ADD {definition}")


def _insert(connection: sa.Connection, table: sa.Table, rows: pa.Table) -> None:
    rows = pa.table([_storable(column, connection.dialect.name) for column in rows.columns], rows.column_names)
    for batch in rows.to_batches(_ROWS_AT_ONCE):
        if batch.num_rows and connection.dialect.driver == "psycopg":
            _copy(connection, table, batch)
        elif batch.num_rows:
            connection.execute(table.insert(), batch.to_pylist())


def _copy(connection: sa.Connection, table: sa.Table, rows: pa.RecordBatch) -> None:
    """PostgreSQL's COPY, which is some twenty times as fast as its INSERT."""
    names, text = connection.dialect.identifier_preparer, io.BytesIO()
    pyarrow.csv.write_csv(rows, text, pyarrow.csv.WriteOptions(include_header=False))
    command = f"COPY {names.format_table(table)} ({', '.join(map(names.quote, rows.column_names))}) FROM STDIN CSV"
    cursor: Any = connection.connection.cursor()
    with cursor, cursor.copy(command) as copy:
        copy.write(text.getvalue())


def _storable(column: pa.ChunkedArray, dialect: str) -> pa.ChunkedArray:
    if column.type == pa.string():
        return pc.replace_substring(column, "\0", "\ufffd")  # PostgreSQL's text cannot hold a NUL.
    if column.type == pa.float64() and dialect not in _HOLDING_INFINITY:
        return pc.if_else(pc.is_finite(column), column, None)
    return column
