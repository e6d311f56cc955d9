"""Seeded random fitting problems, for the accuracy benchmark and the sample of it that is a test."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from baserate.priors import InputError, Observations
from baserate.priors.families import get_family
from baserate.priors.models.fits import fit

DRAWS = {
    "weibull": lambda random, shape, n: random.weibull(shape, n),
    "gamma": lambda random, shape, n: random.gamma(shape**2, size=n),
    "lognormal": lambda random, shape, n: random.lognormal(0, 1 / shape, n),
    "loglogistic": lambda random, shape, n: np.exp(random.logistic(0, 0.6 / shape, n)),
    "generalized_gamma": lambda random, shape, n: random.gamma(shape, size=n) ** random.choice([-0.7, 0.4, 1.5]),
    "exponential": lambda random, shape, n: random.exponential(size=n),
    "erlang": lambda random, shape, n: random.gamma(2, size=n),
    "gaussian": lambda random, shape, n: np.abs(random.normal(3 + shape, 1, n)),
    "gompertz": lambda random, shape, n: np.log1p(random.exponential(np.expm1(shape), n)),
    "lomax": lambda random, shape, n: random.pareto(shape, n),
}
KINDS = ("exact", "censored", "late entry", "intervals")


class Problem(NamedTuple):
    family: str
    kind: str
    data: Observations
    scale: float


def problem(seed: int) -> Problem:
    """5 to 5,000 rows on a scale from 1e-9 to 1e9, up to 95% censored; one in three comes from another family."""
    random = np.random.default_rng(seed)
    family, kind = list(DRAWS)[seed % len(DRAWS)], KINDS[seed // len(DRAWS) % len(KINDS)]
    truth = random.choice(list(DRAWS)) if random.random() < 1 / 3 else family
    rows, scale = round(5 * 1000 ** random.random()), 10 ** random.uniform(-9, 9)
    pool = scale * DRAWS[truth](random, np.exp(random.uniform(-0.8, 2)), 20 * rows)
    entry = np.zeros(len(pool))
    if kind == "late entry":
        entry = random.permutation(pool) * random.uniform(0.3, 1) * (random.random(len(pool)) < random.uniform(0.5, 2))
    seen = (pool > entry).nonzero()[0][:rows]
    lower, upper, entry = pool[seen], pool[seen], entry[seen]
    if kind != "exact":
        # Either one closing date for all, or a follow-up of its own for each row.
        follow_up = np.ones(rows) if random.random() < 0.5 else random.exponential(size=rows)
        stop = entry + follow_up * np.quantile((lower - entry) / follow_up, 1 - random.uniform(0, 0.95))
        lower, upper = np.minimum(lower, stop), np.where(lower > stop, np.inf, upper)
    if kind == "intervals":
        is_done = np.isfinite(upper)
        step = np.median(upper[is_done]) * random.uniform(0.05, 1) * random.uniform(random.choice([0.5, 1]), 1, rows)
        lower = np.where(is_done, np.floor(lower / step) * step, lower)
        upper = np.where(is_done, lower + step, upper)
    return Problem(family, kind, Observations.from_intervals(lower, upper, entry=entry), scale)


@np.errstate(all="ignore")
def score(family: str, data: Observations, parameters: Iterable[float]) -> float:
    """The log-likelihood from the family's plain formulas, or -inf if the parameters give none."""
    formulas, parameters = get_family(family), tuple(parameters)
    try:
        formulas.check(*parameters)
    except InputError:
        return -np.inf
    at_lower, at_upper, at_entry = (formulas.log_survival(x, *parameters) for x in (data.lower, data.upper, data.entry))
    within = at_lower + np.where(data.censored, 0, np.log(-np.expm1(at_upper - at_lower)))
    rows = np.where(data.lower == data.upper, formulas.log_density(data.lower, *parameters), within)
    at_entry = np.where(data.entry > 0, at_entry, 0)
    total = data.weight @ (rows - at_entry)
    # Far out, the difference of two huge logarithms is rounding error and not likelihood.
    return float(total) if np.isfinite(total) and at_entry.min() > -1e8 else -np.inf


def supremum_at_limits(case: Problem) -> float:
    """The highest log-likelihood among the distributions that the family tends to but does not contain."""
    data = case.data
    if data.lower.max() <= data.upper.min():
        return np.inf
    limits = [_two_atoms(data)]
    all_late = data.entry.min() > 0
    if case.family in ("lomax", "gompertz") or (case.family == "gaussian" and all_late):
        limits.append(fit(data, "exponential").log_likelihood)
    if case.family == "generalized_gamma":
        limits += [fit(data, "power_law").log_likelihood, _with_sharp_end(data)]
    if all_late and case.family in ("lomax", "weibull", "lognormal", "loglogistic", "gamma"):
        gammas = 1 + np.geomspace(1e-3, 1e2, 3000)
        limits.append(max(score("power_law", data, (gamma, data.entry.min())) for gamma in gammas))
    if all_late and case.family in ("gamma", "generalized_gamma"):
        scales = case.scale * np.geomspace(1e-2, 1e4, 3000)
        limits.append(max(score("gamma", data, (1e-9, scale)) for scale in scales))
    return float(np.nanmax(limits))


def _two_atoms(data: Observations) -> float:
    """If each row says only on which side of a date it ends, any curve through one point does as well as another."""
    ended = np.mean(~data.censored)
    if data.lower[~data.censored].any() or ended == 1:
        return -np.inf
    return len(data) * (ended * np.log(ended) + (1 - ended) * np.log1p(-ended))


@np.errstate(all="ignore")
def _with_sharp_end(data: Observations) -> float:
    """The best of the distributions F(x) = (x / end)^power."""

    def loss(point: np.ndarray) -> float:
        power, end = np.exp(point[0]), data.lower.max() * (1 + point[1] ** 2)
        lower, upper, entry = (np.minimum(x / end, 1) ** power for x in (data.lower, data.upper, data.entry))
        rows = np.where(data.lower == data.upper, power * lower / data.lower, upper - lower)
        return np.nan_to_num(-np.log(rows / (1 - entry)).sum(), nan=np.inf)

    return -min(minimize(loss, start, method="Nelder-Mead").fun for start in ([0, 0.1], [1, 1]))
