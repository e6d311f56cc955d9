"""Timing and tables for the benchmark scripts."""

import subprocess
import time
from collections.abc import Callable, Sequence


def seconds(job: Callable[[], object], *, budget: float = 1.0, clock: Callable[[], float] = time.process_time) -> float:
    """The shortest of as many runs as fit in `budget` seconds, and at least one. CPU time unless told otherwise."""
    times: list[float] = []
    while not times or sum(times) < budget:
        started = clock()
        job()
        times.append(clock() - started)
    return min(times)


def process_seconds(command: Sequence[object], *, budget: float = 5.0) -> float:
    """The shortest wall time of a whole process."""
    arguments = [str(argument) for argument in command]
    return seconds(
        lambda: subprocess.run(arguments, check=True, capture_output=True), budget=budget, clock=time.perf_counter
    )


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def print_header(*names: str) -> None:
    """Starts a Markdown table."""
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
