"""Columns read as features."""

import numpy as np
import pandas as pd
import pytest

from baserate.priors.data.features import LabelLists, Labels
from baserate.priors.errors import InputError
from baserate.priors.models.features.terms import Term
from baserate.sources.formats.frames import table_of_frame
from baserate.sources.readers.columns import Columns
from baserate.sources.readers.features import features_for
from baserate.sources.readers.tables import items_of_table, read_items
from baserate.sources.values.notation import Notation

NOTATION = Notation()


def plain(feature):
    if isinstance(feature, LabelLists):
        return [[feature.names[code] for code in row] for row in np.split(feature.codes, feature.offsets[1:-1])]
    if isinstance(feature, Labels):
        return [(*feature.names, None)[code] for code in feature.codes]
    return [None if np.isnan(number) else number for number in feature]


def read(cells, name="x"):
    table = table_of_frame(pd.DataFrame({name: cells, "days": range(1, len(cells) + 1)}), NOTATION)
    return items_of_table(table, Columns(value="days", features=(f"`{name}`",)))


LISTS = [["api", "ui"], ["ui"], [], ["api"]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1.5, None, -3, np.inf], [1.5, None, -3, None]),
        (["1,200.5", "N/A", "-3", "3-5", "10+", "$7", "TBD"], [1200.5, None, -3, 4, 10, 7, None]),
        (["12h", "2d", "3"], [0.5, 2, 3]),
        (["High", "high ", "High", "", "Low"], ["High", "High", "High", None, "Low"]),
        (["3.1.0", "3.2.0", "2.10.1"], ["3.1.0", "3.2.0", "2.10.1"]),
        (["Smith, Jo", "Khan, Ali", "Wu, Jo"], ["Smith, Jo", "Khan, Ali", "Wu, Jo"]),
        ([True, None, False], ["yes", None, "no"]),
        (["Y", "N", "yes"], ["yes", "no", "yes"]),
        ([1, 0, 1], ["yes", "no", "yes"]),
        (["F", "M", "F"], ["F", "M", "F"]),
        ([["ui", "api", "ui"], ["ui"], None, ["api"]], LISTS),
        (
            [[{"id": 1, "name": "ui"}, {"id": 2, "name": "api"}], [{"id": 1, "name": "ui"}], [], [{"name": "api"}]],
            LISTS,
        ),
        (["ui; api", "ui", "", "api"], LISTS),
        (['["ui", "api"]', '[{"name": "ui"}]', "[]", "['api']"], LISTS),
    ],
)
def test_cells_are_read_by_their_look_and_the_same_one_at_a_time(cells, expected):
    items = read(cells, "x, y")
    (feature,) = items.features.values()
    assert plain(feature) == expected
    term = Term.of("x, y", feature)
    for row, cell in enumerate(cells):
        if cell != "TBD":
            alone = table_of_frame(pd.DataFrame({"x, y": [cell]}), NOTATION)
            asked = term.as_numbers(features_for([term], alone, items, {}, "days", [])["x, y"])
            np.testing.assert_array_equal(asked, term.as_numbers(feature.take(np.array([row]))))


def test_labels_that_look_like_numbers_stay_labels_in_a_question():
    items = read(["1", "2", "core", "web"])
    table = table_of_frame(pd.DataFrame({"x": [2.0, None]}), NOTATION)
    assert plain(features_for([Term.of("x", items.features["x"])], table, items, {}, "", [])["x"]) == ["2", None]


def test_a_code_is_the_same_with_a_point_and_a_zero():
    term = Term.of("x", read(["7.0", "7.0", "core", "core"]).features["x"])
    assert term.knows("7") and not term.knows("70")


def test_words_where_numbers_were_learned_are_refused():
    items, table = read([3, 4, 5]), table_of_frame(pd.DataFrame({"x": ["small", "large"]}), NOTATION)
    with pytest.raises(InputError, match=r"'small' in 'x'"):
        features_for([Term.of("x", items.features["x"])], table, items, {}, "", [])


def tickets(seed):
    """A log of 600 items with about 100 open, and each one's true total and amount so far."""
    random = np.random.default_rng(seed)
    start, total = random.uniform(0, 100, 600), random.lognormal(2.3, 1.2, 600)
    log = pd.DataFrame({"start": start, "end": np.where(start + total < 100, start + total, np.nan)})
    times = log.apply(lambda days: pd.Timestamp("2025") + pd.to_timedelta(days, "D").dt.round("s"))
    return times, log.assign(done=log.end.notna(), total=total, age=np.minimum(total, 100 - start)), random


