"""A refresh beside an empty Prefect flow, and two Dask workers beside one. Usage: refresh_speed.py MIRROR"""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from distributed import LocalCluster
from measure import print_header, print_row, verdict

from baserate.flows.orchestration import quiet_console
from baserate.flows.orchestration.refresh import run_refresh
from baserate.flows.orchestration.runtime import prefect_session
from baserate.store import Store

# isort: split
# Imported after baserate has turned its analytics off, for this process and those that it starts.
from prefect.settings import PREFECT_HOME, temporary_settings

EMPTY_FLOW = [sys.executable, "-c", "from prefect import flow; flow(lambda: None, name='empty')()"]
BASERATE = [sys.executable, "-m", "baserate.flows.cli"]
GROUPS = (4_000, 10_000)
ROUNDS = 2


def wall_seconds(command: list[str], home: Path) -> float:
    environment = os.environ | {"PREFECT_HOME": str(home), "BASERATE_STORE": str(home / "store")}
    started = time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def against_empty_flow(folder: Path, mirror: str) -> None:
    """Each command runs twice in a fresh home: first to build, and then with nothing changed."""
    refreshes = {"offline": ["--offline"], "mirror": ["--mirror", mirror]}
    commands = {"empty": EMPTY_FLOW} | {name: [*BASERATE, "refresh", *options] for name, options in refreshes.items()}
    rounds = [
        [[wall_seconds(command, folder / f"{name}-{round}") for _ in range(2)] for name, command in commands.items()]
        for round in range(ROUNDS)
    ]
    empty, *times = np.min(rounds, axis=0).tolist()
    print_header("All built-ins", "Empty flow (s)", "Refresh (s)", "Ratio", "Target")
    for name, both in zip(refreshes, times, strict=True):
        for case, theirs, ours, target in zip(("fresh home", "unchanged"), empty, both, (2, 1.25), strict=True):
            met = verdict(ours / theirs <= target)
            print_row(f"--{name}, {case}", theirs, ours, ours / theirs, f"at most {target}: {met}")


def write_catalog(folder: Path, count: int) -> Path:
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(count), 50)
    hours = random.lognormal(random.normal(size=count)[groups])
    rows = "".join(f"{hour},team {group}\n" for hour, group in zip(hours, groups, strict=True))
    (folder / "jobs.csv").write_text("hours,team\n" + rows)
    (folder / "few.csv").write_text("hours,team\n" + "".join(rows.splitlines(keepends=True)[: 200 * 50]))
    catalog = folder / "catalog.toml"
    for name in ("jobs", "few"):
        add = ["add", name, str(folder / f"{name}.csv"), "--value", "hours", "--by", "team", "--catalog", str(catalog)]
        wall_seconds([*BASERATE, *add], folder / "local")
    return catalog


@contextmanager
def cluster_of(workers: int) -> Iterator[str]:
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=workers, **options) as cluster:
        yield cluster.scheduler_address


def on_dask(folder: Path, groups: int) -> None:
    """Times the flow alone: the server is up, and the workers have run a small source and so have their imports."""
    folder.mkdir()
    catalog = write_catalog(folder, groups)
    local = Store(folder / "local" / "store").tables("jobs", ["fits", "predictions", "evaluation"])
    times, equal = [], True
    with prefect_session():
        for workers in (1, 2):
            with cluster_of(workers) as address:
                parameters = {"store": str(folder / f"dask-{workers}"), "catalog": str(catalog), "dask": address}
                run_refresh(parameters | {"names": ["few"]})
                started = time.perf_counter()
                run_refresh(parameters | {"names": ["jobs"]})
                times.append(time.perf_counter() - started)
            equal &= Store(parameters["store"]).tables("jobs", local) == local
    gain = times[0] / times[1]
    met = verdict(gain >= 1.6 and equal)
    print_row(f"{groups:,} groups on Dask", *times, gain, "yes" if equal else "no", f"at least 1.6: {met}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        against_empty_flow(Path(scratch), sys.argv[1] if len(sys.argv) > 1 else "../shared/upstream")
        quiet_console()
        logging.disable(logging.INFO)
        with temporary_settings({PREFECT_HOME: Path(scratch, "home")}):
            print_header("Case", "One worker (s)", "Two workers (s)", "Gain", "Same tables as local", "Target")
            for count in GROUPS:
                on_dask(Path(scratch, f"{count}-groups"), count)
