import numpy as np
import pandas as pd
import pytest

from baserate.store import Store


@pytest.fixture(scope="session")
def minutes():
    """A CSV file of job times. More rows extend the same sample."""

    def make(rows=200, factor=1.0):
        values = np.random.default_rng(0).lognormal(3, 0.8, rows) * factor
        return "".join(["job,minutes\n", *(f"j{row},{value}\n" for row, value in enumerate(values))]).encode()

    return make


@pytest.fixture
def store(tmp_path, monkeypatch):
    (tmp_path / "store").mkdir()
    monkeypatch.setenv("BASERATE_STORE", str(tmp_path / "store"))
    return Store()


@pytest.fixture
def refresh(cli, store, web):
    """Lets the source "jobs" give these answers, refreshes it, and returns its row of the summary."""
    store.catalog_path.write_text(f'[jobs]\naddress = "{web.url}/jobs.csv"\nvalue = "minutes"\nunit = "minutes"\n')

    def run(*answers, options=(), status=0):
        if answers:
            web.serve("/jobs.csv", *answers)
        return cli("refresh", "jobs", "--direct", "--json", *options, status=status).rows[0]

    return run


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
