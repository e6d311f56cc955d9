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
from baserate.sources.builtin import BUILTINS


def load_baseline(name: str) -> Items:
    if name not in BUILTINS:
        raise unknown_name("baseline", name, BUILTINS)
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
