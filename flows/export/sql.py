"""A prediction function as one SQL expression, which needs no table and no function but POWER."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from baserate.flows.export.pieces import corners, total_at_zero
from baserate.priors import InputError
from baserate.priors.models.model import Model

_JUMP = 1e-9
"""Corners closer than this in log t are the two sides of a jump."""
# Words that are plausible as column names and that databases reserve.
_RESERVED = re.compile(
    "all|case|cast|check|column|current.*|default|desc|end|false|from|group|in|index|interval|key|limit|null|offset|on|"
    "open|order|range|rows?|select|set|start|table|to|true|union|user|values|when|where|window",
    re.IGNORECASE,
)


def to_sql(
    model: Model,
    column: str = "t",
    quantile: float = 0.5,
    sampling: str = "survival",
    *,
    by: str = "",
    groups: Mapping[str, Model] | None = None,
) -> str:
    """A quantile of the total, from the amount so far in `column`. It is NULL where there is no finite answer.

    With `groups`, the column `by` chooses each row's model, and `model` serves the rows of any other group.
    """
    t = _identifier(column)

    def function(chosen: Model, indent: str) -> str:
        return f"\n{indent}".join(["CASE", *(f"  {arm}" for arm in _arms(chosen, t, quantile, sampling)), "END"])

    if not groups:
        return function(model, "")
    from baserate.sources.values.cells import BLANK_GROUP

    arms = [f"  WHEN {_text(name)} THEN {function(chosen, '  ')}" for name, chosen in groups.items()]
    label = f"COALESCE(NULLIF(TRIM(CAST({_identifier(by)} AS VARCHAR)), ''), {_text(BLANK_GROUP)})"
    return "\n".join([f"CASE {label}", *arms, f"  ELSE {function(model, '  ')}", "END"])


def _arms(model: Model, t: str, quantile: float, sampling: str) -> Iterator[str]:
    starts, totals = corners(model, quantile, sampling)
    if not len(starts):
        yield f"WHEN {t} IS NOT NULL THEN CAST(NULL AS REAL)"
        return
    yield f"WHEN {t} {'<=' if total_at_zero(model, quantile, sampling) is None else '<'} 0 THEN NULL"
    yield f"WHEN {t} <= {_number(starts[0], 14)} THEN {_number(totals[0])}"
    widths = np.diff(np.log(starts))
    pieces = np.flatnonzero(widths > _JUMP)
    # A piece reaches across the jump that follows it, so that a t exactly on a heap of totals is safely inside.
    for piece, end in zip(pieces, [*starts[pieces[1:]], starts[-1]], strict=False):
        power = np.log(totals[piece + 1] / totals[piece]) / widths[piece]
        formula = f"{_number(totals[piece])} * POWER({t} / {_number(starts[piece], 14)}, {_number(power)})"
        yield f"WHEN {t} <= {_number(end, 14)} THEN {formula}"
    if not model.endless:
        yield f"ELSE {t} * {_number(totals[-1] / starts[-1])}"


def _number(value: float, digits: int = 8) -> str:
    """With a point or an exponent, so that no database divides as integers."""
    return repr(float(f"{value:.{digits}g}"))


def _identifier(name: str) -> str:
    """Bare where it can be, since databases differ on quotes and on the letter case of quoted names."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and not _RESERVED.fullmatch(name):
        return name
    if not name or "\\" in name or not name.isprintable():
        raise InputError(f"{name!r} cannot be a column's name in SQL. Give the column a plain alias, and use that.")
    return '"' + name.replace('"', '""') + '"'


def _text(text: str) -> str:
    """A backslash would escape the closing quote in some databases, so it goes by number, like control characters."""
    quoted = text.replace("'", "''")
    return "'" + "".join(c if c.isprintable() and c != "\\" else f"' || CHR({ord(c)}) || '" for c in quoted) + "'"
