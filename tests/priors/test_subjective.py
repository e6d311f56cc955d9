import math

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from baserate.priors.models.parametric import GOTT
from baserate.priors.subjective import erlang_from_typical, infer_prior

WAITS = [1, 3, 7, 11, 23], [3, 5, 10, 15, 30]


def test_the_papers_waiting_times_and_typical_reign():
    best = infer_prior(*WAITS).fits[0]
    assert (best.model, round(best.parameters["gamma"], 2)) == ("power_law", 2.43)
    assert round(erlang_from_typical(30), 1) == 17.9


def posterior_median(density, t):
    def beyond(x):
        return integrate.quad(lambda total: density(total) / total, x, np.inf)[0]

    return optimize.brentq(lambda x: beyond(x) - beyond(t) / 2, t, 3 * t + 80, xtol=1e-4)


@pytest.mark.parametrize("unit", [1, 1e-6, 1e9])
@pytest.mark.parametrize(
    ("family", "parameters", "density", "t"),
    [
        ("gaussian", {"mu": 75, "sigma": 16}, lambda x: math.exp(-((x - 75) ** 2) / 512), [18, 39, 61, 83, 96]),
        ("erlang", {"beta": 17.9}, lambda x: x * math.exp(-x / 17.9), [1, 3, 7, 11, 23]),
        ("power_law", {"gamma": 1.5}, lambda x: x**-1.5, [1, 6, 10, 40, 100]),
    ],
)
def test_simulated_people_are_recovered_in_any_unit(family, parameters, density, t, unit):
    ideal, t = np.repeat([posterior_median(density, each) for each in t], 200), np.repeat(t, 200)
    guesses = t + (ideal - t) * np.random.default_rng(0).lognormal(0, 0.3, len(t))
    best = infer_prior(t * unit, guesses * unit).fits[0]
    expected = {name: value * (1 if name == "gamma" else unit) for name, value in parameters.items()}
    assert (best.model, best.parameters) == (family, pytest.approx(expected, rel=0.07))


def test_invalid_answers_are_dropped_and_counted():
    inference = infer_prior([2, 2, 2, 2, 2, 2, 0, math.nan], [2, 4, 9, 1, math.nan, math.inf, 5, 5])
    assert inference.dropped == {"t is not a number above 0": 2, "not a number": 1, "below t": 1, "forever": 1}
    assert (inference.medians.median.tolist(), inference.forever_share) == ([4], 0.25)
    assert all("values of t" in fit.failure for fit in inference.fits)


@pytest.mark.parametrize("count", [2, 30, 31])
def test_error_bars_are_those_of_the_plain_bootstrap(count):
    guesses = np.random.default_rng(count).normal(100, 10, count)
    plain = stats.bootstrap([guesses], np.median, confidence_level=0.68, method="percentile", rng=0).confidence_interval
    medians = infer_prior(np.ones(count), guesses).medians
    assert (medians.low[0], medians.high[0]) == pytest.approx(plain, abs=0.6)


def test_a_majority_for_forever_leaves_no_finite_prior():
    inference = infer_prior([1, 1, 1, 7, 7, 7, 23, 23], [5, 9, math.inf, 12, math.inf, math.inf, math.inf, math.inf])
    assert inference.medians.median.tolist() == [7, math.inf, math.inf]
    assert all("forever" in fit.failure for fit in inference.fits)


def test_comparing_with_gotts_rule():
    assert infer_prior(*WAITS).compare("gott", GOTT).sum_of_squares == pytest.approx(1 + 1 + 16 + 49 + 256)
