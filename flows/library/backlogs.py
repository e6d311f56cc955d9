"""The backlog from Python, as a data frame."""

from typing import Any

import pandas as pd

from baserate.flows.forecasts.backlog import forecast_backlog
from baserate.flows.forecasts.question import Question
from baserate.flows.library.arguments import as_typed, checked_prior
from baserate.priors.models.prior import Prior


def backlog(prior: Prior, *, by_time: Any = None, group: Any = "", as_of: Any = None) -> pd.DataFrame:
    """How many of the items open now will be done by a time, and when half and 90% will be. Arrivals are not counted.

    There is a row for all items and then one for each group, with the columns of `baserate backlog --json`.

    Args:
        prior: From `build` or `load`.
        by_time: A time, or a length of time from `as_of`: a timedelta, text like "30d", or a plain number.
        group: One group alone.
        as_of: A time, or "now", to forecast from. By default, the export's own time.

    >>> import baserate
    >>> prior = baserate.build("examples/tickets.csv", start="Created", end="Resolved")
    >>> row = backlog(prior, by_time="30d").iloc[0]
    >>> bool(0 < row.done_p10 < row.done < row.done_p90 <= row.open == 21)
    True
    """
    question = Question.about(checked_prior(prior), "best", None, ())
    group = question.group_named(as_typed(group) or "")
    return forecast_backlog(question, as_typed(by_time), group, as_typed(as_of)).table.to_pandas()
