"""From text with a separator, or with columns set apart by spaces, to a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from baserate.priors.errors import InputError
from baserate.sources.formats.clutter import find_clutter
from baserate.sources.formats.fixed_width import aligned_as_csv
from baserate.sources.formats.layouts import SEPARATORS, Layout, find_layout, no_such_layout
from baserate.sources.formats.splitting import SPACES, SplitText, has_escapes, lines_above_open_quote, split
from baserate.sources.values.cells import matches
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, unique_names


def read_delimited(address: str, content: bytes, needs: Sequence[str], notation: Notation) -> Table:
    """The table in UTF-8 text, under the header that has the needed names."""
    # Files that were joined have a byte-order mark in the middle.
    content = content.replace(b"\0", b"").replace("\ufeff".encode(), b"")
    layout = find_layout(address, content, needs, notation)
    rows = _split_body(address, content, layout) if layout else None
    may_be_aligned = notation.separator in ("", " ", "space") and not all(map(str.isdigit, needs))
    if may_be_aligned and not (layout and rows and (not layout.is_spaced or _fits(rows, layout))):
        aligned = aligned_as_csv(content, needs)
        if aligned and (found := find_layout(address, aligned, needs, replace(notation, separator=","))):
            return _table(address, _split_body(address, aligned, found), found, replace(notation, separator=SPACES))
    if not layout or not rows:
        raise no_such_layout(address, content, needs, notation)
    table = _table(address, rows, layout, replace(notation, separator=layout.separator[0]))
    if len(table) and not content.endswith(b"\n"):
        _refuse_cut_off(table, rows, layout)
    return table


def rows_by_separator(content: bytes) -> Iterator[list[list[str]]]:
    """Each way to split UTF-8 text into rows, for a reader that finds its own way among them."""
    content = content.replace("\ufeff".encode(), b"")
    separators = [separator for separator in SEPARATORS if separator.encode() in content]
    return (split(content, separator).rows() for separator in (*separators, SPACES))


def _split_body(address: str, content: bytes, layout: Layout) -> SplitText:
    body, separator = content[layout.body_start :], layout.separator
    escapes = has_escapes(body, separator, len(layout.header.names))
    rows = split(body, separator, layout.usual_width, escapes)
    may_be_open = rows.lines > len(rows.widths) or body.count(b'"', body.rfind(b"\n", 0, -1) + 1) % 2
    if may_be_open and separator in ("\t", "|") and not escapes and body.count(b'"') < rows.lines:
        # Database shells quote nothing, so a title that begins with a quote must not swallow the rows below it.
        unquoted = split(body, separator, layout.usual_width, quotes=False)
        if _fits(unquoted, layout):
            return unquoted
    if may_be_open and (above := lines_above_open_quote(body, separator, escapes)) is not None:
        line = layout.lines_above + above + 1
        raise InputError(f"{address}, line {line}: a quote is opened and not closed. Close it, or remove it.")
    return rows


def _fits(rows: SplitText, layout: Layout) -> bool:
    return bool((rows.widths == len(layout.header.names)).all())


def _table(address: str, rows: SplitText, layout: Layout, notation: Notation) -> Table:
    header = layout.header
    data = rows.table(unique_names(header.names[: header.width]))

    def locate(row: int) -> str:
        return f"{address}, line {layout.lines_above + rows.lines_above(row) + 1}"

    table = Table(address, data, notation, locate, rows.longer_than(header.width))
    if not _fits(rows, layout) or layout.is_spaced:
        first = data.column(0).combine_chunks()
        is_comment = matches(first, "^[#;]$" if layout.is_spaced else "^# ") & (
            layout.is_spaced or rows.widths < len(header.names)
        )
        if layout.is_spaced:
            _refuse_gaps(table, rows, is_comment | matches(first, r"^\("))
        table = table.take(np.flatnonzero(~is_comment)) if is_comment.any() else table
    clutter, dropped = find_clutter(table, header.names)
    return replace(table.take(np.flatnonzero(~clutter)) if clutter.any() else table, dropped=dropped)


def _refuse_cut_off(table: Table, rows: SplitText, layout: Layout) -> None:
    """A file that stops in its last row: the cells that are lost would read as empty, so the row as still open."""
    place, width, last = table.locate(len(table) - 1), layout.header.width, rows.widths[-1]
    is_regular = len(table) > 2 and (rows.widths[:-1] >= width).all()
    if is_regular and 1 < last < width and place.endswith(f", line {layout.lines_above + rows.lines}"):
        raise InputError(
            f"{place}, the last, has {last} of {width} cells and no line end, so the file may be cut off. "
            "Export it again, or end that line if it is whole."
        )


def _refuse_gaps(table: Table, rows: SplitText, is_remark: np.ndarray) -> None:
    """Spaces cannot show which of a row's cells is the empty one."""
    short = np.flatnonzero((rows.widths < len(table.names)) & ~is_remark)
    has_number = np.any([matches(cells.combine_chunks(), r"^\d") for cells in table.data.take(short).columns], axis=0)
    for row in short[has_number][:1]:
        raise InputError(
            f"{table.locate(row)} has {rows.widths[row]} cells for {len(table.names)} columns, and spaces do not "
            "show which is empty. Write NA there, or save the table as CSV."
        )
