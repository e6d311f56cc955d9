"""`baserate refresh` and `baserate serve`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from baserate.flows.cli.options import catalog_option, complete_name, json_option, store_option, with_options
from baserate.flows.cli.output import print_rows, say
from baserate.flows.cli.progress import Progress
from baserate.flows.orchestration import quiet_console
from baserate.flows.text import note
from baserate.priors.errors import InputError

if TYPE_CHECKING:
    from baserate.flows.steps import RefreshResult


def _in_a_folder(ctx: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}. Make it first.")
    return path


_shared_options = with_options(
    click.argument("names", nargs=-1, shell_complete=complete_name),
    store_option,
    catalog_option,
    click.option("--offline", is_flag=True, help="Use no network: the last snapshot, else the packaged baseline."),
    click.option("--mirror", metavar="DIR|URL", help="Read https://host/path from MIRROR/host/path."),
    click.option("--dask", metavar="ADDRESS", help="Parse and fit on the Dask cluster with this scheduler."),
    click.option(
        "--export", metavar="DIR|DATABASE_URL", help="Keep flat tables of all priors and forecasts current there."
    ),
    click.option(
        "--notify",
        metavar="URL",
        envvar="BASERATE_NOTIFY",
        show_envvar=True,
        help="Send alerts to this webhook or Apprise address, which is kept secret.",
    ),
    click.option(
        "--keep",
        type=click.IntRange(min=1),
        metavar="N",
        help="Prune to N versions after each run. Default: delete nothing.",
    ),
    click.option(
        "--report",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=_in_a_folder,
        help="Afterwards write the HTML report here.",
    ),
    click.option("--report-open", is_flag=True, help="List the open items in that report, the overdue ones first."),
)


@click.command()
@_shared_options
@click.option("--accept", is_flag=True, help="Publish even what the gate would hold, or what was rolled back.")
@click.option("--direct", is_flag=True, help="Run the same steps with no Prefect server and no run record.")
@json_option
def refresh_command(dask: str | None, direct: bool, as_json: bool, **options: Any) -> None:
    """Fetch, fit and publish all sources, or the named ones.

    NAME@VERSION rebuilds that version from its raw snapshot instead. The exit status is 1 if anything failed or was
    held; the last good version then stays.

    \b
    Example:
      baserate refresh --offline
      baserate refresh tickets --direct
    """
    from baserate.flows.steps.plan import plan_refresh
    from baserate.flows.steps.runner import Runner

    if direct and dask:
        raise InputError("--dask works through Prefect. Leave out --direct.")
    parameters = _parameters(**options)
    plan = plan_refresh(**parameters)
    if direct:
        progress = Progress()
        results = plan.run(lambda name: Runner(name, progress))
    else:
        quiet_console()
        from baserate.flows.orchestration.runtime import prefect_session

        with prefect_session(note):
            from baserate.flows.orchestration.refresh import run_refresh

            Progress().follow_log()
            results = run_refresh(parameters | {"dask": dask, "report": None, "report_open": False})
    _summarise(results, plan.store.location, as_json)
    if plan.report:
        from baserate.flows.report.page import rewrite_report

        for line in rewrite_report(plan.store, plan.report, open_items=plan.report_open):
            note(line)
        note(f"The report is in {options['report']}")
    sys.exit(0 if all(result.ok for result in results) else 1)


@click.command()
@_shared_options
@click.option("--cron", metavar="EXPR", help="When to refresh, as five cron fields.")
@click.option("--timezone", metavar="ZONE", default="UTC", show_default=True, help="The time zone of --cron.")
@click.option("--every", metavar="TIME", help="How often to refresh, such as 30m or 6h. Default: 24h.")
@click.option("--port", type=click.IntRange(1, 65535), default=4200, show_default=True, help="The UI's port.")
def serve_command(
    dask: str | None, cron: str | None, timezone: str, every: str | None, port: int, **options: Any
) -> None:
    """Refresh on a schedule, with Prefect's UI, until stopped.

    It starts a Prefect server on 127.0.0.1 that needs a generated secret, or uses the one at PREFECT_API_URL.

    \b
    Example:
      baserate serve --every 6h
      baserate serve --cron "0 3 * * *" --report priors.html
    """
    quiet_console()
    from baserate.flows.orchestration.serving import make_schedule, serve
    from baserate.flows.steps.plan import plan_refresh

    schedule = make_schedule(cron, every, timezone)
    parameters = _parameters(**options)
    plan_refresh(**parameters)
    serve(parameters | {"dask": dask}, schedule, port, note)


def _parameters(
    names: tuple[str, ...],
    location: str | None,
    catalog: Path | None,
    mirror: str | None,
    export: str | None,
    report: Path | None,
    **flags: Any,
) -> dict[str, Any]:
    """The flow's parameters, which mean the same from any working folder."""
    from baserate.sources.fetching.addresses import is_local, local_path
    from baserate.store import Store

    return {
        "names": list(names),
        "store": Store(location).location,
        "catalog": catalog and str(catalog.absolute()),
        "report": report and str(report.absolute()),
        **{
            option: str(local_path(place).absolute()) if place and is_local(place) else place
            for option, place in (("mirror", mirror), ("export", export))
        },
        **flags,
    }


def _summarise(results: list["RefreshResult"], location: str, as_json: bool) -> None:
    from baserate.flows.steps.result import tally

    print_rows([result.row() for result in results], as_json, ["name", "status", "version", "origin", "n"])
    tell = note if as_json else say
    tell("")
    for result in results:
        if result.detail:
            tell(f"{result.name}: {result.detail}")
    tell(f"{tally(results)}. The store is {location}")
