"""A back-test of the backlog as a Parquet table, and back."""

from dataclasses import fields

import numpy as np
import pyarrow as pa

from baserate.priors.models.backtest import Backtest


def backtest_table(name: str, backtest: Backtest) -> pa.Table:
    """A row for each past cut and horizon. Times are in the prior's unit, and dates count from 1970."""
    rows = len(backtest.cut)
    columns = {field.name: getattr(backtest, field.name) for field in fields(Backtest)}
    return pa.table({"name": pa.repeat(name, rows), "group": pa.repeat("", rows)} | columns)


def backtest_from_table(table: pa.Table) -> Backtest:
    return Backtest(*(np.array(table[field.name].to_pylist(), np.float64) for field in fields(Backtest)))
