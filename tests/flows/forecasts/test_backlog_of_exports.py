"""The backlog where not every ending counts, and its deadlines and times as people type and read them."""

import re

import numpy as np
import pandas as pd
import pytest

import baserate

from ...simulated_logs import NOW, export, history

OPTIONS = ["--start", "Created", "--end", "Resolved", "--unit", "days"]


@pytest.fixture(scope="module")
def cancelling(tmp_path_factory):
    """A log in which a third of the items are cancelled, and late. With it, the open items' waits and fates."""
    starts, totals = history(3, 5000, days=200)
    is_cancelled = np.arange(5000) % 3 == 0
    totals = totals * np.where(is_cancelled, 2.5, 1)
    is_open = starts + totals > NOW
    status = np.where(is_open, "Open", np.where(is_cancelled, "Cancelled", "Done"))
    path = tmp_path_factory.mktemp("cancelling") / "log.csv"
    export(starts, totals, Status=status, Team=np.where(np.arange(5000) % 2, "A", "B")).to_csv(path, index=False)
    return path, (starts + totals - NOW)[is_open], is_cancelled[is_open]


def test_items_that_will_end_in_a_rejected_way_are_not_counted_as_done(cli, cancelling):
    path, waits, is_cancelled = cancelling
    cli("add", "tickets", path, *OPTIONS, "--by", "Team", "--where", "Status != 'Cancelled'")
    for days in (10, 400):
        row, *groups = cli("backlog", "tickets", "--by-time", days, "--json").rows
        assert row["open"] == len(waits) == sum(group["open"] for group in groups)
        assert row["done"] == pytest.approx((waits[~is_cancelled] < days).sum(), rel=0.1)
        assert row["done_p10"] < row["done"] - 5 < row["done"] + 5 < row["done_p90"]
        assert row["done"] == pytest.approx(baserate.backlog(baserate.load("tickets"), by_time=days).done[0])
    assert row["counted"] == pytest.approx((~is_cancelled).sum(), rel=0.1)
    assert row["half_done_in"] == pytest.approx(np.median(waits[~is_cancelled]), rel=0.2)
    assert "Half of those will be done" in cli("backlog", "tickets").stdout
    assert "if the item ends in a way that --where keeps" in cli("predict", "tickets", "--open").stderr


def test_items_that_end_in_another_way_than_the_event_leave_the_backlog(cli, cancelling):
    path, waits, _ = cancelling
    cli("add", "tickets", path, *OPTIONS, "--event", "Status == 'Done'")
    (row,) = cli("backlog", "tickets", "--by-time", "30d", "--json").rows
    assert row["done"] == pytest.approx((waits < 30).sum(), rel=0.06)
    assert row["ninety_done_in"] == pytest.approx(np.quantile(waits, 0.9), rel=0.25)
    assert "count as done too" in cli("backlog", "tickets").stdout


def test_times_are_shown_in_the_zone_in_which_they_are_typed(cli, tmp_path):
    export(*history(0, 300, days=100)).to_csv(path := tmp_path / "log.csv", index=False)
    cli("add", "tickets", path, *OPTIONS, "--timezone", "Pacific/Auckland")
    text = cli("backlog", "tickets", "--by-time", "2024-01-10").stdout
    assert "by the start of 2024-01-10 (" in text
    assert "Times are in Pacific/Auckland." in text
    finishes = pd.to_datetime([row["finish_at"] for row in cli("predict", "tickets", "--open", "--json").rows])
    shown = [line.split()[-4] for line in cli("predict", "tickets", "--open").stdout.splitlines()[1:]]
    assert sorted(shown) == sorted(finishes.tz_convert("Pacific/Auckland").strftime("%Y-%m-%d"))


def test_a_log_of_dates_alone_gets_no_times_of_day(cli, tmp_path):
    starts, totals = history(0, 400, days=40)
    export(np.floor(starts), np.floor(starts + totals / 6) - np.floor(starts)).to_csv(
        path := tmp_path / "log.csv", index=False
    )
    cli("add", "tickets", path, *OPTIONS)
    text = cli("backlog", "tickets", "--by-time", "1d").stdout + cli("predict", "tickets", "--open").stdout
    assert "will be done by 2023-12-23 (" in text
    assert ":00" not in text
    assert "tickets, 1 day so far" in cli("predict", "tickets", 1).stdout


def test_a_deadline_is_never_taken_for_what_it_is_not(cli, tmp_path):
    export(*history(0, 300, days=100)).to_csv(path := tmp_path / "log.csv", index=False)
    cli("add", "tickets", path, *OPTIONS)
    assert "from each item's own start" in cli("predict", "tickets", "--open", "--by-time", "2w").stderr
    assert "own start" not in cli("predict", "tickets", "--open", "--by-time", "2024-01-10").stderr
    assert "a date needs --open" in cli("predict", "tickets", 3, "--by-time", "2024-01-10", status=2).stderr
    assert "will be done in 1e+300 days" in cli("backlog", "tickets", "--by-time", "1e300").stdout
    for command in (["backlog", "tickets"], ["predict", "tickets", "--open"]):
        for typed in ("20240110", "1704844800", "01/02/2024"):
            assert "like 2026-03-31" in cli(*command, "--by-time", typed, status=2).stderr


def test_a_range_never_starts_at_a_date_beyond_the_words_that_end_it(cli, tmp_path):
    export(*history(0, 300, sigma=1.6, days=100)).to_csv(path := tmp_path / "log.csv", index=False)
    cli("add", "tickets", path, *OPTIONS)
    (row,) = cli("backlog", "tickets", "--json").rows
    assert 100 < row["ninety_done_in_p10"] < 290 < 300 < row["ninety_done_in_p90"]
    assert re.search(r"90% will be done in more than [\d.]+ days\. That", cli("backlog", "tickets").stdout)
