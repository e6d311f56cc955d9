"""From items to a feature model, or to none where the features do not help."""

from __future__ import annotations

from dataclasses import replace
from math import inf

import numpy as np

from baserate.priors.data.items import Items
from baserate.priors.data.timeline import Timeline
from baserate.priors.models.curve import ATOM
from baserate.priors.models.endings import Endings
from baserate.priors.models.features.candidates import choose_knots, fit_candidates
from baserate.priors.models.features.donors import Background
from baserate.priors.models.features.judging import Verdict
from baserate.priors.models.features.model import FeatureModel
from baserate.priors.models.features.regression import relative_doubt
from baserate.priors.models.features.sample import Sample
from baserate.priors.models.features.terms import GROUP
from baserate.priors.models.features.trend import recency_of, recent_weights
from baserate.priors.models.features.truncation import completed
from baserate.priors.models.features.ways import fit_ways
from baserate.priors.models.group_prior import GroupPrior
from baserate.priors.threads import one_blas_thread

LEAST_FINISHED = 25
_CLEAR_GAIN, _LIKELY_GAIN = 1.25, 0.25
"""Of log-likelihood, in standard errors. The lesser one does where the pinball loss bears it out."""
_LEAST_SAVED = 0.01
_FITTED = 1.0
"""The log-likelihood that choosing the weights and shapes on the held-out items gains by itself."""
_BACKGROUND = 2000


@one_blas_thread()  # Again, for the BLAS that SciPy has brought by now.
def learn(
    items: Items, whole: GroupPrior, half_life: float | None, endings: Endings | None, *, must_win: bool = True
) -> FeatureModel | None:
    """The model of the items' features, if on held-out items it clearly beats the prior without them.

    An item's group is one more feature, and the others must then beat a model of the group alone.
    """
    data, history = items.observations, whole.unweighted
    if history is None or data.population or data.n - data.n_censored < LEAST_FINISHED:
        return None
    sample = Sample.of(items) if items.limits is None else completed(items, items.limits, history.curve)
    follows_time = sample.started is not None and half_life != inf
    if follows_time and whole.recency:
        sample = replace(sample, weight=recent_weights(len(sample)))
    knots = choose_knots(history.curve, sample.data)
    ensemble, by_fold = fit_candidates(sample, history.curve, knots)
    verdict, rival = Verdict.of(sample, by_fold), ensemble.plain
    if items.groups:
        place = [term.name for term in sample.terms].index(GROUP)
        alone = replace(sample, terms=(sample.terms[place],), values=(sample.values[place],))
        rival = Verdict.of(alone, fit_candidates(alone, history.curve, knots)[1]).curve
    gain = verdict.gain_over(rival)
    needed = _LIKELY_GAIN if gain.loss_saved > _LEAST_SAVED else _CLEAR_GAIN
    if must_win and not gain.log_likelihood - _FITTED / gain.items > needed * gain.standard_error:
        return None
    rows = np.linspace(0, len(sample) - 1, min(len(sample), _BACKGROUND)).astype(np.intp)
    background = Background(len(rows), tuple(column.ravel() for column in sample.values_of(rows)))
    share_seen = history.curve.chance_by(0, whole.seen[1] * ATOM).item()
    usual_doubt = 2 * float(np.quantile(relative_doubt(ensemble.place(background.values)), 0.9))
    model = FeatureModel(ensemble, verdict.weights, history.variance[knots], background, gain, share_seen, usual_doubt)
    if items.outcomes and endings:
        model = replace(model, ways=fit_ways(sample, items.outcomes.take(sample.rows), endings))
    if not follows_time or sample.started is None or not (timeline := Timeline.of(items)):
        return model
    shows_open = timeline.shows_open or items.limits is not None
    timeline = replace(timeline, data=sample.data, started=sample.started, shows_open=shows_open)
    return replace(model, recency=recency_of(model, sample, timeline, half_life))
