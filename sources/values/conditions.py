"""The grammar of --where. A condition is parsed into plain records and never reaches Python's evaluator."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from baserate.priors.errors import InputError

_DEEPEST = 50
_TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*"|[‘“][^’”]*[’”])|(?P<name>`[^`]+`)"""
    r"""|(?P<sign>[=!<>]=|<>|&&?|\|\|?|[=<>(),\[\]])|(?P<word>[^\s'"`=!<>(),\[\]&|]+))"""
)
_SYNONYMS = {"=": "==", "<>": "!=", "&": "and", "&&": "and", "|": "or", "||": "or", "[": "(", "]": ")"}
_KEYWORDS = {"and", "or", "not", "in", "is", "contains"}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


class Token(NamedTuple):
    kind: str
    """text (quoted), name (in backticks), word (bare) or sign (an operator or a keyword)."""
    text: str


@dataclass(frozen=True)
class Test:
    """The operator is a comparison, "in", "contains", "empty" or "flag"."""

    column: str
    operator: str
    values: tuple[Token, ...] = ()

    def columns(self) -> list[str]:
        return [self.column, *(value.text for value in self.values if value.kind == "name")]


@dataclass(frozen=True)
class Combination:
    """The operator is "and", "or" or "not"."""

    operator: str
    parts: tuple[Condition, ...]

    def columns(self) -> list[str]:
        return [name for part in self.parts for name in part.columns()]


Condition = Test | Combination


def parse_condition(text: str) -> Condition:
    parser = _Parser(text)
    condition = parser.either()
    if parser.tokens:
        raise parser.expected("'and', 'or' or the end")
    return condition


def parse_flag(text: str) -> Condition:
    """A condition, or else the name of a column of flags, whatever characters it has."""
    try:
        return parse_condition(text)
    except InputError:
        return Test(text, "flag")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.depth = text, 0
        self.tokens = self._split(text.rstrip())[::-1]

    def either(self) -> Condition:
        return self._joined("or", lambda: self._joined("and", self._term))

    def expected(self, what: str) -> InputError:
        return self._error(f"expected {what} " + (f"at {self.tokens[-1].text!r}" if self.tokens else "at the end"))

    def _error(self, fault: str) -> InputError:
        return InputError(
            f"Cannot read the condition {self.text[:200]!r}: {fault}. "
            "Write it like \"Status != 'Cancelled' and `Size (MB)` > 5\"."
        )

    def _split(self, text: str) -> list[Token]:
        tokens, position = [], 0
        while position < len(text):
            if not (found := _TOKEN.match(text, position)):
                raise self._error(f"a quote is not closed, or a sign is unknown, at {text[position:].strip()[:20]!r}")
            kind, position = str(found.lastgroup), found.end()
            word = found[kind]
            if kind in ("text", "name"):
                tokens.append(Token(kind, word[1:-1].replace(word[0] * 2, word[0])))
            elif kind == "sign" or word.lower() in _KEYWORDS:
                tokens.append(Token("sign", _SYNONYMS.get(word, word.lower())))
            else:
                tokens.append(Token(kind, word))
        return tokens

    def _take(self, *signs: str) -> str:
        found = self.tokens and self.tokens[-1].kind == "sign" and self.tokens[-1].text in signs
        return self.tokens.pop().text if found else ""

    def _need(self, sign: str) -> None:
        if not self._take(sign):
            raise self.expected(repr(sign))

    def _joined(self, operator: str, part: Callable[[], Condition]) -> Condition:
        parts = [part()]
        while self._take(operator):
            parts.append(part())
        return Combination(operator, tuple(parts)) if len(parts) > 1 else parts[0]

    def _term(self) -> Condition:
        if not (opening := self._take("not", "(")):
            return self._test(self._operand("a column").text)
        self.depth += 1
        if self.depth > _DEEPEST:
            raise self._error(f"it is nested more than {_DEEPEST} deep")
        if opening == "not":
            condition: Condition = Combination("not", (self._term(),))
        else:
            condition = self.either()
            self._need(")")
        self.depth -= 1
        return condition

    def _test(self, column: str) -> Condition:
        if comparison := self._take(*_COMPARISONS):
            operator = "in" if comparison in ("==", "!=") else comparison
            negated, test = comparison == "!=", Test(column, operator, (self._operand("a value"),))
        elif self._take("is"):
            negated, value = bool(self._take("not")), self._operand("'empty'")
            is_empty = value.kind == "word" and value.text.lower() in ("empty", "null", "blank", "missing", "none")
            test = Test(column, "empty") if is_empty else Test(column, "in", (value,))
        else:
            negated = bool(self._take("not"))
            if self._take("in"):
                test = Test(column, "in", self._list())
            elif self._take("contains"):
                test = Test(column, "contains", (self._operand("a text"),))
            elif negated:
                raise self.expected("'in' or 'contains'")
            else:
                test = Test(column, "flag")
        return Combination("not", (test,)) if negated else test

    def _list(self) -> tuple[Token, ...]:
        self._need("(")
        values = [self._operand("a value")]
        while self._take(","):
            values.append(self._operand("a value"))
        self._need(")")
        return tuple(values)

    def _operand(self, what: str) -> Token:
        if not self.tokens or self.tokens[-1].kind == "sign":
            raise self.expected(what)
        token = self.tokens.pop()
        while token.kind == "word" and self.tokens and self.tokens[-1].kind == "word":
            token = Token("word", f"{token.text} {self.tokens.pop().text}")
        return token
