"""`baserate add` on a Parquet file of 50 million rows: peak memory, and how far binning moves the predictions.

Run as `python benchmarks/large_file.py [ROWS]`. It needs about 2 GB of disk in the temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from measure import print_header, print_row, verdict

from baserate.priors import Observations
from baserate.priors.building import build_prior
from baserate.sources.readers.tables import BINNED_ABOVE
from baserate.store import Store
from baserate.store.upkeep import remove

BATCH = 1_000_000
HOUR = 3_600_000
T = [0, 1, 5, 20, 100, 400]
QUANTILES = [0.1, 0.5, 0.9]
COLUMNS = {
    "values": ["--value", "hours", "--event", "done", "--by", "team"],
    "times": ["--start", "start", "--end", "end", "--by", "team", "--unit", "hours"],
}
COLUMNS["wide"] = COLUMNS["times"]
OTHER_COLUMNS = 40
"""In the wide file, beside the times."""


def batch(kind: str, seed: int) -> pa.Table:
    random = np.random.default_rng(seed)
    team = random.integers(0, 4, BATCH)
    totals = random.lognormal(2 + 0.2 * team, 1.2)
    teams = pa.DictionaryArray.from_arrays(team.astype(np.int8), ["a", "b", "c", "d"])
    if kind == "values":
        seen = random.exponential(200, BATCH)
        return pa.table({"hours": np.minimum(totals, seen), "done": totals <= seen, "team": teams})
    export = np.datetime64("2026-01-01", "ms")
    start = export - random.integers(0, 2000 * HOUR, BATCH)
    end = start + (totals * HOUR).astype(np.int64)
    others = {f"note {number}": teams.cast(pa.string()) for number in range(OTHER_COLUMNS)} if kind == "wide" else {}
    return pa.table({"start": start, "end": pa.array(end, mask=end > export), "team": teams, **others})


def write(path: Path, kind: str, rows: int) -> None:
    with pq.ParquetWriter(path, batch(kind, 0).schema) as writer:
        for seed in range(rows // BATCH):
            writer.write_table(batch(kind, seed))


def add(path: Path, kind: str, store: Path) -> tuple[float, float]:
    """Wall seconds and peak GB of the whole process."""
    command = [
        sys.executable,
        "-m",
        "baserate.flows.cli",
        "add",
        kind,
        str(path),
        *COLUMNS[kind],
        "--store",
        str(store),
    ]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def largest_shift(path: Path, store: Path) -> float:
    """Between the stored prior and one built from the same rows as they are."""
    rows = pq.read_table(path)
    data = Observations.from_values(rows["hours"].to_numpy(), rows["done"].to_numpy())
    exact, binned = build_prior(data), Store(store).load("values")
    return max(
        float(np.abs(binned.predict(T, QUANTILES, rule) / exact.predict(T, QUANTILES, rule) - 1).max())
        for rule in ("survival", "uniform")
    )


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path, store = Path(scratch, "rows.parquet"), Path(scratch, "store")
        print_header("Columns", "Rows", "File, GB", "Seconds", "Peak memory, GB", "Target", "")
        for kind in COLUMNS:
            write(path, kind, rows)
            seconds, peak = add(path, kind, store)
            print_row(kind, f"{rows:,}", path.stat().st_size / 1e9, seconds, peak, "under 2", verdict(peak < 2))
            remove(Store(store), kind)

        # Just past the size at which binning starts, the rows can still be fitted as they are.
        write(path, "values", BINNED_ABOVE + BATCH)
        add(path, "values", store)
        shift = largest_shift(path, store)
        is_told = any("binned" in note for note in Store(store).load("values").provenance.notes)
        print_header("Rows", "Largest shift of a prediction, %", "Provenance says so", "Target", "")
        print_row(f"{BINNED_ABOVE + BATCH:,}", 100 * shift, is_told, "under 0.1", verdict(shift < 1e-3 and is_told))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000_000)
