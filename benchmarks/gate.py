"""How often the gate holds honest data, and whether it holds broken data. Usage: gate.py MIRROR"""

import sys
import tempfile
from dataclasses import replace

import numpy as np
from measure import print_header, print_row, verdict

from baserate.flows.steps import refresh_source
from baserate.priors.checks.drift import Edition, compare
from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Items
from baserate.sources.baseline import load_baseline
from baserate.sources.builtin import BUILTINS
from baserate.sources.fetching import fetch
from baserate.sources.source import Document, Source
from baserate.store import Store

RESAMPLES = 200
ERROR_PAGE = b"<html><body><h1>Service unavailable</h1><p>Please try again in 5 minutes.</p></body></html>"


def edition(parsed: Items) -> Edition:
    return Edition(parsed.observations, parsed.groups, parsed.unreadable)


def is_held(old: Edition, new: Edition) -> bool:
    return not all(check.passed for check in compare(old, new))


def resample(data: Edition, random: np.random.Generator) -> Edition:
    rows = data.observations
    weight = random.multinomial(round(rows.n), rows.weight / rows.n).astype(float)
    return replace(data, observations=replace(rows, weight=weight))


def first_half(data: Edition) -> Edition:
    rows = slice(len(data.observations) // 2)
    groups = data.groups and Groups.from_labels(np.array(data.groups.names)[data.groups.codes[rows]], rows.stop)
    return replace(data, observations=data.observations.take(rows), groups=groups)


def keeps_version_on_error_page(source: Source, mirror: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        good = refresh_source(store, source, mirror=mirror)
        broken = replace(
            source, collect=lambda get, addresses: [Document(address, ERROR_PAGE) for address in addresses]
        )
        return good.ok and not refresh_source(store, broken).ok and store.current(source.name) == good.version


def main(mirror: str) -> None:
    print_header(
        "Source",
        f"Held of {RESAMPLES} resamples (at most 1%)",
        "Baseline to live",
        "Divided by 60",
        "Half missing",
        "Error page",
        "Target",
    )
    for name, source in BUILTINS.items():
        live = edition(source.parse(fetch(source, mirror=mirror)))
        random = np.random.default_rng(0)
        alarms = sum(is_held(resample(live, random), resample(live, random)) for _ in range(RESAMPLES))
        upgrade = is_held(edition(load_baseline(name)), live)
        faults = [is_held(live, live.scaled(1 / 60)), is_held(live, first_half(live))]
        faults.append(keeps_version_on_error_page(source, mirror))
        met = alarms <= RESAMPLES / 100 and not upgrade and all(faults)
        print_row(name, alarms, *("held" if held else "passed" for held in (upgrade, *faults)), verdict(met))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "../shared/upstream")
