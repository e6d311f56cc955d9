from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import baserate
from baserate.flows.inspection.trust import verdict
from baserate.priors.errors import InputError
from baserate.priors.models.backtest import Backtest

from ...simulated_logs import NOW, export, history, moment

DATES = {"start": "Created", "end": "Resolved", "unit": "days", "as_of": "2023-12-22"}
OPTIONS = ["--start", "Created", "--end", "Resolved", "--unit", "days", "--as-of", "2023-12-22"]


@pytest.fixture(scope="module")
def tracker(tmp_path_factory, cli):
    """A log that became faster on 2023-05-16: its table, how long each open item had to go, and the store's option."""
    starts, totals = history(0, 6000)
    totals, folder = np.where(starts < 500, 2.5, 1) * totals, tmp_path_factory.mktemp("tracker")
    kinds = np.where(starts < 100, "Old", np.where(np.arange(6000) % 3, "Bug", "Task"))
    table = export(starts, totals, Type=kinds)
    table.to_csv(folder / "log.csv", index=False)
    where = ("--store", folder / "store")
    cli("add", "tickets", folder / "log.csv", *OPTIONS, "--by", "Type", *where)
    return table, (starts + totals - NOW)[starts + totals > NOW], where


def test_the_backlog_sums_the_forecasts_and_holds_the_truth(cli, tracker):
    table, waits, where = tracker
    everything, *groups = cli("backlog", "tickets", "--by-time", "2023-12-29", "--json", *where).rows
    assert [row["group"] for row in (everything, *groups)] == ["", "Bug", "Old", "Task"]
    assert everything["open"] == len(waits) == sum(row["open"] for row in groups)
    assert everything["done_p10"] <= (waits < 7).sum() <= everything["done_p90"]
    assert everything["half_done_in"] == pytest.approx(np.median(waits), rel=0.25)
    assert pd.Timestamp(everything["half_done_at"]) - moment(NOW + everything["half_done_in"]) < timedelta(seconds=2)
    assert (groups[1]["open"], groups[1]["done"], groups[1]["half_done_at"]) == (0, 0, None)
    chances = [
        row["chance_by_time"]
        for row in cli("predict", "tickets", "--open", "--by-time", "2023-12-29", "--json", *where).rows
    ]
    assert everything["done"] == pytest.approx(sum(chances))
    assert cli("backlog", "tickets", "--by-time", "1w", "--group", "task", "--json", *where).rows == [
        pytest.approx(groups[2])
    ]
    for prior in (baserate.load("tickets", store=where[1]), baserate.build(table, by="Type", **DATES)):
        frame = baserate.backlog(prior, by_time=timedelta(days=7))
        for column in ("open", "done", "done_p10", "done_p90", "ninety_done_in"):
            assert frame[column][0] == pytest.approx(everything[column], rel=1e-3)


def test_the_words_say_what_is_covered_and_from_when(cli, tracker):
    *_, where = tracker
    text = cli("backlog", "tickets", "--as-of", "2024-01-10", "--by-time", "1w", *where).output
    for words in (
        "done by 2024-01-17 (80% range",
        "not those that will arrive",
        "16 past dates",
        "as if none had ended",
    ):
        assert words in text
    assert "No items of Old are open" in cli("backlog", "tickets", "--group", "Old", *where).stdout
    assert "is before 2023-12-22" in cli("backlog", "tickets", "--by-time", "2023-01-01", *where, status=2).stderr
    assert "no open rows" in cli("backlog", "gott", *where, status=2).stderr


def test_show_says_what_changed_and_evaluate_ends_with_a_verdict(cli, tracker):
    *_, where = tracker
    assert "The process has changed, most of all around 2023-05" in cli("show", "tickets", *where).stdout
    change = cli("show", "tickets", "--group", "Bug", "--json", *where).rows[0]["change"]
    assert (change["median_before"], change["median_now"]) == pytest.approx((25, 10), rel=0.1)
    result = cli("evaluate", "tickets", *where)
    assert "Back-test of the backlog" in result.output
    assert result.output.splitlines()[-1].startswith("Verdict: ")
    assert {row["cuts"] for row in cli("evaluate", "tickets", "--backtest", "--json", *where).rows} >= {16}


