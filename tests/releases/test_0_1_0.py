"""What release 0.1.0 stored still opens, and what its manual showed still runs.

The archive holds a store that 0.1.0 wrote from examples/tickets.csv, with groups, open rows and two versions, and the
answers that 0.1.0 gave from it.
"""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import baserate
from baserate.store import Store

RELEASE = "fe6cb3e"
ROOT = Path(__file__).parents[2]
PAGES = "data-sets fetching fitting models papers python report-and-export scheduling store tables your-data"


@pytest.fixture
def old(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("store-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "mirror/example.org").mkdir(parents=True)
    shutil.copy(ROOT / "examples/tickets.csv", tmp_path / "mirror/example.org")
    monkeypatch.setenv("BASERATE_STORE", str(tmp_path / "store"))
    monkeypatch.chdir(tmp_path)
    return Store()


def test_its_priors_give_the_same_answers(old, cli):
    for command, expected in json.loads(Path("answers.json").read_text()).items():
        found = cli(*command.split()).rows
        assert len(found) == len(expected) > 0
        for row, before in zip(found, expected, strict=True):
            for column, value in before.items():
                assert row[column] == (pytest.approx(value) if isinstance(value, float) else value), (command, column)


def test_every_command_reads_it(old, cli):
    first, second = old.versions("tickets")
    assert [row["version"] for row in cli("history", "tickets", "--json").rows] == [first, second]
    assert all(row["ok"] for row in cli("verify", "--json").rows)
    for command in ("list", "show tickets", "diff tickets"):
        assert second in cli(*command.split()).stdout
    assert {row["group"] for row in cli("evaluate", "tickets", "--json").rows} >= {"Bug", "Task"}
    cli("report")
    assert second in Path("baserate-report.html").read_text(encoding="utf-8")
    cli("export", "--format", "parquet", "--output", "flat")
    assert pd.read_parquet("flat/prior.parquet").group.tolist() == ["Bug", "Task"]
    open_rows = cli("predict", "tickets", "--open", "--json").rows
    assert cli("backlog", "tickets", "--json").rows[0]["open"] == len(open_rows)
    assert "no past to calibrate" in cli("backlog", "tickets").stdout
    assert baserate.forecast(baserate.load("tickets")).total.tolist() == [row["total"] for row in open_rows]


def test_a_refresh_publishes_beside_its_versions_and_they_can_be_rolled_back_to(old, cli):
    first, second = old.versions("tickets")
    assert cli("refresh", "tickets", "--direct", "--mirror", "mirror", "--json").rows[0]["status"] == "published"
    assert [cli("rollback", "tickets", "--json").rows[0]["version"] for _ in range(2)] == [second, first]
    assert all(row["ok"] for row in cli("verify", "--json").rows)


def test_its_snapshot_serves_an_offline_refresh(old, cli):
    assert cli("refresh", "tickets", "--direct", "--offline", "--json").rows[0]["status"] == "published"


def test_data_that_it_had_rolled_back_is_not_published_again(old, cli):
    first, _ = old.versions("tickets")
    cli("rollback", "tickets")
    for _ in range(2):
        assert cli("refresh", "tickets", "--direct", "--mirror", "mirror", "--json").rows[0]["status"] == "kept"
        cli("prune", "--keep", 1)
    assert old.current("tickets") == first


def test_its_files_are_pruned_and_removed_and_the_users_stay(old, cli):
    Path("store/tickets/raw/mine.csv").write_text("mine")
    cli("prune", "--keep", 1)
    assert len(list(Path("store/tickets/raw").iterdir())) == 2
    cli("remove", "tickets")
    assert list(old.files.sizes("tickets")) == ["tickets/raw/mine.csv"]


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES.split())])
def test_the_examples_of_its_manual_run(page, need, run_examples):
    shown = subprocess.run(["git", "show", f"{RELEASE}:{page}"], cwd=ROOT, capture_output=True, check=False)
    run_examples(need(shown.stdout, "the project's git history").decode())


def test_open_rows_that_its_prune_left_go_with_the_prior(old, cli):
    cli("refresh", "tickets", "--direct", "--offline")
    version = old.current("tickets")
    cli("rollback", "tickets")
    rows = Path(f"store/tickets/open/{version}.parquet")
    content = rows.read_bytes()
    cli("prune", f"tickets@{version}")
    rows.parent.mkdir(exist_ok=True)
    rows.write_bytes(content)
    cli("remove", "tickets")
    assert not old.files.sizes("tickets")
