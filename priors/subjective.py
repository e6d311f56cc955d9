"""The prior behind people's guesses (Griffiths and Tenenbaum, 2006).

A guess is read as the median of the total given t under the paper's uniform rule.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv

from baserate.priors.arrays import Floats, Ints
from baserate.priors.errors import InputError
from baserate.priors.models.model import Model
from baserate.priors.models.parametric import family_model

RESAMPLES = 1000
_ERROR_BAR = (0.16, 0.84)
_LARGEST_GUESS = 1e100
_MOST_GAUSSIAN_T = 200


@dataclass(frozen=True, eq=False)
class Medians:
    """The median guess at each t with its 68% bootstrap interval; inf where at least half answer "forever"."""

    t: Floats
    median: Floats
    low: Floats
    high: Floats
    answers: Ints


@dataclass(frozen=True, eq=False)
class Match:
    """How close one prediction function comes to the finite medians, or why there is none."""

    model: str
    parameters: Mapping[str, float]
    predicted: Floats
    sum_of_squares: float = math.nan
    rms_error: float = math.nan
    failure: str = ""


@dataclass(frozen=True, eq=False)
class Inference:
    medians: Medians
    fits: tuple[Match, ...]
    """The Gaussian, power law and Erlang: least squared error first, failures last."""
    forever_share: float
    """Of all the answers that make sense, those that say that it never ends."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many answers are not in the medians, by reason."""

    def compare(self, name: str, model: Model) -> Match:
        """Sets the guesses beside a model that was not fitted to them, such as a stored prior's or Gott's."""
        return _match(self.medians, name, {}, lambda: model)


def median_total(model: Model, t: ArrayLike) -> Floats:
    """The paper's prediction function."""
    return model.predict(t, [0.5], "uniform")[:, 0]


def erlang_from_typical(typical: float) -> float:
    """The beta of the Erlang prior whose median is the typical total."""
    if not 0 < typical < math.inf:
        raise InputError(f"A typical total must be a number above 0, not {typical:g}.")
    return typical / float(gammaincinv(2, 0.5))


def infer_prior(t: ArrayLike, guesses: ArrayLike, *, seed: int = 0) -> Inference:
    """The priors that people's guesses imply: prediction functions fitted to the median guess at each t.

    Args:
        t: The amount so far that each person was told.
        guesses: The total that each one guessed. NaN is an answer that is no number, and inf is "forever".
        seed: For the bootstrap intervals of the medians.

    >>> best = infer_prior([1, 5, 10, 30], [8, 12, 17, 37]).fits[0]
    >>> best.model, round(best.parameters["beta"], 1)
    ('erlang', 10.1)
    """
    try:
        t, guesses = np.asarray(t, dtype=float), np.asarray(guesses, dtype=float)
    except (TypeError, ValueError):
        raise InputError('Give t and the guesses as numbers, with NaN for no number and inf for "forever".') from None
    if t.ndim != 1 or t.shape != guesses.shape:
        raise InputError(f"Give one guess for each t: there are {guesses.size:,} for {t.size:,}.")
    faults = {
        "t is not a number above 0": ~((t > 0) & (t < _LARGEST_GUESS)),
        "not a number": np.isnan(guesses),
        "below t": guesses < t,
        "forever": guesses > _LARGEST_GUESS,
    }
    reason = np.select(list(faults.values()), list(faults), "")
    dropped = {name: count for name in faults if (count := int(np.count_nonzero(reason == name)))}
    sensible = (reason == "") | (reason == "forever")
    answers = np.where(reason == "forever", np.inf, guesses)[sensible]
    medians = _medians(t[sensible], answers, np.random.default_rng(seed))
    forever = dropped.get("forever", 0) / len(answers) if len(answers) else math.nan
    fits = sorted((_fit(medians, family, forever) for family in _FITTERS), key=_rank)
    return Inference(medians, tuple(fits), forever, dropped)


def _rank(match: Match) -> float:
    return math.inf if match.failure else match.sum_of_squares


