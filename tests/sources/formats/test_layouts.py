"""Text in the layouts that programs write, and its encodings."""

import bz2
import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baserate.priors import InputError
from baserate.sources.catalog.file import read_entries
from baserate.sources.formats import json_lines, splitting
from baserate.sources.formats.opening import read_table
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation


def cells(content, *needs, **notation):
    document = Document("file", content.encode() if isinstance(content, str) else content)
    table = read_table([document], needs, Notation(**notation))
    assert not table.overlong.any()
    return [table.text(need).tolist() for need in needs]


CELL = st.text('ab1 ,;"\\\né', max_size=6)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.lists(CELL, min_size=2, max_size=4), min_size=1, max_size=5), st.sampled_from(",;\t§"), st.booleans()
)
def test_splitting_gives_back_the_rows_that_the_csv_module_wrote(rows, separator, escapes):
    file = io.StringIO()
    options = {"escapechar": "\\", "doublequote": False} if escapes else {}
    csv.writer(file, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL, **options).writerows(rows)
    assert splitting.split(file.getvalue().encode(), separator, 3, escapes).rows() == rows
    assert splitting.lines_above_open_quote(file.getvalue().encode(), separator, escapes) is None


def test_rows_keep_their_order_and_lines_over_many_blocks(read, monkeypatch):
    monkeypatch.setattr(splitting, "_BLOCK_BYTES", 64)
    for note in ("a", '"b\nb"', "c" * 200):
        text = "v,note\n" + "".join(f"{row}.5\n" if row % 3 else f"{row}.5,{note}\n" for row in range(300)) + "soon,\n"
        parsed = read(text, value="v")
        assert parsed.observations.lower.tolist() == [row + 0.5 for row in range(300)]
        assert f"line {text.count(chr(10))})" in parsed.notes[0]


@pytest.mark.parametrize(
    ("content", "titles"),
    [
        ('t,v\n"Say \\"hi\\", go",1\n"b",2\n', ['Say "hi", go', "b"]),
        ('t,v\n"Say \\"hi\\"",1\n"b",2\n', ['Say "hi"', "b"]),
        ('t,v\n"5\\" disk",1\n"C:\\\\",2\n', ['5" disk', "C:\\"]),
        ("t,v\na\\, b,1\n\\N,2\n", ["a, b", "\\N"]),
        ("t\tv\nfirst\\\nsecond\t1\nb\t2\n", ["first\nsecond", "b"]),
        ('t,v\n"C:\\temp\\",1\n"D:\\",2\n', ["C:\\temp\\", "D:\\"]),
        ("t,v\nC:\\temp\\,1\nb,2\n", ["C:\\temp\\", "b"]),
        ('t,v\n"a, ""b"", ",1\n"c",2\n', ['a, "b",', "c"]),
    ],
)
def test_a_backslash_escapes_only_where_the_file_needs_it_to(content, titles):
    assert cells(content, "t", "v") == [titles, ["1", "2"]]


@pytest.mark.parametrize(
    "content",
    [
        '"time" "arm"\n"1" 135 "a b"\n"2" 188 "c"\n"5" 276 "c"\n',
        '"time","arm"\n"Mazda RX4",135,"a b"\n"Fiat",188,"c"\n"Valiant",276,"c"\n',
        '"time";"arm"\n"1";135;"a b"\n"2";188;"c"\n"3";276;"c"\n',
        "time\tarm\nx\t135\ta b\ny\t188\tc\nz\t276\tc\n",
        '"","time","arm"\n"1",135,"a b"\n"2",188,"c"\n"3",276,"c"\n',
        "   time arm\n1   135 a b\n2   188   c\n10  276   c\n",
    ],
)
def test_the_row_names_of_r_shift_no_column(content):
    assert cells(content, "time", "arm") == [["135", "188", "276"], ["a b", "c", "c"]]


@pytest.mark.parametrize("content", ["id,v\n1,12,5\n2,3,5\n3,4,5\n", 'id,v\n"a",12,5\n"b",3,5\n"c",4,5\n'])
def test_decimal_commas_are_not_taken_for_row_names(read, content):
    with pytest.raises(InputError, match="more cells than the header"):
        read(content, value="v")


ALIGNED = {
    "sqlcmd": "Job Name   Start               Took\n---------- ------------------- ----\n"
    "night run  2026-03-10 06:48:58   12\n           2026-03-11 07:00:00\nb          2026-03-12 08:00:00  130\n"
    "\n(3 rows affected)\n",
    "left": "Report of  today\nJob Name    Start                 Took\nnight run   2026-03-10 06:48:58   12\n"
    "            2026-03-11 07:00:00\nb           2026-03-12 08:00:00   130\n",
    "right": " Job Name                 Start  Took\nnight run   2026-03-10 06:48:58    12\n"
    "            2026-03-11 07:00:00      \n        b   2026-03-12 08:00:00   130\n",
    "pandas": "    Job Name               Start  Took\n0  night run 2026-03-10 06:48:58    12\n"
    "1            2026-03-11 07:00:00      \n2          b 2026-03-12 08:00:00   130\n",
}