def feature_of(times, column, **options):
    table = table_of_frame(times.assign(x=column), NOTATION)
    return items_of_table(table, Columns(start="start", end="end", features=("x",), **options)).features["x"]


LATE = {
    "time spent, which not all log": lambda t, r: t.total.where(t.done & (r.random(600) < 0.5)),
    "time spent so far": lambda t, r: t.age * r.lognormal(0, 0.15, 600),
    "age in whole hours": lambda t, r: (t.age * 24).round(),
    "fix versions": lambda t, r: [["1.0", "1.1"] if done else [] for done in t.done],
    "reviewed": lambda t, r: t.done & (r.random(600) < 0.5),
    "percent done": lambda t, r: np.where(t.done, 100, r.integers(0, 99, 600)),
}
HONEST = {
    "a perfect estimate": lambda t, r: t.total,
    "empty for slow items": lambda t, r: np.where(t.total < 15, "simple", ""),
    "no longer in use": lambda t, r: np.where(t.start < 50, r.choice(["a", "b"], 600), ""),
    "a serial number": lambda t, r: t.start.rank(),
}


@pytest.mark.parametrize("kind", LATE)
def test_a_column_that_is_written_after_the_start_is_refused(kind):
    times, truth, random = tickets(0)
    with pytest.raises(InputError, match="out of --features"):
        feature_of(times, LATE[kind](truth, random))


@pytest.mark.parametrize("kind", HONEST)
def test_a_strong_column_that_is_known_at_the_start_is_kept(kind):
    times, truth, random = tickets(0)
    assert len(plain(feature_of(times, HONEST[kind](truth, random)))) == 600


def test_a_kind_that_is_nearly_always_open_is_no_state():
    random = np.random.default_rng(0)
    start, is_epic = random.uniform(0, 150, 1500), random.random(1500) < 0.1
    end = start + np.where(is_epic, 300, 1) * random.lognormal(0, 0.6, 1500)
    days = pd.DataFrame({"start": start, "end": np.where(end < 150, end, np.nan)})
    times = days.apply(lambda column: pd.Timestamp("2025") + pd.to_timedelta(column, "D").dt.round("s"))
    assert feature_of(times, np.where(is_epic, "Epic", "Task"), by=("x",)).names == ("Epic", "Task")
    with pytest.raises(InputError, match="only when an item ends"):
        feature_of(times, np.where(end < 150, "Erledigt", "In Arbeit"))


def test_the_total_and_the_outcome_are_no_features_even_without_open_rows():
    times, truth, _ = tickets(0)
    with pytest.raises(InputError, match="how long"):
        feature_of(times.dropna(), truth.total * 1440, finished_only=True)
    with pytest.raises(InputError, match="the answer"):
        feature_of(times.dropna(), truth.total > 3, finished_only=True, outcome="x")
    assert len(feature_of(times.dropna(), truth.total * 3.7, finished_only=True)) == truth.done.sum()


def test_whole_numbers_are_labels_only_where_their_order_says_nothing():
    random = np.random.default_rng(0)
    number, own = random.integers(0, 300, 1500), random.normal(0, 1, 300)
    for effect, kind in ((own[number], Labels), (own[number] / 2 + number / 80, np.ndarray), (0, np.ndarray)):
        table = table_of_frame(pd.DataFrame({"x": number, "days": random.lognormal(effect, 0.5, 1500)}), NOTATION)
        assert isinstance(items_of_table(table, Columns(value="days", features=("x",))).features["x"], kind)


def test_millions_beside_thousands_are_no_minutes():
    assert plain(read(["1.5k", "2M", "300"]).features["x"]) == [1500, 2e6, 300]


def test_repeated_columns_are_a_list_and_the_start_is_local(tmp_path):
    rows = ["Labels,Labels,Start,End", "ui,api,2026-07-05T23:30Z,2026-07-09T10:00Z", ",ui,2026-01-05T09:00Z,"]
    (tmp_path / "jira.csv").write_text("\n".join(rows))
    columns = Columns(start="Start", end="End", features=("Labels, start_hour", "start_weekday"))
    features = read_items(tmp_path / "jira.csv", columns, Notation(timezone="Europe/Berlin")).features
    assert list(map(plain, features.values())) == [[["api", "ui"], ["ui"]], [1, 10], ["Monday", "Monday"]]
