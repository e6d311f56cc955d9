"""Fitting speed beside the fastest correct peer. Usage: fit_speed.py [--full] [single|closed|batch|tail|large]...

Both sides start from raw arrays; baserate's time includes validation and standard errors. A peer is correct if its
log-likelihood is within 0.001 (plus 1e-8 a row) of baserate's. Above 1e3 rows only the peer that was fastest on 1e4
rows is timed. `--full` adds 1e6 rows to the single fits, for which the peers need several more minutes.
"""

import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import powerlaw
import surpyval
from fit_peers import PEERS, Rows, Unsupported, with_surpyval
from fit_problems import score
from measure import print_header, print_row, seconds, verdict

from baserate.priors import Observations
from baserate.priors.bootstrap import bootstrap_fit
from baserate.priors.models.fits import fit, fit_groups, rank_fits
from baserate.priors.tails import fit_tail

DRAWS = {
    "weibull": lambda random, n: 10 * random.weibull(1.5, n),
    "gamma": lambda random, n: random.gamma(2.5, 4, n),
    "lognormal": lambda random, n: random.lognormal(2, 0.7, n),
    "loglogistic": lambda random, n: np.exp(random.logistic(2, 0.4, n)),
    "generalized_gamma": lambda random, n: 3 * random.gamma(3, size=n) ** 0.8,
}
KINDS = ("exact", "censored", "late entry", "intervals")
CLOSED_FORMS = ("gamma", "lognormal")
SEVEN = {
    "gaussian": "Normal",
    "exponential": "Exponential",
    "gamma": "Gamma",
    "weibull": "Weibull",
    "lognormal": "LogNormal",
    "loglogistic": "LogLogistic",
    "generalized_gamma": "GeneralizedGamma",
}


def draw(family: str, kind: str, n: int) -> Rows:
    """Censored and late-entry samples have about 30% still running. No two intervals are the same."""
    random = np.random.default_rng(1)
    x, entry = DRAWS[family](random, n), None
    if kind == "exact":
        return Rows(x, x)
    if kind == "intervals":
        width, phase = random.uniform(0.1, 0.5, n), random.random(n)
        return Rows(x * np.exp(-width * phase), x * np.exp(width * (1 - phase)))
    if kind == "late entry":
        x, entry = DRAWS[family](random, 3 * n), 0.5 * DRAWS[family](random, 3 * n)
        x, entry = x[x > entry][:n], entry[x > entry][:n]
    stop = 1.6 * DRAWS[family](random, n) + (0 if entry is None else entry)
    return Rows(np.minimum(x, stop), np.where(x > stop, np.inf, x), entry)


def observed(rows: Rows) -> Observations:
    if rows.lower is rows.upper:
        return Observations.from_values(rows.lower)
    return Observations.from_intervals(rows.lower, rows.upper, entry=rows.entry)


def timed(job: Callable[[], object], budget: float = 0.2) -> tuple[object, float]:
    """A slow job runs only once."""
    started = time.process_time()
    result, first = job(), time.process_time() - started
    return result, first if first > budget else min(first, seconds(job, budget=budget))


def fastest_peer(family: str, rows: Rows, names: list[str]) -> tuple[float, str]:
    data, times = observed(rows), []
    least = fit(data, family).log_likelihood - 1e-3 - 1e-8 * len(data)
    for name in names:
        try:
            parameters, taken = timed(partial(PEERS[name], family, rows))
        except (Unsupported, ValueError, RuntimeError):
            continue
        if score(family, data, parameters) >= least:
            times.append((taken, name))
    return min(times, default=(np.nan, "none is correct"))


def our_seconds(family: str, rows: Rows, budget: float = 0.3) -> float:
    return seconds(lambda: fit(observed(rows), family), budget=budget)


def single() -> None:
    print_header("Family", "Rows", "n", "baserate, s", "Fastest correct peer", "Peer, s", "Ratio")
    ratios = []
    for family, kind in ((family, kind) for family in DRAWS for kind in KINDS):
        if kind == "exact" and family in CLOSED_FORMS:
            continue
        _, rival = fastest_peer(family, draw(family, kind, 10_000), list(PEERS))
        for n in (1000, 100_000, 1_000_000) if "--full" in sys.argv else (1000, 100_000):
            rows = draw(family, kind, n)
            theirs, name = fastest_peer(family, rows, list(PEERS) if n == 1000 else [rival])
            if np.isnan(theirs):
                theirs, name = fastest_peer(family, rows, [other for other in PEERS if other != rival])
            ours = our_seconds(family, rows)
            ratios.append(theirs / ours)
            print_row(family, kind, f"{n:,}", ours, name, theirs, ratios[-1])
    mean, least = float(np.exp(np.nanmean(np.log(ratios)))), float(np.nanmin(ratios))
    print_header("One fit", "Ratio", "Target", "")
    print_row("Geometric mean", mean, 15, verdict(mean >= 15))
    print_row("Worst case", least, 4, verdict(least >= 4))


