"""`baserate coincidence`."""

import os
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from baserate.flows.cli.judgments import judgments_command, ratings_command
from baserate.flows.cli.options import (
    Command,
    json_option,
    plot_option,
    seed_option,
    table_output_option,
    with_options,
)
from baserate.flows.cli.output import deliver, print_rows, say
from baserate.flows.cli.study_options import Numbers, reading_options
from baserate.flows.text import note, readable
from baserate.priors.errors import InputError

if TYPE_CHECKING:
    from baserate.flows.papers.studies.cases import Reading, Row

_input_option = click.option("--input", "address", metavar="FILE|URL", help="Read many cases from a table.")


@click.group(commands=[judgments_command, ratings_command])
def coincidence_command() -> None:
    """Is it chance, or a hidden cause?

    The strength of a coincidence is the natural log of the Bayes factor of a cause over chance (Griffiths and Tenenbaum
    2007). At 0 or below there is none. With --prior-probability there is also a posterior and a verdict.

    \b
    Example:
      baserate coincidence coin 70 100 --prior-probability 0.001
      baserate coincidence dates "Aug 3" "Aug 3" "Aug 3"
      baserate coincidence space bombs.csv --region 0,12,0,12
    """


def _judged(command: Command) -> Command:
    """Adds the verdicts to the rows that the command returns, and prints or writes them."""

    @wraps(command)
    def run(prior_probability: float | None, as_json: bool, output: Path | None, **arguments: Any) -> None:
        from baserate.flows.papers.studies.coincidences import with_verdicts
        from baserate.priors.coincidences import Belief

        settings = {name: arguments.pop(name) for name in ("non_events", "non_event_ratio")}
        settings |= dict(zip(("mere_below", "evidence_above"), arguments.pop("cuts") or (), strict=False))
        settings = {name: value for name, value in settings.items() if value is not None}
        if prior_probability is None and settings:
            raise InputError("--cuts and --non-events act on a prior, so they need --prior-probability.")
        belief = None if prior_probability is None else Belief(prior_probability, **settings)
        rows = with_verdicts(command(**arguments), belief)
        deliver(rows, as_json, output, arguments["address"] or _file_among(arguments.get("listed", ())))
        if not (as_json or output):
            _explain(rows)

    return with_options(
        click.option("--prior-probability", type=float, metavar="P", help="How plausible a cause was beforehand."),
        click.option("--non-events", type=float, metavar="N", help="Opportunities on which nothing happened."),
        click.option(
            "--non-event-ratio",
            type=float,
            metavar="R",
            help="The probability of nothing happening on one of them if the cause is real, over that under chance.",
        ),
        click.option(
            "--cuts", type=Numbers("0.1,0.9"), metavar="LOW,HIGH", help="The suspicious posteriors. Default: 0.1,0.9."
        ),
        table_output_option("--output", "the rows"),
        json_option,
    )(run)


def _file_among(listed: tuple[str, ...]) -> str | None:
    """A file may be named in place of the dates."""
    return listed[0] if len(listed) == 1 and os.path.isfile(listed[0]) else None  # noqa: PTH113 (Path fails on long text)


def _explain(rows: list["Row"]) -> None:
    if rows[0].get("filters") and rows[0]["log_bayes_factor"] > 0:
        say()
        say("The filters that best explain the dates:")
        print_rows(rows[0]["filters"], False)
    for row in rows:
        for rival in row.get("rivals", ()) if row["log_bayes_factor"] > 0 else ():
            say(f"A rival cluster{row['group'] and ' in '}{row['group']}: {readable(rival)}")
    if "verdict" not in rows[0]:
        note("Above 0, the log Bayes factor favours a hidden cause. For a verdict, give --prior-probability.")


@coincidence_command.command("coin")
@click.argument("counts", metavar="[HEADS FLIPS]", type=float, nargs=-1)
@click.option("--chance", type=float, default=0.5, show_default=True, help="The rate of heads under chance.")
@click.option(
    "--beta", type=Numbers("1,1"), metavar="R,S", help="A Beta prior on the rate under a cause. Default: 1,1."
)
@click.option("--rate", type=float, help="The one rate of heads under a cause, in place of --beta.")
@_input_option
@click.option("--heads", metavar="COL", default="heads", show_default=True, help="Counts of heads.")
@click.option("--flips", metavar="COL", default="flips", show_default=True, help="Counts of flips.")
@click.option("--outcome", metavar="COL", default="", help="One flip a row, as H and T or yes and no.")
@reading_options
@_judged
def coin_command(
    counts: tuple[float, ...],
    chance: float,
    beta: tuple[float, float] | None,
    rate: float | None,
    address: str | None,
    reading: "Reading",
    **columns: Any,
) -> list["Row"]:
    """So many heads in so many flips.

    kind_probability is the chance of exactly that many heads, which the paper shows to be the wrong measure.

    \b
    Example:
      baserate coincidence coin 70 100 --prior-probability 0.0004
      baserate coincidence coin --input builds.csv --outcome failed --by runner --chance 0.05
    """
    from baserate.flows.papers.studies.coincidences import coin_rows, score_coin_table

    if beta and rate is not None:
        raise InputError("Give only one of --beta and --rate.")
    model: dict[str, Any] = {"chance": chance, "alternative": (beta or (1, 1)) if rate is None else rate}
    if address and not counts:
        return score_coin_table(address, reading, **columns, **model)
    if address or len(counts) != 2 or reading.by or reading.where:
        raise InputError("Give either two numbers, HEADS and FLIPS, or a table with --input.")
    return coin_rows([""], *counts, **model)


