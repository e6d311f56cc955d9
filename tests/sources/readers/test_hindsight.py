import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from baserate.sources.readers.hindsight import known_only_at_end
from baserate.sources.values.cells import Cells


def is_late(values, running, started=None):
    return known_only_at_end(Cells("column", pa.array(values, from_pandas=True), str), ~running, running, started)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rows", [600, 6000])
def test_states_are_told_from_what_is_known_at_the_start(seed, rows):
    random = np.random.default_rng(seed)
    started, slow = np.sort(random.uniform(0, 200, rows)), random.random(rows) < 0.2
    totals = random.lognormal(np.where(slow, 3.5, -2), 0.6)
    running = started + totals > 200

    def either(when_open, when_finished):
        return np.where(running, random.choice(when_open, rows), random.choice(when_finished, rows))

    late = {
        "status": either(["Backlog", "Review", "QA"], ["Shipped", "Dropped"]),
        "resolution, sometimes forgotten": either([""], ["Fixed"] * 30 + ["Duplicate"] * 9 + [""]),
        "time spent": np.where(running, np.nan, totals),
        "time spent, from zero": np.where(running, 0, totals),
    }
    early = {
        "key": np.arange(rows),
        "a type that nearly all open rows have": np.where(slow, "Epic", "Task"),
        "sprint": started // 14,
        "a few rows to each value": np.arange(rows) // 3,
        "a field that is no longer filled": np.where(started > started[running].min(), "", "x"),
        "constant": np.zeros(rows),
    }
    found = [name for name, values in (late | early).items() if is_late(values, running, started)]
    assert found == (list(late) if running.sum() >= 20 else ["time spent"])


def test_a_batch_that_has_only_just_started_is_explained_by_its_starts():
    started = np.arange(300.0)
    assert not is_late(started // 30, started >= 270, started)
    assert is_late(np.where(started >= 270, "Waiting", "Served"), started >= 270, started)


def test_few_open_rows_are_no_sign_unless_they_say_so():
    running = np.arange(200) % 40 == 0
    assert not is_late(np.where(running, "Mobile", "Web"), running)
    assert is_late(np.where(running, "In Progress", "Done"), running)


def test_of_real_columns_only_outcomes_are_known_late(shared):
    for path in sorted(shared.glob("yardsticks/*/*.parquet")):
        whole = pd.read_parquet(path)
        for rows, share in ((50, 0.7), (200, 0.6), (200, 1), (2000, 0.3), (2000, 0.84), (len(whole), 1)):
            table, started = whole, None
            if "start" in whole:
                cut = whole.start.quantile(share)
                table = whole[whole.start <= cut].assign(finished=whole.end <= cut)
            table = table.sample(min(rows, len(table)), random_state=rows)
            if "start" in table:
                started = table.start.astype("int64").to_numpy(float)
            columns = table.columns.difference(["start", "end", "total", "finished", "outcome"])
            assert not [name for name in columns if is_late(table[name], ~table.finished.to_numpy(), started)], path
        if "outcome" in whole:
            assert is_late(whole.outcome, whole.end.isna().to_numpy(), whole.start.astype("int64").to_numpy(float))
