"""`baserate report`."""

from pathlib import Path

import click

from baserate.flows.cli.options import complete_name, store_option
from baserate.flows.text import note
from baserate.priors.errors import InputError


def refuse_paths(names: tuple[str, ...]) -> None:
    for name in names:
        if set(name) & set("./\\"):
            raise InputError(f"{name!r} is not the name of a prior. To write there, use --output {name}.")


@click.command("report")
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_name)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="baserate-report.html",
    show_default=True,
    help="The page to write.",
)
@click.option("--open", "open_items", is_flag=True, help="Also list the open items, the overdue ones first.")
@store_option
def report_command(names: tuple[str, ...], output: Path, open_items: bool, location: str | None) -> None:
    """Write one HTML page on the named priors, or on all.

    For each it has a box that forecasts from any amount so far, whether to trust it, the backlog, the track record and
    charts. It needs no network and no server. Without --open it holds no rows, keys or text of items.

    \b
    Example:
      baserate report --output priors.html
      baserate report tickets --open --output team.html
    """
    from baserate.flows.report.page import write_report
    from baserate.store import Store

    refuse_paths(names)
    store = Store(location)
    if not names and not store.names(unpublished=True):
        raise InputError(f"The store {store.location} is empty. Fill it with `baserate refresh` or `baserate add`.")
    problems = write_report(store, output, names, open_items=open_items)
    for line in [*problems, f"Wrote {output}."]:
        note(line)
    if problems:
        raise SystemExit(1)
