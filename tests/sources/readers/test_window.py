"""The window that was watched, from the export to the forecast."""

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from scipy import stats

import baserate
from baserate.priors import InputError, Observations
from baserate.priors.bootstrap import bootstrap_fit
from baserate.priors.data.items import Items
from baserate.priors.models.fits import fit
from baserate.priors.models.unseen import with_unseen

from ...tracker import SPAN, Tracker, csv, stamp

TRACKER = Tracker.steady(3000, 360)
WHOLE = TRACKER.export(360)
MONTHS = {day: (TRACKER.starts > day - 30) & (TRACKER.starts <= day) for day in range(30, 361, 30)}
TRUTH = stats.lognorm(1, scale=10)


def true_totals(t):
    return TRUTH.isf(TRUTH.sf(t) * np.array([0.5, 0.1]))


def rows_of(items):
    data = items.observations
    return sorted(zip(data.lower, data.upper, data.entry, strict=True))


@pytest.mark.parametrize("options", [{}, {"as_of": "each"}])
def test_files_saved_at_different_times(read, options):
    items = read(*(csv(TRACKER.export(day, rows)) for day, rows in MONTHS.items()), **SPAN, **options)
    assert items.observations.lower.max() < 30
    assert any("different times" in note for note in items.notes)


def test_one_export_in_many_files_has_one_time(read):
    assert rows_of(read(*(csv(WHOLE[rows]) for rows in MONTHS.values()), **SPAN)) == rows_of(read(csv(WHOLE), **SPAN))
    few = WHOLE[-200::2]
    assert rows_of(read(*(csv(few[row : row + 1]) for row in range(100)), **SPAN)) == rows_of(read(csv(few), **SPAN))


def pages(table, by, size):
    """Sorted by a column, or by each row's latest time, as a search in order of update is."""
    order = np.argsort(table[by] if by in table else np.maximum(table.Created, table.Resolved), kind="stable")
    return [csv(table.iloc[order[first : first + size]]) for first in range(0, len(table), size)]


@pytest.mark.parametrize("rows", [TRACKER.starts > 270, TRACKER.ends > 300], ids=["created", "open or resolved"])
def test_pages_in_order_of_update_have_one_time(read, rows):
    table = Tracker(TRACKER.starts, 3 * TRACKER.totals).export(360, rows)
    assert rows_of(read(*pages(table, "Updated", 200), **SPAN)) == rows_of(read(csv(table), **SPAN))


def test_overlapping_exports_in_pages_lose_no_open_item(read):
    old, new = (TRACKER.export(day, TRACKER.ends > day - 60) for day in (350, 360))
    items = read(*pages(old, "Updated", 300), *pages(new, "Updated", 50), **SPAN)
    assert set(items.open().keys.to_pylist()) == set(new.Key[new.Resolved == ""])


@pytest.mark.parametrize("by", ["Created", "Resolved", "Updated"])
def test_exports_saved_at_different_times_each_in_pages(read, by):
    days = (30, 60, 90, 120)
    items = read(*(page for day in days for page in pages(TRACKER.export(day, MONTHS[day]), by, 60)), **SPAN)
    saved = np.ceil(TRACKER.starts / 30) * 30
    ages = (saved - TRACKER.starts)[(TRACKER.ends > saved) & (saved <= 120)]
    assert np.sort(items.open().observations.lower) == pytest.approx(np.sort(ages), abs=1)


@pytest.mark.parametrize(("count", "days"), [(3, 5), (12, 3)])
def test_files_with_few_endings_between_them_are_in_doubt(read, count, days):
    tracker = Tracker.steady(100 * count, count * days, sigma=0.8 if count == 3 else 0.7)
    files = [csv(tracker.export(day, tracker.starts > day - days)) for day in days * np.arange(1, count + 1)]
    with pytest.raises(InputError, match="--as-of each"):
        read(*files, **SPAN)


def test_finished_items_saved_at_different_times_have_their_own_limits(read):
    files = [TRACKER.export(day, (TRACKER.starts > day - 120) & (TRACKER.ends <= day)) for day in (120, 240, 360)]
    assert read(*map(csv, files), **SPAN).limits.max() == pytest.approx(120, abs=1)
    assert read(*pages(WHOLE[WHOLE.Resolved != ""], "Created", 500), **SPAN).limits.max() == pytest.approx(360, abs=1)


def test_pages_of_items_resolved_lately_have_one_time(read):
    table = TRACKER.export(360, (TRACKER.ends > 320) & (TRACKER.ends <= 360))
    assert not any("different times" in note for note in read(*pages(table, "Created", 40), **SPAN).notes)


