"""Forecasts of many items: JSON beside CSV, the alarm of the track record, and its cost after many refreshes.

Run as `python benchmarks/open_items.py`. Times are CPU seconds.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from commands import BASERATE, cost
from measure import print_header, print_row, seconds

import baserate
from baserate.flows.forecasts.track_record import stopped_covering, track_record
from baserate.store import Store

STEADY, SLOWED = 40, 12
TIMES = {"start": "start", "end": "end", "unit": "days"}


def export(starts: np.ndarray, totals: np.ndarray, day: float) -> pd.DataFrame:
    def times(days: np.ndarray) -> pd.DatetimeIndex:
        return (pd.Timestamp("2022-01-01") + pd.to_timedelta(days, unit="D")).round("s")

    ends = times(starts + totals).where(starts + totals <= day)
    return pd.DataFrame({"key": np.arange(len(starts)), "start": times(starts), "end": ends})[starts <= day]


def outputs(folder: str) -> None:
    random = np.random.default_rng(0)
    baserate.save(baserate.build({"days": random.lognormal(2, 1, 5000)}), "log", store=folder)
    print_header("predict --input", "CSV, s", "JSON, s", "Ratio", "CSV, MB", "JSON, MB")
    for rows in (100_000, 1_000_000):
        ages = {"key": np.char.add("T-", np.arange(rows).astype(str)), "age": random.lognormal(2, 1, rows).round(3)}
        pd.DataFrame(ages).to_csv(Path(folder, "in.csv"), index=False)
        command = [*BASERATE, "predict", "log", "--input", f"{folder}/in.csv", "--column", "age"]
        ways = (["--output", f"{folder}/out.csv"], ["--json"])
        (csv, csv_memory), (json, json_memory) = (min(cost([*command, *way], folder) for _ in range(2)) for way in ways)
        print_row(f"{rows:,} rows", csv, json, json / csv, round(csv_memory), round(json_memory))


def alarms(folder: str) -> None:
    print_header("Items a week", f"Coverage after {STEADY} weeks", "False alarms", "Weeks to the alarm", "Scoring, s")
    for seed, weekly in enumerate((10, 40, 160)):
        random, store = np.random.default_rng(seed), Store(Path(folder, str(seed)))
        days = 100 + 7 * np.arange(STEADY + SLOWED)
        starts = np.sort(random.uniform(0, days[-1], weekly * days[-1] // 7))
        totals = random.lognormal(2, 0.9, len(starts)) * np.where(starts > days[STEADY - 1], 3, 1)
        raised, coverage = [], []
        for day in days:
            baserate.save(baserate.build(export(starts, totals, day), **TIMES), "log", store=store)
            raised.append(bool(stopped_covering(store, "log")))
            coverage.append(track_record(store, "log")[0]["coverage_80"])
        delay = raised.index(True, STEADY) - STEADY + 1 if any(raised[STEADY:]) else "never"
        scoring = seconds(lambda store=store: (track_record(store, "log"), stopped_covering(store, "log")), budget=0.2)
        print_row(weekly, coverage[STEADY - 1], sum(raised[:STEADY]), delay, scoring)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        outputs(scratch)
        alarms(scratch)
