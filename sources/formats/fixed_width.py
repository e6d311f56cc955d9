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
_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d+")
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
    starts = _column_starts(header, ruler, lines[1:])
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


def _column_starts(header: str, ruler: str, lines: pa.Array) -> list[int]:
    """Columns are parted where every line has a space, unless that space is inside a name or inside the cells."""
    filled, sample = _filled_places(lines, max(len(header), len(ruler))), lines[:HEADER_WITHIN].to_pylist()
    above = zip(filled, header.ljust(len(filled)), ruler.ljust(len(filled)), strict=True)
    outline = "".join("x" if is_filled or (name + rule).strip() else " " for is_filled, name, rule in above)
    starts: list[int] = []
    before, awaits_name = -2, False
    for start, end in (found.span() for found in re.finditer("x+", outline)):
        is_named, is_near = bool(header[start:end].strip()), start - before == 1
        # Under a name that is set to the right, a date and time begins with a date that has no name above it.
        is_date = not is_named and any(_DATE.fullmatch(line[start:end]) for line in sample)
        is_more_of_name = is_near and not ruler and not filled[start:end].any()
        if not starts or is_date or (is_named and not is_more_of_name and not (awaits_name and is_near)):
            starts.append(start if starts else 0)
        before, awaits_name = end, is_date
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
