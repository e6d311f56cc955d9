"""The page's own sentences, and the keeping of cells out of it."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from baserate.flows.export.pieces import total_at_zero
from baserate.flows.forecasts.horizon import more_than
from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.words import far_cell, percent
from baserate.flows.text import readable
from baserate.priors.models.curve import ATOM
from baserate.priors.models.group_prior import GroupPrior
from baserate.priors.models.model import ImproperError
from baserate.sources.values.units import seconds_in

# Text as `repr` quotes it. The mark in "table's" opens nothing.
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_USUAL_T = 5.0


@dataclass(frozen=True)
class Spread:
    """All totals of a group, in words for a table. Both are empty where they have no quantiles."""

    median: str = ""
    middle_80: str = ""


def spread_of(part: GroupPrior, watched: float) -> Spread:
    if not _has_quantiles(part):
        return Spread()
    totals = part.model().predict(0, (0.1, 0.5, 0.9))[0]
    low, median, high = (_total(total, watched) for total in totals)
    if not math.isnan(floor := more_than(totals[1], watched).item()):
        median = far_cell(floor, part.model().chance_by(0, floor).item())
    if math.isinf(totals[2]):
        return Spread(median, "most never end" if math.isinf(totals[0]) else f"{low} or more; some never end")
    return Spread(median, low if low == high or low.startswith("more") else f"{low} to {high}")


def opening(question: Question, part: GroupPrior) -> tuple[str, str]:
    """A sentence on all totals with an example, and the example's amount so far, which the box starts with."""
    t, sentences = _USUAL_T, []
    if _has_quantiles(part):
        low, median = part.model().predict(0, (0.1, 0.5))[0]
        reach = min(median if math.isfinite(median) else 2 * low, question.watched)
        t = float(f"{max(reach / 2, part.seen[0]):.1g}") if 0 < reach < np.inf else t
        sentences.append(_overall(question, part, median))
    try:
        forecast = part.forecast(t, 0.5, question.sampling)
    except ImproperError:
        return " ".join(sentences), f"{t:g}"
    total, mark = forecast.total.item(), " [extrapolated]" * forecast.extrapolated.item()
    size = f"{_total(total, question.watched, t)} {question.unit}".strip()
    fate = "will most likely never end" if math.isinf(total) else f"typically comes to {size} in all"
    so_far = f"{readable(t)} {question.unit.removesuffix('s') if t == 1 else question.unit}".strip()
    return " ".join([*sentences, f"For example, one that has already reached {so_far} {fate}{mark}."]), f"{t:g}"


def failure_withheld(name: str) -> str:
    """Stands for the message of a failed refresh, which may hold any part of the file that could not be read."""
    return f"`baserate history {name}` says why."


def without_cells(message: str, names: Collection[str] = ()) -> str:
    """A note with all that it quotes left out, except the `names` of columns and groups.

    >>> without_cells("Left out: 'ask again' in 'Created' (row 7).", ["Created"])
    "Left out: '…' in 'Created' (row 7)."
    """
    allowed = {repr(name).casefold() for name in names}
    return _QUOTED.sub(lambda quoted: quoted[0] if quoted[0].casefold() in allowed else "'…'", message)


def _overall(question: Question, part: GroupPrior, median: float) -> str:
    if math.isinf(median):
        return f"Most of these never end: {percent(part.model().chance_never(0).item())}."
    floor = more_than(median, question.watched).item()
    size = f"{_total(median, np.inf) if math.isnan(floor) else readable(floor)} {question.unit}".strip()
    within = "end within" if seconds_in(question.unit) else "stay under"
    if math.isnan(floor):
        return f"Half of these {within} {size}{' [extrapolated]' * bool(median > part.seen[1] * ATOM)}."
    return f"Only {percent(part.model().chance_by(0, floor).item())} of these {within} {size}."


def _has_quantiles(part: GroupPrior) -> bool:
    return bool(part.served or (not part.observations and total_at_zero(part.model(), 0.5, "survival")))


def _total(total: float, watched: float, t: float = 0.0) -> str:
    if math.isinf(total):
        return "never"
    if not math.isnan(floor := more_than(total, watched, t).item()):
        return f"more than {readable(floor)}"
    return readable(float(f"{total:.3g}" if total < 1000 else total))
