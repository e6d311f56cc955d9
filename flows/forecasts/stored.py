"""The table of forecasts that the store keeps for each version."""

import numpy as np
import pyarrow as pa

from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.rows import forecast_columns, times_of
from baserate.priors.data.items import Items

_AMOUNTS = ("t", "total", "total_p10", "total_p90")
_FINISHES = ("finish_at", "finish_p10", "finish_p90")


def forecasts_table(question: Question, items: Items) -> pa.Table:
    """A row for each open item, with its median and its 80% range. Times are null where the source has no dates."""
    assert question.prior
    found, rows = forecast_columns(question, items, "", None), len(items)
    as_of = started = undated = pa.nulls(rows, pa.timestamp("s"))
    if items.calendar and items.started is not None and items.as_of is not None:
        as_of, started = times_of(np.full(rows, items.as_of), items.calendar), times_of(items.started, items.calendar)
    return pa.table(
        {
            "name": pa.repeat(question.name, rows),
            "version": pa.repeat(question.prior.provenance.version, rows),
            "as_of": as_of,
            "key": pa.nulls(rows, pa.string()) if items.keys is None else items.keys.cast(pa.string()),
            "group": found["group"],
            "started_at": started,
            **{column: found[column] for column in _AMOUNTS},
            **{column: found.get(column, undated) for column in _FINISHES},
            **{column: found[column] for column in ("share_reaching_t", "overdue", "extrapolated")},
        }
    )
