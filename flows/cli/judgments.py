"""`baserate coincidence judgments` and `baserate coincidence ratings`: fitting the models to people."""

from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import click

from baserate.flows.cli.options import json_option, table_output_option, with_options
from baserate.flows.cli.output import deliver
from baserate.flows.cli.study_options import Numbers, reading_options
from baserate.flows.text import note, readable
from baserate.priors.errors import InputError

if TYPE_CHECKING:
    from baserate.flows.papers.studies.cases import Reading

_shared_options = with_options(
    click.argument("address", metavar="FILE|URL"),
    click.option("--strength", metavar="COL", default="", help="Each stimulus's strength. Default: log_bayes_factor."),
    click.option("--heads", metavar="COL", default="heads", show_default=True, help="Else heads of a fair coin."),
    click.option("--flips", metavar="COL", default="flips", show_default=True, help="And its flips."),
    table_output_option("--output", "the rows"),
    json_option,
    reading_options,
)


@click.command("judgments")
@click.option("--answer", metavar="COL", help="Evidence (or yes, 1), or just a coincidence (or no, 0).")
@click.option("--rating", metavar="COL", help="How likely a hidden cause is.")
@click.option(
    "--scale",
    type=Numbers("1,10"),
    metavar="LOW,HIGH",
    default="1,10",
    show_default=True,
    help="The ratings that mean impossible and certain.",
)
@_shared_options
def judgments_command(
    address: str,
    answer: str | None,
    rating: str | None,
    scale: tuple[float, float],
    output: Path | None,
    as_json: bool,
    reading: "Reading",
    **stimuli: str,
) -> None:
    """Each person's prior probability, from their judgments.

    From yes-or-no answers by maximum likelihood, or from ratings by least squares. Someone who always gives the same
    extreme judgment has a prior of 0 or 1.

    \b
    Example:
      baserate coincidence judgments survey.csv --answer verdict --by person
    """
    from baserate.flows.papers.studies.coincidences import Stimuli, fit_judgments

    if answer and not rating:
        rows = fit_judgments(address, reading, Stimuli(**stimuli), answer, "answers")
    elif rating and not answer:
        rows = fit_judgments(address, reading, Stimuli(**stimuli), rating, "ratings", scale=scale)
    else:
        raise InputError("Name the column of judgments with one of --answer and --rating.")
    deliver(rows, as_json, output, address)
    if len(rows) > 1:
        priors = [row["prior_probability"] for row in rows if not row["failure"]]
        note(f"The median prior probability is {readable(median(priors))}.")


@click.command("ratings")
@click.option("--rating", metavar="COL", default="rating", show_default=True, help="How big a coincidence it seems.")
@_shared_options
def ratings_command(
    address: str, rating: str, output: Path | None, as_json: bool, reading: "Reading", **stimuli: str
) -> None:
    """How well strength predicts ratings of coincidences.

    It fits gamma in sign(x) |x|^gamma of the log Bayes factor x to the mean rating at each x, and gives the linear
    and rank correlations.

    \b
    Example:
      baserate coincidence ratings survey.csv --strength log_bayes_factor --rating rating
    """
    from baserate.flows.papers.studies.coincidences import Stimuli, fit_judgments

    deliver(fit_judgments(address, reading, Stimuli(**stimuli), rating, "power"), as_json, output, address)