def test_files_whose_times_are_in_doubt_stop_and_name_both_options(read):
    tracker = Tracker.steady(120, 120)
    files = [csv(tracker.export(day, abs(tracker.starts - day + 30) < 30)) for day in (60, 120)]
    with pytest.raises(InputError, match=r"--as-of each.*--as-of 2022-0"):
        read(*files, **SPAN)
    assert read(*files, **SPAN, as_of="each").observations.lower.max() < 60


@pytest.mark.parametrize(("column", "day"), [("Created", 420), ("Resolved", 420), ("Resolved", 368)])
def test_a_mistyped_date_does_not_move_the_time_of_the_export(read, column, day):
    mistyped = WHOLE.copy()
    mistyped.loc[(WHOLE.Resolved == "").idxmax(), column] = stamp(day)
    items = read(csv(mistyped), **SPAN)
    assert (items.data_as_of, len(items)) == (read(csv(WHOLE), **SPAN).data_as_of, 2999)
    assert stamp(day) in items.notes[0]
    assert len(read(csv(mistyped), **SPAN, as_of=stamp(420))) == 3000


def test_a_mistyped_date_is_found_in_an_export_made_at_a_weekend(read):
    table = TRACKER.export(360, TRACKER.starts < 357.5)
    table.loc[2000, "Resolved"] = stamp(400)
    assert read(csv(table), **SPAN).dropped == {"dated long after all other rows": 1}


def test_two_rows_in_the_wrong_year_are_found_in_a_small_export(read):
    table = TRACKER.export(30)
    table.loc[[100, 101], ["Created", "Resolved"]] = [stamp(np.array([day, day + 0.5])) for day in (380, 381)]
    assert read(csv(table), **SPAN).dropped == {"dated long after all other rows": 2}


def test_the_last_item_of_a_finished_cohort_is_no_slip(read):
    tracker = Tracker(TRACKER.starts[:300], np.append(TRACKER.totals[:299], 200))
    assert not read(csv(tracker.export(400)), **SPAN).dropped


@pytest.mark.parametrize("entry", ["", stamp(300), "-60d"])
def test_open_or_lately_resolved_is_late_entry(read, entry):
    items = read(csv(TRACKER.export(360, TRACKER.ends > 300)), **SPAN, entry=entry)
    expected = np.maximum(300 - TRACKER.starts[TRACKER.ends > 300], 0)
    assert items.observations.entry[:100] == pytest.approx(expected[:100], abs=0.3)
    assert any("late entry" in note for note in items.notes) == (not entry)


def test_a_window_that_has_moved_past_the_given_entry_is_still_found(read):
    content = csv(TRACKER.export(360, TRACKER.ends > 300))
    assert rows_of(read(content, **SPAN, entry=stamp(200))) == rows_of(read(content, **SPAN))
    assert not read(content, **SPAN, entry="none").observations.entry.any()


def test_a_few_older_endings_do_not_hide_the_window(read):
    updated_lately = TRACKER.export(360, (TRACKER.ends > 300) | (np.arange(3000) % 150 == 0))
    assert rows_of(read(csv(updated_lately), **SPAN)) == rows_of(read(csv(WHOLE[TRACKER.ends > 300]), **SPAN))


def test_late_entry_on_a_real_log_is_that_of_lifelines(shared):
    log = pd.read_parquet(shared / "yardsticks/logs/hadoop.parquet")
    now, day = log.end.max(), pd.Timedelta(days=1)
    log = log[~(log.end < now - 365 * day)]
    entry = ((now - 365 * day - log.start) / day).clip(lower=0)
    theirs = KaplanMeierFitter().fit((log.end.fillna(now) - log.start) / day + 1e-9, log.end.notna(), entry=entry)
    ours = baserate.build(log, start="start", end="end", unit="days", half_life="none").whole.empirical
    days = np.geomspace(0.1, 1500, 100)
    assert ours.survival(days) == pytest.approx(theirs.predict(days).to_numpy(), abs=0.005)


@pytest.mark.parametrize("name", ["aloy", "hadoop", "helpdesk", "permits", "shelter", "timob"])
def test_real_logs_raise_no_alarm(read, shared, name):
    log = pd.read_parquet(shared / f"yardsticks/logs/{name}.parquet")
    for cut in (log.start.quantile(0.4), log.start.quantile(0.8), log.end.max()):
        known = log.assign(end=log.end.where(log.end <= cut))[log.start <= cut]
        years = [year for _, year in known.groupby(known.start.dt.year)]
        items = read(*(year.to_parquet() for year in years), start="start", end="end")
        assert (len(items), items.limits, items.withdrawn) == (len(known), None, None)
        assert items.observations.entry.any() == (name == "aloy")
        assert (items.started + items.observations.lower)[items.is_open] == pytest.approx(items.as_of, abs=1e-6)


