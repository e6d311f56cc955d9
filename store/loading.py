"""From a version's tables back to a prior."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from math import nan
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import Observations
from baserate.priors.models.blend import Blend
from baserate.priors.models.curve import Curve
from baserate.priors.models.fits import Fit
from baserate.priors.models.group_prior import Fitter, GroupPrior
from baserate.priors.models.prior import Prior
from baserate.priors.models.provenance import Provenance
from baserate.priors.models.recency import Recency
from baserate.store.partial import GroupedFile, GroupedTable
from baserate.store.tables import ROW_COLUMNS, to_rows

PRIOR_TABLES = ("prior", "observations", "fits", "pooled_fits", "models")


def prior_from_tables(stored: Mapping[str, pa.Table | GroupedFile]) -> Prior:
    tables = {name: t if isinstance(t, GroupedFile) else GroupedTable(t) for name, t in stored.items()}
    (head,) = to_rows(tables["prior"].first_row())
    head["notes"] = tuple(head["notes"])
    parts = _StoredParts(tables, head["is_population"])
    provenance = Provenance(**{field.name: head[field.name] for field in fields(Provenance)})
    fits = tables["pooled_fits" if head["group"] else "fits"].rows("")
    whole = _part(tables["observations"], fits, tables["models"].rows(""), head["is_population"])
    return Prior(whole, parts if head["group"] else {}, head["sampling"], head["unit"], provenance, _fitter(whole))


def _fitter(whole: GroupPrior) -> Fitter:
    return Fitter(bool(whole.served and whole.served.curve.endless), sorted(fit.family for fit in whole.fits))


class _StoredParts(Mapping[str, GroupPrior]):
    """A group's part is made when it is first asked for, so that one forecast does not pay for thousands of groups."""

    def __init__(self, tables: Mapping[str, GroupedTable | GroupedFile], population: bool) -> None:
        self._tables, self._population = tables, population
        names = (name for piece in tables["prior"].pieces(["group"]) for name in piece["group"].to_pylist())
        self._made: dict[str, GroupPrior | None] = dict.fromkeys(names)

    def __getitem__(self, group: str) -> GroupPrior:
        if (part := self._made[group]) is None:
            observations, fits, model = (self._tables[t].rows(group) for t in ("observations", "fits", "models"))
            part = self._made[group] = _part(GroupedTable(observations), fits, model, self._population)
        return part

    def __contains__(self, group: object) -> bool:
        return group in self._made

    def __iter__(self) -> Iterator[str]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)


def _part(observations: GroupedTable | GroupedFile, fits: pa.Table, model: pa.Table, population: bool) -> GroupPrior:
    data = _observations(observations, population) if len(observations) else None
    served, recency = (_blend(model), _recency(model)) if len(model) else (None, None)
    return GroupPrior(data, tuple(map(_fit, to_rows(fits))), served, recency)


def _floats(column: pa.ChunkedArray | pa.Array) -> Floats:
    # Through DLPack, since `to_numpy` imports pandas, which would double the time of a forecast from the shell.
    return np.asarray(
        np.from_dlpack(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column), np.float64
    )


def _observations(rows: GroupedTable | GroupedFile, population: bool) -> Observations:
    names, first = (*ROW_COLUMNS, "unseen"), 0
    # Zeros that are never written take no memory, and most priors have no entry and nothing unseen.
    lower, upper, weight, entry, unseen = columns = [np.zeros(len(rows)) for _ in names]
    for piece in rows.pieces(names):
        for name, column in zip(names, columns, strict=True):
            if name in piece.column_names and (values := _floats(piece[name])).any():
                column[first : first + len(piece)] = values
        first += len(piece)
    if unseen.any():
        return Observations(lower, upper, weight + unseen, entry, population, unseen=unseen > 0)
    return Observations(lower, upper, weight, entry, population)


def _fit(row: Mapping[str, Any]) -> Fit:
    def number(value: Any) -> Any:
        return (
            {key: number(item) for key, item in value.items()}
            if isinstance(value, dict)
            else nan
            if value is None
            else value
        )

    return Fit(**{field.name: number(row[field.name]) for field in fields(Fit)})


def _blend(row: pa.Table) -> Blend:
    knots, hazard, variance = (_floats(row[column][0].values) for column in ("knots", "cumulative_hazard", "variance"))
    return Blend(Curve(knots, hazard, row["endless"][0].as_py()), variance)


def _recency(row: pa.Table) -> Recency | None:
    if "recency_ages" not in row.column_names or not row["recency_ages"][0].is_valid:
        return None
    found = {field.name: row[f"recency_{field.name}"][0].as_py() for field in fields(Recency)}
    found |= {name: np.array(value) for name, value in found.items() if isinstance(value, list)}
    found |= {name: nan for name in ("day", "changed_at") if found[name] is None}
    return Recency(**found)
