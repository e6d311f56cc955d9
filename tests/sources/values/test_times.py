from datetime import UTC, datetime, timedelta
from math import inf

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baserate.priors import InputError

SPAN = {"start": "start", "end": "end", "unit": "hours"}


def spans(*rows):
    return "start;end;kind\n" + "".join(";".join([*row, "", ""][:3]) + "\n" for row in rows)


@pytest.mark.parametrize(
    "start",
    [
        "2026-03-13 15:30", "2026-03-13T15:30:00.000", "13/Mar/26 3:30 PM", "3/13/2026 3:30:00 pm", "13.03.26 15:30",
        "13.3.2026 15.30", "13/03/2026 à 15h30", "Mar 13, 2026 at 3:30\u202fPM", "Friday, March 13th 2026, 15:30",
        "13. März 2026, 15:30 Uhr", "13 de marzo de 2026 15:30", "2026/3/13 15:30", "2026年3月13日 15:30",
        "Fri Mar 13 15:30:00 2026", "20260313T153000", "20260313153000", "13-MAR-26 03.30.00 PM",
    ],
)  # fmt: skip
def test_spellings_of_a_time(lower, start):
    assert lower(spans((start, "2026-03-14 00:00")), **SPAN) == [8.5]


@pytest.mark.parametrize(
    "start",
    [
        "2026-03-13T15:30:00Z", "2026-03-13T16:30:00.000+0100", "2026-03-13 21:00 +05:30", "2026-03-13 15:30:00 UTC",
        "2026-03-13 08:30:00 PDT", "Fri, 13 Mar 2026 15:30:00 GMT", "2026-03-13 11:30 America/New_York",
        "Fri Mar 13 2026 16:30:00 GMT+0100 (Central European Standard Time)", "2026-03-13 10:30:00-05",
        "2026-03-13T16:30+01:00[Europe/Paris]", "13/Mar/2026:15:30:00 +0000", "1773415800", "1773415800000",
    ],
)  # fmt: skip
def test_spellings_of_a_zone(lower, start):
    assert lower(spans((start, "2026-03-14T00:00Z")), **SPAN) == [8.5]


FORMATS = ["%Y-%m-%dT%H:%M:%SZ", "%d/%b/%y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%Y%m%d%H%M%S"]


@given(st.datetimes(datetime(1990, 1, 1), datetime(2050, 1, 1)), st.integers(1, 10**7), st.sampled_from(FORMATS))
def test_lengths_agree_with_the_calendar(lower, start, seconds, pattern):
    known = datetime(2020, 1, 13, tzinfo=UTC), datetime(2020, 1, 14, tzinfo=UTC)
    rows = [[time.strftime(pattern) for time in pair] for pair in (known, (start, start + timedelta(seconds=seconds)))]
    assert lower(spans(*rows), **SPAN | {"unit": "seconds"}) == [86400, seconds]


def test_day_and_month_are_never_guessed(lower):
    content = spans(("01/02/2026", "03/02/2026"))
    with pytest.raises(InputError, match=r"'01/02/2026'.*--dates dmy or --dates mdy"):
        lower(content, **SPAN)
    assert [lower(content, **SPAN, dates=order) for order in ("dmy", "mdy")] == [[48], [59 * 24]]


