import json
import os
import re
import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import baserate
from baserate.flows.cli import json_table
from baserate.flows.cli.output import jsonable


@given(st.lists(st.tuples(*(st.none() | s for s in (st.text(), st.floats(), st.integers(-9, 2**62), st.booleans())))))
def test_json_by_columns_is_json_by_rows(rows):
    kinds = {'te"xt': pa.string(), "número": pa.float64(), "whole": pa.int64(), "flag": pa.bool_()}
    table = pa.Table.from_pylist([dict(zip(kinds, row, strict=True)) for row in rows], pa.schema(kinds))
    assert repr(json.loads(b"".join(json_table.json_pieces(table)))) == repr(jsonable(table.to_pylist()))


def test_json_of_times_and_nested_cells_in_several_pieces(monkeypatch):
    monkeypatch.setattr(json_table, "_ROWS_AT_ONCE", 2)
    times = [datetime(2026, 1, 2, 3, 4, 5), None, datetime(9999, 12, 31)]
    kinds = [pa.timestamp("s"), pa.timestamp("s", "UTC"), pa.timestamp("us", "Asia/Tokyo"), pa.date32()]
    columns = {str(kind): pa.array(times, kind) for kind in kinds}
    table = pa.table(columns | {"labels": [["a"], [], None], "price": [Decimal("1.50"), None, None]})
    expected = json.dumps(jsonable(table.to_pylist()), default=str)
    assert json.loads(b"".join(json_table.json_pieces(table))) == json.loads(expected)


@pytest.fixture
def neglected(store):
    """A year of a tracker in which two thirds of the items stay open."""
    random = np.random.default_rng(0)
    created = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.sort(random.integers(0, 365 * 24, 900)), unit="h")
    resolved = created + pd.to_timedelta(np.minimum(random.lognormal(11, 7, 900), 1e4).round(3) + 0.01, unit="D")
    table = {"Summary": [f"A long summary of item number {n}, " * 3 for n in range(900)], "Key": np.arange(900)}
    table |= {"Created": created, "Resolved": resolved.where(resolved < created.max())}
    baserate.save(baserate.build(pd.DataFrame(table), start="Created", end="Resolved", key="Key", unit="days"), "t")


def test_far_totals_are_worded_and_kept_in_data(neglected, cli):
    (row,) = cli("predict", "t", 0, "--quantiles", 0.5, "--json").rows
    assert row["extrapolated"]
    assert row["total"] > 5000
    limit = re.search(r"Median: more than (\d+) days", words := cli("predict", "t", 0).stdout)[1]
    assert 350 < int(limit) <= 365
    chance = cli("predict", "t", 0, "--by-time", limit, "--json").rows[0]["chance_by_time"]
    assert f"Chance of ending by {limit} days: {chance:.0%}" in words
    for command in (["list"], ["show", "t"], ["diff", "t", "t"]):
        assert f"more than {limit} ({chance:.0%} by then)" in cli(*command).stdout
    table = cli("predict", "t", "--open").stdout
    assert table.count("more than") == len(table.splitlines()) - 1
    assert not re.search(r"\d,\d{3}|e\+\d", table)


def test_in_a_terminal_the_table_fits_and_starts_with_the_most_overdue(neglected, cli):
    pty = pytest.importorskip("pty")
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "baserate.flows.cli", "predict", "t", "--open"]
    subprocess.run(
        command, stdout=terminal, stderr=terminal, env=os.environ | {"COLUMNS": "80", "LINES": "24"}, check=True
    )
    lines = os.read(reader, 1 << 16).decode().splitlines()
    os.close(reader)
    os.close(terminal)
    assert len(lines) < 24
    assert max(map(len, lines)) <= 80
    oldest = max(cli("predict", "t", "--open", "--json").rows, key=lambda row: row["t"])
    assert lines[2].split()[0] == str(oldest["Key"])
    assert "overdue" in lines[1]
    assert "more rows are not shown" in lines[-1]
