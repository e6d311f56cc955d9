import math

import pandas as pd
import pytest

from baserate.store import Store

WAITS = "t,guess\n1,3\n3,5\n7,10\n11,15\n23,30\n"


@pytest.fixture
def infer(cli, tmp_path):
    def run(text, *options, status=0):
        (tmp_path / "guesses.csv").write_text(text)
        return cli("infer", tmp_path / "guesses.csv", "--store", tmp_path / "store", *options, status=status)

    return run


def test_peoples_medians_by_question(cli, shared):
    rows = cli("infer", shared / "reference/people.csv", "--by", "name", "--json").rows
    best = {row["group"]: row for row in rows if row["rank"] == 1}
    assert best["waiting_times"]["parameters"] == pytest.approx({"gamma": 2.43}, abs=0.005)
    assert (best["life_spans"]["model"], best["movie_grosses"]["model"]) == ("gaussian", "power_law")


def test_answers_as_people_write_them(infer):
    answers = ["about 90", "1.5 hours", "90 min", "no idea", "10", "Forever!", "inf", "not forever", "80-100", ""]
    text = "id,t,answer\n" + "".join(f"{index},30,{answer}\n" for index, answer in enumerate(answers))
    row = infer(text, "--unit", "minutes", "--json").rows[0]
    assert row["dropped"] == {"not a number": 4, "below t": 1, "forever": 2}
    assert (row["forever_share"], row["medians"][0]["median"], row["medians"][0]["high"]) == (0.4, 90, 90)
    assert "--unit" in infer(text, status=2).stderr


def test_a_saved_prior_predicts_and_can_be_compared_with(infer, cli, tmp_path):
    store = tmp_path / "store"
    infer(WAITS, "--save", "hold", "--unit", "minutes")
    assert Store(store).load("hold").predict([0.5, 10])[:, 0] == pytest.approx([0.665, 13.3], abs=0.001)
    cli("infer", "--typical", "0.5h", "--unit", "minutes", "--save", "typical", "--store", store)
    rows = infer(WAITS, "--compare", "typical", "--compare", "erlang(beta=1)", "--json").rows
    at_1 = {row["model"]: row["medians"][0]["predicted"] for row in rows if row["rank"] is None}
    assert at_1 == pytest.approx({"typical": 1 + 17.875 * math.log(2), "erlang(beta=1)": 1.693, "gott": 2}, abs=0.001)
    assert "is in minutes" in infer(WAITS, "--compare", "hold", "--unit", "hours", status=2).stderr


def test_a_majority_for_forever_is_reported_and_never_saved(infer, tmp_path):
    text = "t,guess\n1,5\n7,12\n1,forever\n7,forever\n23,forever\n"
    assert '60.0% answer "forever"' in infer(text).stdout
    assert "no fitted prior to save" in infer(text, "--save", "marriage", status=2).stderr
    assert Store(tmp_path / "store").names() == []


def test_tables_and_plot(infer, tmp_path):
    fits, medians, plot = (tmp_path / name for name in ("fits.parquet", "medians.csv", "plot.svg"))
    text = "who,t,guess\n=1+1,1,2\n=1+1,3,6\n$a^$,1,4\n$a^$,3,6\nnobody,1,?\n"
    infer(text, "--by", "who", "--output", fits, "--medians-output", medians, "--plot", plot)
    best = pd.read_parquet(fits).query("rank == 1").set_index("group").parameters.map(dict)
    assert dict(best) == {"=1+1": pytest.approx({"gamma": 1}), "$a^$": pytest.approx({"beta": 3 / math.log(2)})}
    assert set(pd.read_csv(medians).group) == {"'=1+1", "$a^$"}
    assert "Erlang, beta = 4.33 (best fit)" in plot.read_text()


def test_remaining_amounts_in_place_of_totals_are_explained(infer):
    assert "not what remains" in infer("t,guess\n10,2\n20,3\n", status=2).stderr
