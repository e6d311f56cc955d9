"""Forecasts from features beside other tools': python benchmarks/features.py [skill] [shuffled] [speed] [--alone]

The folder ../shared/yardsticks has `skill.py`, which holds the score, nine real data sets, and in `skill.csv` the
scores of peers that were tuned. Skill is the percentage of Kaplan-Meier's pinball loss that is saved.
With --alone no peer is run.
"""

import runpy
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from feature_peers import PEERS, QUANTILES, Predictor
from measure import print_header, print_row, seconds

import baserate

FOLDER = Path(__file__).parents[2] / "shared" / "yardsticks"
YARDSTICK = runpy.run_path(str(FOLDER / "skill.py"))
UNTUNED = ["bikes", "support2", "taxi"]
"""No setting of the model was chosen on these."""


def data_sets() -> dict[str, pd.DataFrame]:
    return {path.stem: pd.read_parquet(path) for path in sorted(FOLDER.glob("features/*.parquet"))}


def peer(name: str, train: pd.DataFrame, as_of: pd.Timestamp | None) -> Predictor:
    return PEERS[name](train[YARDSTICK["features"](train)], *YARDSTICK["totals"](train, as_of))


def featureless(train: pd.DataFrame, as_of: pd.Timestamp | None) -> Predictor:
    times = {"start": "start", "end": "end", "as_of": as_of, "unit": "days"}
    prior = baserate.build(train, **times if as_of else {"value": "total", "event": "finished"})
    return lambda test, t: np.tile(prior.predict(t, QUANTILES), (len(test), 1))


def show(title: str, scores: dict[str, dict[str, float]]) -> None:
    table = pd.DataFrame(scores).T
    means = {"mean": table.mean(), "tuned on": table.drop(UNTUNED).mean(), "untuned": table.loc[UNTUNED].mean()}
    print_header(title, *table.columns)
    for name, row in pd.concat([table, pd.DataFrame(means).T]).iterrows():
        print_row(name, *("" if np.isnan(value) else f"{value:.1f}" for value in row))


def skill(peers: list[str]) -> None:
    tuned = pd.read_csv(FOLDER / "skill.csv").set_index(["rows", "data"])[["cox", "xgboost", "forest"]].max(axis=1)
    for rows in (200, 20_000):
        scores = {}
        for name, table in data_sets().items():
            own = YARDSTICK["measure"](table, YARDSTICK["product"], rows)
            others = {tool: YARDSTICK["measure"](table, partial(peer, tool), rows).skill for tool in peers}
            scores[name] = {"baserate": own.skill, **others, "best tuned peer": tuned[rows, name]}
            scores[name] |= {"80% covers": own.coverage, "CPU seconds": own.seconds}
        show(f"Skill, at most {rows:,} rows", scores)


def shuffled(peers: list[str]) -> None:
    tools = {"baserate": YARDSTICK["product"]} | {tool: partial(peer, tool) for tool in peers}
    scores = {}
    for name, table in data_sets().items():
        features = YARDSTICK["features"](table)
        table[features] = table[features].sample(frac=1, random_state=0).set_index(table.index)
        plain = YARDSTICK["measure"](table, featureless, 200).skill
        scores[name] = {tool: plain - YARDSTICK["measure"](table, learn, 200).skill for tool, learn in tools.items()}
    show("Loss added by shuffled features, 200 rows, %", scores)


def simulated(rows: int) -> pd.DataFrame:
    """Four numbers and four labels, which interact; about a fifth of the rows are censored."""
    random = np.random.default_rng(rows)
    numbers = {f"number_{k}": random.lognormal(0, 1, rows) for k in range(4)}
    codes = {f"label_{size}": (size * random.random(rows) ** 2).astype(int) for size in (3, 12, 60, 2000)}
    effects = [random.normal(0, 0.4, 2000)[code] for code in codes.values()]
    location = sum(effects) + np.log(numbers["number_0"]) * (codes["label_3"] - 0.5) + np.sin(numbers["number_1"])
    total, watched = np.exp(location + random.logistic(0, 0.4, rows)), random.lognormal(2, 1, rows)
    labels = {name: code.astype(str) for name, code in codes.items()}
    return pd.DataFrame(numbers | labels | {"total": np.minimum(total, watched), "finished": total < watched})


def speed(peers: list[str]) -> None:
    tools = {"baserate": YARDSTICK["product"]} | {tool: partial(peer, tool) for tool in peers}
    for learn in tools.values():
        learn(simulated(300), None)
    train, items = simulated(20_000), simulated(100_000)
    print_header("CPU seconds", "Build from 20,000 rows", "Forecast 100,000 items")
    for tool, learn in tools.items():
        made: list[Predictor] = []
        building = seconds(lambda: made.append(learn(train, None)))  # noqa: B023
        print_row(tool, building, seconds(partial(made[0], items, 1.0)))
    print_header("Rows", "CPU seconds to build")
    for rows in (200, 2_000, 200_000, 1_000_000):
        print_row(f"{rows:,}", seconds(partial(YARDSTICK["product"], simulated(rows), None)))


if __name__ == "__main__":
    parts = {"skill": skill, "shuffled": shuffled, "speed": speed}
    for part in [name for name in parts if name in sys.argv] or parts:
        parts[part]([] if "--alone" in sys.argv else list(PEERS))
