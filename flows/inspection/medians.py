"""A prior's medians and other quantiles as people should read them."""

import math
from collections.abc import Mapping
from typing import Any

from baserate.flows.forecasts.horizon import longest_watched, more_than
from baserate.flows.forecasts.words import far_cell
from baserate.priors.models.prior import Prior

_MANY_UNFINISHED = 0.25


def may_be_far(row: Mapping[str, Any]) -> bool:
    """Whether a row of the table `prior` has enough unfinished items for its median to lie far beyond them."""
    return None not in (row["median"], row["n"]) and row["n_censored"] > _MANY_UNFINISHED * row["n"]


def median_cell(prior: Prior, row: Mapping[str, Any]) -> float | str | None:
    """`total_cell` of the median in a row of the table `prior`."""
    return None if row["median"] is None else total_cell(prior, row["group"], row["median"])


def total_cell(prior: Prior, group: str, total: float) -> float | str:
    """A quantile of a group's totals, or words where it never comes or is far past the time watched."""
    if math.isnan(floor := more_than(total, longest_watched(prior)).item()):
        return "never" if math.isinf(total) else float(total)
    return far_cell(floor, prior.model(group=group).chance_by(0, floor, "survival").item())
