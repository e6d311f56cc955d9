"""With real Prefect servers, which are slow to start: one temporary one, and `serve` before and after a kill."""

import json
import os
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

import duckdb
import psutil
import psycopg
import pytest
import requests
from distributed import LocalCluster

from baserate.store import Store

from ...webhook import TOKEN
from ..conftest import Tracker

BASERATE = [sys.executable, "-m", "baserate.flows.cli"]
SECRETS = {"TOKEN": "token-5f1d3c9a7e", "password": "mirror-8b2e6d4f0a", "key": "query-1c7a9e3b5d"}
SECRETS |= {"webhook": TOKEN, "database": "pg-s3cret-of-the-tests"}


def eventually(condition):
    for _ in range(600):
        if found := condition():
            return found
        time.sleep(0.2)
    pytest.fail("It never happened.")


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Machine:
    """A user's home: Prefect's folder, a store, and commands run in them."""

    def __init__(self, folder):
        self.folder, self.store = folder, Store(folder / "store")
        (folder / "store").mkdir()
        own = {"PREFECT_HOME": str(folder / "prefect"), "BASERATE_STORE": self.store.location}
        self.environment = os.environ | own | {"TOKEN": SECRETS["TOKEN"]}
        self.started = []

    def run(self, *arguments):
        command = [*BASERATE, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, cwd=self.folder, capture_output=True, text=True)

    def start(self, *arguments):
        with (self.folder / "output.log").open("a") as log:
            command = [*BASERATE, *map(str, arguments)]
            self.started.append(psutil.Popen(command, env=self.environment, cwd=self.folder, stdout=log, stderr=log))
        return self.started[-1]

    def query(self, sql):
        with closing(sqlite3.connect(self.folder / "prefect/prefect.db")) as database:
            return database.execute(sql).fetchall()

    def leaks(self):
        files = [path for path in self.folder.rglob("*") if path.is_file() and path.name != "catalog.toml"]
        return [path for path in files if any(secret.encode() in path.read_bytes() for secret in SECRETS.values())]


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("machine"))
    yield machine
    for process in machine.started:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def test_a_refresh_records_its_tasks_and_summary_and_leaves_nothing_behind(machine, web, minutes):
    good, bad = web.serve("/jobs.csv", minutes()), web.serve("/private.csv", 404)
    machine.store.catalog_path.write_text(
        f'[good]\naddress = "{good}?api_key={SECRETS["key"]}"\nvalue = "minutes"\ntoken_env = "TOKEN"\n'
        f'[bad]\naddress = "{bad}?api_key={SECRETS["key"]}"\nvalue = "minutes"\ntoken_env = "TOKEN"\n'
    )
    with patch.dict(machine.environment, http_proxy=web.url, no_proxy=""):
        refresh = machine.start("refresh", "good", "bad")
    server = eventually(refresh.children)[0]
    assert refresh.wait() == 1
    assert is_gone(server)
    assert {headers["Authorization"] for _, headers, _ in web.requests} == {f"Bearer {SECRETS['TOKEN']}"}
    output = (machine.folder / "output.log").read_text()
    assert "1 published, 1 failed" in output
    assert "Traceback" not in output
    assert "| INFO" not in output
    assert machine.query("SELECT state_type FROM flow_run") == [("FAILED",)]
    assert dict(machine.query("SELECT name, state_type FROM task_run")) == {"bad: fetch": "FAILED"} | {
        f"good: {step}": "COMPLETED" for step in ("fetch", "parse", "fit", "predict", "check", "publish", "forecast")
    }
    ((summary,),) = machine.query("SELECT data FROM artifact")
    assert "| `good` | published |" in summary
    assert "404" in summary
    assert machine.leaks() == []


