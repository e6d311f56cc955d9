"""Forecasts and `baserate add`, beside lifelines and SurPyval.

Run: python benchmarks/forecast_speed.py
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import WeibullAFTFitter
from measure import print_header, print_row, process_seconds, seconds, verdict

from baserate.store import Store

BASERATE = Path(sys.executable).with_name("baserate")
PEER_SCRIPT = """
import sys, pandas, surpyval
seven = ["Weibull", "Gamma", "LogNormal", "LogLogistic", "Exponential", "Normal", "GeneralizedGamma"]
for name, rows in pandas.read_csv(sys.argv[1]).groupby("kind"):
    print(name, surpyval.fit_best(rows.hours.to_numpy(), c=1 - rows.done.to_numpy(), include=seven).params)
"""


def write_jobs(path, rows, groups):
    random = np.random.default_rng(groups)
    kind = np.arange(rows) % groups
    totals = random.weibull(1.3, rows) * random.lognormal(1, 1, groups)[kind]
    limits = random.exponential(15, rows)
    jobs = pd.DataFrame({"kind": kind, "hours": np.minimum(totals, limits), "done": (totals < limits).astype(int)})
    jobs.to_csv(path, index=False)
    return jobs


def add_seconds(folder, file, budget):
    """Each run gets an empty store, so that none finds its data unchanged."""
    options = "--value hours --event done --by kind"
    script = f'exec "$0" add jobs "$1" {options} --store "$(mktemp -d "$2/store.XXXX")"'
    return process_seconds(["bash", "-c", script, BASERATE, file, folder], budget=budget)


def compare(case, ours, theirs, most):
    print_row(case, ours, theirs, ours / theirs, f"at most {most}", verdict(ours / theirs <= most))


def main(folder):
    jobs = write_jobs(folder / "jobs.csv", 10_000, 10)
    print_header("Case", "baserate (s)", "Peer (s)", "Ratio", "Target", "")
    peer = process_seconds([sys.executable, "-c", PEER_SCRIPT, folder / "jobs.csv"])
    compare(
        "`add`, 10,000 rows in 10 groups; SurPyval's `fit_best`", add_seconds(folder, folder / "jobs.csv", 5), peer, 1
    )

    store = next(folder.glob("store.*"))
    ours = process_seconds([BASERATE, "predict", "jobs", 3, "--store", store])
    compare(
        "A `predict` process; `import lifelines`",
        ours,
        process_seconds([sys.executable, "-c", "import lifelines"]),
        0.6,
    )

    t = np.random.default_rng(0).choice(jobs.hours, 1_000_000)
    fitted, rows = WeibullAFTFitter().fit(jobs[["hours", "done"]], "hours", "done"), pd.DataFrame(index=range(len(t)))
    peer = seconds(lambda: fitted.predict_median(rows, conditional_after=t))
    prior = Store(store).load("jobs")
    for rule in ("survival", "uniform"):
        compare(
            f"1e6 medians, `{rule}`; lifelines", seconds(lambda rule=rule: prior.predict(t, sampling=rule)), peer, 0.5
        )

    print_header("`add`, groups of 30 rows", "Seconds", "Milliseconds a group")
    for groups in (1000, 3000, 10_000):
        write_jobs(folder / "many.csv", 30 * groups, groups)
        taken = add_seconds(folder, folder / "many.csv", 0)
        print_row(f"{groups:,}", taken, 1000 * taken / groups)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
