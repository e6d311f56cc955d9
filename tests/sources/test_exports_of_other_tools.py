"""Tables as other programs write them, against means worked out from the same numbers."""

import csv
import io
import json
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner

import baserate
from baserate.flows.cli import main
from baserate.sources.formats.opening import read_table
from baserate.sources.formats.text import decode
from baserate.sources.source import Document
from baserate.sources.values.column_names import unit_in_name
from baserate.sources.values.notation import Notation

MINUTES = np.random.default_rng(0).integers(10, 5000, 40).tolist()
STARTS = [datetime(2025, 1, 6, 9) + timedelta(days=7 * row, minutes=row) for row in range(40)]
ENDS = [start + timedelta(minutes=length) for start, length in zip(STARTS, MINUTES, strict=True)]
MEAN = pytest.approx(np.mean(MINUTES), rel=1e-3)
SPAN = ("--start", "start", "--end", "end", "--unit", "minutes")


@pytest.fixture
def fit(tmp_path):
    """The mean that `fit` finds in a file, or its message if it stops."""

    def run(content, *options):
        (tmp_path / "export").write_bytes(content if isinstance(content, bytes) else content.encode())
        arguments = ["fit", str(tmp_path / "export"), *options, "--family", "exponential", "--json"]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code in (0, 2)
        return result.stderr if result.exit_code else json.loads(result.stdout)[0]["parameters"]["scale"]

    return run


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def log(starts, ends):
    return as_csv([("start", "end"), *zip(starts, ends, strict=True)])


def mean_of(table, **options):
    prior = baserate.build(table, unit="minutes", **options)
    return baserate.forecast(prior, t=0.001, model="exponential").total.iloc[0] / np.log(2)


@pytest.mark.parametrize("word", ["TBD", "Not resolved", "#VALUE!", "-infinity", "1960-01-01 00:00:00"])
def test_a_mark_for_no_end_does_not_drop_the_open_rows(fit, word):
    text, options = log(STARTS, [word, word, *ENDS[2:]]), (*SPAN, "--as-of", "2025-12-01")
    waited = sum((datetime(2025, 12, 1) - start) / timedelta(minutes=1) for start in STARTS[:2])
    assert "--missing=" in fit(text, *options)
    assert fit(text, *options, f"--missing={word}") == pytest.approx((waited + sum(MINUTES[2:])) / 38, rel=1e-3)
    assert fit(text, *options, "--skip-bad") == pytest.approx(np.mean(MINUTES[2:]), rel=1e-3)


@pytest.mark.parametrize("word", ["infinity", "[NULL]", "<nil>"])
def test_a_database_s_word_for_no_end_is_an_empty_end(fit, word):
    assert fit(log(STARTS, [*ENDS[:-1], word]), *SPAN) == fit(log(STARTS, [*ENDS[:-1], ""]), *SPAN)


def test_two_mistyped_ends_on_one_day_are_only_left_out(fit):
    assert fit(log(STARTS, [*ENDS[:-2], ENDS[5], ENDS[5]]), *SPAN) == pytest.approx(np.mean(MINUTES[:-2]), rel=1e-3)


@pytest.mark.parametrize(
    ("hour", "is_kept"),
    [("2025-10-26 02", True), ("2025-11-02 01", True), ("2025-04-06 02", True), ("2025-10-19 02", False)],
)
def test_an_end_in_the_repeated_hour_needs_no_zone(fit, hour, is_kept):
    found = fit(log([*STARTS, f"{hour}:50:00"], [*ENDS, f"{hour}:10:00"]), *SPAN)
    assert found == pytest.approx(np.mean(MINUTES + [20] * is_kept), rel=1e-4)


@pytest.mark.parametrize(
    "spelling",
    ["%a %b %d %H:%M:%S %Y +0100", "%Y-%m-%dT%H:%MZ[UTC]", "%G-W%V-%uT%H:%M", "%d/{ru}/%y %H:%M", "%d {pl} %Y %H:%M"],
)
def test_times_of_git_java_and_other_locales(fit, spelling):
    ru = ["янв", "фев", "мар", "апр", "мая", "июн", "июл", "авг", "сен", "окт"]
    pl = ["sty", "lut", "mar", "kwi", "maj", "cze", "lip", "sie", "wrz", "paź"]
    starts, ends = (
        [time.strftime(spelling).format(ru=ru[time.month - 1], pl=pl[time.month - 1]) for time in times]
        for times in (STARTS, ENDS)
    )
    assert fit(log(starts, ends), *SPAN) == MEAN


