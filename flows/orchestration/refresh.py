"""The refresh flow: for each source fetch, parse, fit, predict, check, publish; then a summary."""

import os
import textwrap
from collections.abc import Callable
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from baserate.flows.orchestration.cluster import dask_cluster
from baserate.flows.orchestration.runs import skip_missed_runs
from baserate.flows.orchestration.tasks import TaskSteps
from baserate.flows.steps.plan import plan_refresh
from baserate.flows.steps.result import RefreshResult, explained, tally
from baserate.flows.text import note, printable, readable
from baserate.sources.fetching.addresses import redact
from baserate.store.format import now

_PRIVATE_MIRROR = "BASERATE_PRIVATE_MIRROR"


@flow(name="baserate-refresh", persist_result=False)
def refresh(
    names: list[str] | None = None,
    store: str | None = None,
    catalog: str | None = None,
    mirror: str | None = None,
    offline: bool = False,
    accept: bool = False,
    dask: str | None = None,
    report: str | None = None,
) -> State:
    """Fetches, fits and publishes all sources or the named ones. The run fails if any of them failed or was held."""
    return _refresh(
        dask, report, names=names, store=store, catalog=catalog, mirror=mirror, offline=offline, accept=accept
    )


@dataclass
class _Caller:
    """What a command in this process wants from the flow, which its recorded parameters and state cannot carry."""

    progress: Callable[[str, str], None] | None = None
    results: list[RefreshResult] = field(default_factory=list)


_caller: ContextVar[_Caller | None] = ContextVar("caller", default=None)


def run_refresh(parameters: dict[str, Any], progress: Callable[[str, str], None] | None = None) -> list[RefreshResult]:
    """Runs the flow in this process."""
    caller = _Caller(progress)
    token = _caller.set(caller)
    try:
        state = refresh(**recordable(parameters), return_state=True)
    finally:
        _caller.reset(token)
    if not caller.results:
        state.result()
    return caller.results


def recordable(parameters: dict[str, Any]) -> dict[str, Any]:
    """Prefect records a flow's parameters, so a mirror's credentials go by the environment instead."""
    mirror = parameters.get("mirror")
    if not mirror or redact(mirror) == mirror:
        return parameters
    os.environ[_PRIVATE_MIRROR] = mirror
    return parameters | {"mirror": redact(mirror)}


def _refresh(dask: str | None, report: str | None, mirror: str | None, **options: Any) -> State:
    caller = _caller.get()
    private = os.environ.get(_PRIVATE_MIRROR, "")
    try:
        skip_missed_runs()
        plan = plan_refresh(mirror=private if private and redact(private) == mirror else mirror, **options)
        with dask_cluster(dask) if dask else nullcontext((None, 1)) as (cluster, workers):
            progress = caller.progress if caller else None
            results = plan.run(lambda name: TaskSteps(name, progress, cluster, workers), remote=bool(dask))
        _record(results, plan.store.location)
        if caller:
            caller.results = results
        else:
            note(f"{now()} {tally(results)}")
            for result in results:
                if result.status != "unchanged":
                    note(f"  {_line(result)}")
        if report:
            from baserate.flows.report.page import write_report

            write_report(plan.store, Path(report))
    except Exception as error:
        if not caller:
            note(f"{now()} The refresh failed: {explained(error)}")
        raise explained(error) from None
    if bad := [f"{result.name} {result.status}" for result in results if not result.ok]:
        return Failed(message=f"{', '.join(bad)}. The summary artifact says why.")
    return Completed(message=tally(results))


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
