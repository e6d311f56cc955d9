import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from baserate.flows.cli import main

from .loopback import web  # noqa: F401 (a fixture)
from .manual import filled_store, run_examples  # noqa: F401 (fixtures)
from .postgres import postgres  # noqa: F401 (a fixture)
from .webhook import webhook  # noqa: F401 (a fixture)

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure():
    for name in [name for name in os.environ if name.startswith(("BASERATE_", "PREFECT_"))]:
        del os.environ[name]
    os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test reads or writes the user's own store, catalogue or Prefect database."""
    home = tmp_path_factory.mktemp("home")
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "PREFECT_HOME"):
        os.environ[name] = str(home / name.lower())
    os.environ["BASERATE_STORE"] = str(home / "store")


@pytest.fixture(scope="session")
def need():
    """`need(found, what)` skips a test that lacks something from outside the project; in CI it fails."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
        return found

    return check


@pytest.fixture(scope="session")
def shared(need):
    """Other people's data and the reference answers, which are kept beside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    need(folder.is_dir(), "the folder ../shared of real data")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs `baserate` in this process and checks its exit status. With --json, `.rows` holds what it printed."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in arguments and result.stdout:
            result.rows = json.loads(result.stdout)
        return result

    return run
