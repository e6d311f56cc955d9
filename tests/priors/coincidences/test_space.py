import itertools
import math
from dataclasses import astuple

import numpy as np
import pytest
from scipy import special

from baserate.priors import InputError
from baserate.priors.coincidences import score_space, space
from baserate.priors.coincidences.space import peaks, subsets

SQUARE = (-5, 5, -5, 5)


def uniform(count, seed=0):
    return np.random.default_rng(seed).uniform(-5, 5, (count, 2))


def blob(count, centre, spread, seed=0):
    return np.random.default_rng(seed).normal(centre, spread, (count, 2))


def log_term(cluster, total):
    """Eqs. 13 and 14 over Eq. 7."""
    m = len(cluster)
    if not m:
        return special.betaln(1, total + 1)
    gaps = cluster - cluster.mean(axis=0)
    gammas = special.multigammaln((m + 3) / 2, 2) - special.multigammaln(2, 2)
    likelihood = gammas - math.log(m) - (m + 3) / 2 * np.linalg.slogdet(gaps.T @ gaps + np.eye(2))[1]
    return special.betaln(m + 1, total - m + 1) + likelihood + (m - 1) * math.log(100 / math.pi)


def test_a_small_pattern_with_repeats_is_summed_exactly():
    points = np.vstack([uniform(4), blob(3, 2, 0.3)])[[0, 4, 1, 5, 4, 2, 6, 3, 4]]
    members = np.array(list(itertools.product([False, True], repeat=len(points))))
    logs = np.array([log_term(points[chosen], len(points)) for chosen in members])
    score = score_space(points, SQUARE)
    assert (score.log_bayes_factor, score.standard_error) == (pytest.approx(special.logsumexp(logs)), 0)
    assert score.membership == pytest.approx(special.softmax(logs) @ members)


def test_one_point_is_no_evidence():
    assert score_space([[5, -5]], SQUARE).log_bayes_factor == pytest.approx(0, abs=1e-13)


HARD = {
    "chance": (uniform(16), SQUARE),
    "two clusters": (np.vstack([blob(7, 3, 0.2), blob(7, -3, 0.2, 1), uniform(2)]), SQUARE),
    "equal heaps": (np.repeat([[-4, -4], [4, -4], [0, 4]], 30, axis=0), SQUARE),
    "unequal heaps": (np.repeat(uniform(6, 2), [12, 9, 6, 3, 2, 1], axis=0), SQUARE),
    "one place": (np.full((300, 2), 5), SQUARE),
    "a strip": (uniform(16, 3) * [200, 0.1], (-1000, 1000, -0.5, 0.5)),
}


@pytest.mark.parametrize("name", HARD)
def test_the_estimate_and_its_error_agree_with_the_exact_sum_over_50_seeds(name, monkeypatch):
    exact = score_space(*HARD[name])
    assert exact.standard_error == 0
    monkeypatch.setattr(space, "can_enumerate", lambda copies: False)
    scores = [score_space(*HARD[name], standard_error=0.04, seed=seed) for seed in range(50)]
    z = np.array([(score.log_bayes_factor - exact.log_bayes_factor) / score.standard_error for score in scores])
    assert 0.7 < math.sqrt(np.mean(z**2)) < 1.35
    assert np.mean([score.membership for score in scores], axis=0) == pytest.approx(exact.membership, abs=0.02)


def test_two_equal_clusters_both_count_and_are_not_averaged():
    one = blob(40, 4, 0.1)
    points = np.vstack([one, -one, uniform(30), -uniform(30)])
    score = score_space(points, SQUARE)
    assert sorted([score.cluster.centre_x, score.rivals[0].centre_x]) == pytest.approx([-4, 4], abs=0.1)
    assert score.membership[:80] == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("narrow", [np.full((200, 2), 1.0), np.linspace([-4, -3], [4, 1.3], 550)])
def test_a_heap_or_a_line_is_found_beside_a_broad_cluster(narrow):
    points = np.vstack([narrow, uniform(2000), blob(500, [-2, 0], 1.2).clip(-5, 5)])
    score = score_space(points, SQUARE, standard_error=0.05)
    assert score.log_bayes_factor > log_term(narrow, len(points))
    assert score.membership[: len(narrow)].mean() > 0.8


def test_the_cluster_is_recovered_in_the_points_own_unit():
    cluster = np.random.default_rng(0).multivariate_normal([700, 20], [[400, -120], [-120, 100]], 1000)
    score = score_space(np.vstack([cluster, uniform(3000) * [100, 20] + [500, 0]]), (0, 1000, -100, 100))
    assert astuple(score.cluster) == pytest.approx((700, 20, 20, 10, -0.6, 0.25), rel=0.06)


def test_unit_origin_and_row_order_do_not_matter():
    points = np.vstack([uniform(35), blob(15, 2, 0.6)])
    score = score_space(points, SQUARE, seed=3)
    moved = score_space(points[::-1] * 1e-4 + 50, np.multiply(SQUARE, 1e-4) + 50, seed=3)
    assert moved.log_bayes_factor == pytest.approx(score.log_bayes_factor, abs=0.1)
    assert moved.membership[::-1] == pytest.approx(score.membership, abs=0.05)
    assert score_space(points[::-1], SQUARE, seed=3).log_bayes_factor == score.log_bayes_factor


def test_a_peak_has_the_curvature_of_finite_differences():
    points = np.vstack([uniform(20), blob(30, 1, 0.5) @ [[1, 0.5], [0, 1]]])
    peak = peaks.find_peaks(points, np.array([[1.0, 1.5, 0.5, 0.5, 0, 0]]))
    steps = 1e-3 * np.vstack([peak.root[0].T, peak.root[0].T + np.roll(peak.root[0].T, 1, axis=0)])
    up, down = (peaks.approximate(points, peak.parameters + sign * steps).height for sign in (1, -1))
    assert (up - down)[:6] / 2e-3 == pytest.approx(peak.pull[0], abs=1e-4)
    assert (up + down - 2 * peak.height) / 1e-6 == pytest.approx([-1] * 6 + [-2] * 6, abs=1e-3)


def test_twenty_points_are_the_most_to_enumerate():
    assert subsets.can_enumerate(np.ones(20, int))
    assert not subsets.can_enumerate(np.ones(21, int))


@pytest.mark.parametrize(
    ("points", "region", "message"),
    [
        ([[0, 0], [0, 5.1]], SQUARE, r"index 1: the point \(0, 5.1\) is outside"),
        ([[0, math.nan]], SQUARE, "lacks a coordinate"),
        ([], SQUARE, "one or more rows"),
        ([[0, 0]], (5, -5, -5, 5), "no area"),
        ([[0, 0]], (0, 1, 0), "four numbers"),
        ([[0, 0]], (0, 1e9, 0, 1), "same unit"),
    ],
)
def test_bad_points_and_regions_are_refused(points, region, message):
    with pytest.raises(InputError, match=message):
        score_space(points, region)
