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
from baserate.store.tables import ROW_COLUMNS, to_rows

PRIOR_TABLES = ("prior", "observations", "fits", "pooled_fits", "models")


def prior_from_tables(tables: Mapping[str, pa.Table]) -> Prior:
    (head,) = to_rows(tables["prior"].slice(0, 1))
    head["notes"] = tuple(head["notes"])
    parts = _StoredParts(tables, head["is_population"])
    provenance = Provenance(**{field.name: head[field.name] for field in fields(Provenance)})
    if not head["group"]:
        return Prior(parts[""], {}, head["sampling"], head["unit"], provenance, _fitter(parts[""]))
    whole = _part(tables["observations"], tables["pooled_fits"], parts.rows("models", ""), head["is_population"])
    return Prior(whole, parts, head["sampling"], head["unit"], provenance, _fitter(whole))


def _fitter(whole: GroupPrior) -> Fitter:
    return Fitter(bool(whole.served and whole.served.curve.endless), sorted(fit.family for fit in whole.fits))


class _StoredParts(Mapping[str, GroupPrior]):
    """A group's part is made when it is first asked for, so that one forecast does not pay for thousands of groups."""

    def __init__(self, tables: Mapping[str, pa.Table], population: bool) -> None:
        self._tables, self._population = tables, population
        self._spans = {table: _spans(tables[table]) for table in ("observations", "fits", "models")}
        self._made: dict[str, GroupPrior] = {}

    def rows(self, table: str, group: str) -> pa.Table:
        return self._tables[table].slice(*self._spans[table].get(group, (0, 0)))

    def __getitem__(self, group: str) -> GroupPrior:
        if group not in self._spans["fits"]:
            raise KeyError(group)
        if group not in self._made:
            observations, fits, model = (self.rows(table, group) for table in self._spans)
            self._made[group] = _part(observations, fits, model, self._population)
        return self._made[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans["fits"])

    def __len__(self) -> int:
        return len(self._spans["fits"])


def _spans(table: pa.Table) -> dict[str, tuple[int, int]]:
    """Each group's first row and number of rows: they are stored together."""
    tallies = table["group"].value_counts()
    counts = tallies.field("counts").to_pylist()
    starts = np.cumsum([0, *counts])[:-1].tolist()
    return dict(zip(tallies.field("values").to_pylist(), zip(starts, counts, strict=True), strict=True))


def _part(observations: pa.Table, fits: pa.Table, model: pa.Table, population: bool) -> GroupPrior:
    data = _observations(observations, population) if len(observations) else None
    served, recency = (_blend(model), _recency(model)) if len(model) else (None, None)
    return GroupPrior(data, tuple(map(_fit, to_rows(fits))), served, recency)


def _floats(column: pa.ChunkedArray | pa.Array) -> Floats:
    # Through DLPack, since `to_numpy` imports pandas, which would double the time of a forecast from the shell.
    return np.asarray(
        np.from_dlpack(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column), np.float64
    )


def _observations(rows: pa.Table, population: bool) -> Observations:
    lower, upper, weight, entry = (_floats(rows[column]) for column in ROW_COLUMNS)
    if "unseen" in rows.column_names and (unseen := _floats(rows["unseen"])).any():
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
    return Recency(**found | {name: nan for name in ("day", "changed_at") if found[name] is None})
