import numpy as np
import pytest
from scipy import stats

from baserate.priors.checks.calibration import PastForecasts


def past(seed, items, slower=1.0, now=100.0):
    """Lognormal forecasts of many sizes. Their totals are `slower` times as long, and are watched until `now`."""
    random = np.random.default_rng(seed)
    made, sizes = random.uniform(0, 100, items), random.lognormal(3, 0.7, items)
    totals = slower * sizes * random.lognormal(0, 1, items)
    quantiles = sizes[:, None] * stats.lognorm(1).ppf([0.1, 0.5, 0.9])
    return PastForecasts(made, quantiles, np.minimum(totals, now - made), totals <= now - made), totals


@pytest.mark.parametrize("slower", [1 / 3, 1, 3])
def test_open_items_do_not_bend_the_shares(slower):
    forecasts, _ = past(0, 40_000, slower)
    early, below_median, not_late = stats.lognorm(1, scale=slower).cdf(stats.lognorm(1).ppf([0.1, 0.5, 0.9]))
    assert forecasts.ended.mean() < 0.9
    for found in (forecasts.calibration(), forecasts.calibration(40, 80)):
        expected = (early, 1 - below_median, not_late - early)
        assert (found.early, found.above_median, found.coverage_80) == pytest.approx(expected, abs=0.02)


def test_with_all_ended_coverage_is_a_plain_share():
    forecasts, totals = past(1, 500, 1.5, now=1e9)
    inside = (forecasts.quantiles[:, 0] <= totals) & (totals <= forecasts.quantiles[:, 2])
    assert forecasts.calibration().coverage_80 == pytest.approx(inside.mean())


def test_totals_on_a_heap_are_inside_their_range():
    found = PastForecasts(np.zeros(50), np.full((50, 3), 600.0), np.full(50, 600.0), np.ones(50, bool)).calibration()
    assert found.coverage_80 == 1


def test_nothing_is_claimed_of_ranges_that_were_not_watched():
    found = PastForecasts(np.zeros(50), np.tile([1.0, 5, 20], (50, 1)), np.full(50, 3.0), np.zeros(50, bool))
    assert found.calibration().early == 0
    assert np.isnan(found.calibration().coverage_80)


@pytest.mark.parametrize("items", [30, 200, 2000])
def test_right_forecasts_never_fall_short(items):
    assert not any(found.falls_short(0.73, 3.3) for seed in range(40) for found in past(seed, items)[0].lately(1))