def test_serve_from_its_first_run_to_a_kill_and_a_clean_stop(machine, web, minutes, cli, tmp_path):
    machine.store.catalog_path.write_text('[jobs]\naddress = "https://example.org/jobs.csv"\nvalue = "minutes"\n')
    web.serve("/example.org/jobs.csv", minutes())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mirror = web.url.replace("//", f"//me:{SECRETS['password']}@")
    command = ("serve", "jobs", "--port", port, "--mirror", mirror)
    serve = machine.start(*command, "--every", "5s", "--report", "report.html")

    eventually(lambda: machine.store.current("jobs"))
    web.serve("/example.org/jobs.csv", minutes(250))
    machine.store.catalog_path.write_text(machine.store.catalog_path.read_text() + 'unit = "minutes"\n')
    eventually(lambda: (machine.store.manifest("jobs").n, machine.store.manifest("jobs").unit) == (250, "minutes"))
    assert "Authorization" in web.requests[0][1]
    assert "jobs" in (machine.folder / "report.html").read_text()

    eventually(lambda: machine.query("SELECT id FROM flow_run WHERE state_type = 'RUNNING'"))
    server = next(child for child in serve.children() if "lasting" in child.cmdline())
    for process in (serve, *(child for child in serve.children() if child != server)):
        process.kill()
    eventually(lambda: is_gone(server))

    serve = machine.start(*command, "--cron", "0 0 1 1 *")
    eventually(lambda: "at 0 0 1 1 *" in (machine.folder / "output.log").read_text())
    assert machine.query("SELECT id FROM flow_run WHERE state_type IN ('RUNNING', 'PENDING')") == []
    assert len(machine.query("SELECT id FROM deployment")) == 1
    check_that_the_api_needs_the_secret(machine, f"http://127.0.0.1:{port}")
    check_that_dask_gives_the_local_tables(machine, cli, tmp_path, port)

    children = serve.children(recursive=True)
    serve.send_signal(signal.SIGTERM)
    assert serve.wait() == 0
    assert all(map(is_gone, children))
    assert machine.leaks() == []
    assert "Traceback" not in (machine.folder / "output.log").read_text()


def test_serve_delivers_a_trackers_forecasts_and_alerts(machine, web, webhook, postgres):
    with psycopg.connect(postgres) as database:
        database.execute("CREATE SCHEMA served")
    postgres += "?options=-csearch_path%3Dserved"
    exports = [Tracker(0).export(day) for day in (200, 204, 208)]
    first, second, third = (rows.to_csv(index=False).encode() for rows in exports)
    address = web.serve("/tickets.csv", first, second, 404, third)
    machine.store.catalog_path.write_text(f'[tickets]\naddress = "{address}"\nstart = "Created"\nend = "Resolved"\n')
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ("--every", "2s", "--port", port, "--export", postgres, "--notify", webhook.url, "--keep", 2)
    serve = machine.start("serve", "tickets", *options)
    eventually(lambda: machine.store.current("tickets"))
    host = start_a_flow_that_calls_ours(machine, port, web.url.replace("//", f"//me:{SECRETS['password']}@"))

    seen = {"duckdb": set(), "postgres": set()}
    counted = "SELECT version, count(*) FROM {} WHERE name = 'tickets' GROUP BY version"
    expected = {rows.Resolved.isna().sum() for rows in exports}

    def both_have_seen_every_version():
        with suppress(FileNotFoundError, duckdb.IOException):
            path = f"{machine.store.location}/tickets/forecasts/{machine.store.current('tickets')}.parquet"
            seen["duckdb"].add(tuple(duckdb.sql(counted.format(f"'{path}'")).fetchall()))
        with suppress(psycopg.errors.UndefinedTable), psycopg.connect(postgres) as database:
            seen["postgres"].add(tuple(database.execute(counted.format("forecasts")).fetchall()))
        return len(seen["duckdb"]) == len(seen["postgres"] - {()}) == 3

    eventually(both_have_seen_every_version)
    assert seen["duckdb"] == seen["postgres"] - {()}
    assert {count for ((_, count),) in seen["duckdb"]} == expected
    events = "SELECT event FROM events WHERE resource_id = 'baserate.prior.tickets' ORDER BY occurred"
    kinds = ["overdue", "overdue", "failed", "recovered", "overdue"]
    eventually(lambda: machine.query(events) == [(f"baserate.{kind}",) for kind in kinds])
    check_that_it_was_a_good_guest(host)
    ended = "SELECT id FROM flow_run WHERE state_type IN ('COMPLETED', 'FAILED')"
    own, others = (f"{ended} AND parameters {test} '%tickets%'" for test in ("LIKE", "NOT LIKE"))
    before = {query: set(machine.query(query)) for query in (own, others)}
    eventually(lambda: before[own] - set(machine.query(own)))
    assert len(before[others]) >= 3
    assert set(machine.query(others)) == before[others]
    assert [title.split()[2] for title in webhook.titles] == kinds
    serve.send_signal(signal.SIGTERM)
    assert serve.wait() == 0
    assert len(machine.store.versions("tickets")) == 2
    assert machine.leaks() == []


