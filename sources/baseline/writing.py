"""From a source's items to its baseline file."""

import json

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.source import Source

MOST_ROWS = 1_000
_COST_OF_RUNNING = 0.1
"""Moving a row that is still running changes only how many are at risk."""
_COST_BELOW_ONE = 10
"""The uniform rule weighs each row by 1/T, so a few small values decide its answer for a small t."""


def baseline_text(source: Source, items: Items) -> str:
    """JSON with one row of the tally on each line, so that a change reads well as a diff."""
    data = items.observations
    parts = zip(items.groups.names, map(data.take, items.groups.rows()), strict=True) if items.groups else [("", data)]
    rows = [
        json.dumps([label, lower, None if upper == np.inf else upper, weight])
        for label, part in parts
        for tally in [coarsen(part)]
        for lower, upper, weight in zip(tally.lower, tally.upper, tally.weight, strict=True)
    ]
    head = {
        "source": list(source.addresses),
        "citation": source.citation,
        "licence": source.licence,
        "data_as_of": items.data_as_of or source.data_as_of,
        "unit": items.unit or source.unit,
        "population": data.population,
        "dropped": dict(items.dropped),
        "unreadable": items.unreadable,
        "notes": items.notes,
        "columns": ["group", "lower", "upper", "weight"],
    }
    lines = [f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}," for key, value in head.items()]
    return "\n".join(["{", *lines, '"rows": [', ",\n".join(rows), "]}", ""])


def coarsen(data: Observations) -> Observations:
    """The tally. If it has too many exact values, neighbours are merged at their mean.

    The pair that is merged next is the one that spans the smallest ratio, for its weight.
    """
    data = data.tally()
    if len(data) <= MOST_ROWS or (data.lower < data.upper)[~data.censored].any():
        return data
    data = data.take(np.lexsort((data.lower, data.censored)))
    running, logs, weight_before = data.censored, np.log(data.lower), np.append(0, np.cumsum(data.weight))
    # People ask about round values of t. If no bin straddles one, the share beyond it stays exact.
    step = 10 ** (np.floor(np.log10(data.lower)) - 1)
    round_below = np.where((data.lower >= 1) & ~running, np.floor(data.lower / step + 1e-9) * step, 0)
    care = np.where(running, _COST_OF_RUNNING, np.where(data.lower < 1, _COST_BELOW_ONE, 1))
    edges = np.arange(len(data) + 1)
    while len(edges) > MOST_ROWS + 1:
        first, last = edges[:-2], edges[2:] - 1
        cost = care[last] * (logs[last] - logs[first]) * np.sqrt(weight_before[last + 1] - weight_before[first])
        cost[(running[first] != running[last]) | (round_below[first] != round_below[last])] = np.inf
        edges = np.delete(edges, cost.argmin() + 1)
    weight = np.diff(weight_before[edges])
    mean = np.add.reduceat(data.weight * data.lower, edges[:-1]) / weight
    return Observations.from_values(mean.round(9), ~running[edges[:-1]], weight=weight).tally()
