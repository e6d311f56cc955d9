"""How well each model predicts rows that it has not seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.checks.folds import make_folds, thinned
from baserate.priors.data.observations import Observations
from baserate.priors.data.timeline import Timeline
from baserate.priors.models.blend import family_curves
from baserate.priors.models.curve import Curve, cumulative
from baserate.priors.models.empirical import estimate
from baserate.priors.models.group_prior import Fitter, GroupPrior
from baserate.priors.models.model import ImproperError, Model, rise_of
from baserate.priors.models.parametric import GOTT
from baserate.priors.models.pooling import Pool
from baserate.priors.models.present import GroupTrend, at_present

LEAST_FINISHED = 10
_MOST_ROWS = 50_000
_QUANTILES = np.array([0.1, 0.5, 0.9])
_RISES = rise_of(_QUANTILES)
_T_SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_OUTCOMES = rise_of((np.arange(400) + 0.5) / 400)


@dataclass(frozen=True)
class Trial:
    train: Observations
    test: Observations
    pool: Pool | None
    """Learned from the same fold's training rows of all groups."""
    timeline: Timeline | None = None
    """The training rows in time, so that they are weighted as the served model's are."""
    trend: GroupTrend | None = None
    """Like `pool`."""


@dataclass(frozen=True)
class Splits:
    method: str
    trials: Mapping[str, list[Trial]]
    """By group."""


@dataclass(frozen=True)
class Score:
    model: str
    pinball_loss: float
    """On log totals, averaged over the quantiles 0.1, 0.5 and 0.9 and over five values of t."""
    coverage_80: float
    """Of the 80% intervals that could be checked; NaN where none could."""
    n_tested: float
    share_observed: float
    """The share of the intervals that could be checked: the test rows were watched for as long as their upper end."""


