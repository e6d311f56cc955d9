"""Text with a separator, or with columns set apart by spaces."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from baserate.priors.errors import InputError
from baserate.sources.formats.clutter import data_rows
from baserate.sources.formats.grids import HEADER_WITHIN, Header, find_header, missing_column, table_of_rows
from baserate.sources.values.cells import matches
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, unique_names

_ONE_COLUMN, _SPACES, _WIDE_SPACES = "\x1f", " ", "  "
_NAMED = {"tab": ["\t"], "\\t": ["\t"], "space": [_SPACES, _WIDE_SPACES], " ": [_SPACES, _WIDE_SPACES]}
_SEPARATORS = ["\t", ";", ",", "|"]
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_HEAD_CHARACTERS = 2_000_000

Record = tuple[int, int, list[str]]
"""The first line, the last line and the cells."""

csv.field_size_limit(2**31 - 1)


def read_delimited(address: str, text: str, needs: Sequence[str], notation: Notation) -> Table:
    if "\r" in text or "\0" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    separator, header, header_ends = _layout(address, text[:_HEAD_CHARACTERS], needs, notation)
    body = "".join(text.split("\n", header_ends)[header_ends:])
    notation = replace(notation, separator=separator[0])
    is_spaced = separator[0] == " " or f'{separator} "' in body
    if not is_spaced and (data := _read_regular(body, separator, header)) is not None:
        locate = partial(_locate, address, data, header_ends)
        return data_rows(Table(address, data, notation, locate, np.zeros(len(data), dtype=bool)), header.names)
    records = [record for record in _records(body, separator) if not _is_comment(record[2], header)]
    if separator[0] == " ":
        _refuse_gaps(address, records, header, header_ends)
    else:
        _refuse_open_quotes(address, body, separator, records, header_ends)
    lines = [header_ends + first for first, _, _ in records]
    rows = [cells for _, _, cells in records]
    table = table_of_rows(address, header, rows, notation, lambda row: f"{address}, line {lines[row]}")
    if len(table) and not text.endswith("\n") and table.locate(len(table) - 1) == f"{address}, line {lines[-1]}":
        _refuse_cut_off(table.locate(len(table) - 1), rows, header)
    return table


def _layout(address: str, head: str, needs: Sequence[str], notation: Notation) -> tuple[str, Header, int]:
    """The separator that gives a header with the needed names, that header, and the line on which it ends."""
    given = notation.separator
    seen: list[list[str]] = []
    stages = [_NAMED.get(given, [given])] if given else [_SEPARATORS, [_ONE_COLUMN], [_SPACES, _WIDE_SPACES]]
    if not given and all(need.isdigit() for need in needs):
        stages = _stages_without_names(address, head, needs, notation.decimal)
    for separators in stages:
        found = []
        for separator in separators:
            records = list(islice(_records(head, separator), HEADER_WITHIN))
            rows = [cells for _, _, cells in records]
            seen += rows[:20] if separator[0] != " " or not any(mark in head for mark in _SEPARATORS) else []
            header = find_header(rows, needs)
            if header and (len(header.names) > 1 or given or separator == _ONE_COLUMN):
                below = [row for row in rows[header.first_row :] if row]
                if separator == _SPACES and header.names[0] == "#" and below and len(below[0]) < len(header.names):
                    header = header._replace(names=header.names[1:])
                fitting = sum(len(row) == len(header.names) for row in below) / max(len(below), 1)
                ends = records[header.first_row - 1][1] if header.first_row else 0
                found.append(((round(fitting, 1), header.width), (separator, header, ends)))
        if found:
            return max(found, key=lambda entry: entry[0])[1]
    raise missing_column(address, seen, needs)


def _stages_without_names(address: str, head: str, needs: Sequence[str], decimal: str) -> list[list[str]]:
    """With no names to go by, the data lines must show whether there is more than one column."""
    lines = [line.strip() for line in head.split("\n", HEADER_WITHIN)[:HEADER_WITHIN] if line.strip()]
    data = [line for line in lines if re.match(r'"?[-+.\d]', line)]
    above = lines[: lines.index(data[0])] if data else []
    may_be_one = data and all(re.fullmatch(r'"?[-+\d.]*,?[-+\d.eE]*"?', line) for line in data)
    if may_be_one and set(needs) <= {"1"} and not (above and "," in above[-1]):
        if not above and not decimal and all("," in line and '"' not in line for line in data):
            raise InputError(
                f"{address} has no header, so {data[0]!r} may be one number or two. "
                "Say which with --decimal , or --separator ,"
            )
        return [[_ONE_COLUMN]]
    is_spaced = data and all(re.fullmatch(r"[-+\d.eE]+(\s+[-+\d.eENA]+)+", line) for line in data)
    return [_SEPARATORS, [_SPACES] if is_spaced else [], [_ONE_COLUMN]]


def _records(text: str, separator: str) -> Iterator[Record]:
    if separator[0] == " ":
        for number, line in enumerate(io.StringIO(text), 1):
            words = (
                [quoted.replace('""', '"') or bare for quoted, bare in _WORD.findall(line)]
                if '"' in line
                else line.split()
            )
            yield number, number, words if separator == _SPACES else re.split(r"\s{2,}|\t", line.strip())
        return
    reader, last = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        yield last + 1, reader.line_num, cells
        last = reader.line_num


def _read_regular(body: str, separator: str, header: Header) -> pa.Table | None:
    """Arrow's quick reader, where every row is as wide as the header and no quote is astray."""
    names, content = unique_names(header.names), body.rstrip("\n").encode()
    if not separator.isascii() or not header.names[-1]:
        return None
    # A copy in Arrow's memory: its threads abort the process if they let go of Python's as the interpreter exits.
    whole = pa.array([content], pa.large_binary())
    try:
        data = pyarrow.csv.read_csv(
            pa.BufferReader(whole[0].as_buffer()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(data) == content.count(b"\n") + 1:
        return data
    end = f"\\x{ord(separator):02x}\\n"
    cell = f'(?:"(?:[^"]|"")*"|[^"{end}][^{end}]*)?'
    return data if matches(whole, f"^{cell}(?:[{end}]{cell})*$")[0] else None


def _locate(address: str, data: pa.Table, header_ends: int, row: int) -> str:
    breaks = sum(pc.sum(pc.count_substring(column[:row], "\n")).as_py() or 0 for column in data.columns)
    return f"{address}, line {header_ends + row + breaks + 1}"


def _is_comment(cells: list[str], header: Header) -> bool:
    return 0 < len(cells) < len(header.names) and cells[0].startswith("# ")


def _refuse_open_quotes(address: str, body: str, separator: str, records: list[Record], offset: int) -> None:
    """A stray quote would swallow the lines below it."""
    lines = io.StringIO(body).readlines()
    for first, last, _ in records:
        try:
            if last > first:
                list(csv.reader(lines[first - 1 : last], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise InputError(
                f"{address}, line {offset + first}: a quote is opened and not closed. Close it, or remove it."
            ) from None


def _refuse_cut_off(place: str, rows: list[list[str]], header: Header) -> None:
    """A file that stops in its last row: the cells that are lost would read as empty, so the row as still open."""
    *others, last = (row for row in rows if row)
    is_regular = len(others) > 1 and all(len(row) >= header.extent for row in others)
    if is_regular and 1 < len(last) < header.extent:
        raise InputError(
            f"{place}, the last, has {len(last)} of {header.extent} cells and no line end, so the file may be cut off. "
            "Export it again, or end that line if it is whole."
        )


def _refuse_gaps(address: str, records: list[Record], header: Header, offset: int) -> None:
    """Spaces cannot show which of a row's cells is the empty one."""
    for line, _, cells in records:
        if 0 < len(cells) < header.width and any(re.match(r"\d", cell) for cell in cells) and cells[0][0] != "(":
            raise InputError(
                f"{address}, line {offset + line} has {len(cells)} cells for {header.width} columns, and spaces do not "
                "show which is empty. Write NA there, or save the table as CSV."
            )
