import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import psycopg
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import baserate
from baserate.flows.export import to_sql
from baserate.priors import InputError, Observations, build_prior, parse_spec

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.lognormal(3, 1, 600)
SAMPLES = {
    "smooth": Observations.from_values(VALUES),
    "heaped": Observations.from_values(np.ceil(VALUES / 10) / 6),
    "binned": Observations.from_values(np.round(VALUES), resolution=1),
    "gapped": Observations.from_values(np.where(VALUES < 20, VALUES, VALUES * 50)),
    "plateau": Observations.from_values(np.append(VALUES / 5, np.full(300, 900)), np.arange(900) < 600),
}
DATABASE = duckdb.connect()


def run(expression, **columns):
    """NULL comes back as inf."""
    DATABASE.register("items", pa.table(columns))
    totals = DATABASE.sql(f"SELECT {expression} FROM items").fetchall()
    return np.array([np.inf if total is None else float(total) for (total,) in totals])


def check(model, t, quantile, sampling):
    ours = model.predict(t, quantile, sampling)[:, 0]
    theirs = run(to_sql(model, "t", quantile, sampling), t=t)
    np.testing.assert_allclose(theirs, ours, rtol=0.003)
    finite = np.isfinite(ours)
    assert (np.abs(theirs[finite] - ours[finite]) <= 0.01 * (ours - t)[finite] + 2e-4 * ours[finite]).all()


def test_expression_follows_each_family(spec):
    model = parse_spec(spec)
    check(model, np.append(0, np.geomspace(1e-3, 1e5, 150)), 0.5, "survival")
    if not model.endless:
        check(model, np.geomspace(1e-3, 1e5, 150), 0.9, "uniform")


@pytest.mark.parametrize("shape", SAMPLES)
def test_expression_follows_the_served_model_on_and_between_the_rows(shape):
    data = SAMPLES[shape]
    model = build_prior(data, families=["lognormal", "weibull"], plateau=shape == "plateau").model()
    assert model.endless == (shape == "plateau")
    t = np.concatenate([np.unique(data.lower[data.lower > 0]), np.geomspace(1e-4, 1e9, 1500)])
    for quantile in (0.1, 0.5, 0.9):
        check(model, np.append(0, t), quantile, "survival")
    if not model.endless:
        check(model, t, 0.5, "uniform")


def test_expression_follows_the_empirical_model_where_a_quantile_falls_exactly_between_two_bins():
    data = Observations.from_values(np.arange(1, 41) * 5, resolution=1)
    model = build_prior(data, families=["weibull"]).model("empirical")
    for quantile in (0.5, 0.9):
        check(model, RANDOM.uniform(0, 210, 20_000), quantile, "survival")


def test_closed_forms_on_whole_numbers_and_missing_values(cli):
    t = pa.array([1, 7, 0, -1, None])
    gott = run(cli("export", "gott", "--format", "sql").stdout, t=t)
    np.testing.assert_allclose(gott, [2, 14, np.inf, np.inf, np.inf], rtol=1e-6)
    erlang = run(cli("export", "erlang(beta=10)", "--format", "sql").stdout, t=t)
    np.testing.assert_allclose(erlang, np.array([1, 7, 0, np.inf, np.inf]) + 10 * np.log(2), rtol=0.003)


def test_quantile_that_never_comes_is_null_everywhere():
    model = parse_spec("exponential_cure(scale=1, cure=0.6)")
    assert run(to_sql(model), t=[0, 5]).tolist() == [np.inf, np.inf]


@given(st.text("'\"\\;-/*\n\x1b x)", min_size=1).filter(lambda name: name == name.strip(" ")))
def test_group_name_stays_text(name):
    doubling, quadrupling = parse_spec("gott"), parse_spec("power_law(gamma=0.5)")
    expression = to_sql(doubling, sampling="uniform", by="g", groups={name: quadrupling})
    np.testing.assert_allclose(run(expression, t=[1, 1], g=[name, "other"]), [4, 2], rtol=1e-6)
    assert "\\" not in expression and "\x1b" not in expression


def test_rows_find_their_group_by_number_or_blank():
    groups = {"7": parse_spec("power_law(gamma=0.5)"), "(blank)": parse_spec("power_law(gamma=0.25)")}
    expression = to_sql(parse_spec("gott"), sampling="uniform", by="group", groups=groups)
    np.testing.assert_allclose(run(expression, t=[1, 1, 1], group=[7, None, 8]), [4, 16, 2], rtol=1e-6)
    np.testing.assert_allclose(run(expression, t=[1, 1], group=[" 7", ""]), [4, 16], rtol=1e-6)


