"""The option `--half-life`, as a number in the unit of the totals."""

from math import inf

from baserate.priors.data.items import Items
from baserate.priors.errors import InputError
from baserate.sources.builtin import BUILTINS
from baserate.sources.source import Source
from baserate.sources.values.units import parse_amount

_ADVICE = "Give a length of time such as 90d, or none to weigh all history alike."


def half_life_of(source: Source, items: Items) -> float | None:
    """inf where nothing is to fade, and None where the rows decide."""
    text = source.half_life.strip()
    if text.casefold() == "none" or (not text and source.name in BUILTINS):
        return inf
    if not text:
        return None
    if items.started is None:
        raise InputError("--half-life needs rows with dates. Give --start and --end, or leave it out.")
    try:
        half_life = parse_amount(text, items.unit or source.unit)
    except InputError as error:
        raise InputError(f"--half-life: {error} Or give none, to weigh all history alike.") from None
    if not half_life > 0:
        raise InputError(f"--half-life cannot be {text}. {_ADVICE}")
    return half_life
