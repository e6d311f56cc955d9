from dataclasses import fields

import pytest

from baserate.sources.readers.columns import Columns
from baserate.sources.readers.tables import parse_table
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation


@pytest.fixture(scope="session")
def read():
    """Parses text or bytes as one file, with the options of `Columns` and `Notation`."""

    def parse(*contents, **options):
        notation = {field.name: options.pop(field.name) for field in fields(Notation) if field.name in options}
        documents = [
            Document(f"file{number}", content.encode() if isinstance(content, str) else content)
            for number, content in enumerate(contents, 1)
        ]
        return parse_table(documents, Columns(**options), Notation(**notation))

    return parse


@pytest.fixture(scope="session")
def lower(read):
    return lambda *contents, **options: read(*contents, **options).observations.lower.tolist()
