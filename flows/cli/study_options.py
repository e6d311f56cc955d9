"""Options that `infer` and `coincidence` share."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from baserate.flows.cli.columns import Command, spelling_options
from baserate.flows.cli.output import note, print_rows


class Numbers(click.ParamType):
    """So many numbers with commas between them."""

    name = "numbers"

    def __init__(self, example: str) -> None:
        self._example = example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[float, ...]:
        count = self._example.count(",") + 1
        try:
            numbers = tuple(map(float, value.replace("−", "-").split(",")))
        except ValueError:
            numbers = ()
        if len(numbers) != count:
            self.fail(f"give {count} numbers with commas between them, such as {self._example}, not {value!r}.")
        return numbers


def with_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def declare(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return declare


def table_output_option(name: str, what: str) -> Callable[[Command], Command]:
    path = click.Path(dir_okay=False, path_type=Path)
    return click.option(name, type=path, help=f"Write {what} to a .parquet or .csv file.")


def reading_options(command: Command) -> Command:
    """Hands the command `reading`, a `Reading`."""

    @wraps(command)
    def run(spelling: Any, by: str, where: str, **arguments: Any) -> Any:
        from baserate.flows.studies.cases import Reading

        return command(reading=Reading(spelling, by, where), **arguments)

    return with_options(
        click.option("--by", metavar="COL", default="", help="Treat each value of this column as a case of its own."),
        click.option("--where", metavar="EXPR", default="", help='The rows to keep, like "year >= 2020".'),
        spelling_options,
    )(run)


def write_rows(rows: Sequence[Mapping[str, Any]], path: Path, without: Sequence[str] = ()) -> None:
    from baserate.flows.files import write_table
    from baserate.flows.studies.cases import table_of

    write_table(table_of([{key: row[key] for key in row if key not in without} for row in rows]), path)
    note(f"Wrote {path}")


def deliver(rows: Sequence[Mapping[str, Any]], as_json: bool, output: Path | None) -> None:
    """To the file if one was named, else to the screen. Columns of lists are for JSON only."""
    lists = [name for name, value in rows[0].items() if isinstance(value, list)]
    if output:
        write_rows(rows, output, lists)
    if as_json or not output:
        print_rows(rows, as_json, [name for name in rows[0] if name not in lists])
