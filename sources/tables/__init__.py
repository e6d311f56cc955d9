"""Any table, as people save it: bytes to cells, cells to values, values to observations."""

from baserate.sources.columns import Columns, Spelling
from baserate.sources.tables.formats import open_table
from baserate.sources.tables.reading import OpenRows, open_rows, parse_table, read_observations
from baserate.sources.tables.table import Table

__all__ = ["Columns", "OpenRows", "Spelling", "Table", "open_rows", "open_table", "parse_table", "read_observations"]
