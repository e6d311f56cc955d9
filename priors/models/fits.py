"""Maximum-likelihood fits and their ranking, for one sample or many groups at once."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats
from baserate.priors.data.groups import Groups
from baserate.priors.data.observations import Observations
from baserate.priors.families import FAMILIES, Family, get_family
from baserate.priors.fitting.batch import Batch
from baserate.priors.fitting.estimation import Estimates, fit_batch

_NUDGE = 1e-3
"""In standard errors: the step of a numerical gradient."""


@dataclass(frozen=True)
class Fit:
    """A family's best parameters, or in `failure` the reason why it has none.

    A failed fit has no parameters and NaN figures. A whole population has no sampling error: its standard errors,
    AIC and BIC are NaN.
    """

    family: str
    parameters: dict[str, float]
    standard_errors: dict[str, float]
    log_likelihood: float
    aic: float
    bic: float
    failure: str = ""


def fit(data: Observations, family: str | Family) -> Fit:
    """The maximum-likelihood fit of one family. If there is none, its `failure` says why.

    Args:
        data: The totals, finished or not.
        family: A name in FAMILIES, or `<name>_cure`.

    >>> round(fit(Observations.from_values([2, 3, 4, 6, 9, 14, 30]), "weibull").parameters["shape"], 2)
    1.16
    """
    return _fits(data, None, Batch.of(data), get_family(family))[0]


def fit_groups(data: Observations, labels: ArrayLike | Groups, family: str | Family) -> dict[Any, Fit]:
    """A fit for each label, the same as `fit` gives on that label's rows alone.

    Args:
        data: The totals, finished or not.
        labels: A group for each row.
        family: A name in FAMILIES, or `<name>_cure`.

    >>> fits = fit_groups(Observations.from_values([1, 3, 10, 30]), ["a", "a", "b", "b"], "exponential")
    >>> {label: round(found.parameters["scale"]) for label, found in fits.items()}
    {'a': 2, 'b': 20}
    """
    groups = Groups.from_labels(labels, len(data))
    return dict(zip(groups.names, _fits(data, groups, Batch.of(data, groups), get_family(family)), strict=True))


def rank_fits(data: Observations, families: Iterable[str | Family] | None = None) -> list[Fit]:
    """A fit of each family, with the lowest AIC first and the failures last.

    Args:
        data: The totals, finished or not.
        families: The names to fit. By default, all of FAMILIES.

    >>> [found.family for found in rank_fits(Observations.from_values([2, 3, 4, 9, 30]), ["gaussian", "lognormal"])]
    ['lognormal', 'gaussian']
    """
    return _rankings(data, None, families)[0]


def rank_groups(
    data: Observations, groups: ArrayLike | Groups, families: Iterable[str | Family] | None = None
) -> list[list[Fit]]:
    """The ranking of each group, in the order of the groups' names."""
    return _rankings(data, Groups.from_labels(groups, len(data)), families)


def _rankings(data: Observations, groups: Groups | None, families: Iterable[str | Family] | None) -> list[list[Fit]]:
    names = [families] if isinstance(families, str) else families
    batch = Batch.of(data, groups).tally
    by_family = [_fits(data, groups, batch, family) for family in dict.fromkeys(map(get_family, names or FAMILIES))]
    return [sorted(fits, key=_rank_key) for fits in zip(*by_family, strict=True)]


def _rank_key(fitted: Fit) -> float:
    """The key that ranks fits of the same rows."""
    if fitted.failure:
        return math.inf
    return -fitted.log_likelihood if math.isnan(fitted.aic) else fitted.aic


def _fits(data: Observations, groups: Groups | None, batch: Batch, family: Family) -> list[Fit]:
    found = fit_batch(batch, family)
    if data.unseen is not None:
        for group, rows in enumerate(groups.rows() if groups else [np.arange(len(data))]):
            found.standard_errors[group] *= _widening(family, found, group, data.take(rows[data.unseen[rows]]))
    names, unknown = family.parameters, np.nan if data.population else 0.0
    sizes = batch.finished + batch.running.size
    deviance = unknown - 2 * found.log_likelihood
    aic, bic = deviance + 2 * len(names), deviance + len(names) * np.log(np.maximum(sizes, 1))
    columns = found.parameters, found.standard_errors + unknown, found.log_likelihood, aic, bic, found.failure
    return [
        Fit(family.name, {}, {}, math.nan, math.nan, math.nan, failure)
        if failure
        else Fit(family.name, dict(zip(names, values, strict=True)), dict(zip(names, errors, strict=True)), *figures)
        for values, errors, *figures, failure in zip(*(column.tolist() for column in columns), strict=True)
    ]


@np.errstate(all="ignore")
def _widening(family: Family, found: Estimates, group: int, unseen: Observations) -> Floats | float:
    """The factors by which standard errors grow, given that the number of `unseen` rows was itself estimated.

    By Louis's formula the information falls by the sum of weight * u u' / (1 - s), where s is the chance of outlasting
    the row's limit and u the gradient of log s. They are NaN where none is left: the family is then not pinned down.
    """
    values, errors = found.parameters[group], found.standard_errors[group]
    if not len(unseen) or np.isnan(errors).any():
        return np.nan if len(unseen) else 1.0

    def log_outlasts(parameters: Floats) -> Floats:
        return family.log_survival(unseen.lower, *parameters) - family.log_survival(unseen.entry, *parameters)

    at_peak = log_outlasts(values)
    slopes = np.array([log_outlasts(values + step) - at_peak for step in np.diag(_NUDGE * errors)]) / _NUDGE
    lost = np.nan_to_num(slopes * np.sqrt(unseen.weight / -np.expm1(at_peak)), posinf=0, neginf=0)
    information = np.linalg.pinv(found.correlations[group]) - lost @ lost.T
    return np.sqrt(np.diag(np.linalg.inv(information))) if np.linalg.eigvalsh(information)[0] > 0 else np.nan
