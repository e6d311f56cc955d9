"""One column's cells, and the readings that need no grammar: emptiness, flags and labels."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.groups import Groups
from baserate.priors.errors import InputError
from baserate.sources.values.units import DAY, YEAR

MOST_GROUPS = 100_000
BLANK_GROUP = "(blank)"

_NO_VALUE = r"na n/a n.a. #n/a #nv k.a. nan nat <na> null none nil \n - -- – — ? . unknown (blank) (null) <null>"
_NO_VALUE += " [null] <nil> (none) (empty) undefined"
_MISSING = ("", *_NO_VALUE.split())
_TRUE = "1 1.0 true t yes y x ✓ ✔ ✅ wahr ja vrai oui verdadero sí si sim vero waar"
_TRUE += " done finished complete completed closed resolved ended event dead died"
_FALSE = "0 0.0 false f no n ✗ ❌ falsch nein faux non falso não onwaar nee censored alive"
RUNNING: tuple[str, ...] = ("open", "running", "ongoing", "active", "pending", "queued", "waiting", "unresolved")
RUNNING += ("present", "current", "infinity")
RUNNING += ("in progress", "in_progress", "still open", "still running", "triggered", "acknowledged", "incumbent")
_FLAGS = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys([*_FALSE.split(), *RUNNING], 0.0)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_INVISIBLE = dict.fromkeys(map(ord, "\x00\u200b\u200e\u200f\ufeff"))


def tidy(text: str) -> str:
    """The text in Unicode's usual form, with single spaces and no invisible characters."""
    return " ".join(unicodedata.normalize("NFKC", _COLOUR_CODE.sub("", text)).translate(_INVISIBLE).split())


def fold(text: str) -> str:
    """The text tidied and in lower case, for comparing names and values."""
    return tidy(text).casefold()


def is_gap(word: str) -> bool:
    return fold(word) in _MISSING


def flag_in(word: str) -> float:
    """1, 0, or NaN for a word that means neither."""
    return _FLAGS.get(fold(word).rstrip("."), np.nan)


def starts_with_number(text: str) -> bool:
    return bool(re.match(r"[-+$€£]?\.?\d", text))


