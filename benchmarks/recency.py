"""What weighting towards the present costs on a steady process, and gains after a change: python benchmarks/recency.py

The loss is the pinball loss on log totals at the quantiles 0.1, 0.5 and 0.9, for new items and for those that have
lasted 10 and 30 days, on fresh totals of the process as it is at the end. It is given as a ratio to equal weights'.
"""

import numpy as np
import pandas as pd

import baserate

DAYS, CHANGE, SEEDS = 720, 500, 100
QUANTILES, AGES = np.array([0.1, 0.5, 0.9]), (0, 10, 30)
FRESH = np.random.default_rng(0).lognormal(np.log(10), 0.7, 50_000)


def log_of(seed: int, rows: int, slower_before: float) -> pd.DataFrame:
    random = np.random.default_rng([1, seed])
    starts = random.uniform(0, DAYS, rows)
    ends = starts + random.lognormal(np.log(10), 0.7, rows) * np.where(starts < CHANGE, slower_before, 1)
    days = {"start": starts, "end": np.where(ends < DAYS, ends, np.nan)}
    return pd.DataFrame({name: pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D") for name, day in days.items()})


def loss(totals: np.ndarray) -> float:
    errors = [np.log(FRESH[age < FRESH, None] / row) for age, row in zip(AGES, totals, strict=True)]
    return float(np.mean([np.maximum(QUANTILES * error, (QUANTILES - 1) * error).mean() for error in errors]))


def measure(rows: int, slower_before: float) -> dict[str, float]:
    found = []
    for seed in range(SEEDS):
        prior = baserate.build(log_of(seed, rows, slower_before), start="start", end="end", unit="days")
        served, plain = (blend.curve.predict(AGES, QUANTILES) for blend in (prior.whole.served, prior.whole.unweighted))
        error = abs(served[0, 1] / np.median(FRESH) - 1)
        found.append([prior.whole.recency is not None, loss(served) / loss(plain), error])
    weighted, ratios, errors = np.transpose(found)
    return {
        "weighted": weighted.mean(),
        "loss": ratios.mean(),
        "worst loss": ratios.max(),
        "worst median": errors.max(),
    }


if __name__ == "__main__":
    cases = {"steady": 1.0, "became 2.5 times faster": 2.5}
    results = {(name, rows): measure(rows, factor) for name, factor in cases.items() for rows in (300, 3000, 24_000)}
    print(pd.DataFrame(results).T.round(4).to_string())
