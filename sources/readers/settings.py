"""A table's options as a catalogue entry holds them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from baserate.sources.readers.columns import EACH, Columns
from baserate.sources.readers.history import without_history
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation


def fingerprint(documents: Sequence[Document]) -> str:
    """The SHA-256 of the bytes, which ties `as_of` to the export that it was given for."""
    digest = hashlib.sha256()
    for document in without_history(documents):
        digest.update(document.content)
    return digest.hexdigest()


def options_in(settings: Mapping[str, Any]) -> tuple[Columns, Notation]:
    def given(kind: type) -> dict[str, Any]:
        return {option.name: settings[option.name] for option in fields(kind) if option.name in settings}

    return replace(Columns(resolution=None), **given(Columns)), Notation(**given(Notation))


def options_for(settings: Mapping[str, Any], documents: Sequence[Document]) -> tuple[Columns, Notation, list[str]]:
    """The options that hold for these bytes, with a note on any that does not."""
    columns, notation = options_in(settings)
    meant_for = settings.get("as_of_sha256")
    if columns.as_of not in ("", EACH) and meant_for and meant_for != fingerprint(documents):
        note = f"The file has changed since --as-of {columns.as_of} was given, so that time no longer holds."
        return replace(columns, as_of=""), notation, [note]
    return columns, notation, []
