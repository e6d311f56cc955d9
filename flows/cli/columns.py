"""The options that say how to read a table, for every command that reads one."""

from collections.abc import Mapping
from functools import wraps
from typing import Any

import click

from baserate.flows.cli.options import Command, with_options
from baserate.sources.readers.columns import Columns
from baserate.sources.values.notation import Notation


def _choice(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


_COLUMNS: dict[str, dict[str, Any]] = {
    "value": {"metavar": "COL", "help": "Totals: numbers, durations such as 1h 30m, or ranges."},
    "lower": {"metavar": "COL", "help": "Lower bounds of the totals."},
    "upper": {"metavar": "COL", "help": "Upper bounds; empty means still running."},
    "start": {"metavar": "COL", "help": "Start times."},
    "end": {"metavar": "COL", "help": "End times; empty means still running."},
    "as_of": {
        "metavar": "TIME|each",
        "help": "When the export was made; each gives every file its own time. Default: the latest time in the rows.",
    },
    "event": {"metavar": "COL|EXPR", "help": "A flag, a status or a condition that says a row has finished."},
    "outcome": {"metavar": "COL", "help": "How each item ended, such as Resolution; gives the chance of each way."},
    "entry": {"metavar": "COL|TIME", "help": "The amount or the time at which rows came under observation."},
    "finished_only": {"is_flag": True, "default": None, "help": "Unfinished items were left out of the export."},
    "weight": {"metavar": "COL", "help": "How many items a row stands for."},
    "key": {"metavar": "COL|none", "help": "Each item's id; only its latest row counts. Default: detected."},
    "by": {"metavar": "COL", "multiple": True, "help": "One prior for each value. Repeat it to cross columns."},
    "where": {"metavar": "EXPR", "multiple": True, "help": "The rows to keep, like \"Status != 'Cancelled'\"."},
    "resolution": {"type": float, "metavar": "R", "help": "The step that totals are rounded to; 0 means exact."},
    "unit": {"metavar": "U", "help": "The unit of the totals, such as minutes or USD."},
    "skip_bad": {"is_flag": True, "default": None, "help": "Go on however many rows are unreadable."},
}
_FEATURES: dict[str, dict[str, Any]] = {
    "features": {"metavar": "A,B,...", "multiple": True, "help": "Columns known at an item's start, to forecast from."},
}
_NOTATION: dict[str, dict[str, Any]] = {
    "separator": {"metavar": "CHAR", "help": "What separates cells: a character, or the word tab or space."},
    "decimal": {"type": _choice(".", ","), "help": "The decimal mark."},
    "dates": {"metavar": "FORMAT", "help": "dmy, mdy, ymd, excel, unix, numbers, or a format like '%d.%m.%Y %H:%M'."},
    "missing": {"metavar": "VALUE", "multiple": True, "help": "A value that means an empty cell. Repeatable."},
    "timezone": {"metavar": "ZONE", "help": "The zone of times that state none, like Europe/Berlin."},
    "clock": {"type": _choice("h:m", "m:s"), "help": "What a duration such as 1:30 means."},
    "table": {"metavar": "NAME|N|all", "help": "Which sheet, HTML table or JSON list to read."},
    "encoding": {"metavar": "NAME", "help": "The encoding of a text file, like cp1250. Default: detected."},
}


def _declare(command: Command, options: Mapping[str, Mapping[str, Any]]) -> Command:
    declared = (click.option(f"--{name.replace('_', '-')}", name, **attributes) for name, attributes in options.items())
    return with_options(*declared)(command)


def _gathered(command: Command, options: Mapping[str, Mapping[str, Any]], keyword: str, kind: type) -> Command:
    @wraps(command)
    def run(**arguments: Any) -> Any:
        given = {name: value for name in options if (value := arguments.pop(name)) not in (None, ())}
        return command(**arguments, **{keyword: kind(**given)})

    return _declare(run, options)


def column_options(command: Command) -> Command:
    """Hands the command `columns`, a `Columns`."""
    return _gathered(command, _COLUMNS, "columns", Columns)


def notation_options(command: Command) -> Command:
    """Hands the command `notation`, a `Notation`."""
    return _gathered(command, _NOTATION, "notation", Notation)


def table_options(command: Command) -> Command:
    """Both sets of options, each under its own name, and None where it was not given."""
    return _declare(command, _COLUMNS | _FEATURES | _NOTATION)
