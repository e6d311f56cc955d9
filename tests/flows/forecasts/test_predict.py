import math
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from baserate.sources.builtin import BUILTINS
from baserate.store import Store

TICKETS = Path(__file__).parents[3] / "examples/tickets.csv"


@pytest.fixture(scope="module")
def store(tmp_path_factory, cli):
    location = tmp_path_factory.mktemp("store")
    cli("refresh", "--offline", "--direct", "--store", location)
    options = ["--start", "Created", "--end", "Resolved", "--by", "Type", "--where", "Status != 'Cancelled'"]
    cli("add", "tickets", TICKETS, *options, "--store", location)
    return location


@pytest.fixture
def run(cli, store):
    return lambda *arguments, **options: cli(*arguments, "--store", store, **options)


def test_words_name_the_rule_the_origin_and_the_other_rule(run):
    text = run("predict", "movie_grosses", 40).stdout
    for phrase in (
        "40 million USD so far",
        "Rule: uniform",
        "origin: baseline",
        "Under the survival rule the median is 11",
    ):
        assert phrase in text


def test_words_say_when_groups_are_pooled(run):
    assert "all 3 groups together" in run("predict", "tickets", 3).stdout
    assert "together" not in run("predict", "tickets", 3, "--group", "Bug").stdout


def test_most_marriages_never_end(run):
    assert "Most never end" in run("predict", "marriages", 23).stdout
    (row,) = run("predict", "marriages", 23, "--quantiles", 0.5, "--json").rows
    assert row["total"] is None
    assert row["chance_never"] == pytest.approx(0.557 / row["share_reaching_t"], abs=0.03)
    assert "never end" in run("predict", "marriages", 23, "--sampling", "uniform", status=2).stderr


@pytest.mark.parametrize(("name", "t", "most"), [("life_spans", 105, 108), ("waiting_times", 23, 30)])
@pytest.mark.parametrize("model", ["best", "empirical"])
def test_beyond_the_data_answers_are_finite_and_marked(run, name, t, most, model):
    (row,) = run("predict", name, t, "--quantiles", "50%", "--model", model, "--json").rows
    assert t < row["total"] < most
    assert row["extrapolated"]
    assert "[extrapolated]" in run("predict", name, t).stdout


def test_a_deadline_at_a_quantile_has_that_chance(run):
    (row,) = run("predict", "tickets", "72h", "--group", "bug", "--quantiles", 0.7, "--json").rows
    assert (row["t"], row["group"], row["unit"]) == (3, "Bug", "days")
    assert row["total_low"] < row["total"] < row["total_high"]
    later = run("predict", "tickets", 3, "--group", "Bug", "--by-time", row["total"], "--json").rows[0]
    assert later["chance_by_time"] == pytest.approx(0.7)
    assert run("predict", "tickets", 3, "--by-time", 2, "--json").rows[0]["chance_by_time"] == 0


def test_stored_prediction_functions_are_what_predict_gives(store):
    for name in ("tickets", "cakes", "marriages"):
        prior, table = Store(store).load(name), Store(store).tables(name)["predictions"].to_pandas()
        for (group, model, sampling), rows in table.groupby(["group", "model", "sampling"]):
            expected = prior.predict(rows.t.unique(), rows["quantile"].unique(), sampling, model, group)
            assert rows.total.to_numpy() == pytest.approx(expected.ravel(), rel=1e-8)
    assert {10, 20, 35, 50, 70} < set(Store(store).tables("cakes")["predictions"]["t"].to_pylist())


def test_open_rows_get_their_groups_forecast_and_a_finish_time(run, store, tmp_path):
    run("predict", "tickets", "--open", "--by-time", "2026-07-10", "--output", tmp_path / "eta.csv")
    eta = pd.read_csv(tmp_path / "eta.csv", parse_dates=["Created", "finish_at"])
    export = pd.read_csv(TICKETS, parse_dates=["Created", "Resolved"])
    assert eta.Key.tolist() == export.Key[export.Resolved.isna() & (export.Status != "Cancelled")].tolist()
    day, exported = pd.Timedelta(days=1), max(export.Created.max(), export.Resolved.max())
    assert eta.t.to_numpy() == pytest.approx((exported - eta.Created) / day)
    assert eta.total.to_numpy() == pytest.approx((eta.finish_at - eta.Created) / day, abs=1e-4)
    prior = Store(store).load("tickets")
    assert eta.total.tolist() == pytest.approx(
        [prior.predict(row.t, group=row.Type).item() for row in eta.itertuples()]
    )
    assert ((eta.chance_by_time > 0.5) == (eta.finish_at < "2026-07-10")).all()
    bugs = run("predict", "tickets", "--open", "--group", "Bug", "--json").rows
    assert [row["Key"] for row in bugs] == eta.Key[eta.Type == "Bug"].tolist()