def check_that_the_api_needs_the_secret(machine, url):
    file = machine.folder / "prefect/baserate/secret"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    ((deployment,),) = machine.query("SELECT id FROM deployment")
    refused = requests.post(f"{url}/api/deployments/{deployment}/create_flow_run", json={}, headers={"Origin": "null"})
    assert (refused.status_code, refused.headers.get("Access-Control-Allow-Origin")) == (401, None)
    assert requests.post(f"{url}/api/deployments/count", auth=tuple(file.read_text().split(":"))).json() == 1
    assert requests.get(url).status_code == 200


def start_a_flow_that_calls_ours(machine, port, mirror):
    secret = (machine.folder / "prefect/baserate/secret").read_text()
    theirs = {name: value for name, value in machine.environment.items() if not name.startswith("PREFECT_LOGGING")}
    theirs |= {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api", "PREFECT_API_AUTH_STRING": secret}
    command = [sys.executable, Path(__file__).with_name("guest.py"), mirror]
    return subprocess.Popen(command, env=theirs, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def check_that_it_was_a_good_guest(host):
    printed, logged = host.communicate()
    assert printed.splitlines() == ["[('pharaohs', 'published')]", "[('cakes', 'failed'), ('pharaohs', 'failed')]"]
    assert "their own error" in logged
    assert "| INFO" in logged


def check_that_dask_gives_the_local_tables(machine, cli, folder, port):
    minutes = [1 + (row * 7919 % 1009) ** 1.5 * (1 + row % 32) * 3 ** (row % 3) for row in range(1280)]
    rows = "".join(f"{total},team {row % 32},{row % 3}\n" for row, total in enumerate(minutes))
    Path(folder, "teams.csv").write_text("minutes,team,size\n" + rows)
    columns = ("--value", "minutes", "--by", "team", "--features", "size")
    catalog = ("--catalog", folder / "catalog.toml")
    cli("add", "teams", folder / "teams.csv", *columns, "--store", folder / "s", *catalog)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, env={"PREFECT_HOME": str(folder / "worker")}, **options) as cluster:
        done = machine.run("refresh", "teams", "--dask", cluster.scheduler_address, "--json", *catalog)
        assert cluster.scheduler.n_tasks == 4
    assert f"Recording this run at http://127.0.0.1:{port}" in done.stderr
    assert json.loads(done.stdout)[0]["version"] == Store(folder / "s").current("teams")
    spread, local = (store.tables("teams") for store in (machine.store, Store(folder / "s")))
    for tables in (spread, local):
        tables["prior"] = tables["prior"].drop_columns("published_at")
    assert spread == local and "feature_model" in local
    eventually(
        lambda: machine.query("SELECT count(*) FROM task_run WHERE name = 'teams: fit and predict groups'") == [(2,)]
    )
