import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import datetime, time, timedelta

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from baserate.priors import InputError
from baserate.sources.formats import unpacking
from baserate.sources.formats.opening import open_table
from baserate.sources.readers.columns import Columns
from baserate.sources.readers.tables import read_items
from baserate.sources.values.filtering import rows_meeting

CLEAN = "job,minutes,team\na,12.5,x\nb,3,y\nc,1250.25,x\n"
FRAME = pd.read_csv(io.StringIO(CLEAN))
RECORDS = FRAME.to_dict("records")


def workbook(sheets, merge=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(file)
    return file.getvalue()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return file.getvalue()


SAME_TABLE = {
    "csv": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "german": "job;minutes;team\r\na;12,5;x\r\nb;3;y\r\nc;1.250,25;x\r\n;;\r\n".encode("cp1252"),
    "french": "sep=;\njob;minutes;team\na;12,5;x\nb;3;y\nc;1\u202f250,25;x\n",
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "marked utf-8": CLEAN.encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title and gaps": "Minutes,,\nExported,today,\n\nJOB, Minutes ,Team\na,12.5,x\n,,\nb,3,y\n \nc,1250.25,x\n\n",
    "totals": CLEAN + "Total,1265.75,\n",
    "subtotals": "team,minutes\nx,12.5\nx Total,12.5\ny,3\nSubtotal,3\nx,1250.25\n",
    "header as a comment": "# " + CLEAN.replace(",", " "),
    "header again": CLEAN.replace("b,3", "job,minutes,team\nb,3"),
    "joined files": CLEAN.replace("b,3", "\ufeffjob,minutes,team\nb,3").encode("utf-8-sig"),
    "comments": "# made by a script\n" + CLEAN + "# end\n",
    "line break in a cell": CLEAN.replace("a,12", '"a,\n""so"" on",12'),
    "space before quotes": 'job, minutes, team\n"a", "12.5", "x"\n"b", "3", "y"\n"c", "1,250.25", "x"\n',
    "markdown": "| job | minutes | team |\n|---|--:|---|\n| a | 12.5 | x |\n| b | 3 | y |\n| c | 1250.25 | x |\n",
    "psql": " job | minutes | team\n-----+-----+-----\n a | 12.5 | x\n b | 3 | y\n c | 1250.25 | x\n(3 rows)\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(export_csv=CLEAN, README_txt="About this export"),
    "parquet": FRAME.astype({"team": "category"}).to_parquet(),
    "json pages": json.dumps({"count": 3, "runs": RECORDS[:2]}) + json.dumps({"count": 3, "runs": RECORDS[2:]}),
    "json in a fence": f"```json\n// exported\n{json.dumps(RECORDS)}\n```\n",
    "json deep": json.dumps({"data": {"errors": [], "nodes": RECORDS}}),
    "json columns": json.dumps(FRAME.to_dict("list")),
    "json rows": json.dumps([list(FRAME), *FRAME.values.tolist()]),
    "json lines": FRAME.to_json(orient="records", lines=True),
    **{f"json {orient}": FRAME.to_json(orient=orient) for orient in ("records", "columns", "split", "index", "table")},
    "xlsx": workbook({"About": [["Jobs"]], "Data": [["Report"], [], list(FRAME), *FRAME.values.tolist(), ["Sum", 1]]}),
    "html": "<table><tr><td>Menu</table><table><tr><th>job<th>minutes<sup>1</sup><th>team<tr><td colspan=3>First week"
    "<tr><td>b<td>12.5[a]<td>x<tr><td>a<td>3<td>y<tr><td>c<td>1,250.25<sup>2</sup><td>x</table>",
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_every_way_of_saving_gives_the_same_rows(read, content):
    parsed = read(content, value="minutes", by="team")
    assert parsed.observations.lower.tolist() == [12.5, 3, 1250.25]
    assert [parsed.groups.names[code] for code in parsed.groups.codes] == ["x", "y", "x"]
    assert (parsed.unreadable, parsed.unit) == (0, "minutes")


@pytest.mark.parametrize(
    "content",
    ["12.5\n3\n", "wait\n12,5\n3\n", "12,5\n3\n", 'wait\n"12,5"\n3\n', "My waits\n\nwait\n12.5\n3", "[12.5, 3]",
     '{"waits": [12.5, 3]}', "# waits\n12.5\n3\n", "wait,\n12.5,\n3,\n"],
)  # fmt: skip
def test_one_column_needs_no_name(lower, content):
    assert lower(content) == [12.5, 3]


def test_columns_without_a_header_are_numbered(lower):
    assert lower("1 2.5\n2 4\n", value="2") == lower("1,2.5\n2,4\n", value="2") == [2.5, 4]


def test_a_comma_in_every_line_of_a_file_with_no_header_is_ambiguous(lower):
    with pytest.raises(InputError, match="one number or two"):
        lower("306,1\n455,5\n")
    assert lower("306,1\n455,5\n", decimal=",") == [306.1, 455.5]
    assert lower("306,1\n455,5\n", separator=",", value="1") == [306, 455]


def test_each_kind_of_file_has_its_own_decimal_mark(lower):
    assert lower("a,v\nx,1.234\n", "a;v\nx;2,5\n", '[{"v": 1.125}]', value="v") == [1.234, 2.5, 1.125]
    assert lower(workbook({"Sheet": [["v"], [1.234], ["2,5"]]}), value="v") == [1.234, 2.5]


def test_one_json_object_may_be_a_row(lower):
    assert lower('[{"v": 2, "labels": []}]', value="v") == [2]


def test_the_header_above_an_index_is_found_with_no_names_to_go_by(tmp_path):
    FRAME[["minutes"]].to_csv(tmp_path / "frame.csv")
    assert open_table(tmp_path / "frame.csv", []).names == ["column 1", "minutes"]


def test_a_year_can_name_a_column(lower):
    assert lower("2020,2021\n5,6\n7,8\n", value="2021") == [6, 8]


def test_nested_json_keys_are_dotted(read):
    issues = [{"fields": {"spent": 60, "type": {"name": "Bug"}}}, {"fields": {"spent": 90, "type": None}}]
    parsed = read(json.dumps({"total": 2, "issues": issues}), value="fields.spent", by="fields.type.name")
    assert parsed.groups.names == ("(blank)", "Bug")


def test_a_parquet_struct_is_dotted(lower):
    file = io.BytesIO()
    pq.write_table(pa.table({"run": [{"took": timedelta(minutes=90)}, {"took": None}]}), file)
    assert lower(file.getvalue(), value="run.took", unit="hours") == [1.5]


def test_typed_cells_of_a_workbook(read, lower):
    rows = [["team", "start", "end", "took"]]
    rows += [["x", datetime(2026, 1, 2), datetime(2026, 1, 2, 6), timedelta(hours=30)]]
    rows += [[None, datetime(2026, 1, 2, 4), None, time(1, 30)]]
    book = workbook({"Sheet": rows}, merge="A2:A3")
    parsed = read(book, start="start", end="end", by="team", unit="hours")
    assert (parsed.observations.lower.tolist(), parsed.groups.names) == ([6, 2], ("x",))
    assert lower(book, value="took", unit="hours") == [30, 1.5]


def test_of_several_sheets_the_first_is_read_and_the_others_are_named(read, lower):
    book = workbook({"Jan": [["v"], [1]], "Feb": [["v"], [2]]})
    assert "Jan, Feb, or all" in read(book, value="v").notes[0]
    assert [lower(book, value="v", table=table) for table in ("", "feb", "all")] == [[1], [2], [1, 2]]


def test_files_may_differ_in_format_and_column_order(lower):
    assert lower("a;V\nx;1,5\n", "v,a\n2.5,y\n", "v,a\n", '[{"v": 3}]', value="v") == [1.5, 2.5, 3]


def test_overlapping_exports_are_pointed_out(read):
    unnamed = [content.replace("job", "what") for content in (CLEAN, CLEAN + "d,4,x\n")]
    assert "3 rows are in more than one file" in read(*unnamed, value="minutes").notes[0]


def test_a_repeated_name_must_be_chosen(lower):
    assert lower("Sprint,Sprint,v\n1,2,3\n", value="v") == [3]
    assert lower("Sprint,Sprint,v\n1,2,3\n", value="Sprint #2") == [2]
    with pytest.raises(InputError, match="Sprint #1, Sprint #2"):
        lower("Sprint,Sprint,v\n1,2,3\n", value="Sprint")


def test_a_row_with_an_unquoted_separator_is_not_misread(read):
    parsed = read('job,n,v\n"a\nb",1,5\nc, d,1,6\ne,1,7\n', value="v")
    assert (parsed.observations.lower.tolist(), parsed.unreadable) == ([5, 7], 1)
    assert "file1, line 4" in parsed.notes[0]


def test_line_numbers_count_the_breaks_inside_cells(read):
    assert "file1, line 5" in read('job,v\n"a\n\nb",5\nc,x\n', value="v").notes[0]


def test_a_category_named_total_is_data(lower):
    assert lower("sex,v\nMale,1\nTotal,2\nMale,3\nTotal,4\n", value="v") == [1, 2, 3, 4]


def test_a_row_that_equals_the_sum_of_the_others_is_kept(lower):
    assert lower("v\n3\n4\n5\n6\n7\n8\n33\n") == [3, 4, 5, 6, 7, 8, 33]
    assert lower("v\n1\n1\n2\n4\n8\n16\n32\n")[-1] == 32


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("job,minutes\n", "no rows"),
        ("Report\njob;minuts\na;1\n", "Did you mean 'minuts'"),
        ('job,minutes\n"a,1\nb,2\n"c",3\n', "line 2: a quote is opened"),
        ('job,minutes\na,1\n"b,2\nc,3\n', "line 3: a quote is opened"),
        ("job n minutes\na 1 2\nb 3\n", "line 3 has 2 cells"),
        ('[{"minutes": 1},\n{"minutes": ', "line 2: the JSON is broken"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "no rows"),
        ('{"count": 0, "runs": []}', "no rows"),
        ('{"message": "Bad credentials"}', "no column 'minutes'"),
        ("<html><body>Please log in</body></html>", "no table"),
        (gzip.compress(CLEAN.encode())[:-9], "Cannot unpack"),
        (FRAME.to_parquet()[:-9], "as Parquet"),
        (FRAME[:0].to_parquet(), "no rows"),
        (b"\xd0\xcf\x11\xe0 and nothing more", "as a workbook"),
        (b"%PDF-1.7", "not read"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else repr(value)[:30],
)
def test_bad_files_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, value="minutes")


@pytest.mark.parametrize("kind", ["gzip", "zip", "xlsx"])
def test_the_unpacked_size_is_limited(read, monkeypatch, kind):
    monkeypatch.setattr(unpacking, "LARGEST_UNPACKED", 20)
    with pytest.raises(InputError, match="which is the limit"):
        read(SAME_TABLE[kind], value="minutes")


def test_open_table_gives_a_value_for_each_row(tmp_path):
    path = tmp_path / "jobs.csv"
    path.write_text("Jobs\nid,so far,since,team\n007,90m,1970-01-02,x\n\n008,,,\n009,soon,,y\n")
    table = open_table(path, ["So Far"])
    assert table.data["id"].to_pylist() == ["007", "008", "009"]
    assert (table.times("since")[0], table.groups("team").names) == (86400, ("(blank)", "x", "y"))
    readable = rows_meeting(table, "id != '009'").durations("so far", "hours")
    assert readable == pytest.approx([1.5, float("nan")], nan_ok=True)
    with pytest.raises(InputError, match=r"'soon' in 'so far' \(.*jobs.csv, line 6\)"):
        table.durations("so far", "hours")


def test_an_error_cell_is_unreadable_and_not_an_open_row(tmp_path):
    rows = [["start", "end"], *([datetime(2026, 1, day), datetime(2026, 2, 2 * day)] for day in range(1, 13))]
    rows[3][1] = "#REF!"
    (tmp_path / "book.xlsx").write_bytes(workbook({"jobs": rows}))
    parsed = read_items(tmp_path / "book.xlsx", Columns(start="start", end="end"))
    assert (parsed.observations.n, parsed.observations.n_censored, parsed.unreadable) == (11, 0, 1)
    assert "#REF!" in parsed.notes[0]


def test_a_file_cut_off_in_its_last_row_is_refused(tmp_path):
    (tmp_path / "jobs.csv").write_text(CLEAN + "d,4")
    with pytest.raises(InputError, match=r"line 5, the last.*cut off"):
        open_table(tmp_path / "jobs.csv", ["minutes"])
    (tmp_path / "jobs.csv").write_text(CLEAN + "d,4\n")
    assert open_table(tmp_path / "jobs.csv", ["minutes"]).numbers("minutes").tolist() == [12.5, 3, 1250.25, 4]
