"""Backlog forecasts beside Kaplan-Meier's, on real logs cut at past dates: python benchmarks/backlog.py [YARDSTICKS]

YARDSTICKS is a folder with `backlog.py`, which holds the score, and `logs/*.parquet`. `brier` and `count_error` are
ratios to Kaplan-Meier's, so lower is better; `coverage` is that of the 80% range of the number done.
"""

import runpy
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import baserate

UNTUNED = ["hadoop", "permits"]
"""No setting of the weighting was tuned on these, though their scores were in view for one: the odds of a change."""


def product(known: pd.DataFrame, cut: pd.Timestamp, deadlines: list, **options: str) -> tuple[np.ndarray, np.ndarray]:
    prior = baserate.build(known, key="key", start="start", end="end", as_of=cut, unit="days", **options)
    keys = known.key[known.end.isna()]
    chances = [baserate.forecast(prior, by_time=time).set_index("key").chance_by_time[keys] for time in deadlines]
    return np.array(chances), baserate.backlog(prior, by_time=deadlines[1])[["done_p10", "done_p90"]].to_numpy()[0]


def with_means(scores: pd.DataFrame) -> pd.DataFrame:
    logs = scores.drop("all")
    for name, some in {
        "tuned on": logs.drop(UNTUNED, errors="ignore"),
        "untuned": logs.filter(UNTUNED, axis=0),
    }.items():
        scores.loc[name] = [*np.exp(np.log(some[["brier", "count_error"]]).mean()), some.coverage.mean()]
    return scores


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[2] / "shared" / "yardsticks")
    yardstick = runpy.run_path(str(folder / "backlog.py"))
    logs = {path.stem: pd.read_parquet(path)[["key", "start", "end"]] for path in sorted(folder.glob("logs/*.parquet"))}
    forecasters = {
        "baserate": product,
        "--half-life none": partial(product, half_life="none"),
        "Kaplan-Meier": yardstick["kaplan_meier"],
    }
    scores = {name: with_means(yardstick["summary"](logs, forecaster)) for name, forecaster in forecasters.items()}
    print(pd.concat(scores, axis=1).round(3).to_string())
