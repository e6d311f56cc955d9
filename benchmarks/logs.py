"""Whether exports of every kind give the true forecast, and sound logs raise no alarm. Usage: logs.py SHARED [PART]"""

import importlib.util
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter
from measure import print_header, print_row, verdict

import baserate
from baserate.flows.steps import gate
from baserate.priors import InputError
from baserate.priors.data.items import Items
from baserate.priors.errors import TooYoungError
from baserate.sources.readers.columns import Columns
from baserate.sources.readers.tables import parse_table
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation

SEEDS, SMALL = 5, 300
DAY = pd.Timedelta(days=1)
ALARMS = ("are one item", "different times", "late entry", "finished items only", "short window", "late dates")


def options_of(arguments: list[str]) -> dict[str, object]:
    """Of the command line, as keywords."""
    words = [*arguments, "--"]
    return {
        word[2:].replace("-", "_"): True if after.startswith("--") else after
        for word, after in pairwise(words)
        if word.startswith("--")
    }


def shrink(path: Path, random: np.random.Generator) -> None:
    """Keeps SMALL items of a file or a folder, among them the row with the latest end, which may be mistyped."""
    tables = {file: pd.read_csv(file, dtype=str) for file in (sorted(path.iterdir()) if path.is_dir() else [path])}
    whole = pd.concat(tables.values(), ignore_index=True)
    if "Key" in whole:
        kept = {*random.choice(whole.Key.unique(), SMALL, replace=False), whole.Key[whole.Resolved.fillna("").argmax()]}
    for file, table in tables.items():
        small = table[table.Key.isin(kept)] if "Key" in whole else table.sample(SMALL, random_state=random)
        small.to_csv(file, index=False)


def case_errors(folder: Path, case: dict, is_small: bool) -> tuple[bool, np.ndarray]:
    """Whether it stopped first; and the errors, in units of what is allowed."""
    path, options, stopped = folder / case["arguments"][0], options_of(case["arguments"][1:]), False
    try:
        prior = baserate.build(path, **options)
    except InputError as error:
        if not case["remedy"] or case["remedy"][0] not in str(error):
            raise
        prior, stopped = baserate.build(path, **options, **options_of(case["remedy"])), True
    forecast, truth = prior.forecast(case["t"], [0.5, 0.9]), np.array(case["truth"], dtype=float)
    allowed = np.log([1.08, 1.15])
    if is_small:  # Three standard errors, from the forecast's own 95% interval.
        allowed = np.maximum(allowed, 3 * np.log(forecast.high[0] / forecast.low[0]) / 3.92)
    return stopped, np.nan_to_num(np.abs(np.log(forecast.total[0] / truth)) / allowed)


def known_cases(shared: Path) -> None:
    spec = importlib.util.spec_from_file_location("cases", shared / "cases/logs.py")
    cases = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(cases)
    results: dict[str, list] = {}
    for seed in range(SEEDS):
        with tempfile.TemporaryDirectory() as folder:
            for case in cases.write(folder, seed):
                found = [case_errors(Path(folder), case, False)]
                shrink(Path(folder, case["arguments"][0]), np.random.default_rng(seed))
                results.setdefault(case["name"], []).append([*found, case_errors(Path(folder), case, True)])
    print_header("Case", "Stops", "Worst error, over what is allowed", f"With {SMALL} items: stops", "Worst", "Target")
    for name, runs in results.items():
        stops = [sum(run[size][0] for run in runs) for size in (0, 1)]
        worst = [float(max(run[size][1].max() for run in runs)) for size in (0, 1)]
        print_row(name, stops[0], worst[0], stops[1], worst[1], verdict(max(worst) <= 1))


def read(*tables: pd.DataFrame, finished_only: bool = False) -> Items:
    documents = [Document(f"file {number}", table.to_parquet(index=False)) for number, table in enumerate(tables)]
    return parse_table(
        documents, Columns(start="start", end="end", unit="days", finished_only=finished_only), Notation()
    )


def alarms(*tables: pd.DataFrame) -> list[str]:
    try:
        notes = " ".join(read(*tables).notes)
    except InputError:
        return ["stop"]
    return [alarm for alarm in ALARMS if alarm in notes]


def as_it_stood(log: pd.DataFrame, cut: pd.Timestamp) -> pd.DataFrame:
    begun = log[log.start <= cut]
    return begun.assign(end=begun.end.where(begun.end <= cut))


def editions(log: pd.DataFrame) -> Iterator[tuple[str, list[pd.DataFrame]]]:
    """Sound exports of one log."""
    first, last = log.start.min(), max(log.start.max(), log.end.max())
    for number, cut in enumerate(pd.date_range(first + 0.1 * (last - first), last, periods=25)):
        known = as_it_stood(log, cut)
        yield "whole or cut", [known]
        for seed in range(4):
            yield "200 rows", [known.sample(min(200, len(known)), random_state=4 * number + seed)]
        if number % 4 == 0:
            yield "a file a quarter", [part for _, part in known.groupby(known.start.dt.to_period("Q"))]
            yield "40 pages", [known.iloc[rows] for rows in np.array_split(np.arange(len(known)), 40) if len(rows)]
            yield "open and closed", [part for _, part in known.groupby(known.end.isna())]
            kinds = known.iloc[:, 1] if known.shape[1] > 3 else known.index % 3
            yield "a file a kind", [part for _, part in known.groupby(kinds)]
            few = known.sample(min(100, len(known)), random_state=number)
            yield "an item a file", [few.iloc[[row]] for row in range(len(few))]


