import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from baserate.priors import Observations


@pytest.fixture(scope="session")
def problems():
    """The accuracy benchmark's random problems, and its log-likelihood from the plain formulas."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "fit_problems.py")))


@pytest.fixture(scope="session")
def every_kind():
    """`every_kind(totals)` gives them as exact, running, left-censored, interval and late rows, with weights."""

    def observe(totals, seed=0):
        random = np.random.default_rng(seed)
        kind, stop = (
            random.integers(8, size=len(totals)),
            1.5 * random.permutation(totals[np.isfinite(totals)].repeat(3)),
        )
        stop = stop[: len(totals)]
        lower = np.select([totals > stop, kind == 0, kind == 1], [stop, 0, 0.9 * totals], totals)
        upper = np.select([totals > stop, kind == 0, kind == 1], [np.inf, stop, 1.1 * totals], totals)
        entry = np.where(kind == 2, lower / 2, 0)
        return Observations.from_intervals(lower, upper, entry=entry, weight=random.uniform(0.5, 2, len(totals)))

    return observe
