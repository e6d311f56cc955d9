"""How well curves forecast items that they were not fitted to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import Observations
from baserate.priors.models.curve import ATOM, Curve
from baserate.priors.models.features.ensemble import Ensemble, mixture
from baserate.priors.models.features.model import Gain
from baserate.priors.models.features.sample import Sample

_BINS = 12
_HEAD_START = 8.0
"""Each candidate counts as having won this many items, which steadies the weights of a small sample."""
_PLAIN_HEAD_START = 1.0
_QUANTILES = np.array([0.1, 0.5, 0.9])


@dataclass(frozen=True, eq=False)
class Verdict:
    """The best mixture of some candidates, and what it said of each held-out item."""

    data: Observations
    weights: Floats
    curve: Curve
    chances: Floats

    @classmethod
    def of(cls, sample: Sample, by_fold: Sequence[Ensemble]) -> Verdict:
        rows, found = sample.judged, []
        for ensemble, held in zip(by_fold, rows, strict=True):
            values = sample.values_of(held)
            found.append(ensemble.candidates(values, ensemble.place(values)))
        data, hazards = (
            sample.data.take(np.concatenate(rows)),
            [np.concatenate(each) for each in zip(*found, strict=True)],
        )
        knots, endless = ensemble.plain.knots, ensemble.plain.endless
        weights = _weights(data, [Curve(knots, hazard) for hazard in hazards])
        curve = Curve(knots, mixture(hazards, weights), endless)
        return cls(data, weights, curve, _chances(data, curve))

    def gain_over(self, rival: Curve) -> Gain:
        """`rival` is one curve for all items, or one for each of the same items."""
        data, gains = self.data, np.log(self.chances / _chances(self.data, rival))
        # A total that is not known exactly is drawn from the two models by turns, so that neither is flattered.
        draws = np.random.default_rng(0).random(len(data))
        drawn, other = (_totals(data, curve, draws) for curve in (self.curve, rival))
        totals, horizon = np.where(np.arange(len(data)) % 2, drawn, other), data.lower.max()
        own, other = (curve.predict(data.entry, _QUANTILES) for curve in (self.curve, rival))
        errors = np.log(np.minimum(totals, horizon))[:, None] - np.log(np.minimum([own, other], horizon))
        losses = np.maximum(_QUANTILES * errors, (_QUANTILES - 1) * errors).mean(axis=(1, 2))
        covered = np.mean((own[:, 0] <= drawn * ATOM**2) & (drawn <= own[:, 2] * ATOM**2))
        saved = 1 - losses[0] / losses[1] if losses[1] else 0.0
        return Gain(
            len(data), float(saved), float(covered), float(gains.mean()), float(gains.std() / np.sqrt(len(data)))
        )


def _totals(data: Observations, curve: Curve, draws: Floats) -> Floats:
    rise = -np.log1p(draws * np.expm1(curve.hazard_at(data.lower) - curve.hazard_at(data.upper)))
    return np.minimum(curve.total(data.lower, rise[:, None], "survival")[:, 0], data.upper)


def _widened(data: Observations) -> tuple[Floats, Floats]:
    """The bounds of each ending's bin. Coarse bins reward what moves a quantile: only a large heap is a bin."""
    edges = np.array([0, *np.quantile(data.upper[~data.censored], np.arange(1, _BINS) / _BINS, method="lower"), np.inf])
    exact = data.lower[data.lower == data.upper]
    heaps = [edge for edge in edges if np.sum(exact == edge) > max(len(data) / _BINS / 2, 1)]
    edges = np.union1d(edges, np.multiply(heaps, ATOM))
    lower = np.maximum(edges[np.searchsorted(edges, data.lower, side="right") - 1], data.entry)
    last = np.searchsorted(edges, np.where(data.lower == data.upper, data.upper * ATOM, data.upper))
    return np.where(data.censored, data.lower, lower), edges[last]


def _masses(data: Observations, curve: Curve) -> tuple[Floats, Floats]:
    """The chance of what was seen of each item, and of its lasting until it entered."""
    lower, upper = _widened(data)
    beyond = np.where(np.isinf(upper), 0, np.exp(-curve.hazard_at(upper)))
    return np.maximum(np.exp(-curve.hazard_at(lower)) - beyond, 1e-12), np.exp(-curve.hazard_at(data.entry)) + 1e-12


def _chances(data: Observations, curve: Curve) -> Floats:
    return np.divide(*_masses(data, curve))


def _weights(data: Observations, candidates: list[Curve]) -> Floats:
    """By expectation and maximisation, in which an item that entered late stands for those like it that never did."""
    seen, entered = np.swapaxes([_masses(data, curve) for curve in candidates], 0, 1)
    head_start = np.array([_PLAIN_HEAD_START, *[_HEAD_START] * (len(candidates) - 1)])
    weights = head_start / head_start.sum()
    for _ in range(100):
        weights = weights * (seen @ (1 / (weights @ seen)) + (1 - entered) @ (1 / (weights @ entered))) + head_start
        weights /= weights.sum()
    return weights
