"""Starting a Prefect server that needs a secret, and finding the one that `baserate serve` keeps running."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout
from prefect.settings import get_current_settings

from baserate.priors.errors import BaserateError

_STOP_SECONDS = 20
_SETTINGS = {
    # By default task runs are written one at a time, and those still waiting at shutdown are lost.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_READ_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_UI_API_URL": "/api",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
}


@dataclass(frozen=True)
class Server:
    url: str
    secret: str = field(repr=False)
    process: subprocess.Popen[str] | None = None


def state_folder() -> Path:
    """Beside Prefect's database, and for this user alone."""
    folder = get_current_settings().home / "baserate"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_file() -> Path:
    return state_folder() / "secret"


def find_served() -> Server | None:
    """The server of a living `baserate serve`. A dead one's port may be anyone's now, and must not get the secret."""
    folder = state_folder()
    with FileLock(folder / "starting.lock"):
        try:
            with FileLock(folder / "serving.lock", timeout=0):
                return None
        except Timeout:
            return Server((folder / "url").read_text(), secret_file().read_text().strip())


@contextmanager
def temporary_server() -> Iterator[Server]:
    # Two first starts at once would collide in the database's migration.
    with FileLock(state_folder() / "starting.lock") as starting, _started(0, _new_secret(), "temporary") as server:
        starting.release()
        yield server


@contextmanager
def lasting_server(port: int) -> Iterator[Server]:
    """A server with the UI and the scheduler, which `find_served` finds."""
    folder = state_folder()
    with FileLock(folder / "starting.lock") as starting:
        try:
            serving = FileLock(folder / "serving.lock").acquire(timeout=0)
        except Timeout:
            raise BaserateError(
                f"`baserate serve` is already running at {(folder / 'url').read_text()}. "
                "Stop it, or give this one its own PREFECT_HOME and --port."
            ) from None
        with serving, _started(port, _lasting_secret(), "lasting") as server:
            (folder / "url").write_text(server.url)
            starting.release()
            yield server


def _new_secret() -> str:
    return f"baserate:{secrets.token_urlsafe(24)}"


def _lasting_secret() -> str:
    path = secret_file()
    path.touch(mode=0o600)
    path.chmod(0o600)
    chosen = get_current_settings().server.api.auth_string
    secret = (chosen and chosen.get_secret_value()) or path.read_text().strip() or _new_secret()
    path.write_text(secret)
    return secret


@contextmanager
def _started(port: int, secret: str, kind: str) -> Iterator[Server]:
    log = state_folder() / f"{kind}-server.log"
    own = {
        "PREFECT_HOME": str(get_current_settings().home),
        "PREFECT_SERVER_API_AUTH_STRING": secret,
        "PREFECT_UI_ENABLED": str(kind == "lasting"),
        "PREFECT_UI_STATIC_DIRECTORY": str(state_folder() / "ui"),
    }
    with log.open("w") as errors:
        process = subprocess.Popen(
            # -P keeps the working folder's files from standing in for modules.
            [sys.executable, "-P", "-m", f"{__package__}.server_process", str(port), kind],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env=os.environ | {name: value for name, value in _SETTINGS.items() if name not in os.environ} | own,
            # Ctrl-C must reach the parent alone, which still has to tell the server how its run ended.
            start_new_session=True,
        )
    assert process.stdout
    ready = ""
    try:
        ready = next((line.strip() for line in process.stdout if line.strip().isdigit()), "")
        if not ready:
            cause = (log.read_text().strip().splitlines() or ["it was killed"])[-1].rstrip(".")
            raise BaserateError(f"Prefect's server did not start: {cause}. Its log is {log}.")
        yield Server(f"http://127.0.0.1:{ready}", secret, process)
    finally:
        try:
            process.communicate(timeout=_STOP_SECONDS if ready else 0)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