@coincidence_command.command("dates")
@click.argument("listed", metavar="[DATE]...", nargs=-1)
@click.option(
    "--alpha",
    type=Numbers("9.99,0.01"),
    metavar="R,S",
    default="1,1",
    show_default=True,
    help="A Beta prior on the share of the dates that the cause explains. 9.99,0.01 expects nearly all.",
)
@click.option("--base-rate", metavar="FILE|URL", help="Real frequencies by day, in place of a uniform year.")
@click.option("--base-rate-count", metavar="COL", default="", help="The base rate's counts, if it is not clear.")
@click.option(
    "--ablation", type=click.Choice(["without-sizes", "uniform-prior", "unit-weights"]), help="As in Figure 9."
)
@_input_option
@click.option("--column", metavar="COL", default="", help="The dates. Default: date, or the one column that can be.")
@reading_options
@_judged
def dates_command(
    listed: tuple[str, ...],
    base_rate: str | None,
    base_rate_count: str,
    address: str | None,
    column: str,
    reading: "Reading",
    **model: Any,
) -> list["Row"]:
    """Dates that may share a day, week, month or day of the month.

    The sum over all 11,358 filters is exact. Years are ignored, and 29 February counts as 28 February.

    \b
    Example:
      baserate coincidence dates "Jan 17" "Apr 17" "Jun 17" 1990-11-17
      baserate coincidence dates --input shipments.csv --column sent --by customer
    """
    from baserate.flows.papers.studies import dates

    if not address and (address := _file_among(listed)):
        listed = ()
    if bool(address) == bool(listed) or (listed and (reading.by or reading.where)):
        raise InputError('Give either dates, such as "Aug 3" 1990-08-03, or a table with --input.')
    table = reading.open(address, column, usual=["date"]) if address else dates.typed_dates(listed, reading.notation)
    column = column or reading.only_column(table, ["date", "birthday"], "dates", "--column")
    frequencies = dates.read_base_rate(base_rate, base_rate_count, reading.notation, note) if base_rate else None
    return dates.score_date_table(table, column, reading, note, base_rate=frequencies, **model)


@coincidence_command.command("space")
@click.argument("address", metavar="FILE|URL")
@click.option(
    "--region",
    type=Numbers("-5,5,-5,5"),
    metavar="X0,X1,Y0,Y1",
    required=True,
    help="Where the points could have fallen, in their own unit.",
)
@click.option("--x", "x", metavar="COL", default="x", show_default=True, help="The first coordinate.")
@click.option("--y", "y", metavar="COL", default="y", show_default=True, help="The second, in the same unit.")
@click.option("--standard-error", type=float, default=0.02, show_default=True, help="What an estimate aims at.")
@seed_option
@table_output_option("--points-output", "the points, each with its probability of belonging,")
@plot_option
@reading_options
@_judged
def space_command(
    address: str,
    region: tuple[float, ...],
    x: str,
    y: str,
    points_output: Path | None,
    plot: Path | None,
    reading: "Reading",
    **settings: Any,
) -> list["Row"]:
    """Points that may hold a cluster.

    Exact up to 20 points, and otherwise a seeded estimate with its standard error.

    \b
    Example:
      baserate coincidence space deaths.csv --region 3,20,3,19 --plot deaths.png
    """
    from baserate.flows.destinations import access_for_rows
    from baserate.flows.files import write_table
    from baserate.flows.papers.studies.coincidences import score_point_table
    from baserate.priors.coincidences.space import Region

    patterns = score_point_table(address, reading, x, y, Region.of(region), **settings)
    if plot:
        from baserate.flows.papers.figures.coincidence_figures import clusters
        from baserate.flows.report.drawing import save_figure

        cases = {name: (patterns.points[rows], score) for name, (rows, score) in patterns.cases.items()}
        save_figure(clusters(cases, Region.of(region), (x, y)), plot, access_for_rows(plot, address))
        note(f"Drew {plot}")
    if points_output:
        write_table(patterns.with_membership(), points_output, access_for_rows(points_output, address))
        note(f"Wrote {points_output}")
    return patterns.rows()
