"""The features that a question gives: typed after --with, or in the columns of a table."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from baserate.priors.data.features import Feature, LabelLists, Labels
from baserate.priors.errors import InputError, unknown_name
from baserate.priors.models.features.terms import LIST, NUMBER, Term
from baserate.priors.models.prior import Prior
from baserate.sources.readers.settings import options_in
from baserate.sources.values import feature_words as words_of
from baserate.sources.values.column_names import unit_in_name
from baserate.sources.values.table import matching_names
from baserate.sources.values.units import parse_amount, read_amount

NOT_SERVED = "The features did not improve forecasts of held-out rows, so they are not used."
_TIME_OF_DAY = re.compile(r"(\d\d?)(?:[:.h]\d\d?){0,2} ?(?:h|([ap])\.?m\.?)?")
_FAR_OUTSIDE = 3


def typed_features(prior: Prior | None, pairs: Sequence[str]) -> tuple[dict[str, Feature], list[str]]:
    """The features of one item, from texts like "Priority=High", and notes for the user."""
    if not pairs:
        return {}, []
    columns = options_in(prior.settings if prior else {})[0]
    served = {term.name: term for term in prior.features.given_terms} if prior and prior.features else {}
    if not (names := list(served or columns.feature_names)):
        raise InputError("This prior has no features. Add it again with --features, or leave --with out.")
    typed: dict[str, list[str]] = {}
    for pair in pairs:
        name, has_value, word = pair.partition("=")
        if not has_value:
            raise InputError(f"--with takes a feature and its value, like --with {names[0]}=VALUE, not {pair!r}.")
        if not (found := matching_names(names, name)):
            if matching_names(columns.by, name):
                raise InputError(f"{name!r} is this prior's group. Give it as --group {word!r}.")
            raise unknown_name("feature", name, names)
        if any(matching_names(names, other) for other in re.findall(r"[,;]\s*([^,;=]+)=", word)):
            raise InputError(f"{pair!r} names several features. Give each its own --with.")
        typed.setdefault(found[0], []).append(word.strip())
    if not served:
        return {}, [NOT_SERVED]
    assert prior
    features = {name: _read(served[name], words, prior.unit) for name, words in typed.items()}
    return features, list(unseen_labels(list(served.values()), features))


def _read(term: Term, words: Sequence[str], unit: str) -> Feature:
    if term.kind == LIST:
        parts = ([word] if term.knows(word) else words_of.labels_in(word) for word in words)
        return words_of.lists_of([[label for labels in parts for label in labels]])
    if len(words) > 1:
        raise InputError(f"--with gives {term.name} more than once. Keep one value.")
    if term.kind != NUMBER:
        return words_of.as_labels([words_of.label_for(term, words[0])], np.zeros(1, np.intp))
    if not words_of.label_of(words[0]):
        return np.full(1, np.nan)
    return np.full(1, hour_in(words[0]) if term.name == words_of.START_HOUR else _number(term, words[0], unit))


def hour_in(word: str) -> float:
    found = _TIME_OF_DAY.fullmatch(word.casefold())
    if not found or int(found[1]) > (12 if found[2] else 23):
        raise InputError(f"{word!r} is no time of day. Give start_hour like 14, 14:30 or 2pm.")
    return float(int(found[1]) % 12 + 12 * (found[2] == "p") if found[2] else found[1])


def _number(term: Term, word: str, unit: str) -> float:
    unit = words_of.unit_of_feature(term.name, unit)
    try:
        number = parse_amount(word, unit)
    except InputError as error:
        raise InputError(f"The feature {term.name!r} is a number. {error}") from None
    # Jira gives estimates as plain seconds, whatever the unit of the totals.
    seen, amount = term.bends[term.bends > 0], read_amount(word, unit)
    is_guessed = amount and amount.is_time and amount.value and not unit_in_name(term.name)
    if is_guessed and len(seen) and not seen[0] / _FAR_OUTSIDE <= number <= seen[-1] * _FAR_OUTSIDE:
        raise InputError(
            f"{word!r} is {number:g} in {unit}, but {term.name!r} ran from {seen[0]:g} to {seen[-1]:g}, perhaps in "
            "another unit. Give a plain number, as in that column."
        )
    return number


def unseen_labels(terms: Sequence[Term], features: Mapping[str, Feature]) -> Iterator[str]:
    """A note for each feature with labels that were not among the rows learned from."""
    for term in terms:
        feature = features.get(term.name)
        names = feature.names if isinstance(feature, Labels | LabelLists) and term.levels else ()
        if new := [name for name in names if not term.knows(name)]:
            yield (
                f"{term.name} was never {', '.join(map(repr, new[:3]))}{' and others' * (len(new) > 3)}, so that "
                f"counts as a new label with no effect of its own. The commonest are: {', '.join(term.levels[:5])}."
            )
