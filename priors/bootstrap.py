"""Percentile intervals of a family's parameters, from resamples that are fitted as the groups of one batch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.groups import Groups
from baserate.priors.data.observations import Observations
from baserate.priors.errors import InputError
from baserate.priors.families import Family, get_family
from baserate.priors.fitting.batch import Batch
from baserate.priors.fitting.estimation import fit_batch

MOST_RESAMPLES = 100_000
_ROWS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """`parameters` is [resample, parameter], for the resamples that have a fit; `failed` counts the others."""

    intervals: dict[str, tuple[float, float]]
    parameters: Floats
    failed: int


def bootstrap_fit(
    data: Observations, family: str | Family, resamples: int = 1000, *, level: float = 0.95, seed: int = 0
) -> Bootstrap:
    """Percentile intervals for a family's parameters. They are NaN if most resamples have no fit.

    Args:
        data: The totals. Items are resampled, so a row of weight 50 counts as 50 rows.
        family: A name in FAMILIES, or `<name>_cure`.
        resamples: How many resamples to fit.
        level: The share of the resamples that an interval holds.
        seed: The same seed gives the same intervals.

    >>> low, high = bootstrap_fit(Observations.from_values(range(1, 100)), "exponential").intervals["scale"]
    >>> 43 < low < 50 < high < 57
    True
    """
    if data.population:
        raise InputError("These rows are a whole population, so they have no sampling error to bootstrap.")
    if data.unseen is not None:
        raise InputError(
            "The export holds finished items only, and resamples would treat the missing ones as known. "
            "Leave out --bootstrap: the standard errors allow for them."
        )
    if not 1 <= resamples <= MOST_RESAMPLES:
        raise InputError(f"The number of resamples must be from 1 to {MOST_RESAMPLES:,}, not {resamples:,}.")
    if not 0 < level < 1:
        raise InputError(f"The level must be between 0 and 1, such as 0.95, not {level}.")
    family, rows = get_family(family), data.tally()
    fitted = [
        fit_batch(_batch(rows, counts), family) for counts in _draws(rows, resamples, np.random.default_rng(seed))
    ]
    parameters = np.concatenate([part.parameters[part.failure == ""] for part in fitted])
    ends = np.full((2, len(family.parameters)), np.nan)
    if 2 * len(parameters) > resamples:
        ends = np.quantile(parameters, [(1 - level) / 2, (1 + level) / 2], axis=0)
    intervals = dict(zip(family.parameters, zip(*ends.tolist(), strict=True), strict=True))
    return Bootstrap(intervals, parameters, resamples - len(parameters))


def _draws(rows: Observations, resamples: int, random: np.random.Generator) -> Iterator[Ints]:
    """How often each row is drawn, [resample, row], a few resamples at a time."""
    size, at_once = max(round(min(rows.mass, 1e18)), 1), max(_ROWS_AT_ONCE // len(rows), 1)
    # Picking items one by one is several times quicker than a multinomial draw, unless rows hold many items.
    by_item = size <= 4 * len(rows) and (rows.weight % 1 == 0).all()
    for done in range(0, resamples, at_once):
        count = min(at_once, resamples - done)
        if by_item:
            picks = np.arange(len(rows)).repeat(rows.weight.astype(np.intp))[random.integers(size, size=(count, size))]
            picks += len(rows) * np.arange(count)[:, None]
            yield np.bincount(picks.ravel(), minlength=count * len(rows)).reshape(count, -1)
        else:
            yield random.multinomial(size, rows.weight / rows.mass, size=count)


def _batch(rows: Observations, counts: Ints) -> Batch:
    resample, row = counts.nonzero()
    drawn = Observations(rows.lower[row], rows.upper[row], counts[resample, row].astype(float), rows.entry[row])
    return Batch.of(drawn, Groups(resample, tuple(range(len(counts)))))
