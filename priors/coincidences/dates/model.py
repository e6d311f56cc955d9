"""Each filter's part in the Bayes factor (Eqs. 8 to 10).

A date comes from the filter with probability alpha, and otherwise from the whole year. If chance gives the filter the
probability q, and h of the n dates hit it, expanding (1 - alpha + alpha / q)^h integrates alpha ~ Beta(r, s) exactly:

    likelihood ratio = sum over j from 0 to h of  C(h, j) q^-j Beta(r + j, s + n - j) / Beta(r, s)
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gammaln

from baserate.priors.arrays import Floats, Ints
from baserate.priors.coincidences.checks import RowError, beta_parameters, numbers
from baserate.priors.coincidences.dates.filters import FILTERS, paper_weights, sum_within_filters
from baserate.priors.coincidences.dates.year import DAYS, name_of
from baserate.priors.errors import InputError, unknown_name

ABLATIONS = ("without-sizes", "uniform-prior", "unit-weights")
"""Figure 9: every filter counts as one day in size; every filter is equally probable; both."""
_LOG_OF_LARGEST_FLOAT = 650


class DateModel:
    def __init__(self, alpha: Sequence[float], base_rate: ArrayLike | None, ablation: str | None) -> None:
        if ablation is not None and ablation not in ABLATIONS:
            raise unknown_name("ablation", ablation, ABLATIONS)
        self._alpha = beta_parameters(alpha, "alpha")
        self._by_day = np.ones(DAYS) if base_rate is None else _checked(base_rate)
        chance = sum_within_filters(self._by_day) / self._by_day.sum()
        # A filter that holds only impossible days can produce no date, so it is no hypothesis.
        possible = chance > 0
        weights = possible * (1.0 if ablation in ("uniform-prior", "unit-weights") else paper_weights())
        self._log_weights = np.log(weights / weights.sum(), where=possible, out=np.full(FILTERS, -np.inf))
        sized = possible & (ablation not in ("without-sizes", "unit-weights"))
        self._log_chances, self._size_class = np.unique(np.log(np.where(sized, chance, 1 / DAYS)), return_inverse=True)

    def check(self, days: Ints) -> None:
        impossible = np.flatnonzero(self._by_day[days] == 0)
        if impossible.size:
            raise RowError(
                int(impossible[0]),
                f"the base rate has no count for {name_of(days[impossible[0]])}, so chance could never give this date. "
                "Use a base rate that covers it.",
            )

    def log_parts(self, days: Ints) -> tuple[Floats, Ints]:
        """The log of each filter's weight times its likelihood ratio, and its number of hits."""
        hits = sum_within_filters(np.bincount(days, minlength=DAYS).astype(float)).astype(np.intp)
        classes = len(self._log_chances)
        kinds, kind_of = np.unique(hits * classes + self._size_class, return_inverse=True)
        return self._log_weights + self._log_ratios(len(days), *np.divmod(kinds, classes))[kind_of], hits

    def can_tabulate(self, dates: int) -> bool:
        return -dates * self._log_chances[0] < _LOG_OF_LARGEST_FLOAT

    def table(self, dates: int) -> Floats:
        """Weight times likelihood ratio as [hits, filter], for any case of this many dates."""
        classes = len(self._log_chances)
        log_ratios = self._log_ratios(dates, *np.divmod(np.arange((dates + 1) * classes), classes))
        return np.exp(log_ratios).reshape(-1, classes)[:, self._size_class] * np.exp(self._log_weights)

    def _log_ratios(self, dates: int, hits: Ints, size_class: Ints) -> Floats:
        """`hits` is in ascending order."""
        r, s = self._alpha
        j = np.arange(hits[-1] + 1.0)
        log_factorial = gammaln(j + 1)
        by_j = betaln(r + j, s + dates - j) - betaln(r, s) - log_factorial
        log_ratios = np.empty(len(hits))
        counts, firsts = np.unique(hits, return_index=True)
        for h, first, last in zip(counts, firsts, [*firsts[1:], len(hits)], strict=True):
            terms = np.outer(-self._log_chances[size_class[first:last]], j[: h + 1])
            terms += by_j[: h + 1] - log_factorial[h::-1]
            peak = terms.max(axis=1)
            terms -= peak[:, None]
            total = np.exp(terms, where=terms > -50, out=np.zeros_like(terms)).sum(axis=1)
            log_ratios[first:last] = log_factorial[h] + peak + np.log(total)
        return log_ratios


def _checked(base_rate: ArrayLike) -> Floats:
    by_day = numbers(base_rate, "base rates")
    if by_day.shape != (DAYS,) or not (by_day >= 0).all() or not 0 < by_day.sum() < math.inf:
        raise InputError("A base rate is 365 frequencies, none negative and not all 0. day_frequencies() makes one.")
    return by_day
