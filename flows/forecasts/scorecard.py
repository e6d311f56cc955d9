"""The running table behind a track record: each item's first forecast, and the latest news of that item.

Only the first forecast counts. How many follow depends on how long the item lasts, so that any average over them would
favour some outcomes. The table needs no old version or file of forecasts, and so outlasts pruning and rolling exports.
"""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Floats
from baserate.priors.data.items import Items
from baserate.sources.values.units import seconds_in
from baserate.store import Store
from baserate.store.format import Manifest

AMOUNTS = ("t", "total_p10", "total", "total_p90")
_SCHEMA = pa.schema(
    dict.fromkeys(("key", "group", "version"), pa.string())
    | dict.fromkeys(("made_at", *AMOUNTS, "lower", "upper"), pa.float64())
)
"""Lengths of time are in seconds, and so is `made_at`. `lower` and `upper` bound the total, as in `observations`."""
_FACTS = b"scorecard"
_DEFINING_SETTINGS = ("key", "start", "end", "value", "lower", "upper", "event", "where", "timezone")


def facts_of(scorecard: pa.Table | None) -> dict[str, Any]:
    """Its latest `version` and `clock`, what it is `measuring`, and whether its times are `dated` and `zoned`."""
    return json.loads((scorecard.schema.metadata or {}).get(_FACTS, "{}")) if scorecard is not None else {}


def updated_scorecard(store: Store, name: str, version: str, items: Items, forecasts: pa.Table) -> pa.Table:
    """The stored scorecard with the news in the current version's `items`, and with its `forecasts` of new items."""
    manifest, lineage = store.manifest_of(name, version), store.log(name).lineage()
    card, scale = store.track_record(name), seconds_in(manifest.unit) or 1
    before, measuring = facts_of(card), _measuring(manifest)
    if card is None or before.get("measuring") != measuring:
        card, missed = _SCHEMA.empty_table(), _comparable_versions(store, manifest, lineage) if card is None else []
    else:
        card = in_force(card, lineage)
        missed = lineage[lineage.index(before["version"]) + 1 : -1] if before["version"] in lineage else []
    clock = before.get("clock", 0.0) + _time_passed(card, items, scale) if items.as_of is None else items.as_of * scale
    for earlier in (store.forecasts(name, made_by) for made_by in missed):
        if earlier is not None and not earlier["as_of"].null_count:
            card = _with_new_items(
                card, earlier, scale, earlier["as_of"].to_numpy().astype("datetime64[s]").astype(float)
            )
    card = _with_new_items(card, forecasts, scale, np.full(len(forecasts), clock))
    facts = {"version": version, "clock": clock, "measuring": measuring, "dated": items.calendar is not None}
    facts["zoned"] = bool(items.calendar and items.calendar.zoned)
    return _with_news(card, items, scale).replace_schema_metadata({_FACTS: json.dumps(facts)})


def can_be_scored(items: Items) -> bool:
    """Whether finished items can be known again. In a table so long that they were tallied, they have no keys."""
    if items.keys is None:
        return False
    finished = items.observations.weight * ~items.observations.censored
    return bool(finished[items.keys.is_null().to_numpy(zero_copy_only=False)].sum() <= finished.sum() / 2)


def in_force(card: pa.Table, lineage: list[str]) -> pa.Table:
    """Without the forecasts of versions that were rolled back."""
    return card.filter(pc.is_in(card["version"], pa.array(lineage, pa.string()))).replace_schema_metadata()


def numbers(table: pa.Table, column: str) -> Floats:
    return np.asarray(table[column].to_numpy(), np.float64)


def _measuring(manifest: Manifest) -> str:
    """What a total means. Where the user changes that, earlier forecasts were about something else."""
    unit = "time" if seconds_in(manifest.unit) else manifest.unit
    return json.dumps([unit, *(manifest.settings.get(key) for key in _DEFINING_SETTINGS)], default=str)


def _comparable_versions(store: Store, current: Manifest, lineage: list[str]) -> list[str]:
    """To start a lost scorecard again: the stored versions before the current one that measured the same."""
    stored = set(store.versions(current.name)) - {current.version}
    manifests = (store.manifest_of(current.name, version) for version in lineage if version in stored)
    return [m.version for m in manifests if (_measuring(m), m.unit) == (_measuring(current), current.unit)]


def _with_new_items(card: pa.Table, forecasts: pa.Table, scale: float, made_at: Floats) -> pa.Table:
    columns = {column: forecasts[column] for column in ("key", "group", "version")} | {"made_at": made_at}
    columns |= {column: numbers(forecasts, column) * scale for column in AMOUNTS}
    rows = pa.table(columns | {"lower": columns["t"], "upper": np.full(len(made_at), np.inf)}, _SCHEMA)
    return pa.concat_tables([card, rows.filter(pc.and_not(rows["key"].is_valid(), pc.is_in(rows["key"], card["key"])))])


def _rows_in(items: Items, card: pa.Table) -> np.ndarray:
    """For each row of the scorecard, the row of its item, or -1."""
    # Hashing the scorecard's keys, and not the items', costs less: most items were finished when first seen.
    places = pc.index_in(items.keys, card["key"].cast(items.keys.type)).fill_null(-1).to_numpy()
    rows = np.full(len(card), -1)
    rows[places[places >= 0]] = np.flatnonzero(places >= 0)
    return rows


def _time_passed(card: pa.Table, items: Items, scale: float) -> float:
    """For a source with no times: how much older the items have grown that are still open."""
    rows = _rows_in(items, card)
    grown = (items.observations.lower[rows] * scale - numbers(card, "lower"))[(rows >= 0) & items.is_open[rows]]
    return max(float(np.median(grown)), 0.0) if len(grown) else 0.0


def _with_news(card: pa.Table, items: Items, scale: float) -> pa.Table:
    """An item that has left the export stays as it was last seen, and so does one whose key has started again."""
    rows, data = _rows_in(items, card), items.observations
    lower, upper, t = (numbers(card, column) for column in ("lower", "upper", "t"))
    is_found = rows >= 0
    if items.started is not None:
        is_found &= items.started[rows] * scale < numbers(card, "made_at") + 1
    if items.ages is not None:
        # It ended in a way that --where leaves out, and its forecast was only for the other ways.
        lower = np.where((rows < 0) & np.isinf(upper), t, lower)
    news = {"lower": np.where(is_found, data.lower[rows] * scale, lower)}
    news["upper"] = np.where(is_found, data.upper[rows] * scale, upper)
    return pa.table({column: news.get(column, card[column]) for column in _SCHEMA.names}, _SCHEMA)
