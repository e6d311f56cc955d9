"""Where a prior came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Provenance:
    """Empty for a prior built in memory."""

    name: str = ""
    version: str = ""
    origin: str = ""
    """`source`, `baseline` (the packaged tally), `python` (saved from memory) or `subjective` (from guesses)."""
    source_url: str = ""
    licence: str = ""
    citation: str = ""
    population: str = ""
    """Who or what was counted, and the limits of that."""
    data_as_of: str = ""
    published_at: str = ""
    """ISO 8601, in UTC."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many rows were left out, by reason."""
    notes: tuple[str, ...] = ()
