"""The one optimiser: Newton's method within bounds, for many groups at once, each on a path of its own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from baserate.priors import jets
from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.likelihood import Form, log_likelihood
from baserate.priors.sample import Sample

_MOST_STEPS = 120
# Gains are in log-likelihood per finished item; curvatures and steps are relative to the size of each parameter.
_SMALL_GAIN = 1e-9
_NOISE = 1e-11
_WELL_CURVED = 1e-3
_FLAT = 1e-9
_LONGEST_STEP = 2.0


@dataclass(eq=False)
class Summit:
    """Where each group's search ended. `is_peak` is false if the likelihood was flat there, or still rising."""

    theta: Floats
    value: Floats
    covariance: Floats
    is_peak: Bools
    is_held: Bools
    """[group, parameter]: whether a bound stopped it."""

    @classmethod
    def nowhere(cls, groups: int, size: int) -> Summit:
        theta, covariance = np.full((groups, size), np.nan), np.zeros((groups, size, size))
        return cls(theta, np.full(groups, -np.inf), covariance, np.zeros(groups, bool), np.zeros((groups, size), bool))

    def take(self, groups: Ints | Bools) -> Summit:
        return Summit(*(column[groups] for column in vars(self).values()))

    def put(self, groups: Ints, other: Summit) -> None:
        for name, column in vars(self).items():
            column[groups] = getattr(other, name)

    def keep_better(self, groups: Ints, other: Summit) -> None:
        """A peak gives way only to what is higher by more than rounding."""
        margin = 1e-9 * (self.is_peak[groups] * 1.0 - other.is_peak)
        is_better = other.value > self.value[groups] + margin
        self.put(groups[is_better], other.take(is_better))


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
    """Where the likelihood curves upwards the step still goes uphill, by the size of the curvature."""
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


def climb(form: Form, sample: Sample, start: Floats, low: Floats, high: Floats) -> Summit:
    """Goes uphill from `start` within the bounds, all [group, parameter]."""
    summit = Summit.nowhere(*start.shape)
    is_scale = np.array([axis.is_scale for axis in form.axes])
    least_unit = 1.0 - is_scale
    theta = np.minimum(np.maximum(start, low), high)
    jet = log_likelihood(form, sample, theta)
    is_open = np.isfinite(jet).all(axis=1)
    jet[~is_open], theta[~is_open] = 0, 1
    groups, reach, calm = np.arange(len(theta)), np.full(len(theta), _LONGEST_STEP), np.zeros(len(theta), int)
    for steps in range(_MOST_STEPS + 1):
        step = _bounded_step(jet, theta, np.maximum(np.abs(theta), least_unit), low, high)
        trial, length = _advance(theta, step, reach, is_scale, low, high)
        # Beside a ridge the curvature is as small as the gradient, so a weak one is trusted only once it has settled.
        calm = (calm + 1) * (step.gain < _NOISE)
        ends = is_open & (
            ((step.gain < _SMALL_GAIN) & (step.curvatures[:, 0] > _WELL_CURVED)) | (calm > 2) | (reach < 1e-9)
        )
        ends = is_open if steps == _MOST_STEPS else ends
        if ends.any():
            summit.put(groups[ends], _summit(trial[ends], jet[ends, 0], _Step(*(column[ends] for column in step))))
            is_open = is_open & ~ends
        remaining = np.count_nonzero(is_open)
        if not remaining:
            break
        if remaining < 0.8 * len(groups):
            sample = sample.take(is_open.nonzero()[0])
            state = groups, theta, jet, trial, length, reach, calm, low, high, is_open
            groups, theta, jet, trial, length, reach, calm, low, high, is_open = (part[is_open] for part in state)
        tried = log_likelihood(form, sample, trial)
        is_better = np.isfinite(tried).all(axis=1) & (tried[:, 0] >= jet[:, 0] - _NOISE)
        theta, jet = np.where(is_better[:, None], trial, theta), np.where(is_better[:, None], tried, jet)
        reach = np.where(is_better, np.minimum(2 * reach, _LONGEST_STEP), length / 3)
    return summit


def _summit(theta: Floats, value: Floats, step: _Step) -> Summit:
    is_peak = (step.curvatures[:, 0] > _FLAT) & (step.length < 1e-3) & (step.gain < 1e-7)
    scaled = step.directions / step.curvatures[:, None, :]
    covariance = (scaled[:, :, None, :] * step.directions[:, None, :, :]).sum(axis=3)
    return Summit(theta, value + step.gain * is_peak, covariance, is_peak, step.is_held)
