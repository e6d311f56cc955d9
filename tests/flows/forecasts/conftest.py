import numpy as np
import pandas as pd
import pytest


class Tracker:
    """Items arrive steadily, with lognormal totals in days. Those started after `slows_at` take thrice as long."""

    def __init__(self, seed, per_day=6, days=700, slows_at=np.inf):
        random = np.random.default_rng(seed)
        self.starts = np.sort(random.uniform(0, days, int(per_day * days)))
        self.totals = random.lognormal(np.log(8), 0.9, len(self.starts)) * np.where(self.starts > slows_at, 3, 1)
        self.teams = random.choice(["red", "blue"], len(self.starts))

    @staticmethod
    def time(days):
        return (pd.Timestamp("2022-01-01") + pd.to_timedelta(days, unit="D")).round("s")

    def export(self, day):
        ends = self.starts + self.totals
        columns = {"Key": [f"T-{n}" for n in range(len(ends))], "Team": self.teams, "Created": self.time(self.starts)}
        return pd.DataFrame(columns | {"Resolved": self.time(ends).where(ends <= day)})[self.starts <= day]


@pytest.fixture(scope="session")
def tracker():
    return Tracker
