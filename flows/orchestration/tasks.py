"""The steps of a refresh as Prefect tasks, run here or on a Dask cluster."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRunResult
from prefect.task_runners import TaskRunner

from baserate.flows.orchestration.payload import Payload
from baserate.flows.steps.result import explained
from baserate.flows.steps.runner import Result, Runner
from baserate.priors.errors import BaserateError

# More batches than workers, so that one slow batch does not leave the others idle.
_BATCHES_PER_WORKER = 2


def _perform(call: Payload) -> Payload:
    try:
        return Payload(call.open()())
    except Exception as error:
        raise explained(error) from None


class TaskSteps(Runner):
    """Makes a task of each step of one source, downstream of the step before it."""

    def __init__(
        self, name: str, progress: Callable[[str, str], None] | None, cluster: TaskRunner | None, workers: int
    ) -> None:
        super().__init__(name, progress)
        self._cluster = cluster
        self._upstream: list[State] = []
        self.batches = _BATCHES_PER_WORKER * workers if cluster else 1

    def run(self, label: str, step: Callable[..., Result], *arguments: Any) -> Result:
        self.tell(label)
        call = Payload(partial(step, *arguments))
        return self._results([self._task(label)(call, wait_for=self._upstream, return_state=True)])[0]

    def spread(self, label: str, step: Callable[..., Result], calls: Sequence[tuple[Any, ...]]) -> list[Result]:
        if self._cluster is None:
            return super().spread(label, step, calls)
        self.tell(label)
        # Naming the upstream runs draws the same graph as waiting for them, without sending their results along.
        upstream = {TaskRunResult(id=id) for state in self._upstream if (id := state.state_details.task_run_id)}
        futures = [
            self._cluster.submit(
                self._task(label), {"call": Payload(partial(step, *arguments))}, dependencies={"call": set(upstream)}
            )
            for arguments in calls
        ]
        for future in futures:
            try:
                future.result(raise_on_failure=False)
            except Exception as error:
                raise BaserateError(f"The Dask cluster lost the step {label!r}: {error!r}. See its logs.") from None
        return self._results([future.state for future in futures])

    def _task(self, label: str) -> Task[[Payload], Payload]:
        return Task(
            _perform, name=label, task_run_name=f"{self.name}: {label}", cache_policy=NO_CACHE, persist_result=False
        )

    def _results(self, states: list[State]) -> list[Any]:
        results = [state.result().open() for state in states]
        self._upstream = states
        return results
