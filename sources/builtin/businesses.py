"""How long new businesses stay open in the United States."""

import re
from collections.abc import Sequence

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import only, unexpected
from baserate.sources.source import Document, Source

_COHORT = re.compile(r"Year ended: March (\d{4})")
_COUNT = re.compile(r"^ +March (\d{4}) +([\d,]+) ", re.MULTILINE)


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    _, *blocks = _COHORT.split(document.content.decode("latin-1"))
    rows: list[tuple[int, float, int]] = []
    last_years = set()
    for opened, block in zip(blocks[::2], blocks[1::2], strict=True):
        counts = _COUNT.findall(block)
        if not counts or counts[0][0] != opened:
            raise unexpected(document, f"has no count of the establishments that opened in {opened}")
        ages = [int(year) - int(opened) for year, _ in counts]
        # Some establishments reopen, so a count can rise.
        surviving = np.minimum.accumulate([int(count.replace(",", "")) for _, count in counts])
        if len(ages) > 1:  # The newest have not been watched at all.
            rows += zip(ages, [*ages[1:], np.inf], -np.diff(surviving, append=0), strict=True)
        last_years.add(counts[-1][0])
    if not rows or blocks[-2] != max(last_years):
        raise unexpected(document, "lacks some blocks headed 'Year ended: March', and may be cut off")
    lower, upper, weight = zip(*rows, strict=True)
    return Items(Observations.from_intervals(lower, upper, weight=weight).tally(), data_as_of=f"{max(last_years)}-03")


SOURCE = Source(
    name="businesses",
    unit="years",
    addresses=("https://www.bls.gov/bdm/us_age_naics_00_table7.txt",),
    parse=parse,
    description="Lives of new US businesses",
    population="US premises with employees that opened since 1994, aged from their first March. Those that closed "
    "before it are not counted, and those still open are censored.",
    licence="Public domain",
    citation="US Bureau of Labor Statistics, Business Employment Dynamics, Table 7",
    often_blocked=True,
)
