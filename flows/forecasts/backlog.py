"""The forecast for a prior's open items taken together, as a table and in words."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.flows.forecasts.ageing import spelled
from baserate.flows.forecasts.clock import Clock, deadline_moment
from baserate.flows.forecasts.horizon import more_than, more_than_together
from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.rows import times_of
from baserate.flows.forecasts.subjects import open_items
from baserate.flows.text import in_unit, readable
from baserate.priors.arrays import Floats
from baserate.priors.checks.backtesting import backtest_of
from baserate.priors.data.items import Items
from baserate.priors.errors import InputError
from baserate.priors.models.backlog import Backlog, hazard_of_leaving
from baserate.priors.models.curve import Curve
from baserate.sources.values.units import DAY, seconds_in

SHARES = {"half": 0.5, "ninety": 0.9}
SCOPE = "This covers the items that are open now, not those that will arrive."
_RANGE = ("", "_p10", "_p90")
_COUNTS = ("open", "counted", "done", "done_p10", "done_p90")
_ROUND_SECONDS = np.array([1, 60, 600, 3600, DAY, 7 * DAY, 30 * DAY])


@dataclass(frozen=True)
class BacklogForecast:
    table: pa.Table
    """A row for all items and then one for each group; or the one group that was asked for."""
    items: Items
    """The open items, with notes on their time."""
    watched: float
    """The longest that any item was seen to last."""
    past_cuts: int
    """How many past dates the ranges are calibrated on."""
    clock: Clock | None
    model: Backlog | None
    """None where no item is open."""

    def sentences(self) -> list[str]:
        """The first row in plain words, with what the forecast covers."""
        (row,) = self.table.slice(0, 1).to_pylist()
        of_group = f" of {row['group']}" if row["group"] else ""
        if not row["open"] or not self.model:
            return [f"No items{of_group} are open.", SCOPE]
        lines = [
            f"Of {readable(row['open'])} open {'item' if row['open'] == 1 else 'items'}{of_group}, "
            f"about {row['done']:,.0f} will be done {self._deadline(row['within'])} "
            f"(80% range: {row['done_p10']:,.0f} to {row['done_p90']:,.0f})."
        ]
        is_some = self.items.ends_otherwise is not None
        if is_some:
            lines.append(f"Done means ended in a way that --where keeps, as about {row['counted']:,.0f} of them will.")
        for name, label in (("half", "Half"), ("ninety", "90%")) if row["counted"] else ():
            waits = [row[f"{name}_done_in{end}"] for end in _RANGE]
            middle, low, high = map(self._far_or_when, waits, more_than_together(waits, self.watched))
            high += " ahead" * (low.startswith("by") and high.startswith("in"))
            extra = " That is extrapolated: some would be older than any item that has ended."
            bounds = f" (80% range: {low} to {high})".replace("by ", "").replace(" in ", " ") * (middle != high)
            share = label + " of those" * is_some
            if middle == "never":
                lines.append(f"Fewer than {share.lower()} will ever be done.")
            else:
                lines.append(f"{share} will be done {middle}{bounds}.{extra * row[f'{name}_extrapolated']}")
        if self.model.leaving:
            lines.append("Items that end in another way than --event names, or leave the export, count as done too.")
        if self.clock and self.clock.zone:
            lines.append(f"Times are in {self.clock.zone}.")
        basis = (
            f"The ranges are calibrated on how such forecasts did at {self.past_cuts} past dates of this log."
            if self.past_cuts
            else "There is no past to calibrate the ranges on, so they are as wide as is usual for a tracker."
        )
        return [*lines, SCOPE, basis]

    def when(self, wait: float | None, *, far: bool = False) -> str:
        """A wait as "by DATE" or "in 3 days". With `far`, one that is far beyond the data is "in more than X"."""
        if wait is None or np.isinf(wait):
            return "" if wait is None else "never"
        if far:
            return self._far_or_when(wait, more_than(wait, self.watched).item())
        if self.clock and self.items.as_of is not None and (time := self.clock.write(self.items.as_of + wait)):
            return f"by {time}"
        return f"in {in_unit(readable(wait), self.items.unit)}"

    def _far_or_when(self, wait: float, least: float) -> str:
        return self.when(wait) if np.isnan(least) else f"in more than {in_unit(readable(least), self.items.unit)}"

    def _deadline(self, wait: float) -> str:
        """Like `when`, but exact: a date alone is the start of that day, and a near deadline has its time of day."""
        if not self.clock or (now := self.items.as_of) is None:
            return self.when(wait)
        if self.clock.is_midnight(now + wait):
            words = replace(self, clock=replace(self.clock, precision="D")).when(wait)
            return words if self.clock.is_midnight(now) else words.replace("by", "by the start of")
        is_near = self.clock.precision == "D" and wait * self.clock.calendar.seconds_per_unit <= 3 * DAY
        return replace(self, clock=replace(self.clock, precision="m") if is_near else self.clock).when(wait)


def forecast_backlog(
    question: Question, by_time: str | None = None, group: str = "", as_of: str | None = None
) -> BacklogForecast:
    """How many of a prior's open items will be done by a time, and when half and 90% of them will be.

    Args:
        question: Put to a prior that was built from a table.
        by_time: A date, or a length of time from the as-of time. By default, a round length that suits the items.
        group: One group alone.
        as_of: A time, or "now", to which the items are aged. By default, the export's own time.
    """
    items = replace(open_items(question, group, as_of), unit=question.unit)
    prior = question.prior
    assert prior
    backtest = question.store.backtest(question.ref) if question.store else backtest_of(prior)
    horizon = None if by_time is None else _horizon(by_time, question, items)
    names = [group] if group else ["", *prior.groups]
    weighty = items.take(np.flatnonzero(items.observations.weight > 0))
    model = Backlog(prior, weighty, backtest, _leaving(question)) if len(weighty) else None
    columns = _columns(question, model, names, horizon)
    table = {"group": pa.array(names)} | {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
    if items.calendar and items.as_of is not None:
        waits = {"as_of": np.zeros(len(names)), "by_time": columns["within"]}
        waits |= {name.replace("_in", "_at"): values for name, values in columns.items() if "_done_in" in name}
        table |= {name: times_of(items.as_of + wait, items.calendar, items.as_of) for name, wait in waits.items()}
    table["unit"] = pa.repeat(question.unit, len(names))
    clock = Clock.of(question, items, columns["half_done_in"][0])
    return BacklogForecast(pa.table(table), items, question.watched, len(np.unique(backtest.cut)), clock, model)


def _leaving(question: Question) -> Curve | None:
    items = question.prior.items if question.prior else None
    if items is None and question.store and question.settings.keys() & {"event", "keep_history"}:
        items = question.store.items(question.ref)
    return None if items is None else hazard_of_leaving(items)


def _columns(question: Question, backlog: Backlog | None, names: list[str], horizon: float | None) -> Mapping[str, Any]:
    """A group with no open items has counts of 0, and no times."""
    counts = {name: np.zeros(len(names)) for name in _COUNTS}
    waits = np.full((len(names), len(SHARES), len(_RANGE)), np.nan)
    beyond = np.zeros((len(names), len(SHARES)), bool)
    if backlog:
        row_of = {name: row for row, name in enumerate(["", *backlog.groups])}
        found = np.array([row_of.get(name, -1) for name in names])
        is_open, times = found >= 0, backlog.time_until(np.array(list(SHARES.values())))
        horizon = _round_horizon(times[0, 0, 0], question) if horizon is None else horizon
        waits[is_open] = times[found[is_open]]
        for name, values in backlog.done_within(horizon).items():
            counts[name][is_open] = values[found[is_open]]
        beyond[is_open] = backlog.is_extrapolated(times[:, :, 0])[found[is_open]]
        waits[counts["counted"] == 0] = np.nan
    columns: dict[str, Any] = counts | {"within": np.full(len(names), np.nan if horizon is None else horizon)}
    for name, of_share, is_beyond in zip(SHARES, waits.transpose(1, 2, 0), beyond.T, strict=True):
        columns |= {f"{name}_done_in{end}": values for end, values in zip(_RANGE, of_share, strict=True)}
        columns[f"{name}_extrapolated"] = is_beyond
    return columns


def _horizon(by_time: str, question: Question, items: Items) -> float:
    if (moment := deadline_moment(by_time, question, items)) is None:
        return question.amount(by_time)
    assert items.calendar and items.as_of is not None
    if (items.as_of - moment) * items.calendar.seconds_per_unit > 1:
        raise InputError(
            f"--by-time {by_time} is before {spelled(items.as_of, items.calendar)}, the time at which these items "
            "are open. Give a later time, or a length of time such as 30d."
        )
    return max(moment - items.as_of, 0)


def _round_horizon(until_half: float, question: Question) -> float:
    """The round length of time, up to 30 days, that is nearest to the wait for half of the items."""
    if not (seconds := seconds_in(question.unit)):
        return float(f"{min(until_half, question.watched):.1g}")
    lengths: Floats = _ROUND_SECONDS / seconds
    return float(lengths[np.abs(np.log(lengths / min(until_half, lengths[-1]))).argmin()])
