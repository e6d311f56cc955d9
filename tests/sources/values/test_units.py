import pytest
from hypothesis import given
from hypothesis import strategies as st

from baserate.priors import InputError
from baserate.sources.values.units import parse_amount, seconds_in


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("3", "days", 3),
        ("3d", "hours", 72),
        ("1h 30m", "minutes", 90),
        ("1h30", "min", 90),
        ("1 hour and 30 minutes", "hours", 1.5),
        ("01:30:00", "minutes", 90),
        ("1 day, 2:00:00", "hours", 26),
        ("1.02:00:00", "hours", 26),
        ("2:30.5", "seconds", 150.5),
        ("PT0.5H", "minutes", 30),
        ("P1DT12H", "days", 1.5),
        ("1m30.5s", "seconds", 90.5),
        ("350ms", "seconds", 0.35),
        ("5m", "seconds", 300),
        ("18mo", "years", 1.5),
        ("2 Std. 15 Min.", "minutes", 135),
        ("-2h", "hours", -2),
        ("$1.2M", "USD", 1.2e6),
        ("$40M", "million USD", 40),
        ("1.5bn", "million USD", 1500),
        ("1,234,567", "", 1234567),
        ("14 lines", "lines", 14),
    ],
)
def test_amounts(text, unit, expected):
    assert parse_amount(text, unit) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "unit", "message"),
    [
        ("1:30", "minutes", "hours:minutes or minutes:seconds"),
        ("1,5", "minutes", "two ways"),
        ("3d", "lines", "is in lines"),
        ("3d", "", "has no unit"),
        ("soon", "days", "Cannot read"),
        ("3 parsecs", "days", "Cannot read"),
        ("", "days", "Cannot read"),
    ],
)
def test_refusals(text, unit, message):
    with pytest.raises(InputError, match=message):
        parse_amount(text, unit)


@given(st.integers(0, 400), st.integers(0, 59), st.integers(0, 59))
def test_every_spelling_of_a_duration_agrees(h, m, s):
    for text in (f"{h}h {m}m {s}s", f"{h}:{m:02}:{s:02}", f"PT{h}H{m}M{s}S"):
        assert parse_amount(text, "seconds") == 3600 * h + 60 * m + s


def test_only_units_of_time_have_seconds():
    assert [seconds_in(unit) for unit in ("Hrs", "weeks", "lines", "")] == [3600, 604800, None, None]
