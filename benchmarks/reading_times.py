"""CPU time to read two columns of a million times, and a column of labels, beside pandas given the format."""

import time
import timeit
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from baserate.sources.values.cells import Cells
from baserate.sources.values.notation import Notation
from baserate.sources.values.start_and_end import read_span

ROWS = 1_000_000
FORMATS = {
    "ISO": "%Y-%m-%d %H:%M:%S",
    "ISO with a zone": "%Y-%m-%dT%H:%M:%S+0100",
    "Jira": "%d/%b/%y %I:%M %p",
    "With spaces in the date": "%b %d, %Y %H:%M",
}


def compare(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    seconds = [min(timeit.repeat(run, timer=time.process_time, number=1, repeat=3)) for run in (ours, theirs)]
    print(f"{name:24} baserate {seconds[0]:5.2f} s   pandas {seconds[1]:5.2f} s   ratio {seconds[0] / seconds[1]:.2f}")


def compare_times(name: str, pattern: str, random: np.random.Generator) -> None:
    starts = random.integers(1_600_000_000, 1_700_000_000, ROWS)
    times = pa.array(starts, pa.timestamp("s")), pa.array(starts + 10**5, pa.timestamp("s"), mask=starts % 10 == 0)
    texts = [pc.strftime(column, pattern).cast(pa.large_string()).fill_null("") for column in times]
    series = [text.to_pandas() for text in texts]
    given = "ISO8601" if name.startswith("ISO") else pattern
    compare(
        name,
        lambda: read_span(Cells(name, texts[0], str), Cells(name, texts[1], str), Notation()),
        lambda: [pd.to_datetime(s, format=given) for s in series],
    )


if __name__ == "__main__":
    random = np.random.default_rng(0)
    for name, pattern in FORMATS.items():
        compare_times(name, pattern, random)
    labels = pa.array([f"Team {number}" for number in range(50)], pa.large_string()).take(random.integers(0, 50, ROWS))
    series = labels.to_pandas()
    compare("Labels", lambda: Cells("team", labels, str).labels(), series.factorize)
