"""From a prior to the tables of a version, in batches of groups that can run on other machines."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pyarrow as pa

from baserate.flows.steps.runner import Runner
from baserate.priors.arrays import Ints
from baserate.priors.building import DeferredGroups
from baserate.priors.checks.backtesting import backtest_of
from baserate.priors.checks.evaluation import Splits, evaluate, plan_trials
from baserate.priors.data.items import Items
from baserate.priors.data.timeline import Timeline
from baserate.priors.models.endings import Endings
from baserate.priors.models.grid import prediction_functions
from baserate.priors.models.group_prior import Fitter, GroupPrior
from baserate.priors.models.prior import Prior
from baserate.priors.models.unseen import with_unseen
from baserate.priors.threads import one_blas_thread
from baserate.store.backtests import backtest_table
from baserate.store.features import FEATURE_TABLE, feature_table
from baserate.store.items import items_table
from baserate.store.outcomes import OUTCOME_TABLE, outcome_table
from baserate.store.tables import SCHEMAS, fit_rows, from_blocks, from_rows, part_tables, with_provenance

MOST_DETAILED_GROUPS = 100
"""The largest groups are evaluated and get a prediction function for every model; the others only for `best`."""
# Below this, sending a batch to another process costs more than fitting it.
_LEAST_GROUPS_IN_BATCH = 16

Tables = dict[str, pa.Table]


@dataclass(frozen=True)
class _Shared:
    """What every batch needs to know of the prior."""

    name: str
    sampling: str
    also_t: Sequence[float]
    fitter: Fitter
    splits: Splits
    outcomes: Mapping[str, Endings]


@one_blas_thread()
def tables_of(prior: Prior, runner: Runner, also_t: Sequence[float] = ()) -> Tables:
    """Every table of a version, the same however the groups were split. The prediction functions include `also_t`."""
    name, parts = prior.provenance.name, prior.parts or {"": prior.whole}
    shared = _Shared(name, prior.sampling, also_t, prior.fitter, _splits(prior), prior.outcomes)
    batches: Sequence[Mapping[str, GroupPrior]] = [parts]
    if isinstance(parts, DeferredGroups):
        batches = parts.split(min(runner.batches, len(parts) // _LEAST_GROUPS_IN_BATCH))
    label = "fit and predict groups" if prior.parts else "predict"
    done = runner.spread(label, _tabulate, [(shared, batch) for batch in batches])
    pieces = {table: [batch[table] for batch in done if table in batch] for table in SCHEMAS}
    pieces["pooled_fits"] = [from_rows("pooled_fits", name, fit_rows("", prior.whole.fits) if prior.parts else [])]
    if prior.parts:
        pieces["models"].insert(0, part_tables(name, {"": prior.whole})["models"])
    if prior.outcomes:
        pieces[OUTCOME_TABLE] = [batch[OUTCOME_TABLE] for batch in done]
        if prior.parts:
            pieces[OUTCOME_TABLE].insert(0, outcome_table(name, {"": prior.whole}, prior.outcomes))
    tables = {table: pa.concat_tables(found).combine_chunks() for table, found in pieces.items()}
    tables["prior"] = with_provenance(tables["prior"], prior.provenance, prior.unit, prior.sampling)
    if prior.items is not None:
        tables["items"] = items_table(name, replace(prior.items, open_columns=None))
    if len((backtest := backtest_of(prior)).cut):
        tables["backtest"] = backtest_table(name, backtest)
    if prior.features:
        tables[FEATURE_TABLE] = feature_table(name, prior.features)
    return tables


@one_blas_thread()
def _tabulate(shared: _Shared, parts: Mapping[str, GroupPrior]) -> Tables:
    """The fits, the prediction functions and the held-out scores of some groups.

    Deferred groups are fitted here too, since sending their fits between machines takes nearly as long as making them.
    """
    scores = [
        {"group": group, "sampling": shared.sampling, "method": shared.splits.method} | asdict(score)
        for group, scored in evaluate(shared.fitter, parts, shared.splits, shared.sampling).items()
        for score in scored
    ]
    functions = [
        {"group": group, "model": model, "sampling": sampling} | forecast.columns()
        for group, part in parts.items()
        for model, sampling, forecast in prediction_functions(
            part, shared.also_t, detailed=group in shared.splits.trials
        )
    ]
    outcomes = {OUTCOME_TABLE: outcome_table(shared.name, parts, shared.outcomes)} if shared.outcomes else {}
    return part_tables(shared.name, parts) | {
        **outcomes,
        "predictions": from_blocks("predictions", shared.name, functions),
        "evaluation": from_rows("evaluation", shared.name, scores),
    }


def _splits(prior: Prior) -> Splits:
    if prior.items is None:
        return Splits("", {group: [] for group in (prior.groups or [""])[:MOST_DETAILED_GROUPS]})
    items = with_unseen(prior.items)
    return plan_trials(prior.fitter, items.observations, _detailed_rows(items), Timeline.of(items))


def _detailed_rows(items: Items) -> dict[str, Ints]:
    if items.groups is None:
        return {"": np.arange(len(items))}
    sizes = np.bincount(items.groups.codes, items.observations.weight)
    # Ties are broken by lot, so that the costly groups do not all fall into the first batch.
    largest = np.lexsort((np.random.default_rng(0).random(len(sizes)), -sizes))[:MOST_DETAILED_GROUPS]
    rows = items.groups.rows()
    return {items.groups.names[code]: rows[code] for code in np.sort(largest)}
