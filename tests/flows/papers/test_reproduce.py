import subprocess
import sys

import pandas as pd
import pytest

from baserate.flows.papers.reproduction.claims import Section
from baserate.flows.papers.reproduction.people import QUESTIONS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The output of the Prefect flow, which runs in a process of its own, from an empty store."""
    folder = tmp_path_factory.mktemp("reproduced")
    command = [sys.executable, "-m", "baserate.flows.cli", "reproduce", "out", "--store", "empty"]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert finished.returncode == 0, finished.stderr
    assert not (folder / "empty").exists()
    return folder / "out"


def test_every_figure_has_its_table(folder):
    figures = [path.stem for path in folder.glob("*.png")]
    assert len(figures) == 7
    assert all(len(pd.read_parquet(next(folder.glob(f"{name}*.parquet")))) for name in figures)


def test_the_comparison_says_what_agrees_differs_and_cannot_be_checked(folder):
    table = pd.read_parquet(folder / "comparison.parquet").set_index("quantity")
    assert set(table.status[table.section.isin(["Section 2", "Section 3.3", "Section 9"])]) == {"agrees"}
    assert table.status["gamma of people's waiting times"] == "agrees"
    young = table.loc["life span at age 18 under gaussian(75, 16)"]
    assert (young.status, float(young.ours)) == ("differs", pytest.approx(71.27, abs=0.01))
    assert table.loc["model: correlation with people", ["ours", "status"]].tolist() == ["", "cannot be checked"]
    assert table.note[table.status != "agrees"].all()


def test_figure_2_and_the_dates_match_the_references(folder, shared):
    people = pd.read_parquet(folder / "2006_figure_2_people.parquet")
    assert people[["name", "t", "people", "responses"]].values.tolist() == (
        pd.read_csv(shared / "reference/people.csv").values.tolist()
    )
    assert set(people.name) == set(QUESTIONS)
    grosses = people.merge(pd.read_csv(shared / "reference/empirical_medians.csv")).query("name == 'movie_grosses'")
    assert list(grosses.todays_prior) == pytest.approx(list(grosses.uniform), rel=0.1)
    expected = pd.read_csv(shared / "reference/dates.csv").iloc[:, 1:].to_numpy().T.ravel()
    assert pd.read_parquet(folder / "2007_experiment_5.parquet").log_bayes_factor.to_numpy() == pytest.approx(expected)


def test_a_number_agrees_only_to_the_digits_stated():
    statuses = [Section("2006", "").number("", stated, 2.436).status for stated in ("2.4", "2.43", "2.44", "2")]
    assert statuses == ["agrees", "differs", "agrees", "agrees"]
