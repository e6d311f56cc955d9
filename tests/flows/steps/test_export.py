"""`refresh --export` and `--keep`."""

import sqlite3
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

import baserate
from baserate.flows.steps import keeping
from baserate.flows.steps.exporting import export

# One statement, so that it sees one moment: the tables must agree on the version and on the number of open items.
AGREEMENT = """SELECT version, n, (SELECT sum(weight) FROM observations WHERE name = 'tickets'),
    n_censored, (SELECT count(*) FROM forecasts WHERE forecasts.version = prior.version)
    FROM prior WHERE name = 'tickets'"""


@pytest.fixture
def advance(store, tmp_path):
    """Writes a tracker's export as it was on some day. The first call adds the source."""
    random, path = np.random.default_rng(0), tmp_path / "tickets.csv"
    started = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(400) * 8, "h")
    ended = started + pd.to_timedelta(np.round(random.lognormal(5, 0.8, 400)), "h")

    def run(day):
        now = started[0] + pd.Timedelta(days=day)
        rows = pd.DataFrame(
            {"Key": [f"T-{i}" for i in range(400)], "Created": started, "Done": ended.where(ended <= now)}
        )
        rows[started <= now].to_csv(path, index=False)
        if not store.current("tickets"):
            baserate.add("tickets", path, start="Created", end="Done", key="Key")

    run(60)
    return run


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """A URL for --export, and a function that runs SQL there."""
    url = f"sqlite:///{tmp_path}/bi.db" if request.param == "sqlite" else request.getfixturevalue("postgres")
    schema = f"export_{abs(hash(tmp_path))}"
    url += f"?options=-csearch_path={schema}" * (request.param == "postgres")
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))

    def run(statement):
        with engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return result.fetchall() if result.returns_rows else None

    if request.param == "postgres":
        run(f"CREATE SCHEMA {schema}")
    yield url, run
    engine.dispose()


@contextmanager
def reading(query):
    """Runs the query over and over during the block, and then checks each answer to AGREEMENT."""
    answers, done = [], threading.Event()

    def read():
        while not done.wait(0.003):
            try:
                answers.append(query())
            except Exception as error:
                answers.append(error)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield
    finally:
        done.set()
        reader.join()
    assert [a for a in answers if isinstance(a, Exception) or len(a) != 1] == []
    assert all(n == observed and still_open == forecast > 0 for ((_, n, observed, still_open, forecast),) in answers)
    assert len({version for ((version, *_),) in answers}) > 1


def test_duckdb_never_sees_a_mixture_in_a_folder_and_other_files_stay(advance, cli, store, tmp_path):
    folder = tmp_path / "bi"
    mine = [folder / "forecasts.parquet", folder / "202601010000" / "prior.parquet"]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    cli("refresh", "tickets", "--direct", "--export", folder)
    first = folder / (folder / "LATEST").read_text()
    mine.append(first / "notes.txt")
    mine[-1].write_text("mine")

    def query():
        latest = folder / (folder / "LATEST").read_text()
        views = ", ".join(f"{t} AS (FROM '{latest}/{t}.parquet')" for t in ("prior", "observations", "forecasts"))
        return connection.cursor().execute(f"WITH {views} {AGREEMENT}").fetchall()

    with duckdb.connect() as connection, reading(query):
        for day in (63, 66, 69):
            advance(day)
            assert baserate.refresh("tickets", export=folder, accept=True)[0].status == "published"
        assert query()[0][0] == store.current("tickets")
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert (list(first.iterdir()), len(list(folder.glob("*/predictions.parquet")))) == (mine[-1:], 3)
    written = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    cli("refresh", "tickets", "--direct", "--export", folder)
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == written


def test_a_database_is_replaced_in_one_transaction_and_a_view_survives(advance, cli, database, store):
    url, run = database
    baserate.save(
        baserate.build({"days": [1, 2, 3, 5, 8] * 2, "kind": ["a'); --\"\n", "\\N"] * 5}, value="days", by="kind"),
        "odd",
    )
    run("CREATE TABLE mine AS SELECT 7 AS n")
    cli("refresh", "tickets", "--direct", "--export", url)
    run(f"CREATE VIEW agreement AS {AGREEMENT}")
    with reading(lambda: run("SELECT * FROM agreement")):
        for day in (63, 66):
            advance(day)
            cli("refresh", "tickets", "--direct", "--accept", "--export", url)
        assert run("SELECT version FROM agreement") == [(store.current("tickets"),)]
    assert {row[0] for row in run("SELECT \"group\" FROM prior WHERE name = 'odd'")} == set(store.load("odd").groups)
    made = store.forecasts("tickets", store.current("tickets")).to_pandas()
    found = run("SELECT key, total, finish_at FROM forecasts WHERE name = 'tickets'")
    assert sorted((k, total, pd.Timestamp(at)) for k, total, at in found) == sorted(
        zip(made.key, made.total, made.finish_at, strict=True)
    )
    assert run("SELECT max(upper) FROM observations") == [(np.inf,)]
    cli("remove", "odd")
    run("ALTER TABLE fits DROP COLUMN bic")
    export(store, url)
    assert (run("SELECT DISTINCT name FROM fits WHERE bic > 0"), run("SELECT n FROM mine")) == ([("tickets",)], [(7,)])
    assert run("SELECT DISTINCT name FROM predictions") == [("tickets",)]


