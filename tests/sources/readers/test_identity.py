"""Which rows are one item, and which of them counts."""

from math import inf

import numpy as np
import pandas as pd
import pytest

from baserate.priors import InputError

from ...tracker import SPAN, Tracker, csv, stamp

TRACKER = Tracker.steady(300, 120)
WHOLE = TRACKER.export(120)


def by_key(items):
    data = items.observations
    return dict(zip(items.keys.to_pylist(), zip(data.lower.round(6), data.upper.round(6), strict=True), strict=True))


@pytest.fixture(scope="module")
def truth(read):
    return by_key(read(csv(WHOLE), **SPAN))


def test_a_plain_key_is_carried_without_a_word(read):
    items = read(csv(WHOLE), **SPAN)
    assert items.keys.to_pylist() == WHOLE.Key.tolist()
    assert not any("one item" in note for note in items.notes)


@pytest.mark.parametrize("order", ["old first", "new first", "shuffled"])
def test_a_row_for_each_change(read, truth, order):
    changes = pd.concat([WHOLE.assign(Resolved=""), WHOLE.assign(Resolved=""), WHOLE]).sort_index(kind="stable")
    changes = {"old first": changes, "new first": changes[::-1], "shuffled": changes.sample(frac=1, random_state=0)}
    numbered = changes[order].assign(id=range(900))
    items = read(csv(numbered), **SPAN)
    assert by_key(items) == truth
    assert any("same 'Key' are one item" in note for note in items.notes)
    assert len(read(csv(numbered), **SPAN, key="none")) == 900


def test_a_column_of_update_times_orders_the_rows_and_shows_a_reopening(read):
    rows = [WHOLE.assign(Resolved="", Updated=WHOLE.Created), WHOLE.assign(Updated=stamp(TRACKER.ends))]
    rows.append(WHOLE[:1].assign(Resolved="", Updated=stamp(119)))
    found = by_key(read(csv(pd.concat(rows).sample(frac=1, random_state=0)), **SPAN))
    assert (found["T-0"][1], found["T-1"][1]) == (inf, pytest.approx(TRACKER.totals[1], abs=0.01))


@pytest.mark.parametrize("days", [(90, 105, 120), (120, 90, 105)])
def test_overlapping_exports_in_any_order(read, truth, days):
    items = read(*(csv(TRACKER.export(day)) for day in days), **SPAN)
    assert (by_key(items), items.withdrawn) == (truth, None)


def test_overlapping_exports_with_no_key_are_matched_by_their_starts(read):
    items = read(*(csv(TRACKER.export(day).drop(columns="Key")) for day in (90, 120)), **SPAN)
    assert sorted(items.observations.lower) == sorted(read(csv(WHOLE), **SPAN).observations.lower)


def test_a_corrected_start_does_not_undo_the_key(read):
    corrected = WHOLE.assign(Created=[stamp(0), *WHOLE.Created[1:]])
    assert len(read(csv(TRACKER.export(100)), csv(corrected), **SPAN)) == 300


def test_the_latest_state_decides_whether_a_row_is_chosen(read):
    moved = WHOLE.assign(Team=np.where(WHOLE.index < 100, "b", "a"))
    items = read(csv(TRACKER.export(100).assign(Team="a")), csv(moved), **SPAN, where="Team == a")
    assert set(items.keys.to_pylist()) == set(WHOLE.Key[100:])


@pytest.mark.parametrize("in_one_file", [False, True])
def test_an_item_that_left_a_rolling_export_was_last_seen_then(read, in_one_file):
    windows = [TRACKER.export(day, TRACKER.starts > day - 30).assign(On=stamp(day)) for day in range(30, 121, 10)]
    items = read(*map(csv, [pd.concat(windows)] if in_one_file else windows), **SPAN)
    last_day = np.minimum(np.ceil(TRACKER.starts / 10) * 10 + 20, 120)
    left = {f"T-{row}" for row in np.flatnonzero((TRACKER.ends > last_day) & (last_day < 120))}
    assert set(items.keys.filter(items.withdrawn).to_pylist()) == left
    assert items.observations.lower[items.withdrawn].max() < 30
    assert len(items.open_columns) == (windows[-1].Resolved == "").sum()


def test_an_item_that_files_of_changes_do_not_mention_is_still_open(read, truth):
    changed = [(abs(TRACKER.starts - day + 5) <= 5) | (abs(TRACKER.ends - day + 5) <= 5) for day in range(10, 121, 10)]
    items = read(*(csv(TRACKER.export(10 * number, rows)) for number, rows in enumerate(changed, 1)), **SPAN)
    assert (by_key(items), items.withdrawn) == (truth, None)


def test_the_jobs_of_a_run_are_not_one_item(read):
    jobs = Tracker(np.repeat(TRACKER.starts[:100], 3), TRACKER.totals).export(400).drop(columns="Key")
    assert len(read(csv(jobs.assign(run_id=np.arange(300) // 3)), **SPAN)) == 300


def test_amounts_and_labels_are_no_keys(read):
    days = np.ceil(TRACKER.totals)
    cohort = pd.DataFrame({"Created": stamp(0), "Resolved": stamp(days), "days": days.astype(int), "size": range(300)})
    items = read(csv(cohort), **SPAN)
    assert (len(items), items.keys) == (300, None)


def test_rows_with_no_key_are_items_of_their_own(lower):
    content = (
        "k,Created,Resolved\n,2026-01-01,2026-01-02\n,2026-01-01,2026-01-03\na,2026-01-01,\na,2026-01-01,2026-01-04\n"
    )
    assert lower(content, **SPAN, key="k") == [1, 2, 3]


def test_amounts_in_overlapping_files(lower):
    first, second = "id,days,done\n1,4,y\n2,5,y\n3,1,n\n", "id,days,done\n1,4,y\n2,5,y\n3,7,y\n"
    assert lower(first, second, value="days", event="done") == [4, 5, 7]
    assert len(lower(first, "id,days,done\n1,8,y\n2,9,y\n", value="days", event="done")) == 5


EVENTS = {
    "plain": "1 new, 2 working, 4 resolved",
    "closed later": "1 new, 3 resolved, 9 closed",
    "reopened": "1 new, 2 resolved, 5 reopened",
    "ended again": "2 new, 3 resolved, 5 working, 7 resolved",
    "open": "4 new, 10 working",
}


@pytest.mark.parametrize("event", ["state == resolved", "state in (resolved, closed)"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_log_with_one_time_in_each_row(read, event, step):
    rows = [
        (stamp(int(row.split()[0])), key, row.split()[1]) for key, life in EVENTS.items() for row in life.split(",")
    ]
    content = csv(pd.DataFrame(sorted(rows)[::step], columns=["at", "ticket", "state"]))
    assert by_key(read(content, key="ticket", start="at", event=event, unit="days")) == {
        "plain": (3, 3),
        "closed later": (2, 2),
        "reopened": (9, inf),
        "ended again": (5, 5),
        "open": (6, inf),
    }


def test_a_log_with_one_time_needs_its_key(read):
    with pytest.raises(InputError, match=r"one time in each row.*--key and --event"):
        read("at,state\n2026-01-01,new\n", start="at", event="state == done")
