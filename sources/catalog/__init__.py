"""The user's own sources: a TOML file with one table for each."""

from baserate.sources.catalog.entries import source_from_settings
from baserate.sources.catalog.file import load_sources

__all__ = ["load_sources", "source_from_settings"]
