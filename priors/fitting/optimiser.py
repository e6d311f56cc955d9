"""The one optimiser: Newton's method within bounds, for many groups at once, each on a path of its own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.fitting import jets
from baserate.priors.fitting.likelihood import Form, log_likelihood
from baserate.priors.fitting.sample import StandardSample
from baserate.priors.fitting.search_result import SearchResult

_MOST_STEPS = 120
# Gains are in log-likelihood per finished item; curvatures and steps are relative to the size of each parameter.
_SMALL_GAIN = 1e-9
_NOISE = 1e-11
_WELL_CURVED = 1e-3
_FLAT = 1e-9
_LONGEST_STEP = 2.0


class _Step(NamedTuple):
    move: Floats
    gain: Floats
    length: Floats
    curvatures: Floats
    directions: Floats
    is_held: Bools


def _bounded_step(jet: Floats, theta: Floats, unit: Floats, low: Floats, high: Floats) -> _Step:
    """Holds a parameter on its bound if the gradient, or else the step of all together, would carry it out."""
    at_low, at_high = theta <= low, theta >= high
    if not (is_held := at_low | at_high).any():
        return _newton_step(jet, unit, is_held)
    gradient = jet[:, 1 : theta.shape[1] + 1]
    step = _newton_step(jet, unit, (at_low & (gradient <= 0)) | (at_high & (gradient >= 0)))
    leaves = (at_low & (step.move < 0)) | (at_high & (step.move > 0))
    if (again := leaves.any(axis=1)).any():
        redone = _newton_step(jet[again], unit[again], (step.is_held | leaves)[again])
        for column, new in zip(step, redone, strict=True):
            column[again] = new
    return step


def _newton_step(jet: Floats, unit: Floats, is_held: Bools) -> _Step:
    """Newton's step in the parameters that are not held. It goes uphill even where the likelihood curves upwards."""
    size = unit.shape[1]
    gradient = jet[:, 1 : size + 1]
    free = unit * ~is_held
    information = jet[:, jets.hessian_rows(size)] * (free[:, :, None] * -free[:, None, :])
    if is_held.any():
        information += is_held[:, :, None] * np.eye(size)
    curvatures, directions = np.linalg.eigh(information)
    directions *= free[:, :, None]
    slopes = (directions * gradient[:, :, None]).sum(axis=1)
    amounts = slopes / np.maximum(np.abs(curvatures), 1e-14)
    move = (directions * amounts[:, None, :]).sum(axis=2)
    return _Step(
        move, (slopes * amounts).sum(axis=1) / 2, np.abs(move / unit).max(axis=1), curvatures, directions, is_held
    )


def _advance(
    theta: Floats, step: _Step, reach: Floats, is_scale: Bools, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """As much of the step as stays within `reach`, the bounds and, for a scale, a tenth of its size."""
    wall = np.where(step.move < 0, np.where(is_scale, theta / 10, low), high)
    room = (wall - theta) / step.move
    fraction = np.minimum(np.where(room > 0, room * (1 + 1e-12), 1).min(axis=1), np.minimum(reach / step.length, 1))
    return np.minimum(np.maximum(theta + fraction[:, None] * step.move, low), high), fraction * step.length


@dataclass(eq=False)
class _Climbers:
    """The state of each group's search. Finished groups are dropped only once that saves more time than it costs."""

    groups: Ints
    theta: Floats
    jet: Floats
    low: Floats
    high: Floats
    is_open: Bools
    reach: Floats
    calm_steps: Floats
    last_curvature: Floats

    def judge(self, step: _Step) -> tuple[Bools, Bools]:
        """Which have ended, and which are at a peak."""
        weakest = step.curvatures[:, 0]
        # A step this small is refused only when rounding hides the gain.
        enough = np.where(self.reach < step.length, 100 * _SMALL_GAIN, _SMALL_GAIN)
        is_peak = (step.gain < enough) & (weakest > _WELL_CURVED)
        if is_peak.all():
            return is_peak, is_peak
        # Beside a ridge or on a slope that levels off, the curvature shrinks with the gradient. At a peak it settles.
        is_settled = (np.abs(weakest - self.last_curvature) < 0.02 * weakest) & (weakest > _FLAT) & (step.length < 1e-3)
        is_calm, is_stuck = step.gain < _NOISE, self.reach < 1e-9
        self.calm_steps, self.last_curvature = (self.calm_steps + 1) * is_calm, weakest
        is_peak |= is_settled & ((self.calm_steps > 1) | (is_stuck & (step.gain < enough)))
        return is_peak | is_stuck | (is_calm & (weakest < _FLAT)) | (self.calm_steps > 4), is_peak

    def consider(self, theta: Floats, jet: Floats, length: Floats) -> None:
        """Moves to the trial point where it is no lower; elsewhere the next step is shorter."""
        is_better = np.isfinite(jet.sum(axis=1)) & (jet[:, 0] >= self.jet[:, 0] - _NOISE)
        np.copyto(self.theta, theta, where=is_better[:, None])
        np.copyto(self.jet, jet, where=is_better[:, None])
        self.reach = np.where(is_better, np.minimum(2 * self.reach, _LONGEST_STEP), length / 3)


def climb(form: Form, sample: StandardSample, start: Floats, low: Floats, high: Floats) -> SearchResult:
    """Goes uphill from `start` within the bounds, all [group, parameter]."""
    found, zeros = SearchResult.nowhere(*start.shape), np.zeros(len(start))
    is_scale = np.array([working.is_scale for working in form.parameters])
    theta = np.minimum(np.maximum(start, low), high)
    jet = log_likelihood(form, sample, theta)
    is_open = np.isfinite(jet.sum(axis=1))
    jet[~is_open], theta[~is_open] = 0, 1
    now = _Climbers(np.arange(len(start)), theta, jet, low, high, is_open, zeros + _LONGEST_STEP, zeros, zeros)
    for steps_left in reversed(range(_MOST_STEPS)):
        step = _bounded_step(now.jet, now.theta, np.maximum(np.abs(now.theta), ~is_scale), now.low, now.high)
        trial, length = _advance(now.theta, step, now.reach, is_scale, now.low, now.high)
        has_ended, is_peak = now.judge(step)
        if (ends := now.is_open & (has_ended | (steps_left == 0))).any():
            found.put(now.groups[ends], _result(trial, now.jet[:, 0], step, is_peak, has_ended, ends))
            now.is_open = now.is_open & ~ends
        staying = now.is_open.nonzero()[0]
        if not len(staying):
            break
        if len(staying) < 0.8 * len(now.groups):
            now = _Climbers(*(column[staying] for column in vars(now).values()))
            sample, trial, length = sample.take(staying), trial[staying], length[staying]
        now.consider(trial, log_likelihood(form, sample, trial), length)
    return found


def _result(theta: Floats, value: Floats, step: _Step, is_peak: Bools, has_ended: Bools, chosen: Bools) -> SearchResult:
    """The chosen groups' results. At a peak the last step is taken without a further pass over the rows."""
    directions = step.directions[chosen]
    covariance = (directions / step.curvatures[chosen, None, :]) @ directions.mT
    value = np.where(is_peak, value + step.gain, value)
    return SearchResult(
        theta[chosen], value[chosen], covariance, is_peak[chosen], ~has_ended[chosen], step.is_held[chosen]
    )
