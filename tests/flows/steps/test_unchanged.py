"""A refresh of unchanged bytes parses nothing, and still notices all else that changed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from baserate.flows.steps import identity, refreshing, unchanged

LOG = "key,title,start,end\n" + "".join(
    f"k{day},old,2026-01-{day:02},{f'2026-02-{day:02} {day % 7:02}:00' if day < 25 else ''}\n" for day in range(1, 29)
)


@pytest.fixture
def parses(cli, store, tmp_path, monkeypatch):
    """Refreshes the source "log", and returns its status and whether it was parsed."""
    (tmp_path / "log.csv").write_text(LOG)
    cli("add", "log", tmp_path / "log.csv", "--start", "start", "--end", "end", "--key", "key", "--keep-history")
    calls, parse = [], refreshing.parse
    monkeypatch.setattr(refreshing, "parse", lambda *arguments: calls.append(1) or parse(*arguments))

    def run():
        calls.clear()
        return cli("refresh", "log", "--direct", "--json").rows[0]["status"], bool(calls)

    return run


def test_the_check_is_logged_without_parsing_or_pandas(parses, store):
    assert [parses(), parses()] == [("unchanged", False)] * 2
    assert [event.kind for event in store.history("log", checks=True)] == ["published", *["checked"] * 3]
    script = "import baserate, sys; print(baserate.refresh('log')[0].status, *sys.modules)"
    status, *modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (status, {"pandas", "scipy.special"}.intersection(modules)) == ("unchanged", set())


@pytest.mark.parametrize(
    ("pattern", "status"), [("*/fits.parquet", "rebuilt"), ("snapshots/*", "unchanged"), ("open/*", "unchanged")]
)
def test_damage_is_noticed_and_repaired(parses, cli, store, pattern, status):
    (path,) = Path(store.location, "log").glob(pattern)
    path.write_bytes(path.read_bytes()[:-9])
    assert [parses(), parses()] == [(status, True), ("unchanged", False)]
    cli("verify")
    assert len(store.open_items("log")) == 4


def test_a_new_release_and_new_settings_are_noticed(parses, store, monkeypatch):
    monkeypatch.setattr(unchanged, "_release", lambda: "other code")
    assert [parses(), parses()] == [("unchanged", True), ("unchanged", False)]
    monkeypatch.setattr(identity, "FITTER_VERSION", identity.FITTER_VERSION + 1)
    assert parses() == ("published", True)
    store.catalog_path.write_text(store.catalog_path.read_text() + 'citation = "Us"\n')
    assert [parses(), parses()] == [("published", True), ("unchanged", False)]


def test_other_columns_new_rows_and_a_rollback_are_noticed(parses, cli, store, tmp_path):
    (tmp_path / "log.csv").write_text(LOG.replace("old", "new"))
    assert parses() == ("unchanged", True)
    assert set(store.open_items("log").open_columns["title"].to_pylist()) == {"new"}
    (tmp_path / "log.csv").write_text(LOG + "k29,old,2026-02-25,\n")
    assert [parses(), parses()] == [("published", True), ("unchanged", False)]
    cli("rollback", "log")
    assert parses()[0] == "kept"


@pytest.mark.parametrize("is_pruned", [False, True])
def test_data_that_was_rolled_back_stays_so_when_a_release_gives_it_another_id(
    refresh, cli, store, minutes, monkeypatch, is_pruned
):
    first = refresh(minutes())["version"]
    refresh(minutes(220))
    cli("rollback", "jobs")
    if is_pruned:
        cli("prune", "--keep", 1)
    digest = identity.items_digest
    monkeypatch.setattr(identity, "items_digest", lambda items: json.dumps(["a later way", digest(items)]))
    assert (refresh()["status"], refresh(minutes(220) + b"\n")["status"]) == ("kept", "kept")
    assert store.current("jobs") == first
    assert refresh(options=["--accept"])["status"] == "published"
    assert [refresh(minutes(rows))["status"] for rows in (230, 220)] == ["published"] * 2
