from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baserate.priors import InputError
from baserate.sources.values import cells


def column(*texts, name="v", separator=";"):
    return f"id{separator}{name}\n" + "".join(f'{row}{separator}"{text}"\n' for row, text in enumerate(texts))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["1,5", "2.5"], [1.5, 2.5]),
        (["1'234.5", "12,34,567", "1e3", ".5"], [1234.5, 1234567, 1000, 0.5]),
        (["$1,234", "$987"], [1234, 987]),
        (["$1.2M", "$3 billion", "US$500k"], [1.2e6, 3e9, 5e5]),
        (["1.234,50 €", "7 EUR"], [1234.5, 7]),
        (["１２", "~5", "c. 6", "7‡", "8 (est.)", "1.5×10^3"], [12, 5, 6, 7, 8, 1500]),
    ],
)
def test_numbers(lower, texts, expected):
    assert lower(column(*texts), value="v") == expected


@pytest.mark.parametrize(("texts", "separator"), [(["1,234", "5"], ","), (["1.234"], ";"), (["1.234", "987"], "\t")])
def test_a_mark_that_can_be_read_two_ways_needs_the_option(lower, texts, separator):
    content = column(*texts, separator=separator)
    with pytest.raises(InputError, match=r"line 2\).*--decimal"):
        lower(content, value="v")
    assert sorted(lower(content, value="v", decimal=mark)[0] for mark in ".,") == [1.234, 1234]


def test_a_comma_separated_file_has_decimal_points(lower):
    assert lower("id,v\na,1.234\nb,987\n", value="v") == [1.234, 987]


@given(st.lists(st.integers(1, 10**11), min_size=1, max_size=5), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_of_any_locale_come_back(lower, cents, marks):
    texts = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert lower(column(*texts), value="v") == [value / 100 for value in cents]


def test_ranges_and_bounds_stay_intervals(read):
    texts = ["12-15 minutes", "1 to 1.5 h", "45m–2h", "<5", "60+", "over 2 hours", "10–20"]
    data = read(column(*texts), value="v", unit="minutes").observations
    assert (data.lower.tolist(), data.upper.tolist()) == ([12, 60, 45, 0, 60, 120, 10], [15, 90, 120, 5, inf, inf, 20])
    money = read(column("$1-2M", "$900k–1.1M"), value="v").observations
    assert (money.lower.tolist(), money.upper.tolist()) == ([1e6, 9e5], [2e6, 1.1e6])


def test_durations_choose_their_unit(read):
    parsed = read(column("1h 30m", "01:30:00", "PT90M", "1,5 h", "0"), value="v")
    assert (parsed.observations.lower.tolist(), parsed.unit) == ([90, 90, 90, 90, 0], "minutes")


@pytest.mark.parametrize(
    ("name", "unit", "expected"),
    [("duration_ms", "seconds", 0.12), ("seconds_to_resolve", "min", 2), ("Wait (min)", "hours", 2),
     ("cost per day", "hours", 120), ("min", "hours", 2), ("Hours", "USD", 120)],
)  # fmt: skip
def test_a_unit_in_the_name_is_converted_from(lower, name, unit, expected):
    assert lower(column(120, name=name), value=name, unit=unit) == [expected]


def test_two_part_clock_times(lower):
    assert [lower(column("1:30"), value="v", unit="min", clock=clock) for clock in ("h:m", "m:s")] == [[90], [1.5]]
    assert lower(column("1:30", name="took (mm:ss)"), value="took (mm:ss)", unit="seconds") == [90]


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["5m", "1:30"], {}, r"line 3\).*--clock"),
        (["5m", "90"], {}, "--unit"),
        (["5h"], {"unit": "USD"}, "length of time"),
        (["$5", "€6"], {}, "currencies differ"),
        (["N/A", ""], {}, "No row .*no value: 2"),
        (["1", "x", "y", "2"], {}, r"2 of 4 rows(.|\n)*'x' in 'v' \(file1, line 3\)(.|\n)*--skip-bad"),
    ],
)
def test_refusals(read, texts, options, message):
    with pytest.raises(InputError, match=message):
        read(column(*texts), value="v", **options)


def test_a_few_bad_rows_are_counted_and_shown_and_zeros_are_kept(read):
    parsed = read(column("-3", "#REF!", "1e999", "N/A", *range(50)), value="v")
    assert (parsed.dropped, parsed.unreadable) == ({"negative": 1, "unreadable": 2, "no value": 1}, 3)
    assert (len(parsed.observations), parsed.observations.zeros) == (50, 1)
    assert "'-3' in 'v' (file1, line 2)" in " ".join(parsed.notes)


def test_skip_bad_goes_on(lower):
    assert lower(column("1", "x", "y", "2"), value="v", skip_bad=True) == [1, 2]


@pytest.mark.parametrize("flags", [("yes", "No"), ("TRUE", "FALSE"), ("1", "0.0"), ("WAHR", "FALSCH"), ("x", "")])
def test_flags(read, flags):
    data = read("v,done?\n1,{}\n2,{}\n".format(*flags), value="v", event="done?").observations
    assert data.upper.tolist() == [1, inf]


def test_a_flag_of_the_opposite_sense_is_not_taken_as_it_stands(read):
    content = "v,censored\n1,0\n2,1\n"
    with pytest.raises(InputError, match="not `censored`"):
        read(content, value="v", event="censored")
    assert read(content, value="v", event="not `censored`").observations.upper.tolist() == [1, inf]
    assert read(content, value="v", event="`censored` == true").observations.upper.tolist() == [inf, 2]


def test_other_codes_need_a_condition(read):
    content = "v,status\n" + "1,2\n2,1\n" * 2
    with pytest.raises(InputError, match="also takes a condition"):
        read(content, value="v", event="status")
    assert read(content, value="v", event="status == 2").observations.upper.tolist() == [1, inf] * 2


def test_bounds_and_weights(read):
    data = read("a,b,n\n1,2,3\n4,,1.5\nNA,5,1\n6,Inf,1\n7,8,0\n", lower="a", upper="b", weight="n").observations
    assert np.array([data.lower, data.upper, data.weight]).T.tolist() == [
        [1, 2, 3],
        [4, inf, 1.5],
        [0, 5, 1],
        [6, inf, 1],
    ]


def test_spellings_of_a_label_are_one_group(read):
    parsed = read("v,g\n1,Café\n2,cafe\u0301 \n3,Café\n4,NA\n5,\n", value="v", by="g")
    assert (parsed.groups.names, parsed.groups.codes.tolist()) == (("(blank)", "Café", "NA"), [1, 1, 1, 2, 0])


def test_the_number_of_groups_is_limited(read):
    def groups(count):
        return read("v,g\n" + "".join(f"1,{number}\n" for number in range(count)), value="v", by="g").groups

    assert len(groups(10_000).names) == 10_000
    with pytest.raises(InputError, match="limit is 100,000"):
        groups(cells.MOST_GROUPS + 1)