@pytest.mark.parametrize("column", ["Age (days)", "end", 'a" FROM x; --', "größe"])
def test_column_name_stays_a_name(column):
    assert run(to_sql(parse_spec("gott"), column), **{column: [3.0]}) == pytest.approx(6)


def test_column_name_that_no_quoting_makes_safe_is_refused():
    with pytest.raises(InputError, match="plain alias"):
        to_sql(parse_spec("gott"), 'a\\" --')


AWKWARD = "C:\\jobs\t'nightly'"


def grouped_sql(dialect):
    groups = {f"{AWKWARD} / 7": parse_spec("power_law(gamma=0.5)")}
    return to_sql(parse_spec("gott"), "left", sampling="uniform", by=["group", "Order"], groups=groups, dialect=dialect)


@pytest.mark.parametrize("dialect", ["", "duckdb", "sqlite"])
def test_reserved_names_and_awkward_groups_run_in_each_database(dialect):
    with closing(sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect()) as database:
        database.execute('CREATE TABLE items ("left" INTEGER, "group" TEXT, "Order" INTEGER)')
        database.executemany("INSERT INTO items VALUES (?, ?, ?)", [(3, AWKWARD, 7), (3, AWKWARD, 8)])
        totals = database.execute(f"SELECT {grouped_sql(dialect)} FROM items").fetchall()
    assert np.ravel(totals).astype(float) == pytest.approx([12, 6])


@pytest.mark.parametrize("dialect", ["", "postgres"])
def test_reserved_names_and_awkward_groups_run_in_postgresql(postgres, dialect):
    with psycopg.connect(postgres) as database:
        database.execute('CREATE TEMPORARY TABLE items ("left" INTEGER, "group" TEXT, "Order" INTEGER)')
        database.cursor().executemany("INSERT INTO items VALUES (%s, %s, %s)", [(3, AWKWARD, 7), (3, AWKWARD, 8)])
        totals = database.execute(f"SELECT {grouped_sql(dialect)} FROM items").fetchall()
    assert np.ravel(totals).astype(float) == pytest.approx([12, 6])


@pytest.mark.parametrize("kind", ["INTEGER", "BIGINT", "NUMERIC(12, 2)", "REAL"])
@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
def test_large_amounts_in_a_column_of_any_type_follow_the_model(request, dialect, kind):
    model, t = parse_spec("lognormal(mu=11, sigma=2)"), [0, 60, 86_400, 5_000_000, 2_000_000_000]
    engine = {"duckdb": duckdb, "sqlite": sqlite3, "postgres": psycopg}[dialect]
    with closing(engine.connect(request.getfixturevalue("postgres") if engine is psycopg else ":memory:")) as database:
        database.execute(f"CREATE TEMPORARY TABLE items (t {kind})")
        database.execute(f"INSERT INTO items VALUES {', '.join(f'({amount})' for amount in t)}")
        totals = database.execute(f"SELECT {to_sql(model, dialect=dialect)} FROM items ORDER BY t").fetchall()
    assert np.ravel(totals).astype(float) == pytest.approx(model.predict(t)[:, 0], rel=0.003)


def test_the_export_says_that_it_leaves_features_out(cli, tmp_path):
    size = np.arange(600) % 2
    prior = baserate.build({"days": VALUES * 9**size, "size": size}, value="days", features=["size"])
    baserate.save(prior, "sized", store=tmp_path)
    exported = cli("export", "sized", "--format", "sql", "--store", tmp_path)
    assert "features are left out" in exported.stdout.splitlines()[0]
    assert "features are left out" in exported.stderr


@pytest.mark.parametrize(("dialect", "text_type"), [("mysql", "CHAR"), ("bigquery", "STRING")])
def test_mysql_and_bigquery_get_their_own_quotes_and_types(dialect, text_type):
    expression = grouped_sql(dialect)
    assert f"CAST(`group` AS {text_type})" in expression
    assert "`left` <= 0" in expression
    assert '"' not in expression
    assert ("||" in expression) == (dialect == "bigquery")


def test_a_mistyped_dialect_is_refused(cli):
    assert "Did you mean 'sqlite'" in cli("export", "gott", "--format", "sql", "--dialect", "sqlight", status=2).stderr
