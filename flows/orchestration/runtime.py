"""Somewhere for a flow to record its run."""

import atexit
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import httpx
from prefect.client.orchestration import get_client
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    PREFECT_CLIENT_MAX_RETRIES,
    get_current_settings,
    temporary_settings,
)

from baserate.flows.orchestration.server import Server, find_served, temporary_server
from baserate.priors.errors import BaserateError
from baserate.sources.fetching.addresses import redact


@contextmanager
def prefect_session(tell: Callable[[str], None] = lambda text: None) -> Iterator[None]:
    """Uses the server at PREFECT_API_URL, else that of `baserate serve`, else one that it starts."""
    with ExitStack() as stack:
        stack.enter_context(exit_on_sigterm())
        server = None
        if not get_current_settings().api.url:
            if server := find_served():
                tell(f"Recording this run at {server.url}")
            else:
                tell("Starting a temporary Prefect server, which takes some seconds.")
                server = until_exit(temporary_server())
        stack.enter_context(connected_to(server))
        yield


@contextmanager
def connected_to(server: Server | None) -> Iterator[None]:
    """Points Prefect's client at the server, or leaves it at the user's own."""
    updates: dict[Any, object] = {}
    if server:
        _bypass_proxies()
        # A server on this machine that does not answer is gone, and a run that it leaves behind should end soon.
        updates = {PREFECT_API_URL: f"{server.url}/api", PREFECT_API_AUTH_STRING: server.secret}
        updates[PREFECT_CLIENT_MAX_RETRIES] = 2
    with temporary_settings(updates):
        if server is None or server.process is None:
            _check_connection()
        yield


def until_exit(running: AbstractContextManager[Server]) -> Server:
    """Keeps a server up until this process exits, which is when Prefect sends its last events and logs."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(running)


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Lets `finally` blocks run."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _bypass_proxies() -> None:
    """A proxy cannot reach our loopback, and must not be sent the secret."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if exempt != "*":
        os.environ["no_proxy"] = ",".join(filter(None, (exempt, "127.0.0.1")))


def _check_connection() -> None:
    where = f"Prefect's server at {redact(str(get_current_settings().api.url))}"
    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        raise BaserateError(
            f"{where} answered {error.response.status_code}. Check PREFECT_API_URL, which ends in /api, "
            "and PREFECT_API_AUTH_STRING or PREFECT_API_KEY."
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError, ValueError):
        raise BaserateError(f"{where} does not answer. Start it, or unset PREFECT_API_URL.") from None
