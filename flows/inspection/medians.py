"""A prior's medians as people should read them."""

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
    """The median in a row of the table `prior`, or words where it never comes or is far past the time watched."""
    if (median := row["median"]) is None:
        return None
    if math.isnan(floor := more_than(median, longest_watched(prior)).item()):
        return "never" if math.isinf(median) else float(median)
    return far_cell(floor, prior.model(group=row["group"]).chance_by(0, floor, "survival").item())
