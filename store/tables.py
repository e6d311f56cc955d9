"""The Parquet tables of a version: their columns, and the way from a prior's parts to rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.priors.data.observations import Observations
from baserate.priors.models.fits import Fit
from baserate.priors.models.group_prior import GroupPrior
from baserate.priors.models.provenance import Provenance

_TEXT, _NUMBER, _FLAG = pa.string(), pa.float64(), pa.bool_()
_NUMBERS, _NAMED_NUMBERS = pa.list_(_NUMBER), pa.map_(_TEXT, _NUMBER)
ROW_COLUMNS = ("lower", "upper", "weight", "entry")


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
    "observations": _schema(**dict.fromkeys(ROW_COLUMNS, _NUMBER), unseen=_NUMBER),
    "fits": _FITS,
    "pooled_fits": _FITS,
    "models": _schema(
        knots=_NUMBERS,
        cumulative_hazard=_NUMBERS,
        variance=_NUMBERS,
        endless=_FLAG,
        **{f"recency_{field}": _NUMBERS for field in ("ages", "factor", "inflation", "factor_before")},
        **{f"recency_{field}": _NUMBER for field in ("since", "half_life", "day", "changed_at")},
    ),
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
        model=_TEXT,
        sampling=_TEXT,
        pinball_loss=_NUMBER,
        coverage_80=_NUMBER,
        n_tested=_NUMBER,
        method=_TEXT,
        share_observed=_NUMBER,
    ),
}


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


def part_tables(name: str, parts: Mapping[str, GroupPrior]) -> dict[str, pa.Table]:
    """The tables that hold the parts themselves. `prior` lacks the columns that `with_provenance` fills."""
    samples = {group: part.observations for group, part in parts.items() if part.observations}
    observations = [{"group": group} | _tally(data) for group, data in samples.items()]
    return {
        "prior": from_rows("prior", name, [_summary(group, part) for group, part in parts.items()]),
        "observations": from_blocks("observations", name, observations),
        "fits": from_rows("fits", name, [row for group, part in parts.items() for row in fit_rows(group, part.fits)]),
        "models": from_rows("models", name, [_curve(group, part) for group, part in parts.items() if part.served]),
    }


def _tally(data: Observations) -> dict[str, Any]:
    """A count is a count, so the weight of a stand-in has a column of its own."""
    unseen = np.zeros(len(data)) if data.unseen is None else data.weight * data.unseen
    return {column: getattr(data, column) for column in ROW_COLUMNS} | {
        "weight": data.weight - unseen,
        "unseen": unseen,
    }


def with_provenance(table: pa.Table, provenance: Provenance, unit: str, sampling: str) -> pa.Table:
    for column, value in (asdict(provenance) | {"unit": unit, "sampling": sampling}).items():
        field = table.schema.field(column)
        repeated = pa.array([value], field.type).take(np.zeros(len(table), dtype=np.intp))
        table = table.set_column(table.schema.get_field_index(column), field, repeated)
    return table


def _summary(group: str, part: GroupPrior) -> dict[str, Any]:
    family = "" if part.fits[0].failure else part.fits[0].family
    row: dict[str, Any] = {"group": group, "model": "best", "best_family": family, "is_population": False}
    if part.observations and part.served:
        data = part.observations
        median = part.served.curve.predict(0).item()
        row |= {"n": data.n, "n_censored": data.n_censored, "median": median, "is_population": data.population}
    return row


def _curve(group: str, part: GroupPrior) -> dict[str, Any]:
    assert part.served
    curve = part.served.curve
    columns = {"knots": curve.knots, "cumulative_hazard": curve.hazard, "variance": part.served.variance}
    columns |= {f"recency_{field}": value for field, value in vars(part.recency).items()} if part.recency else {}
    return {"group": group, "endless": curve.endless} | columns


def to_rows(table: pa.Table) -> list[dict[str, Any]]:
    return table.to_pylist(maps_as_pydicts="strict")
