"""How a source's stored forecasts have fared."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.flows.forecasts.scorecard import AMOUNTS, facts_of, in_force, numbers
from baserate.priors.checks.calibration import Calibration, PastForecasts
from baserate.priors.data.groups import Groups
from baserate.sources.values.times import format_time
from baserate.sources.values.units import DAY, seconds_in
from baserate.store import Store

_MOST_PERIODS = 8
_ENDINGS_PER_PERIOD = 100
_MOST_GROUPS = 100
_GOLDEN = 0.6180339887498949
_RAISING, _LASTING = (0.73, 3.3), (0.76, 1.5)
"""The coverage below which the alarm holds, and by how many standard errors it must fall short of 80%."""


def track_record(store: Store, name: str, group: str = "") -> list[dict[str, Any]]:
    """A row for all items, then one for each period, oldest first, and for each of the 100 largest groups.

    Each has `name`, `group`, `since` and `until`, which are empty but for a period, and the fields of `Calibration`,
    with None for what is not yet known. With a `group`, all rows are of that group. Without a record there are none.
    """
    if (card := _scorecard(store, name)) is None:
        return []
    facts = facts_of(card)
    past, groups = _past_forecasts(card, store, name)
    members = dict(zip(groups.names, groups.rows(), strict=False))
    if group:
        past, members = past.take(members.get(group, np.empty(0, np.intp))), {}
    unit = seconds_in(store.manifest(name).unit) or 1

    def spelled(moment: float) -> str:
        return format_time(moment, facts["zoned"]) if facts["dated"] else f"{moment / unit:.6g}"

    def row(found: Calibration, group: str, since: str = "", until: str = "") -> dict[str, Any]:
        shares = {key: None if math.isnan(value) else value for key, value in asdict(found).items()}
        return {"name": name, "group": group, "since": since, "until": until} | shares

    rows = [row(past.calibration(), group)]
    if (periods := min(int(past.ended.sum()) // _ENDINGS_PER_PERIOD, _MOST_PERIODS)) > 1:
        for since, until in pairwise(np.linspace(past.made_at.min(), facts["clock"], periods + 1)):
            found = past.calibration(since, np.inf if until == facts["clock"] else until)
            rows.append(row(found, group, spelled(since), spelled(until)))
    largest = sorted(filter(None, members), key=lambda member: -len(members[member]))[:_MOST_GROUPS]
    return rows + [row(past.take(members[member]).calibration(), member) for member in largest]


def describe_record(rows: Sequence[Mapping[str, Any]]) -> str:
    """The first of `track_record`'s rows in a sentence."""
    if not rows:
        return (
            "There is no track record yet. It needs a key (--key), open items, and later refreshes in which they end."
        )
    first = rows[0]
    if not first["n"]:
        return "No forecast can be scored yet. Those whose range has no end are left out."
    counted = f"Of {first['n']:,} items that were forecast while open, {first['n_ended']:,} have ended."
    if first["coverage_80"] is None:
        return f"{counted} Too few have been watched to the end of their ranges to say how often those hold."
    return (
        f"{counted} Their 80% ranges covered {first['coverage_80']:.0%} of totals, give or take "
        f"{2 * first['standard_error']:.0%}, and {first['above_median']:.0%} ran past their median."
    )


def stopped_covering(store: Store, name: str, *, already: bool = False) -> str:
    """A sentence if the 80% ranges have lately fallen below 73% coverage, and beyond chance; otherwise empty text.

    Give `already` if the last answer was a sentence. The alarm then lasts until the ranges clearly cover again, so that
    coverage near the limit does not set it off time after time.
    """
    if (card := _scorecard(store, name)) is None:
        return ""
    limit, errors = _LASTING if already else _RAISING
    stretches = _past_forecasts(card, store, name)[0].lately(DAY if facts_of(card)["dated"] else None)
    failing = [s for s in stretches if s.falls_short(limit, errors)]
    if not failing:
        return ""
    worst = failing[-1]
    if not worst.coverage_80 < limit:
        return (
            f"Items have lately ended at {worst.pace:.0%} of the pace that was forecast. "
            f"At that pace the 80% ranges cover {worst.coverage_at_pace:.0%} of totals."
        )
    return (
        f"The 80% ranges have lately covered {worst.coverage_80:.0%} of totals: "
        f"{worst.late:.0%} ran later, and {worst.early:.0%} ended earlier."
    )


def _scorecard(store: Store, name: str) -> pa.Table | None:
    card = store.track_record(name)
    return card if card is not None and len(card) else None


def _past_forecasts(card: pa.Table, store: Store, name: str) -> tuple[PastForecasts, Groups]:
    """Without the forecasts whose range has no end."""
    card = in_force(card, store.log(name).lineage())
    card = card.filter(np.isfinite(numbers(card, "total_p90")))
    t, *quantiles = (numbers(card, column) for column in AMOUNTS)
    lower, upper = np.maximum(numbers(card, "lower"), t), numbers(card, "upper")
    ended = np.isfinite(upper)
    # A total that was rounded lies anywhere in its step, so the items are spread evenly over theirs.
    within_step = np.where(ended, np.maximum(upper - lower, 0), 0) * (np.arange(1, len(t) + 1) * _GOLDEN % 1)
    past = PastForecasts(
        numbers(card, "made_at"), np.column_stack(quantiles) - t[:, None], lower + within_step - t, ended
    )
    return past, Groups.from_labels(card["group"].to_numpy(), len(card))
