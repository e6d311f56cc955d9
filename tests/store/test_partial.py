"""Large priors are read a group at a time, and small ones are stored compactly."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import baserate
from baserate.store import DamagedError, Store, parquet, partial
from baserate.store.upkeep import size_of

TICKETS = Path(__file__).parents[2] / "examples/tickets.csv"


@pytest.fixture(scope="module")
def grouped():
    names = [f"{first}{n}" for first in "aZé" for n in range(4)]
    days = np.random.default_rng(0).lognormal(size=360)
    return baserate.build({"days": days, "kind": names * 30}, value="days", by="kind")


@pytest.fixture
def large(store, grouped, monkeypatch):
    """A store whose sizes are scaled down, so that twelve groups span many row groups and blocks."""
    monkeypatch.setattr(partial, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(parquet, "_ROW_GROUP_BYTES", 1200)
    baserate.save(grouped, "jobs", store=store)
    assert {"models", "fits", "observations"} <= set(store.manifest("jobs").blocks)
    return store


def test_a_group_that_is_read_alone_is_the_same_and_still_checked(large, grouped):
    lazy = large.load("jobs", lazily=True)
    assert lazy.groups == grouped.groups
    for group in ("", *grouped.groups):
        for model in ("best", "empirical", "weibull"):
            expected = grouped.predict([0, 2], model=model, group=group)
            assert lazy.predict([0, 2], model=model, group=group) == pytest.approx(expected, rel=1e-12)
    key = f"jobs/{large.current('jobs')}/models.parquet"
    content = bytearray(large.files.read(key))
    content[pq.read_metadata(pa.BufferReader(content)).row_group(1).column(2).data_page_offset + 900] ^= 1
    large.files.write(key, bytes(content))
    with pytest.raises(DamagedError, match=r"models\.parquet is damaged"):
        large.load("jobs", lazily=True).part(grouped.groups[0])
    assert large.load("jobs", lazily=True).predict(0, group=grouped.groups[-1]) == lazy.predict(0, group="é3")


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    baserate.add("tickets", TICKETS, start="Created", end="Resolved", by="Type", store=store)
    return store


def test_a_version_takes_a_third_of_the_742_kb_of_release_0_1_0(tickets):
    assert size_of(tickets, "tickets") < 742_000 / 3


def test_other_tools_read_the_same_numbers(tickets):
    for path in Path(tickets.location, "tickets").glob("*/*.parquet"):
        ours = pq.read_table(path)
        for column in (field.name for field in ours.schema if field.type == pa.float64()):
            with duckdb.connect() as database:
                by_duckdb = database.execute(f'SELECT "{column}" FROM read_parquet(?)', [str(path)]).df()[column]
            for theirs in (by_duckdb, pl.read_parquet(path)[column], pd.read_parquet(path)[column]):
                np.testing.assert_array_equal(theirs.to_numpy(), ours[column].to_numpy())
        assert pl.read_parquet(path).shape == ours.shape
    (snapshot,) = Path(tickets.location, "tickets/snapshots").iterdir()
    assert duckdb.execute("SELECT count(*) FROM read_csv(?)", [str(snapshot)]).fetchone() == (400,)


def test_rounded_predictions_keep_their_order_and_their_stated_precision(tickets):
    prior, rows = tickets.load("tickets"), tickets.tables("tickets")["predictions"].to_pandas()
    assert not ((rows.total < rows.t) | (rows.total_low > rows.total) | (rows.total > rows.total_high)).any()
    for (model, sampling), stored in rows[rows.group == "Bug"].groupby(["model", "sampling"]):
        exact = prior.forecast(stored.t.unique(), stored["quantile"].unique(), sampling, model, "Bug").columns()
        for column, error in {"total": 1e-8, "remaining": 2e-5, "total_low": 2e-2, "total_high": 2e-2}.items():
            assert stored[column].to_numpy() == pytest.approx(exact[column], rel=1e-8 if model == "best" else error)
