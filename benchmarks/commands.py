"""Whole commands beside the script that a user would write instead: pandas, and lifelines' Kaplan-Meier for each group.

Run as `python benchmarks/commands.py [WORD]...` for all cases, or for those whose name has one of the words. CPU time
and peak memory are those of the whole process. To measure something else, add a `Case` to `CASES`.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import print_header, print_row

RUNS = 2
BASERATE = [sys.executable, "-m", "baserate.flows.cli"]
ADD = ["add", "log", "{file}", "--start", "created", "--end", "resolved", "--by", "team", "--unit", "hours"]
REFRESH = ["refresh", "log", "--direct"]
SCRIPT = """
import sys
import pandas as pd
from lifelines import KaplanMeierFitter
path = sys.argv[1]
log = {read}
start, end = pd.to_datetime(log["created"]), pd.to_datetime(log["resolved"])
log["hours"] = (end.fillna(max(start.max(), end.max())) - start).dt.total_seconds() / 3600
log["done"] = end.notna()
for team, rows in log.groupby("team"):
    print(team, KaplanMeierFitter().fit(rows["hours"], rows["done"]).median_survival_time_)
"""


@dataclass(frozen=True)
class Format:
    read: str
    """The script's expression for the table at `path`."""
    write: Callable[[Any, Path], object]


FORMATS = {
    "csv": Format("pd.read_csv(path)", lambda log, path: log.to_csv(path, index=False)),
    "jsonl": Format(
        "pd.read_json(path, lines=True)", lambda log, path: log.to_json(path, orient="records", lines=True)
    ),
    "json": Format("pd.read_json(path)", lambda log, path: log.to_json(path, orient="records")),
    "html": Format("pd.read_html(path)[0]", lambda log, path: log.to_html(path, index=False, na_rep="")),
    "xlsx": Format("pd.read_excel(path)", lambda log, path: log.to_excel(path, index=False)),
    "parquet": Format("pd.read_parquet(path)", lambda log, path: log.to_parquet(path)),
}


@dataclass(frozen=True)
class Case:
    name: str
    format: str
    rows: int
    groups: int = 10
    command: Sequence[str] = tuple(ADD)
    """The arguments of `baserate`, with {file} for the log. Each run has an empty store."""
    before: Sequence[Sequence[str]] = ()
    """Commands that are run first, and not timed."""


CASES = [
    Case("add, CSV", "csv", 1_000),
    Case("add, CSV", "csv", 1_000_000),
    Case("add, CSV, 500 groups", "csv", 10_000, groups=500),
    Case("add, JSON Lines", "jsonl", 1_000_000),
    Case("add, JSON list", "json", 300_000),
    Case("add, HTML table", "html", 100_000),
    Case("add, Excel", "xlsx", 50_000),
    Case("add, Parquet", "parquet", 1_000_000),
    Case("refresh, unchanged", "csv", 1_000, command=REFRESH, before=[ADD]),
    Case("refresh, unchanged", "csv", 1_000_000, command=REFRESH, before=[ADD]),
]


def write_log(case: Case, path: Path) -> None:
    """A year of tickets, of which the latest are still open."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    team = random.integers(0, case.groups, case.rows)
    created = np.datetime64("2025-01-01T00:00:00") + np.sort(random.integers(0, 365 * 86_400, case.rows))
    resolved = created + (3_600 * random.lognormal(3 + team / case.groups, 1.4)).astype(int) + 1
    log = {
        "id": np.char.add("T-", np.arange(case.rows).astype(str)),
        "team": np.char.add("team ", team.astype(str)),
        "priority": random.choice(["low", "normal", "high"], case.rows),
        "created": created.astype(str),
        "resolved": pd.Series(resolved.astype(str)).where(resolved <= created[-1]),
    }
    FORMATS[case.format].write(pd.DataFrame(log), path)


def cost(command: Sequence[str], store: str = "") -> tuple[float, float]:
    """CPU seconds and peak MB of one process."""
    environment = os.environ | {"BASERATE_STORE": store}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def cost_of_case(case: Case, path: Path) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as store:
        commands = ([*BASERATE, *(word.format(file=path) for word in words)] for words in (*case.before, case.command))
        return [cost(command, store) for command in commands][-1]


def main(words: Sequence[str]) -> None:
    print_header("Case", "Rows", "CPU, s", "Script, s", "Ratio", "Memory, MB", "Script, MB", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        for case in (case for case in CASES if not words or any(word in case.name for word in words)):
            path = Path(scratch, f"{case.rows}-{case.groups}.{case.format}")
            if not path.exists():
                # In a process of its own: a child's peak memory starts from its parent's.
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(write_log, case, path).result()
            script = [sys.executable, "-c", SCRIPT.format(read=FORMATS[case.format].read), str(path)]
            runs = [(cost_of_case(case, path), cost(script)) for _ in range(RUNS)]
            (seconds, memory), (script_seconds, script_memory) = map(min, zip(*runs, strict=True))
            times = seconds, script_seconds, seconds / script_seconds
            print_row(case.name, f"{case.rows:,}", *times, round(memory), round(script_memory), memory / script_memory)


if __name__ == "__main__":
    main(sys.argv[1:])