@pytest.mark.parametrize(
    ("score", "words"),
    [
        ({}, "trust the forecasts"),
        ({"coverage_80": 0.65}, "with care: the 80% ranges were too narrow"),
        ({"coverage_80": 0.3}, "do not rely"),
        ({"share_observed": 0.2}, "only 20% of the ranges"),
        ({"coverage_80": None, "share_observed": 0}, "not been watched for long enough"),
        ({"n_tested": 12}, "too few"),
    ],
)
def test_the_verdict_follows_the_scores(score, words):
    sound = {"model": "best", "method": "time order", "coverage_80": 0.79, "share_observed": 0.9, "n_tested": 500}
    assert words in verdict([sound | score], Backtest.empty())


def test_items_without_dates_have_a_backlog_in_amounts():
    random = np.random.default_rng(1)
    totals, watched = random.exponential(10, 3000), random.exponential(30, 3000)
    prior = baserate.build({"x": np.minimum(totals, watched), "done": totals < watched}, value="x", event="done")
    row = baserate.backlog(prior, by_time=10).iloc[0]
    assert row.done / row.open == pytest.approx(1 - np.exp(-1), abs=0.03)
    assert "half_done_at" not in row
    with pytest.raises(InputError, match="no start dates"):
        baserate.backlog(prior, by_time="2027-03-31")


def test_the_backlog_uses_each_item_s_features():
    starts, totals = history(2, 1500, days=200)
    size = np.where(np.arange(1500) % 2, "small", "large")
    prior = baserate.build(
        export(starts, totals * np.where(size == "large", 4, 1), Size=size), features=["Size"], **DATES
    )
    chances = baserate.forecast(prior, by_time="2023-12-29").chance_by_time
    assert prior.features
    assert baserate.backlog(prior, by_time="7d").done[0] == pytest.approx(chances.sum())


def test_the_half_life_can_be_set_or_ended(cli, store, tracker, tmp_path):
    table, *_ = tracker
    medians = [baserate.build(table, half_life=h, **DATES).predict(0).item() for h in ("none", 300, timedelta(days=30))]
    assert medians[0] > medians[1] > medians[2] == pytest.approx(10, rel=0.08)
    table.to_csv(path := tmp_path / "log.csv", index=False)
    cli("add", "tickets", path, *OPTIONS, "--half-life", "30d")
    assert 'half_life = "30d"' in store.catalog_path.read_text()
    assert baserate.load("tickets").predict(0).item() == pytest.approx(medians[2])
    for wrong in ("0", "-3d", "soon", "nan"):
        assert "--half-life" in cli("add", "other", path, *OPTIONS, f"--half-life={wrong}", status=2).stderr
    with pytest.raises(InputError, match="needs rows with dates"):
        baserate.build({"days": [1, 2, 3]}, half_life="30d")


def test_without_a_unit_the_default_horizon_stays_within_the_watch():
    totals = np.random.default_rng(0).lognormal(7, 4, 500)
    table = pd.DataFrame({"size": np.minimum(totals, 100), "done": totals < 100})
    assert baserate.backlog(baserate.build(table, value="size", event="done")).within[0] == 100


def test_a_share_that_is_never_reached_is_not_called_the_share_that_never_ends(cli, store):
    starts, totals = history(1, 300, days=300)
    table = export(starts, np.where(np.arange(300) % 3, totals / 10, 1e4))
    baserate.save(baserate.build(table.assign(Key=[f"K-{n}" for n in range(len(table))]), **DATES, plateau=True), "t")
    assert "Fewer than 90% will ever be done." in cli("backlog", "t").stdout
    assert "No forecast can be scored yet." in cli("evaluate", "t", "--track-record").stdout
