"""Text whose columns are lined up with spaces, as sacct, kubectl and database shells print it."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.sources.formats.clutter import DECORATION
from baserate.sources.formats.headers import HEADER_WITHIN
from baserate.sources.values.cells import matches
from baserate.sources.values.table import name_key

_RULER = re.compile(r" *[-=]+(?: +[-=]+)+ *")
_LONGEST_LINE = 5_000
_LINES_AT_ONCE = 2_000


def aligned_as_csv(content: bytes, needs: Sequence[str]) -> bytes | None:
    """The same lines as CSV, with the titles emptied; or None if the cells are not lined up under a header."""
    lines = pc.split_pattern(pa.array([content], pa.large_string()), "\n").flatten()
    head = lines[:HEADER_WITHIN].to_pylist()
    top = next((row for row, line in enumerate(head) if "  " in line and _has_names(line, needs)), None)
    if top is None or b"\t" in content or pc.max(pc.utf8_length(lines)).as_py() > _LONGEST_LINE:
        return None
    header, ruler = head[top], next(filter(_RULER.fullmatch, head[top + 1 : top + 2]), "")
    lines = pc.if_else(matches(lines[top:], DECORATION), "", lines[top:])
    starts = _column_starts(header, _filled_places(lines[1:], len(header)), ruler)
    if len(starts) < 2 or (ruler and len(starts) != len(ruler.split())):
        return None
    cells = [pc.utf8_slice_codeunits(lines, *span) for span in zip(starts, [*starts[1:], _LONGEST_LINE], strict=True)]
    if not ruler and not all(map(_is_aligned, cells)):
        return None
    quote, nothing, comma = pa.array(['"', "", ","], pa.large_string())
    texts = (pc.replace_substring(pc.utf8_trim_whitespace(column), '"', '""') for column in cells)
    rows = pc.binary_join_element_wise(*(pc.binary_join_element_wise(quote, t, quote, nothing) for t in texts), comma)
    return "\n".join([*[""] * top, *rows.to_pylist(), ""]).encode()


def _has_names(line: str, needs: Sequence[str]) -> bool:
    return bool(line.strip()) and all(name_key(need) in name_key(line) for need in needs)


def _filled_places(lines: pa.Array, least: int) -> np.ndarray:
    """For each place in a line, whether any line has a character there."""
    width = max(least, pc.max(pc.utf8_length(lines)).as_py() or 0)
    filled = np.zeros(width, bool)
    for start in range(0, len(lines), _LINES_AT_ONCE):
        text = np.array(lines[start : start + _LINES_AT_ONCE].to_pylist(), f"U{width}")
        filled |= text.view(np.uint32).reshape(-1, width).max(axis=0) > ord(" ")
    return filled


def _column_starts(header: str, filled: np.ndarray, ruler: str) -> list[int]:
    """Columns are parted where every line has a space, unless that space is inside a name or inside the cells."""
    above = zip(filled, header.ljust(len(filled)), ruler.ljust(len(filled)), strict=False)
    outline = "".join("x" if is_filled or (name + rule).strip() else " " for is_filled, name, rule in above)
    runs = [found.span() for found in re.finditer("x+", outline)]
    starts, has_name = [0], bool(header[: runs[0][1]].strip())
    for (_, before), (start, end), (after, _) in zip(runs, runs[1:], [*runs[2:], (np.inf, 0)], strict=False):
        is_named, is_near = bool(header[start:end].strip()), start - before == 1
        if is_named:
            is_new = (has_name or not is_near) and bool(ruler or not is_near or filled[start:end].any())
        else:  # The date of a date and time that is set to the right, or else the tail of the cell before.
            is_new = not is_near and after - end == 1 and has_name
        starts += [start] * is_new
        has_name = is_named or (has_name and not is_new)
    return starts


def _is_aligned(column: pa.Array) -> bool:
    """Whether most cells begin where the name does, or end where it does."""
    name, cells = column[0].as_py(), column[1:]
    left, right = len(name) - len(name.lstrip()), len(name.rstrip())
    begins = pc.utf8_length(pc.utf8_ltrim_whitespace(cells))
    is_flush = pc.or_(
        pc.equal(pc.subtract(pc.utf8_length(cells), begins), left),
        pc.equal(pc.utf8_length(pc.utf8_rtrim_whitespace(cells)), right),
    )
    share = pc.mean(is_flush.filter(pc.greater(begins, 0))).as_py()
    return share is None or share > 0.8 or not name.strip()
