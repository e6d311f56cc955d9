"""Tidying a deployment's runs after downtime."""

from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed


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
