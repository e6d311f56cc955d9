"""Versioned Parquet on disk or S3."""

from baserate.store.format import DamagedError, NewerFormatError, check_name
from baserate.store.store import Store

__all__ = ["DamagedError", "NewerFormatError", "Store", "check_name"]
