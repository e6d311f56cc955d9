"""`baserate export`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from baserate.flows.cli.options import complete_name, group_option, model_option, sampling_option, store_option
from baserate.flows.cli.report import refuse_paths
from baserate.flows.text import note, printable
from baserate.priors.errors import InputError

if TYPE_CHECKING:
    from baserate.flows.forecasts.question import Question

_TABLES, _CODE = ("csv", "parquet"), ("scipy", "pymc", "stan", "r")
_SPREADSHEET_ROWS = 2**20 - 1
_LONG_QUERY = 10**6


@click.command("export")
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_name)
@click.option(
    "--format",
    "kind",
    type=click.Choice([*_TABLES, *_CODE, "sql"], case_sensitive=False),
    default="csv",
    show_default=True,
    help="Flat tables, a family as code, or a prediction function as SQL.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    help="The folder for tables (default: baserate-export), or a file for text (default: print it).",
)
@group_option
@model_option
@click.option("--column", default="t", show_default=True, metavar="COL", help="SQL: the column of amounts so far.")
@click.option("--by", multiple=True, metavar="COL", help="SQL: the column of groups, to forecast each row by its own.")
@click.option("--dialect", default="", metavar="NAME", help="SQL: sqlite, postgres, mysql, bigquery, snowflake, ...")
@click.option("--quantile", default=0.5, show_default=True, help="SQL: which quantile of the total.")
@sampling_option
@store_option
def export_command(
    names: tuple[str, ...],
    kind: str,
    output: Path | None,
    group: str,
    model: str,
    column: str,
    by: tuple[str, ...],
    dialect: str,
    quantile: float,
    sampling: str | None,
    location: str | None,
) -> None:
    """Take priors to a spreadsheet, a database, SciPy, PyMC, Stan or R.

    Tables hold the named priors, or all. The other formats take one NAME, or a SPEC such as "erlang(beta=9.34)". Code
    is for the family that ranks first, or for the one named by --model.

    \b
    Example:
      baserate export --format parquet --output priors
      baserate export pharaohs --format stan --model weibull
      baserate export tickets --format sql --column age_days --by type --quantile 0.9
    """
    from baserate.flows.forecasts.question import Question

    if kind in _TABLES:
        _export_tables(names, kind, output or Path("baserate-export"), location)
        return
    if len(names) != 1:
        raise InputError(f"--format {kind} is for one prior. Give one NAME or SPEC.")
    if by and group:
        raise InputError("--group is for one group and --by for all of them. Give only one.")
    question = Question.of(names[0], location, model, sampling, [quantile])
    group = question.group_named(group)
    text = _sql(question, group, column, by, dialect) if kind == "sql" else _code(question, group, kind)
    if output:
        from baserate.flows.files import replacing, when_new

        with replacing(output, when_new(output, question.access)) as draft:
            draft.write_text(text + "\n", encoding="utf-8")
        note(f"Wrote {output}.")
    else:
        click.echo(text)


def _export_tables(names: tuple[str, ...], kind: str, folder: Path, location: str | None) -> None:
    from baserate.flows.export import write_package
    from baserate.store import Store

    refuse_paths(names)
    sizes = write_package(Store(location), folder, names, kind)
    note(f"Wrote {len(sizes)} tables, datapackage.json and CREDITS.txt to {folder}.")
    for table, rows in sizes.items():
        if kind == "csv" and rows > _SPREADSHEET_ROWS:
            note(f"{table}.csv has {rows:,} rows, more than a spreadsheet shows. Filter it as you import it.")


def _code(question: Question, group: str, language: str) -> str:
    from baserate.flows.export import to_code

    is_blend = question.prior is not None and question.model == "best"
    fitted = question.prior.part(group).fits[0] if question.prior and is_blend else question.distribution(group)
    text = to_code(fitted, language)
    if is_blend:
        note("This is the family that ranks first. `predict` and `sample` use a blend of the families and the data.")
    return f"{'//' if language == 'stan' else '#'} {_heading(question, group)}\n{text}"


def _sql(question: Question, group: str, column: str, by: tuple[str, ...], dialect: str) -> str:
    from baserate.flows.export import to_sql

    groups = question.prior.groups if question.prior and by else ()
    if by and not groups:
        raise InputError(f"{question.name} has no groups. Leave --by out.")
    (quantile,) = question.quantiles
    models = {name: question.distribution(name) for name in groups}
    text = to_sql(
        question.distribution(group), column, quantile, question.sampling, by=by, groups=models, dialect=dialect
    )
    if len(text) > _LONG_QUERY:
        note("The expression is over 1 MB, which some warehouses refuse. --group exports one group at a time.")
    heading = f"{_heading(question, group)}: the {quantile:g} quantile of the total, {question.sampling} rule"
    if question.prior and question.prior.features:
        heading += "; the prior's features are left out"
        note("The prior's features are left out. For forecasts that use them, read the tables of `refresh --export`.")
    return f"-- {heading}\n{text}"


def _heading(question: Question, group: str) -> str:
    """One line of a comment, whatever the names hold."""
    facts = [f"baserate {question.ref}", group and f"group {group!r}", question.unit and f"in {question.unit}"]
    return printable(" ".join(", ".join(filter(None, facts)).split()))
