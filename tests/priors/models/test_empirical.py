import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from baserate.priors import Observations, build_prior, fit
from baserate.priors.models.empirical import distance, estimate


@pytest.mark.parametrize("seed", range(5))
def test_kaplan_meier_agrees_with_scipy_under_ties(seed):
    random = np.random.default_rng(seed)
    values, finished = random.integers(1, 30, 200), random.random(200) < 0.7
    expected = stats.ecdf(stats.CensoredData.right_censored(values, ~finished)).sf
    x = np.arange(0, 32, 0.5)
    assert estimate(Observations.from_values(values, finished)).survival(x) == pytest.approx(expected.evaluate(x))


def test_late_entry_counts_only_rows_at_risk():
    data = Observations.from_values([2, 4, 5, 6], [1, 1, 1, 0], entry=[0, 0, 2, 3])
    assert estimate(data).survival([2, 4, 5]) == pytest.approx([1 / 2, 1 / 2 * 2 / 3, 1 / 2 * 2 / 3 * 1 / 2])
    assert estimate(data).at_risk([2, 4]) == pytest.approx([2, 3])


def test_a_bin_is_spread_evenly():
    data = Observations.from_intervals([0, 10], [10, 30], weight=[3, 1])
    assert estimate(data).quantile([0.375, 0.875]) == pytest.approx([5, 20])
    assert build_prior(data).predict([0, 20], model="empirical")[:, 0] == pytest.approx([20 / 3, 25], rel=1e-3)


def test_turnbull_reaches_the_maximum_that_a_general_optimiser_finds(shared):
    rows = pd.read_csv(shared / "samples/fits/salinity.csv")
    lower, upper = rows.iloc[:, 0].to_numpy(), rows.iloc[:, 1].fillna(np.inf).to_numpy()
    bounds = np.unique([*lower, *upper[np.isfinite(upper)]])
    points = np.unique([*bounds, *(bounds + 1e-3)])
    holds = np.where(
        (lower == upper)[:, None], points == lower[:, None], (points > lower[:, None]) & (points < upper[:, None])
    )
    best = optimize.minimize(
        lambda mass: len(lower) * mass.sum() - np.log(holds @ mass + 1e-12).sum(),
        np.full(len(points), 1 / len(points)),
        jac=lambda mass: len(lower) - (1 / (holds @ mass + 1e-12)) @ holds,
        bounds=[(1e-10, 1)] * len(points),
    )
    survival = estimate(Observations.from_intervals(lower, upper)).survival
    above = np.where(np.isinf(upper), 0, survival(upper * np.where(lower == upper, 1, 1 - 1e-9)))
    assert np.log(survival(lower * (1 - 1e-9 * np.isfinite(upper))) - above).sum() >= len(lower) - best.fun - 0.01


def test_both_rules_on_a_plain_sample():
    prior = build_prior(Observations.from_values([1, 2, 4, 8, 9]))
    assert prior.predict([0, 2, 2.5], model="empirical")[:, 0] == pytest.approx([4, 4, 8])
    assert prior.predict([1, 1.5, 3], 0.6, "uniform", "empirical")[:, 0] == pytest.approx([2, 4, 8])


def test_distance_is_kolmogorovs_on_exact_rows_and_stays_small_under_censoring():
    random = np.random.default_rng(1)
    values, limits = random.exponential(3, (2, 4000))
    exact, censored = (
        Observations.from_values(values),
        Observations.from_values(np.minimum(values, limits), values < limits),
    )
    expected = stats.kstest(values, stats.expon(scale=values.mean()).cdf).statistic
    assert distance(estimate(exact), fit(exact, "exponential")) == pytest.approx(expected)
    assert (
        distance(estimate(censored), fit(censored, "exponential"))
        < 0.05
        < distance(estimate(censored), fit(censored, "erlang"))
    )
