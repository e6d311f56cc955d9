"""Stored priors as flat tables, with no lists or maps, which spreadsheets, BI tools and databases can hold."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from baserate.store import Store
from baserate.store.tables import SCHEMAS

_STORED = ("prior", "observations", "fits", "predictions", "evaluation")
_TIME = pa.timestamp("ms")
_FORECASTS = pa.schema(
    {"name": pa.string(), "version": pa.string(), "as_of": _TIME, "key": pa.string(), "group": pa.string()}
    | {"started_at": _TIME}
    | dict.fromkeys(["t", "total", "total_p10", "total_p90"], pa.float64())
    | dict.fromkeys(["finish_at", "finish_p10", "finish_p90"], _TIME)
    | {"share_reaching_t": pa.float64()}
    | dict.fromkeys(["overdue", "extrapolated", "is_utc"], pa.bool_())
)

Tables = dict[str, pa.Table]


def flat_tables(store: Store, versions: Mapping[str, str], *, with_forecasts: bool = False) -> Tables:
    """The rows of these versions, by name, one after another. Without any, the tables are there and empty."""
    priors = [_flat({table: SCHEMAS[table].empty_table() for table in _STORED})]
    priors += [_flat(store.tables(f"{name}@{version}", _STORED)) for name, version in versions.items()]
    # A version from an earlier release lacks some columns, which become null.
    tables = {table: pa.concat_tables([p[table] for p in priors], promote_options="default") for table in priors[0]}
    if with_forecasts:
        made = (store.forecasts(name, version) for name, version in versions.items())
        tables["forecasts"] = pa.concat_tables([_FORECASTS.empty_table(), *map(_without_zone, filter(None, made))])
    return tables


def _without_zone(forecasts: pa.Table) -> pa.Table:
    """Some sources' times are UTC and others are on their own clock. One column can hold both only without a zone."""
    is_utc = pa.repeat(forecasts["as_of"].type.tz is not None, len(forecasts))
    return forecasts.append_column("is_utc", is_utc).select(_FORECASTS.names).cast(_FORECASTS)


def _flat(stored: Mapping[str, pa.Table]) -> Tables:
    """A map becomes a table of its own."""
    prior, fits = stored["prior"], stored["fits"]
    notes = pc.binary_join(prior["notes"], " ").cast(pa.string())
    errors = _entries(fits, [], "standard_errors", "parameter", "standard_error")["standard_error"]
    parameters = _entries(fits, ["name", "group", "family"], "parameters", "parameter", "value")
    return dict(stored) | {
        "prior": prior.drop_columns(["dropped", "notes"]).append_column("notes", notes),
        "dropped": _entries(prior.slice(0, 1), ["name"], "dropped", "reason", "rows"),
        "fits": fits.drop_columns(["parameters", "standard_errors"]),
        "parameters": parameters.append_column("standard_error", errors),
    }


def _entries(table: pa.Table, kept: Sequence[str], column: str, key: str, value: str) -> pa.Table:
    """A row for each entry of a column of maps."""
    maps = table[column].combine_chunks()
    lists = maps.cast(pa.list_(maps.type.field(0)))
    owners = table.take(pc.list_parent_indices(lists))
    keys, values = lists.flatten().flatten()
    return pa.table({name: owners[name] for name in kept} | {key: keys, value: values})
