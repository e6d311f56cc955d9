"""Options that `infer` and `coincidence` share."""

from functools import wraps
from typing import Any

import click

from baserate.flows.cli.columns import notation_options
from baserate.flows.cli.options import Command, with_options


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


def reading_options(command: Command) -> Command:
    """Hands the command `reading`, a `Reading`."""

    @wraps(command)
    def run(notation: Any, by: str, where: str, **arguments: Any) -> Any:
        from baserate.flows.papers.studies.cases import Reading

        return command(reading=Reading(notation, by, where), **arguments)

    return with_options(
        click.option("--by", metavar="COL", default="", help="Treat each value of this column as a case of its own."),
        click.option("--where", metavar="EXPR", default="", help='The rows to keep, like "year >= 2020".'),
        notation_options,
    )(run)