def test_any_row_of_either_column_can_show_the_order(lower):
    content = spans(("01/02/2026", "03/02/2026", "a"), ("01/02/2026", "13/02/2026", "b"))
    assert lower(content, **SPAN, where="kind == a") == [48]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("13/01/2026", "01/14/2026")], "different orders"),
        ([("26/01/05", "26/01/17"), ("26/02/03", "26/02/20")], "--dates dmy or --dates ymd"),
        ([("2026-01-01 10:00", "2026-01-01T12:00Z")], "--timezone"),
        ([("2026-01-01 10:00 IST", "2026-01-01 12:00 IST")], "--timezone"),
        ([("46023.5", "46024")], "--dates excel or --dates numbers"),
        ([("2026-W05", "2026-W07")] * 3, "unreadable time"),
        ([("2026-01-01", "5")], "Only one of"),
        ([("2026-01-02", "2026-01-01")] * 3, "ends before it starts"),
        ([("2026-01-01", "2026-02-30")] * 3, "unreadable time"),
    ],
)
def test_refusals(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(spans(*rows), **SPAN)


def test_a_named_zone_knows_daylight_saving(lower):
    content = spans(("2026-03-28 12:00", "2026-03-29 12:00"))
    assert (lower(content, **SPAN), lower(content, **SPAN, timezone="Europe/Berlin")) == ([24], [23])
    assert lower(spans(("2026-01-01 10:00 IST", "2026-01-01T06:30Z")), **SPAN, timezone="Asia/Kolkata") == [2]


@pytest.mark.parametrize(
    ("row", "expected", "unit"),
    [
        (("46023,25", "46024,75"), 1.5, "days"),
        (("1990", "2001"), 11, ""),
        (("20251231", "20260102"), 2, "days"),
        (("202512", "202601"), 31, "days"),
        (("Dec 2025", "2026-01"), 31, "days"),
        (("09:15", "10:00"), 45, "minutes"),
        (("0014-09-18", "0037-03-16"), 8215 / 365.25, "years"),
        (("1969-12-25", "1970-01-01"), 7, "days"),
        (("2026-01-01 00:00:00.0001", "2026-01-01 00:00:01.9999"), 1.9998, "seconds"),
    ],
)
def test_other_kinds_of_start_and_end(read, row, expected, unit):
    parsed = read(spans(row), start="start", end="end")
    assert (parsed.observations.upper[0], parsed.unit) == (pytest.approx(expected), unit)


@pytest.mark.parametrize(
    "end", ["", "N/A", "open", "0001-01-01T00:00:00Z", "9999-12-31", "1970-01-01 01:00", "0000-00-00", "00.01.1900"]
)
def test_open_rows_run_to_the_latest_time_before_where(read, end):
    content = spans(("2026-01-01", end, "a"), ("2026-01-02", "2026-01-03", "b"))
    parsed = read(content, **SPAN, where="kind == a")
    assert (parsed.observations.lower.tolist(), parsed.observations.upper.tolist()) == ([48], [inf])
    assert parsed.data_as_of == "2026-01-03T00:00:00"


def test_typed_times_with_a_zone(read):
    start = pd.to_datetime(["2026-01-01 12:00", "2026-01-01 18:00"]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"start": start, "end": pd.to_datetime([None, "2026-01-01 10:00"], utc=True)})
    parsed = read(frame.to_parquet(), **SPAN)
    assert (parsed.observations.lower.tolist(), parsed.data_as_of) == ([7, 1], "2026-01-01T10:00:00Z")


def test_an_earlier_as_of_shows_the_table_as_it_was_then(read):
    content = spans(("2026-01-01", "2026-01-02"), ("2026-01-02", "2026-01-09"), ("2026-01-08", ""))
    parsed = read(content, **SPAN, as_of="2026-01-05")
    assert (parsed.observations.lower.tolist(), parsed.observations.upper.tolist()) == ([24, 72], [24, inf])
    assert parsed.dropped == {"starts after --as-of": 1}


def test_a_mistyped_year_does_not_stretch_the_open_rows(lower):
    rows = [(f"2026-01-{day:02}", f"2026-02-{day:02}") for day in range(1, 20)]
    content = spans(("2026-02-20", ""), ("2026-01-05", "2062-01-06"), *rows)
    with pytest.raises(InputError, match=r"'2062-01-06'.*line 3.*--as-of"):
        lower(content, **SPAN)
    assert lower(content, **SPAN, as_of="2026-02-21")[0] == 24


@pytest.mark.parametrize("event", ["kind", "kind == completed"])
def test_a_running_status_outranks_the_time_of_the_last_update(read, event):
    rows = [("00:00", "01:00", "in_progress"), ("00:00", "02:00", "no"), ("01:00", "05:00", "completed")]
    data = read(spans(*rows), **SPAN, event=event).observations
    assert (data.lower.tolist(), data.upper.tolist()) == ([5, 2, 4], [inf, inf, 4])


def test_entry_may_be_a_time(read):
    content = spans(("2026-01-01", "2026-01-05", "2026-01-02"), ("2026-01-03", "2026-01-05", "2026-01-02"))
    assert read(content, **SPAN, entry="kind").observations.entry.tolist() == [24, 0]
