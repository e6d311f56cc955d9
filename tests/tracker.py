"""A simulated tracker, whose exports of every kind have a known true answer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

SPAN = {"start": "Created", "end": "Resolved", "unit": "days"}


def stamp(days):
    return (pd.Timestamp("2022-01-01") + pd.to_timedelta(days, unit="D")).strftime("%Y-%m-%d %H:%M")


def csv(table):
    return table.to_csv(index=False)


@dataclass
class Tracker:
    starts: np.ndarray
    totals: np.ndarray

    @classmethod
    def steady(cls, rows, days, seed=0, median=10.0, sigma=1.0):
        random = np.random.default_rng(seed)
        return cls(np.sort(random.uniform(0, days, rows)), random.lognormal(np.log(median), sigma, rows))

    @property
    def ends(self):
        return self.starts + self.totals

    def export(self, now, rows=True):
        """The chosen items as they stood on day `now`."""
        resolved = np.where(self.ends <= now, stamp(np.minimum(self.ends, now)), "")
        keys = [f"T-{number}" for number in range(len(self.starts))]
        table = pd.DataFrame({"Key": keys, "Created": stamp(self.starts), "Resolved": resolved})
        return table[(self.starts <= now) & rows]
