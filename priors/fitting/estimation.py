"""From a batch of rows to each group's parameters and standard errors, or the reason why it has none."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from baserate.priors.arrays import Floats, Ints
from baserate.priors.fitting.batch import Batch
from baserate.priors.fitting.family import Family
from baserate.priors.fitting.likelihood import Form
from baserate.priors.fitting.sample import StandardSample
from baserate.priors.fitting.search import maximise
from baserate.priors.fitting.search_result import SearchResult

Reasons = NDArray[np.object_]

# The failures that no family escapes.
CONSTANT = "all values are the same (constant), so they show no distribution"
ALL_CENSORED = "all rows are censored: none has finished"

_COMPLEX_STEP = 1e-30
_NO_MAXIMUM = "no finite maximum: "


@dataclass(frozen=True, eq=False)
class Estimates:
    """One row for each group. Where `failure` is not "", the figures are NaN."""

    parameters: Floats
    standard_errors: Floats
    correlations: Floats
    """Of the parameters' errors, as [group, parameter, parameter]."""
    log_likelihood: Floats
    failure: Reasons


@np.errstate(all="ignore")
def fit_batch(batch: Batch, family: Family) -> Estimates:
    """The maximum-likelihood fit of one family to each group of a batch.

    Overflow is expected while a search probes. What is not finite at its end is reported as a failure.
    """
    form = family.form
    failure = _obstacles(batch, form)
    shape = len(failure), len(form.parameters)
    parameters, errors, correlations, peak = (
        np.full(size, np.nan) for size in (shape, shape, (*shape, shape[1]), len(failure))
    )
    result = Estimates(parameters, errors, correlations, peak, failure)
    is_open = failure == ""
    if not is_open.any():
        return result
    batch = batch.summarised(form.two_points) if form.two_points else batch
    sample = (batch.tally if form.is_costly else batch).sample(form.logarithmic)
    if form.if_all_late and len(sample.entry):
        all_late = sample.entry.size > (1 - 1e-12) * (sample.finished + sample.running.size)
        _solve(family, form.if_all_late, sample, (is_open & all_late).nonzero()[0], result)
        is_open &= ~all_late
    _solve(family, form, sample, is_open.nonzero()[0], result)
    return result


def _solve(family: Family, form: Form, whole: StandardSample, groups: Ints, result: Estimates) -> None:
    if not len(groups):
        return
    sample = whole.take(groups)
    found = maximise(form, sample)
    parameters, errors, correlations = _natural(form, sample, found)
    result.failure[groups] = reasons = _verdicts(family, form, sample, found, parameters)
    worked = reasons == ""
    result.parameters[groups[worked]], result.standard_errors[groups[worked]] = parameters[worked], errors[worked]
    result.correlations[groups[worked]] = correlations[worked]
    result.log_likelihood[groups[worked]] = (found.value * sample.finished + sample.log_jacobian)[worked]


def _obstacles(batch: Batch, form: Form) -> Reasons:
    """For each group, why no maximum can exist, or "". Where several reasons hold, the last one here is given."""
    reasons = np.full(len(batch.finished), "", dtype=object)
    if form.fewest_values:
        is_thin = batch.tally.exact.counts + batch.tally.interval.counts < form.fewest_values
        reasons[is_thin] = f"too few rows: it needs {form.fewest_values} different finished values"
    highest_lower, lowest_upper, is_constant = batch.extremes
    if form.can_narrow:
        reasons[highest_lower <= lowest_upper] = _NO_MAXIMUM + "one value agrees with every row"
    if len(batch.entry):
        *reached, entered = (block.total(lambda chunk: chunk.values[0]) for block in batch.blocks)
        reasons[sum(reached) <= entered * (1 + 1e-14)] = _NO_MAXIMUM + "no row is known to have lasted past its entry"
    reasons[highest_lower == 0] = _NO_MAXIMUM + "every row is only known to be below a bound"
    reasons[is_constant] = CONSTANT
    reasons[batch.finished == 0] = ALL_CENSORED
    reasons[batch.finished + batch.running.size == 0] = "every row has a weight of 0 or is censored at 0"
    return reasons


def _natural(form: Form, sample: StandardSample, found: SearchResult) -> tuple[Floats, Floats, Floats]:
    """The natural parameters, and their standard errors and correlations by the delta method."""
    nudged = found.theta.T[:, None, :] + 1j * _COMPLEX_STEP * np.eye(len(form.parameters))[:, :, None]
    natural = np.array(
        form.natural(sample, *(form.reparameterise(*nudged).values if form.reparameterise else nudged))
    ).transpose(2, 0, 1)
    parameters = natural[:, :, 0].real
    # Dividing by the largest slope keeps the squares in range in any unit.
    slopes = natural.imag / _COMPLEX_STEP
    largest = np.abs(slopes).max(axis=2)
    slopes = np.ascontiguousarray(slopes / largest[:, :, None])
    covariance = slopes @ found.covariance @ slopes.mT / sample.finished[:, None, None]
    variances = np.diagonal(covariance, axis1=1, axis2=2)
    # A parameter on its bound has no standard error.
    errors = np.where(variances > 0, np.sqrt(variances), np.nan)
    return parameters, largest * errors, covariance / (errors[:, :, None] * errors[:, None, :])


def _verdicts(family: Family, form: Form, sample: StandardSample, found: SearchResult, parameters: Floats) -> Reasons:
    reasons = np.full(len(parameters), "", dtype=object)
    for (name, domain), values in zip(family.domains.items(), parameters.T, strict=True):
        is_subnormal = (values != 0) & (np.abs(values) < np.finfo(float).tiny)
        reasons[is_subnormal | ~domain.holds(values)] = f"its {name} is beyond the range of floating-point numbers"
    reasons[~found.is_peak] = _NO_MAXIMUM + "the likelihood levels off without a peak"
    reasons[found.is_unfinished] = "no finite maximum was found: the parameters were still drifting"
    for working, is_held in zip(form.parameters, found.is_held.T, strict=True):
        if working.at_bound:
            reasons[is_held] = _NO_MAXIMUM + working.at_bound
    if form.objection:
        reason, holds = form.objection
        reasons[holds(sample, *found.theta.T)] = reason
    reasons[found.value == -np.inf] = "some rows are too far out for this family to give them any probability"
    return reasons
