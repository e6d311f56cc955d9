"""Features through the command line and the store."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import baserate
from baserate.flows.forecasts.features import hour_in
from baserate.priors.errors import InputError

FEATURES = "Priority,Estimate,Labels,Blocked,start_weekday,Noise"


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Tickets whose median is 4 days, times 1/4 at High, sqrt(Estimate), 3 with the label legal, and 2 if blocked."""
    random, rows = np.random.default_rng(0), 1200
    table = pd.DataFrame(
        {
            "Priority": random.choice(["High", "Low"], rows),
            "Estimate": random.choice([1, 2, 4, 9], rows),
            "Labels": random.choice(["", "ui", "legal", "ui, api", "api, legal"], rows),
            "Blocked": random.choice(["Yes", "No"], rows),
            "Noise": random.random(rows).round(3),
            "Created": (pd.Timestamp("2025-01-01") + pd.to_timedelta(random.uniform(0, 400, rows), "D")).round("s"),
        }
    )
    days = 4 * np.sqrt(table.Estimate) * random.lognormal(0, 0.4, rows) * 3 ** table.Labels.str.contains("legal")
    days *= np.where(table.Priority == "High", 0.25, 1) * np.where(table.Blocked == "Yes", 2, 1)
    ended = (table.Created + pd.to_timedelta(days, "D")).dt.round("s")
    table["Resolved"] = ended.where(ended < table.Created.max())
    table["Status"] = np.where(table.Resolved.isna(), "Open", "Done")
    path = tmp_path_factory.mktemp("features") / "export.csv"
    table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def run(cli, export):
    def in_store(*arguments, **options):
        return cli(*arguments, "--store", export.parent / "store", **options)

    in_store(
        "add", "tickets", export, "--start", "Created", "--end", "Resolved", "--unit", "days", "--features", FEATURES
    )
    return in_store


def median(run, *given):
    options = [part for pair in given for part in ("--with", pair)]
    return run("predict", "tickets", 0, "--quantiles", 0.5, "--json", *options).rows[0]["total"]


def test_typed_features_give_the_true_median(run):
    assert median(run, "priority=high", "Estimate=4", "Labels=ui", "Blocked=false") == pytest.approx(2, rel=0.15)
    slow = ("Priority=Low", "Estimate=1", "Labels=legal", "Labels=api", "Blocked=1", "start_weekday=mon")
    assert median(run, *slow) == pytest.approx(24, rel=0.15)


def test_typed_stored_and_tabled_features_agree(run, export):
    own = pd.DataFrame(run("predict", "tickets", "--open", "--json").rows).sort_values("Created")
    as_of = pd.read_csv(export).Created.max()
    given = pd.DataFrame(run("predict", "tickets", "--input", export, "--as-of", as_of, "--json").rows)
    np.testing.assert_allclose(given.dropna(subset="total").sort_values("Created").total, own.total, rtol=1e-5)
    built = baserate.build(pd.read_csv(export), start="Created", end="Resolved", unit="days", features=FEATURES)
    np.testing.assert_allclose(baserate.forecast(built).sort_values("Created").total, own.total, rtol=1e-4)
    row = own.fillna("").iloc[-1]
    pairs = [f"{name}={row[name]}" for name in ("Priority", "Estimate", "Labels", "Blocked", "Noise")]
    pairs.append(f"start_weekday={pd.Timestamp(row.Created).day_name()}")
    options = [part for pair in pairs for part in ("--with", pair)]
    typed = run("predict", "tickets", row.t, "--json", "--quantiles", 0.5, *options).rows[0]
    assert typed["total"] == pytest.approx(row.total, rel=1e-5)


def test_show_says_which_features_matter_and_how(run):
    (features,) = (row["features"] for row in run("show", "tickets", "--json").rows)
    effects = {
        effect["feature"]: {f["value"]: f["factor"] for f in effect["factors"]} for effect in features["effects"]
    }
    assert set(list(effects)[-2:]) == {"Noise", "start_weekday"}
    assert effects["Priority"]["Low"] / effects["Priority"]["High"] == pytest.approx(4, rel=0.15)
    assert (effects["Labels"]["legal"], effects["Labels"]["ui"]) == pytest.approx((3, 1), rel=0.15)
    # The noise that is left is 0.4, of about 1.1 in all.
    assert features["gain"]["loss_saved"] == pytest.approx(1 - 0.4 / 1.1, abs=0.06)
    text = run("show", "tickets").stdout
    assert "times as long for High" in text and "These matter little" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((1, "--with", "Prioirty=High"), "Priority"),
        ((1, "--with", "Priority"), "=VALUE"),
        ((1, "--with", "Estimate=big"), "is a number"),
        ((1, "--with", "Estimate=1", "--with", "Estimate=2"), "more than once"),
        ((1, "--with", "Priority=High,Estimate=2"), "its own --with"),
        ((1, "--with", "Estimate=30s"), "another unit"),
        ((1, "--with", "Estimate=2", "--model", "lognormal"), "only the model best"),
        (("--open", "--with", "Estimate=1"), "goes with T"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(run, arguments, cause):
    assert cause in run("predict", "tickets", *arguments, status=2).stderr


def test_an_hour_is_typed_as_on_a_clock():
    hours = {"14": 14, "14:30": 14, "14h": 14, "2pm": 14, "12 AM": 0, "12:15 p.m.": 12, "09:05:00": 9}
    assert {word: hour_in(word) for word in hours} == hours
    with pytest.raises(InputError, match="time of day"):
        hour_in("25")


def test_an_answer_names_the_features_that_were_left_out(run):
    answer = run("predict", "tickets", 1, "--with", "Priority=High", "--with", "Noise=0").stdout
    assert "can give: Blocked, Estimate, Labels, start_weekday." in answer


def test_a_new_label_gets_a_note_and_an_answer(run):
    assert "never 'Hihg'" in run("predict", "tickets", 1, "--with", "Priority=Hihg").stderr
    assert median(run, "Priority=High") < median(run, "Priority=Hihg") < median(run, "Priority=Low")


@pytest.mark.parametrize(("feature", "cause"), [("Status", "end"), ("Resolved", "answer"), ("Sprint", "Sprint")])
def test_a_column_that_cannot_be_a_feature_is_refused(run, export, feature, cause):
    options = ("--start", "Created", "--end", "Resolved", "--features", feature)
    assert cause in run("add", "other", export, *options, status=2).stderr


def test_features_that_do_not_help_are_said_to_be_unused(run, export):
    run("add", "noise", export, "--start", "Created", "--end", "Resolved", "--features", "Noise")
    assert "not used" in run("show", "noise").stdout
    assert "not used" in run("predict", "noise", 1, "--with", "Noise=0.5").stderr


def test_one_forecast_imports_no_heavy_library(run, export):
    command = ["predict", "tickets", "3d", "--with", "Estimate=2", "--store", export.parent / "store"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "baserate.flows.cli", *command], capture_output=True
    )
    assert b"Median" in done.stdout
    assert not {b"pandas", b"lightgbm", b"prefect"} & {line.split()[-1] for line in done.stderr.splitlines()}
