"""Data goes to standard output, as a table or JSON; notes go to standard error."""

import json
import math
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import click

from baserate.flows.text import note, printable, readable, width_of

Row = Mapping[str, Any]


def say(text: str = "") -> None:
    click.echo(printable(text))


def print_rows(rows: Sequence[Row], as_json: bool, columns: Sequence[str] | None = None) -> None:
    """All columns as JSON, or the chosen `columns` as a table, less those that are empty throughout."""
    if as_json:
        click.echo(json.dumps([jsonable(row) for row in rows], indent=2, allow_nan=False))
    elif rows:
        shown = [_column(name, [row.get(name) for row in rows]) for name in columns or rows[0]]
        lines = zip(*filter(None, shown), strict=True)
        click.echo("\n".join("  ".join(line).rstrip() for line in lines))


def _column(name: str, values: list[Any]) -> list[str]:
    cells = [printable(readable(value)) for value in values]
    if not any(cells):
        return []
    cells.insert(0, printable(name))
    width = max(map(width_of, cells))
    is_numeric = any(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
    return [(cell.rjust if is_numeric else cell.ljust)(width + len(cell) - width_of(cell)) for cell in cells]


def jsonable(value: Any) -> Any:
    """The value as JSON can hold it: no NaN or infinity, and times as ISO 8601."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return value.isoformat() if isinstance(value, date) else value


def write_rows(
    rows: Sequence[Row], path: Path, source: str | None, without: Sequence[str] = (), access: int = 0o777
) -> None:
    """The file is no more readable than the table at `source`, nor, if it is new, than a stored prior's `access`."""
    from baserate.flows.destinations import access_for_rows
    from baserate.flows.files import table_of, when_new, write_table

    table = table_of([{key: row[key] for key in row if key not in without} for row in rows])
    write_table(table, path, access_for_rows(path, *filter(None, [source])) & when_new(path, access))
    note(f"Wrote {path}")


def deliver(
    rows: Sequence[Row], as_json: bool, output: Path | None, source: str | None = None, access: int = 0o777
) -> None:
    """To the file if one was named, else to the screen. Columns of lists are for JSON only."""
    lists = [name for name, value in rows[0].items() if isinstance(value, list)]
    if output:
        write_rows(rows, output, source, lists, access)
    if as_json or not output:
        print_rows(rows, as_json, [name for name in rows[0] if name not in lists])
