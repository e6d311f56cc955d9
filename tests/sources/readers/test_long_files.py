import numpy as np
import pandas as pd
import pytest

from baserate.priors.building import build_prior
from baserate.sources.catalog import source_from_settings
from baserate.sources.formats import parquet
from baserate.sources.readers import tables as reading
from baserate.sources.source import Document

OPTIONS = {"start": "start", "end": "end", "by": "team", "unit": "hours", "where": "team != c"}


@pytest.fixture(scope="module")
def jobs():
    random = np.random.default_rng(0)
    start = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.sort(random.integers(0, 10**6, 6000)), "s")
    end = start + pd.to_timedelta(random.lognormal(10, 1, 6000).round(), "s")
    team = np.repeat(["c", "b", "a"], 2000)
    return pd.DataFrame({"start": start, "end": end.where(end <= start[-1]), "team": team})


def in_batches(monkeypatch):
    monkeypatch.setattr(reading, "BINNED_ABOVE", 1000)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 700)


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, pd.DataFrame.to_csv])
def test_binning_keeps_the_counts_and_the_predictions(read, jobs, monkeypatch, save):
    whole = read(save(jobs), **OPTIONS)
    in_batches(monkeypatch)
    binned = read(save(jobs), **OPTIONS)
    assert len(binned.observations) < len(whole.observations)
    assert any("binned" in note for note in binned.notes)
    assert (binned.dropped, binned.data_as_of) == (whole.dropped, whole.data_as_of)
    assert binned.groups.names == ("a", "b")
    assert np.bincount(binned.groups.codes, binned.observations.weight).tolist() == [2000, 2000]
    assert binned.observations.n_censored == jobs["end"][2000:].isna().sum()
    exact, coarse = (build_prior(p.observations, families=["lognormal"]) for p in (whole, binned))
    assert coarse.predict([0, 5, 40], [0.1, 0.5, 0.9]) == pytest.approx(
        exact.predict([0, 5, 40], [0.1, 0.5, 0.9]), 1e-3
    )


@pytest.mark.parametrize("is_long", [False, True])
def test_open_rows(jobs, monkeypatch, is_long):
    if is_long:
        in_batches(monkeypatch)
    source = source_from_settings("jobs", {"address": "jobs.parquet", **OPTIONS})
    found = source.parse([Document("jobs.parquet", jobs.assign(id=jobs.index).to_parquet())]).open()
    expected = jobs[jobs["end"].isna() & (jobs["team"] != "c")]
    assert found.open_columns["id"].to_pylist() == expected.index.tolist()
    assert [found.groups.names[code] for code in found.groups.codes] == expected["team"].tolist()
    assert (np.round(found.started * 3600).astype("datetime64[s]") == expected["start"].to_numpy()).all()
    assert found.observations.lower == pytest.approx((jobs["start"].max() - expected["start"]) / pd.Timedelta(hours=1))


def test_the_open_rows_of_long_files_get_their_other_columns_up_to_a_limit(read, jobs, monkeypatch):
    wide = jobs.assign(owner=[{"name": f"o{row}"} for row in jobs.index], text="x" * 500)
    files = [part.to_parquet(row_group_size=900, index=False) for part in (wide[:5900], wide[5900:])]
    expected = [f"o{row}" for row in jobs.index[jobs["end"].isna() & (jobs["team"] != "c")]]
    in_batches(monkeypatch)
    own = read(*files, **OPTIONS).open_columns
    assert (own.column_names, own["owner.name"].to_pylist()) == ([*jobs, "owner.name", "text"], expected)
    monkeypatch.setattr(parquet, "MOST_OWN_BYTES", 100 * len(expected))
    assert read(*files, **OPTIONS).open_columns.column_names == [*jobs, "owner.name"]


@pytest.mark.parametrize("kind", ["overlapping", "resolved lately", "finished only"])
def test_a_long_log_that_is_not_plain_is_read_as_a_short_one_is(read, jobs, monkeypatch, kind):
    files = {
        "overlapping": [jobs.assign(id=jobs.index)[:4000], jobs.assign(id=jobs.index)[2000:]],
        "resolved lately": [jobs[~(jobs["end"] < jobs["start"][4000])]],
        "finished only": [jobs.dropna()],
    }[kind]
    whole = read(*(file.to_parquet() for file in files), start="start", end="end")
    in_batches(monkeypatch)
    long = read(*(file.to_parquet() for file in files), start="start", end="end")
    assert set(whole.notes) <= set(long.notes)
    assert long.observations.n == whole.observations.n == (6000 if kind == "overlapping" else len(files[0]))
    assert (long.observations.entry.any(), long.limits is not None) == (kind == "resolved lately", "finished" in kind)
