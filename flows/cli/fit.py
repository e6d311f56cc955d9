"""`baserate fit`: rank the families on a table, with no store and no Prefect."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from baserate.flows.cli.columns import column_options, notation_options
from baserate.flows.cli.options import json_option, one_page_option, plot_option, seed_option
from baserate.flows.cli.output import Row, print_rows, say
from baserate.flows.cli.sections import SectionedCommand
from baserate.flows.text import note, readable
from baserate.priors import BaserateError, InputError
from baserate.priors.bootstrap import MOST_RESAMPLES
from baserate.priors.families import FAMILIES, get_family
from baserate.priors.fitting.estimation import ALL_CENSORED, CONSTANT

if TYPE_CHECKING:
    from baserate.priors.data.items import Items
    from baserate.sources.readers.columns import Columns
    from baserate.sources.values.notation import Notation

_RANKING_COLUMNS = ("group", "rank", "family", "log_likelihood", "delta_aic", "distance", "parameters")
_TAIL_COLUMNS = ("group", "parameters", "n_tail", "discrete", "distance", "p_value", "log_likelihood_ratio", "verdict")


@click.command(
    cls=SectionedCommand,
    epilog=f"Families: {', '.join(FAMILIES)}. Add _cure to one for a share of items that never end.",
)
@click.argument("file", metavar="FILE|URL")
@column_options
@click.option("--family", "families", multiple=True, metavar="F", help="A family to fit; repeat it. Default: all.")
@click.option("--tail", is_flag=True, help="Test whether the upper tail is a power law.")
@click.option(
    "--bootstrap",
    "resamples",
    type=click.IntRange(0, MOST_RESAMPLES),
    default=0,
    metavar="N",
    help="95% intervals from N resamples. With --tail, the number of simulations behind its p-value.",
)
@seed_option
@plot_option
@json_option
@one_page_option
@notation_options
def fit_command(
    file: str,
    columns: Columns,
    notation: Notation,
    families: tuple[str, ...],
    tail: bool,
    resamples: int,
    seed: int,
    plot: Path | None,
    as_json: bool,
    one_page: bool | None,
) -> None:
    """Fit families of distributions to a table and rank them.

    The best has the lowest AIC. A parameter is followed by its standard error. The distance is the largest gap between
    the fitted and the observed share still running.

    \b
    Example:
      baserate fit waits.csv --value minutes --event answered
      baserate fit sizes.txt --tail
    """
    from baserate.flows.inspection.ranking import TAIL, rank_table
    from baserate.sources.fetching import redact
    from baserate.sources.readers.tables import read_items

    names = [get_family(name).name for listed in families for name in listed.split(",")]
    if plot and (columns.by or (tail and not names)):
        raise InputError(
            "--plot draws the families of one sample. Use --where in place of --by; with --tail, add --family."
        )
    items = read_items(file, columns, notation, bool(one_page))
    _describe(items)
    ranking = rank_table(Path(redact(file)).stem, items, names, tail=tail, resamples=resamples, seed=seed)
    reasons = dict.fromkeys(row["failure"] for row in ranking.rows)
    if set(reasons) <= {CONSTANT, ALL_CENSORED}:
        raise InputError(
            f"Nothing can be fitted to {redact(file)}: {'; '.join(reasons)}. Check the columns and filters."
        )
    if as_json:
        print_rows(ranking.rows, as_json)
    else:
        _print([row for row in ranking.rows if row["family"] != TAIL], [r for r in ranking.rows if r["family"] == TAIL])
    if "" not in reasons:
        raise BaserateError(f"No fit was found: {next(iter(reasons)).rstrip('.')}. Try another family or more rows.")
    if plot:
        from baserate.flows.destinations import access_for_rows
        from baserate.flows.report.plots import plot_fits
        from baserate.priors.models.unseen import with_unseen

        plot_fits(with_unseen(items).observations, ranking.fits[0], plot, items.unit, access_for_rows(plot, file))
        note(f"Wrote {plot}")


def _describe(items: Items) -> None:
    data = items.observations
    unit = f", in {items.unit}" if items.unit else ""
    note(f"{readable(data.n)} items, {readable(data.n_censored)} still running{unit}.")
    for reason, count in items.dropped.items():
        note(f"Dropped {count:,}: {reason}")
    for line in items.notes:
        note(line)
    if items.outcomes:
        _describe_outcomes(items)


def _describe_outcomes(items: Items) -> None:
    from baserate.flows.forecasts.question import Question
    from baserate.flows.forecasts.words import ways_of_ending
    from baserate.priors.building import build
    from baserate.priors.models.group_prior import Fitter

    prior = build(replace(items, groups=None), Fitter(half_life=math.inf))
    for line in ways_of_ending(Question.about(prior, "best", None, [0.5]), "", 0.0):
        note(line)


def _print(fits: list[dict], tails: list[dict]) -> None:
    figures = (("log_likelihood", 2, 14), ("delta_aic", 2, 12), ("distance", 4, 8))
    shown = [row | {key: _fixed(row[key], places, width) for key, places, width in figures} for row in fits]
    print_rows([row | {"parameters": _parameters(row)} for row in shown], False, _RANKING_COLUMNS)
    if fits and tails:
        say()
    print_rows([row | {"parameters": _parameters(row)} for row in tails], False, _TAIL_COLUMNS)
    if fits and not fits[0]["group"] and not fits[0]["failure"]:
        spec = ", ".join(f"{name}={value:.9g}" for name, value in fits[0]["parameters"].items())
        note(f'To predict from the best: baserate predict "{fits[0]["family"]}({spec})" T --sampling survival')


def _fixed(value: float | None, places: int, width: int) -> str:
    """Fits are told apart by the decimals that four significant digits would drop."""
    return "" if value is None or math.isnan(value) else f"{value:{width},.{places}f}"


def _parameters(row: Row) -> str:
    def with_error(name: str, value: float) -> str:
        if "intervals" in row:
            low, high = row["intervals"][name]
            error = "" if math.isnan(low) else f" [{readable(low)} to {readable(high)}]"
        else:
            size = row["standard_errors"].get(name, math.nan)
            error = "" if math.isnan(size) else f" ({readable(float(f'{size:.2g}'))})"
        return f"{name}={readable(value)}{error}"

    failed = f"; {row['failed_resamples']:,} resamples had no fit" if row.get("failed_resamples") else ""
    return row["failure"] or ", ".join(with_error(*item) for item in row["parameters"].items()) + failed
