"""Spellings of durations, times and column names that particular programs write."""

import datetime as dt
from decimal import Decimal
from math import inf

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import baserate
from baserate.priors import InputError
from baserate.sources.values.cells import means_unfinished
from baserate.sources.values.column_names import unit_in_name

from .test_times import SPAN, spans
from .test_values import column


@pytest.mark.parametrize(
    "texts",
    [
        ("03:15:00", "1-03:15:00"), ("03:15:00", "1-03:15"), ("0+03:15:00", "1+03:15:00"),
        ("+00 03:15:00.000000", "+000000001 03:15:00.000000000"), ("0 days 03:15:00", "1 days 03:15:00"),
        ("03:15:00", "1900-01-01 03:15:00"), ("1899-12-31 03:15:00", "1900-01-01 03:15:00"),
        ("1899-12-30 03:15:00", "1899-12-31 03:15:00"), ("03:15:00", "1/1/1900 3:15:00 AM"),
        ("03:15:00", "01.01.1900 03:15"), ("1970-01-01 03:15:00", "1970-01-02 03:15:00"),
        ("3:15:00", "27:15:00"), ("pt3h15m", "P1DT3H15M"), ("3h15m", "1d3h15m"),
    ],
)  # fmt: skip
def test_durations_of_more_than_a_day(lower, texts):
    assert lower(column(*texts), value="v", unit="hours") == [3.25, 27.25]


def test_excel_counts_a_leap_day_in_1900(lower):
    assert lower(column("1900-01-02", "1900-02-28", "1900-03-01"), value="v", unit="days") == [2, 59, 61]


def test_ordinary_dates_are_no_durations(lower):
    with pytest.raises(InputError, match="unreadable"):
        lower(column("1974-05-01", "1975-06-01"), value="v", unit="days")


@pytest.mark.parametrize(
    ("texts", "name", "unit", "expected"),
    [
        (["1y 6m", "7m"], "v", "years", [1.5, 7 / 12]),
        (["1Y6M", "2Y", "3M"], "v", "days", [547.875, 730.5, 91.3125]),
        (["6m 3d"], "v", "days", [185.625]),
        (["18m"], "age_months", "years", [1.5]),
        (["18m"], "v", "months", [18]),
        (["1y 2d 30m", "1h", "30m"], "v", "hours", [8814.5, 1, 0.5]),
        (["P1Y6M"], "v", "years", [1.5]),
    ],
)
def test_m_is_months_beside_years_and_minutes_beside_hours(lower, texts, name, unit, expected):
    assert lower(column(*texts, name=name), value=name, unit=unit) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("L1 resolution time (minutes)", "minutes"), ("p95_latency_ms", "milliseconds"), ("T2 (min)", "minutes"),
        ("First reply time in minutes within business hours", "minutes"), ("Business hours to close (min.)", "minutes"),
        ("Open/close time [h]", "hours"), ("Dauer in Stunden", "hours"), ("Minutes per ticket", "minutes"),
        ("hours_2024", "hours"), ("Q3 days open", "days"), ("visits in 30 days", ""), ("km/h", ""), ("height (m)", ""),
        ("time (100 ms)", ""), ("cost per day", ""), ("Reply minutes (business hours)", "minutes"),
        ("Business days", "days"),
    ],
)  # fmt: skip
def test_units_in_names(name, unit):
    assert unit_in_name(name) == unit


def test_a_name_with_two_units_is_not_converted(lower):
    with pytest.raises(InputError, match="both days and hours"):
        lower(column(5, name="days or hours"), value="days or hours", unit="hours")


def test_names_that_mean_unfinished(read):
    names = ["right_censored", "isCensored", "CENSOR", "still open", "is_active", "not_finished", "unfinished"]
    others = ["event", "uncensored", "not_censored", "is_closed", "current_status", "open_to_close_done"]
    assert [name for name in names + others if means_unfinished(name)] == names
    assert read("v,open\n1,closed\n2,open\n", value="v", event="open").observations.upper.tolist() == [1, inf]


def test_an_asterisk_needs_the_user_to_say_what_it_marks(read):
    content = column("6", "7*")
    with pytest.raises(InputError, match=r"'7\*'.*--event \"'v' not contains '\*'\""):
        read(content, value="v")
    assert read(content, value="v", event="'v' not contains '*'").observations.upper.tolist() == [6, inf]
    assert read(content, value="v", event="'v' is not empty").observations.upper.tolist() == [6, 7]


@pytest.mark.parametrize(
    "start",
    [
        "13MAR2026:15:30:00", "13MAR26:15:30", "2026-03-13-15.30.00.000000", "2026-03-13_15-30-00", "20260313_153000",
        "2026:03:13 15:30:00", "2026-03-13 15:30:00:000", "15:30 13/03/2026", "2026-03-13 - 15:30", "2026-072 15:30",
        "vendredi 13 mars 2026 à 15:30", "viernes, 13 de marzo de 2026, 15:30", "ven 13 mar 2026 15:30",
        "sexta-feira, 13 de março de 2026 às 15:30", "vrijdag 13 maart 2026 om 15:30", "2026/3/13 下午 3:30:00",
        "2026. 3. 13. 오후 3:30:00", "2026年3月13日(金) 15時30分", "2026年3月13日 星期五 下午3:30",
        "13 mars 2026 kl. 15.30",
    ],
)  # fmt: skip
def test_more_spellings_of_a_time(lower, start):
    assert lower(spans((start, "2026-03-14 00:00")), **SPAN) == [8.5]