def closed() -> None:
    print_header("Exact rows", "n", "baserate, s", "SciPy, s", "Target: 3 times SciPy + 1 ms", "")
    for family, n in ((family, n) for family in CLOSED_FORMS for n in (1000, 100_000, 1_000_000)):
        rows = draw(family, "exact", n)
        ours, (theirs, _) = our_seconds(family, rows), fastest_peer(family, rows, ["SciPy"])
        print_row(family, f"{n:,}", ours, theirs, 3 * theirs + 1e-3, verdict(ours <= 3 * theirs + 1e-3))


def compare(case: str, ours: Callable[[], object], theirs: float, target: float) -> None:
    taken = seconds(ours)
    print_row(case, taken, theirs, f"{theirs / taken:,.1f}", target, verdict(theirs / taken >= target))


def batch() -> None:
    """SurPyval fits groups and resamples one by one, so every tenth is timed and the sum multiplied by ten."""
    print_header("Censored Weibull", "baserate, s", "SurPyval, s", "Ratio", "Target", "")
    random = np.random.default_rng(2)

    def one_by_one(rows: Rows, picks: list[np.ndarray]) -> float:
        return 10 * sum(
            timed(partial(with_surpyval, "weibull", Rows(rows.lower[pick], rows.upper[pick])), 0)[1] for pick in picks
        )

    rows, unequal = draw("weibull", "censored", 200_000), random.lognormal(0, 0.7, 1000)
    for case, labels in (
        ("1,000 groups of 200", random.permutation(np.arange(200_000) % 1000)),
        ("1,000 groups of unequal sizes", random.choice(1000, 200_000, p=unequal / unequal.sum())),
    ):
        theirs = one_by_one(rows, [labels == label for label in range(0, 1000, 10)])
        compare(case, lambda labels=labels: fit_groups(observed(rows), labels, "weibull"), theirs, 200)
    sample = draw("weibull", "censored", 2000)
    theirs = one_by_one(sample, list(random.integers(2000, size=(100, 2000))))
    compare("1,000 resamples of 2,000 rows", lambda: bootstrap_fit(observed(sample), "weibull", 1000), theirs, 100)
    small = draw("weibull", "censored", 1000)
    theirs = seconds(lambda: surpyval.fit_best(small.lower, np.isinf(small.upper).astype(int), include=SEVEN.values()))
    compare("Choosing among seven families, 1,000 rows", lambda: rank_fits(observed(small), SEVEN), theirs, 20)


def tail() -> None:
    print_header("x_min search", "baserate, s", "powerlaw on 2e4, s", "Ratio", "Target", "")
    random = np.random.default_rng(3)
    for name, shift in (("a power law throughout", 1), ("a power-law tail", 0)):
        small, large = (shift + random.pareto(1.5, n) for n in (20_000, 1_000_000))
        answer, theirs = timed(lambda small=small: powerlaw.Fit(small, verbose=0).xmin)
        found = fit_tail(Observations.from_values(small), resamples=0).x_min
        same = "the same x_min" if found == answer else f"x_min {found:.6g}, powerlaw {answer:.6g}"
        for case, values, target in ((f"2e4 values, {name} ({same})", small, 30), (f"1e6 values, {name}", large, 1)):
            compare(case, lambda values=values: fit_tail(Observations.from_values(values), resamples=0), theirs, target)


def large() -> None:
    print_header("Censored", "1e6 rows, s", "1e7 rows, s", "Ratio", "Peak GB, with the input", "Target", "")
    for family in DRAWS:
        tenth, rows = (draw(family, "censored", n) for n in (1_000_000, 10_000_000))
        short, long = our_seconds(family, tenth), our_seconds(family, rows, budget=3)
        tracemalloc.start()
        fit(observed(rows), family)
        peak = (tracemalloc.get_traced_memory()[1] + rows.lower.nbytes + rows.upper.nbytes) / 1e9
        tracemalloc.stop()
        print_row(family, short, long, long / short, peak, "under 15 and 2 GB", verdict(long < 15 * short and peak < 2))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (single, closed, batch, tail, large)}
    for chosen in [name for name in sys.argv[1:] if name != "--full"] or parts:
        parts[chosen]()
