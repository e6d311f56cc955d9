import bz2
import gzip
import io
import lzma
import zipfile
from functools import partial

import numpy as np
import openpyxl
import pytest

from baserate.sources.fetching import read_address
from baserate.sources.readers.life_tables import is_life_table, parse_life_table
from baserate.sources.source import Document, SourceError

ABRIDGED = """Nowhere, Life tables (period 5x1), Females

  Year   Age      lx      Lx
  1999     0  100000   99000
  1999    1+   90000  900000
  2000     0  100000   99000
  2000   1-4   99000  390000
  2000  5-79   95000  999999
  2000   80+   40000  300000
"""
ROWS = [[0, 1, 1_000], [1, 5, 4_000], [5, 80, 55_000], [80, np.inf, 40_000]]


def parse(*texts, year=None):
    return parse_life_table([Document("table.txt", text.encode()) for text in texts], year)


def rows(parsed):
    data = parsed.observations
    return np.column_stack([data.lower, data.upper, data.weight]).tolist()


@pytest.mark.parametrize(("name", "mean", "last_year"), [("hmd_*", 74.14, "2015"), ("PerLife*", 74.02, "2017")])
def test_real_tables(shared, name, mean, last_year):
    documents = read_address(shared / "samples/life_tables" / name)
    parsed = parse_life_table(documents, 2000)
    data = parsed.observations
    assert np.average(data.lower + 0.5, weights=data.weight) == pytest.approx(mean, abs=0.01)
    assert (data.n, data.population, parsed.unit, parsed.groups) == (100_000, True, "years", None)
    assert parse_life_table(documents).data_as_of == last_year
    assert is_life_table(documents[0])


@pytest.mark.parametrize(
    "text",
    [
        ABRIDGED,
        "Age group,lx\n<1 year,100000\n1-4 years,99000\n5 to 79 years,95000\n80+ years,40000\n",
        "Period,Age,lx\n1990-92,0,9\n1990-92,1+,5\n2000-02,0,1e5\n2000-02,1,99e3\n2000-02,5,95e3\n2000-02,80+,4e4\n",
        "L(x);l(x);x\n9;100.000;0\n8;99.000;1\n7;95.000;5\n6;40.000;80+\n",
        'Table 1,,\n,,\nAge (years),"Number surviving\nto age x"\n,lx\n0–1,"100,000"\n1–5,"99,000"\n5–80,"95,000"\n'
        '80 and over,"40,000"\nSOURCE: nobody\n',
        "\r\nAGE;LX;LX\r\n0;100000,0;9\r\n\r\n1;99000,0;9\r\n5;95 000;9\r\n80+;40000;9\r\n",
        "<table><tr><th>x<th>l<sub>x</sub><tr><td>0<td>100000<tr><td>1<td>99000<tr><td>5<td>95000<tr><td>80+<td>40000",
    ],
)
def test_each_layout_gives_the_same_deaths(text):
    assert rows(parse(text)) == ROWS
    assert rows(parse_life_table([Document("table.gz", gzip.compress(text.encode()))])) == ROWS


def test_a_file_for_each_sex_gives_groups_and_two_of_one_sex_are_refused():
    parsed = parse(ABRIDGED.replace("Females", "Males").replace("40000", "30000"), ABRIDGED)
    open_classes = parsed.observations.censored
    names = [parsed.groups.names[code] for code in parsed.groups.codes[open_classes]]
    assert dict(zip(names, parsed.observations.weight[open_classes], strict=True)) == {"male": 30_000, "female": 40_000}
    with pytest.raises(SourceError, match="overlaps"):
        parse(ABRIDGED, ABRIDGED)


def test_a_table_that_starts_late_is_late_entry():
    assert parse("age,lx\n65,1000\n70,800\n75+,500").observations.entry.tolist() == [65, 65, 65]


@pytest.mark.parametrize(
    ("text", "year", "message"),
    [
        (ABRIDGED, 1950, "no life table for 1950: it holds 1999 to 2000"),
        (ABRIDGED.replace("95000", "."), None, "row 8: '.' is not a number"),
        (ABRIDGED.replace("95000", "99500"), None, "row 8: the survivors rise"),
        (ABRIDGED.replace("1999", "2000"), None, "row 6: the ages do not rise"),
        (ABRIDGED[: ABRIDGED.index("  2000   80+")], None, "looks cut off"),
        ("age,lx\n", None, "no ages"),
        ("age,minutes\n1,2\n", None, "not a life table"),
    ],
)
def test_faults_are_named(text, year, message):
    with pytest.raises(SourceError, match=message):
        parse(text, year=year)


@pytest.mark.parametrize("content", [b"age,minutes\n1,2\n", b"", b"PK\x03\x04broken", b"PAR1\0\xff" * 50_000])
def test_other_files_are_not_life_tables(content):
    assert not is_life_table(Document("file", content))


def test_the_ons_table_has_a_sheet_for_each_period_and_the_sexes_side_by_side(shared):
    documents = read_address(shared / "samples/life_tables/ons_uk_2022-2024.xlsx")
    parsed = parse_life_table(documents)
    quartiles = {}
    for code, sex in enumerate(parsed.groups.names):
        data = parsed.observations.take(parsed.groups.codes == code)
        quartiles[sex] = (data.lower[np.searchsorted(data.weight.cumsum(), [25e3, 50e3, 75e3])] + 0.5).tolist()
    assert quartiles == {"male": [72.5, 82.5, 89.5], "female": [77.5, 86.5, 91.5]}
    assert (parsed.data_as_of, parse_life_table(documents, 2000).data_as_of) == ("2022-2024", "1999-2001")


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "About these tables")
        archive.writestr("fltper.txt", content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, partial(bz2.compress, compresslevel=1), lzma.compress, zipped])
def test_a_compressed_table_is_recognised_and_read(pack):
    document = Document("table", pack(ABRIDGED.encode()))
    assert is_life_table(document)
    assert rows(parse_life_table([document])) == ROWS


def test_the_sexes_may_be_sheets_or_a_column():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, left in (("Men 2001", 10), ("Men 2011", 30), ("Women 2011", 40), ("Women 2001", 20)):
        sheet = book.create_sheet(name)
        for row in (["age", "lx"], [0, 100], [90, left]):
            sheet.append(row)
    book.save(file)
    long = b"Sex,Age,lx\nMale,0,100\nFemale,0,100\nMale,90,30\nFemale,90,40\n"
    letters, wide = (
        long.replace(b"Male", b"M").replace(b"Female", b"F"),
        b"age,lx_male,lx_female\n0,100,100\n90,30,40\n",
    )
    for content in (file.getvalue(), long, letters, wide):
        parsed = parse_life_table([Document("table", content)])
        assert rows(parsed) == [[0, 90, 70], [90, np.inf, 30], [0, 90, 60], [90, np.inf, 40]]
        assert [parsed.groups.names[code] for code in parsed.groups.codes] == ["male", "male", "female", "female"]
