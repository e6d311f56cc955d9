"""`baserate predict`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from baserate.flows.cli.columns import notation_options
from baserate.flows.cli.options import (
    complete_name,
    group_option,
    json_option,
    model_option,
    sampling_option,
    store_option,
    table_output_option,
)
from baserate.flows.cli.output import deliver, say
from baserate.flows.forecasts.freshness import cautions
from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.words import describe
from baserate.flows.text import note
from baserate.priors.errors import InputError

if TYPE_CHECKING:
    from baserate.sources.values.notation import Notation


def _quantiles(ctx: click.Context, parameter: click.Parameter, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        return [float(q[:-1]) / 100 if q.endswith("%") else float(q) for q in text.replace(",", " ").split()]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list like 0.1,0.5,0.9.") from None


class _Predict(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if error.option_name[1].isdigit():
                raise InputError("The amount so far cannot be negative. Give 0 or a positive number.") from None
            raise


@click.command("predict", cls=_Predict)
@click.argument("subject", metavar="NAME|SPEC", shell_complete=complete_name)
@click.argument("amounts", metavar="[T]...", nargs=-1)
@group_option
@click.option("--with", "given", multiple=True, metavar="COL=VALUE", help="A feature of the item; repeat it.")
@click.option("--outcome", metavar="X", help="The chance of ending in this way, and the totals among items that do.")
@sampling_option
@model_option
@click.option(
    "--quantiles",
    callback=_quantiles,
    metavar="Q,...",
    help="Which quantiles of the total. Default: 0.1,0.5,0.9; for many rows, 0.5.",
)
@click.option(
    "--by-time",
    metavar="X",
    help="Also the chance of ending by X: a total, counted from the item's start; for rows with start times, a date.",
)
@click.option("--open", "own_rows", is_flag=True, help="Forecast the source's own open rows, with finish times.")
@click.option(
    "--as-of", metavar="TIME|now", help="The time to which --open rows, or the start times of --input, are aged."
)
@click.option("--input", "address", metavar="FILE", help="Forecast each row of this table.")
@click.option("--column", metavar="COL", help="The column of --input that holds the amount so far, or the start time.")
@click.option("--by", default="", metavar="COL", help="The column of --input that holds the group.")
@table_output_option("--output", "the forecasts")
@notation_options
@store_option
@json_option
def predict_command(
    subject: str,
    amounts: tuple[str, ...],
    group: str,
    given: tuple[str, ...],
    outcome: str | None,
    sampling: str | None,
    model: str,
    quantiles: list[float] | None,
    by_time: str | None,
    own_rows: bool,
    as_of: str | None,
    address: str | None,
    column: str | None,
    by: str,
    output: Path | None,
    notation: Notation,
    location: str | None,
    as_json: bool,
) -> None:
    """Given T so far, what will the total be?

    NAME is a stored prior, or NAME@VERSION. SPEC is a family with its parameters, or gott. T is a number in the
    prior's unit, or a duration such as 3d or 1h30m.

    \b
    Example:
      baserate predict movie_grosses 40
      baserate predict tickets 3d --group Bug --by-time 2w
      baserate predict tickets 3d --with Priority=High --with Estimate=5
      baserate predict tickets --open --as-of now
      baserate predict tickets --open --output eta.csv
      baserate predict "erlang(beta=9.34)" 1 11 23 --json
    """
    _check_usage(bool(amounts), own_rows, as_of, address, bool(column or by))
    usual = [0.1, 0.5, 0.9] if amounts else [0.5]
    question = Question.of(subject, location, model, sampling, usual if quantiles is None else quantiles)
    group = question.group_named(group)
    question = question if outcome is None else question.ending_in(outcome)
    for line in cautions(question.store, subject) if question.store and "@" not in subject else ():
        note(line)
    if given:
        question = _with_features(question, given, has_amounts=bool(amounts))
    if amounts:
        _print_typed(question, amounts, group, by_time, output, as_json)
        return
    from baserate.flows.cli.forecast_table import deliver_forecasts
    from baserate.flows.destinations import access_for_rows
    from baserate.flows.forecasts.subjects import open_items, table_items
    from baserate.sources.formats.opening import open_table
    from baserate.store.atomic import PUBLIC

    if address:
        if not (column := column or question.settings.get("start")):
            raise InputError("Give --column COL with --input FILE: the column that holds the amounts so far.")
        grouped = [by] if by else []
        items = table_items(question, open_table(address, [column, *grouped], notation), column, grouped, group, as_of)
    else:
        items = open_items(question, group, as_of)
    access = question.access if own_rows else PUBLIC
    access &= access_for_rows(output, address) if output and address else PUBLIC
    deliver_forecasts(question, items, group, by_time, output, as_json, overdue_first=own_rows, access=access)


def _check_usage(
    has_amounts: bool, own_rows: bool, as_of: str | None, address: str | None, names_columns: bool
) -> None:
    if has_amounts + own_rows + bool(address) != 1:
        raise InputError("Give one of: the amount so far (T), --open, or --input FILE with --column COL.")
    if names_columns and not address:
        raise InputError("--column and --by name columns of --input FILE. Give that too; --group chooses one group.")
    if as_of is not None and has_amounts:
        raise InputError("--as-of ages the rows of --open or --input, and T is an amount already. Leave it out.")


def _with_features(question: Question, given: tuple[str, ...], has_amounts: bool) -> Question:
    from baserate.flows.forecasts.features import typed_features

    if not has_amounts:
        raise InputError("--with goes with T. The rows of --open and --input have their own features: leave it out.")
    if question.prior and question.prior.features and question.model != "best":
        raise InputError(f"Features change only the model best, not {question.model}. Leave out --with or --model.")
    features, notes = typed_features(question.prior, given)
    for line in notes:
        note(line)
    return replace(question, features=features)


def _print_typed(
    question: Question, amounts: tuple[str, ...], group: str, by_time: str | None, output: Path | None, as_json: bool
) -> None:
    try:
        deadline = None if by_time is None else np.array([question.amount(by_time)])
    except InputError as error:
        raise InputError(f"{error} With T, --by-time is a total; a date needs --open or --input.") from None
    t = np.array([question.amount(text) for text in amounts])
    rows = question.rows(t, group, deadline)
    if as_json and not question.outcome and any(ways := question.outcome_chances(t, group, deadline)):
        rows = [row | {"outcomes": ways[place // len(question.quantiles)]} for place, row in enumerate(rows)]
    if output or as_json:
        deliver(rows, as_json, output, access=question.access)
    else:
        for line in describe(question, rows):
            say(line)
