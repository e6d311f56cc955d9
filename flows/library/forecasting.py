"""Forecasts from Python, as data frames."""

from dataclasses import replace
from datetime import timedelta
from numbers import Real
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.rows import forecast_items
from baserate.flows.forecasts.subjects import open_items, running_items, table_items
from baserate.flows.library.arguments import as_typed, checked_prior
from baserate.priors.data.items import Items
from baserate.priors.errors import InputError
from baserate.priors.models.prior import Prior
from baserate.sources.formats.frames import table_of_frame
from baserate.sources.formats.opening import open_table
from baserate.sources.values.cells import Cells
from baserate.sources.values.notation import Notation


def forecast(
    prior: Prior,
    table: Any = None,
    *,
    t: Any = None,
    quantiles: ArrayLike = (0.5,),
    by_time: Any = None,
    as_of: Any = None,
    outcome: Any = None,
    group: Any = "",
    by: str | None = None,
    sampling: str | None = None,
    model: str = "best",
) -> pd.DataFrame:
    """A row for each item and quantile, in the items' order, with the columns of `baserate predict --input`.

    Args:
        prior: From `build` or `load`.
        table: A pandas, polars or Arrow table, or a path. With neither this nor `t`, the prior's own open items.
        t: The amount so far: a number in the prior's unit, a timedelta, an array of either, or the name of a column.
            Start times, such as datetimes or a column of dates, give the ages at `as_of`.
        quantiles: Of the total. By default, the median alone.
        by_time: Adds the chance of ending by then: an amount, or for items with a start, a time.
        as_of: A time, or "now", to which items with a start are aged. By default, the prior's own open items stay at
            the export's time, and other start times run to now.
        outcome: One way of ending. The totals are then among the items that end so, `chance_by_time` is of ending so by
            then, and `chance_in_the_end`, an extrapolation, of ever doing so.
        group: One group of the prior, for every row.
        by: The column that holds each row's group. By default, the one that the prior was grouped by.
        sampling: "survival" or "uniform". By default, the prior's own rule.
        model: "best", "empirical", "gott" or a family.

    >>> import baserate
    >>> prior = baserate.build({"days": [2, 3, 3, 4, 6, 9, 14]})
    >>> forecast(prior, {"age": [1, 5]}, t="age", model="gott")[["age", "total"]].round(1).to_dict("list")
    {'age': [1, 5], 'total': [2.0, 10.0]}
    """
    question = Question.about(checked_prior(prior), model, sampling, np.ravel(quantiles).tolist())
    group = question.group_named(as_typed(group) or "")
    question = question if outcome is None else question.ending_in(str(outcome))
    if table is None and t is None:
        items = open_items(question, group, as_typed(as_of))
    else:
        items = _items(question, table, t, by, group, as_typed(as_of))
    frame = forecast_items(question, items, group, as_typed(by_time))[0].to_pandas()
    if items.keys is not None:
        keys = _typed_keys(items).take(np.repeat(np.arange(len(items)), len(question.quantiles))).to_pandas()
        if "key" in frame and not frame["key"].equals(keys):
            frame = frame.rename(columns={"key": "input_key"})
        frame["key"] = keys
    return frame


def _typed_keys(items: Items) -> pa.Array:
    """As the user's own column has them, so that keys which are numbers stay numbers."""
    plain = (column.combine_chunks() for column in items.open_columns.columns if not pa.types.is_nested(column.type))
    return next((column for column in plain if Cells("", column, str).text.equals(items.keys)), items.keys)


def _items(question: Question, table: Any, t: Any, by: str | None, group: str, as_of: str | None) -> Items:
    grouped = [by] if by else []
    if np.ndim(t) > 1:
        raise InputError(f"t has {np.ndim(t)} dimensions. Give one amount, one for each item, or a column's name.")
    if isinstance(table, Real | timedelta):
        raise InputError(f"The second argument is a table. Give the amount so far by its name: t={table!r}.")
    if table is None:
        return replace(_typed_items(question, np.atleast_1d(t), as_of), open_columns=pa.table({}))
    if t is None and not (t := question.settings.get("start")):
        raise InputError("Give t: the amount so far, or the name of the table's column that holds it.")
    if isinstance(table, str | PathLike):
        rows = open_table(fspath(table), [t, *grouped] if isinstance(t, str) else grouped)
    else:
        rows = table_of_frame(table, Notation())
    if isinstance(t, str):
        return table_items(question, rows, t, grouped, group, as_of)
    if np.ndim(t) and len(t) != len(rows):
        raise InputError(f"Give one t, or one for each row: there are {len(t):,} for {len(rows):,} rows.")
    return table_items(question, rows, _typed_items(question, np.broadcast_to(t, len(rows)), as_of), grouped, group)


def _typed_items(question: Question, t: np.ndarray, as_of: str | None) -> Items:
    return running_items(question, table_of_frame(pd.DataFrame({"t": t}), Notation()), "t", as_of)
