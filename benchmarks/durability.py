"""Kills, a full disk and racing writers, while DuckDB reads. Exits with 1 if anything was lost or read in part."""

import argparse
import multiprocessing
import random
import resource
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from itertools import cycle
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
from measure import print_header, print_row, verdict

import baserate
from baserate.flows.steps import RefreshResult, keeping, refresh_source
from baserate.flows.steps.plan import plan_refresh
from baserate.flows.steps.runner import Runner
from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.source import Document, Source
from baserate.store import Store, log
from baserate.store.upkeep import size_of, verify

NAME = "jobs"
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["baserate.flows.steps", "baserate.flows.steps.exporting", "baserate.flows.export.database", "duckdb", "pandas"]
)


def parse(documents: list[Document]) -> Items:
    return Items(Observations.from_values(np.frombuffer(documents[0].content)))


def refresh(folder: str, seed: int, runner: Runner | None = None) -> RefreshResult:
    """Each seed gives other data of another size: files of equal size would hide a mixed read."""
    content = np.random.default_rng(seed).lognormal(size=40 + seed * 37 % 200).tobytes()
    source = Source(NAME, "hours", ("jobs.bin",), parse, lambda get, addresses: [Document("jobs.bin", content)])
    return refresh_source(Store(folder), source, accept=True, runner=runner)


@cache
def database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect()


def reads_whole(folder: str) -> bool:
    """Whether DuckDB, following the pointer, finds tables that all belong to that version."""
    version = Path(folder, NAME, "LATEST").read_text()
    tables = Path(folder, NAME, version)
    try:
        found = database().execute(
            "SELECT version, n = (FROM read_parquet(?) SELECT sum(weight)), (FROM read_parquet(?) SELECT count(*) > 0) "
            "FROM read_parquet(?)",
            [str(tables / f"{table}.parquet") for table in ("observations", "predictions", "prior")],
        )
        return found.fetchall() == [(version, True, True)]
    except duckdb.Error:
        return False


def faults(folder: str, acknowledged: list[str]) -> int:
    """Damaged files, and versions that a writer was told are published but that the store lacks."""
    store = Store(folder)
    logged = {event.version for event in store.history(NAME) if event.kind == "published"}
    kept = logged.intersection(store.versions(NAME))
    return sum(not row["ok"] for row in verify(store, NAME)) + len(set(acknowledged) - kept)


def write_until_killed(folder: str, seed: int, parent: Connection) -> None:
    """One refresh that must succeed unaided after the last kill, and one that announces its publish step."""
    began = {}
    outcome = refresh(folder, seed, Runner(NAME, lambda name, doing: began.setdefault(doing, time.perf_counter())))
    parent.send((outcome, time.perf_counter() - began["publish"]))
    refresh(folder, seed + 1, Runner(NAME, lambda name, doing: doing == "publish" and parent.send(None)))
    time.sleep(60)


def run_and_kill(chance: random.Random, target: Callable[..., None], *arguments: object) -> Any:
    """Starts a writer and kills it at a random point of the step that it announces. Returns its first run's outcome."""
    ours, theirs = PROCESSES.Pipe()
    writer = PROCESSES.Process(target=target, args=(*arguments, theirs))
    writer.start()
    theirs.close()
    outcome, step_seconds = ours.recv()
    ours.recv()
    time.sleep(chance.uniform(0, step_seconds))
    writer.kill()
    writer.join()
    return outcome


def kills(folder: str, count: int) -> tuple[str, int]:
    chance = random.Random(0)
    acknowledged, wrong, cut_short = [], 0, 0
    for seed in range(0, 2 * count, 2):
        outcome = run_and_kill(chance, write_until_killed, folder, seed)
        acknowledged.append(outcome.version)
        cut_short += Store(folder).current(NAME) == outcome.version
        wrong += (outcome.status != "published") + (not reads_whole(folder))
    wrong += not refresh(folder, 2 * count).ok
    return f"{count} kills, {cut_short} before the pointer moved", wrong + faults(folder, acknowledged)


