"""Splitting UTF-8 text into rows and cells at a separator."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from baserate.priors.arrays import Bools, Ints
from baserate.sources.values.cells import to_numpy

SPACES, WIDE_SPACES = " ", "  "
UNIT_SEPARATOR = "\x1f"
"""In no ordinary text: it stands in for the separators that Arrow cannot split at."""

_BLOCK_BYTES = 2**20
_QUOTED = r'"(?:[^"]|"")*"'
_WORDS = {SPACES: r'("(?:[^"\n]|"")*"|\S+)(?:[ \t]+|(?m:$))', WIDE_SPACES: r"(\S)(?:[ \t]{2,}|\t)"}


@dataclass(frozen=True)
class SplitText:
    blocks: list[tuple[Ints, pa.Table]]
    """For each number of cells, the positions of the rows that have so many, and those rows."""
    lines: int

    @cached_property
    def widths(self) -> Ints:
        """How many cells each row has."""
        widths = np.zeros(sum(len(rows) for rows, _ in self.blocks), np.intp)
        for rows, block in self.blocks:
            widths[rows] = block.num_columns
        return widths

    def rows(self) -> list[list[str]]:
        rows: list[list[str]] = [[]] * len(self.widths)
        for positions, block in self.blocks:
            for position, *cells in zip(positions, *block.to_pydict().values(), strict=True):
                rows[position] = cells
        return rows

    def table(self, names: list[str]) -> pa.Table:
        """The first cells of each row. Those that a short row lacks are empty."""
        parts = []
        for _, block in self.blocks:
            gaps = [pa.repeat(pa.scalar("", pa.large_string()), len(block))] * (len(names) - block.num_columns)
            parts.append(pa.table([*block.columns[: len(names)], *gaps], names=names))
        if len(parts) == 1:
            return parts[0]
        return pa.concat_tables(parts).take(
            np.argsort(np.concatenate([rows for rows, _ in self.blocks]), kind="stable")
        )

    def longer_than(self, width: int) -> Bools:
        """Which rows have text past their first `width` cells."""
        longer = np.zeros(len(self.widths), bool)
        for rows, block in self.blocks:
            for column in block.columns[width:]:
                longer[rows] |= to_numpy(pc.not_equal(pc.utf8_trim_whitespace(column), ""))
        return longer

    def lines_above(self, row: int) -> int:
        return row if self.lines == len(self.widths) else int(self._lines_above[row])

    @cached_property
    def _lines_above(self) -> Ints:
        lines = np.ones(len(self.widths) + 1, np.int64)
        for rows, block in self.blocks:
            lines[rows + 1] += to_numpy(reduce(pc.add, (pc.count_substring(cells, "\n") for cells in block.columns)))
        return np.cumsum(lines) - 1


def split(
    content: bytes, separator: str, usual_width: int = 1, escapes: bool = False, quotes: bool = True
) -> SplitText:
    """Rows of `usual_width` are read quickest.

    With `escapes`, a backslash protects the quote or separator after it. Without `quotes`, a quote is plain text.
    """
    content, separator = _for_arrow(content, separator)
    if escapes:  # Any other backslash is text, as in MySQL's \N.
        content = re.sub(rb'(\\[\\"\n\x%02x])|\\' % ord(separator), lambda found: found[1] or rb"\\", content)
    others: dict[int, list[tuple[int, str]]] = defaultdict(list)

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others[row.actual_columns].append((row.number - 1, row.text))
        return "skip"

    def read(text: bytes, width: int, block_bytes: int = 2**30) -> pa.Table:
        names = list(map(str, range(width)))
        return pyarrow.csv.read_csv(
            pa.BufferReader(_in_arrow(text or b"\n")[0].as_buffer()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block_bytes),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=quotes and '"',
                escape_char=escapes and "\\",
                newlines_in_values=escapes or b'"' in text,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )

    try:
        usual = read(content, usual_width, _BLOCK_BYTES)
    except pa.ArrowInvalid:  # A row is longer than a block.
        others.clear()
        usual = read(content, usual_width)
    blocks = []
    is_usual = np.ones(len(usual) + sum(map(len, others.values())), bool)
    for width, rows in list(others.items()):
        positions, texts = zip(*rows, strict=True)
        blocks.append((np.array(positions), read("\n".join([*texts, ""]).encode(), width)))
        is_usual[list(positions)] = False
    lines = content.count(b"\n") + (not content.endswith(b"\n"))
    return SplitText([(np.flatnonzero(is_usual), usual.combine_chunks()), *blocks], lines)


def has_escapes(content: bytes, separator: str, width: int) -> bool:
    """Quotes inside a cell are doubled, unless rows of this width only come out with backslashes before them."""

    def faults(escapes: bool) -> tuple[bool, int]:
        is_misquoted = lines_above_open_quote(content, separator, escapes, strict=True) is not None
        return is_misquoted, int((split(content, separator, width, escapes).widths != width).sum())

    may_have = b"\\" in content and re.search(rb'\\(["\n]|%b)' % re.escape(separator.encode()), content)
    return bool(may_have) and min(False, True, key=faults)


def lines_above_open_quote(content: bytes, separator: str, escapes: bool = False, strict: bool = False) -> int | None:
    """Finds the first quote that would swallow the lines below it; if `strict`, also one that closes mid-cell."""
    content, separator = _for_arrow(content, separator)
    content = re.sub(rb"\\.", b"_", content) if escapes else content
    end = f"\\x{ord(separator):02x}\\n"
    closed_early = "" if strict else r'(?:"(?:[^"\n]|"")*")?'
    cell = f'(?:{_QUOTED} *|{closed_early}[^"{end}][^{end}]*)?'
    whole, cells = _in_arrow(content + b"\n"), f"^(?:{cell}[{end}])*"
    if pc.match_substring_regex(whole, f"{cells}$")[0].as_py():
        return None
    unread = pc.binary_length(pc.replace_substring_regex(whole, cells, "", max_replacements=1))[0].as_py()
    return content.count(b"\n", 0, len(content) + 1 - unread)


def _for_arrow(content: bytes, separator: str) -> tuple[bytes, str]:
    """The same lines with a separator of one byte, and with no space before an opening quote."""
    if separator in _WORDS:
        trimmed = pc.replace_substring_regex(_in_arrow(content), r"(?m)^[ \t]+|[ \t]+$", "")
        marked = pc.replace_substring_regex(trimmed, _WORDS[separator], rf"\1{UNIT_SEPARATOR}")[0].as_py()
        return marked.replace(b"\x1f\n", b"\n").removesuffix(b"\x1f"), UNIT_SEPARATOR
    if not separator.isascii():
        content, separator = content.replace(separator.encode(), UNIT_SEPARATOR.encode()), UNIT_SEPARATOR
    if b'"' in content and f'{separator} "'.encode() in content:
        opening = f"((?m:^)|\\x{ord(separator):02x}) *({_QUOTED})"
        content = pc.replace_substring_regex(_in_arrow(content), opening, r"\1\2")[0].as_py()
    return content, separator


def _in_arrow(content: bytes) -> pa.Array:
    # A copy in Arrow's memory: its threads abort the process if they let go of Python's as the interpreter exits.
    return pa.array([content], pa.large_binary())
