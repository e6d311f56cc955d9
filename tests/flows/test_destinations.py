"""No output harms a source, and no copy is more readable than its source."""

import glob
import os
import sqlite3
import stat
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import baserate
from baserate.flows.destinations import would_read
from baserate.priors import InputError
from baserate.sources.fetching.addresses import list_files
from baserate.store import Store

TICKETS = Path(__file__).parents[2] / "examples/tickets.csv"
COLUMNS = ("--start", "Created", "--end", "Resolved")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with an export in data/, under the usual umask."""
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    Path("data").mkdir()
    Path("data/t.csv").write_bytes(
        b"".join(
            TICKETS.read_bytes().splitlines(keepends=True)[:1] + TICKETS.read_bytes().splitlines(keepends=True)[-80:]
        )
    )
    yield tmp_path
    os.umask(before)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def modes(folder):
    return {mode(path) for path in Path(folder).rglob("*") if path.is_file()}


def test_no_command_writes_over_a_source_or_where_it_is_read(cli, store):
    Path("page.html").write_text(
        "<table><tr><th>days</th></tr>" + "".join(f"<tr><td>{n}</td></tr>" for n in range(1, 9))
    )
    Path("link.csv").symlink_to("data/t.csv")
    Path("alias").symlink_to("data")
    cli("add", "t", "data/*.csv", *COLUMNS, "--catalog", "other.toml")
    cli("add", "page", "page.html", "--value", "days")
    with closing(sqlite3.connect("jobs.db")) as database:
        database.execute("CREATE TABLE jobs AS SELECT column1 AS days FROM (VALUES (3), (4), (5), (6), (9))")
    cli("add", "jobs", "sqlite:///jobs.db", "--query", "SELECT * FROM jobs", "--value", "days")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for message, *command in [
        ("would be lost", "sample", "t", "-o", "data/t.csv"),
        ("would be lost", "sample", "page", "-o", "link.csv"),
        ("would be lost", "sample", "erlang(beta=2)", "-o", "alias/t.csv"),
        ("would be lost", "report", "t", "-o", "page.html"),
        ("would be lost", "refresh", "t", "--direct", "--catalog", "other.toml", "--report", "page.html"),
        ("would be lost", "export", "t", "--format", "stan", "-o", "data/t.csv"),
        ("would be lost", "export", "t", "--format", "sql", "-o", "jobs.db"),
        ("would be lost", "refresh", "jobs", "--direct", "--export", "sqlite:///jobs.db"),
        ("would be lost", "coincidence", "coin", 3, 4, "--output", "data/t.csv"),
        ("would be read", "predict", "t", "--open", "--output", "data/eta.csv"),
        ("would be read", "predict", "page", 3, "--output", "alias/eta.csv"),
        ("would be read", "export", "-o", "data"),
        ("would be read", "fit", "alias", *COLUMNS, "--plot", "data/fit.png"),
        ("belongs to the store", "sample", "t", "-o", f"store/t/{store.current('t')}/prior.parquet"),
        ("belongs to the store", "sample", "t", "-o", "store/t/track_record.parquet"),
        ("belongs to the store", "export", "t", "--format", "r", "-o", "store/catalog.toml"),
    ]:
        assert message in cli(*command, status=2).stderr, command
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
    for harmless in ("data/eta.parquet", "store/t/eta.csv"):
        cli("predict", "t", "--open", "--output", harmless)


NAMES = st.lists(st.sampled_from(["a", "b.csv", ".c", "a[1]"]), min_size=1, max_size=3)


@given(st.lists(st.sampled_from(["a", "*", "**", "*.csv", ".*", "?", "[ab]*"]), min_size=1, max_size=3), NAMES)
def test_would_read_foresees_what_list_files_gives(pattern, parts):
    with tempfile.TemporaryDirectory() as root:
        address, path = str(Path(glob.escape(root), *pattern)), Path(root, *parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        foreseen = would_read(address, path)
        path.touch()
        try:
            assert foreseen == (str(path) in list_files(address))
        except InputError:
            assert not foreseen


@pytest.mark.parametrize(
    "given",
    ["data --store data", "data/**/* --store data", "data/**/*.parquet --store data", "data --catalog data/c.toml"],
)
def test_a_store_that_its_source_would_read_is_refused(cli, store, given):
    assert "store's own files" in cli("add", "t", *given.split(), *COLUMNS, status=2).stderr
    assert os.listdir("data") == ["t.csv"]  # noqa: PTH208


def test_copies_of_a_private_file_are_private(cli, store):
    Path("data/t.csv").chmod(0o600)
    cli("add", "t", "data/t.csv", *COLUMNS)
    baserate.save(baserate.build("data/t.csv", start="Created", end="Resolved"), "built")
    baserate.save(baserate.load("t"), "copied")
    Path("out").mkdir()
    cli("predict", "t", "--open", "--output", "out/eta.csv")
    cli("predict", "t", "--input", "data/t.csv", "--output", "out/rows.parquet")
    cli("export", "-o", "out/tables")
    cli("report", "t", "-o", "out/page.html")
    assert [modes(folder) for folder in ("store/t", "store/built", "store/copied", "out")] == [{0o600}] * 4


@pytest.mark.parametrize(("closed", "to", "expected"), [("data/t.csv", 0o640, 0o640), ("data", 0o700, 0o600)])
def test_a_source_that_is_closed_later_closes_the_copies_at_the_next_refresh(cli, store, closed, to, expected):
    cli("add", "t", "data/t.csv", *COLUMNS)
    assert modes("store/t") == {0o644}
    Path("store/t/notes.txt").write_text("mine")
    Path(closed).chmod(to)
    assert cli("refresh", "t", "--direct", "--json").rows[0]["status"] == "unchanged"
    assert mode("store/t/notes.txt") == 0o644
    Path("store/t/notes.txt").unlink()
    assert modes("store/t") == {expected}


def test_a_replaced_output_keeps_its_mode_and_its_link(cli, store):
    Path("link.csv").symlink_to("totals.csv")
    for wanted in (0o600, 0o664):
        Path("totals.csv").write_text("old")
        Path("totals.csv").chmod(wanted)
        cli("sample", "erlang(beta=2)", "-o", "link.csv")
        assert (mode("totals.csv"), Path("link.csv").is_symlink()) == (wanted, True)
        assert "total" in Path("totals.csv").read_text()


def test_what_a_credential_fetched_and_the_default_store_are_private(cli, store, web, monkeypatch):
    web.serve("/t.csv", Path("data/t.csv").read_bytes())
    monkeypatch.setenv("TOKEN", "a-token-of-this-test")
    cli("add", "open", f"{web.url}/t.csv", *COLUMNS)
    cli("add", "closed", f"{web.url}/t.csv", *COLUMNS, "--token-env", "TOKEN")
    assert (modes("store/open"), modes("store/closed")) == ({0o644}, {0o600})
    monkeypatch.delenv("BASERATE_STORE")
    monkeypatch.setenv("XDG_DATA_HOME", str(Path("home").absolute()))
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    cli("add", "t", "data/t.csv", *COLUMNS)
    assert mode(Store().location) == 0o700


def test_names_that_differ_only_in_case_are_refused(cli, store):
    cli("add", "t", "data/t.csv", *COLUMNS)
    for name in ("T", "Cakes"):
        assert "only in case" in cli("add", name, "data/t.csv", *COLUMNS, status=2).stderr
    with pytest.raises(InputError, match="only in case"):
        baserate.save(baserate.load("t"), "T")
    assert store.names(unpublished=True) == ["t"]


@pytest.mark.parametrize(
    "command",
    [
        "sample t --output out.csv",
        "predict t 3 --output out.csv",
        "export t --format sql --by Type --output out.sql",
        "show t --group Bug --plot out.svg",
        "fit data/t.csv --start Created --end Resolved --family erlang --plot out.svg",
    ],
)
def test_a_summary_of_a_private_source_starts_private_and_may_be_opened(cli, store, command):
    output = Path(command.split()[-1])
    Path("data/t.csv").chmod(0o600)
    cli("add", "t", "data/t.csv", *COLUMNS, "--by", "Type")
    cli(*command.split())
    assert mode(output) == 0o600
    output.chmod(0o644)
    cli(*command.split())
    assert mode(output) == 0o644


@pytest.mark.parametrize(
    "command",
    [
        "coincidence coin --input in.csv --output out.csv",
        "coincidence dates in.csv --output out.csv",
        "coincidence ratings in.csv --output out.csv",
        "infer in.csv --output out.csv",
        "infer in.csv --medians-output out.csv",
    ],
)
def test_what_the_papers_commands_make_of_a_private_table_is_private(cli, command):
    rows = [f"{n + 5},20,2026-03-0{n},{n},{n},{2 * n + 1}" for n in range(1, 6)]
    Path("in.csv").write_text("\n".join(["heads,flips,date,rating,t,guess", *rows]))
    Path("in.csv").chmod(0o600)
    cli(*command.split())
    assert mode("out.csv") == 0o600
