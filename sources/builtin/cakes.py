"""How long cakes bake."""

from collections.abc import Sequence

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import GITHUB, amounts, only, read_columns
from baserate.sources.readers.cake_names import is_another_kind, names_a_cake
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source

_STEP = 5
"""Cooks round to five minutes, so the few other times join the nearest heap."""


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    names, cells = read_columns(document, "name", "cook_time")
    minutes = amounts(cells)
    sieve = Sieve(document.address, len(names))
    sieve.drop("not named a cake", [not names_a_cake(name) for name in names])
    sieve.drop(
        "another kind of cake", [kept and is_another_kind(name) for kept, name in zip(sieve.kept, names, strict=True)]
    )
    sieve.drop("no cook time", (cells == "") | (cells == "NA"))
    sieve.drop_unreadable("cook_time", np.isnan(minutes))
    sieve.drop("not 10 to 240 minutes", (minutes < 10) | (minutes > 240))
    return sieve.parsed(Observations.from_values(_STEP * np.round(sieve.remaining(minutes) / _STEP), resolution=_STEP))


SOURCE = Source(
    name="cakes",
    unit="minutes",
    addresses=(f"{GITHUB}/owlzyseyes/tastyR/6046ec46a3336d3ef591a5b85526459aef6c904a/data-raw/allrecipes.csv",),
    parse=parse,
    description="Baking times of cakes",
    population="Oven-baked cakes on Allrecipes, chosen by their names. The recipe's cook time stands in for the "
    "baking time, and may include other cooking.",
    licence="CC0, as declared by tastyR",
    citation="tastyR, by owlzyseyes on GitHub, from Allrecipes",
    data_as_of="2025-07",
    paper_t=(10, 20, 35, 50, 70),
)
