"""Options that several commands share."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from baserate.priors.errors import BaserateError

Command = Callable[..., Any]

store_option = click.option(
    "--store",
    "location",
    metavar="DIR|s3://...",
    envvar="BASERATE_STORE",
    show_envvar=True,
    help="Where priors are kept. Default: your data folder.",
)
catalog_option = click.option(
    "--catalog",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="BASERATE_CATALOG",
    show_envvar=True,
    help="The TOML file of your own sources. Default: catalog.toml in the store.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print a JSON list of rows.")
one_page_option = click.option("--one-page", is_flag=True, default=None, help="Read this page, and none after it.")
group_option = click.option("--group", default="", help="One group of the prior. Default: all rows together.")
sampling_option = click.option(
    "--sampling",
    type=click.Choice(["survival", "uniform"], case_sensitive=False),
    help="survival: all you know is that it has lasted t. uniform: you met it at a random point of its extent.",
)
model_option = click.option(
    "--model",
    default="best",
    show_default=True,
    help="best (the data, smoothed by the fits), empirical (Kaplan-Meier), gott (twice t) or a family such as weibull.",
)
seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The random seed.")
plot_option = click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Also draw it, to a .png, .svg or .pdf file."
)


def complete_name(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    """The stored priors, for shell completion."""
    from baserate.store import Store

    with suppress(BaserateError, OSError):
        return [name for name in Store(ctx.params.get("location")).names() if name.startswith(start)]
    return []


def with_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def declare(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return declare


def table_output_option(name: str, what: str) -> Callable[[Command], Command]:
    path = click.Path(dir_okay=False, path_type=Path)
    names = [name, "-o"] if name == "--output" else [name]
    return click.option(*names, type=path, help=f"Write {what} to a .parquet or .csv file.")
