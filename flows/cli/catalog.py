"""`baserate add` and `baserate remove`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from baserate.flows.cli.columns import table_options
from baserate.flows.cli.options import (
    catalog_option,
    complete_name,
    json_option,
    one_page_option,
    sampling_option,
    store_option,
)
from baserate.flows.cli.output import print_rows, say
from baserate.flows.cli.sections import SectionedCommand
from baserate.flows.text import note, readable
from baserate.priors.wording import counted

if TYPE_CHECKING:
    from baserate.priors.data.items import Items


@click.command(cls=SectionedCommand)
@click.argument("name")
@click.argument("addresses", metavar="FILE|URL...", nargs=-1, required=True)
@table_options
@sampling_option
@click.option("--plateau/--no-plateau", default=None, help="Whether some items never end. Default: all end in time.")
@click.option(
    "--half-life",
    metavar="90d|none",
    help="The time in which past experience loses half its weight. Default: it fades only after a change of pace.",
)
@click.option("--reader", type=click.Choice(["table", "life-table", "recipes"]), help="Default: detected.")
@click.option("--year", type=int, help="Which year of a life table. Default: the last.")
@click.option("--keep-history", is_flag=True, default=None, help="Keep the items that later exports no longer have.")
@click.option("--service", metavar="NAME", help="github-issues, github-runs, jira or prefect. It knows the columns.")
@click.option("--query", metavar="SQL", help="A SELECT to run, where the URL is a database's.")
@one_page_option
@click.option(
    "--token-env", metavar="VAR", help="The environment variable that holds a token, or a service's name:password."
)
@click.option("--population", metavar="TEXT", help="Who or what was counted.")
@click.option("--licence", metavar="TEXT", help="The data's licence.")
@click.option("--citation", metavar="TEXT", help="Whom to credit.")
@click.option("--mirror", metavar="DIR|URL", default="", help="Read https://host/path from MIRROR/host/path.")
@store_option
@catalog_option
@json_option
def add_command(
    name: str,
    addresses: tuple[str, ...],
    mirror: str,
    location: str | None,
    catalog: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Build a prior from your own data, and keep it in later refreshes.

    NAME is what you call the prior. Most logs need only --start and --end; include the items that are still open.
    It reads CSV and other text tables, Excel, Parquet, JSON and HTML tables. GitHub, Jira, Prefect, life tables and
    recipe pages need no columns. Under a built-in's name, it points that built-in at another edition.

    \b
    Example:
      baserate add tickets export.csv --start Created --end Resolved --by Type --where "Status != 'Cancelled'"
      baserate add builds runs.json --value duration --event finished --unit minutes
      baserate add bugs https://github.com/OWNER/NAME/issues
      baserate add jobs sqlite:///jobs.db --query "SELECT * FROM jobs" --start began --end ended
    """
    from baserate.flows.cli.progress import Progress
    from baserate.flows.steps.adding import add_source
    from baserate.store import Store

    store = Store(location)
    catalog = catalog or store.catalog_path
    added = add_source(store, catalog, name, list(addresses), options, mirror, Progress())
    for reason, count in added.items.dropped.items():
        note(f"Left out {counted(count, 'row')}: {reason}.")
    for line in filter(None, (*added.items.notes, *added.notes, added.result.detail)):
        note(line)
    if as_json:
        print_rows([added.result.row()], as_json)
    else:
        say(f"Added {name}: {_summary(added.items)}. Version {added.result.version}, listed in {catalog}")


@click.command()
@click.argument("name", shell_complete=complete_name)
@click.option("--dry-run", is_flag=True, help="Only list the files that would be deleted.")
@store_option
@catalog_option
def remove_command(name: str, dry_run: bool, location: str | None, catalog: Path | None) -> None:
    """Delete a prior with all its versions, and its entry in the catalogue.

    Your own files are not touched. A built-in comes back, from its usual address, with the next refresh.

    \b
    Example:
      baserate remove tickets
    """
    from baserate.flows.steps.adding import remove_source
    from baserate.store import Store

    store = Store(location)
    keys = remove_source(store, catalog or store.catalog_path, name, dry_run=dry_run)
    for line in [f"{store.location}/{key}" for key in keys] if dry_run else [f"Removed {name}."]:
        say(line)


def _summary(items: "Items") -> str:
    data = items.observations
    parts = ["a whole population" if data.population else f"{readable(data.n)} items"]
    parts += [f"{readable(data.n_censored)} still running"] if data.n_censored and not data.population else []
    parts += [counted(len(items.groups.names), "group")] if items.groups else []
    return ", ".join([*parts, f"in {items.unit}" if items.unit else "with no unit"])
