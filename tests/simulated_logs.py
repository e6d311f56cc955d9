"""Logs whose true distributions are known. Times are in days."""

import numpy as np
import pandas as pd

from baserate.priors.building import build
from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Calendar, Items
from baserate.priors.data.observations import Observations
from baserate.priors.models.group_prior import Fitter

NOW = 720.0


def history(seed, rows, sigma=0.7, days=NOW):
    """Starts spread over the last `days`, and lognormal totals with a median of 10."""
    random = np.random.default_rng(seed)
    return random.uniform(NOW - days, NOW, rows), random.lognormal(np.log(10), sigma, rows)


def log_items(starts, totals, labels=None, seen=NOW, **observed):
    """The log as it stands at the time `seen`."""
    data = Observations.from_values(np.minimum(totals, seen - starts), starts + totals <= seen, **observed)
    groups = None if labels is None else Groups.from_labels(labels, len(starts))
    return Items(data, groups, starts, NOW, Calendar(86_400, False), unit="days")


def prior_of(items, half_life=None):
    return build(items, Fitter(families=["lognormal", "weibull"], half_life=half_life))


def moment(days):
    return pd.Timestamp("2022-01-01") + pd.to_timedelta(days, unit="D").round("s")


def export(starts, totals, **columns):
    """The log as a table with the columns Created and Resolved."""
    ends = np.where(starts + totals <= NOW, starts + totals, np.nan)
    return pd.DataFrame({"Created": moment(starts), "Resolved": moment(ends), **columns})
