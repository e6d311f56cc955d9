"""The numbers from which the page's script forecasts."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from baserate.flows.export.pieces import levels_of, total_at_zero
from baserate.flows.forecasts.question import Question
from baserate.priors.arrays import Floats
from baserate.priors.models.group_prior import GroupPrior
from baserate.priors.models.model import SAMPLING_RULES, ImproperError
from baserate.sources.values.units import seconds_in

_HOUR = 3600
_HUGE = 1e300
"""Stands for infinity, which JSON lacks."""


def box_data(question: Question, parts: Sequence[GroupPrior]) -> dict[str, Any]:
    """What the script needs to answer for any t, for each of the `parts` of a prior."""
    seconds = seconds_in(question.unit)
    is_dated = bool(seconds and question.settings.get("start"))
    return {
        "unit": question.unit,
        "seconds": seconds,
        "dated": is_dated,
        "asksDate": is_dated or (seconds or 0) >= _HOUR,
        "watched": min(question.watched, _HUGE),
        "curves": [_curves(part) for part in parts],
    }


def _curves(part: GroupPrior) -> dict[str, Any]:
    """The levels under each rule, or why there are none."""
    if part.observations and not part.served:
        return {"rules": {rule: {"refusal": f"No forecast: {part.fits[0].failure}."} for rule in SAMPLING_RULES}}
    model, knots = part.model(), []
    rules: dict[str, dict[str, Any]] = {}
    for rule in SAMPLING_RULES:
        try:
            points, levels = levels_of(model, rule)
        except ImproperError as error:
            rules[rule] = {"refusal": str(error)}
            continue
        # The served model has the same knots under both rules.
        if (packed := _packed(points)) not in knots:
            knots.append(packed)
        from_zero = total_at_zero(model, 0.5, rule) is not None
        rules[rule] = {"knots": knots.index(packed), "levels": _packed(levels), "fromZero": from_zero}
    return {"rules": rules, "knots": knots, "endless": model.endless, "seen": [min(x, _HUGE) for x in part.seen]}


def _packed(numbers: Floats) -> str:
    return b64encode(np.clip(numbers, -3e38, 3e38).astype("<f4").tobytes()).decode()
