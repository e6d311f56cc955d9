"""Is the upper tail a power law? Its fit, a goodness-of-fit test, and a comparison with a lognormal tail."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import Observations
from baserate.priors.errors import InputError
from baserate.priors.families import FAMILIES
from baserate.priors.fitting.tail_search import FEWEST_ITEMS, FEWEST_VALUES, Tails, discrete_moments
from baserate.priors.models.fits import fit

# The threshold of Clauset, Shalizi and Newman for both tests.
_SIGNIFICANT = 0.1
# The last few values of any sample, even a bounded one, pass for a steep power law.
_FEWEST_TELLING_ITEMS = 50
_LEAST_TELLING_SPAN = 3
_MOST_SIMULATED_ITEMS = 5_000_000
_SIMULATED_ITEMS_IN_ALL = 10_000_000
_TABULATED_VALUES = 1000


@dataclass(frozen=True)
class Tail:
    """A density or, if `discrete`, a probability proportional to x^-gamma from x_min on."""

    x_min: float
    gamma: float
    standard_error: float
    """Of gamma, given x_min."""
    n_tail: float
    span: float
    """The largest value over x_min."""
    discrete: bool
    distance: float
    p_value: float
    """How often a true power law fits as badly. NaN if it was not simulated."""
    log_likelihood_ratio: float
    """Against a lognormal tail: positive favours the power law."""
    ratio_p_value: float

    @property
    def verdict(self) -> str:
        is_beaten = self.log_likelihood_ratio < 0 and self.ratio_p_value < _SIGNIFICANT
        if self.p_value < _SIGNIFICANT:
            return "not a power law" + ("; a lognormal tail fits better" if is_beaten else "")
        if is_beaten:
            return "a lognormal tail fits better than a power law"
        if self.n_tail < _FEWEST_TELLING_ITEMS or self.span < _LEAST_TELLING_SPAN:
            return f"too short a tail to tell: {self.n_tail:,.0f} items within a factor of {self.span:.3g}"
        if math.isnan(self.p_value):
            return "untested; a lognormal tail fits no better"
        return "a power law is plausible; a lognormal tail fits no better"


@np.errstate(all="ignore")
def fit_tail(data: Observations, *, discrete: bool | None = None, resamples: int | None = None, seed: int = 0) -> Tail:
    """The power-law tail of finished values: where it starts, its exponent and how well it fits.

    Args:
        data: Finished totals.
        discrete: Whether the values are counts. By default, they are if all are small multiples of their smallest gap.
        resamples: Simulations for the p-value; 0 skips it. By default 1,000, and down to 100 beyond 10,000 items.
        seed: The same seed gives the same p-value.

    >>> quantiles = np.arange(0.5, 1000) / 1000
    >>> round(fit_tail(Observations.from_values(quantiles ** (-1 / 1.5)), resamples=0).gamma, 1)
    2.5
    """
    values, weight = _tallied_values(data)
    step = _step(values, discrete)
    values = np.round(values / step) if step else values
    tails = _tails(values, weight, bool(step))
    if not tails.count:
        raise InputError(
            f"A power-law tail needs at least {FEWEST_ITEMS} positive values, {FEWEST_VALUES} of them different."
        )
    best, distance = tails.nearest()
    gamma, n_tail = tails.gammas[best], tails.beyond[best]
    variance = discrete_moments(gamma, tails.values[best])[1] if step else (gamma - 1) ** -2
    if resamples is None:
        resamples = int(np.clip(_SIMULATED_ITEMS_IN_ALL / data.n, 100, 1000))
    p_value, (ratio, ratio_p_value) = math.nan, _against_lognormal(tails, best)
    if resamples > 0 and not data.population and n_tail <= _MOST_SIMULATED_ITEMS:
        random = np.random.default_rng(seed)
        simulated = (_simulate(values, weight, tails, best, random) for _ in range(resamples))
        p_value = sum(not other.any_nearer_than(distance) for other in simulated) / resamples
    unknown = math.nan if data.population else 0.0
    return Tail(
        x_min=float(tails.values[best]) * (step or 1),
        gamma=float(gamma),
        standard_error=unknown + float(n_tail * variance) ** -0.5,
        n_tail=float(n_tail),
        span=float(tails.values[-1] / tails.values[best]),
        discrete=bool(step),
        distance=distance,
        p_value=p_value,
        log_likelihood_ratio=ratio,
        ratio_p_value=unknown + ratio_p_value,
    )


def _tallied_values(data: Observations) -> tuple[Floats, Floats]:
    """A rounded value counts as the middle of its interval, and "below the smallest step" as 0."""
    rows = data.take(data.weight > 0)
    if rows.censored.any() or np.ptp(rows.entry) > 0:
        raise InputError(
            "A power-law tail needs finished values that were all watched from the same start. Some of these are "
            "still running or entered late: fit the power_law or lomax family instead."
        )
    widths = (rows.upper - rows.lower)[rows.lower > 0]
    if len(widths) and widths.max() > 1.001 * widths.min():
        raise InputError(
            "A power-law tail needs values that are exact or all rounded to one step, and these intervals differ in "
            "width: fit the power_law or lomax family instead."
        )
    values, row_value = np.unique(np.where(rows.lower > 0, (rows.lower + rows.upper) / 2, 0), return_inverse=True)
    return values, np.bincount(row_value, rows.weight).astype(float)


def _step(values: Floats, discrete: bool | None) -> float:
    """The spacing of discrete values, or 0."""
    if discrete is False or len(values) < 2:
        return 0.0
    lowest = values[values > 0][0]
    step = float(f"{lowest / np.round(lowest / min(np.diff(values).min(), lowest)):.12g}")
    # Among values of a thousand steps and more, the steps no longer matter.
    if (
        lowest < 1000 * step
        and values[-1] < 1e9 * step
        and np.abs(values / step - np.round(values / step)).max() < 1e-3
    ):
        return step
    if discrete and (values % 1).any():
        raise InputError("A discrete tail needs whole numbers, or multiples of one step.")
    return 1.0 if discrete else 0.0


def _tails(values: Floats, weight: Floats, discrete: bool) -> Tails:
    keep = (values > 0) & (weight > 0)
    return Tails(values[keep], weight[keep], discrete)


def _simulate(values: Floats, weight: Floats, tails: Tails, best: int, random: np.random.Generator) -> Tails:
    """As many items again: resampled below x_min, and drawn from the fitted power law above it."""
    x_min, gamma, is_body = tails.values[best], tails.gammas[best], values < tails.values[best]
    shares = np.append(weight[is_body], tails.beyond[best]) / weight.sum()
    counts = random.multinomial(round(weight.sum()), shares)
    log_reach = -random.standard_exponential(counts[-1])
    start = x_min - 0.5 * tails.discrete
    drawn = start * np.exp(np.minimum(log_reach / (1 - gamma), 600 - np.log(start)))
    if tails.discrete:
        # Rounding a continuous draw is only right far above x_min, so the first values come from a table.
        table = x_min + np.arange(_TABULATED_VALUES)
        table_reach = tails.log_reach(best, table, np.log(table))
        place = np.maximum((-table_reach).searchsorted(-log_reach) - 1, 0)
        far = (table[-1] - 0.5) * np.exp(np.minimum((log_reach - table_reach[-1]) / (1 - gamma), 300))
        drawn = np.where(log_reach < table_reach[-1], np.round(far), table[place])
    drawn, repeats = np.unique(drawn, return_counts=True)
    return _tails(np.append(values[is_body], drawn), np.append(counts[:-1], repeats).astype(float), tails.discrete)


def _against_lognormal(tails: Tails, best: int) -> tuple[float, float]:
    """The log-likelihood ratio and Vuong's two-sided p-value for its sign."""
    values, weight, gamma = tails.values[best:], tails.weight[best:], tails.gammas[best]
    half = 0.5 * tails.discrete
    lower, upper = values - half, values + half
    rival = fit(Observations.from_intervals(lower, upper, weight=weight, entry=lower[0]), "lognormal")
    if rival.failure:
        # The power law is the limit of ever wider lognormals, and none of them does better.
        return 0.0, 1.0
    lognormal, parameters = FAMILIES["lognormal"], rival.parameters.values()
    other = lognormal.log_density(values, *parameters)
    if tails.discrete:
        at_lower, at_upper = (lognormal.log_survival(bound, *parameters) for bound in (lower, upper))
        other = np.where(values < 1e4, at_lower + np.log(-np.expm1(at_upper - at_lower)), other)
    constant = -tails.log_norms[best] if tails.discrete else np.log((gamma - 1) / values[0])
    ratios = constant - gamma * np.log(values / values[0]) - other + lognormal.log_survival(lower[0], *parameters)
    total = float(weight @ ratios)
    deviation = np.sqrt(weight @ (ratios - total / weight.sum()) ** 2)
    return total, float(2 * scipy.special.ndtr(-abs(total) / deviation))