def refresh_with_room(folder: str, seed: int, size: int) -> RefreshResult:
    """The kernel refuses to let any file grow past `size`, in mid-write as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        return refresh(folder, seed)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def full_disk(folder: str, count: int) -> tuple[str, int]:
    acknowledged, wrong = [refresh(folder, 0).version], 0
    with PROCESSES.Pool(1) as writer:
        for seed, size in enumerate(np.linspace(0, 8000, count).astype(int).tolist(), 1):
            wrong += writer.apply(refresh_with_room, (folder, seed, size)).status != "failed"
            wrong += not reads_whole(folder) or Store(folder).current(NAME) != acknowledged[-1]
            outcome = refresh(folder, seed)
            wrong += outcome.status != "published"
            acknowledged.append(outcome.version)
    return f"{count} publishes without room", wrong + faults(folder, acknowledged)


def race(folder: str, count: int) -> tuple[str, int]:
    refresh(folder, 0)
    reads = wrong = 0
    with PROCESSES.Pool(3) as writers:
        racing = writers.map_async(partial(refresh, folder), range(1, count + 1), chunksize=1)
        while not racing.ready():
            reads += 1
            wrong += not reads_whole(folder)
        outcomes = racing.get()
    wrong += sum(outcome.status != "published" for outcome in outcomes)
    return f"{count} publishes by three writers, {reads:,} reads", wrong + faults(folder, [o.version for o in outcomes])


def write_tracker(folder: str, day: int) -> Path:
    """A tracker's export as it was on some day, with keys and open items."""
    started = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(3 * (40 + day)) * 8, "h")
    ended = started + pd.to_timedelta(np.round(np.random.default_rng(0).lognormal(5, 0.6, len(started))), "h")
    rows = pd.DataFrame({"start": started, "end": ended.where(ended <= started[-1])})
    rows.to_csv(path := Path(folder, "tracker.csv"), index_label="key")
    return path


def deliver(folder: str, day: int, destination: str, tell: Callable[[str, str], None] | None = None) -> bool:
    """A refresh with forecasts, an export and pruning. The log is archived and forecasts are thinned on most runs."""
    log.RECENT_ENTRIES = keeping.NEWEST_FORECASTS = 2
    write_tracker(folder, day)
    plan = plan_refresh([NAME], f"{folder}/store", accept=True, export=destination, keep=2)
    return all(result.ok for result in plan.run(lambda name: Runner(name, tell)))


def deliver_until_killed(folder: str, day: int, destination: str, step: str, parent: Connection) -> None:
    """One run that must succeed unaided after the last kill and times the step, and one that announces it."""
    marks: list[tuple[str, float]] = []
    is_ok = deliver(folder, day, destination, lambda name, doing: marks.append((doing, time.perf_counter())))
    at = [doing for doing, _ in marks].index(step)
    parent.send((is_ok and is_complete(folder, destination), marks[at + 1][1] - marks[at][1]))
    deliver(folder, day + 1, destination, lambda name, doing: doing == step and parent.send(None))
    time.sleep(60)


def exported_version(destination: str) -> str:
    """The version in an export, or nothing if its tables disagree."""
    query = """SELECT version FROM prior WHERE n = (SELECT sum(weight) FROM observations)
        AND n_censored = (SELECT count(*) FROM forecasts WHERE forecasts.version = prior.version)"""
    if destination.startswith("sqlite"):
        with closing(sqlite3.connect(destination.removeprefix("sqlite:///"))) as connection:
            rows = connection.execute(query).fetchall()
    else:
        latest = Path(destination, Path(destination, "LATEST").read_text())
        views = ", ".join(f"{t} AS (FROM '{latest}/{t}.parquet')" for t in ("prior", "observations", "forecasts"))
        rows = database().execute(f"WITH {views} {query}").fetchall()
    return rows[0][0] if len(rows) == 1 else ""


def is_complete(folder: str, destination: str) -> bool:
    """Whether the export is current, each version has its forecasts, and no file is left that no record names."""
    store = Store(f"{folder}/store")
    return (
        exported_version(destination) == store.current(NAME)
        and len(store.versions(NAME)) == 2
        and all(store.forecasts(NAME, version) for version in store.versions(NAME))
        and size_of(store, NAME) == sum(store.files.sizes(NAME).values())
        and not any(any(Path(place).rglob(".unfinished-*")) for place in (store.location, destination))
    )


def later_kills(folder: str, count: int) -> tuple[str, int]:
    chance, wrong = random.Random(0), 0
    baserate.add(NAME, write_tracker(folder, 0), start="start", end="end", key="key", store=f"{folder}/store")
    exports = f"{folder}/export", f"sqlite:///{folder}/export.db"
    targets = [("forecast", exports[0]), ("export", exports[0]), ("export", exports[1]), (f"prune {NAME}", exports[1])]
    for trial, (step, destination) in zip(range(count), cycle(targets)):
        is_ok = run_and_kill(chance, deliver_until_killed, folder, 2 * trial + 1, destination, step)
        wrong += (not is_ok) + (not exported_version(destination)) + faults(f"{folder}/store", [])
    return f"{count} kills while forecasting, exporting and pruning", wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="The other trials scale with this.")
    count = parser.parse_args().kills
    print_header("Trial", "Faults", "Target: none")
    total = 0
    trials = {kills: count, later_kills: max(count // 2, 4), full_disk: max(count // 10, 2), race: max(count // 2, 6)}
    for trial, size in trials.items():
        with tempfile.TemporaryDirectory() as folder:
            what, found = trial(folder, size)
        print_row(what, found, verdict(not found))
        total += found
    sys.exit(total > 0)


if __name__ == "__main__":
    main()
