"""A prediction function as one SQL expression, which needs no table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np
from sqlglot import Dialect, exp
from sqlglot.dialects import DIALECT_MODULE_NAMES

from baserate.flows.export.pieces import corners, total_at_zero
from baserate.priors.errors import InputError, unknown_name
from baserate.priors.models.model import Model

_JUMP = 1e-9
"""Corners closer than this in log t are the two sides of a jump."""
# sqlglot lists the reserved words of only some databases, and theirs cover those of the others.
_LISTING_RESERVED_WORDS = ("mysql", "redshift", "bigquery", "duckdb")
_USUAL_NAMES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}


def to_sql(
    model: Model,
    column: str = "t",
    quantile: float = 0.5,
    sampling: str | None = None,
    *,
    by: str | Sequence[str] = (),
    groups: Mapping[str, Model] | None = None,
    dialect: str = "",
) -> str:
    """A quantile of the total as a CASE expression, which is NULL where there is no finite answer.

    Args:
        model: From `Prior.model` or `parse_spec`.
        column: Holds the amount so far.
        quantile: Of the total.
        sampling: By default, the model's own rule.
        by: The column, or the crossed columns, that choose each row's model from `groups`.
        groups: A model for each group. `model` serves the rows of any other.
        dialect: One of sqlglot's, such as "sqlite", "mysql" or "bigquery". By default, standard SQL.

    >>> from baserate.priors import parse_spec
    >>> to_sql(parse_spec("gott"), "left", dialect="mysql").splitlines()[1]
    '  WHEN `left` <= 0 THEN NULL'
    """
    language = _dialect(dialect)
    t = _identifier(column, language)

    def function(chosen: Model, indent: str) -> str:
        arms = _arms(chosen, t, quantile, sampling or model.sampling)
        return _case("CASE", [(_written(test, language), _written(total, language)) for test, total in arms], indent)

    if not groups:
        return function(model, "")
    text_type = "text" if dialect else "varchar"  # The standard has no TEXT.
    columns = [_identifier(name, language) for name in ([by] if isinstance(by, str) else by)]
    arms = [(_written(_text(name), language), function(chosen, "  ")) for name, chosen in groups.items()]
    return _case(f"CASE {_written(_label(columns, text_type), language)}", [*arms, ("", function(model, "  "))], "")


def _case(opening: str, arms: Sequence[tuple[str, str]], indent: str) -> str:
    """An arm on each line, where sqlglot would give each several. One with no test is the ELSE."""
    lines = [f"  WHEN {test} THEN {result}" if test else f"  ELSE {result}" for test, result in arms]
    return f"\n{indent}".join([opening, *lines, "END"])


def _arms(model: Model, t: exp.Column, quantile: float, sampling: str) -> Iterator[tuple[exp.Expr | None, exp.Expr]]:
    starts, totals = corners(model, quantile, sampling)
    if not len(starts):
        yield t.is_(exp.null()).not_(), t * exp.null()
        return
    yield t <= 0 if total_at_zero(model, quantile, sampling) is None else t < 0, exp.null()
    yield t <= _number(starts[0], 14), _number(totals[0])
    widths = np.diff(np.log(starts))
    pieces = np.flatnonzero(widths > _JUMP)
    # A piece reaches across the jump that follows it, so that a t exactly on a heap of totals is safely inside.
    for piece, end in zip(pieces, [*starts[pieces[1:]], starts[-1]], strict=False):
        power = np.log(totals[piece + 1] / totals[piece]) / widths[piece]
        growth = exp.Pow(this=t * _number(1 / starts[piece], 14), expression=_number(power))
        yield t <= _number(end, 14), exp.Mul(this=_number(totals[piece]), expression=growth)
    if not model.endless:
        yield None, t * _number(totals[-1] / starts[-1])


def _label(columns: Sequence[exp.Column], text_type: str) -> exp.Expr:
    """A row's group, spelled as the reader spells it."""
    from baserate.sources.values.cells import BLANK_GROUP

    trimmed = (exp.Trim(this=exp.cast(column, text_type)) for column in columns)
    labels = [exp.func("coalesce", exp.func("nullif", text, _text("")), _text(BLANK_GROUP)) for text in trimmed]
    return _joined([piece for label in labels for piece in (_text(" / "), label)][1:])


def _dialect(name: str) -> Dialect:
    known = _USUAL_NAMES.get(name.casefold(), name.casefold())
    if known and known not in DIALECT_MODULE_NAMES:
        raise unknown_name("SQL dialect", name, sorted(DIALECT_MODULE_NAMES))
    return Dialect.get_or_raise(known)


def _written(expression: exp.Expr | None, language: Dialect) -> str:
    return "" if expression is None else language.generate(expression)


def _number(value: float, digits: int = 8) -> exp.Expr:
    """With an exponent, which makes it a float: as a decimal, its product with an integer overflows in DuckDB."""
    text = f"{value:.{digits}g}"
    return exp.Literal.number(text if "e" in text else f"{text}e0")


def _identifier(name: str, language: Dialect) -> exp.Column:
    """Bare where it can be, since many databases take the letter case of a quoted name literally."""
    if not name or "\\" in name or not name.isprintable():
        raise InputError(f"{name!r} cannot be a column's name in SQL. Give the column a plain alias, and use that.")
    is_word = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)
    reserved = (Dialect.get_or_raise(other).generator_class.RESERVED_KEYWORDS for other in _LISTING_RESERVED_WORDS)
    return exp.column(name, quoted=not is_word or any(name.lower() in words for words in reserved))


def _text(text: str) -> exp.Expr:
    """A backslash would escape the closing quote in some databases, so it goes by number, like control characters."""
    pieces = [
        exp.Chr(expressions=[exp.Literal.number(ord(piece))]) if number % 2 else exp.Literal.string(piece)
        for number, piece in enumerate(re.split(r"([\\\x00-\x1f\x7f])", text))
    ]
    return _joined(pieces)


def _joined(pieces: Sequence[exp.Expr]) -> exp.Expr:
    return reduce(lambda first, second: exp.DPipe(this=first, expression=second), pieces)
