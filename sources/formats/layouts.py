"""Working out from the top of a text which separator it has, and where its header is."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode
from typing import NamedTuple

from baserate.priors.errors import InputError
from baserate.sources.formats.headers import HEADER_WITHIN, Header, find_header, missing_column
from baserate.sources.formats.splitting import SPACES, UNIT_SEPARATOR, WIDE_SPACES, has_escapes, split
from baserate.sources.values.notation import Notation

SEPARATORS = ["\t", ";", ",", "|", "│"]

_ONE_COLUMN, _ANY_SPACES = UNIT_SEPARATOR, [SPACES, WIDE_SPACES]
_NAMED = {"tab": ["\t"], "\\t": ["\t"], "space": _ANY_SPACES, " ": _ANY_SPACES}
_COMMENTS = re.compile(rb"(?:(?:#|%|//|;(?=\s)).*\n|[ \t]*\n)*+")
_LONGEST_HEAD = 2_000_000


class Layout(NamedTuple):
    separator: str
    header: Header
    lines_above: int
    """How many lines come before the data."""
    body_start: int
    """The byte at which the data start."""
    usual_width: int
    """How many cells most of the first rows have."""
    share_fitting: float
    """Of the first rows, those that have as many cells as the header."""

    @property
    def is_spaced(self) -> bool:
        return self.separator in _ANY_SPACES


def find_layout(address: str, content: bytes, needs: Sequence[str], notation: Notation) -> Layout | None:
    """The separator that gives a header with the needed names, and that fits the rows below it best."""
    skipped, head = _head(content, needs)
    for separators in _stages(address, head, needs, notation):
        layouts = [layout for separator in separators if (layout := _layout_with(separator, skipped, head, needs))]
        usable = [
            one for one in layouts if len(one.header.names) > 1 or notation.separator or separators == [_ONE_COLUMN]
        ]
        if usable:
            return max(usable, key=lambda layout: (round(layout.share_fitting, 1), layout.header.named))
    return None


def no_such_layout(address: str, content: bytes, needs: Sequence[str], notation: Notation) -> InputError:
    """The error for a text in which `find_layout` found nothing."""
    _, head = _head(content, needs)
    present = [separator for separator in SEPARATORS if separator.encode() in head]
    separators = _NAMED.get(notation.separator, [notation.separator]) if notation.separator else present or _ANY_SPACES
    return missing_column(address, [row for one in separators for row in split(head, one).rows()[:20]], needs)


def _head(content: bytes, needs: Sequence[str]) -> tuple[bytes, bytes]:
    """The opening comments, and the first lines after them. The last comments are kept where one may be the header."""
    comments = next(_COMMENTS.finditer(content, 0, _LONGEST_HEAD))[0].splitlines(keepends=True)
    is_by_position = needs and all(map(str.isdigit, needs))
    skipped = b"".join(comments if is_by_position else comments[: -HEADER_WITHIN // 4])
    lines = content[len(skipped) : len(skipped) + _LONGEST_HEAD].split(b"\n", 2 * HEADER_WITHIN)
    return skipped, b"\n".join(lines[: 2 * HEADER_WITHIN]).decode(errors="ignore").encode()


def _stages(address: str, head: bytes, needs: Sequence[str], notation: Notation) -> list[list[str]]:
    """The separators to try, the likelier kinds first."""
    if notation.separator:
        return [_NAMED.get(notation.separator, [notation.separator])]
    present = [separator for separator in SEPARATORS if separator.encode() in head]
    if not all(map(str.isdigit, needs)):
        return [present, [_ONE_COLUMN], _ANY_SPACES]
    # With no names to go by, the lines of data must show whether there is more than one column.
    lines = [line.strip() for line in head.decode().split("\n")[:HEADER_WITHIN] if line.strip()]
    data = [line for line in lines if re.match(r'"?[-+.\d]', line)]
    above = lines[: lines.index(data[0])] if data else []
    may_be_one = data and all(re.fullmatch(r'"?[-+\d.]*,?[-+\d.eE]*"?', line) for line in data)
    if may_be_one and set(needs) <= {"1"} and not (above and "," in above[-1]):
        if not above and not notation.decimal and all("," in line and '"' not in line for line in data):
            raise InputError(
                f"{address} has no header, so {data[0]!r} may be one number or two. "
                "Say which with --decimal , or --separator ,"
            )
        return [[_ONE_COLUMN]]
    is_spaced = data and all(re.fullmatch(r"[-+\d.eE]+(\s+[-+\d.eENA]+)+", line) for line in data)
    return [present, [SPACES] if is_spaced else [], [_ONE_COLUMN], _ANY_SPACES]


def _layout_with(separator: str, skipped: bytes, head: bytes, needs: Sequence[str]) -> Layout | None:
    text = split(head, separator)
    rows = text.rows()[:HEADER_WITHIN]
    header = find_header(rows, needs)
    if not header:
        return None
    above = head.split(b"\n")[: text.lines_above(header.first_row)]
    start = sum(map(len, above)) + len(above)
    below = [row for row in rows[header.first_row :] if any(row)]
    if has_escapes(head[start:], separator, len(header.names)):
        below = [row for row in split(head[start:], separator, escapes=True).rows()[:HEADER_WITHIN] if any(row)]
    if separator == SPACES and header.names[0] in ("#", "#Fields:") and below and len(below[0]) < len(header.names):
        header = header._replace(names=header.names[1:])
    elif _has_row_names(header, below, separator, b"\n".join(above[-1:]), head[start:]):
        header = header._replace(names=["", *header.names])
    share = sum(len(row) == len(header.names) for row in below) / max(len(below), 1)
    usual_width = mode(map(len, below or [header.names]))
    return Layout(separator, header, skipped.count(b"\n") + len(above), len(skipped) + start, usual_width, share)


def _has_row_names(header: Header, rows: list[list[str]], separator: str, top: bytes, body: bytes) -> bool:
    """R writes each row's name in a first column that has no cell in the header."""
    rows = rows[: max(len(rows) - 1, 1)]  # The last may be cut short.
    names = [row[0] for row in rows]
    if {len(row) for row in rows} != {len(header.names) + 1} or not any(row[-1].strip() for row in rows):
        return False
    if len(set(names)) < len(names):
        return False
    if top.startswith(b'"') and body.startswith(b'"'):
        # An unquoted decimal comma would add a cell too.
        return separator != "," or names[0] == "1" or not all(row[-1].isdigit() and row[-2].isdigit() for row in rows)
    # The space in a date and time would add a cell too.
    has_clock = any(re.match(r"\d\d?:\d\d", cell) for cell in rows[0])
    count_up = all(map(str.isdecimal, names)) and all(float(a) < float(b) for a, b in pairwise(names))
    return separator == "\t" or (separator != "," and count_up and not has_clock)
