"""The Parquet tables of a version: their columns, and the way from a prior's parts to rows and back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from math import nan
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.priors.arrays import Floats
from baserate.priors.blend import Blend
from baserate.priors.curve import Curve
from baserate.priors.fitting import Fit
from baserate.priors.observations import Observations
from baserate.priors.parts import Part
from baserate.priors.prior import Prior, find_group
from baserate.priors.provenance import Provenance

_TEXT, _NUMBER, _FLAG = pa.string(), pa.float64(), pa.bool_()
_NUMBERS, _NAMED_NUMBERS = pa.list_(_NUMBER), pa.map_(_TEXT, _NUMBER)
_ROW_COLUMNS = ("lower", "upper", "weight", "entry")


def _schema(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({"name": _TEXT, "group": _TEXT} | columns)


_FITS = _schema(
    family=_TEXT,
    parameters=_NAMED_NUMBERS,
    standard_errors=_NAMED_NUMBERS,
    log_likelihood=_NUMBER,
    aic=_NUMBER,
    bic=_NUMBER,
    rank=pa.int32(),
    failure=_TEXT,
)
SCHEMAS = {
    "prior": _schema(
        version=_TEXT,
        unit=_TEXT,
        sampling=_TEXT,
        model=_TEXT,
        best_family=_TEXT,
        n=_NUMBER,
        n_censored=_NUMBER,
        median=_NUMBER,
        is_population=_FLAG,
        origin=_TEXT,
        source_url=_TEXT,
        licence=_TEXT,
        citation=_TEXT,
        population=_TEXT,
        data_as_of=_TEXT,
        published_at=_TEXT,
        dropped=pa.map_(_TEXT, pa.int64()),
        notes=pa.list_(_TEXT),
    ),
    "observations": _schema(**dict.fromkeys(_ROW_COLUMNS, _NUMBER)),
    "fits": _FITS,
    "pooled_fits": _FITS,
    "models": _schema(knots=_NUMBERS, cumulative_hazard=_NUMBERS, variance=_NUMBERS, endless=_FLAG),
    "predictions": _schema(
        model=_TEXT,
        sampling=_TEXT,
        t=_NUMBER,
        quantile=_NUMBER,
        total=_NUMBER,
        remaining=_NUMBER,
        total_low=_NUMBER,
        total_high=_NUMBER,
        extrapolated=_FLAG,
    ),
    "evaluation": _schema(
        model=_TEXT, sampling=_TEXT, pinball_loss=_NUMBER, coverage_80=_NUMBER, n_tested=_NUMBER, method=_TEXT
    ),
}
PRIOR_TABLES = ("prior", "observations", "fits", "pooled_fits", "models")


def from_rows(table: str, name: str, rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    """A value that is missing or NaN is stored as null."""
    columns = {column: [row.get(column) for row in rows] for column in SCHEMAS[table].names}
    return _table(table, columns | {"name": [name] * len(rows)})


def from_blocks(table: str, name: str, blocks: Sequence[Mapping[str, Any]]) -> pa.Table:
    """Each block is a run of rows: text for each text column, and an array for each of the others."""
    schema = SCHEMAS[table]
    if not blocks:
        return schema.empty_table()
    block_of_row = np.repeat(np.arange(len(blocks)), [len(block[schema.names[-1]]) for block in blocks])
    columns = {"name": pa.repeat(name, len(block_of_row))}
    for column in list(schema)[1:]:
        values = [block[column.name] for block in blocks]
        columns[column.name] = pa.array(values).take(block_of_row) if column.type == _TEXT else np.concatenate(values)
    return _table(table, columns)


def _table(table: str, columns: Mapping[str, Any]) -> pa.Table:
    schema = SCHEMAS[table]
    return pa.table([pa.array(columns[column.name], column.type, from_pandas=True) for column in schema], schema=schema)


def fit_rows(group: str, fits: Iterable[Fit]) -> list[dict[str, Any]]:
    return [
        {"group": group, "rank": None if fit.failure else rank} | {f.name: getattr(fit, f.name) for f in fields(fit)}
        for rank, fit in enumerate(fits, 1)
    ]


def part_tables(name: str, parts: Mapping[str, Part]) -> dict[str, pa.Table]:
    """The tables that hold the parts themselves. `prior` lacks the columns that `with_provenance` fills."""
    samples = {group: part.observations for group, part in parts.items() if part.observations}
    observations = [{"group": group} | {c: getattr(data, c) for c in _ROW_COLUMNS} for group, data in samples.items()]
    return {
        "prior": from_rows("prior", name, [_summary(group, part) for group, part in parts.items()]),
        "observations": from_blocks("observations", name, observations),
        "fits": from_rows("fits", name, [row for group, part in parts.items() for row in fit_rows(group, part.fits)]),
        "models": from_rows(
            "models", name, [_curve(group, part.served) for group, part in parts.items() if part.served]
        ),
    }


def with_provenance(table: pa.Table, provenance: Provenance, unit: str, sampling: str) -> pa.Table:
    for column, value in (asdict(provenance) | {"unit": unit, "sampling": sampling}).items():
        field = table.schema.field(column)
        repeated = pa.array([value], field.type).take(np.zeros(len(table), dtype=np.intp))
        table = table.set_column(table.schema.get_field_index(column), field, repeated)
    return table


def _summary(group: str, part: Part) -> dict[str, Any]:
    family = "" if part.fits[0].failure else part.fits[0].family
    row: dict[str, Any] = {"group": group, "model": "best", "best_family": family, "is_population": False}
    if part.observations and part.served:
        data = part.observations
        median = part.served.curve.predict(0).item()
        row |= {"n": data.n, "n_censored": data.n_censored, "median": median, "is_population": data.population}
    return row


def _curve(group: str, served: Blend) -> dict[str, Any]:
    curve = served.curve
    columns = {"knots": curve.knots, "cumulative_hazard": curve.hazard, "variance": served.variance}
    return {"group": group, "endless": curve.endless} | columns


def to_rows(table: pa.Table) -> list[dict[str, Any]]:
    return table.to_pylist(maps_as_pydicts="strict")


def prior_from_tables(tables: Mapping[str, pa.Table], groups: Sequence[str] | None = None) -> Prior:
    """All groups, or only the given ones. The part for all rows together is always there."""
    (head,) = to_rows(tables["prior"].slice(0, 1))
    known = [group for group in tables["prior"]["group"].to_pylist() if group]
    wanted = known if groups is None else [find_group(group, known) for group in groups if group]
    observations, fits, models = (_by_group(tables[table]) for table in ("observations", "fits", "models"))

    def part(rows: pa.Table | None, fitted: pa.Table, model: pa.Table | None) -> Part:
        data = _observations(rows, head["is_population"]) if rows else None
        return Part(data, tuple(map(_fit, to_rows(fitted))), _blend(model) if model else None)

    head["notes"] = tuple(head["notes"])
    return Prior(
        part(tables["observations"], tables["pooled_fits" if known else "fits"], models.get("")),
        {group: part(observations[group], fits[group], models.get(group)) for group in wanted},
        head["sampling"],
        head["unit"],
        Provenance(**{field.name: head[field.name] for field in fields(Provenance)}),
    )


def _by_group(table: pa.Table) -> dict[str, pa.Table]:
    """A group's rows are stored together."""
    tallies = table["group"].value_counts()
    counts = tallies.field("counts").to_pylist()
    starts = np.cumsum([0, *counts])
    return {g: table.slice(starts[i], counts[i]) for i, g in enumerate(tallies.field("values").to_pylist())}


def _floats(column: pa.ChunkedArray | pa.Array) -> Floats:
    # Through DLPack, since `to_numpy` imports pandas, which would double the time of a forecast from the shell.
    return np.asarray(
        np.from_dlpack(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column), np.float64
    )


def _observations(rows: pa.Table, population: bool) -> Observations:
    lower, upper, weight, entry = (_floats(rows[column]) for column in _ROW_COLUMNS)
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
