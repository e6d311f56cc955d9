"""Right truncation: the items that an export of finished ones left out, as rows that the fitting engine understands.

An item that had the chance P of being exported stands for S(limit) / P others like it, which were still running at
their limit (Turnbull's ghosts). With those added as censored rows, the ordinary estimates solve the equations of the
likelihood that is conditional on being exported.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.data.features import NO_LABEL
from baserate.priors.data.items import Items
from baserate.priors.data.observations import Observations, concatenate
from baserate.priors.families import get_family
from baserate.priors.models.fits import Fit, rank_fits

_FAMILIES = ("lognormal", "weibull", "loglogistic", "gamma")
_STRENGTH = 24.0
"""The families count as this many rows. They alone say how many totals lie beyond the longest limit."""
_ROWS_FOR_FAMILIES, _ROWS_FOR_CELLS = 4_000, 50_000
_CELLS, _ROUNDS = 200, 200
_MOST_OWN_GROUPS, _LEAST_IN_GROUP = 50, 10
_LEAST_CHANCE, _NEGLIGIBLE = 0.01, 1e-6

Distribution = Callable[[Floats], Floats]
"""The share of totals up to x."""


def with_unseen(items: Items) -> Items:
    """The items, followed by weighted stand-ins for those that their `limits` hid. With no limits, the same items."""
    if items.limits is None:
        return items
    data, done = items.observations, ~items.observations.censored
    # Where totals are rounded, so are the limits.
    limits = items.limits + (np.median((data.upper - data.lower)[done]) / 2 if done.any() else 0)
    limits = np.maximum(limits, np.where(done, data.upper, data.lower))
    whole = _distribution(data, limits)
    weight = _unseen_weights(whole, data, limits)
    if items.groups is not None:
        typical = np.median(data.lasted)
        for rank, rows in enumerate(sorted(items.groups.rows(), key=len, reverse=True)):
            group, own = data.take(rows), limits[rows]
            if rank < _MOST_OWN_GROUPS and len(rows) >= _LEAST_IN_GROUP:
                weight[rows] = _unseen_weights(_distribution(group, own), group, own)
            else:
                weight[rows] = _unseen_weights(whole, group, own, typical / max(np.median(group.lasted), 1e-300))
    rows = np.flatnonzero(weight > _NEGLIGIBLE)
    unseen = Observations(
        limits[rows], np.full(len(rows), np.inf), weight[rows], data.entry[rows], unseen=np.ones(len(rows), bool)
    )
    both = replace(items, limits=None, open_columns=None).take(np.append(np.arange(len(items)), rows))
    is_unseen = np.arange(len(both)) >= len(items)
    outcomes = both.outcomes and replace(both.outcomes, codes=np.where(is_unseen, NO_LABEL, both.outcomes.codes))
    completed = concatenate([data, unseen])
    return replace(both, observations=completed, withdrawn=completed.censored, outcomes=outcomes)


def unseen_variance(hazard: Floats, ended: Floats, at_risk: Floats, usual: Floats) -> Floats:
    """What stand-ins among the rows at risk add to the `usual` variance of the cumulative hazard at each knot.

    The whole is Lynden-Bell's for log F, which runs from the longest total down, with the share beyond that as
    uncertain as it is large. The real rows that could have ended by x, and did, number at risk * F / S.
    """
    last = int(np.flatnonzero(ended).max(initial=0)) + 1
    odds = np.expm1(np.minimum(hazard[: last + 1], 30))
    steps = ended[:last] / (at_risk[:last] * odds[:-1] + ended[:last] + _STRENGTH) ** 2
    beyond = int(np.flatnonzero(at_risk > 0).max(initial=0)) + 1
    of_log = np.append(np.cumsum(steps[::-1])[::-1], 0) + np.log(-np.expm1(-max(hazard[beyond], 1e-9))) ** 2
    variance = np.maximum.accumulate(np.minimum(odds**2 * of_log, hazard[: last + 1] ** 2) - usual[: last + 1])
    return np.append(variance, np.full(len(hazard) - last - 1, variance[-1]))


def _unseen_weights(share: Distribution, data: Observations, limits: Floats, stretch: float = 1.0) -> Floats:
    before, within = share(data.entry * stretch), share(limits * stretch)
    return data.weight * (1 - within) / np.maximum(within - before, _LEAST_CHANCE * (1 - before) + 1e-300)


def _thinned(data: Observations, limits: Floats, most: int) -> tuple[Observations, Floats]:
    """Whatever the order of the rows."""
    step = len(data) // most + 1
    rows = np.lexsort((limits, data.lasted))[step // 2 :: step]
    return data.take(rows), limits[rows]


def _distribution(data: Observations, limits: Floats) -> Distribution:
    """Efron and Petrosian's estimate on cells of equal counts, with the families as a Dirichlet prior."""
    smooth = _average_of_families(*_thinned(data, limits, _ROWS_FOR_FAMILIES))
    data, limits = _thinned(data, limits, _ROWS_FOR_CELLS)
    ends = smooth(np.where(data.censored, data.lower, data.upper))
    edges = np.unique([0, *np.quantile(ends, np.linspace(0, 1, _CELLS), method="lower"), smooth(limits).max(), 1])
    cells, prior = len(edges) - 1, np.diff(edges)
    ended = np.bincount(np.clip(np.searchsorted(edges, ends) - 1, 0, cells - 1), data.weight, cells)
    bounds = [np.modf(np.interp(smooth(x), edges, np.arange(cells + 1))) for x in (data.entry, limits)]
    places = [(part, whole.astype(np.intp)) for part, whole in bounds]
    mass = prior
    for _ in range(_ROUNDS):
        below, padded = np.append(0, np.cumsum(mass)), np.append(mass, 0)
        before, within = (below[cell] + part * padded[cell] for part, cell in places)
        stands_for = data.weight / np.maximum(within - before, 1e-12)
        entered, limited = (_weight_above(cell, part, stands_for, cells) for part, cell in places)
        earlier, mass = mass, (ended + _STRENGTH * prior) / (np.maximum(limited - entered, 0) + _STRENGTH)
        mass /= mass.sum()
        if np.abs(mass - earlier).sum() < 1e-6:
            break
    shares = np.minimum(np.append(0, np.cumsum(mass)), 1)
    return lambda x: np.interp(smooth(x), edges, shares)


