import csv
import json

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import stats

from baserate.flows.steps import publish_prior
from baserate.priors import Observations, build_prior, prior_from_family
from baserate.store import Store

GROUPS = ["<script>", "=1+1", "x'); --", "two\nlines\x1b[2J"]


@pytest.fixture(scope="module")
def store(tmp_path_factory, cli):
    store = Store(tmp_path_factory.mktemp("store"))
    cli("refresh", "pharaohs", "movie_grosses", "marriages", "--offline", "--direct", "--store", store.location)
    values = np.random.default_rng(0).lognormal(np.repeat([0, 1, 2, 3], 50), 0.5)
    odd = build_prior(Observations.from_values(values), np.repeat(GROUPS, 50), unit="days", families=["lognormal"])
    publish_prior(store, "odd", odd)
    publish_prior(store, "guess", prior_from_family("erlang", {"beta": 10}))
    return store


@pytest.fixture
def run(cli, store):
    return lambda *arguments, status=0: cli(*arguments, "--store", store.location, status=status)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_csv_package_is_flat_described_and_credited(run, store, tmp_path):
    run("export", "--output", tmp_path)
    package = json.loads((tmp_path / "datapackage.json").read_text())
    parsers = {"string": str, "number": float, "integer": int, "boolean": {"true": True, "false": False}.__getitem__}
    tables = {}
    for resource in package["resources"]:
        rows, fields = read_csv(tmp_path / resource["path"]), resource["schema"]["fields"]
        assert list(rows[0]) == [field["name"] for field in fields]
        tables[resource["name"]] = [
            {f["name"]: parsers[f["type"]](row[f["name"]]) if row[f["name"]] else None for f in fields} for row in rows
        ]
    assert {row["name"] for row in tables["prior"]} == set(store.names())
    assert sum(row["weight"] for row in tables["observations"] if row["name"] == "pharaohs") == 148
    weibull = next(fit for fit in store.load("pharaohs").part().fits if fit.family == "weibull")
    exported = [row for row in tables["parameters"] if (row["name"], row["family"]) == ("pharaohs", "weibull")]
    assert {row["parameter"]: row["value"] for row in exported} == weibull.parameters
    assert {row["parameter"]: row["standard_error"] for row in exported} == weibull.standard_errors
    source = store.load("movie_grosses").provenance
    assert {row["reason"]: row["rows"] for row in tables["dropped"] if row["name"] == source.name} == source.dropped
    assert source.citation in (tmp_path / "CREDITS.txt").read_text(encoding="utf-8")


def test_group_names_stay_text_in_csv_and_exact_in_parquet(run, tmp_path):
    run("export", "odd", "--output", tmp_path)
    run("export", "odd", "--output", tmp_path, "--format", "parquet")
    for table in ("prior", "observations", "fits", "parameters", "predictions"):
        in_csv = {row["group"] for row in read_csv(tmp_path / f"{table}.csv")}
        assert in_csv == {*GROUPS, "'=1+1"} - {"=1+1"}
        assert set(pq.read_table(tmp_path / f"{table}.parquet")["group"].to_pylist()) == set(GROUPS)


def test_export_leaves_other_files_of_the_same_name_alone(run, tmp_path):
    (tmp_path / "predictions.csv").write_text("mine")
    assert "would be lost" in run("export", "--output", tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_sql_gives_each_row_its_own_groups_forecast(run, store):
    expression = run("export", "odd", "--format", "sql", "--by", "kind", "--column", "age", "--quantile", 0.9).stdout
    assert "\x1b" not in expression
    for group in [*GROUPS, "new"]:
        query = f"SELECT {expression} FROM (SELECT ? AS kind, 2 AS age)"
        ours = store.load("odd").predict(2, 0.9, group=group if group in GROUPS else "").item()
        assert duckdb.connect().execute(query, [group]).fetchone()[0] == pytest.approx(ours, rel=0.003)


def test_group_name_stays_in_its_comment(run, store):
    result = run("export", "odd", "--format", "scipy", "--group", GROUPS[-1])
    pasted = {}
    exec(result.stdout, pasted)
    ours = store.load("odd").predict(0, model="lognormal", group=GROUPS[-1]).item()
    assert pasted["prior"].median() == pytest.approx(ours)
    assert "\x1b" not in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", "out/"], "--output out/"),
        (["export", "pharoahs"], "Did you mean 'pharaohs'"),
        (["export", "--format", "stan"], "Give one NAME"),
        (["export", "odd", "--group", "=1+1"], "--group has no effect without --format"),
        (["export", "pharaohs", "--format", "r", "--model", "empirical"], "Only a family"),
        (["export", "pharaohs", "--format", "sql", "--by", "dynasty"], "has no groups"),
        (["export", "pharaohs", "--format", "sql", "--quantile", "90"], "above 0 and below 1"),
        (["export", "marriages", "--format", "sql", "--sampling", "uniform"], "never end"),
        (["sample", "pharaohs", "--given", "-1"], "cannot be an amount"),
        (["export", "pharaohs", "--format", "r", "--output", "."], "is a folder"),
        (["sample", "gott"], "Give a t above 0"),
    ],
)
def test_mistakes_get_a_message(run, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in run(*arguments, status=2).stderr
    assert not list(tmp_path.iterdir())


def totals(result):
    return np.array(result.stdout.split(), dtype=float)


def test_samples_follow_closed_forms(run):
    prior = totals(run("sample", "guess", "-n", 4000))
    assert stats.kstest(prior, stats.gamma(2, scale=10).cdf).pvalue > 0.01
    under_uniform = totals(run("sample", "erlang(beta=10)", "--given", 30, "-n", 4000))
    assert stats.kstest(under_uniform, stats.expon(30, 10).cdf).pvalue > 0.01


def test_sample_without_t_is_of_the_data_whatever_the_priors_rule(run, store):
    median = store.load("movie_grosses").part().empirical.quantile(0.5)
    assert np.median(totals(run("sample", "movie_grosses", "-n", 20000))) == pytest.approx(median, rel=0.05)


def test_sample_given_t_agrees_with_predict(run, store):
    rows = run("sample", "odd", "--group", "=1+1", "--given", "48h", "-n", 5000, "--json").rows
    drawn = np.array([row["total"] for row in rows])
    ours = store.load("odd").predict(2, [0.1, 0.5, 0.9], group="=1+1")[0]
    np.testing.assert_allclose((drawn[:, None] <= ours).mean(axis=0), [0.1, 0.5, 0.9], atol=0.02)
    assert drawn.min() >= 2 and rows[0]["remaining"] == rows[0]["total"] - 2


def test_sample_keeps_the_share_that_never_ends(run):
    assert np.isinf(totals(run("sample", "marriages", "-n", 5000))).mean() == pytest.approx(0.56, abs=0.03)


def test_seed_fixes_the_sample(run, tmp_path):
    first, other = (totals(run("sample", "pharaohs", "-n", 9, "--seed", seed)) for seed in (1, 2))
    run("sample", "pharaohs", "-n", 60_000, "--seed", 1, "--output", tmp_path / "more.parquet")
    more = pq.read_table(tmp_path / "more.parquet")["total"].to_numpy()
    assert np.allclose(more[:9], first) and not (first == other).all() and len(more) == 60_000