def plan_trials(fitter: Fitter, data: Observations, rows_of: Mapping[str, Ints], timeline: Timeline | None) -> Splits:
    """The training and test rows of the given groups. They depend on the rows' values, never on their order."""
    started = None if timeline is None else timeline.started
    kept = {name: thinned(data, rows, started, _MOST_ROWS // len(rows_of)) for name, rows in rows_of.items()}
    rows = np.concatenate(list(kept.values()))
    method, folds = make_folds(data.take(rows), timeline and timeline.take(rows), np.random.default_rng(0))
    ends = np.cumsum([len(group) for group in kept.values()])
    codes = np.searchsorted(ends, np.arange(len(rows)), side="right")
    trials: dict[str, list[Trial]] = {name: [] for name in kept}
    folds = [fold for fold in folds if fold.train.n]
    pools: list[Pool | None] = [None] * len(folds)
    trends: list[GroupTrend | None] = [None] * len(folds)
    if len(kept) > 1:
        wholes = fitter.parts([fold.train.tally() for fold in folds], pools)
        pools = [whole.pool(fold.train, codes) for whole, fold in zip(wholes, folds, strict=True)]
        trends = [
            GroupTrend.of(at_present(whole, fold.timeline, fitter.half_life), fold.timeline, codes, fitter.half_life)
            for whole, fold in zip(wholes, folds, strict=True)
        ]
    for fold, pool, trend in zip(folds, pools, trends, strict=True):
        for (name, group), end in zip(kept.items(), ends, strict=True):
            own = slice(end - len(group), end)
            train, test = (side.take(own) for side in (fold.train, fold.test))
            if test.n and train.n - train.n_censored >= LEAST_FINISHED / 2:
                dated = fold.timeline and fold.timeline.take(own).take(train.weight > 0)
                trials[name].append(Trial(train.tally(), test.tally(), pool, dated, trend))
    return Splits(method, trials)


def evaluate(fitter: Fitter, parts: Mapping[str, GroupPrior], plan: Splits, sampling: str) -> dict[str, list[Score]]:
    """Each planned group's scores, best first. A model that has no answer in some trial gets no score."""
    trials = [(name, trial) for name in parts for trial in plan.trials.get(name, [])]
    trained = fitter.parts([trial.train for _, trial in trials], [trial.pool for _, trial in trials])
    results: dict[str, list[tuple[GroupPrior, Observations]]] = defaultdict(list)
    for (name, trial), part in zip(trials, trained, strict=True):
        if part.served:
            # Where the served model weighs all history alike, that is the model to be scored.
            results[name].append((_at_cut(fitter, part, trial) if parts[name].recency else part, trial.test))
    return {name: _scores(parts[name], pairs, sampling) for name, pairs in results.items()}


def _at_cut(fitter: Fitter, part: GroupPrior, trial: Trial) -> GroupPrior:
    if trial.trend and trial.timeline:
        return trial.trend.follow([part], trial.pool, trial.timeline, [np.arange(len(trial.timeline.data))])[0]
    return at_present(part, trial.timeline, fitter.half_life)


def _scores(full: GroupPrior, pairs: Sequence[tuple[GroupPrior, Observations]], sampling: str) -> list[Score]:
    assert full.unweighted and full.observations
    if full.observations.n - full.observations.n_censored < LEAST_FINISHED and not full.observations.population:
        return []
    curve = full.unweighted.curve
    t = curve.predict(0, _T_SHARES * curve.chance_by(0, full.seen[1] * (1 + 1e-9)))[0]
    results, weights = defaultdict(list), []
    for models, (_, test) in zip(_models([trained for trained, _ in pairs]), pairs, strict=True):
        beyond = np.where(test.censored, test.lower, test.upper)[:, None] >= t
        weights.append(test.weight @ beyond)
        truth, horizon = _truth(test, curve)
        cap = min(horizon, curve.knots[-1])
        try:
            outcomes = truth.total(t, _OUTCOMES, sampling)
        except ImproperError:
            return []
        models = {name: model for name, model in models.items() if sampling == "survival" or not model.endless}
        predicted = np.array([model.total(t, _RISES, sampling) for model in models.values()])
        for name, judged in zip(models, _judge(predicted, outcomes, horizon, cap), strict=True):
            results[name].append(judged)
    if not np.any(weights):
        return []
    tested = sum(test.n for _, test in pairs)
    scores = []
    weight = np.concatenate(weights)
    for name, of_trials in results.items():
        if len(of_trials) == len(pairs):
            loss, covered, checked = np.average(np.concatenate(of_trials), axis=0, weights=weight).tolist()
            scores.append(Score(name, loss, covered / checked if checked else np.nan, tested, checked))
    return sorted(scores, key=lambda score: score.pinball_loss)


def _truth(test: Observations, tail: Curve) -> tuple[Curve, float]:
    """The test rows' own distribution, and how far it is known.

    No score looks past that horizon. `tail` only gives the totals beyond it their weight under the uniform rule.
    """
    last = float(np.where(test.censored, test.lower, test.upper).max(initial=tail.knots[0]))
    known = Curve(tail.knots[:1], np.zeros(1)) if test.censored.all() else estimate(test).curve
    if last > known.knots[-1]:
        known = Curve(np.append(known.knots, last), np.append(known.hazard, known.hazard[-1]))
    is_open = (test.censored & (test.lower >= last)).any()
    return known.continued_by(tail), last if is_open else np.inf


def _models(trained: Sequence[GroupPrior]) -> list[dict[str, Model]]:
    """Each trial's models, by name."""
    fits = [
        [(fit, part.served.curve.knots) for fit in part.fits if part.served and not fit.failure] for part in trained
    ]
    curves = iter(family_curves([pair for pairs in fits for pair in pairs]))
    return [
        {"best": part.model("best"), "empirical": part.model("empirical"), "gott": GOTT}
        | {fit.family: next(curves) for fit, _ in pairs}
        for part, pairs in zip(trained, fits, strict=True)
    ]


def _judge(predicted: Floats, outcomes: Floats, horizon: float, cap: float) -> Floats:
    """For each model and t: the loss, the share covered or 0, and whether the interval ends soon enough to be checked.

    `predicted` is [model, t, quantile], and `outcomes` has a rising row of equally likely totals for each t. Totals are
    cut at the horizon, which keeps the loss proper under censoring.
    """
    logs, guesses = np.log(np.minimum(outcomes, cap)), np.log(np.minimum(predicted, cap))
    low, high = predicted[..., 0], predicted[..., -1]
    below, covered = np.empty(predicted.shape, np.intp), np.empty(low.shape)
    for at, totals in enumerate(outcomes):
        below[:, at] = logs[at].searchsorted(guesses[:, at])
        covered[:, at] = totals.searchsorted(high[:, at] * (1 + 1e-9), "right") - totals.searchsorted(
            low[:, at] * (1 - 1e-9)
        )
    sums, count = cumulative(logs), outcomes.shape[1]
    overshoot = below * guesses - sums[np.arange(len(sums))[:, None], below]
    loss = (_QUANTILES * (sums[:, -1:] - count * guesses) + overshoot).mean(axis=-1) / count
    # An interval that ends in "never" holds every total past its lower end, whatever happens later.
    checked = np.where(np.isinf(high), low, high) * (1 + 1e-9) < horizon
    return np.stack([np.maximum(loss, 0), covered / count * checked, checked], axis=-1)