@pytest.mark.parametrize(
    "spelling", ["@ {h} hours {m} mins", "{h} hour(s) {m} minute(s)", "{s}s (~{h} hours)", "{h}小时{m}分钟"]
)
def test_durations_of_postgres_r_and_other_locales(fit, spelling):
    cells = [spelling.format(h=length // 60, m=length % 60, s=length * 60) for length in MINUTES]
    assert fit("\n".join(["wait", *cells]), "--value", "wait", "--unit", "minutes") == MEAN


def test_units_in_names():
    names = {"Time / s": "seconds", "DURATIONMS": "milliseconds", "waitminutes": "minutes", "Time, min": "minutes"}
    names |= {"duration_usec": "microseconds", "Dauer_Sekunden": "seconds", "duration_d": "days", "age_yr": "years"}
    names |= dict.fromkeys(["Requests / s", "price_min", "holidays", "items", "start_day", "age_min"], "")
    assert {name: unit_in_name(name) for name in names} == names


def test_a_minimum_is_not_in_minutes(fit):
    rows = [(length, length + 1) for length in MINUTES]
    found = fit(
        as_csv([("wait_min", "wait_max"), *rows]), "--lower", "wait_min", "--upper", "wait_max", "--unit", "hours"
    )
    assert found == MEAN


@pytest.mark.parametrize("label", ["Sum of wait", "Total minutes", "All", "Total Result"])
def test_a_labelled_sum_is_left_out_above_or_below(fit, label):
    rows, total = [(f"job {row}", length) for row, length in enumerate(MINUTES)], (label, sum(MINUTES))
    assert fit(as_csv([("name", "wait"), *rows, total]), "--value", "wait") == MEAN
    assert fit(as_csv([("name", "wait"), total, *rows]), "--value", "wait") == MEAN


def test_a_title_that_begins_with_total_is_kept(fit):
    rows = [(f"film {row}", length) for row, length in enumerate(MINUTES)]
    assert fit(as_csv([("name", "wait"), *rows[:-1], ("Total Recall", MINUTES[-1])]), "--value", "wait") == MEAN


def test_escaped_quotes_in_every_row_shift_no_column(fit):
    rows = [("note", "wait", "size"), *((f'say "a, b" {row}', length, row + 1) for row, length in enumerate(MINUTES))]
    assert fit(as_csv(rows, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"), "--value", "wait") == MEAN


@pytest.mark.parametrize("separator", ["\t", "|", " │ "])
@pytest.mark.parametrize("later", ['screen 24"', "plain"])
def test_a_stray_quote_from_a_database_shell_swallows_no_rows(fit, separator, later):
    titles = {5: '"Save fails' if "│" not in separator else "Save fails", 25: later}
    lines = [f"{titles.get(row, 'x')}{separator}{length}\n" for row, length in enumerate(MINUTES)]
    assert fit(f"title{separator}wait\n{''.join(lines)}", "--value", "wait") == MEAN


def test_other_formats_are_named_as_such(fit):
    frame, stata = pd.DataFrame({"wait": MINUTES}), io.BytesIO()
    frame.to_stata(stata)
    for content in (stata.getvalue(), frame.to_xml()):
        assert "Save it as CSV" in fit(content, "--value", "wait")


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["café", "Zoë", "£12", "€5", "½", "Größe", "“café”", "5\xa0€"]),
        ("cp1251", ["Ошибка", "Москва"]),
        ("cp932", ["障害", "バグ", "東京", "高"]),
        ("gb18030", ["故障", "北京", "低"]),
    ],
)
@pytest.mark.parametrize("rows", [1, 30])
def test_the_encoding_of_a_table_with_one_foreign_label(encoding, labels, rows):
    texts = ["name,wait\n" + f"{label},5\nBob,7\n" * rows for label in labels]
    assert [decode(text.encode(encoding)) for text in texts] == texts


@pytest.mark.parametrize("rows", [4, 40_000])
def test_json_booleans_group_as_python_spells_them(rows):
    lines = "\n".join(json.dumps({"wait": row, "urgent": row % 2 == 0}) for row in range(rows))
    table = read_table([Document("log", lines.encode())], ["urgent"], Notation())
    assert table.groups("urgent").names == ("False", "True")


def test_typed_durations_beside_written_ones():
    parquet = pd.DataFrame({"wait": pd.to_timedelta([90, 30], "min")}).to_parquet()
    table = read_table([Document("a", parquet), Document("b", b"wait\n02:00:00\n")], ["wait"], Notation())
    assert table.durations("wait", "minutes").tolist() == [90, 30, 120]


def test_frames_whose_types_arrow_would_misread():
    periods = pd.DataFrame({"start": pd.PeriodIndex(STARTS, freq="min"), "end": pd.PeriodIndex(ENDS, freq="min")})
    assert mean_of(periods, start="start", end="end") == MEAN
    mixed = [length if row % 2 else timedelta(minutes=length) for row, length in enumerate(MINUTES)]
    assert mean_of(pd.DataFrame({"wait": mixed})) == MEAN
    assert mean_of(pd.DataFrame({"wait": pd.cut(MINUTES, np.arange(0.5, 5001))})) == MEAN
    intervals = [pa.MonthDayNano([0, length // 1440, length % 1440 * 60 * 10**9]) for length in MINUTES]
    assert mean_of(pa.table({"wait": intervals})) == MEAN
    binary = pl.DataFrame({"wait": MINUTES, "team": [b"a"] * 40})
    assert mean_of(binary, value="wait", by="team", where="team == a") == MEAN


def test_the_flag_of_clinical_trials_and_a_huge_placeholder_stop_the_run(fit):
    rows = [(length, row % 2) for row, length in enumerate(MINUTES)]
    assert "opposite" in fit(as_csv([("AVAL", "CNSR"), *rows]), "--value", "AVAL", "--event", "CNSR")
    assert "placeholder" in fit("\n".join(map(str, ["wait", *MINUTES, 1e30])))


def test_a_ticket_titled_like_a_row_of_totals_is_kept(fit):
    titles = [*(f"Crash {row}" for row in range(39)), "Average"]
    assert fit(as_csv([("title", "start", "end"), *zip(titles, STARTS, ENDS, strict=True)]), *SPAN) == MEAN


def test_times_of_day_run_past_midnight(fit):
    assert fit(
        log(["23:10", "09:00", "22:00"], ["00:40", "09:30", "01:00"]), *SPAN, "--resolution", "0"
    ) == pytest.approx(100)


def test_digits_that_a_spreadsheet_has_lost_stop_the_run(fit):
    starts, ends = ([f"{time.timestamp() * 1000:.2E}" for time in times] for times in (STARTS, ENDS))
    assert "cut the last digits" in fit(log(starts, ends), *SPAN)
    assert "#####" in fit("\n".join(map(str, ["wait", *MINUTES, "#####", "#####"])))


@pytest.mark.parametrize(
    ("rule", "row"),
    [
        ("-----+------", " {} | {}"),
        ("+----+------+", "| {} | {} |"),
        ("|---|--:|", "| {} | {} |"),
        ("├───┼───┤", "│ {} │ {} │"),
    ],
)
def test_ruled_tables(fit, rule, row):
    lines = [row.format("job", "wait"), rule, *(row.format(*pair) for pair in enumerate(MINUTES)), rule, ""]
    assert fit("\n".join(lines), "--value", "wait") == MEAN


@pytest.mark.parametrize(
    ("encoding", "label"),
    [("cp949", "문의 사항"), ("koi8-r", "Ошибка сервера"), ("cp1253", "Σφάλμα"), ("euc_jp", "問い合わせ")],
)
def test_other_scripts_are_detected_and_the_encoding_is_named(encoding, label):
    text = f"name,wait\n{label},5\n"
    table = read_table([Document("log", text.encode(encoding))], ["name"], Notation())
    assert table.text("name").tolist() == [label]
    assert "--encoding" in table.notes[0]
    assert not read_table([Document("log", text.encode())], ["name"], Notation()).notes


def written(spelling):
    return log(*([time.strftime(spelling) for time in times] for times in (STARTS, ENDS)))


@pytest.mark.parametrize("spelling", ["[%d/%b/%Y:%H:%M:%S +0000]", '="%F %R"', '{"$date": "%FT%TZ"}', "%Y%m%d%H%M.0"])
def test_wrapped_times(fit, spelling):
    assert fit(written(spelling), *SPAN) == MEAN


def test_a_twelve_hour_clock_needs_am_and_pm(fit):
    assert "AM and PM" in fit(written("%F %I:%M"), *SPAN)
    assert fit(written("%F %I:%M %p").replace("M", ""), *SPAN) == MEAN
    mornings = log(*([f"2025-01-{day:02} {hour:02}:{day * (hour > 1):02}" for day in range(1, 21)] for hour in (1, 12)))
    assert fit(mornings, *SPAN, "--dates", "%Y-%m-%d %H:%M") == pytest.approx(670.5)


@pytest.mark.parametrize("dates", [("Start date", "End date"), ("from", "to")])
def test_times_of_day_are_joined_to_their_dates(fit, dates):
    rows = [(start.date(), start.time(), end.date(), end.time()) for start, end in zip(STARTS, ENDS, strict=True)]
    text = as_csv([(dates[0], "Start time", dates[1], "End time"), *rows, ("2025-11-30", "23:00:00", "", "")])
    found = fit(text, "--start", "Start time", "--end", "End time", "--unit", "minutes", "--as-of", "2025-12-01")
    assert found == pytest.approx((sum(MINUTES) + 60) / 40)


def test_an_unknown_calendar_needs_its_step(fit):
    julian = log(*(pd.DatetimeIndex(times).to_julian_date() for times in (STARTS, ENDS)))
    assert "--dates numbers" in fit(julian, *SPAN)
    assert fit(julian, *SPAN[:4], "--dates", "numbers", "--unit", "days") * 1440 == MEAN


def test_a_far_end_that_rows_share_is_a_placeholder(fit):
    assert "--missing '4501-01-01" in fit(log(STARTS, [datetime(4501, 1, 1)] * 2 + ENDS[2:]), *SPAN)


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("min", "{minutes}"), ("sec", "{seconds}"), ("latency_µs", "{seconds}000000"), ("Время, мин", "{minutes}"),
        ("所要時間（分）", "{minutes}"), ("Took (hh.mm)", "{hours}.{m:02}"), ("Took (mm.ss)", "{minutes}"),
        ("Took (dd:hh:mm)", "{d:02}:{h:02}:{m:02}"), ("wait", "{d}d:{h}h:{m}m"), ("wait", "{minutes} mn"),
        ("Block (HHMM)", "{hours}{m:02}"), ("Lap (mm:ss:ms)", "{minutes}:00:00"),
    ],
)  # fmt: skip
def test_what_a_name_says_of_its_cells(fit, name, spelling):
    cells = [
        spelling.format(minutes=n, seconds=60 * n, hours=n // 60, d=n // 1440, h=n // 60 % 24, m=n % 60)
        for n in MINUTES
    ]
    assert fit(as_csv([("job", name), *enumerate(cells)]), "--value", name, "--unit", "hours") * 60 == MEAN


@pytest.mark.parametrize("name", ["Duration (m)", "wait_m"])
def test_a_lone_m_is_minutes_or_months_and_nothing_else(fit, name):
    text = as_csv([("job", name), *enumerate(MINUTES)])
    assert "--unit minutes or --unit months" in fit(text, "--value", name, "--unit", "hours")
    assert fit(text, "--value", name, "--unit", "months") == MEAN


@pytest.mark.parametrize("name", ["cycle_min", "wall_ms_total", "age_wk"])
def test_a_name_that_suggests_another_unit_stops_the_run(fit, name):
    assert "may mean" in fit(as_csv([("job", name), *enumerate(MINUTES)]), "--value", name, "--unit", "hours")


def test_only_the_totals_names_are_doubted(fit):
    text = as_csv([("m", "wait"), *enumerate(MINUTES)])
    assert fit(text, "--value", "wait", "--unit", "hours", "--where", "m >= 0") == MEAN


def test_a_row_of_units_under_the_names(fit):
    text = as_csv([("job", "wait"), ("", "[min]"), *enumerate(MINUTES)])
    assert fit(text, "--value", "wait", "--unit", "hours") * 60 == MEAN


@pytest.mark.parametrize(("cell", "option"), [("70†", "--event"), ("88888888", "--missing"), ("9.99E+08", "--missing")])
def test_a_mark_among_the_totals_stops_the_run(fit, cell, option):
    assert option in fit(as_csv([("job", "wait"), *enumerate([*MINUTES, cell])]), "--value", "wait")


@pytest.mark.parametrize("label", ["Team {} Total", "Total for {}", "Summe {}", "Total", "小計"])
def test_subtotals_are_known_by_their_sums(fit, label):
    rows = [("Total Recall" if row == 9 else f"job {row}", length) for row, length in enumerate(MINUTES)]
    rows = [*rows[:5], (label.format("A"), sum(MINUTES[:5])), *rows[5:]]
    assert fit(as_csv([("name", "wait"), *rows]), "--value", "wait") == MEAN


def test_a_block_of_statistics_is_left_out_but_not_a_person_named_max(fit):
    rows = [
        ("name", "wait"),
        *((f"job {row}", length) for row, length in enumerate(MINUTES[:-1])),
        ("Max", MINUTES[-1]),
    ]
    assert fit(as_csv([*rows, ("Total", sum(MINUTES))]), "--value", "wait") == MEAN
    block = [(name, 7) for name in ("Mean", "Median", "Std dev", "Minimum", "Count")]
    assert fit(as_csv([*rows[:-1], ("last", MINUTES[-1]), *block]), "--value", "wait") == MEAN


def test_the_fields_of_a_web_server_s_log(fit):
    lines = "".join(f"{start} GET {length}\n" for start, length in zip(STARTS, MINUTES, strict=True))
    assert fit(f"#Version: 1.0\n#Fields: date time method time-taken\n{lines}", "--value", "time-taken") == MEAN


EVERY_THIRD = pytest.approx(np.mean(MINUTES[::3]), rel=1e-3)


@pytest.mark.parametrize(
    "condition", ["labels == bug", "labels contains bug", "labels.name in (bug, crash)", "milestone == v1"]
)
def test_a_list_or_an_object_is_chosen_by_its_labels(fit, condition):
    labels = [[{"name": "ui"}, {"name": "bug"}], [{"name": "question", "description": "Not a bug"}], []]
    milestones = [{"title": "v1"}, {"title": "v2"}, None]
    issues = [
        {"wait": wait, "labels": labels[row % 3], "milestone": milestones[row % 3]} for row, wait in enumerate(MINUTES)
    ]
    assert fit(json.dumps(issues), "--value", "wait", "--where", condition) == EVERY_THIRD


def test_columns_that_share_a_name_are_one_list_even_where_files_differ_in_their_number(tmp_path):
    for page, others in enumerate([[], ["ui", ""]]):
        rows = [[MINUTES[row], *others, "bug" * (row % 3 == 0)] for row in range(20 * page, 20 * page + 20)]
        (tmp_path / f"{page}.csv").write_text(as_csv([["wait", *["Labels"] * (len(others) + 1)], *rows]))
    assert mean_of(tmp_path, value="wait", where="Labels == bug") == EVERY_THIRD


def test_naming_the_dates_takes_in_their_times_of_day(fit):
    rows = [(start.date(), start.time(), end.date(), end.time()) for start, end in zip(STARTS, ENDS, strict=True)]
    content = as_csv([("Start date", "Start time", "End date", "End time"), *rows])
    assert fit(content, "--start", "Start date", "--end", "End date", "--unit", "minutes") == MEAN


def test_the_steps_of_a_job_are_not_counted_as_jobs(fit):
    rows = [row for job, wait in enumerate(MINUTES) for row in ((job, wait), (f"{job}.batch", 1))]
    content, condition = as_csv([("JobID", "wait"), *rows]), "JobID not contains '.'"
    assert condition in fit(content, "--value", "wait")
    assert fit(content, "--value", "wait", "--where", condition) == MEAN


def test_the_time_so_far_of_a_running_item_is_not_taken_for_its_total(fit):
    content = as_csv([("Elapsed", "State"), *zip(MINUTES, ["COMPLETED", "RUNNING"] * 20, strict=True)])
    finished = "`State` not in ('RUNNING')"
    assert finished in fit(content, "--value", "Elapsed")
    assert fit(content, "--value", "Elapsed", "--event", finished) == pytest.approx(sum(MINUTES) / 20, rel=1e-3)
    assert fit(content, "--value", "Elapsed", "--event", "`Elapsed` is not empty") == MEAN


@pytest.mark.parametrize("layout", ["%y%m%d%H%M", "%y%m%d%H%M%S", "%d%m%Y%H%M"])
def test_dates_run_together_with_times_are_not_taken_for_counts(fit, layout):
    assert f"--dates {layout}" in fit(written(layout), *SPAN)
    assert fit(written(layout), *SPAN, "--dates", layout) == MEAN


def test_microsofts_dates_are_milliseconds_on_both_sides_of_1970(fit):
    starts = [(row - 20) * 10**10 + 10**9 for row in range(40)]
    ends = [start + 60_000 * wait for start, wait in zip(starts, MINUTES, strict=True)]
    assert fit(log(*([f"/Date({time})/" for time in times] for times in (starts, ends))), *SPAN) == MEAN


def test_one_start_in_the_wrong_century_is_not_left_out(fit):
    starts = ["17/02/26", *(f"14/03/{year}" for year in range(70, 90))]
    assert "century" in fit(log(starts, ["19/03/11"] * 21), *SPAN)


def test_dates_swapped_and_shown_with_month_names_stop_the_run(fit):
    def resaved(time):
        return f"{time.replace(month=time.day, day=time.month):%d-%b-%y}" if time.day <= 12 else f"{time:%d/%m/%Y}"

    assert "swapped day and month" in fit(log(map(resaved, STARTS), map(resaved, ENDS)), *SPAN)


def test_durations_as_dates_in_1900_need_a_day_zero(fit):
    options = "--value", "took", "--unit", "hours"
    assert "SQL Server" in fit("took\n1900-01-01 03:00:00\n1900-01-01 09:00:00\n", *options)
    assert fit("took\n1/0/1900 3:00\n1/1/1900 9:00\n", *options) == pytest.approx(18, rel=0.05)


def test_a_unit_after_a_clock_says_what_it_shows(fit):
    cells = [f"{wait // 60}:{wait % 60:02} h" if row % 2 else f"{wait}:00 min" for row, wait in enumerate(MINUTES)]
    assert fit("\n".join(["took", *cells]), "--value", "took", "--unit", "minutes") == MEAN


@pytest.mark.parametrize(
    ("name", "unit"),
    [("Time Spent", "seconds"), ("Tiempo (seg)", "seconds"), ("Tid (minuter)", "minutes"), ("Time (workdays)", "days")],
)
def test_a_name_that_suggests_a_unit_is_not_taken_in_another(fit, name, unit):
    content = as_csv([("Issue id", name), *enumerate(MINUTES)])
    assert f"--unit {unit}" in fit(content, "--value", name, "--unit", "hours")
    assert fit(content, "--value", name, "--unit", unit) == MEAN


@pytest.mark.parametrize("name", ["Resolution within SLA in minutes", "Minutes to resolve (after hours)"])
def test_a_phrase_beside_the_unit_does_not_hide_it(name):
    assert unit_in_name(name) == "minutes"


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1250", "Błąd\nZgłoszenie"),
        ("cp1254", "Arıza\nDeğişiklik"),
        ("cp850", "Störung\nRückfrage"),
        ("mac_roman", "Problème\nRéclamation"),
        ("cp1252", "Hafnarfjörður\nReykjavík"),
    ],
)
def test_other_latin_code_pages(encoding, labels):
    assert decode(labels.encode(encoding)) == labels


def test_one_odd_word_leaves_western_text_western():
    text = "Müller\nJosé\n£12\n5 m³h\nCan’t\n"
    assert decode(text.encode("cp1252")) == text


def test_an_input_is_aged_from_its_time_of_day():
    starts, ends = pd.Series(STARTS).dt, pd.Series(ENDS).dt
    names = ["Start date", "Start time", "End date", "End time"]
    table = pd.DataFrame(dict(zip(names, [starts.date, starts.time, ends.date, ends.time], strict=True)))
    prior = baserate.build(table, start="Start date", end="End date", unit="minutes")
    begun = pd.DataFrame({"Start date": ["2025-11-03"], "Start time": ["09:30"]})
    assert baserate.forecast(prior, begun, as_of="2025-11-03T10:00").t.iloc[0] == pytest.approx(30)
