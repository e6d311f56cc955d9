from dataclasses import fields

import pytest

from baserate.sources.source import Document
from baserate.sources.tables import Columns, Spelling, parse_table


@pytest.fixture(scope="session")
def read():
    """Parses text or bytes as one file, with the options of `Columns` and `Spelling`."""

    def parse(*contents, **options):
        spelling = {field.name: options.pop(field.name) for field in fields(Spelling) if field.name in options}
        documents = [
            Document(f"file{number}", content.encode() if isinstance(content, str) else content)
            for number, content in enumerate(contents, 1)
        ]
        return parse_table(documents, Columns(**options), Spelling(**spelling))

    return parse


@pytest.fixture(scope="session")
def lower(read):
    return lambda *contents, **options: read(*contents, **options).observations.lower.tolist()
