import numpy as np
import pytest
from scipy import stats

from baserate.priors.checks.backtesting import backtest_of
from baserate.priors.models import backlog as module
from baserate.priors.models.backlog import Backlog
from baserate.priors.models.backtest import USUAL_SPREAD, Backtest
from baserate.priors.models.counts import Count

from ...simulated_logs import NOW, history, log_items, prior_of


def count_of(rises):
    return Count.of(np.reshape(rises, (-1, 1)), np.ones(len(rises)), np.array([0]))


@pytest.mark.parametrize(("items", "chance"), [(1, 0.5), (5, 0.3), (20, 0.05), (40, 0.9), (1000, 0.2)])
def test_independent_items_give_the_binomial_range(items, chance):
    count = count_of(np.full(items, -np.log1p(-chance)))
    for share in (0.1, 0.9):
        assert count.quantile(share, 0).item() == pytest.approx(stats.binom.ppf(share, items, chance), abs=1)


def test_a_shared_factor_gives_the_range_of_a_simulation():
    random = np.random.default_rng(0)
    rises = random.uniform(0.05, 0.6, 400)
    factors = random.lognormal(-(0.3**2) / 2, 0.3, (4000, 1))
    done = (random.exponential(1, (4000, 400)) < factors * rises).sum(axis=1)
    found = [count_of(rises).quantile(share, 0.3).item() for share in (0.1, 0.9)]
    assert found == pytest.approx(np.quantile(done, [0.1, 0.9]), rel=0.05)


def swinging(seed, swing):
    """Exponential totals on a clock whose pace changes every 20 days."""
    random = np.random.default_rng(seed)
    days = np.arange(0, 3 * NOW, 20)
    work = np.append(0, np.cumsum(20 * random.lognormal(0, swing, len(days) - 1)))
    starts = random.uniform(0, NOW, 10_000)
    return starts, np.interp(np.interp(starts, days, work) + random.exponential(30, 10_000), work, days) - starts


def test_the_spread_is_learned_from_the_past():
    calm, wild = (backtest_of(prior_of(log_items(*swinging(1, swing)))) for swing in (0, 0.5))
    assert calm.spread(10.0) < 0.1 < 0.3 < wild.spread(10.0)
    low, high = wild.ranges()
    assert 0.7 < np.mean((low <= wild.actual) & (wild.actual <= high)) < 0.95
    assert Backtest.empty().spread(10.0) == USUAL_SPREAD


def test_the_back_test_counts_what_happened_and_knows_nothing_after_its_cuts():
    starts, totals = history(2, 4000)
    found = backtest_of(prior_of(log_items(starts, np.where(starts + totals < 400, 1, 3) * totals)))
    totals = np.where(starts + totals < 400, 1, 3) * totals
    for cut, horizon, open_then, actual in zip(found.cut, found.horizon, found.open, found.actual, strict=True):
        waits = (starts + totals - cut)[(starts < cut) & (starts + totals > cut)]
        assert (open_then, actual) == (len(waits), (waits <= horizon).sum())
    early = found.cut + found.horizon < 400
    assert found.expected[early].sum() == pytest.approx(found.actual[early].sum(), rel=0.07)


def test_the_times_are_those_of_memoryless_items(monkeypatch):
    starts, totals = swinging(3, 0)
    items = log_items(starts, totals, np.where(np.arange(len(starts)) % 2, "a", "b"))
    prior, shares = prior_of(items), np.array([0.5, 0.9])
    backlog = Backlog(prior, items.open(), backtest_of(prior))
    times = backlog.time_until(shares)
    np.testing.assert_allclose(times[:, :, 0], np.tile(-30 * np.log1p(-shares), (3, 1)), rtol=0.08)
    assert (times[..., 1] < times[..., 0]).all()
    assert (times[..., 0] < times[..., 2]).all()
    done = backlog.done_within(times[0, 0, 0])
    assert done["done"][0] == pytest.approx(done["open"][0] / 2, abs=1.5)
    assert done["done"][0] == pytest.approx(done["done"][1:].sum())
    monkeypatch.setattr(module, "_MOST_ITEMS", 100)
    np.testing.assert_allclose(backlog.time_until(shares), times, rtol=0.02)


def test_a_wait_is_extrapolated_only_if_it_rests_on_totals_that_were_not_seen():
    starts, totals = history(4, 2000)
    for rows, is_beyond in (
        (log_items(starts, np.minimum(totals, 15)), False),
        (log_items(0 * starts + 710, totals), True),
    ):
        backlog = Backlog(prior_of(rows), rows.open(), Backtest.empty())
        assert backlog.is_extrapolated(backlog.time_until(np.array([0.9]))[:, :, 0]).item() == is_beyond