@pytest.mark.parametrize("content", ALIGNED.values(), ids=ALIGNED)
def test_aligned_columns_may_have_gaps_and_spaces(content):
    starts = ["2026-03-10 06:48:58", "2026-03-11 07:00:00", "2026-03-12 08:00:00"]
    assert cells(content, "Job Name", "Start", "Took") == [["night run", "", "b"], starts, ["12", "", "130"]]


def test_a_cell_that_overflows_its_column_is_never_cut_in_two(read):
    with pytest.raises(InputError, match="spaces do not show"):
        read("job  n  v\n---- -- --\na       1\nlonger 2 3\n", value="v")


@pytest.mark.parametrize(
    "content",
    [
        "a,7,x\nb,2,y\nc,9,z\n",
        "a|7|\nb|2|y\nc|9|z\n",
        "a 7 x\nb 2 y\nc 9 z\n",
        "; Queue: 2 long\n" * 500 + ";\n  1  7 -1\n  2  2 -1\n; late remark\n  3  9 -1\n",
        "# made by sim 2\n% version 2\n1\t7\n2\t2\n3\t9\n",
        "id,1,2,3\na,0,7,0\nb,0,2,0\nc,0,9,0\n",
    ],
    ids=range(6),
)
def test_columns_are_found_by_position_and_no_row_is_lost_as_a_header(content):
    assert cells(content, "2") == [["7", "2", "9"]]


@pytest.mark.parametrize(
    ("encoding", "word", "is_named"),
    [
        ("cp1252", "Störung größer", False),
        ("cp1251", "Ошибка сервера", False),
        ("cp932", "問い合わせ", False),
        ("gb18030", "服务器故障", False),
        ("utf-16", "Zażółć", False),
        ("cp1250", "Zażółć", True),
        ("euc-kr", "장애", True),
        ("utf-32", "é", True),
        ("utf-16-be", "障害", True),
    ],
)
def test_encodings_are_detected_or_named(encoding, word, is_named):
    texts = (
        f"type,v\n{word},1\n",
        json.dumps([{"type": word}], ensure_ascii=False),
        f"<table><tr><th>type<tr><td>{word}",
    )
    for text in texts:
        assert cells(text.encode(encoding), "type", encoding=encoding * is_named) == [[word]]


def test_the_first_accent_may_come_late():
    assert cells(("t,v\n" + "a,1\n" * 60_000 + "Störung,2\n").encode("cp1252"), "t")[0][-1] == "Störung"


@pytest.mark.parametrize(("name", "message"), [("klingon", "no encoding"), ("hex", "no encoding"), ("utf-8", "not in")])
def test_a_wrong_encoding_is_named(name, message):
    with pytest.raises(InputError, match=message):
        cells("t\né\n".encode("cp1252"), "t", encoding=name)


def test_every_level_of_bzip2_is_unpacked(lower):
    assert all(lower(bz2.compress(b"v\n3\n", level)) == [3] for level in range(1, 10))
    assert lower("BZh9 minutes\n3\n") == [3]


@pytest.mark.parametrize("value", ["x = " + "[" * 5000 + "]" * 5000, "x" + ".x" * 2000 + " = 1"], ids=["lists", "keys"])
def test_a_deeply_nested_catalogue_is_refused(tmp_path, value):
    (tmp_path / "catalog.toml").write_text(f"[a]\n{value}\n")
    with pytest.raises(InputError, match="nested over"):
        read_entries(tmp_path / "catalog.toml")


RECORDS = [
    {"n": row, "took": row + (row > 40) / 2, "at": f"2026-01-01T00:00:{row:02}+02:00", "done": row % 2 == 0}
    | {"milestone": {"title": "v1"} if row % 25 == 24 else None, "labels": ["bug"] * (row % 2)}
    | ({"late": "yes"} if row == 55 else {})
    for row in range(60)
]


@pytest.mark.parametrize("chunk_bytes", [400, 10**6])
def test_long_and_short_json_lines_give_the_same_cells(monkeypatch, lower, chunk_bytes):
    monkeypatch.setattr(json_lines, "CHUNK_BYTES", chunk_bytes)
    text = "\n".join(map(json.dumps, RECORDS))
    assert (json_lines.read_json_lines(text.encode(), ["n"]) is not None) == (chunk_bytes == 400)
    at, late, titles = cells(text, "at", "late", "milestone.title")
    assert (at, late.index("yes"), titles.count("v1")) == ([record["at"] for record in RECORDS], 55, 2)
    assert lower(text, value="took", where="milestone is not empty") == [24, 49.5]
    assert lower(text, value="took", where="labels contains 'bug' and n < 5") == [1, 3]
    assert lower(text, value="took", where="labels is empty and n > 56") == [58.5]
    assert lower(text + '\n{"took": "7"}', value="took")[-2:] == [59.5, 7]
    with pytest.raises(InputError, match="line 61: the JSON is broken"):
        lower(text + '\n{"took": ', value="took")


def test_a_key_of_an_object_that_is_always_null_is_empty():
    assert cells('[{"v": 1, "resolution": null}, {"v": 2, "resolution": null}]', "resolution.date") == [["", ""]]
