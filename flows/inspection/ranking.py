"""What `baserate fit` reports: rows of the `fits` table, with distances, bootstrap intervals and the tail."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from baserate.priors import InputError, Observations
from baserate.priors.bootstrap import bootstrap_fit
from baserate.priors.data.items import Items
from baserate.priors.models.empirical import distance, estimate
from baserate.priors.models.fits import Fit, rank_fits, rank_groups
from baserate.priors.models.unseen import with_unseen
from baserate.priors.tails import fit_tail
from baserate.store.tables import fit_rows

TAIL = "power_law_tail"


@dataclass
class Ranking:
    fits: list[list[Fit]] = field(default_factory=list)
    """For each group, best first."""
    rows: list[dict[str, Any]] = field(default_factory=list)


def rank_table(name: str, items: Items, families: Sequence[str], *, tail: bool, resamples: int, seed: int) -> Ranking:
    """With `tail`, only the families that were asked for by name are ranked beside it."""
    items = with_unseen(items)
    data, groups, ranking = items.observations, items.groups, Ranking()
    samples = dict(zip(groups.names, map(data.take, groups.rows()), strict=True)) if groups else {"": data}
    if families or not tail:
        ranking.fits = rank_groups(data, groups, families) if groups else [rank_fits(data, families)]
    for number, (group, sample) in enumerate(samples.items()):
        rows = _family_rows(group, sample, ranking.fits[number], resamples, seed) if ranking.fits else []
        if tail:
            rows.append(_tail_row(group, sample, resamples, seed))
        ranking.rows += [{"name": name} | row for row in rows]
    return ranking


def _family_rows(group: str, data: Observations, fits: list[Fit], resamples: int, seed: int) -> list[dict[str, Any]]:
    rows = [row | {"delta_aic": row["aic"] - fits[0].aic, "distance": None} for row in fit_rows(group, fits)]
    if fits[0].failure:
        return rows
    empirical = estimate(data)
    for row, fitted in zip(rows, fits, strict=True):
        if fitted.failure:
            break
        row["distance"] = distance(empirical, fitted)
        if resamples:
            found = bootstrap_fit(data, fitted.family, resamples, seed=seed)
            row |= {"intervals": found.intervals, "failed_resamples": found.failed}
    return rows


def _tail_row(group: str, data: Observations, resamples: int, seed: int) -> dict[str, Any]:
    """The tail is fitted to fewer rows than the families, so it has no AIC and no rank among them."""
    row: dict[str, Any] = {"group": group, "family": TAIL, "parameters": {}, "standard_errors": {}, "failure": ""}
    row |= dict.fromkeys(("rank", "log_likelihood", "aic", "bic"))
    try:
        found = fit_tail(data, resamples=resamples or None, seed=seed)
    except InputError as error:
        if not group:
            raise
        return row | {"failure": str(error)}
    figures = asdict(found) | {"verdict": found.verdict}
    parameters = {name: figures.pop(name) for name in ("gamma", "x_min")}
    return row | {"parameters": parameters, "standard_errors": {"gamma": figures.pop("standard_error")}} | figures
