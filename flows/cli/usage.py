"""Refuses the options that would be dropped in silence: those given twice, and those that cannot apply."""

from collections import Counter
from dataclasses import fields

import click

from baserate.priors.errors import InputError
from baserate.sources.values.notation import Notation

_TABLE = " ".join(f"--{field.name}" for field in fields(Notation))

# For each command: options, and those of which they need at least one. --format=sql needs that value.
_NEEDS: dict[str, dict[str, str]] = {
    "add": {"--timezone": "--start --where --event --features --service"},
    "fit": {"--timezone": "--start --where --event", "--seed": "--bootstrap --tail"},
    "predict": {_TABLE: "--input"},
    "export": {
        "--column --by --quantile --sampling --dialect": "--format=sql",
        "--group --model": "--format=scipy|pymc|stan|r|sql",
    },
    "serve": {"--timezone": "--cron"},
    "infer": {f"{_TABLE} --t --guess --where": "FILE|URL", "--family": "--save"},
    "coin": {f"{_TABLE} --heads --flips --outcome": "--input"},
    "dates": {"--base-rate-count": "--base-rate"},
    "judgments": {"--scale": "--rating"},
}


def check_options(parent: click.Context, command: click.Command, name: str, arguments: list[str]) -> None:
    """Raises an InputError for an option that would have no effect. Other faults are left for click to name."""
    context = click.Context(command, parent, resilient_parsing=True, **command.context_settings)
    values, rest, order = command.make_parser(context).parse_args(list(arguments))
    if isinstance(command, click.Group):
        if rest and (inner := command.get_command(context, rest[0])):
            check_options(context, inner, rest[0], rest[1:])
        return
    given = set()
    for parameter, count in Counter(order).items():
        value = values.get(parameter.name or "")
        if isinstance(parameter, click.Argument):
            given |= {str(parameter.metavar).strip("[]")} if isinstance(value, str) else set()
            continue
        if parameter.is_eager:  # --help
            return
        if count > 1 and not parameter.multiple:
            raise InputError(f"{'/'.join(parameter.opts[:1] + parameter.secondary_opts)} is given twice. Give it once.")
        given |= {parameter.opts[0], f"{parameter.opts[0]}={value}".lower()}
    for options, needs in _NEEDS.get(name, {}).items():
        if given.isdisjoint(_choices(needs)) and (idle := sorted(given & set(options.split()))):
            wanted = " or ".join(need.replace("=", " ") for need in needs.split())
            raise InputError(f"{idle[0]} has no effect without {wanted}. Add that, or leave it out.")


def _choices(needs: str) -> list[str]:
    option, _, values = needs.partition("=")
    return [f"{option}={value}" for value in values.split("|")] if values else needs.split()
