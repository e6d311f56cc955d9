"""The coincidence models beside the paper's own methods, written plainly in NumPy.

Run: python benchmarks/coincidences.py
"""

import time

import numpy as np
from measure import print_header, print_row, seconds, verdict
from scipy.special import betaln, gammaln, logsumexp

from baserate.flows.papers.reproduction.stimuli import SQUARE, mixture_points
from baserate.priors.coincidences import score_date_groups, score_space

WANTED_ERROR = 0.05
SEEDS = 20
PATIENCE = 20


def subset_terms(points, members):
    """Eq. 14 times Eq. 13 over Eq. 7, in logs, for each row of 0s and 1s."""
    x, y = points.T
    count = members.sum(axis=1)
    m = np.maximum(count, 1)
    sx, sy, xx, xy, yy = (members @ np.column_stack([x, y, x * x, x * y, y * y])).T
    determinant = (xx - sx * sx / m + 1) * (yy - sy * sy / m + 1) - (xy - sx * sy / m) ** 2
    gammas = gammaln((m + 3) / 2) + gammaln((m + 2) / 2) - gammaln(2) - gammaln(1.5)
    cluster = (m - 1) * np.log(100 / np.pi) - np.log(m) - (m + 3) / 2 * np.log(determinant) + gammas
    return betaln(count + 1, len(points) - count + 1) + cluster


def fitted_membership(points, random):
    """Each point's probability of belonging under the best of ten runs of EM."""
    best, best_height = None, -np.inf
    for centre in random.choice(points, 10, replace=False):
        spread, share, height = np.eye(2), 0.3, -np.inf
        for _ in range(100):
            gaps = points - centre
            density = np.exp(-np.sum(gaps @ np.linalg.inv(spread) * gaps, axis=1) / 2)
            inside = share * density / (2 * np.pi * np.sqrt(np.linalg.det(spread)))
            either = inside + (1 - share) / 100
            belongs, before, height = inside / either, height, np.log(either).sum()
            if abs(height - before) < 0.01:
                break
            share, centre = belongs.mean(), belongs @ points / belongs.sum()
            spread = ((points - centre).T * belongs @ (points - centre) + np.eye(2)) / (belongs.sum() + 3)
        if height > best_height:
            best, best_height = belongs, height
    return np.clip(best, 1e-9, 1 - 1e-9)


def sample_subsets(points, draws, seed, guided):
    """Draws subsets from their prior or, if guided, half from the fitted memberships (a defensive mixture)."""
    random, n = np.random.default_rng(seed), len(points)
    belongs = fitted_membership(points, random) if guided else None
    sums = []
    for size in np.diff([*range(0, draws, 2000), draws]):
        chances = random.random((size, 1))
        if guided:
            chances = np.where(random.random((size, 1)) < 0.5, chances, belongs)
        members = (random.random((size, n)) < chances).astype(float)
        count = members.sum(axis=1)
        proposal = betaln(count + 1, n - count + 1)
        if guided:
            from_fit = members @ np.log(belongs / (1 - belongs)) + np.log1p(-belongs).sum()
            proposal = np.logaddexp(proposal, from_fit) - np.log(2)
        sums.append(logsumexp(subset_terms(points, members) - proposal))
    return logsumexp(sums) - np.log(draws)


def runs(estimate, truth):
    """CPU seconds for one run, and the root mean square error over seeds."""
    started = time.process_time()
    errors = np.array([estimate(seed) - truth for seed in range(SEEDS)])
    return (time.process_time() - started) / SEEDS, float(np.sqrt(np.mean(errors**2)))


def runs_to_wanted_error(points, truth, guided, longest):
    """Doubles the draws until the real error is small enough, or a run takes over `longest` seconds."""
    draws, took, error = 250, 0.0, np.inf
    while error > WANTED_ERROR and took <= longest:
        took, error = runs(lambda seed, draws=draws: sample_subsets(points, draws, seed, guided), truth)
        draws *= 2
    return took, error


