import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import baserate
from baserate.priors import InputError

TIMES = {"start": "Created", "end": "Resolved", "unit": "days"}


@pytest.fixture(scope="module")
def export(tracker):
    return tracker(0).export(100)


@pytest.fixture(scope="module")
def prior(export):
    return baserate.build(export, **TIMES, by="Team")


def test_open_items_age_and_become_overdue(prior, export):
    later = datetime(2022, 5, 20)
    then, now = baserate.forecast(prior), baserate.forecast(prior, as_of=later, by_time=datetime(2022, 5, 19))
    ages = ((later - export.Created[export.Resolved.isna()]) / timedelta(days=1)).to_numpy()
    assert now.t.to_numpy() == pytest.approx(ages)
    assert now.total.tolist() == pytest.approx(
        [prior.predict(row.t, group=row.Team).item() for row in now.itertuples()]
    )
    assert now.overdue.all()
    assert not then.overdue.all()
    assert (now.finish_p10 >= later).all()
    assert not now.chance_by_time.any()
    with pytest.raises(InputError, match="before the export's own time, 2022-04-10"):
        baserate.forecast(prior, as_of="2022-03-01")


@pytest.mark.parametrize(("zone", "hours"), [(None, 9), ("UTC", 0)])
def test_now_is_on_the_sources_own_clock(export, monkeypatch, zone, hours):
    prior = baserate.build(export, **TIMES, timezone=zone or "")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        first = baserate.forecast(prior, as_of="now").iloc[0]
    time.tzset()
    now = datetime.now(UTC).replace(tzinfo=None) + timedelta(hours=hours)
    assert first.t == pytest.approx((now - first.Created) / timedelta(days=1), abs=1e-3)


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("status_updated.csv", ["--start", "created", "--end", "updated", "--event", "status == 'Done'"]),
        ("incidents_live.csv", ["--start", "started", "--end", "ended"]),
    ],
)
def test_no_finish_is_before_the_as_of_time(shared, store, cli, file, options):
    cli("add", "t", shared / "cases/files" / file, *options)
    exported = store.load("t").provenance.data_as_of
    for as_of, option in ((exported, []), (exported, ["--as-of", exported]), ("2026-08-01", ["--as-of", "2026-08-01"])):
        rows = cli("predict", "t", "--open", *option, "--json").rows
        assert len(rows) == (74 if "status" in file else 1)
        assert min(row["finish_p10"] for row in rows)[:19] >= as_of[:19]
    assert all(row["overdue"] for row in rows)


def test_rows_last_seen_before_the_export_are_forecast_from_the_export():
    table = {"start": np.zeros(8), "end": [1, 2, 3, 4, 6, 9, 2, 3], "done": [1] * 6 + [0, 0]}
    assert baserate.forecast(baserate.build(table, start="start", end="end", event="done")).t.tolist() == [9, 9]


def test_start_times_are_taken_as_well_as_ages(prior, store, cli, tmp_path):
    baserate.save(prior, "t")
    by_age = baserate.forecast(prior, {"Team": ["red", "blue"]}, t=[10, 1.5])
    starts, as_of = [datetime(2022, 6, 10), datetime(2022, 6, 18, 12)], "2022-06-20"
    (tmp_path / "in.csv").write_text("Team,Opened\nred,10 Jun 2022 00:00\nblue,18 Jun 2022 12:00\n")
    answers = [
        baserate.forecast(prior, {"Team": ["red", "blue"]}, t=starts, as_of=as_of),
        baserate.forecast(prior, {"Team": ["red", "blue"], "Created": starts}, as_of=as_of),
        pd.DataFrame(
            cli("predict", "t", "--input", tmp_path / "in.csv", "--column", "Opened", "--as-of", as_of, "--json").rows
        ),
    ]
    for answer in answers:
        assert answer.total.tolist() == pytest.approx(by_age.total.tolist())
        assert (pd.to_datetime(answer.finish_p10) > as_of).all()
    assert baserate.forecast(prior, tmp_path / "in.csv", t="Opened").t.min() > 1000
    with pytest.raises(InputError, match=r"line 3.*starts after"):
        baserate.forecast(prior, tmp_path / "in.csv", t="Opened", as_of="2022-06-11")
    with pytest.raises(InputError, match="holds amounts"):
        baserate.forecast(prior, t=3, as_of="now")


def test_an_export_as_input_forecasts_only_its_open_rows(prior, export):
    answer = baserate.forecast(prior, export, as_of="2022-04-11")
    assert answer.total.notna().tolist() == export.Resolved.isna().tolist()
