"""Items as a Parquet table, and back."""

import json
from dataclasses import astuple
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Floats
from baserate.priors.data.features import NO_LABEL, Feature, LabelLists, Labels
from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Calendar, Items
from baserate.priors.data.observations import Observations
from baserate.priors.data.rhythm import Rhythm
from baserate.store.tables import ROW_COLUMNS

_FACTS = b"baserate"
_PLAIN_FACTS = ("as_of", "unit", "data_as_of", "dropped", "unreadable", "notes")
_FLAGS = ("withdrawn", "ends_otherwise")
_FEATURE, _OWN = "feature_", "own_"
_MICROSECONDS = 1e6


def items_table(name: str, items: Items) -> pa.Table:
    """A row for each item. Items that have `open_columns` must all be open."""
    data, rows = items.observations, len(items)
    columns = {
        "name": pa.repeat(name, rows),
        "group": _text(Labels(items.groups.codes, items.groups.names)) if items.groups else pa.repeat("", rows),
        "key": items.keys,
        "started_at": None if items.started is None else _times(items.started, items.calendar),
        **{column: np.ascontiguousarray(getattr(data, column)) for column in ROW_COLUMNS},
        "withdrawn": items.withdrawn,
        "seen_if_within": items.limits,
        "age": items.ages,
        "ends_otherwise": items.ends_otherwise,
        "outcome": items.outcomes and _text(items.outcomes),
        **{_FEATURE + feature: _feature_column(values) for feature, values in items.features.items()},
    }
    columns["upper"] = pa.array(columns["upper"], mask=data.upper == data.lower)  # Halves the size of the totals.
    if (own := items.open_columns) is not None:
        columns |= {_OWN + column: own[column] for column in own.column_names}
    facts = {fact: getattr(items, fact) for fact in _PLAIN_FACTS}
    facts |= {"calendar": items.calendar, "population": data.population, "rhythm": astuple(items.rhythm)}
    present = {column: values for column, values in columns.items() if values is not None}
    return pa.table(present, metadata={_FACTS: json.dumps(facts)})


def items_from_table(table: pa.Table, population: bool = False) -> Items:
    """From `items_table`, or from a table of observations, whose rows are tallies of items."""
    facts = json.loads((table.schema.metadata or {}).get(_FACTS, "{}"))
    columns = {name: table[name].combine_chunks() for name in table.column_names if not name.startswith(_OWN)}
    calendar = Calendar(*facts["calendar"]) if facts.get("calendar") else None
    lower, upper, weight, entry = (_numbers(columns[column]) for column in ROW_COLUMNS)
    upper = np.where(np.isnan(upper), lower, upper)
    groups = _labels(columns["group"])
    own = {name.removeprefix(_OWN): table[name] for name in table.column_names if name.startswith(_OWN)}
    plain: dict[str, Any] = {fact: facts[fact] for fact in _PLAIN_FACTS if fact in facts}
    plain |= {flag: columns[flag].to_numpy(zero_copy_only=False) for flag in _FLAGS if flag in columns}
    plain["notes"] = tuple(facts.get("notes", ()))
    week, pace = facts.get("rhythm", astuple(Rhythm()))
    return Items(
        Observations(lower, upper, weight, entry, facts.get("population", population)),
        Groups(groups.codes, groups.names) if any(groups.names) else None,
        _amounts(columns["started_at"], calendar) if "started_at" in columns else None,
        calendar=calendar,
        rhythm=Rhythm(week, tuple(pace)),
        keys=columns.get("key"),
        outcomes=_labels(columns["outcome"]) if "outcome" in columns else None,
        features={
            name.removeprefix(_FEATURE): _feature(column)
            for name, column in columns.items()
            if name.startswith(_FEATURE)
        },
        limits=_numbers(columns["seen_if_within"]) if "seen_if_within" in columns else None,
        ages=_numbers(columns["age"]) if "age" in columns else None,
        open_columns=pa.table(own) if own else None,
        **plain,
    )


def _times(started: Floats, calendar: Calendar | None) -> pa.Array:
    if calendar is None:
        return pa.array(started, mask=np.isnan(started))
    moments = np.round(np.nan_to_num(started) * calendar.seconds_per_unit * _MICROSECONDS).astype(np.int64)
    moments, unit = (moments, "us") if (moments % 1000).any() else (moments // 1000, "ms")
    return pa.array(moments, pa.timestamp(unit, "UTC" if calendar.zoned else None), mask=np.isnan(started))


def _amounts(times: pa.Array, calendar: Calendar | None) -> Floats:
    if calendar is None:
        return _numbers(times)
    return (
        _numbers(times.cast(pa.timestamp("us", times.type.tz)).cast(pa.int64()))
        / _MICROSECONDS
        / calendar.seconds_per_unit
    )


def _numbers(column: pa.Array) -> Floats:
    return np.asarray(column.to_numpy(zero_copy_only=False), np.float64)


def _text(labels: Labels) -> pa.Array:
    return pa.array(labels.names, pa.string()).take(pa.array(labels.codes, mask=labels.codes == NO_LABEL))


def _labels(text: pa.Array) -> Labels:
    names = text.unique().drop_null().sort()
    codes = pc.index_in(text, names).fill_null(NO_LABEL)
    return Labels(codes.to_numpy().astype(np.intp), tuple(names.to_pylist()))


def _feature_column(feature: Feature) -> pa.Array:
    if isinstance(feature, LabelLists):
        return pa.ListArray.from_arrays(feature.offsets, _text(Labels(feature.codes, feature.names)))
    return _text(feature) if isinstance(feature, Labels) else pa.array(feature, mask=np.isnan(feature))


def _feature(column: pa.Array) -> Feature:
    if pa.types.is_list(column.type):
        labels = _labels(column.flatten())
        return LabelLists(column.offsets.to_numpy().astype(np.intp), labels.codes, labels.names)
    return _labels(column) if pa.types.is_string(column.type) else _numbers(column)
