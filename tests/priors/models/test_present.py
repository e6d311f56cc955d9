from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from baserate.flows.inspection.changes import describe_change
from baserate.priors.data.observations import Observations, concatenate

from ...simulated_logs import NOW, history, log_items, prior_of

TRUTH = 10 * np.exp(0.7 * np.array([0, 1.2816]))


def faster(starts, totals):
    return np.where(starts < 500, 2.5, 1) * totals


def quantiles(prior, **options):
    return prior.predict(0, [0.5, 0.9], **options)[0]


@pytest.mark.parametrize("seed", range(4))
def test_best_follows_a_change_and_uses_the_time_since(seed):
    starts, totals = history(seed, 12_000)
    prior = prior_of(log_items(starts, faster(starts, totals)))
    assert quantiles(prior) == pytest.approx(TRUTH, rel=0.06)
    assert prior.whole.recency.changed_at == pytest.approx(505, abs=15)
    assert prior.whole.recency.since < 660


@pytest.mark.parametrize(("before", "after"), [(10, 7), (10, 15)])
def test_a_narrow_distribution_is_followed_past_its_old_range(before, after):
    starts, totals = history(0, 8000, sigma=0.1)
    prior = prior_of(log_items(starts, totals / 10 * np.where(starts < 560, before, after)))
    assert quantiles(prior) == pytest.approx(after * np.exp([0, 0.128]), rel=0.04)


def test_a_change_that_chance_suggests_moves_the_forecast_little():
    # One of the two steady logs among the first 250 that seem to have changed.
    prior = prior_of(log_items(*history(216, 1000)))
    assert prior.whole.recency
    assert quantiles(prior) == pytest.approx(TRUTH, rel=0.06)


def test_only_best_is_weighted_and_its_error_bars_widen():
    starts, totals = history(1, 8000)
    items = log_items(starts, faster(starts, totals))
    weighted, plain = prior_of(items), prior_of(items, np.inf)
    assert plain.whole.recency is None
    assert weighted.whole.observations.n == 8000
    assert weighted.whole.fits == plain.whole.fits
    for model in ("empirical", "lognormal"):
        ours, theirs = (prior.forecast([0, 30, 2000], [0.5, 0.9], model=model) for prior in (weighted, plain))
        np.testing.assert_allclose([ours.total, ours.low, ours.high], [theirs.total, theirs.low, theirs.high], 1e-6)
    recent = prior_of(log_items(starts[starts > 580], totals[starts > 580]))
    ours, of_recent, of_all = (
        np.log(f.high / f.low).item() for f in (p.forecast(0) for p in (weighted, recent, plain))
    )
    assert ours == pytest.approx(of_recent, rel=0.35)
    assert ours > 1.5 * of_all


def test_a_given_half_life_weighs_endings_and_exposure_by_when_they_happened():
    random = np.random.default_rng(2)
    starts, effort = random.uniform(0, NOW, 30_000), random.exponential(1, 30_000)
    # The hazard of all items, whatever their age, goes from 0.02 to 0.06 on day 600.
    slow = np.maximum(600 - starts, 0)
    totals = np.where(effort < 0.02 * slow, effort / 0.02, slow + (effort - 0.02 * slow) / 0.06)
    last = np.minimum(starts + np.minimum(totals, 16), NOW)
    exposure = (np.exp2((last - NOW) / 90) - np.exp2((starts - NOW) / 90)).sum() * 90 / np.log(2)
    hazard = np.exp2((last - NOW) / 90)[(last < NOW) & (totals < 16)].sum() / exposure
    assert quantiles(prior_of(log_items(starts, totals), 90))[0] == pytest.approx(np.log(2) / hazard, rel=0.05)


