"""One sheet, saved in each kind of workbook."""

import io
import zipfile
from datetime import datetime, timedelta

import openpyxl
import pyarrow as pa
import pytest
import xlwt
from odf import opendocument
from odf import table as odf_table
from odf.office import Annotation
from odf.text import P

from baserate.priors import InputError
from baserate.sources.formats.opening import read_table
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation

ROWS = [
    ["team", "key", "gap", "start", "size", "done"],
    ["x", 1234567890123, None, datetime(2026, 1, 2, 6, 30), 1.234, True],
    [None, 2, None, datetime(2026, 1, 3), None, False],
    ["Total", None, None, "all", 1.234, None],
]
"""The team is merged over its two rows."""


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def xlsx(rows=ROWS, **far):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in far.items():
        book.active[place] = value
    book.active.merge_cells("A2:A3")
    return saved(book.save)


def xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Jobs")
    sheet.write_merge(1, 2, 0, 0, "x")
    for number, row in enumerate(ROWS):
        for column, cell in enumerate(row):
            if cell not in (None, "x"):
                style = xlwt.easyxf(num_format_str="YYYY-MM-DD hh:mm" if isinstance(cell, datetime) else "General")
                sheet.write(number, column, cell, style)
    return saved(book.save)


def ods_cell(cell):
    if isinstance(cell, bool):
        return odf_table.TableCell(valuetype="boolean", booleanvalue=str(cell).lower())
    if isinstance(cell, datetime):
        return odf_table.TableCell(valuetype="date", datevalue=cell.isoformat())
    if isinstance(cell, timedelta):
        return odf_table.TableCell(valuetype="time", timevalue=f"PT{cell // timedelta(hours=1)}H00M00S")
    if isinstance(cell, int | float):
        return odf_table.TableCell(valuetype="float", value=cell)
    if not isinstance(cell, str):
        return cell or odf_table.TableCell()
    made, remark = odf_table.TableCell(valuetype="string", numberrowsspanned=1 + (cell == "x")), Annotation()
    remark.addElement(P(text="A remark"))
    made.addElement(remark)
    made.addElement(P(text=cell))
    return made


def ods(rows=ROWS, repeats=None):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), odf_table.Table(name="Jobs")
    for number, cells in enumerate(rows):
        row = odf_table.TableRow(numberrowsrepeated=(repeats or {}).get(number, 1))
        for cell in [*cells, odf_table.TableCell(numbercolumnsrepeated=1000)]:
            row.addElement(ods_cell(cell))
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    return saved(book.write)


def flat_ods():
    return (
        zipfile.ZipFile(io.BytesIO(ods())).read("content.xml").replace(b"office:document-content", b"office:document")
    )


def excel_2003():
    kinds = {str: "String", datetime: "DateTime", bool: "Boolean", int: "Number", float: "Number"}

    def cell(column, value):
        text = value.isoformat() if isinstance(value, datetime) else int(value) if isinstance(value, bool) else value
        data = f'<Data ss:Type="{kinds[type(value)]}">{text}</Data>'
        return f'<Cell ss:Index="{column}" ss:MergeDown="{int(value == "x")}">{data}</Cell>'

    rows = ("".join(cell(column, value) for column, value in enumerate(row, 1) if value is not None) for row in ROWS)
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    body = "".join(f'<Row ss:Index="{number}">{row}</Row>' for number, row in enumerate(rows, 1))
    sheet = f'<Worksheet ss:Name="Jobs"><Table>{body}</Table></Worksheet>'
    return f'<?xml version="1.0"?>\n<Workbook xmlns="{space}" xmlns:ss="{space}">{sheet}</Workbook>'.encode("utf-16")


@pytest.mark.parametrize("save", [xlsx, xls, ods, flat_ods, excel_2003])
def test_cells_keep_their_types(save):
    table = read_table([Document("book", save())], ["start"], Notation())
    assert [list(row.values()) for row in table.data.to_pylist()] == [
        ["x", row[1], "", *row[3:5], str(row[5])] for row in ROWS[1:3]
    ]
    assert table.data.schema.types[3:] == [pa.timestamp("us"), pa.float64(), pa.large_string()]
    assert table.text("key").tolist() == ["1234567890123", "2"]
    assert table.locate(1).endswith("row 3")


@pytest.mark.parametrize("save", [xlsx, ods])
def test_durations_may_pass_a_day(lower, save):
    rows = [["n", "took"], [1, timedelta(hours=3)], [2, timedelta(hours=27)]]
    assert lower(save(rows), value="took", unit="hours") == [3, 27]


@pytest.mark.parametrize("corner", ["Z1048576", "XFD20000"])
def test_a_stray_cell_far_from_the_data_is_refused_before_the_sheet_is_loaded(lower, corner):
    with pytest.raises(InputError, match=f"reaches to {corner}"):
        lower(xlsx(**{corner: 1}), value="size")


def test_a_far_cell_that_is_only_formatted_stops_nothing(lower):
    book = openpyxl.load_workbook(io.BytesIO(xlsx()))
    book.active["Z1048576"].number_format = "0.00"
    assert lower(saved(book.save), value="size") == [1.234]


def test_repeated_rows_of_an_open_document_count_and_empty_ones_cost_nothing(lower):
    stray = [odf_table.TableCell(numbercolumnsrepeated=25), 1]
    assert lower(ods([["v"], [5], [], stray], {1: 3, 2: 1_048_571}), value="v") == [5, 5, 5]
    with pytest.raises(InputError, match="past the limit"):
        lower(ods([["v"], [5] * 26], {1: 1_048_575}), value="v")


def test_a_broken_xml_workbook_is_named(lower):
    with pytest.raises(InputError, match="as a workbook"):
        lower(excel_2003()[:-40], value="size")