@pytest.mark.parametrize(
    "start",
    [
        "/Date(1773415800000)/", "/Date(1773415800000+0100)/", "134178894000000000",
        "Freitag, 13. März 2026 um 16:30:00 Mitteleuropäische Normalzeit",
        "Friday, March 13, 2026 at 8:30:00 AM Pacific Daylight Time",
        "vendredi 13 mars 2026 à 16:30:00 heure normale d’Europe centrale",
    ],
)  # fmt: skip
def test_more_spellings_of_a_zone(lower, start):
    assert lower(spans((start, "2026-03-14T00:00Z")), **SPAN) == [8.5]


@pytest.mark.parametrize(
    ("order", "pattern"),
    [("ymd", "%y%m%d"), ("dmy", "%d%m%Y"), ("mdy", "%m%d%y"), ("mdy", "%m%d%Y"), ("dmy", "%d%m%y")],
)
def test_dates_with_no_separators_need_their_order(lower, order, pattern):
    days = pd.date_range("2026-01-05", periods=5, freq="9D")
    content = spans(*([(day + pd.Timedelta(days=n)).strftime(pattern).lstrip("0") for n in (0, 20)] for day in days))
    assert lower(content, **SPAN, dates=order) == [480] * 5
    with pytest.raises(InputError, match=f"--dates {order}"):
        lower(content, **SPAN)


def test_a_format_reads_the_cells_and_iso_still_reads_typed_times(read):
    content = spans(("day 013 of 2026, 10h", "day 014 of 2026, 12h"), ("day 013 of 2026, 11h", ""))
    options = {"dates": "day %j of %Y, %Hh", "as_of": "2026-01-15T11:00", "where": "start >= 2026-01-13"}
    assert read(content, **SPAN, **options).observations.lower.tolist() == [26, 48]
    with pytest.raises(InputError, match="no strptime format"):
        read(content, **SPAN, dates="%Q")


def test_a_day_of_the_year_is_no_month(lower):
    assert lower(spans(("2026-005", "2026-012")), **SPAN) == [168]


def test_two_digit_years_keep_their_order_across_centuries(lower):
    assert lower(spans(("16-07-48", "16-07-72"), ("16-07-64", "16-07-20")), **SPAN | {"unit": "years"}) == [24, 56]
    assert lower(spans(("16-07-24", "16-07-36")), **SPAN | {"unit": "years"}) == [12]


def test_dates_that_a_spreadsheet_half_converted_stop_the_run(lower):
    later = ("03/13/2026", "03/14/2026")
    with pytest.raises(InputError, match="swapped day and month"):
        lower(spans(("2026-10-03", "2026-11-03"), later), **SPAN)
    assert lower(spans(("2026-03-10", "2026-03-11"), later), **SPAN) == [24, 24]


def test_an_end_in_the_repeated_hour_follows_its_start(lower):
    content = spans(("2026-10-25 02:45", "2026-10-25 02:15"), ("2026-10-25 02:15", "2026-10-25 02:45"))
    assert lower(content, **SPAN, timezone="Europe/Berlin") == [0.5, 0.5]


def test_an_end_with_no_time_of_day_is_not_before_a_start_on_that_day(read):
    parsed = read(spans(*[("2026-01-05 10:00", "2026-01-05")] * 3, ("2026-01-05 12:00", "2026-01-07")), **SPAN)
    assert (parsed.dropped, parsed.observations.zeros) == ({}, 3)


@pytest.mark.parametrize("patterns", [("%F", "%F"), ("%F %R", "%F"), ("%F", "%F %R")])
def test_a_log_with_no_times_of_day_forecasts_the_truth(patterns):
    random = np.random.default_rng(0)
    starts, totals = random.uniform(0, 30.5, 5000), random.lognormal(np.log(2), 1, 5000)
    start, end = (pd.to_datetime(20_000 + days, unit="D") for days in (starts, starts + totals))
    ends = np.where(starts + totals < 30.5, end.strftime(patterns[1]), "")
    prior = baserate.build(pd.DataFrame({"start": start.strftime(patterns[0]), "end": ends}), **SPAN | {"unit": "days"})
    assert baserate.forecast(prior, t=0).total[0] == pytest.approx(np.median(totals), rel=0.06)


def test_jobs_that_start_at_midnight_keep_their_hours(lower):
    for clock in ("", " 00:00"):
        rows = [(f"2026-01-{day:02}{clock}", f"2026-01-{day:02} 03:30") for day in range(1, 26)]
        assert lower(spans(*rows), **SPAN) == [3.5] * 25


def test_typed_columns(read):
    table = pa.table(
        {
            "v": pa.array([Decimal("1.234"), Decimal("2.500"), None]),
            "took": pa.array([dt.time(1, 30), dt.time(2), None]),
            "done": [True, False, True],
            "kind": pa.array(["a", None, "b"]).dictionary_encode(),
        }
    )
    pq.write_table(table, sink := pa.BufferOutputStream())
    parsed = read(sink.getvalue().to_pybytes(), value="v", event="done", by="kind")
    assert (parsed.observations.upper.tolist(), parsed.groups.names) == ([1.234, inf], ("(blank)", "a"))
    assert read(sink.getvalue().to_pybytes(), value="took", unit="hours").observations.lower.tolist() == [1.5, 2]
