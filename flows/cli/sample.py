"""`baserate sample`."""

from pathlib import Path

import click

from baserate.flows.cli.options import (
    complete_name,
    group_option,
    json_option,
    model_option,
    sampling_option,
    seed_option,
    store_option,
)
from baserate.flows.cli.output import print_rows
from baserate.flows.text import note


@click.command("sample")
@click.argument("subject", metavar="NAME|SPEC", shell_complete=complete_name)
@click.option("--count", "-n", type=click.IntRange(1, 10**7), default=1000, show_default=True, help="How many totals.")
@click.option("--given", metavar="T", help="The amount so far, such as 40 or 3d. Default: draw from the prior itself.")
@group_option
@sampling_option
@model_option
@seed_option
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write a .csv or .parquet file.")
@store_option
@json_option
def sample_command(
    subject: str,
    count: int,
    given: str | None,
    group: str,
    sampling: str | None,
    model: str,
    seed: int,
    output: Path | None,
    location: str | None,
    as_json: bool,
) -> None:
    """Draw random totals, one to a line. The same seed gives the same totals.

    \b
    Example:
      baserate sample pharaohs -n 5
      baserate sample tickets --given 3d --group Bug -n 10000 --output totals.csv
    """
    from baserate.flows.export.samples import draw
    from baserate.flows.forecasts.question import Question

    rule = sampling or ("survival" if given is None else None)
    question = Question.of(subject, location, model, rule, ())
    t = 0.0 if given is None else question.amount(given)
    totals = draw(question.distribution(question.group_named(group)), count, t, question.sampling, seed)
    about = f"{count:,} totals{question.unit and ' in '}{question.unit}"
    about += f", given {t:g} so far, under the {question.sampling} rule" if given or sampling else ""
    if output:
        import pyarrow as pa

        from baserate.flows.files import when_new, write_table

        write_table(pa.table({"total": totals, "remaining": totals - t}), output, when_new(output, question.access))
    if as_json:
        print_rows([{"total": total, "remaining": total - t} for total in totals.tolist()], as_json)
    elif not output:
        click.echo("\n".join(f"{total:.10g}" for total in totals.tolist()))
    note(f"Wrote {about} to {output}." if output else f"{about}; seed {seed}.")
