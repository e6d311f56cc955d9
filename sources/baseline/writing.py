"""From a source's parsed data to its baseline file."""

import json

import numpy as np

from baserate.priors import Observations
from baserate.sources.source import Parsed, Source

MOST_ROWS = 1_000


def baseline_text(source: Source, parsed: Parsed) -> str:
    """JSON with one row of the tally on each line, so that a change reads well as a diff."""
    data = parsed.observations
    parts = (
        zip(parsed.groups.names, map(data.take, parsed.groups.rows()), strict=True) if parsed.groups else [("", data)]
    )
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
        "data_as_of": parsed.data_as_of or source.data_as_of,
        "unit": parsed.unit or source.unit,
        "population": data.population,
        "dropped": dict(parsed.dropped),
        "unreadable": parsed.unreadable,
        "notes": parsed.notes,
        "columns": ["group", "lower", "upper", "weight"],
    }
    lines = [f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}," for key, value in head.items()]
    return "\n".join(["{", *lines, '"rows": [', ",\n".join(rows), "]}", ""])


def coarsen(data: Observations, most_rows: int = MOST_ROWS) -> Observations:
    """The tally, with near neighbours merged at their mean if it has too many rows.

    Bins are equally wide in the logarithm, which bounds the relative error. Finished and running rows never share one.
    """
    merged = data = data.tally()
    width = 1e-4
    while len(merged) > most_rows:
        width *= 1.05
        bounds = np.column_stack([data.lower, data.upper])
        with np.errstate(divide="ignore"):
            _, bins = np.unique(np.floor(np.log(bounds) / width), axis=0, return_inverse=True)
        weight = np.bincount(bins, data.weight)
        lower, upper = (_four_digits(np.bincount(bins, data.weight * bound) / weight) for bound in bounds.T)
        merged = Observations.from_intervals(lower, upper, weight=weight, population=data.population).tally()
    return merged


def _four_digits(values: np.ndarray) -> list[float]:
    return [float(f"{value:.4g}") for value in values]
