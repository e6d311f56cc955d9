"""Forecasts for logs in which work stops at the weekend, against what then happened."""

import numpy as np
import pandas as pd
import pytest

import baserate

from ...simulated_logs import NOW, export, history, log_items, moment

MONDAY = NOW - 5
"""So that the export is made at midnight after a Friday, although the calendar has other names for the days."""


def on_working_days(days):
    return MONDAY + days // 5 * 7 + days % 5


def test_nothing_is_forecast_for_the_weekend(cli, store, tmp_path):
    random = np.random.default_rng(0)
    begun = random.uniform(-45, 5, 3000)
    starts, ends = on_working_days(begun), on_working_days(begun + random.lognormal(np.log(2), 0.9, 3000))
    waits, table = (ends - NOW)[ends > NOW], export(starts, ends - starts)
    baserate.save(baserate.build(table, start="Created", end="Resolved", unit="days", as_of=moment(NOW)), "t")
    prior = baserate.load("t")
    for days in (2, 3, 7):
        done = baserate.backlog(prior, by_time=days).done[0]
        assert done == pytest.approx((waits < days).sum(), abs=0.08 * len(waits))
        each = baserate.forecast(prior, by_time=moment(NOW + days))
        assert each.chance_by_time.sum() == pytest.approx(done)
    assert (each.finish_p10 > moment(NOW + 2)).mean() > 0.9
    assert (waits < each.remaining).mean() == pytest.approx(0.5, abs=0.1)
    assert each.by_time.to_numpy() == pytest.approx(each.t + 7)

    table.to_csv(tmp_path / "log.csv", index=False)
    rows = cli("predict", "t", "--input", tmp_path / "log.csv", "--as-of", moment(NOW), "--json").rows
    assert pd.DataFrame(rows).total.dropna().to_numpy() == pytest.approx(each.total)
    (typed,) = cli("predict", "t", each.t[0], "--model", "empirical", "--quantiles", 0.5, "--json").rows
    assert baserate.forecast(prior, model="empirical").total[0] == pytest.approx(typed["total"])


@pytest.mark.parametrize("kind", ["plain", "starts on working days", "dates alone", "a bulk closure", "short items"])
def test_no_working_week_is_made_up(kind):
    starts, totals = history(0, 5000, sigma=0.3 if kind == "starts on working days" else 1.5)
    if kind in ("starts on working days", "short items"):
        starts, totals = on_working_days((starts - NOW) / 2), totals / (4 if kind != "short items" else 200)
    elif kind == "dates alone":
        starts, totals = np.floor(starts), np.floor(starts + totals) - np.floor(starts) + 1
    elif kind == "a bulk closure":
        totals = np.where((starts < 600) & (starts + totals > 600), 600 - starts, totals)
    assert not log_items(starts, totals).open().rhythm.pace
