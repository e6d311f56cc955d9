"""The packaged baseline: for each built-in, a tally that lets the first run do without a network.

`python -m baserate.sources.baseline --mirror DIR` writes the files again.
"""

import json
from importlib.resources import files

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Items
from baserate.priors.errors import unknown_name

BUILTIN_NAMES = sorted(
    file.name.removesuffix(".json") for file in files(__name__).iterdir() if file.name.endswith(".json")
)
"""For a forecast, which needs the names and should not wait for the parsers to be imported."""


def load_baseline(name: str) -> Items:
    if name not in BUILTIN_NAMES:
        raise unknown_name("baseline", name, BUILTIN_NAMES)
    saved = json.loads(files(__name__).joinpath(f"{name}.json").read_bytes())
    labels, lower, upper, weight = zip(*saved["rows"], strict=True)
    data = Observations.from_intervals(lower, np.array(upper, float), weight=weight, population=saved["population"])
    return Items(
        data,
        Groups.from_labels(labels, len(data)) if any(labels) else None,
        dropped=saved["dropped"],
        unreadable=saved["unreadable"],
        notes=tuple(saved["notes"]),
        unit=saved["unit"],
        data_as_of=saved["data_as_of"],
    )
