"""Joining a Dask cluster."""

import importlib.util
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from baserate.priors.errors import BaserateError, InputError

if TYPE_CHECKING:
    from prefect.task_runners import TaskRunner

_WAIT_SECONDS = 15


def require_dask() -> None:
    if not importlib.util.find_spec("prefect_dask"):
        raise InputError("--dask needs prefect-dask. Install baserate with its extra: baserate[dask].")


@contextmanager
def dask_cluster(address: str) -> Iterator[tuple["TaskRunner", int]]:
    """Prefect's runner for the cluster, and the number of its workers."""
    require_dask()
    from prefect_dask import DaskTaskRunner

    # A step's data is its argument, so its graph is as large as it has to be.
    warnings.filterwarnings("ignore", "Sending large graph")
    with DaskTaskRunner(address=address, client_kwargs={"timeout": _WAIT_SECONDS}) as runner:
        try:
            runner.client.wait_for_workers(1, timeout=_WAIT_SECONDS)
            runner.client.run_on_scheduler(_fitter_version)
            fitters = runner.client.run(_fitter_version)
        except Exception as error:
            raise BaserateError(
                f"The Dask cluster at {address} cannot be used: {error}. "
                "Start its scheduler and at least one worker, all with baserate[dask] installed."
            ) from None
        if others := [worker for worker, fitter in fitters.items() if fitter != _fitter_version()]:
            raise BaserateError(f"The Dask worker {others[0]} has another release of baserate. Install this one there.")
        yield runner, len(fitters)


def _fitter_version() -> object:
    """On the cluster, the import of this package for the call turns Prefect's analytics off before any task."""
    from baserate.priors.models.prior import FITTER_VERSION

    return FITTER_VERSION
