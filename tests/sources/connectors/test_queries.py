import sqlite3
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sqlalchemy import make_url

import baserate
from baserate.priors import BaserateError, InputError
from baserate.sources.connectors import queries
from baserate.sources.fetching.databases import connect

JOBS = """
CREATE TABLE queried_jobs AS
SELECT n AS id, gen_random_uuid() AS uuid, 'kind ' || mod(n, 2) AS kind, began, (n / 4.0)::numeric AS cost,
    CASE WHEN n <= 50 THEN began + n * interval '1 minute' END AS ended, n * interval '1 minute' AS took,
    jsonb_build_object('n', n) AS extra, ARRAY['a', 'b'] AS tags, began::date AS day, began::time AS hour,
    'ab'::bytea AS raw, '10.1.2.3'::inet AS host, n > 5 AS big
FROM generate_series(1, 60) n, LATERAL (SELECT timestamptz '2024-03-30 12:00Z' + n * interval '1 hour' AS began) b
"""


@pytest.fixture(scope="module")
def database(postgres):
    with connect(postgres, read_only=False) as connection:
        connection.exec_driver_sql(JOBS)
        connection.commit()
    return postgres


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "jobs.db")) as connection, connection:
        connection.execute("CREATE TABLE jobs (minutes)")
        connection.executemany("INSERT INTO jobs VALUES (?)", [(n,) for n in range(1, 21)])
    return tmp_path / "jobs.db"


def result(address, query):
    return pq.read_table(pa.BufferReader(queries.collect_query(query, None, [address])[0].content))


def test_a_query_of_postgresql_is_added_refreshed_and_rebuilt_without_its_password(
    database, cli, tmp_path, monkeypatch
):
    password, store = make_url(database).password, ("--store", tmp_path)
    query = "SELECT * FROM queried_jobs WHERE kind LIKE 'kind%' AND kind != ':name';"
    added = cli("add", "jobs", database, "--query", query, "--start", "began", "--end", "ended", "--by", "kind", *store)
    assert "60 items, 10 still running, 2 groups, in minutes" in added.stdout
    data = baserate.load("jobs", store=tmp_path).items.observations
    assert np.sort(data.lower[~data.censored]) == pytest.approx(np.arange(1, 51), abs=0.5)
    assert len(cli("predict", "jobs", "--open", "--json", *store).rows) == 10

    (failed,) = baserate.refresh("jobs", store=tmp_path)
    assert "BASERATE_JOBS_SECRET is not set" in failed.detail
    assert baserate.refresh("jobs", store=tmp_path, offline=True)[0].status == "unchanged"
    assert baserate.refresh(f"jobs@{failed.version}", store=tmp_path)[0].version == failed.version
    monkeypatch.setenv("BASERATE_JOBS_SECRET", password)
    assert baserate.refresh("jobs", store=tmp_path)[0].status == "unchanged"
    assert password not in added.output
    assert not any(password.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_python_builds_from_a_query(database):
    # Across a change of the clocks, in the session's own zone.
    zoned = f"{database}?options=-c%20timezone%3DEurope/Berlin"
    for columns in ({"start": "began", "end": "ended"}, {"value": "took"}):
        prior = baserate.build(zoned, query="SELECT * FROM queried_jobs WHERE id <= 50", unit="minutes", **columns)
        assert np.sort(prior.items.observations.upper) == pytest.approx(np.arange(1, 51), abs=0.5)
        assert make_url(database).password not in repr((prior.provenance, prior.settings))
    assert result(database, "SELECT cost FROM queried_jobs")["cost"].to_pylist()[:4] == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM {} RETURNING *",
        "WITH gone AS (DELETE FROM {} RETURNING *) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM {}; COMMIT",
        "DROP TABLE {}",
    ],
)
def test_a_query_changes_nothing(database, sqlite, query):
    for address, table, count in ((database, "queried_jobs", 60), (str(sqlite), "jobs", 20)):
        with pytest.raises(BaserateError):
            result(address, query.format(table))
        assert len(result(address, f"SELECT * FROM {table}")) == count


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("(NULL), (NULL), (1), (2), (2.5)", [None, None, 1, 2, 2.5]),
        ("(1), (2), ('3 min'), (NULL)", ["1", "2", "3 min", None]),
        ("(NULL), (NULL), (NULL)", [None] * 3),
    ],
)
def test_batches_of_different_types_make_one_column(sqlite, monkeypatch, cells, expected):
    monkeypatch.setattr(queries, "BATCH_ROWS", 2)
    assert result(str(sqlite), f"VALUES {cells}").column(0).to_pylist() == expected


def test_sqlite_is_found_from_any_folder_and_an_edited_query_needs_a_new_result(sqlite, tmp_path, monkeypatch):
    store = tmp_path / "store"
    monkeypatch.chdir(tmp_path)
    assert baserate.add("jobs", "sqlite:///jobs.db", query="SELECT minutes FROM jobs", store=store).n == 20
    monkeypatch.chdir(store)
    assert baserate.refresh("jobs", store=store)[0].status == "unchanged"
    catalog = store / "catalog.toml"
    catalog.write_text(catalog.read_text().replace("FROM jobs", "FROM jobs WHERE minutes > 1"))
    assert "of another query" in baserate.refresh("jobs", store=store, offline=True)[0].detail


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT minuts FROM jobs", "no such column: minuts. Check the query"),
        ("SELECT * FROM jobs WHERE 0", "gives no rows"),
        ("WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n", "which is the limit"),
    ],
)
def test_a_query_that_gives_no_usable_table_is_explained(sqlite, monkeypatch, query, words):
    monkeypatch.setattr(queries, "MOST_RESULT_BYTES", 100_000)
    with pytest.raises(InputError, match=words):
        baserate.build(sqlite, query=query)


@pytest.mark.parametrize("prefix", ["", "sqlite:///"])
def test_a_database_without_a_query_asks_for_one(sqlite, prefix):
    with pytest.raises(BaserateError, match="--query"):
        baserate.build(f"{prefix}{sqlite}", value="minutes")
