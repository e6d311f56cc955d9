"""The options and variables that other tests give only as keywords, each typed once and with a known answer."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from baserate.flows.cli import main
from baserate.flows.steps.notifying import notifier
from baserate.priors import InputError
from baserate.store import Store

ONLY_EXPONENTIAL = ("--family", "exponential", "--json")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BASERATE_STORE", str(tmp_path / "store"))


@pytest.mark.parametrize(
    ("text", "options", "mean"),
    [
        ("v,w\n1,3\n5,1\n", "--value v --weight w", 2),
        ("v,e\n3,1\n5,1\n", "--value v --entry e", 3),
        ("a,b\n1,1\n2,2\n3,\n", "--lower a --upper b", 3),
        ("k,v\nA,2\nA,2\nB,6\n", "--value v --key k", 4),
        ("v~w\n1~2\n3~2\n", "--value v --separator ~", 2),
        ("v;w\n1,250;a\n2,750;b\n", "--value v --decimal ,", 2),
        ("v\n1:30\n2:30\n", "--clock m:s --unit minutes", 2),
        ("a,b\n01/02/2026,03/02/2026\n01/02/2026,05/02/2026\n", "--start a --end b --dates dmy --resolution 0", 3),
        ("dĺžka,w\n1,a\n3,b\n", "--value dĺžka --encoding cp1250", 2),
        (json.dumps({"old": [{"v": 7}, {"v": 9}], "new": [{"v": 1}, {"v": 3}]}), "--value v --table new", 2),
    ],
)
def test_options_for_reading_a_table(cli, text, options, mean):
    Path("table").write_text(text, "cp1250")
    (row,) = cli("fit", "table", *options.split(), *ONLY_EXPONENTIAL).rows
    assert row["parameters"]["scale"] == pytest.approx(mean)


def test_what_describes_the_data_is_stored_and_the_catalogue_may_be_anywhere(cli, monkeypatch):
    monkeypatch.setenv("BASERATE_CATALOG", "mine.toml")
    Path("waits.csv").write_text("v\n1\n2\n4\n8\n")
    facts = {"population": "Callers", "licence": "CC0", "citation": "Our switchboard"}
    described = [word for name, text in facts.items() for word in (f"--{name}", text)]
    cli("add", "waits", "waits.csv", "--reader", "table", "--no-plateau", *described)
    assert facts.items() <= cli("show", "waits", "--json").rows[0].items()
    assert "[waits]" in Path("mine.toml").read_text()
    assert not Store().catalog_path.exists()


def test_a_coins_columns_and_beta_prior(cli):
    Path("coins.csv").write_text("h,n\n2,2\n")
    options = ("--input", "coins.csv", "--heads", "h", "--flips", "n", "--beta", "2,1", "--json")
    # Two heads have the chance 2/3 * 3/4 under Beta(2, 1), and 1/4 for a fair coin.
    assert cli("coincidence", "coin", *options).rows[0]["log_bayes_factor"] == pytest.approx(math.log(2))


@pytest.mark.parametrize(
    ("command", "header", "rows", "renamed"),
    [
        ("infer", "t,guess", "1,3 3,5 7,10", "--t a --guess b"),
        ("coincidence space --region 0,9,0,9", "x,y", "1,1 1.2,0.9 8,4", "--x a --y b"),
        ("coincidence ratings", "log_bayes_factor,rating", "-1,1 2,4 9,8", "--strength a --rating b"),
        ("coincidence ratings", "heads,flips,rating", "5,10,1 8,10,4 10,10,8", "--heads a --flips b --rating c"),
    ],
)
def test_columns_may_have_other_names(cli, command, header, rows, renamed):
    Path("usual.csv").write_text("\n".join([header, *rows.split()]))
    Path("other.csv").write_text("\n".join([",".join(renamed.split()[1::2]), *rows.split()]))
    usual = cli(*command.split(), "usual.csv", "--json").rows
    assert cli(*command.split(), "other.csv", *renamed.split(), "--json").rows == usual


def test_an_ablation_changes_the_strength_of_dates(cli):
    full, ablated = (
        cli("coincidence", "dates", "Aug 3", "Aug 3", *options, "--json").rows[0]["log_bayes_factor"]
        for options in ((), ("--ablation", "without-sizes"))
    )
    assert ablated != pytest.approx(full)


def test_the_column_of_a_base_rates_counts(cli):
    days = [f"{month},{day}" for month in range(1, 13) for day in range(1, 32)]
    real = [day for day in days if day not in ("2,29", "2,30", "2,31", "4,31", "6,31", "9,31", "11,31")]
    Path("rates.csv").write_text("month,day,even,busy\n" + "".join(f"{d},1,{50 if d == '8,3' else 1}\n" for d in real))

    def strength(*options):
        return cli("coincidence", "dates", "Aug 3", "Aug 3", *options, "--json").rows[0]["log_bayes_factor"]

    even, busy = (strength("--base-rate", "rates.csv", "--base-rate-count", column) for column in ("even", "busy"))
    assert busy < even == pytest.approx(strength())


@pytest.mark.parametrize("command", ["predict", "add", "coincidence coin"])
def test_every_command_takes_the_short_form_of_help(cli, command):
    assert cli(*command.split(), "-h").stdout == cli(*command.split(), "--help").stdout


def test_the_short_form_of_output(cli):
    cli("predict", "gott", "3", "-o", "eta.csv")
    assert "total" in Path("eta.csv").read_text()


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_shell_completes_commands_and_stored_names(cli, shell):
    def ask(step, words=""):
        typed = {"_BASERATE_COMPLETE": f"{shell}_{step}", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return CliRunner().invoke(main, prog_name="baserate", env=typed).stdout

    cli("infer", "--typical", "30", "--save", "reigns_guessed")
    assert f"{shell}_complete" in ask("source")
    assert "predict" in ask("complete", "baserate pred")
    assert "reigns_guessed" in ask("complete", "baserate predict rei")


def test_a_smaller_standard_error_is_reached(cli):
    points = np.random.default_rng(0).uniform(0, 9, (40, 2))
    np.savetxt("points.csv", points, delimiter=",", header="x,y", comments="")
    command = ("coincidence", "space", "points.csv", "--region", "0,9,0,9", "--json", "--standard-error")
    rough, fine = (cli(*command, error).rows[0]["standard_error"] for error in (0.5, 0.005))
    assert fine <= 0.005 < rough


def test_diff_of_one_group(cli):
    for count in (12, 13):
        Path("t.csv").write_text("v,g\n" + "".join(f"{n + 1.5},{'a' if n < 6 else 'b'}\n" for n in range(count)))
        cli("add", "t", "t.csv", "--value", "v", "--by", "g")
    counts = [
        (row["old"], row["new"])
        for group in "ab"
        for row in cli("diff", "t", "--group", group, "--json").rows
        if row["measure"] == "n"
    ]
    assert counts == [(6, 6), (6, 7)]


def test_the_manuals_slack_address_is_taken_and_a_mistyped_one_refused():
    assert callable(notifier("slack://xoxb-1234-5678-abcdef/#forecasts"))
    with pytest.raises(InputError, match="Apprise"):
        notifier("slak://xoxb-1234-5678-abcdef/#forecasts")
