import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
SNOW = "3.39,19.912,3.235,18.725"


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "given.csv").write_text(text)
        return tmp_path / "given.csv"

    return write


@pytest.fixture
def strengths(cli):
    return lambda *arguments: [row["log_bayes_factor"] for row in cli("coincidence", *arguments, "--json").rows]


def test_reference_coins(strengths, shared):
    path = shared / "reference/coins.csv"
    assert strengths("coin", "--input", path) == pytest.approx(list(pd.read_csv(path).log_bayes_factor), abs=1e-6)


def test_reference_dates(strengths, shared):
    for dates, uniform, near_one in pd.read_csv(shared / "reference/dates.csv").itertuples(index=False):
        assert strengths("dates", *dates.split(";")) == pytest.approx([uniform], abs=1e-6)
        assert strengths("dates", dates, "--alpha", "9.99,0.01") == pytest.approx([near_one], abs=1e-6)


def test_reference_patterns(cli, shared):
    points = shared / "reference/space_points.csv"
    rows = cli("coincidence", "space", points, "--region", "-5,5,-5,5", "--by", "pattern", "--json").rows
    ours = {row["group"]: row["log_bayes_factor"] for row in rows}
    for pattern, _, expected, error in pd.read_csv(shared / "reference/space.csv").itertuples(index=False):
        assert ours[pattern] == pytest.approx(expected, abs=0.1 if error else 1e-5), pattern


def test_snows_cluster_is_nearest_the_broad_street_pump(cli, shared):
    (row,) = cli("coincidence", "space", shared / "samples/points/Snow.deaths.csv", "--region", SNOW, "--json").rows
    pumps = pd.read_csv(shared / "samples/points/Snow.pumps.csv", index_col="label")
    assert row["log_bayes_factor"] == pytest.approx(871.31, abs=0.1)
    assert np.hypot(pumps.x - row["centre_x"], pumps.y - row["centre_y"]).idxmin() == "Broad St"


def test_real_birth_rates_make_a_shared_christmas_birthday_stronger(strengths, shared, written):
    path = shared / "samples/dates/US_births_2000-2014_SSA.csv"
    (real,), (uniform,) = strengths("dates", "Dec 25;Dec 25", "--base-rate", path), strengths("dates", "Dec 25;Dec 25")
    births = pd.read_csv(path).rename(columns={"date_of_month": "day"})
    by_day = births.groupby(["month", "day"]).births.sum()
    assert real - uniform == pytest.approx(2 * math.log(by_day.sum() / 365 / by_day[12, 25]), abs=0.15)
    dated = written(births.assign(date=pd.to_datetime(births[["year", "month", "day"]]))[["date", "births"]].to_csv())
    assert strengths("dates", "Dec 25;Dec 25", "--base-rate", dated) == pytest.approx([real])


def test_a_base_rate_takes_month_names_and_the_decimal_mark(strengths, written):
    plain = strengths("dates", "Jan 1;Jan 1", "--base-rate", written("month,day,n\n1,1,1200\n2,29,3500\n"))
    spelled = written("Month;Day;Count;Remark\nJanuary;1;1.200;\nFeb;28;3.500;x\n")
    assert strengths("dates", "Jan 1;Jan 1", "--base-rate", spelled, "--decimal", ",") == pytest.approx(plain)


def test_there_is_a_verdict_only_with_a_prior(cli):
    assert not {"posterior", "verdict"} & set(cli("coincidence", "coin", 4, 4, "--json").rows[0])
    options = ("--prior-probability", 0.5, "--non-events", 4, "--non-event-ratio", 0.5, "--cuts", "0.2,0.9")
    (row,) = cli("coincidence", "coin", 4, 4, *options, "--json").rows
    assert (row["prior_probability"], row["posterior"]) == pytest.approx((1 / 17, 1 / 6))
    assert row["verdict"] == "mere coincidence"


@pytest.mark.parametrize(("head", "tail"), [("H", "T"), ("T", "F"), ("yes", "no"), ("Heads", "tails")])
def test_single_flips_are_counted_by_group(cli, written, head, tail):
    path = written(f"who,side\na,{head}\nb,{tail}\na,{head}\na,\na,{tail}\n")
    rows = cli("coincidence", "coin", "--input", path, "--outcome", "side", "--by", "who", "--json").rows
    assert [(row["group"], row["heads"], row["flips"]) for row in rows] == [("a", 2, 3), ("b", 0, 1)]


