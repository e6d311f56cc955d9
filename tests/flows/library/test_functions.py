from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import baserate
from baserate.priors import InputError

NOW = pd.Timestamp("2026-06-01", tz="UTC")
COLUMNS = {"key": "Key", "start": "Created", "end": "Resolved", "by": "Team", "unit": "days"}


@pytest.fixture(scope="module")
def tickets():
    random = np.random.default_rng(0)
    team = random.integers(0, 2, 200)
    start = (NOW - pd.to_timedelta(random.uniform(0, 90, 200), "D")).floor("s")
    end = (start + pd.to_timedelta(random.lognormal(1.5 + team, 0.7), "D")).floor("s")
    keys = [f"A-{number}" for number in range(200)]
    return pd.DataFrame({"Key": keys, "Created": start, "Resolved": end.where(end < NOW), "Team": team})


@pytest.fixture(scope="module")
def prior(tickets):
    return baserate.build(tickets, as_of=NOW, **COLUMNS)


def test_the_library_and_the_command_give_the_same_numbers(tickets, prior, cli, tmp_path):
    tickets.to_csv(tmp_path / "tickets.csv", index=False)
    store = ("--store", tmp_path / "store")
    options = [word for key, value in COLUMNS.items() for word in (f"--{key}", value)]
    cli("add", "typed", tmp_path / "tickets.csv", "--as-of", NOW.isoformat(), *options, *store)
    forecasts = pd.DataFrame(cli("predict", "typed", "--open", "--by-time", "30d", "--json", *store).rows)
    backlog = pd.DataFrame(cli("backlog", "typed", "--by-time", "7d", "--json", *store).rows)
    baserate.save(prior, "saved", store=store[1])

    for same in (prior, baserate.load("saved", store=store[1]), baserate.load("typed", store=store[1])):
        ours = baserate.forecast(same, by_time=timedelta(days=30))
        assert ours.Key.tolist() == forecasts.Key.tolist() == tickets.Key[tickets.Resolved.isna()].tolist()
        for column in ("t", "total", "total_low", "total_high", "total_p10", "total_p90", "chance_by_time"):
            np.testing.assert_allclose(ours[column], forecasts[column], rtol=1e-6)
        ours = baserate.backlog(same, by_time=NOW + timedelta(days=7))
        for column in ("open", "done", "done_p10", "done_p90", "half_done_in"):
            np.testing.assert_allclose(ours[column], backlog[column], rtol=1e-6)


@pytest.mark.parametrize(
    "converted",
    [
        pa.table,
        pl.from_pandas,
        lambda table: pl.from_pandas(table).lazy(),
        lambda table: table.set_index("Key").assign(Created=table.Created.dt.tz_convert("Asia/Tokyo").array),
        lambda table: table.to_dict("records"),
    ],
)
def test_every_kind_of_table_gives_the_same_prior(tickets, prior, converted):
    other = baserate.build(converted(tickets), as_of=NOW, **COLUMNS)
    np.testing.assert_allclose(other.predict([0, 9], group="1"), prior.predict([0, 9], group="1"))


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_one_column_needs_no_name(kind):
    assert baserate.build(kind([3.5, 4.1, 5.2, 6.3, 9.9])).whole.observations.n == 5


def test_a_group_that_is_a_number_may_be_given_as_one(prior):
    assert baserate.forecast(prior, t=3, group=0).total.item() == pytest.approx(prior.predict(3, group="0").item())
    assert baserate.backlog(prior, group=0).group.tolist() == ["0"]


def test_addresses_and_names_may_come_as_lists_and_paths(tickets, tmp_path):
    files, store = [tmp_path / "a.csv", tmp_path / "b.csv"], tmp_path / "store"
    tickets[:90].to_csv(files[0], index=False)
    tickets[90:].to_csv(files[1], index=False)
    assert baserate.add("both", files, store=store, **COLUMNS).n == 200
    (result,) = baserate.refresh(["both"], store=store, export=tmp_path / "tables", report=tmp_path / "page.html")
    assert result.status == "unchanged"
    assert (tmp_path / "tables/LATEST").exists()
    assert "both" in (tmp_path / "page.html").read_text()
    assert baserate.refresh([], store=store, offline=True) == []


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda prior, table: baserate.build(table[:0], **COLUMNS), "no rows"),
        (lambda prior, table: baserate.forecast(table, prior), "must be a prior, not DataFrame"),
        (lambda prior, table: baserate.forecast(prior, 5), "t=5"),
        (lambda prior, table: baserate.forecast(prior, t=[[1, 2]]), "2 dimensions"),
        (lambda prior, table: baserate.backlog("tickets"), r"baserate.load\(name\)"),
        (lambda prior, table: baserate.save("tickets", prior), "order"),
        (lambda prior, table: baserate.load(None), "must be text"),
        (lambda prior, table: baserate.refresh("cakes", ofline=True), "Did you mean 'offline'"),
        (lambda prior, table: baserate.refresh("cakes", offline=True, accept="no"), "accept must be bool"),
    ],
)
def test_a_wrong_argument_is_explained(prior, tickets, call, words):
    with pytest.raises(InputError, match=words):
        call(prior, tickets)