def _medians(t: Floats, guesses: Floats, random: np.random.Generator) -> Medians:
    ordered = guesses[np.lexsort((guesses, t))]
    values, counts = np.unique(t, return_counts=True)
    firsts = np.cumsum(counts) - counts
    summary = np.tile(ordered[firsts], (3, 1))
    finite = np.bincount(np.searchsorted(values, t[np.isfinite(guesses)]), minlength=len(values))
    for index in np.flatnonzero(finite > 1):
        answers = ordered[firsts[index] : firsts[index] + finite[index]]
        summary[:, index] = np.median(answers), *np.quantile(_resampled_medians(answers, random), _ERROR_BAR)
    summary[:, 2 * finite <= counts] = np.inf
    return Medians(values, summary[0], summary[1], summary[2], finite)


def _resampled_medians(ordered: Floats, random: np.random.Generator) -> Floats:
    """Draws only the middle of each resample: the k-th smallest of n uniform numbers is Beta(k, n - k + 1)."""
    n = len(ordered)
    k = (n + 1) // 2
    lower = random.beta(k, n - k + 1, RESAMPLES)
    upper = lower if n % 2 else lower + (1 - lower) * random.beta(1, n - k, RESAMPLES)
    return ordered[np.minimum((np.array([lower, upper]) * n).astype(np.intp), n - 1)].mean(axis=0)


def _fit(medians: Medians, family: str, forever: float) -> Match:
    fitter, fewest = _FITTERS[family]
    finite = np.isfinite(medians.median)
    t, median = medians.t[finite], medians.median[finite]
    if not len(medians.t):
        failure = "no answer is a number at or above its t"
    elif forever >= 0.5:
        failure = 'at least half of the answers are "forever", which no prior of finite totals describes'
    elif len(t) < fewest:
        failure = f"it needs guesses at {fewest} or more values of t"
    elif np.allclose(median, t, rtol=1e-9, atol=0):
        failure = "every median guess equals its t, as if nothing ever went on"
    else:
        parameters = fitter(t, median)
        return _match(medians, family, parameters, lambda: family_model(family, parameters))
    return Match(family, {}, np.full(len(medians.t), np.nan), failure=failure)


def _match(medians: Medians, name: str, parameters: Mapping[str, float], model: Callable[[], Model]) -> Match:
    finite = np.isfinite(medians.median)
    try:
        predicted = median_total(model(), medians.t) if len(medians.t) else medians.t
    except InputError as error:
        return Match(name, parameters, np.full(len(medians.t), np.nan), failure=str(error))
    if not finite.any():
        return Match(name, parameters, predicted)
    squares = float(np.sum((predicted[finite] - medians.median[finite]) ** 2))
    return Match(name, parameters, predicted, squares, math.sqrt(squares / finite.sum()))


def _fit_power_law(t: Floats, median: Floats) -> dict[str, float]:
    """The prediction is 2^(1 / gamma) t."""
    relative = t / t.max()
    return {"gamma": math.log(2) / math.log1p(relative @ (median - t) / (relative @ t))}


def _fit_erlang(t: Floats, median: Floats) -> dict[str, float]:
    """The prediction is t + beta ln 2."""
    return {"beta": float(np.mean(median - t)) / math.log(2)}


def _fit_gaussian(t: Floats, median: Floats) -> dict[str, float]:
    """Searches in units of the largest median, so that the data's own unit does not matter."""
    from scipy.optimize import least_squares

    unit = float(median.max())
    t, median = t / unit, median / unit
    # The prediction function is smooth, so for many t it is worked out at some of them.
    knots = t if len(t) <= _MOST_GAUSSIAN_T else np.quantile(t, np.linspace(0, 1, _MOST_GAUSSIAN_T))

    def errors(point: Floats) -> Floats:
        model = family_model("gaussian", {"mu": point[0], "sigma": math.exp(point[1])})
        return np.interp(t, knots, median_total(model, knots)) - median

    starts = [np.array([mu, math.log(sigma)]) for mu in (median.min(), 1.0) for sigma in (0.05, 0.2, 0.8)]
    start = min(starts, key=lambda point: float(np.sum(errors(point) ** 2)))
    mu, log_sigma = least_squares(errors, start, bounds=([0, -9], [100, 9]), diff_step=1e-5, ftol=1e-7, max_nfev=60).x
    return {"mu": unit * round(float(mu), 6), "sigma": unit * math.exp(log_sigma)}


# A family needs more values of t than it has parameters, or it would fit any guesses exactly.
_FITTERS = {"erlang": (_fit_erlang, 2), "power_law": (_fit_power_law, 2), "gaussian": (_fit_gaussian, 3)}
