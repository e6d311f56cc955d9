"""What the store costs: the size of a version, a forecast among many groups, and a log of years.

Run as `python benchmarks/store_costs.py [EARLIER]`, where EARLIER is the `baserate` program of release 0.1.0, whose
sizes are then shown too. CPU time and peak memory are those of the whole process.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from commands import ADD, BASERATE, Case, cost, write_log
from measure import print_header, print_row

TICKETS = Path(__file__).parents[1] / "examples/tickets.csv"
RUNS = 3


def in_own_process(job: Callable[..., None], *arguments: object) -> None:
    """A child's peak memory starts from its parent's, so this process stays small."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(job, *arguments).result()


def add_command(scratch: Path, rows: int, groups: int) -> list[str]:
    path = scratch / f"{rows}-{groups}.csv"
    in_own_process(write_log, Case("", "csv", rows, groups), path)
    return [word.format(file=path) for word in ADD]


def stored_bytes(program: list[str], arguments: list[str], store: Path) -> int:
    cost([*program, *arguments], str(store))
    size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    shutil.rmtree(store)
    return size


def sizes(scratch: Path, earlier: str) -> None:
    print_header("Source", "A version, kB", "In 0.1.0, kB", "Ratio")
    sources = {
        "400 rows, 3 groups": ["add", "log", str(TICKETS), "--start", "Created", "--end", "Resolved", "--by", "Type"],
        "A million rows, 10 groups": add_command(scratch, 1_000_000, 10),
    }
    for source, arguments in sources.items():
        now = stored_bytes(BASERATE, arguments, scratch / "store")
        before = stored_bytes([earlier], arguments, scratch / "store") if earlier else 0
        print_row(source, f"{now / 1e3:,.0f}", *((f"{before / 1e3:,.0f}", now / before) if before else ("", "")))


def publish_copies(store: str, groups: int) -> None:
    """Stores "log" again with its ten groups repeated under new names, which is far quicker than fitting as many."""
    from dataclasses import replace

    import numpy as np
    import pyarrow as pa

    from baserate.store import Store
    from baserate.store.writer import writing

    opened, random = Store(store), np.random.default_rng(0)
    tables, copies = opened.tables("log"), groups // 10
    for name in ("prior", "observations", "fits", "models"):
        table = tables[name]
        pooled = int(name == "models")
        own = table["group"].to_numpy()[pooled:].astype(str)
        rows = np.r_[:pooled, np.tile(np.arange(pooled, len(table)), copies)]
        labels = [""] * pooled + [f"{copy:05} {group}" for copy in range(copies) for group in own]
        table = table.take(rows).set_column(1, "group", pa.array(labels))
        # Copies would compress to nothing, unlike real groups.
        scale = 1 + random.random(len(table)) / 100
        for column in {"observations": ("lower", "upper"), "fits": ("log_likelihood", "aic", "bic")}.get(name, ()):
            values = pa.array(table[column].to_numpy() * scale)
            table = table.set_column(table.schema.get_field_index(column), column, values)
        for column in ("knots", "cumulative_hazard", "variance") if name == "models" else ():
            lists = table[column].combine_chunks()
            values = lists.values.to_numpy() * np.repeat(scale, np.diff(lists.offsets))
            table = table.set_column(
                table.schema.get_field_index(column), column, pa.ListArray.from_arrays(lists.offsets, values)
            )
        tables[name] = table
    with writing(opened, "log") as writer:
        writer.add(replace(opened.manifest("log"), version="0" * 12), tables, {})
        writer.publish("0" * 12)


def forecasts(scratch: Path) -> None:
    print_header("Groups of 20 rows", "`predict --group`, s", "MB", "`predict`, s", "MB")
    store = str(scratch / "groups")
    cost([*BASERATE, *add_command(scratch, 200, 10)], store)
    for groups, group in ((10, "team 3"), (50_000, "03210 team 3")):
        if groups > 10:
            in_own_process(publish_copies, store, groups)
        commands = ([*BASERATE, "predict", "log", "5", *options] for options in (["--group", group], []))
        print_row(f"{groups:,}", *(x for command in commands for x in min(cost(command, store) for _ in range(RUNS))))


def log_years(store: str, years: int) -> None:
    """The archive that a source leaves which is published, checked and pruned every hour."""
    import pyarrow as pa

    from baserate.store import Store, log
    from baserate.store.format import checksum
    from baserate.store.parquet import to_parquet

    opened, rows = Store(store), []
    for hour in range(years * 8766):
        version, time = checksum(b"%d" % hour)[:12], f"{1_700_000_000 + 3600 * hour}"
        rows += [(kind, time, version) for kind in ("published", "checked", "pruned")]
    rows.append(("published", "2030-01-01T00:00:00Z", opened.current("log")))
    shutil.rmtree(Path(store, "log/log"))
    kinds, times, versions = zip(*rows, strict=True)
    columns = {"number": range(1, len(rows) + 1), "kind": kinds, "time": times, "version": versions}
    table = pa.table(columns | dict.fromkeys(["detail", "rejected"], [""] * len(rows)))
    opened.files.write(f"log/log/{log.ARCHIVE}", to_parquet(table))


def logs(scratch: Path) -> None:
    print_header("Years of hourly runs", "Log, kB", "`refresh --keep 5`, unchanged, s", "`predict`, s")
    store = str(scratch / "years")
    cost([*BASERATE, *add_command(scratch, 400, 1)], store)
    for years in (0, 1, 5):
        in_own_process(log_years, store, years)
        commands = (["refresh", "log", "--direct", "--keep", "5"], ["predict", "log", "5"])
        times = [min(cost([*BASERATE, *command], store) for _ in range(RUNS))[0] for command in commands]
        print_row(years, round(sum(path.stat().st_size for path in Path(store, "log/log").iterdir()) / 1e3), *times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sizes(Path(folder), sys.argv[1] if sys.argv[1:] else "")
        forecasts(Path(folder))
        logs(Path(folder))
