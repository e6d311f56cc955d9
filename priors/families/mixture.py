"""Two lognormal humps. The ratio of their widths is bounded (Hathaway 1985), so neither can collapse onto a heap."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.families.location_scale import LOGNORMAL, NORMAL, symmetric_start
from baserate.priors.families.special import softplus
from baserate.priors.fitting import jets
from baserate.priors.fitting.family import POSITIVE, REAL, SHARE, Family
from baserate.priors.fitting.jets import Jet
from baserate.priors.fitting.likelihood import At, Form, Reparameterised, RowTerm, RowTerms, WorkingParameter
from baserate.priors.fitting.sample import StandardSample
from baserate.priors.fitting.search import search_within
from baserate.priors.fitting.search_result import SearchResult

_ONE_HUMP = "one hump takes all the weight"


def _reparameterise(a1: Floats, log_b1: Floats, a2: Floats, log_ratio: Floats, logit: Floats) -> Reparameterised:
    b1, b2 = np.exp(log_b1), np.exp(log_b1 + log_ratio)
    slopes = {(0, 0): 1, (1, 1): b1, (2, 2): 1, (3, 1): b2, (3, 3): b2, (4, 4): 1}
    return Reparameterised(
        (a1, b1, a2, b2, logit), slopes, {(1, 1, 1): b1, (3, 1, 1): b2, (3, 3, 1): b2, (3, 3, 3): b2}
    )


def _mixed(term: RowTerm) -> RowTerm:
    def mixed(y: Floats, at: At) -> Jet:
        one, two = term(y, at.part(0, 2)), term(y, at.part(2, 4))
        logit, log_rest = at.each([at.theta[4], -softplus(at.theta[4])])
        weight, gap = -np.expm1(log_rest), one[0] + logit - two[0]
        share = 1 / (1 + np.exp(-gap))
        jet = np.zeros((jets.height(5), len(gap)))
        jet[jets.rows_within(5, 0, 2)] = one * share
        jet[jets.rows_within(5, 2, 2)] = two * (1 - share)
        jet[0] = np.maximum(one[0] + logit, two[0]) + np.log1p(np.exp(-np.abs(gap))) + log_rest
        jet[5], jet[-1] = share - weight, weight * (weight - 1)
        apart = np.array([one[1], one[2], -two[1], -two[2], np.ones(len(gap))])
        jets.add_outer(jet, apart * (share * (1 - share)), apart)
        return jet

    return mixed


def _starts(sample: StandardSample) -> list[tuple[Any, ...]]:
    """The finished rows split at three places, and a narrow hump inside a wide one."""
    points = sample.points
    starts = []
    for cut in (-0.8, 0.0, 0.8):
        humps = []
        for side in (points.where(points.values[0] < cut), points.where(points.values[0] >= cut)):
            mean = side.total(lambda chunk: chunk.values[0]) / side.size
            variance = side.total(lambda chunk: chunk.values[0] ** 2) / side.size - mean * mean
            humps.append((mean, 1 / np.sqrt(variance + 0.03), side.size))
        (mean1, b1, size1), (mean2, b2, size2) = humps
        share = sample.running_share
        mean2, b2 = mean2 + share, 1 / (1 / b2 + share)
        starts.append((mean1 * b1, np.log(b1), mean2 * b2, np.log(b2 / b1), np.log(size1 / (size2 + share * size1))))
    a, b = symmetric_start(sample)
    return [*starts, (0.0, np.log(2 * b), 0.7 * a, -1.0, 0.0)]


def _search(form: Form, sample: StandardSample, bounds: Floats) -> SearchResult:
    """Bounds the ratio of the two widths, more tightly the more rows share one value, and searches within that."""
    heaviest = np.maximum(*(block.reduce(np.maximum, block.weights, 0.0) for block in sample.blocks[:2]))
    low, high = bounds
    high[:, 3] = np.log(1.5 * np.sqrt(sample.finished / heaviest))
    low[:, 3] = -high[:, 3]
    return search_within(form, sample, bounds)


def _has_unseen_hump(sample: StandardSample, *theta: Floats) -> Bools:
    """Whether a hump lies mostly before the first entry. Its weight is then almost free, yet rules early forecasts."""
    a1, b1, a2, b2, _ = _reparameterise(*theta[:5]).values
    earliest = sample.entry.reduce(np.minimum, sample.entry.values[0], -np.inf)
    return np.maximum(b1 * earliest - a1, b2 * earliest - a2) > 1


def _natural(sample: StandardSample, *theta: Floats) -> Floats:
    a1, b1, a2, b2, logit = theta
    sigma1, sigma2 = sample.spread / b1, sample.spread / b2
    one, two = (sample.centre + a1 * sigma1, sigma1), (sample.centre + a2 * sigma2, sigma2)
    in_order, swapped = (*one, *two, 1 / (1 + np.exp(-logit))), (*two, *one, 1 / (1 + np.exp(logit)))
    return np.where(one[0].real <= two[0].real, in_order, swapped)


def _mixed_formula(formula: Callable[..., Floats]) -> Callable[..., Floats]:
    def mixed(x: Floats, mu1: Floats, sigma1: Floats, mu2: Floats, sigma2: Floats, weight1: Floats) -> Floats:
        return np.logaddexp(np.log(weight1) + formula(x, mu1, sigma1), np.log1p(-weight1) + formula(x, mu2, sigma2))

    return mixed


def _log_survival(x: Floats, mu1: Floats, sigma1: Floats, mu2: Floats, sigma2: Floats, weight1: Floats) -> Floats:
    one, two = LOGNORMAL.survival_formula(x, mu1, sigma1), LOGNORMAL.survival_formula(x, mu2, sigma2)
    return log_mix(one, two, weight1)


def log_mix(one: Any, two: Floats, weight: Floats) -> Floats:
    """The log of a weighted mean of two probabilities given as logs, exact also where it is nearly 1."""
    missing = weight * np.expm1(one) + (1 - weight) * np.expm1(two)
    return np.where(missing > -0.5, np.log1p(missing), np.logaddexp(np.log(weight) + one, np.log1p(-weight) + two))


_FORM = Form(
    RowTerms(*map(_mixed, NORMAL)),
    (
        WorkingParameter(),
        WorkingParameter(-10, 12, "both humps close in on single values"),
        WorkingParameter(),
        WorkingParameter(),
        WorkingParameter(-14, 14, _ONE_HUMP),
    ),
    _starts,
    _natural,
    is_costly=True,
    fewest_values=6,
    reparameterise=_reparameterise,
    search=_search,
)
LOGNORMAL_MIXTURE = Family(
    "lognormal_mixture",
    {"mu1": REAL, "sigma1": POSITIVE, "mu2": REAL, "sigma2": POSITIVE, "weight1": SHARE},
    _mixed_formula(LOGNORMAL.density_formula),
    _log_survival,
    replace(
        _FORM, if_all_late=replace(_FORM, objection=("a hump lies mostly before the first entry", _has_unseen_hump))
    ),
)
