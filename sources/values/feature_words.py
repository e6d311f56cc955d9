"""What the text of a cell means as a feature. A table's cells and a typed question are both read by these rules."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.features import NO_LABEL, LabelLists, Labels
from baserate.priors.models.features.terms import Term, label_key
from baserate.sources.values.cells import flag_in, fold, is_gap, tidy
from baserate.sources.values.column_names import unit_in_name
from baserate.sources.values.units import seconds_in

START_HOUR, START_WEEKDAY = "start_hour", "start_weekday"
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
YES, NO = "yes", "no"

_SEPARATORS = re.compile(r"[,;|\n]")
_NAME_KEYS = ("name", "title", "value", "login", "key", "id")


def label_of(word: str) -> str:
    """Empty for a gap."""
    return "" if is_gap(word) else tidy(word)


def flag_of(word: str) -> str:
    """YES or NO; any other word as it is."""
    return {1.0: YES, 0.0: NO}.get(flag_in(word)) or label_of(word)


def are_flags(labels: Iterable[str]) -> bool:
    """Whether these are at most two ways of saying yes and no."""
    spellings = {fold(label) for label in labels if label}
    flags = set(map(flag_of, spellings))
    return flags <= {YES, NO} and 0 < len(spellings) <= 2 * len(flags)


def label_for(term: Term, word: str) -> str:
    """A question's word as the rows that were learned from would have had it."""
    if term.levels and set(term.levels) <= {YES, NO}:
        # A column of ticks says no by an empty cell.
        return "" if flag_of(word) == NO and NO not in term.levels else flag_of(word)
    if term.name == START_WEEKDAY and len(word) > 1:
        return next((day for day in WEEKDAYS if day.casefold().startswith(fold(word))), label_of(word))
    return label_of(word)


def labels_in(word: str) -> list[str]:
    """The labels of a list, written as in JSON or Python, or with , ; or | between them."""
    if word.startswith("[") and word.endswith("]"):
        with suppress(ValueError, RecursionError):
            return [label for part in json.loads(word) if (label := name_in(part))]
        word = re.sub(r"['\"]\s*,?\s*['\"]", ",", word[1:-1]).strip("'\"")
    return [label for part in _SEPARATORS.split(word) if (label := label_of(part))]


def name_in(part: object) -> str:
    """The label of one part of a list. A tracker's API gives an object for each."""
    if isinstance(part, dict):
        part = next((part[key] for key in (*_NAME_KEYS, *part) if key in part), None)
    return "" if part is None else label_of(str(part))


def are_lists(words: Sequence[str]) -> bool:
    """Whether these different cells are lists that share their labels, unlike sentences or "Smith, Jo"."""
    filled = [word for word in words if label_of(word)]
    if filled and all(word.startswith("[") and word.endswith("]") for word in filled):
        return True
    several = [labels_in(word) for word in filled if _SEPARATORS.search(word)]
    counts = Counter(label for labels in several for label in labels)
    recurring = sum(count for label, count in counts.items() if count > 1)
    alone = sum(counts[word] for word in filled)
    return bool(counts) and (
        4 * alone >= counts.total() or (recurring > 0.8 * counts.total() and len(counts) < len(several))
    )


def unit_of_feature(name: str, unit: str) -> str:
    """What a length of time in this column is converted to, given the unit of the totals."""
    return unit_in_name(name) or (unit if seconds_in(unit) else "seconds")


def middle_of(lower: Floats, upper: Floats) -> Floats:
    """One number for a range such as 3-5 or 10+; NaN for an infinite one."""
    numbers = np.where(np.isfinite(upper), lower / 2 + upper / 2, lower)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def as_labels(words: Sequence[str], codes: Ints) -> Labels:
    """Row i has `words[codes[i]]`, which is empty for a gap. Spellings of one label become the commonest of them."""
    counts: Counter[str] = Counter()
    for word, count in zip(words, np.bincount(codes, minlength=len(words)).tolist(), strict=True):
        counts[word] += count
    spelling: dict[str, str] = {}
    for word in sorted(filter(None, +counts), key=lambda word: (-counts[word], word)):
        spelling.setdefault(label_key(word), word)
    names = sorted(spelling.values())
    code_of = {label_key(name): code for code, name in enumerate(names)}
    recoded = [code_of.get(label_key(word), NO_LABEL) if word else NO_LABEL for word in words]
    return Labels(np.array(recoded, np.intp)[codes], tuple(names))


def as_lists(labels: Labels, owners: Ints, rows: int) -> LabelLists:
    """Row `owners[i]` has the i-th of the labels. A label counts once in a row."""
    size = max(len(labels.names), 1)
    owners, codes = np.divmod(np.unique((owners * size + labels.codes)[labels.codes != NO_LABEL]), size)
    return LabelLists(np.searchsorted(owners, np.arange(rows + 1)), codes, labels.names)


def lists_of(lists: Sequence[Sequence[str]]) -> LabelLists:
    words = [label for labels in lists for label in labels]
    owners = np.repeat(np.arange(len(lists)), [len(labels) for labels in lists])
    return as_lists(as_labels(words, np.arange(len(words))), owners, len(lists))
