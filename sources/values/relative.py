"""Times that count back from the export, such as -90d."""

import numpy as np

from baserate.priors.errors import InputError
from baserate.sources.values.notation import Notation
from baserate.sources.values.times import read_time
from baserate.sources.values.units import read_amount


def time_back(text: str) -> float | None:
    """The seconds in a length of time with a minus sign; None for any other text."""
    amount = read_amount(text) if text.startswith(("-", "−")) else None
    return -amount.value if amount and amount.is_time else None


def read_moment(text: str, what: str, notation: Notation, kind: str, exported_at: float | None) -> float:
    """A time that a user typed, either in full or as a length of time before the export."""
    if (back := time_back(text)) is None:
        return read_time(text, what, notation, kind)
    if exported_at is None or not np.isfinite(exported_at):
        raise InputError(f"{text!r} in {what} counts back from the export's time, but this table has no dates.")
    return exported_at - back
