import numpy as np
import pandas as pd
import pytest

import baserate
from baserate.flows.forecasts.track_record import stopped_covering, track_record

TIMES = {"start": "Created", "end": "Resolved"}


def save(export, name="t", **options):
    return baserate.save(baserate.build(export, **TIMES | options), name).version


def test_a_steady_process_is_covered_and_a_threefold_slowdown_raises_the_alarm(store, tracker, cli):
    log, days = tracker(0, per_day=4, slows_at=60 + 5 * 39), iter(range(60, 400, 5))
    for _ in range(40):
        save(log.export(next(days)))
        assert not stopped_covering(store, "t")
    whole, *periods = cli("evaluate", "t", "--track-record", "--json").rows
    assert 0.75 < whole["coverage_80"] < 0.85
    assert whole["above_median"] == pytest.approx(0.5, abs=0.05)
    assert sum(period["n_ended"] for period in periods) == whole["n_ended"]
    assert any(save(log.export(next(days))) and stopped_covering(store, "t") for _ in range(8))
    assert stopped_covering(store, "t") in cli("evaluate", "t", "--track-record").stdout


def test_each_item_counts_once_by_its_first_forecast(store, tracker, cli):
    log = tracker(1)
    versions = [save(log.export(day), by="Team") for day in (100, 101, 102, 110)]
    first = pd.concat(store.forecasts("t", version).to_pandas() for version in versions).drop_duplicates("key")
    log.starts[log.starts > 110] = 1e3
    save(log.export(600), by="Team", half_life="none")
    totals = log.totals[first.key.str[2:].astype(int)]
    inside = first.total_p10.le(totals) & first.total_p90.ge(totals)
    rows = {row["group"]: (row["n"], row["coverage_80"]) for row in track_record(store, "t") if not row["since"]}
    assert rows[""] == pytest.approx((len(first), inside.mean()))
    assert rows["red"] == pytest.approx(((first.group == "red").sum(), inside[first.group == "red"].mean()))
    assert cli("evaluate", "t", "--track-record", "--group", "RED", "--json").rows[0]["n"] == rows["red"][0]


def test_the_record_outlives_old_files_rolling_exports_and_a_change_of_unit(store, tracker, cli, tmp_path):
    log = tracker(2)
    for day, unit in ((100, "days"), (115, "hours"), (130, "days"), (145, "days")):
        export = log.export(day)
        save(export[~(export.Resolved < log.time(day - 60))], unit=unit)
        cli("prune", "t", "--keep", 1)
        for path in (tmp_path / "store/t/forecasts").iterdir():
            path.unlink()
    card = store.track_record("t").to_pandas()
    forecast = {key for day in (100, 115, 130, 145) for key in log.export(day).query("Resolved.isna()").Key}
    assert set(card.key) == forecast
    rows, ended = card.key.str[2:].astype(int), np.isfinite(card.upper)
    assert (ended == (log.starts + log.totals <= 145)[rows]).all()
    assert card.upper[ended].to_numpy() / 86_400 == pytest.approx(log.totals[rows[ended]], abs=1e-4)


def test_a_rollback_or_another_measure_takes_forecasts_out_of_the_record(store, tracker, cli):
    log = tracker(3)
    save(log.export(100))
    before = track_record(store, "t")[0]["n"]
    save(log.export(120))
    assert track_record(store, "t")[0]["n"] > before
    cli("rollback", "t")
    assert track_record(store, "t")[0]["n"] == before
    version = save(log.export(130), where="Team == 'red'")
    assert track_record(store, "t")[0]["n"] == len(store.forecasts("t", version))


def test_amounts_without_dates_are_scored_too(store, tracker):
    log = tracker(4, per_day=20)
    for day in (100, 110, 200):
        rows = log.starts <= day
        ages = np.minimum(log.totals, day - log.starts)[rows]
        table = {"id": np.flatnonzero(rows), "days": ages, "done": ages == log.totals[rows]}
        baserate.save(baserate.build(table, value="days", event="done", key="id"), "t")
    assert track_record(store, "t")[0]["coverage_80"] == pytest.approx(0.8, abs=0.06)


def test_without_a_key_there_is_no_record(store, tracker, cli):
    save(tracker(5).export(50), key="none")
    result = cli("evaluate", "t", "--track-record", "--json")
    assert result.rows == []
    assert "--key" in result.stderr
