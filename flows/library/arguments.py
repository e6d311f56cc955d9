"""From Python's own values to what the commands are given."""

from datetime import date, timedelta
from os import PathLike, fspath
from typing import Any

import numpy as np

from baserate.priors.errors import InputError
from baserate.priors.models.prior import Prior


def checked_prior(prior: Any) -> Prior:
    if not isinstance(prior, Prior):
        raise InputError(
            f"The first argument must be a prior, not {type(prior).__name__}. "
            "Get one from baserate.build(table) or baserate.load(name)."
        )
    return prior


def checked_name(name: Any) -> str:
    if not isinstance(name, str):
        raise InputError(f"The name of a prior must be text, not {type(name).__name__}. Check the arguments' order.")
    return name


def addresses_in(source: Any) -> list[str]:
    """A path or a URL, or a list of them. There are none in a table."""
    given = source if isinstance(source, list | tuple) else [source]
    return [fspath(one) for one in given] if all(isinstance(one, str | PathLike) for one in given) else []


def as_typed(value: Any) -> str | None:
    """A time, a length of time or a number, as it would be typed on the command line."""
    import pandas as pd

    if isinstance(value, timedelta | np.timedelta64):
        return f"{pd.Timedelta(value).total_seconds()}s"
    if isinstance(value, date | np.datetime64):
        return pd.Timestamp(value).isoformat()
    return None if value is None else str(value)
