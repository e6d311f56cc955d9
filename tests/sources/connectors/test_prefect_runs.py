"""Against a real Prefect server."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
import requests
from prefect.settings import PREFECT_HOME, temporary_settings
from urllib3 import Retry

import baserate
from baserate.flows.orchestration.server import temporary_server
from baserate.sources.source import SourceError


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("prefect")


@pytest.fixture(scope="module")
def server(home):
    with temporary_settings({PREFECT_HOME: home}), temporary_server() as started:
        yield started


def test_the_running_flows_of_a_server_are_forecast(server, home, cli, tmp_path, monkeypatch):
    # The server answers 503 while its SQLite file is busy, and expects its clients to try again.
    client = requests.Session()
    retry = Retry(8, allowed_methods=None, status_forcelist=[503], backoff_factor=0.1)
    client.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))

    def post(path, **body):
        reply = client.post(f"{server.url}/api/{path}", json=body, auth=tuple(server.secret.split(":")), timeout=30)
        reply.raise_for_status()
        return reply.json()

    def date_back(id, column, seconds):
        """The API stamps each state with the present."""
        moment = f"{datetime.fromtimestamp(now - seconds, UTC):%Y-%m-%d %H:%M:%S.%f}"
        with closing(sqlite3.connect(home / "prefect.db", timeout=30)) as connection, connection:
            connection.execute(f"UPDATE flow_run SET {column} = ? WHERE id = ?", (moment, id))

    def end(id, kind, seconds_ago):
        post(f"flow_runs/{id}/set_state", state={"type": kind}, force=True)
        date_back(id, "end_time", seconds_ago)

    def run(flow, began, lasts=None, ending="COMPLETED"):
        id = post("flow_runs/", flow_id=flows[flow], state={"type": "RUNNING"})["id"]
        date_back(id, "start_time", began)
        if lasts:
            end(id, ending, began - lasts)
        return id

    now = time.time()
    flows = {name: post("flows/", name=name)["id"] for name in ("load", "train")}
    for number in range(12):
        run("load", 90_000 - 7000 * number, 100 + 2 * number)
        run("train", 90_000 - 7000 * number, 3000 + 50 * number, "COMPLETED" if number else "CANCELLED")
    running = {"load": run("load", 20), "train": run("train", 1000)}
    post("flow_runs/", flow_id=flows["load"], state={"type": "SCHEDULED"})
    post("flow_runs/", flow_id=flows["load"], state={"type": "CANCELLED"})

    monkeypatch.setattr("baserate.sources.connectors.prefect_runs._PAGE_SIZE", 10)
    monkeypatch.setattr("baserate.sources.fetching.http_client.SECONDS_BETWEEN_REQUESTS", 0)
    with pytest.raises(SourceError, match="401 Unauthorized"):
        baserate.build(server.url, service="prefect")
    monkeypatch.setenv("PREFECT_API_URL", f"{server.url}/api")
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", server.secret)
    store = ("--store", tmp_path)
    added = cli("add", "flows", server.url, "--service", "prefect", "--unit", "seconds", *store)
    assert "26 items, 2 still running, 2 groups" in added.stdout
    rows = {row["flow"]: row for row in cli("predict", "flows", "--open", "--json", *store).rows}
    assert {flow: row["id"] for flow, row in rows.items()} == running
    assert rows["load"]["total"] == pytest.approx(111, rel=0.15)
    assert rows["train"]["total"] == pytest.approx(3275, rel=0.15)

    # Its end is dated before the first fetch, so only asking for the run itself finds it.
    end(running["train"], "FAILED", 900)
    newest = run("train", 5)
    assert baserate.refresh("flows", store=tmp_path)[0].n == 27
    assert {row["id"] for row in cli("predict", "flows", "--open", "--json", *store).rows} == {running["load"], newest}
