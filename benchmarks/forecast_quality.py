"""How close `best` comes to the true quantiles, and whether its intervals cover what they claim.

Run: python benchmarks/forecast_quality.py ../shared
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_header, print_row, verdict

from baserate.priors import Observations
from baserate.priors.models.blend import family_curves
from baserate.priors.models.curve import Curve
from baserate.priors.models.empirical import estimate
from baserate.priors.models.group_prior import Fitter
from baserate.priors.models.model import rise_of
from baserate.priors.models.parametric import family_model
from baserate.sources.builtin import BUILTINS
from baserate.sources.fetching import fetch

QUANTILES = np.array([0.1, 0.5, 0.9])
FOUR_FAMILIES = ("gamma", "lognormal", "weibull", "loglogistic")
PROTOCOL = ("movie_grosses", "movie_run_times", "poem_lengths", "cakes", "pharaohs", "waiting_times")
OTHER_BUILTINS = ("chinese_monarchs", "representatives", "life_spans", "marriages")
SAMPLES = {"groundbeef.csv": "serving", "lung.csv": "time"}
REPEATS = 400
POPULATION = 100_000
SHAPES = {
    "light": lambda random, n: 10 * random.weibull(2.5, n),
    "heavy": lambda random, n: 10 * random.pareto(1.5, n),
    "two humps": lambda random, n: np.where(random.random(n) < 0.6, random.gamma(9, 1, n), random.gamma(25, 2, n)),
}


def spread(data, random):
    """A population like the finished rows, spread evenly within their rounding, so that a heap earns nothing."""
    done = data.take(~data.censored)
    rows = random.choice(len(done), POPULATION, p=done.weight / done.n)
    return np.sort(random.uniform(done.lower[rows], done.upper[rows]))


def populations(shared, random):
    def built_in(name):
        return spread(BUILTINS[name].parse(fetch(BUILTINS[name], mirror=str(shared / "upstream"))).observations, random)

    others = {name: built_in(name) for name in OTHER_BUILTINS}
    for file, column in SAMPLES.items():
        values = pd.read_csv(shared / "samples" / "fits" / file)[column]
        others[file] = spread(Observations.from_values(values, resolution=10), random)
    return {name: built_in(name) for name in PROTOCOL}, others


def draw(population, rows, random, censored):
    totals = random.choice(population, rows)
    limits = 2.5 * random.choice(population, rows) * random.uniform(0.2, 1.2, rows) if censored else np.inf
    return Observations.from_values(np.minimum(totals, limits), totals <= limits).tally()


def pinball(population, t, predicted):
    """The expected loss on log totals of predictions [..., t, quantile], exactly, from the sorted population."""
    logs = np.log(population)
    sums = np.append(0, np.cumsum(logs))
    guess = np.log(np.maximum(predicted, population[0]))
    first, below = np.searchsorted(population, t)[:, None], np.searchsorted(logs, guess)
    below = np.maximum(below, first)
    under = sums[-1] - sums[below] - guess * (len(logs) - below)
    over = guess * (below - first) - (sums[below] - sums[first])
    return (QUANTILES * under + (1 - QUANTILES) * over) / (len(logs) - first)


def rivals(part, t):
    """Kaplan-Meier with a tail, in two ways, and the family of lowest AIC among four and among all.

    Past the last ending Kaplan-Meier follows the best of the four families. Where the longest item has ended, either
    that ending keeps all its share or half of it passes to the tail.
    """
    empirical = estimate(part.observations).curve
    of_four = next(fit for fit in part.fits if fit.family in FOUR_FAMILIES)
    [tail] = family_curves([(of_four, part.served.curve.knots)])
    last = min(empirical.hazard[-1], empirical.hazard[-2] + np.log(2))
    halved = Curve(empirical.knots, np.append(empirical.hazard[:-1], last))
    families = [family_model(fit.family, fit.parameters) for fit in (of_four, part.fits[0])]
    models = empirical.continued_by(tail), halved.continued_by(tail), *families
    return [model.predict(t, QUANTILES) for model in models]


def excess(population, t, predicted):
    """In percent of the true quantiles' loss."""
    true = np.array([np.quantile(population[population >= start], QUANTILES) for start in t])
    return 100 * (
        pinball(population, t, np.array(predicted)).mean(axis=(0, -2, -1)) / pinball(population, t, true).mean() - 1
    )


def times_of(population):
    return np.append(0, np.quantile(population, [0.25, 0.5, 0.75, 0.9]))


def losses(population, rows, random, censored):
    t = times_of(population)
    samples = [draw(population, rows, random, censored) for _ in range(REPEATS if rows < 1000 else REPEATS // 4)]
    parts = Fitter().parts(samples, [None] * len(samples))
    return excess(population, t, [[part.model().predict(t, QUANTILES), *rivals(part, t)] for part in parts])


def compare(title, sets, random, censored=False):
    for rows in (30, 300, 3000):
        best, *tailed, of_four, of_all = np.mean([losses(p, rows, random, censored) for p in sets.values()], axis=0)
        print_row(title, rows, best, min(tailed), of_four, of_all, best / min(*tailed, of_four, of_all))


def coverage(sampling, random):
    """The share of new totals inside the 80% interval, and of true quantiles inside their 95% error bars."""
    inside, bars = [], []
    for shape in SHAPES.values():
        population = np.sort(shape(random, POPULATION))
        truth = estimate(Observations.from_values(population)).curve
        t = np.quantile(population, [0.05, 0.25, 0.5, 0.75, 0.9])
        outcomes = truth.total(t, rise_of((np.arange(1000) + 0.5) / 1000), sampling)
        true = truth.predict(t, QUANTILES, sampling)
        for part in Fitter().parts([draw(population, 200, random, False) for _ in range(REPEATS)], [None] * REPEATS):
            found = part.forecast(t, QUANTILES, sampling)
            inside.append(np.mean((outcomes >= found.total[:, :1]) & (outcomes <= found.total[:, 2:])))
            bars.append(np.mean((found.low <= true) & (true <= found.high)))
    return 100 * np.mean(inside), 100 * np.mean(bars)


def main(shared):
    random = np.random.default_rng(2006)
    protocol, others = populations(shared, random)
    print_header(
        "Data",
        "Rows",
        "best",
        "Kaplan-Meier with a tail",
        "Best AIC of 4",
        "Best AIC of 12",
        "best over the best rival",
    )
    compare("six built-ins", protocol, random)
    compare("six others", others, random)
    compare("six others, censored", others, random, censored=True)
    print_header("Rule", "80% intervals cover", "Target", "", "95% error bars cover")
    for sampling in ("survival", "uniform"):
        inside, bars = coverage(sampling, random)
        print_row(sampling, inside, "77 to 83", verdict(77 <= inside <= 83), bars)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
