"""`baserate serve`: a server, a deployment with a schedule, and a runner that starts one refresh at a time."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any, cast
from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron, Interval, Schedule
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from baserate.flows.orchestration.parameters import moved_to_environment
from baserate.flows.orchestration.refresh import refresh
from baserate.flows.orchestration.runs import close_abandoned_runs, drop_overdue_runs
from baserate.flows.orchestration.runtime import connected_to, exit_on_sigterm, until_exit
from baserate.flows.orchestration.server import Server, lasting_server, secret_file
from baserate.flows.steps.identity import digest
from baserate.priors.errors import BaserateError, InputError
from baserate.sources.fetching.addresses import redact
from baserate.sources.values.units import parse_amount

_POLL_SECONDS = 3
_YEAR = timedelta(days=366)


def make_schedule(cron: str | None, every: str | None, timezone: str) -> Schedule:
    if cron and every:
        raise InputError("Give --cron or --every, not both.")
    if cron:
        try:
            CronSchedule(cron=cron, timezone=timezone)
        except ValueError:
            raise InputError(
                f"{cron!r} in the time zone {timezone!r} is no schedule. "
                "Give minute, hour, day, month and weekday, as in --cron '0 3 * * *' --timezone Europe/Paris."
            ) from None
        return Cron(cron, timezone=timezone)
    every = every or "24h"
    # A bare number is not taken for seconds: whoever writes --every 6 may well mean hours.
    with suppress(InputError):
        seconds = parse_amount(every, "seconds")
        if seconds != parse_amount(every, "hours") and 1 <= seconds <= _YEAR.total_seconds():
            return Interval(timedelta(seconds=seconds))
    raise InputError(f"--every {every} is no interval. Give a number with a unit, from 1s to 366d, such as 6h.")


def serve(parameters: dict[str, Any], schedule: Schedule, port: int, tell: Callable[[str], None]) -> None:
    """Runs until SIGINT or SIGTERM."""
    given = get_current_settings().api.url
    with (
        suppress(KeyboardInterrupt),
        exit_on_sigterm(),
        connected_to(server := None if given else until_exit(lasting_server(port))),
    ):
        # A limit on the deployment itself would stay taken after a power cut, and cancel every later run.
        runner = Runner(name="baserate", limit=1, query_seconds=_POLL_SECONDS)
        deployment = refresh.to_deployment(
            _deployment_name(parameters),
            schedules=[schedule],
            paused=False,
            parameters=moved_to_environment(parameters),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        deployment_id = cast(UUID, runner.add_deployment(cast(RunnerDeployment, deployment)))
        with get_client(sync_client=True) as client:
            close_abandoned_runs(client, deployment_id)
            if schedule.interval:
                drop_overdue_runs(client, deployment_id)
                client.create_flow_run_from_deployment(deployment_id)
        when = (
            f"now and every {str(schedule.interval).removesuffix(', 0:00:00')}"
            if schedule.interval
            else f"at {schedule.cron} {schedule.timezone}"
        )
        tell(f"Refreshing {parameters['store']} {when}. Stop with Ctrl-C.")
        if server:
            tell(f"The UI is at {server.url}. Its password is the text in {secret_file()}")
        else:
            tell(f"The runs are recorded at {redact(str(given))}")
        asyncio.run(_run(runner, server))
    tell("Stopped.")


async def _run(runner: Runner, server: Server | None) -> None:
    """A runner whose server has died would poll in silence for good, so that ends the command."""
    running = asyncio.create_task(runner.start())
    try:
        while not running.done():
            await asyncio.wait([running], timeout=1)
            if server and server.process and server.process.poll() is not None and not runner.stopping:
                raise BaserateError("Prefect's server has stopped. Start `baserate serve` again.")
    finally:
        running.cancel()
        await asyncio.wait([running])
    running.result()


def _deployment_name(parameters: dict[str, Any]) -> str:
    """The same for each start, so that a new schedule replaces the old; different for other stores and machines."""
    store = parameters["store"]
    label = "".join(letter if letter.isalnum() else "-" for letter in PurePosixPath(store).name)
    return f"{label}-{digest(socket.gethostname(), store, parameters['names'])[:6]}"
