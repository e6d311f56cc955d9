"""The one likelihood: log f for exact rows, log P for intervals, log S for running rows, less log S at entry."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from baserate.priors import jets
from baserate.priors.arrays import Floats
from baserate.priors.batch import Sample
from baserate.priors.families.family import At

if TYPE_CHECKING:
    from baserate.priors.families.family import Form


def log_likelihood(form: Form, sample: Sample, theta: Floats) -> Floats:
    """Each group's jet, [group, jet row], at theta, [group, parameter]. It is per finished item, so about 1 in size."""
    size = theta.shape[1]
    inner = theta.T if form.basis is None else (theta[:, None, :] * form.basis).sum(axis=2).T
    density, survival, interval = form.terms
    totals = np.zeros((jets.height(size), len(sample)))
    if len(sample.entry):
        sample.entry.add_to(totals, lambda chunk: survival(chunk.values[0], At(inner, sample, chunk)))
        totals *= -1
    sample.running.add_to(totals, lambda chunk: survival(chunk.values[0], At(inner, sample, chunk)))
    sample.exact.add_to(totals, lambda chunk: density(chunk.values[0], At(inner, sample, chunk)))
    sample.interval.add_to(totals, lambda chunk: interval(chunk.values, At(inner, sample, chunk)))
    jet = (totals / sample.finished).T
    if form.basis is not None:
        rows = jets.hessian_rows(size)
        jet[:, 1 : size + 1] = (jet[:, 1 : size + 1, None] * form.basis).sum(axis=1)
        jet[:, rows] = form.basis.T @ np.ascontiguousarray(jet[:, rows]) @ form.basis
    return jet
