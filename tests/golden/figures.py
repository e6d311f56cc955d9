"""What the fitter gives on fixed tables, recorded under FITTER_VERSION so that a change of numbers cannot pass unseen.

After raising FITTER_VERSION, write them again with `python tests/golden/figures.py`. While that version is not yet
released, `--again` replaces its figures.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import baserate
from baserate.flows.steps.runner import Runner
from baserate.flows.steps.tabulating import tables_of
from baserate.priors.models.prior import FITTER_VERSION

RECORD = Path(__file__).with_name("figures.json")
QUANTILES = (0.1, 0.5, 0.9)
TIMES = {"start": "opened", "end": "closed", "unit": "days"}


def tables():
    """Each case's table and options. RandomState's stream is the same in every version of NumPy."""
    random = np.random.RandomState(0)
    days, stop = 10 * random.weibull(1.3, 300), random.uniform(0, 30, 300)
    team = np.repeat(["a", "b", "c"], [200, 88, 12])
    rows = 1500
    age, usual = np.sort(random.uniform(0, 400, rows))[::-1], random.lognormal(1.5, 0.7, rows)
    urgent, size, dropped = random.rand(rows) < 0.3, random.uniform(1, 9, rows).round(1), random.rand(rows) < 0.25

    def log(totals, **columns):
        opened = pd.Timestamp("2025-06-01") - pd.to_timedelta(age, "D").round("s")
        closed = (opened + pd.to_timedelta(totals, "D").round("s")).where(totals < age)
        return pd.DataFrame({"opened": opened, "closed": closed, **columns})

    slow = usual * np.where(dropped, 3, 1)
    ways = np.where(slow < age, np.where(dropped, "dropped", "fixed"), "")
    return {
        "plain": ({"days": days}, {}),
        "censored": ({"days": np.minimum(days, stop), "done": days < stop}, {"value": "days", "event": "done"}),
        "rounded": ({"days": np.minimum(days, stop).round(), "done": days < stop}, {"value": "days", "event": "done"}),
        "grouped": ({"days": days * np.where(team == "a", 1, 2), "team": team}, {"value": "days", "by": "team"}),
        "recency": (log(usual * np.where(age < 80, 0.4, 1)), TIMES),
        "outcomes": (log(slow, way=ways), TIMES | {"outcome": "way"}),
        "features": (
            log(usual * np.where(urgent, 0.3, 1) * size**0.5, urgent=np.where(urgent, "yes", "no"), size=size),
            TIMES | {"features": "urgent,size"},
        ),
    }


def figures_of(case, table, options):
    """Lists of numbers by name: the stored fits and scores, and forecasts with their error bars."""
    prior = baserate.build(pd.DataFrame(table), **options)
    uses = {"recency": prior.whole.recency, "outcomes": prior.outcomes, "features": prior.features}
    assert uses.get(case, True), f"The case {case} no longer uses what it is named for."
    stored = tables_of(prior, Runner(case))
    fits, scores = (stored[name].to_pandas() for name in ("fits", "evaluation"))
    figures = {
        "log-likelihoods": fits.sort_values(["group", "family"])["log_likelihood"],
        "held-out losses": scores[scores["model"].isin(["best", "empirical", "weibull"])].sort_values(
            ["group", "model"]
        )["pinball_loss"],
    }
    for group in ("", *prior.groups):
        for sampling in ("survival", "uniform"):
            found = prior.forecast([1, 8, 60], QUANTILES, sampling, group=group)
            figures[f"{group} {sampling}".strip()] = np.ravel([found.total, found.low, found.high])
    if case == "outcomes":
        found = baserate.forecast(prior, t=[1, 8], quantiles=QUANTILES, by_time=10, outcome="dropped")
        figures["dropped"] = found[["total", "chance_by_time", "chance_in_the_end"]].to_numpy().ravel()
    if case == "features":
        items = {"age": [0, 1, 5], "urgent": ["yes", "no", "no"], "size": [2.0, 2.0, 8.0]}
        found = baserate.forecast(prior, items, t="age", quantiles=QUANTILES)
        figures["items"] = found[["total", "total_low", "total_high"]].to_numpy().ravel()
    return {name: [float(f"{x:.7g}") for x in values] for name, values in figures.items()}


def recorded():
    return json.loads(RECORD.read_text())


def write(again):
    if RECORD.exists() and recorded()["fitter_version"] == FITTER_VERSION and not again:
        sys.exit(
            f"Version {FITTER_VERSION} has its figures. Raise FITTER_VERSION, or if it is unreleased give --again."
        )
    lines = [
        f" {json.dumps(f'{case}: {name}')}: {json.dumps(values)}"
        for case, given in tables().items()
        for name, values in figures_of(case, *given).items()
    ]
    RECORD.write_text("{\n" + ",\n".join([f' "fitter_version": {FITTER_VERSION}', *lines]) + "\n}\n")


if __name__ == "__main__":
    write("--again" in sys.argv)
