"""The page that a refresh rewrites."""

from pathlib import Path

import pytest

TICKETS = Path(__file__).parents[3] / "examples/tickets.csv"
REFRESH = ("refresh", "t", "--direct", "--report", "team.html")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_lists_the_open_items_on_request_and_says_when_it_drops_them(cli, store):
    cli("add", "t", TICKETS, "--start", "Created", "--end", "Resolved")
    key = store.open_items("t").keys[0].as_py()
    assert "--report-open" not in cli(*REFRESH, "--report-open").stderr
    assert key in Path("team.html").read_text(encoding="utf-8")
    assert "add --report-open" in cli(*REFRESH).stderr
    assert key not in Path("team.html").read_text(encoding="utf-8")
    assert "--report-open" not in cli(*REFRESH).stderr


@pytest.mark.parametrize("command", ["refresh", "serve"])
@pytest.mark.parametrize(("options", "cause"), [(["--report-open"], "--report FILE"), (["--report", "a.txt"], ".html")])
def test_a_page_that_cannot_be_written_stops_the_run_before_it_starts(cli, store, command, options, cause):
    assert cause in cli(command, "cakes", "--offline", *options, status=2).stderr
    assert not store.names()