def space_against_subsets():
    print_header("space, to an error of 0.05", "ms", "error", "subsets", "ms", "error", "times sooner", "target 10")
    for count, share in ((50, 0.3), (50, 0.1), (50, 0.0), (200, 0.3), (200, 0.1), (200, 0.0)):
        points = mixture_points(np.random.default_rng(1), count=count, share=share)
        truth = score_space(points, SQUARE, standard_error=0.004, seed=SEEDS).log_bayes_factor
        ours, our_error = runs(
            lambda seed, p=points: score_space(p, SQUARE, standard_error=WANTED_ERROR, seed=seed).log_bayes_factor,
            truth,
        )
        for name, guided in (("from the prior", False), ("guided by EM", True)):
            theirs, error = runs_to_wanted_error(points, truth, guided, PATIENCE * ours)
            ratio = f"{'over ' if error > WANTED_ERROR else ''}{theirs / ours:.1f}"
            case = f"{count} points, {share:.0%} clustered"
            print_row(case, 1000 * ours, our_error, name, 1000 * theirs, error, ratio, verdict(theirs >= 10 * ours))
    print(f'\nErrors are real ones, over {SEEDS} seeds. "over": stopped before its error was down to 0.05.')


def space_growth():
    print_header("space, clustered", "points", "seconds", "time per point over that at 1,000", "target 2")
    for share in (0.3, 0.0):
        per_point = {}
        for count in (1000, 10_000, 100_000):
            points = mixture_points(np.random.default_rng(1), count=count, share=share)
            took = seconds(lambda points=points: score_space(points, SQUARE, standard_error=WANTED_ERROR))
            per_point[count] = took / count
            growth = per_point[count] / per_point[1000]
            print_row(f"{share:.0%}", f"{count:,}", took, growth, verdict(growth <= 2))


def all_filters():
    """Whether each day is in each filter, as [day, filter], and the filters' prior."""
    lengths = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
    month, date = np.repeat(np.arange(12), lengths), np.concatenate([np.arange(length) for length in lengths])
    since = (np.arange(365)[:, None] - np.arange(365)) % 365
    members = np.hstack(
        [month[:, None] == np.arange(12), date[:, None] == np.arange(31), *(since < size for size in range(1, 32))]
    )
    return members.astype(np.int8), np.where(np.arange(members.shape[1]) < 773, 1, 1 / 10_585) / 774


def sum_every_filter(customers, members, prior):
    """Eqs. 9 and 10, with alpha integrated exactly by Gauss-Legendre, once for each size and number of hits."""
    sizes = members.sum(axis=0)
    nodes, weights = np.polynomial.legendre.leggauss(6)
    alpha = (nodes + 1) / 2
    inside = 1 - alpha + alpha * 365 / np.arange(1, 32)[:, None]
    strengths = []
    for days in customers:
        hits = np.arange(len(days) + 1)[:, None, None]
        ratios = (inside**hits * (1 - alpha) ** (len(days) - hits)) @ weights / 2
        strengths.append(np.log(ratios[members[days - 1].sum(axis=0), sizes - 1] @ prior))
    return np.array(strengths)


def dates_against_every_filter():
    random = np.random.default_rng(0)
    customers = [random.integers(1, 366, count) for count in random.integers(2, 9, 10_000)]
    days, labels = np.concatenate(customers), np.repeat(np.arange(len(customers)), list(map(len, customers)))
    members, prior = all_filters()
    gap = np.abs(score_date_groups(days, labels).log_bayes_factor - sum_every_filter(customers, members, prior)).max()
    ours = seconds(lambda: score_date_groups(days, labels))
    theirs = seconds(lambda: sum_every_filter(customers, members, prior))
    print_header("dates", "seconds", "every filter for each", "largest difference", "times faster", "target 20")
    print_row("10,000 customers of 2 to 8 dates", ours, theirs, gap, theirs / ours, verdict(theirs >= 20 * ours))


if __name__ == "__main__":
    space_against_subsets()
    space_growth()
    dates_against_every_filter()