def _weight_above(cell: np.ndarray, part: Floats, weight: Floats, cells: int) -> Floats:
    """By cell, the weight of the bounds that lie above it, and of those inside it for their part."""
    inside = np.bincount(cell, weight, cells + 1)
    return np.cumsum(inside[::-1], dtype=float)[::-1][1:] + np.bincount(cell, weight * part, cells + 1)[:-1]


def _average_of_families(data: Observations, limits: Floats) -> Distribution:
    ended = replace(data, upper=np.where(data.censored, data.lower, data.upper))
    ended = replace(ended, upper=np.maximum(ended.upper, 1e-9 * limits.max()))
    found = [_conditional_fit(fit, ended, limits) for fit in rank_fits(ended, _FAMILIES) if not fit.failure]
    if not found:
        longest = max(ended.upper.max(), 1e-300)
        return lambda x: np.minimum(x, longest) / longest
    scores = np.array([score for score, _ in found])
    weights = np.exp((scores - scores.max()) / 3)
    return lambda x: np.average([share(x) for _, share in found], axis=0, weights=weights)


def _conditional_fit(start: Fit, data: Observations, limits: Floats) -> tuple[float, Distribution]:
    """A family's likelihood given that each row ended within its limit, at its peak; and that distribution."""
    from scipy.optimize import minimize

    family = get_family(start.family)
    is_positive: Bools = np.array([not domain.holds(-1.0) for domain in family.domains.values()])
    exact, wide = data.take(data.lower == data.upper), data.take(data.lower < data.upper)

    def survival(x: Floats, working: Floats) -> Floats:
        return np.exp(family.log_survival(x, *np.where(is_positive, np.exp(working), working)))

    def loss(working: Floats) -> float:
        at_limit = survival(limits, working)
        likelihood = exact.weight @ family.log_density(exact.lower, *np.where(is_positive, np.exp(working), working))
        likelihood += wide.weight @ np.log(survival(wide.lower, working) - survival(wide.upper, working) + 1e-300)
        likelihood -= data.weight @ np.log(survival(data.entry, working) - at_limit + 1e-300)
        # In a very young log the likelihood can rise without end as all totals move beyond it.
        likelihood += np.log1p(-at_limit.min()) / 2
        return -float(likelihood) if np.isfinite(likelihood) else 1e300

    values = np.array(list(start.parameters.values()))
    with np.errstate(all="ignore"):
        first = np.where(is_positive, np.log(values), values)
        simplex = first + np.vstack([np.zeros(len(first)), 0.2 * np.eye(len(first))])
        options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-3}
        peak = minimize(loss, first, method="Nelder-Mead", options=options)
    return -peak.fun, lambda x: 1 - survival(x, peak.x)
