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


def test_words_where_numbers_were_learned_are_refused():
    items, table = read([3, 4, 5]), table_of_frame(pd.DataFrame({"x": ["small", "large"]}), NOTATION)
    with pytest.raises(InputError, match=r"'small' in 'x'"):
        features_for([Term.of("x", items.features["x"])], table, items, {}, "", [])


def test_repeated_columns_are_a_list_and_the_start_is_local(tmp_path):
    rows = ["Labels,Labels,Start,End", "ui,api,2026-07-05T23:30Z,2026-07-09T10:00Z", ",ui,2026-01-05T09:00Z,"]
    (tmp_path / "jira.csv").write_text("\n".join(rows))
    columns = Columns(start="Start", end="End", features=("Labels, start_hour", "start_weekday"))
    features = read_items(tmp_path / "jira.csv", columns, Notation(timezone="Europe/Berlin")).features
    assert list(map(plain, features.values())) == [[["api", "ui"], ["ui"]], [1, 10], ["Monday", "Monday"]]
