import pytest
from hypothesis import given
from hypothesis import strategies as st

from baserate.priors import InputError

TABLE = """n,Issue Type,Size (MB),took,Created,urgent,version,limit
1,Bug,5,90s,2026-01-05,yes,1.1,9
2,bug,50,2h,2026-02-05,no,1.10,9
3,User's story,,3d,2026-03-05,no,2,9
4,Task,500.0,,2026-04-05,yes,,9
"""


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("Issue Type == 'Bug'", [1, 2]),
        ('"issue_type" <> Bug', [3, 4]),
        ("`Issue Type` = 'User''s story'", [3]),
        ("Issue Type != ‘Task’", [1, 2, 3]),
        ("Issue Type not in ('Task', Bug)", [3]),
        ("Issue Type in ['Task']", [4]),
        ("Issue Type contains story", [3]),
        ("`Size (MB)` > 5", [2, 4]),
        ("`Size (MB)` == 500", [4]),
        ("`Size (MB)` != 5", [2, 3, 4]),
        ("`Size (MB)` is empty", [3]),
        ("took is not null and took >= 2h", [2, 3]),
        ("Created >= 2026-02-05 AND Created < '2026-04-01'", [2, 3]),
        ("urgent", [1, 4]),
        ("urgent == false", [2, 3]),
        ("not urgent or n == 1 and n == 2", [2, 3]),
        ("(not urgent or n == 1) and n < 3", [1, 2]),
        ("version == '1.10'", [2]),
        ("`Size (MB)` > limit", [2, 4]),
    ],
)
def test_conditions(lower, where, expected):
    assert lower(TABLE, value="n", where=where) == expected


def test_a_value_that_no_row_has_is_pointed_out(read):
    assert "Did you mean 'Task'?" in read(TABLE, value="n", where="Issue Type != 'Tsak'").notes[0]


def test_an_unreadable_cell_is_a_fault_only_where_it_decides(read):
    content = "n,x\n1,5\n2,#REF!\n3,#REF!\n"
    parsed = read(content, value="n", where="not x > 9 or n == 2")
    assert (parsed.observations.lower.tolist(), parsed.unreadable) == ([1, 2], 1)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("n >", "expected a value at the end"),
        ("n == 'a", "quote is not closed"),
        ("1 < n < 3", "expected 'and', 'or' or the end"),
        ("(" * 5000, "nested more than"),
        ("Isue Type == Bug", "Did you mean 'Issue Type'"),
        ("took > 5", "like 90s or 2h"),
        ("Issue Type > High", "Cannot compare"),
        ("n > 9", "No row"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes(read, where, message):
    with pytest.raises(InputError, match=message):
        read(TABLE, value="n", where=where)


def test_python_is_not_run(read, tmp_path):
    with pytest.raises(InputError, match="Cannot read the condition"):
        read(TABLE, value="n", where=f"open('{tmp_path}/made', 'w')")
    assert not list(tmp_path.iterdir())


COMPARISONS = st.builds("n {} {}".format, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), st.integers(0, 5))
CONDITIONS = st.recursive(
    COMPARISONS,
    lambda inner: st.builds(str.format, st.sampled_from(["not {}", "({})", "{} and {}", "{} or {}"]), inner, inner),
    max_leaves=6,
)


@given(CONDITIONS)
def test_precedence_is_that_of_python(lower, condition):
    where = f"{condition} or n == 4"
    assert lower(TABLE, value="n", where=where) == [n for n in range(1, 5) if eval(where, {"n": n})]
