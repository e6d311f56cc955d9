import numpy as np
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
