"""Tidying the flow's runs: those missed or abandoned during downtime, and old ones."""

from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

_ENDED = ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]


def skip_missed_runs() -> None:
    """One refresh makes up for all that were missed, which Prefect would otherwise replay against the sources."""
    context = FlowRunContext.get()
    this = context.flow_run if context else None
    if not (this and this.deployment_id and this.auto_scheduled):
        return
    with get_client(sync_client=True) as client:
        drop_overdue_runs(client, this.deployment_id)


def drop_overdue_runs(client: SyncPrefectClient, deployment: UUID) -> None:
    """Those that the schedule made; a run that a person asked for stays."""
    now = datetime.now(UTC)
    while missed := [run for run in _runs(client, deployment, ["SCHEDULED"], now) if run.auto_scheduled]:
        for run in missed:
            with suppress(ObjectNotFound):
                client.delete_flow_run(run.id)


def drop_old_runs(keep: int) -> None:
    """Deletes the ended runs of this flow for the same store and sources, but for the latest. This run counts as one.

    A subflow run stays, since it is part of another flow's record.
    """
    context = FlowRunContext.get()
    assert context and context.flow_run
    this = context.flow_run
    ended = {"state": {"type": {"any_": _ENDED}}, "parent_task_run_id": {"is_null_": True}}
    with get_client(sync_client=True) as client:
        runs: list[FlowRun] = []
        while page := client.read_flow_runs(
            flow_filter=FlowFilter.model_validate({"id": {"any_": [this.flow_id]}}),
            flow_run_filter=FlowRunFilter.model_validate(ended),
            sort=FlowRunSort.START_TIME_DESC,
            offset=len(runs),
        ):
            runs += page
        for run in [run for run in runs if _subject(run) == _subject(this)][keep - 1 :]:
            with suppress(ObjectNotFound):
                client.delete_flow_run(run.id)


def _subject(run: FlowRun) -> tuple[object, ...]:
    return run.parameters.get("store"), run.parameters.get("names") or []


def close_abandoned_runs(client: SyncPrefectClient, deployment: UUID) -> None:
    """Runs that a killed process left as running."""
    for run in _runs(client, deployment, ["PENDING", "RUNNING", "CANCELLING"], None):
        client.set_flow_run_state(run.id, Crashed(message="baserate serve was killed during this run."), force=True)


def _runs(client: SyncPrefectClient, deployment: UUID, states: list[str], due: datetime | None) -> list[FlowRun]:
    return client.read_flow_runs(
        deployment_filter=DeploymentFilter.model_validate({"id": {"any_": [deployment]}}),
        flow_run_filter=FlowRunFilter.model_validate(
            {"state": {"type": {"any_": states}}, "expected_start_time": {"before_": due}}
        ),
    )