def steady(kind, seed):  # noqa: C901 (a list of cases)
    starts, totals = history(seed, 6000, sigma=1.0, days=60 if kind == "weekends" else NOW)
    ends = starts + totals
    if kind == "weekends":
        return log_items(starts, np.where(ends % 7 > 5, 7 * (ends // 7 + 1) + (ends % 7 - 5) * 2.5, ends) - starts)
    if kind == "monthly batches":
        return log_items(starts, np.ceil((ends + 10) / 30) * 30 - 10 - starts)
    if kind == "whole days":
        return log_items(np.floor(starts), np.floor(ends) - np.floor(starts), resolution=1)
    if kind == "late entry":
        seen = ends > 600
        return log_items(starts[seen], totals[seen], entry=np.maximum(600 - starts[seen], 0))
    if kind == "finished only":
        return log_items(starts[ends < NOW], totals[ends < NOW])
    if kind == "known to be finished only":
        return replace(log_items(starts[ends < NOW], totals[ends < NOW]), limits=NOW - starts[ends < NOW])
    if kind == "saved each month":
        return log_items(starts, totals, seen=np.ceil(starts / 30) * 30)
    if kind == "a stale export":
        return log_items(starts[starts < 650], np.where(ends > 650, 1e9, totals)[starts < 650])
    if kind == "old rows tallied":
        return replace(log_items(starts, totals), started=np.where(ends < 400, np.nan, starts))
    if kind == "fractional counts":
        return log_items(starts, totals, weight=np.random.default_rng(seed).uniform(0.1, 3, len(starts)))
    return log_items(starts, totals)


@pytest.mark.parametrize(
    "kind",
    [
        *("plain", "weekends", "monthly batches", "whole days", "late entry", "saved each month", "a stale export"),
        *("finished only", "known to be finished only", "old rows tallied", "fractional counts"),
    ],
)
def test_a_steady_process_is_left_alone(kind):
    assert sum(prior_of(steady(kind, seed)).whole.recency is not None for seed in range(4)) <= 1


@pytest.mark.parametrize("kind", ["late entry", "no open rows", "finished only", "tallied"])
def test_a_change_is_found_in_a_partial_log(kind):
    starts, totals = history(3, 16_000)
    totals = faster(starts, totals)
    ends = starts + totals
    if kind == "late entry":
        items = log_items(starts[ends > 300], totals[ends > 300], entry=np.maximum(300 - starts[ends > 300], 0))
    elif kind == "finished only":
        items = replace(log_items(starts[ends < NOW], totals[ends < NOW]), limits=NOW - starts[ends < NOW])
    elif kind == "no open rows":
        starts, totals = starts * 4 - 3 * NOW, totals
        items = log_items(starts[starts + totals < NOW], totals[starts + totals < NOW])
    else:
        dated, tally = log_items(starts[ends > 100], totals[ends > 100]), Observations.from_values(totals[ends <= 100])
        started = np.append(dated.started, np.full(len(tally), np.nan))
        items = replace(dated, observations=concatenate([dated.observations, tally]), started=started)
    assert quantiles(prior_of(items)) == pytest.approx(TRUTH, rel=0.08)


def test_one_bulk_closure_does_not_set_the_pace():
    starts, totals = history(4, 8000, sigma=2.0)
    is_swept = (starts < 600) & (starts + totals > 700)
    prior = prior_of(log_items(starts, np.where(is_swept, 700 - starts, totals)))
    truth = np.mean(totals[totals > 150] < 180)
    assert prior.model().chance_by(150, 180).item() < 1.5 * truth


@pytest.mark.parametrize("day", [400, 716])
def test_one_bulk_closure_is_left_out_of_a_steady_process(day):
    starts, totals = history(0, 8000, sigma=2.0)
    is_swept = (starts < day - 100) & (starts + totals > day)
    prior = prior_of(log_items(starts, np.where(is_swept, day - starts, totals)))
    lasting = norm.sf(np.log([15, 18]) / 2)
    assert prior.model().chance_by(150, 180).item() == pytest.approx(1 - lasting[1] / lasting[0], rel=0.15)
    assert describe_change(prior)[0].startswith("Many items ended at once")


def test_each_group_follows_its_own_change():
    starts, totals = history(5, 16_000)
    labels = np.where(np.arange(16_000) % 2, "changed", "steady")
    prior = prior_of(log_items(starts, np.where(labels == "changed", faster(starts, totals), totals), labels))
    assert prior.part("steady").recency is None
    for group in prior.groups:
        assert quantiles(prior, group=group) == pytest.approx(TRUTH, rel=0.07)


def test_small_groups_follow_the_change_that_they_share_and_new_ones_have_it_already():
    starts, totals = history(6, 3000)
    labels = np.char.add(np.where(starts > 640, "new", "old"), (np.arange(3000) % 40).astype(str))
    labels = np.where(np.arange(3000) // 40 % 2, labels, np.char.replace(labels, "new", "old"))
    prior = prior_of(log_items(starts, faster(starts, totals), labels))
    for age in ("old", "new"):
        medians = [quantiles(prior, group=group)[0] for group in prior.groups if group.startswith(age)]
        assert np.mean(medians) == pytest.approx(10, rel=0.2)


def test_a_new_mix_of_steady_groups_changes_none_of_them():
    starts, totals = history(7, 3000)
    is_quick = np.random.default_rng(0).random(3000) < np.where(starts < 500, 0.2, 0.8)
    labels = np.char.add(np.where(is_quick, "quick", "slow"), (np.arange(3000) % 20).astype(str))
    prior = prior_of(log_items(starts, np.where(is_quick, 1, 4) * totals, labels))
    assert prior.whole.recency
    assert sum(part.recency is not None for part in prior.parts.values()) <= 2


def test_the_order_of_the_rows_does_not_matter():
    starts, totals = history(8, 2000)
    totals = faster(starts, totals)
    forwards, backwards = (prior_of(log_items(starts[::step], totals[::step])) for step in (1, -1))
    np.testing.assert_allclose(quantiles(forwards), quantiles(backwards), 1e-9)
