"""From parsed rows to the tables of a version, in steps that can run on other machines."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.priors.evaluation import Plan, evaluate, plan_trials
from baserate.priors.grid import prediction_functions
from baserate.priors.groups import Groups
from baserate.priors.observations import Observations
from baserate.priors.parts import Fitter, Part
from baserate.priors.pooling import Pool
from baserate.priors.prior import Prior, build_groups
from baserate.priors.provenance import Provenance
from baserate.sources.source import Parsed, Source
from baserate.store.tables import SCHEMAS, fit_rows, from_blocks, from_rows, part_tables, with_provenance

MOST_DETAILED_GROUPS = 100
"""The largest groups are evaluated and get a prediction function for every model; the others only for `best`."""

Tables = dict[str, pa.Table]
Fitted = Mapping[str, Part]


@dataclass(frozen=True)
class Batch:
    """The rows of some groups. Where there are no groups, the one batch is empty."""

    observations: Observations | None = None
    groups: Groups | None = None


@dataclass(frozen=True)
class Whole:
    """All rows together, and what every batch needs to know."""

    name: str
    unit: str
    sampling: str
    paper_t: Sequence[float]
    fitter: Fitter
    part: Part
    pool: Pool | None
    plan: Plan


def split(parsed: Parsed, parts: int) -> list[Batch]:
    """At most `parts` batches of whole groups, in the groups' order."""
    if parsed.groups is None:
        return [Batch()]
    codes, names = parsed.groups.codes, parsed.groups.names
    batches = []
    for chosen in np.array_split(np.arange(len(names)), min(parts, len(names))):
        first, end = chosen[0], chosen[-1] + 1
        rows = (codes >= first) & (codes < end)
        batches.append(Batch(parsed.observations.take(rows), Groups(codes[rows] - first, names[first:end])))
    return batches


def fit_whole(source: Source, parsed: Parsed) -> Whole:
    fitter = Fitter(source.plateau)
    part = fitter.whole(parsed.observations)
    pool = part.pool(parsed.observations, parsed.groups.codes) if parsed.groups else None
    plan = plan_trials(fitter, parsed.observations, _detailed_rows(parsed), parsed.started)
    return Whole(source.name, parsed.unit or source.unit, source.sampling, source.paper_t, fitter, part, pool, plan)


def fit_batch(whole: Whole, batch: Batch) -> Fitted:
    if batch.observations is None or batch.groups is None:
        return {"": whole.part}
    return build_groups(whole.fitter, whole.pool, batch.observations, batch.groups)


def tabulate(whole: Whole, fitted: Fitted) -> Tables:
    """The tables' rows for these groups: the fits, the prediction functions and the held-out scores."""
    scores = [
        {"group": group, "sampling": whole.sampling, "method": whole.plan.method} | asdict(score)
        for group, scored in evaluate(whole.fitter, fitted, whole.plan, whole.sampling).items()
        for score in scored
    ]
    functions = [
        {"group": group, "model": model, "sampling": sampling} | forecast.columns()
        for group, part in fitted.items()
        for model, sampling, forecast in prediction_functions(part, whole.paper_t, detailed=group in whole.plan.trials)
    ]
    return part_tables(whole.name, fitted) | {
        "predictions": from_blocks("predictions", whole.name, functions),
        "evaluation": from_rows("evaluation", whole.name, scores),
    }


def assemble(whole: Whole, batches: Sequence[Tables], provenance: Provenance) -> Tables:
    """Every table of a version. They are the same however the groups were split."""
    pieces: dict[str, list[Any]] = {table: [batch[table] for batch in batches if table in batch] for table in SCHEMAS}
    is_grouped = "" not in whole.plan.trials
    pieces["pooled_fits"] = [from_rows("pooled_fits", whole.name, fit_rows("", whole.part.fits) if is_grouped else [])]
    if is_grouped:
        pieces["models"].insert(0, part_tables(whole.name, {"": whole.part})["models"])
    tables = {table: pa.concat_tables(found).combine_chunks() for table, found in pieces.items()}
    return tables | {"prior": with_provenance(tables["prior"], provenance, whole.unit, whole.sampling)}


def tables_of(prior: Prior) -> Tables:
    """The tables of a prior that was built in memory. It has no held-out scores."""
    parts = prior.parts or {"": prior.whole}
    unscored = Plan("", {group: [] for group in list(parts)[:MOST_DETAILED_GROUPS]})
    whole = Whole(prior.provenance.name, prior.unit, prior.sampling, (), Fitter(), prior.whole, None, unscored)
    return assemble(whole, [tabulate(whole, parts)], prior.provenance)


def _detailed_rows(parsed: Parsed) -> dict[str, Any]:
    if parsed.groups is None:
        return {"": np.arange(len(parsed.observations))}
    sizes = np.bincount(parsed.groups.codes, parsed.observations.weight)
    # Ties are broken by lot, so that the costly groups do not all fall into the first batch.
    largest = np.lexsort((np.random.default_rng(0).random(len(sizes)), -sizes))[:MOST_DETAILED_GROUPS]
    rows = parsed.groups.rows()
    return {str(parsed.groups.names[code]): rows[code] for code in np.sort(largest)}
