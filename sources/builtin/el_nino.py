"""How long El Niño and La Niña episodes last."""

import re
from collections.abc import Sequence

import numpy as np

from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import only, unexpected
from baserate.sources.builtin.runs import runs_of
from baserate.sources.source import Document, Source

_SEASONS = ("DJF", "JFM", "FMA", "MAM", "AMJ", "MJJ", "JJA", "JAS", "ASO", "SON", "OND", "NDJ")
_ROW = re.compile(rf"^ *({'|'.join(_SEASONS)}) +(\d{{4}}) +\S+ +(-?\d+\.\d+)\s*$", re.MULTILINE)
_SHORTEST_EPISODE = 5
_THRESHOLD_IN_TENTHS = 5


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    text = document.content.decode("latin-1")
    rows = _ROW.findall(text)
    if text.split()[:4] != ["SEAS", "YR", "TOTAL", "ANOM"] or not rows:
        raise unexpected(document, "has no rows under 'SEAS', 'YR', 'TOTAL' and 'ANOM'")
    last_months = np.array([f"{year}-{_SEASONS.index(season) + 1:02}" for season, year, _ in rows], "datetime64[M]") + 1
    # NOAA judges by the anomaly in tenths of a degree, with halves rounded upwards.
    tenths = (np.round([100 * float(anomaly) for *_, anomaly in rows]) + 5) // 10
    states = np.select([tenths >= _THRESHOLD_IN_TENTHS, tenths <= -_THRESHOLD_IN_TENTHS], ["el_nino", "la_nina"], "")
    return runs_of(document, last_months, states, _SHORTEST_EPISODE)


SOURCE = Source(
    name="el_nino",
    unit="months",
    addresses=("https://www.cpc.ncep.noaa.gov/data/indices/oni.ascii.txt",),
    parse=parse,
    description="El Niño and La Niña episodes",
    population="Episodes since 1950: five or more overlapping seasons with the Oceanic Niño Index at least half a "
    "degree from normal. NOAA revises the whole record from time to time.",
    licence="Public domain",
    citation="NOAA Climate Prediction Center, Oceanic Niño Index",
)
