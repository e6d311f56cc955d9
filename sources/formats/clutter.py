"""The rows that people and programs put among the data: gaps, rules, headings and totals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import pairwise, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.errors import InputError
from baserate.sources.values.amounts import read_amounts
from baserate.sources.values.cells import Cells, fold, matches, starts_with_number
from baserate.sources.values.table import Table

_SUBTOTAL = "sub-?total|zwischensumme|sous-total"
_SUM_WORDS = rf"{_SUBTOTAL}|total|summe|sum|gesamt\w*|小計|小计|合計|合计|итого"
DECORATION = r"^(?:|[-+=:|─-╿\s]{3,}|```\w*|\(\d+ rows?(?: affected)?\)|\d+ rows? (?:selected\.|in set.*))$"
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|totale?|totaal|sum|summe|gesamt\w*|insgesamt|ergebnis|total général|somme|average|mean"
    r"|avg|overall|total result|median|mittelwert|合計|合计|总计|итого)( ?\(.*\))?:?"
)
# Alone, "Max" may be a person.
_STATISTIC = re.compile(
    r"(min|max)(imum)?:?|(count|n|sd|st(d|andard)?\.? ?dev\w*|variance|mode|range|p\d\d|.*percentile):?"
)
_MOST_SUMMARIES, _MOST_SUBTOTALS = 12, 200
# "Total minutes" may be a row of totals, and "Total Recall" a film: only its numbers can tell.
_MAY_BE_SUM = re.compile(rf"(grand )?({_SUM_WORDS}|totals|all|alle|count|overall)\b.*|.* totals?:?")
_DATE_OR_KEY = re.compile(r"(?!1899|19[07]0)\d{1,4}([-/.])(\d\d?|[^\W\d]{3,})\1(?!1899|19[07]0)\d\d|[A-Z]+-\d+$")


def find_clutter(table: Table, names: Sequence[str]) -> tuple[np.ndarray, Counter[str]]:
    """Which rows are empty, ruled lines, repeats of the header, headings or totals; and counts of the last two."""
    blank = repeated = np.arange(len(table))
    for name, column in zip(names, table.data.columns, strict=False):
        blank = blank[matches(_text(column, blank), DECORATION)]
        if name:
            repeated = repeated[pc.equal(_text(column, repeated), name).to_numpy(zero_copy_only=False)]
    keep = np.ones(len(table), dtype=bool)
    keep[blank[~table.overlong[blank]]] = False
    if not any(starts_with_number(name) for name in names):
        keep[repeated] = False
    headings = _headings(table) & keep
    keep[headings] = False
    totals = list({*_subtotals(table), *_summaries(table, np.flatnonzero(keep)[-_MOST_SUMMARIES:])})
    keep[totals] = False
    if len(rows := np.flatnonzero(keep)) > 3:
        totals += [row for row in rows[[0, -1]] if _is_labelled_sum(table, row, rows)]
        keep[totals] = False
    return ~keep, +Counter({"a row of totals": len(totals), "a heading": int(headings.sum())})


def _headings(table: Table) -> np.ndarray:
    """Rows of one cell of words that spans three columns or more."""
    first, *others = table.data.columns
    same = np.full(len(table), len(others) >= 2)
    for column in others:
        if same.any():
            same &= column.type == first.type and pc.equal(first, column).fill_null(False).to_numpy()
    rows = np.flatnonzero(same)
    same[rows] = matches(_text(first, rows), r"^\pL.{3,}")
    return same


def _text(column: pa.ChunkedArray, rows: np.ndarray) -> pa.Array:
    if not len(rows):
        return pa.array([], pa.large_string())
    return Cells("", (column if len(rows) == len(column) else column.take(rows)).combine_chunks(), str).text


def _summaries(table: Table, last_rows: np.ndarray) -> list[int]:
    """The rows labelled Total or Average near the end, and a closing block of statistics such as Min and Max."""
    rows = last_rows.tolist()
    sure = [row for row in rows if _is_labelled(table, row, _SUMMARY)]
    block = list(takewhile(lambda row: row in sure or _is_labelled(table, row, _STATISTIC), reversed(rows)))
    doubtful = [row for row in block if row not in sure]
    is_block = len(doubtful) > 1 or (bool(block) and block[-1] in sure)
    return [*(row for row in sure if row in rows[-4:]), *(block if is_block else ())]


def _is_labelled(table: Table, row: int, labels: re.Pattern[str]) -> bool:
    if any(_DATE_OR_KEY.match(str(column[row].as_py())) for column in table.data.columns):
        return False  # A ticket may be titled "Average".
    for column in table.data.columns:
        if label := str(column[row].as_py() or "").strip():
            if labels.fullmatch(fold(label)):
                # A label that other rows share is a category, such as Total beside Male and Female.
                return bool(pc.sum(pc.equal(column, column[row])).as_py() == 1)
            if not starts_with_number(label):
                return False
    return False


def _is_labelled_sum(table: Table, row: int, rows: np.ndarray) -> bool:
    """Whether the row's first cell calls it a total, and one of its numbers is the sum of the other rows'."""
    label = next(filter(None, (str(column[row].as_py() or "").strip() for column in table.data.columns)), "")
    for column in table.data.columns if _MAY_BE_SUM.fullmatch(fold(label)) else ():
        with suppress(InputError):
            values = read_amounts(Cells("", column.combine_chunks(), str), table.notation).lower
            others = values[rows[rows != row]]
            if np.count_nonzero(others > 0) > 2 and np.isclose(values[row], np.nansum(others), rtol=1e-3):
                return True
    return False


def _continues(table: Table, row: int) -> bool:
    """Whether the row shares a cell with the one above, as the category Total does with Male and Female."""
    return any(column[row].as_py() and column[row] == column[row - 1] for column in table.data.columns)


def _subtotals(table: Table) -> Iterator[int]:
    """Rows marked Subtotal, "Bug Total" below the rows of Bug, and "Total for Ann" where it sums the rows above."""
    opening = f"(?i)^(?:{_SUM_WORDS})(?: |:|$)"
    for column in table.data.columns[:3]:
        if pa.types.is_large_string(column.type):
            ends = (pc.ends_with(column, end) for end in ("tal", "TAL", "nis", "NIS", "mme", "MME"))
            may_be = reduce(pc.or_, ends, pc.match_substring_regex(column, opening))
            rows = np.flatnonzero(may_be.fill_null(False).to_numpy())
            rows = rows[matches(_text(column, rows), f"{opening}|(?:{_SUBTOTAL}| (?:total|ergebnis))$")]
            for before, row in pairwise([-1, *rows.tolist()]):
                label, above = (fold(column[index].as_py()) for index in (row, row - 1))
                if re.fullmatch(_SUBTOTAL, label) or label.rpartition(" ")[0] == above:
                    yield row
                elif len(rows) <= _MOST_SUBTOTALS and not (label == "total" and _continues(table, row)):
                    section = np.arange(row - before)
                    if _is_labelled_sum(table.take(section + before + 1), section[-1], section):
                        yield row
