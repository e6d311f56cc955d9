"""A connection to a database, through SQLAlchemy, whose password reaches no message."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from baserate.priors import BaserateError, InputError
from baserate.sources.fetching import limits
from baserate.sources.fetching.addresses import MASK, expand_url, redact, secrets_in
from baserate.sources.source import SourceError

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine

_PACKAGE_OF_MODULE = {"psycopg": "psycopg[binary]", "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}


@contextmanager
def connect(address: str, *, read_only: bool) -> Iterator[Connection]:
    """A connection to the database at a SQLAlchemy URL, which may hold `${VARIABLE}`.

    Whatever the block has not committed is rolled back. The database's errors, in the block too, are raised in
    its own words and without the password: as `InputError` for a query that reads, and else as `SourceError`.

    Args:
        address: Such as `postgresql://ann:${PASSWORD}@host/name` or `sqlite:///jobs.db`.
        read_only: Has the database refuse writes, where it can. A SQLite file must then exist.

    >>> with connect("sqlite://", read_only=True) as connection:
    ...     connection.exec_driver_sql("SELECT 6 * 7").scalar()
    42
    """
    from sqlalchemy.exc import SQLAlchemyError

    url = _url_of(address)
    if read_only and (file := _sqlite_file(url)) and not file.is_file():
        raise InputError(f"There is no database at {file}. A full path takes four slashes: sqlite:////data/jobs.db.")
    engine = _engine(url, address)
    fault: type[BaserateError] = SourceError
    advice = "Check the address, the login and that the database is running"
    try:
        with engine.connect() as connection:
            advice = "Check the query" if read_only else "Check the tables and the right to write them"
            fault = InputError if read_only else SourceError
            if read_only and engine.name in _READ_ONLY:
                connection.exec_driver_sql(_READ_ONLY[engine.name])
            yield connection
    except (SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        words = " ".join(str(getattr(error, "orig", None) or error).split())
        for secret in secrets_in(expand_url(address)):
            words = words.replace(secret, MASK)
        if "'infinity'" in words:
            advice = "If that marks an unfinished row, select NULLIF(column, 'infinity')"
        raise fault(f"{redact(address)} answered: {words[:500].rstrip('.^ ')}. {advice}.") from None
    finally:
        engine.dispose()


def file_of(address: str) -> Path | None:
    """The file of a SQLite or DuckDB database; None for any other."""
    url = _url_of(address)
    return Path(url.database) if url.get_backend_name() == "duckdb" and url.database else _sqlite_file(url)


def _url_of(address: str) -> URL:
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    # Hosting services hand out postgres://, which SQLAlchemy does not know.
    expanded = re.sub(r"^postgres(?=[:+])", "postgresql", expand_url(address))
    try:
        url = make_url(expanded)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.drivername in ("http", "https"):
        raise InputError(
            "The database's address is not a URL like postgresql://ann:${PASSWORD}@host/name or sqlite:///jobs.db. "
            "Correct it."
        )
    if url.get_backend_name() == "postgresql" and url.drivername.partition("+")[2] in ("", "psycopg", "psycopg2"):
        defaults = {"connect_timeout": str(limits.MOST_SILENT_SECONDS)}
        driver = url.drivername if "+" in url.drivername else "postgresql+psycopg"
        return url.set(drivername=driver, query=defaults | dict(url.query))
    return url


def _sqlite_file(url: URL) -> Path | None:
    is_file = url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:")
    return Path(str(url.database)) if is_file and "uri" not in url.query else None


def _engine(url: URL, address: str) -> Engine:
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import ArgumentError, NoSuchModuleError

    try:
        if url.get_dialect().is_async:
            raise InputError(f"{redact(address)} names an asynchronous driver. Leave out +{url.get_driver_name()}.")
        return create_engine(url, poolclass=NullPool, hide_parameters=True)
    except NoSuchModuleError:
        raise InputError(
            f"SQLAlchemy knows no database called {url.drivername!r}. Check the start of {redact(address)}, "
            "or install that database's SQLAlchemy dialect."
        ) from None
    except ImportError as error:
        package = _PACKAGE_OF_MODULE.get(error.name or "", error.name or url.get_driver_name())
        raise InputError(f"{redact(address)} needs a driver. Install it: pip install '{package}'") from None
    except ArgumentError:
        raise InputError(f"{redact(address)} is not an address that {url.drivername} takes. Check its form.") from None