def test_a_table_of_the_users_is_refused_and_the_password_stays_out(advance, cli, database, store):
    url, run = database
    run("CREATE TABLE forecasts AS SELECT 'tickets' AS name")
    advance(63)
    result = cli("refresh", "tickets", "--direct", "--export", url, "--json", status=1)
    assert [(row["name"], row["status"]) for row in result.rows] == [("tickets", "published"), ("--export", "failed")]
    assert "'forecasts' that no export made" in result.output
    assert "s3cret" not in result.output
    assert run("SELECT * FROM forecasts") == [("tickets",)]


def test_a_failure_in_mid_export_leaves_the_old_rows(advance, cli, store, tmp_path):
    url, before = f"sqlite:///{tmp_path}/bi.db", store.current("tickets")
    export(store, url)
    with closing(sqlite3.connect(tmp_path / "bi.db")) as connection:
        connection.execute("CREATE TRIGGER full BEFORE INSERT ON forecasts BEGIN SELECT RAISE(FAIL, 'full'); END")
        advance(63)
        cli("refresh", "tickets", "--direct", "--export", url, status=1)
        ((version, n, observed, still_open, forecast),) = connection.execute(AGREEMENT).fetchall()
    assert (version, n, still_open) == (before, observed, forecast)


@pytest.mark.parametrize(
    ("destination", "message"),
    [
        ("tickets.csv", "is a file"),
        ("store/tickets", "not from an earlier export"),
        ("https://x/y", "Give a folder"),
        ("new.sqlite", "give its URL: sqlite:///"),
    ],
)
def test_a_wrong_destination_is_refused_before_the_refresh(advance, cli, monkeypatch, tmp_path, destination, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli("refresh", "tickets", "--direct", "--export", destination, status=2).stderr


def test_exports_of_a_private_source_are_private(advance, cli, tmp_path):
    (tmp_path / "tickets.csv").chmod(0o600)
    for destination in (tmp_path / "bi", f"sqlite:///{tmp_path}/bi.db"):
        cli("refresh", "tickets", "--direct", "--export", destination)
    copies = [tmp_path / "bi.db", *tmp_path.glob("bi/*/*")]
    assert (len(copies), {path.stat().st_mode & 0o77 for path in copies}) == (9, {0})


def test_keep_prunes_and_thins_and_without_it_nothing_goes(advance, cli, store, monkeypatch):
    monkeypatch.setattr(keeping, "NEWEST_FORECASTS", 1)
    for day in (61, 62, 63):
        advance(day)
        cli("refresh", "tickets", "--direct")
    versions, record = store.versions("tickets"), store.track_record("tickets")
    assert (len(versions), store.forecast_versions("tickets")) == (4, versions)
    cli("refresh", "tickets", "--direct", "--keep", 2)
    assert store.versions("tickets") == versions[2:]
    assert {versions[0], *versions[2:]} <= set(store.forecast_versions("tickets"))
    assert versions[1] not in store.forecast_versions("tickets") or datetime.now(UTC).strftime("%H%M") == "0000"
    assert str(store.track_record("tickets")) == str(record)
    assert len(list(Path(store.location, "tickets/snapshots").iterdir())) == 2
    cli("verify")


def test_years_of_hourly_forecasts_thin_to_a_few_hundred_however_often_it_is_done():
    start = datetime(2026, 1, 5, tzinfo=UTC)
    hourly = {str(hour): start + timedelta(hours=hour) for hour in range(2 * 364 * 24)}
    kept = {}
    for version, time in hourly.items():
        kept[version] = time
        if time.hour == 23:
            for thinned in keeping.forecasts_to_thin(kept, time):
                del kept[thinned]
    old = [time for time in kept.values() if time < max(kept.values()) - timedelta(days=98)]
    assert old == [start + timedelta(weeks=week) for week in range(90)]
    assert list(kept)[-200:] == list(hourly)[-200:]
    assert 370 < len(kept) < 380