@pytest.fixture(scope="module")
def finished():
    tracker = Tracker.steady(8000, 70)
    return tracker.export(70, tracker.ends <= 70)


def test_finished_items_only(finished, tmp_path):
    baserate.save(baserate.build(finished, **SPAN), "done", store=tmp_path)
    prior = baserate.load("done", store=tmp_path)
    forecast = prior.forecast(5, [0.5, 0.9])
    assert forecast.total[0] == pytest.approx(true_totals(5), rel=0.08)
    assert ((forecast.low < true_totals(5)) & (true_totals(5) < forecast.high)).all()
    assert prior.predict(0, model="empirical").item() == pytest.approx(10, rel=0.05)
    assert prior.predict(5, [0.5, 0.9], model="lognormal")[0] == pytest.approx(true_totals(5), rel=0.08)
    data, tables = prior.whole.observations, baserate.store.Store(tmp_path).tables("done")
    assert (data.n, data.n_censored, len(prior.items)) == (len(finished), 0, len(finished))
    assert sum(tables["observations"]["weight"].to_pylist()) == tables["prior"]["n"][0].as_py() == len(finished)
    assert tables["evaluation"]["n_tested"][0].as_py() <= len(finished)


def test_finished_items_of_a_very_young_log_stop(read):
    young = csv(TRACKER.export(30, TRACKER.ends <= 30))
    with pytest.raises(InputError, match=r"open items too.*--finished-only"):
        read(young, **SPAN)
    assert read(young, **SPAN, finished_only=True).limits is not None


def test_standard_errors_of_finished_items_are_those_of_the_conditional_likelihood():
    tracker = Tracker.steady(1500, 40)
    totals, limits = (column[tracker.ends <= 40] for column in (tracker.totals, 40 - tracker.starts))
    data = with_unseen(Items(Observations.from_values(totals), limits=limits)).observations
    found = fit(data, "lognormal")

    def loss(mu, sigma):
        return (stats.norm.logcdf(np.log(limits), mu, sigma) - stats.norm.logpdf(np.log(totals), mu, sigma)).sum()

    peak, steps = np.array(list(found.parameters.values())), 1e-3 * np.eye(2)
    curvature = [
        [loss(*peak + a + b) - loss(*peak + a - b) - loss(*peak - a + b) + loss(*peak - a - b) for a in steps]
        for b in steps
    ]
    errors = np.sqrt(np.diag(np.linalg.inv(np.array(curvature) / 4e-6)))
    assert list(found.standard_errors.values()) == pytest.approx(errors, rel=0.1)
    with pytest.raises(InputError, match="--bootstrap"):
        bootstrap_fit(data, "lognormal")


def test_each_group_of_finished_items_has_its_own_unseen(finished):
    quick = Tracker.steady(2000, 70, seed=1, median=0.5)
    both = pd.concat([finished.assign(Team="slow"), quick.export(70, quick.ends <= 70).assign(Team="quick")])
    prior = baserate.build(both.drop(columns="Key"), **SPAN, by="Team", finished_only=True)
    assert prior.predict(0, [0.5, 0.9], group="slow")[0] == pytest.approx(true_totals(0), rel=0.08)
    assert prior.predict(0, [0.5, 0.9], group="quick")[0] == pytest.approx(true_totals(0) / 20, rel=0.08)


@pytest.mark.parametrize("days", [15, 100])
def test_items_that_ended_within_a_window(days):
    tracker = Tracker.steady(40_000, 500)
    prior = baserate.build(tracker.export(500, abs(tracker.ends - 500 + days / 2) < days / 2), **SPAN)
    assert prior.predict(0, [0.5, 0.9])[0] == pytest.approx(true_totals(0), rel=0.1)


def test_an_empty_end_or_two_do_not_hide_that_open_items_are_missing(read, finished):
    content = csv(finished.assign(Resolved=["", *finished.Resolved[1:]]))
    assert len(read(content, **SPAN).limits) == len(finished) - 1
    assert read(content, **SPAN, entry="none").limits is None


def test_short_finished_runs_are_taken_as_they_are(read):
    runs = Tracker.steady(5000, 7, median=0.01, sigma=0.5)
    assert read(csv(runs.export(7, runs.ends <= 7)), **SPAN).limits is None


def test_relative_dates_count_from_the_export(read):
    items = read(csv(WHOLE), **SPAN, as_of=stamp(360), where="Created >= -90d and Created < -2w")
    assert len(items) == ((TRACKER.starts >= 270) & (TRACKER.starts < 346)).sum()


def test_a_negative_length_of_time_is_still_an_amount(lower):
    assert lower("v,slip\n1,-3d\n2,-1d\n", value="v", where="slip > -2d") == [2]
    assert lower("v,on\n1,2026-01-01\n2,2026-01-09\n", value="v", where="on > -2d") == [2]
