from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from baserate.priors import Observations
from baserate.priors.checks.evaluation import evaluate, plan_trials
from baserate.priors.checks.folds import make_folds
from baserate.priors.data.timeline import Timeline
from baserate.priors.models.group_prior import Fitter
from baserate.priors.models.present import at_present


def scores(data, started=None, sampling="survival", half_life=None):
    fitter, timeline = Fitter(half_life=half_life), None if started is None else Timeline(data, started)
    plan = plan_trials(fitter, data, {"": np.arange(len(data))}, timeline)
    found = evaluate(fitter, {"": at_present(fitter.whole(data), timeline, half_life)}, plan, sampling).get("", [])
    return plan.method, {score.model: score for score in found}


def test_gotts_loss_is_what_simulation_gives():
    random = np.random.default_rng(0)
    fresh, levels = random.exponential(1, 400_000), np.array([0.1, 0.5, 0.9])
    errors = np.concatenate(
        [np.log(fresh[fresh >= t, None] * (1 - levels) / t) for t in stats.expon.ppf([0.1, 0.25, 0.5, 0.75, 0.9])]
    )
    gott = scores(Observations.from_values(random.exponential(1, 20_000)))[1]["gott"]
    assert gott.pinball_loss == pytest.approx(np.maximum(levels * errors, (levels - 1) * errors).mean(), rel=0.02)
    assert gott.coverage_80 == pytest.approx(np.mean((errors[:, 0] >= 0) & (errors[:, 2] <= 0)), abs=0.01)


@pytest.mark.parametrize("sampling", ["survival", "uniform"])
def test_censoring_does_not_bias_the_scores(sampling):
    random = np.random.default_rng(1)
    totals, limits = random.lognormal(0, 1, 6000), random.exponential(4, 6000)
    _, full = scores(Observations.from_values(totals), sampling=sampling)
    _, censored = scores(Observations.from_values(np.minimum(totals, limits), totals < limits), sampling=sampling)
    assert censored["best"].pinball_loss == pytest.approx(full["best"].pinball_loss, rel=0.04)
    assert censored["best"].coverage_80 == pytest.approx(0.8, abs=0.02)
    assert censored["lognormal"].pinball_loss < censored["gaussian"].pinball_loss


def test_time_order_shows_a_drift_that_random_folds_hide():
    started = np.arange(2000.0) * 100
    data = Observations.from_values(np.random.default_rng(2).lognormal(started / 40_000, 0.3))
    method, ordered = scores(data, started, half_life=np.inf)
    assert method == "time order"
    assert ordered["best"].coverage_80 < 0.6 < 0.77 < scores(data)[1]["best"].coverage_80
    weighted = scores(data, started)[1]
    assert weighted["best"].pinball_loss < 0.7 * ordered["best"].pinball_loss
    for model in ("lognormal", "empirical"):
        assert astuple(weighted[model])[1:] == pytest.approx(astuple(ordered[model])[1:], rel=1e-9)


@pytest.mark.parametrize(("watched", "is_known"), [(0.3, False), (2.8, True)])
def test_totals_that_were_not_observed_are_not_scored(watched, is_known):
    totals = np.random.default_rng(4).exponential(1, 4000)
    best = scores(Observations.from_values(np.minimum(totals, watched), totals < watched))[1]["best"]
    if is_known:
        # An interval ends 2.3 after t, so only those of the two smallest t can be checked.
        assert best.share_observed == pytest.approx((0.9 + 0.75) / 2.5, abs=0.04)
        assert best.coverage_80 == pytest.approx(0.8, abs=0.02)
    else:
        assert best.share_observed == 0
        assert np.isnan(best.coverage_80)


def test_training_rows_know_nothing_after_the_cut():
    started, totals = np.arange(10.0), np.full(10, 2.5)
    data = Observations.from_values(totals)
    first = make_folds(data, Timeline(data, started), np.random.default_rng(0))[1][0]
    known = first.train.take(first.train.weight > 0)
    assert known.lower.tolist() == [2.5, 2.5, 2, 1]
    assert known.censored.tolist() == [False, False, True, True]
    assert np.flatnonzero(first.test.weight).tolist() == [4]


def test_row_order_does_not_matter_and_too_few_rows_get_no_score():
    values = np.random.default_rng(3).gamma(2, 1, 80)
    assert scores(Observations.from_values(values)) == scores(Observations.from_values(values[::-1]))
    assert scores(Observations.from_values(values[:8]))[1] == {}