def test_dates_in_a_file_keep_their_written_day(cli, written):
    path = written("who,sent\na,13/08/1999\na,13/8\na,Aug 13\na,\na,2020-08-13T23:30-08:00\nb,2020-02-29\nb,Feb 28\n")
    result = cli("coincidence", "dates", path, "--by", "who", "--json")
    assert [(row["best_filter"], row["hits"]) for row in result.rows] == [("on 13 August", 4), ("on 28 February", 2)]
    assert "29 February counts as 28 February" in result.stderr
    assert "no date: 1" in result.stderr


def test_space_writes_its_rows_points_and_plot(cli, tmp_path):
    rows, points, plot = (tmp_path / name for name in ("rows.parquet", "points.csv", "plot.svg"))
    files = ("--output", rows, "--points-output", points, "--plot", plot)
    cli("coincidence", "space", EXAMPLES / "points.csv", "--region", "0,100,0,100", *files)
    assert pd.read_parquet(rows).loc[0, ["centre_x", "centre_y"]].tolist() == pytest.approx([70, 70], abs=4)
    table = pd.read_csv(points)
    distance = np.hypot(table.x - 70, table.y - 70)
    assert table.membership[distance < 7].min() > 0.7 > 0.05 > table.membership[distance > 40].max()
    assert "Favours a cluster" in plot.read_text()


def test_each_persons_prior_and_the_power_transform(cli, written):
    survey = EXAMPLES / "judgments.csv"
    for column in ("answer", "rating"):
        rows = cli("coincidence", "judgments", survey, f"--{column}", column, "--by", "person", "--json").rows
        assert [row["prior_probability"] for row in rows] == pytest.approx([0.3, 0.02, 0], rel=0.25, abs=0.001)
    path = written("who,log_bayes_factor,rating\na,-4,1\na,1,4\na,4,5\na,9,\na,25,8\nb,1,3\n")
    fitted, failed = cli("coincidence", "ratings", path, "--by", "who", "--json").rows
    assert (fitted["gamma"], fitted["correlation"], fitted["judgments"]) == pytest.approx((0.5, 1, 4), abs=1e-5)
    assert "three different strengths" in failed["failure"]


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("x,y\n1,1\n\n2,11\n", "space FILE --region 0,10,0,10", "line 4: the point (2, 11) is outside"),
        ("x,y\n1,1\n", "space FILE --region 0,10,0", "give 4 numbers"),
        ("x,y\n1,1\n", "space FILE --region 0,10,0,10 --points-output FILE", "is the input"),
        ("heads,flips\n1,2\n3,2\n", "coin --input FILE", "line 3: the number of heads"),
        ("date\nAug 3\nFeb 30\n", "dates --input FILE", "'Feb 30'"),
        ("date\nAug 3\nAug 1990\n", "dates --input FILE", "'Aug 1990'"),
        ("Aug 3\nAug 3\nMay 5\n", "dates FILE", "Put a header line"),
        ("date\n03/08/1990\n", "dates --input FILE", "--dates"),
        ("month,day,n\n1,1,5\n", "dates Jan-2 --base-rate FILE", "no count for 2 January"),
        ("month,day,n\n1,1,5\n1,,5\n", "dates Jan-1 --base-rate FILE", "line 3"),
        ("month,day,n\n1,1,5\n,2,5\n", "dates Jan-1 --base-rate FILE", "line 3"),
        ("heads,flips,r\n1,2,3\n1,2,30\n", "judgments FILE --rating r", "line 3: a rating must be on the scale"),
        ("", "coin 3 4 --non-events 5", "need --prior-probability"),
        ("", "coin 3", "HEADS and FLIPS"),
    ],
)
def test_bad_input_is_named(cli, written, text, arguments, message):
    path = written(text)
    result = cli("coincidence", *(path if word == "FILE" else word for word in arguments.split()), status=2)
    assert message in result.stderr
    assert path.read_text() == text