def office_log(seed: int) -> pd.DataFrame:
    """Work that pauses at night, at weekends and for holidays. In half of the logs, so do arrivals."""
    random = np.random.default_rng(seed)
    days, rows = int(random.integers(30, 900)), int(np.exp(random.uniform(np.log(50), np.log(10_000))))
    hours = pd.date_range(pd.Timestamp("2021-01-01") + int(random.integers(365)) * DAY, periods=24 * days, freq="h")
    is_holiday = (hours.day_of_year > 356) | (hours.day_of_year < 4) | np.repeat(random.random(days) < 0.02, 24)
    pace = np.where((hours.day_of_week < 5) & (hours.hour >= 9) & (hours.hour < 17) & ~is_holiday, 1, 1e-9)
    worked, clock = np.cumsum(pace), np.arange(len(hours))
    start = (
        np.interp(random.uniform(0, worked[-1], rows), worked, clock)
        if seed % 2
        else random.uniform(0, clock[-1], rows)
    )
    effort = random.lognormal(random.uniform(0, 5), random.uniform(0.3, 1.8), rows)
    end = np.interp(np.interp(start, clock, worked) + effort, worked, clock, right=np.nan)
    times = {"start": start, "end": end}
    log = pd.DataFrame({name: (hours[0] + pd.to_timedelta(hour, "h")).floor("min") for name, hour in times.items()})
    return log.assign(key=[f"T-{number}" for number in range(rows)], team=random.choice(list("abc"), rows))


def false_alarms(shared: Path) -> None:
    print_header("Log", "Export", "Tried", "Alarms")
    for path in sorted((shared / "yardsticks/logs").glob("*.parquet")):
        tried, found = Counter(), {}
        for kind, tables in editions(pd.read_parquet(path)):
            tried[kind] += 1
            found.setdefault(kind, Counter()).update(alarms(*tables))
        for kind, count in tried.items():
            print_row(path.stem, kind, count, dict(found[kind]) or "none")
    raised = {seed: found for seed in range(200) if (found := alarms(office_log(seed)))}
    print_row("simulated", "quiet weekends and holidays", 200, raised or "none")


def rolling_windows(shared: Path) -> None:
    print_header("Log", "Export", "Steps", "Held", "Held without its open rows, of those with ten or more")
    for path in sorted((shared / "yardsticks/logs").glob("*.parquet")):
        log = pd.read_parquet(path)
        cuts = log.start.quantile(np.linspace(0.3, 0.95, 20))
        for kind, column in (("created", "start"), ("open or resolved", "end")):
            held, caught = [], []
            for cut in cuts:
                old, new = (as_it_stood(log[~(log[column] < day - 180 * DAY)], day) for day in (cut, cut + 30 * DAY))
                before = read(old)
                held.append(not all(check.passed for check in gate.compare(before, read(new))))
                if before.is_open.sum() >= 10:
                    try:
                        broken = read(new[new.end.notna()])
                    except TooYoungError:  # A refresh then reads it like this.
                        broken = read(new[new.end.notna()], finished_only=True)
                    caught.append(not all(check.passed for check in gate.compare(before, broken)))
            print_row(
                path.stem, f"{kind} in the last 180 days", len(held), sum(held), f"{sum(caught)} of {len(caught)}"
            )


def late_entry(shared: Path) -> None:
    log = pd.read_parquet(shared / "yardsticks/logs/hadoop.parquet")
    now = max(log.start.max(), log.end.max())
    since = now - 365 * DAY
    log = log[~(log.end < since)]
    total, entry = (log.end.fillna(now) - log.start) / DAY, ((since - log.start) / DAY).clip(lower=0)
    # lifelines takes no total of 0.
    theirs = KaplanMeierFitter().fit(total + 1e-9, log.end.notna(), entry=entry)
    days = np.geomspace(0.1, 1500, 200)
    print_header("Hadoop, open or resolved in the last year", "Largest gap from lifelines' curve")
    for label, options in (("window found", {}), ("window given", {"entry": since})):
        prior = baserate.build(log, start="start", end="end", unit="days", half_life="none", **options)
        print_row(label, float(np.abs(prior.whole.empirical.survival(days) - theirs.predict(days).to_numpy()).max()))


if __name__ == "__main__":
    for part in (known_cases, false_alarms, rolling_windows, late_entry):
        if part.__name__ in sys.argv[2:] or len(sys.argv) < 3:
            part(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"))