def means_unfinished(name: str) -> bool:
    """Whether a flag with this name, such as right_censored or isOpen, is true for rows that have not finished."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
    running = "|".join(word for word in RUNNING if word not in ("present", "current"))
    unfinished = rf"\b(?:right)?(?:cens(?:or(?:ed|ing)?)?|cnsr|zensiert)\b|^(?:is )?(?:present|current)$|\b(?:{running}"
    unfinished += r"|alive|survived|unfinished|incomplete|retained|building|executing|outstanding|living|surviving"
    unfinished += r"|suspended|in service|lost to follow ?up|ltfu)(?: flag| ind| indicator| yn)?$"
    if re.search(r"\b(?:not|non|no)\b", words):
        return bool(re.search(r"\b(?:done|finished|completed?|closed|resolved|ended|event|dead)$", words))
    return bool(re.search(unfinished, words))


def to_numpy(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def matches(text: pa.Array, pattern: str) -> Bools:
    return to_numpy(pc.match_substring_regex(text, pattern))


def distinct(text: pa.Array) -> tuple[list[str], Ints]:
    """The different values, and which of them each cell has: Python then sees each spelling only once."""
    encoded = text.dictionary_encode()
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of a table, with the means to say where a cell is."""

    name: str
    array: pa.Array
    """Text, or typed values where the file has types."""
    locate: Callable[[int], str]
    separators: np.ndarray | None = None
    """Of each cell's file, where the files differ in that and so perhaps in their decimal mark."""
    categories: pa.DictionaryArray | None = None
    """The same cells, where the file holds them as categories."""

    def __len__(self) -> int:
        return len(self.array)

    @property
    def is_typed(self) -> bool:
        """Numbers, flags, times or durations, as opposed to text."""
        return self.is_numeric or pa.types.is_temporal(self.array.type) or pa.types.is_boolean(self.array.type)

    @property
    def is_numeric(self) -> bool:
        kind = self.array.type
        return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))

    def floats(self) -> Floats:
        """Of a numeric column; NaN where it is null."""
        return to_numpy(self.array.cast(pa.float64(), safe=False))

    def seconds(self) -> Floats | None:
        """Of a column of durations or times of day, with NaN where it is null; None for any other column."""
        if pa.types.is_interval(kind := self.array.type):
            spans = (span or (np.nan,) * 3 for span in self.array.to_pylist())
            return np.array([months * YEAR / 12 + days * DAY + nanos / 1e9 for months, days, nanos in spans])
        if not (pa.types.is_duration(kind) or pa.types.is_time(kind)):
            return None
        counts = self.array.view(pa.int64() if kind.bit_width == 64 else pa.int32())
        return to_numpy(counts) / 1000 ** ["s", "ms", "us", "ns"].index(kind.unit)

    @cached_property
    def text(self) -> pa.Array:
        if pa.types.is_duration(self.array.type) or pa.types.is_interval(self.array.type):
            # Arrow would write a bare count of its ticks.
            seconds = pa.array(self.seconds(), from_pandas=True).cast(pa.large_string())
            return pc.replace_substring_regex(seconds, "$", "s").fill_null("")
        try:
            text = self.array.cast(pa.large_string()).fill_null("")
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise InputError(f"The column {self.name!r} holds {self.array.type}. Choose a plain column.") from None
        trimmed = pc.utf8_trim_whitespace(text)
        return text if trimmed.equals(text) else trimmed  # Keeps no needless copy.

    @cached_property
    def missing(self) -> Bools:
        """Empty, or a word for that such as N/A."""
        return to_numpy(self.array.is_null(nan_is_null=True)) if self.is_typed else self.among(_MISSING)

    @cached_property
    def spellings(self) -> tuple[list[str], Ints]:
        """The different cells as text, and which of them each row has. Only the different ones are made text."""
        if self.categories is None and not (self.is_typed or pa.types.is_large_string(self.array.type)):
            return distinct(self.text)
        encoded = self.array.dictionary_encode() if self.categories is None else self.categories
        words = Cells(self.name, encoded.dictionary, self.locate).text.to_pylist()
        if not encoded.null_count:
            return words, to_numpy(encoded.indices).astype(np.intp)
        return [*words, ""], to_numpy(encoded.indices.cast(pa.int64()).fill_null(len(words))).astype(np.intp)

    @cached_property
    def sample(self) -> Cells:
        """Up to a thousand filled cells, evenly spaced."""
        rows = np.flatnonzero(~self.missing)
        return Cells(self.name, self.array.take(rows[:: len(rows) // 1000 + 1]), self.locate)

    def only(self, rows: Bools) -> Cells:
        """With the other cells empty."""
        return Cells(self.name, pc.if_else(rows, self.array, None), self.locate, self.separators)

    def among(self, words: Collection[str]) -> Bools:
        """Which cells are one of these lower-case words."""
        found = np.zeros(len(self), dtype=bool)
        if not self.is_typed:
            # Changing case is slow, and most cells are too long to match.
            short = to_numpy(pc.binary_length(self.text)) <= max(len(word.encode()) for word in words)
            lowered = pc.utf8_lower(self.text.filter(short))
            found[short] = to_numpy(pc.is_in(lowered, pa.array(words, pa.large_string())))
        return found

    def cite(self, row: int) -> str:
        """A cell and its place, for a message."""
        text = Cells(self.name, self.array.slice(row, 1), self.locate).text[0].as_py()
        return f"{text[:60]!r} in {self.name!r} ({self.locate(row)})"

    def names_states(self) -> bool:
        """Whether the cells are words such as "open" and "closed", whose sense the column's name cannot turn round."""
        return any(fold(word) in ("censored", "alive", "dead", "closed", *RUNNING) for word in self.spellings[0])

    def flags(self) -> Floats:
        """1, 0, or NaN for a cell that is neither."""
        words, codes = self.spellings
        flags = np.array([flag_in(word) for word in words])
        if not (flags == 0).any():
            # A column of ticks says no by an empty cell.
            flags[[not word for word in words]] = 0
        return flags[codes]

    def labels(self) -> tuple[list[str], Ints]:
        """The different labels, and which of them each cell has."""
        words, codes = self.spellings
        empty = ("", "nan") if self.is_numeric else ("",)
        return [BLANK_GROUP if label in empty else label for label in map(tidy, words)], codes


def group_labels(labels: list[str], codes: Ints, counts: Ints | None = None) -> tuple[Groups, list[str]]:
    """Labels that differ only in case or a final period are one group, under the commonest spelling; with a note."""
    counts = np.bincount(codes, minlength=len(labels)) if counts is None else counts
    used = sorted(np.flatnonzero(counts).tolist(), key=lambda index: (-counts[index], labels[index]))
    if len(used) > MOST_GROUPS:
        raise InputError(
            f"There are {len(used):,} groups, and the limit is {MOST_GROUPS:,}. "
            "Choose a --by column with fewer values, or keep some with --where."
        )
    spelling: dict[str, str] = {}
    chosen = [spelling.setdefault(labels[index].casefold().removesuffix("."), labels[index]) for index in used]
    names = sorted(spelling.values())
    position = {name: code for code, name in enumerate(names)}
    recode = np.zeros(len(labels), dtype=np.intp)
    recode[used] = [position[name] for name in chosen]
    merged = [
        f"{labels[index]!r} with {name!r}" for index, name in zip(used, chosen, strict=True) if labels[index] != name
    ]
    notes = [f"Spellings of one group were joined, such as {merged[0]}."] if merged else []
    return Groups(recode[codes], tuple(names)), notes
