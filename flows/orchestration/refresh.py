"""The refresh flow: for each source fetch, parse, fit, predict, check, publish; then a summary."""

import logging
import textwrap
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.events import emit_event
from prefect.runtime import deployment, flow_run
from prefect.states import Completed, Failed

from baserate.flows.orchestration.cluster import dask_cluster
from baserate.flows.orchestration.parameters import DiscreetFlow, restored
from baserate.flows.orchestration.runs import drop_old_runs, skip_missed_runs
from baserate.flows.orchestration.tasks import TaskSteps
from baserate.flows.steps.alerting import Alert
from baserate.flows.steps.plan import plan_refresh
from baserate.flows.steps.result import RefreshResult, explained, tally
from baserate.flows.text import PROGRESS_LOG, note, printable, readable
from baserate.priors.errors import BaserateError
from baserate.store.format import now


class RefreshError(BaserateError):
    """Some source failed or was held. `results` says what happened to each."""

    def __init__(self, message: str, results: Sequence[RefreshResult] = ()) -> None:
        super().__init__(message)
        self.results = list(results)


@partial(DiscreetFlow, name="baserate-refresh", persist_result=False)
def refresh(
    names: list[str] | None = None,
    store: str | Path | None = None,
    catalog: str | Path | None = None,
    mirror: str | Path | None = None,
    offline: bool = False,
    accept: bool = False,
    dask: str | None = None,
    report: str | Path | None = None,
    export: str | Path | None = None,
    keep: int | None = None,
    notify: str | None = None,
    report_open: bool = False,
) -> State:
    """Fetches, fits and publishes all sources or the named ones. The parameters are the options of `baserate refresh`.

    The caller gets a `RefreshResult` for each source. If any failed or was held, the run fails with a `RefreshError`
    that holds them.
    """
    places = {"store": store, "catalog": catalog, "mirror": mirror, "export": export, "report": report}
    options: dict[str, Any] = {"names": names, "keep": keep, "notify": notify}
    options |= {key: place and str(place) for key, place in places.items()}
    flags = {"offline": offline, "accept": accept, "report_open": report_open}
    # A scheduled run has no caller to print what it returns.
    tell = note if deployment.id and not flow_run.parent_flow_run_id else lambda text: None
    try:
        results = _refresh(dask, restored(options) | flags, tell)
    except Exception as error:
        tell(f"{now()} The refresh failed: {explained(error)}")
        raise explained(error) from None
    tell(f"{now()} {tally(results)}")
    for result in results:
        if result.status != "unchanged" or result.detail:
            tell(f"  {_line(result)}")
    if bad := [f"{result.name} {result.status}" for result in results if not result.ok]:
        message = f"{', '.join(bad)}. The summary artifact says why."
        return Failed(message=message, data=RefreshError(message, results))
    return Completed(message=tally(results), data=results)


def run_refresh(parameters: dict[str, Any]) -> list[RefreshResult]:
    """Runs the flow in this process, and gives its results whether or not all sources were published."""
    try:
        return refresh(**parameters)
    except RefreshError as error:
        return error.results


def _refresh(dask: str | None, options: dict[str, Any], tell: Callable[[str], None]) -> list[RefreshResult]:
    skip_missed_runs()
    plan = plan_refresh(**options)
    with dask_cluster(dask) if dask else nullcontext((None, 1)) as (cluster, workers):
        steps = partial(TaskSteps, progress=_log_progress, cluster=cluster, workers=workers)
        results = plan.run(steps, remote=bool(dask), events=partial(_emit, plan.store.location))
    _record(results, plan.store.location)
    if plan.keep:
        drop_old_runs(plan.keep)
    if plan.report:
        from baserate.flows.report.page import rewrite_report

        for line in rewrite_report(plan.store, plan.report, open_items=plan.report_open):
            get_run_logger().warning("%s", line)
            tell(f"{now()} {line}")
    return results


def _emit(location: str, alert: Alert) -> bool:
    resource = {
        "prefect.resource.id": f"baserate.prior.{alert.name}",
        "prefect.resource.name": alert.name,
        "baserate.store": location,
    }
    return bool(emit_event(f"baserate.{alert.kind}", resource, payload={"title": alert.headline, "text": alert.text}))


def _log_progress(name: str, doing: str) -> None:
    logging.getLogger(PROGRESS_LOG).debug("%s: %s", name, doing)


def _record(results: list[RefreshResult], location: str) -> None:
    logger = get_run_logger()
    for result in results:
        (logger.info if result.ok else logger.error)("%s", _line(result))
    create_markdown_artifact(_summary(results, location), key="baserate-refresh-summary", description=tally(results))


def _summary(results: list[RefreshResult], location: str) -> str:
    """Details may quote a fetched page, so they go in an indented block, where nothing is Markdown."""
    rows = [f"| `{o.name}` | {o.status} | {o.version} | {o.origin} | {readable(o.n)} |" for o in results]
    details = [*(f"{o.name}: {o.detail}" for o in results if o.detail), f"The store is {location}"]
    block = "\n\n".join(textwrap.fill(printable(detail), 68, break_on_hyphens=False) for detail in details)
    table = ["| name | status | version | origin | n |", "|---|---|---|---|--:|", *rows]
    return "\n".join([*table, "", f"{tally(results)}.", "", textwrap.indent(block, "    ")])


def _line(result: RefreshResult) -> str:
    return f"{result.name} {result.status} {result.version} {result.detail}".strip()
