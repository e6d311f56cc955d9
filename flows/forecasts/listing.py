"""Items' forecasts as rows for people, in a terminal or on the page."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.flows.forecasts.clock import Clock
from baserate.flows.forecasts.horizon import more_than_together
from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.rows import runs_of
from baserate.flows.forecasts.words import far_cell, percent
from baserate.priors.data.items import Items
from baserate.sources.values.table import matching_names

FINISH_OF = {"total": "finish_at", "total_p90": "finish_p90"}
_MOST_OWN_COLUMNS = 2


def naming_columns(question: Question, items: Items, table: pa.Table) -> list[str]:
    """The columns that name an item: the key first, and none that the forecast's own columns repeat."""
    names, settings = table.column_names[: items.open_columns.num_columns], question.settings
    by = [by] if isinstance(by := settings.get("by", ()), str) else by
    keys, repeated = (
        [name for wanted in columns if wanted for name in matching_names(names, wanted)]
        for columns in ([settings.get("key")], [settings.get("start"), settings.get("end"), settings.get("value"), *by])
    )
    return [name for name in dict.fromkeys([*keys, *names]) if name not in repeated][:_MOST_OWN_COLUMNS] or names[:1]


def reword(question: Question, items: Items, group: str, rows: list[dict[str, Any]]) -> None:
    """Shortens the times, and words the totals that are too far out. `items` has one item for each of the `rows`."""
    t = items.observations.lower
    totals = np.array([[row[column] for column in FINISH_OF] for row in rows], np.float64)
    floors = more_than_together(totals, question.watched, t[:, None])
    chances = np.full(len(rows), np.nan)
    if not np.isnan(floors).all():
        reach = np.nan_to_num(np.fmax.reduce(floors, axis=1))
        for _, run, part in runs_of(question, items, group):
            chances[run] = question.model_of(part).chance_by(t[run], reach[run], question.sampling)
    clock = Clock.of(question, items, np.nanmedian(np.append(totals[:, 0] - t, np.inf)))
    for place, (row, ends, far, chance) in enumerate(zip(rows, totals, floors, chances, strict=True)):
        started = np.nan if items.started is None else items.started[place]
        for (total, finish), end, floor in zip(FINISH_OF.items(), ends, far, strict=True):
            if math.isinf(end):
                row[total] = row[finish] = "never"
            elif not math.isnan(floor):
                row[total] = far_cell(floor, chance)
                if clock:
                    by_then = f" ({percent(chance)} by then)" * math.isnan(far[0])
                    row[finish] = f"after {clock.write(started + floor)}{by_then}"
            elif clock:
                row[finish] = clock.write(started + end)