def test_a_file_keeps_its_rows_order_and_text(run, store, tmp_path):
    (tmp_path / "in.csv").write_text("total;Type;Age\n=1+1;Story;36h\nb;Epic;2\nc;Bug;\nd;bug;1,5\n")
    result = run(
        "predict", "tickets", "--input", tmp_path / "in.csv", "--column", "age", "--output", tmp_path / "out.csv"
    )
    out, prior = pd.read_csv(tmp_path / "out.csv"), Store(store).load("tickets")
    assert out.input_total.tolist() == ["'=1+1", "b", "c", "d"]
    story, pooled, bug = (prior.predict(t, group=group).item() for t, group in ((1.5, "Story"), (2, ""), (1.5, "Bug")))
    assert out.total.tolist() == pytest.approx([story, pooled, math.nan, bug], nan_ok=True)
    assert "no group 'Epic'" in result.stderr
    assert "1 row has no amount so far" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["movie_groses", 1], "Did you mean 'movie_grosses'"),
        (["erlang", 5], "erlang(beta=...)"),
        (["erlang(beta=2)", 5, "--model", "gamma"], "Leave --model out"),
        (["cakes"], "Give one of"),
        (["cakes", -5], "0 or a positive number"),
        (["cakes", "-3h"], "0 or a positive number"),
        (["cakes", 5, "-x"], "No such option"),
        (["cakes", "nan"], "0 or a positive number"),
        (["cakes", "soon"], "Cannot read 'soon'"),
        (["poem_lengths", "3d"], "length of time"),
        (["cakes", 5, "--quantiles", "50"], "below 1"),
        (["cakes", 5, "--modle", "best"], "--model"),
        (["cakes", 5, "--model", "weibul"], "Did you mean 'weibull'"),
        (["cakes", 5, "--group", "x"], "no groups"),
        (["tickets", 5, "--group", "Bugs"], "Did you mean 'Bug'"),
        (["cakes", "--open"], "no open rows"),
        (["tickets", "--open", "--output", "eta.txt"], ".csv or .parquet"),
        (["tickets", "--input", TICKETS, "--column", "Key"], "line 2"),
    ],
)
def test_mistakes_name_the_cause(run, arguments, cause):
    assert cause in run("predict", *arguments, status=2).stderr


def test_a_deadline_is_read_in_the_sources_time_zone(cli, tmp_path):
    cli("add", "t", TICKETS, "--start", "Created", "--end", "Resolved", "--timezone", "Asia/Tokyo", "--store", tmp_path)
    local, in_utc = (
        [row["by_time"] for row in cli("predict", "t", "--open", "--by-time", when, "--store", tmp_path, "--json").rows]
        for when in ("15 Jul 2026 09:00", "2026-07-15T00:00Z")
    )
    assert local == in_utc
    assert min(local) > 14


def test_forecasts_never_replace_the_data(cli, tmp_path):
    export = Path(shutil.copy(TICKETS, tmp_path))
    cli("add", "tickets", export, "--start", "Created", "--end", "Resolved", "--store", tmp_path)
    refused = cli("predict", "tickets", "--open", "--output", export, "--store", tmp_path, status=2)
    assert "would be lost" in refused.stderr
    assert export.read_bytes() == TICKETS.read_bytes()


def test_list_show_and_evaluate(run):
    listed = run("list", "--json").rows
    assert [(row["group"], row["n"]) for row in listed if row["name"] == "tickets"] == [
        ("Bug", 174),
        ("Story", 132),
        ("Task", 80),
    ]
    assert run("list").stdout.count("baseline") == len(BUILTINS)
    shown = run("show", "pharaohs").stdout
    assert float(shown.partition("beta=")[2].split()[0]) == pytest.approx(9.04, abs=0.01)
    assert "80% intervals" in shown
    scores = {row["model"]: row for row in run("evaluate", "tickets", "--group", "Bug", "--json").rows}
    assert scores["best"]["method"] == "time order"
    assert scores["best"]["pinball_loss"] < min(scores["gott"]["pinball_loss"], scores["gaussian"]["pinball_loss"])
    assert run("show", "tickets", "--group", "Bug", "--json").rows[0]["evaluation"] == list(scores.values())


@pytest.mark.parametrize("arguments", [["predict", "cakes", "30"], ["list"], ["--help"]])
def test_quick_commands_import_nothing_heavy(store, arguments, monkeypatch):
    monkeypatch.setenv("BASERATE_STORE", str(store))
    command = [sys.executable, "-X", "importtime", "-m", "baserate.flows.cli", *arguments]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert "click" in imported
    assert not imported & {"prefect", "pandas", "matplotlib", "requests", "scipy.special"}
