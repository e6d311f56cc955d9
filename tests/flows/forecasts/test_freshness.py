from datetime import UTC, datetime, timedelta

import pytest

from baserate.flows.forecasts.freshness import staleness
from baserate.store import writer

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
BEGINNING = datetime(2015, 1, 5, tzinfo=UTC)


@pytest.fixture
def live(store, refresh, minutes, monkeypatch):
    """Gives the source "jobs" a past: events of a kind at some times after the BEGINNING."""

    def log(times, kinds=("published", "checked")):
        for time in times:
            monkeypatch.setattr(writer, "now", lambda time=time: f"{BEGINNING + time:%Y-%m-%dT%H:%M:%SZ}")
            if not store.current("jobs"):
                refresh(minutes())
                continue
            with writer.writing(store, "jobs") as changes:
                for kind in kinds:
                    changes.record(kind, changes.current)
        return BEGINNING + times[-1]

    return log


@pytest.mark.parametrize(
    ("times", "fresh", "stale"),
    [
        ([hour * HOUR for hour in range(12)], 20 * HOUR, 30 * HOUR),
        ([day * DAY for day in range(12) if day % 7 < 5], 5 * DAY, 10 * DAY),
        ([year * 365 * DAY for year in range(4)], 800 * DAY, 1200 * DAY),
        ([minute * HOUR / 60 for minute in range(6)], 300 * DAY, 500 * DAY),
    ],
    ids=["hourly", "on working days", "yearly", "in one sitting"],
)
def test_a_source_is_judged_by_its_own_rhythm(store, live, times, fresh, stale):
    last = live(times)
    assert not staleness(store, "jobs", last + fresh)
    assert staleness(store, "jobs", last + stale)


def test_a_source_that_is_read_but_has_stopped_changing_is_stale(store, live, cli):
    live([day * DAY for day in range(5)])
    last = live([day * DAY for day in range(5, 12)], ["checked"])
    assert staleness(store, "jobs", last) == "no new data for 7 days"
    assert "jobs is stale" in cli("predict", "jobs", 5).stderr
    assert not cli("predict", f"jobs@{store.current('jobs')}", 5).stderr


def test_predict_says_when_its_prior_is_held_or_failing(store, refresh, minutes, cli):
    refresh(minutes())
    assert not cli("predict", "jobs", 5).stderr
    refresh(minutes(factor=60), status=1)
    assert "jobs is held" in cli("predict", "jobs", 5, "--json").stderr
    refresh(404, status=1)
    assert "jobs is failing" in cli("predict", "jobs", 5).stderr


def test_the_baseline_never_nags(store, cli, tmp_path):
    cli("refresh", "pharaohs", "--mirror", tmp_path, "--direct", status=1)
    assert not staleness(store, "pharaohs", datetime(2100, 1, 1, tzinfo=UTC))
    assert not cli("predict", "pharaohs", 5).stderr
