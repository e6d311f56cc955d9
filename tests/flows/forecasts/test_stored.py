import duckdb
import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

import baserate
from baserate.store.writer import Writer

TIMES = {"start": "Created", "end": "Resolved", "unit": "days"}
COLUMNS = (
    "name version as_of key group started_at t total total_p10 total_p90 finish_at finish_p10 finish_p90 "
    "share_reaching_t overdue extrapolated"
)


def test_add_stores_what_predict_says_and_never_rewrites_it(store, tracker, tmp_path):
    export = tracker(0).export(200)
    export.to_csv(tmp_path / "t.csv", index=False)
    first = baserate.add("t", tmp_path / "t.csv", by="Team", **TIMES).version
    path = tmp_path / f"store/t/forecasts/{first}.parquet"
    stored, asked = duckdb.read_parquet(str(path)).df(), baserate.forecast(baserate.load("t"))
    assert list(stored) == COLUMNS.split()
    assert stored.key.tolist() == export.Key[export.Resolved.isna()].tolist()
    assert stored.started_at.tolist() == export.Created[export.Resolved.isna()].tolist()
    assert set(stored.as_of) == {max(export.Created.max(), export.Resolved.max())}
    for column in set(stored) & set(asked):
        assert stored[column].tolist() == asked[column].tolist()

    written = path.stat().st_mtime_ns
    assert baserate.refresh("t")[0].status == "unchanged"
    tracker(0).export(207).to_csv(tmp_path / "t.csv", index=False)
    second = baserate.refresh("t")[0].version
    assert store.forecast_versions("t") == [first, second]
    assert path.stat().st_mtime_ns == written


def test_overdue_is_past_nine_in_ten_of_those_that_end_within_the_watch(store, tracker):
    log = tracker(1, per_day=20)
    log.totals[::3] = 1e4
    export = log.export(300)
    version = baserate.save(baserate.build(export, **TIMES), "t").version
    stored = store.forecasts("t", version).to_pandas()
    ages = (export.Resolved.fillna(stored.as_of[0]) - export.Created) / pd.Timedelta(days=1)
    ended = KaplanMeierFitter().fit(ages, export.Resolved.notna()).cumulative_density_at_times
    outlasted = ended(stored.t).to_numpy() / ended(ages.max()).item()
    clear = np.abs(outlasted - 0.9) > 0.01
    assert (stored.overdue == (outlasted > 0.9))[clear].all()
    assert 0.5 < stored.overdue.mean() < 0.95
    assert stored.share_reaching_t.min() > 0.3


class Killed(BaseException):
    pass


@pytest.mark.parametrize("before", ["keep_track_record", "keep_forecasts"])
@pytest.mark.parametrize("then", ["unchanged", "published", "failed"])
def test_the_next_refresh_makes_good_a_kill_after_publishing(store, tracker, tmp_path, monkeypatch, before, then):
    def kill(*_):
        raise Killed

    log, path = tracker(2), tmp_path / "t.csv"
    log.export(100).to_csv(path, index=False)
    baserate.add("t", path, **TIMES)
    log.export(107).to_csv(path, index=False)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Writer, before, kill)
        baserate.refresh("t")
    assert store.forecast_versions("t") == store.versions("t")[:1] != store.versions("t")
    if then == "failed":
        path.unlink()
    else:
        log.export(107 if then == "unchanged" else 114).to_csv(path, index=False)
    assert baserate.refresh("t")[0].status == then
    assert store.forecast_versions("t") == store.versions("t")
    forecast = {key for version in store.versions("t") for key in store.forecasts("t", version)["key"].to_pylist()}
    assert sorted(store.track_record("t")["key"].to_pylist()) == sorted(forecast)


def test_without_dates_or_open_rows_the_columns_are_the_same(store):
    for name, done in (("some", [1, 1, 0, 1, 1, 0]), ("none", [1] * 6)):
        prior = baserate.build({"days": [3, 4, 5, 6, 9, 12], "done": done}, value="days", event="done")
        stored = store.forecasts(name, baserate.save(prior, name).version)
        assert stored.column_names == COLUMNS.split()
        assert len(stored) == done.count(0) == stored["finish_at"].null_count
