import subprocess
import sys

import numpy as np
import pytest

from baserate.priors.families import FAMILIES


@pytest.fixture
def table(tmp_path):
    def write(text):
        (path := tmp_path / "rows.csv").write_text(text)
        return path

    return write


@pytest.fixture
def lung(shared):
    return shared / "samples" / "fits" / "lung.csv", "--value", "time", "--event", "event"


def test_json_ranks_every_family_with_failures_last(cli, lung):
    rows = cli("fit", *lung, "--json").rows
    assert sorted(row["family"] for row in rows) == sorted(FAMILIES)
    assert [row["rank"] for row in rows] == [*range(1, 12), None]
    assert rows[0]["parameters"] == pytest.approx({"shape": 1.31684, "scale": 417.759}, rel=1e-5)
    assert rows[0]["distance"] < 0.05 < rows[-2]["distance"]
    assert (rows[-1]["family"], rows[-1]["aic"]) == ("lomax", None)
    assert "no finite maximum" in rows[-1]["failure"]


def test_the_table_gives_errors_and_a_spec_that_predict_takes(cli, lung):
    result = cli("fit", *lung)
    assert "shape=1.317 (0.082), scale=417.8 (25)" in result.stdout
    assert "-1,153.85" in result.stdout
    median = cli("predict", result.stderr.split('"')[1], 0, "--sampling", "survival", "--quantiles", 0.5, "--json").rows
    assert median[0]["total"] == pytest.approx(417.759 * np.log(2) ** (1 / 1.31684), rel=1e-5)


def test_bootstrap_and_plot(cli, lung, tmp_path):
    [row] = cli("fit", *lung, "--family", "weibull", "--bootstrap", 400, "--plot", tmp_path / "fit.svg", "--json").rows
    assert row["intervals"]["shape"] == pytest.approx([1.317 - 0.16, 1.317 + 0.16], abs=0.05)
    assert "<svg" in (tmp_path / "fit.svg").read_text()


def test_a_group_that_cannot_be_fitted_does_not_stop_the_others(cli, table):
    path = table("kind,t\na,1\na,2\na,6\nb,4\nb,4\n")
    first, second = cli("fit", path, "--value", "t", "--by", "kind", "--family", "exponential", "--json").rows
    assert (first["group"], first["parameters"]) == ("a", {"scale": pytest.approx(3)})
    assert "constant" in second["failure"]


def test_the_tail_is_not_ranked_with_the_families(cli, shared):
    path = shared / "samples" / "fits" / "csn_words.txt"
    family, tail = cli("fit", path, "--tail", "--family", "lomax", "--bootstrap", 20, "--json").rows
    assert (family["rank"], tail["rank"], tail["aic"]) == (1, None, None)
    assert tail["parameters"] == pytest.approx({"gamma": 1.9527, "x_min": 7}, rel=1e-4)
    assert "a power law is plausible" in cli("fit", path, "--tail", "--bootstrap", 20).stdout


@pytest.mark.parametrize(
    ("text", "options", "status", "message"),
    [
        ("t\n3\n3\n", [], 2, "constant"),
        ("t,done\n3,0\n4,0\n", ["--event", "done"], 2, "all rows are censored"),
        ("t\n3\n4\n", ["--family", "wiebull"], 2, "Did you mean 'weibull'"),
        ("t\n3\n4\n", ["--family", "lomax"], 1, "no finite maximum"),
        ("t\n3\n4\n", ["--tail"], 2, "at least 10"),
        ("t,k\n3,a\n4,a\n", ["--by", "k", "--plot", "fit.png"], 2, "--where in place of --by"),
    ],
)
def test_what_cannot_be_fitted_is_explained(cli, table, text, options, status, message):
    assert message in cli("fit", table(text), "--value", "t", *options, status=status).stderr


def test_fit_needs_no_prefect(table):
    script = "import sys; from baserate.flows.cli import main; main(sys.argv[1:], standalone_mode=False)"
    script += "; print('prefect' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, "fit", table("t\n1\n2\n5\n")], text=True)
    assert "weibull" in printed
    assert printed.endswith("False\n")
