"""Coincidences in dates: spread over the year by chance, or drawn to some set of days? (Section 9.)"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats, Ints
from baserate.priors.coincidences.dates.batch import score_batch
from baserate.priors.coincidences.dates.filters import describe
from baserate.priors.coincidences.dates.model import ABLATIONS, DateModel
from baserate.priors.coincidences.dates.year import DAYS, day_frequencies, days_of
from baserate.priors.data.groups import Groups

__all__ = [
    "ABLATIONS",
    "DateCoincidence",
    "DateScores",
    "Filter",
    "day_frequencies",
    "score_date_groups",
    "score_dates",
]

_CASES_AT_ONCE = 20_000


class Filter(NamedTuple):
    description: str
    """Such as "on the 17th of a month"."""
    hits: int
    probability: float
    """That this is the filter, if there is one."""


class DateCoincidence(NamedTuple):
    log_bayes_factor: float
    filters: tuple[Filter, ...]
    """Those that best explain the dates, the best first."""


class DateScores(NamedTuple):
    """Columns with an entry for each group. The last three describe the group's best filter."""

    names: tuple[Any, ...]
    dates: Ints
    log_bayes_factor: Floats
    description: list[str]
    hits: Ints
    probability: Floats


def score_dates(
    dates: Iterable[Any],
    *,
    alpha: Sequence[float] = (1, 1),
    base_rate: ArrayLike | None = None,
    ablation: str | None = None,
    top: int = 3,
) -> DateCoincidence:
    """How strongly some dates suggest a hidden cause, summed exactly over all 11,358 filters.

    Args:
        dates: Such as "Aug 3". Years are ignored, and 29 February is the 28th.
        alpha: The Beta prior on the share of the dates that come from the filter.
        base_rate: The frequency of each day under chance, from `day_frequencies`. By default, all days are alike.
        ablation: One of `ABLATIONS`, to leave out a part of the model.
        top: How many of the best filters to describe.

    >>> score_dates(["Jan 17", "Apr 17", "Jun 17", "Nov 17"]).filters[0].description
    'on the 17th of a month'
    """
    model, days = DateModel(alpha, base_rate, ablation), days_of(dates)
    model.check(days)
    strength, probabilities, hits = _posterior(model, days)
    best = np.argsort(np.where(hits > 0, -probabilities, 1), kind="stable")[:top].tolist()
    filters = (Filter(describe(index), int(hits[index]), float(probabilities[index])) for index in best)
    return DateCoincidence(strength, tuple(filters))


def score_date_groups(
    dates: Iterable[Any],
    labels: ArrayLike | Groups,
    *,
    alpha: Sequence[float] = (1, 1),
    base_rate: ArrayLike | None = None,
    ablation: str | None = None,
) -> DateScores:
    """`score_dates` for each label's dates, such as each customer's shipments.

    Args:
        dates: As for `score_dates`.
        labels: A group for each date.
        alpha: The Beta prior on the share of the dates that come from the filter.
        base_rate: The frequency of each day under chance, from `day_frequencies`. By default, all days are alike.
        ablation: One of `ABLATIONS`, to leave out a part of the model.

    >>> same, apart = score_date_groups(["Aug 3", "Aug 3", "Feb 9", "Oct 21"], list("aabb")).log_bayes_factor
    >>> bool(same > 0 > apart)
    True
    """
    model, days = DateModel(alpha, base_rate, ablation), days_of(dates)
    model.check(days)
    groups = Groups.from_labels(labels, len(days))
    counts = np.bincount(groups.codes)
    in_order, firsts = np.sort(groups.codes * DAYS + days) % DAYS, np.cumsum(counts) - counts
    strength, probability = np.empty((2, len(counts)))
    best, hits = np.empty((2, len(counts)), dtype=np.intp)
    for count in np.unique(counts).tolist():
        alike = np.flatnonzero(counts == count)
        for cases in np.array_split(alike, -(-len(alike) // _CASES_AT_ONCE)):
            rows = in_order[firsts[cases, None] + np.arange(count)]
            strength[cases], best[cases], probability[cases], hits[cases] = _score_rows(model, rows)
    return DateScores(groups.names, counts, strength, list(map(describe, best.tolist())), hits, probability)


def _score_rows(model: DateModel, days: Ints) -> Sequence[Any]:
    """Each row's strength, best filter, and that filter's probability and hits."""
    cases, dates = days.shape
    # A table costs about as much as scoring one case for each number of hits.
    if cases > dates and model.can_tabulate(dates):
        total, best, part, hits = score_batch(model.table(dates), days)
        return np.log(total), best, part / total, hits
    scores = []
    for row in days:
        strength, probabilities, hits = _posterior(model, row)
        leader = probabilities.argmax()
        scores.append((strength, leader, probabilities[leader], hits[leader]))
    return list(zip(*scores, strict=True))


def _posterior(model: DateModel, days: Ints) -> tuple[float, Floats, Ints]:
    log_parts, hits = model.log_parts(days)
    parts = np.exp(log_parts - log_parts.max())
    return float(log_parts.max() + np.log(parts.sum())), parts / parts.sum(), hits
