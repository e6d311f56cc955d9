"""Recognising that values were rounded, and to what."""

from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.sources.readers.columns import Columns
from baserate.sources.values.units import DAY, seconds_in, unit_for

_CLOCK_STEPS = (1, 15, 30, 60, 300, 360, 600, 900, 1800, 3600, DAY / 2, DAY, 7 * DAY)
_SAMPLE = 20_000
# A step below this share of the smaller values and of their spread changes no forecast, and would slow the fit.
_NEGLIGIBLE = 0.005


@dataclass(frozen=True)
class Rounding:
    """The steps that totals were rounded to. False where they are exact."""

    step: float = 0.0
    """Every value is a multiple of it. 0 means exact."""
    heap: float = 0.0
    """A coarser step on which far more values lie than chance would put there."""

    def __bool__(self) -> bool:
        return bool(self.step or self.heap)

    def intervals(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Exact rows widened by half a step each way."""
        widths = np.where(_on_grid(lower, self.heap, self.step), self.heap, self.step) if self.heap else self.step
        half = np.where(lower == upper, widths / 2, 0)
        # Neighbours must share an edge to the last bit, or the empirical distribution would see them overlap.
        digits = 9 - int(np.floor(np.log10(self.step or self.heap)))
        edges = [np.where(half > 0, np.round(edge, digits), edge) for edge in (lower - half, upper + half)]
        return np.maximum(edges[0], 0), edges[1]

    def describe(self, unit: str) -> str:
        step, heap = (_spell(size, unit) for size in (self.step, self.heap))
        found = [f"Values are rounded to {step}"] if self.step else []
        found += [f"{'most' if found else 'Most values'} are heaped on multiples of {heap}"] if self.heap else []
        return f"{', and '.join(found)}, so each is fitted as an interval. --resolution 0 takes them as exact."


def rounding_of(totals: Floats, columns: Columns, unit: str) -> Rounding:
    """The user's --resolution, or else what the exact totals show."""
    if columns.resolution is None and not columns.lower:
        return detect_rounding(totals, unit)
    return Rounding(columns.resolution or 0.0)


def detect_rounding(values: Floats, unit: str) -> Rounding:
    """The steps that exact totals in `unit` were rounded to, if any is coarse enough to change a forecast."""
    positive = values[values > 0]
    if not len(positive):
        return Rounding()
    # Sorted before it is thinned, so that the order of the rows does not matter.
    sample = np.sort(positive)[:: len(positive) // _SAMPLE + 1]
    different, counts = np.unique(sample, return_counts=True)
    low, high = np.quantile(sample, [0.25, 0.75])
    smallest = _NEGLIGIBLE * min(low, high - low or low)
    steps = _candidates(smallest / 1000, different[-1], unit)
    step = _common_step(different, steps)
    heap = _heap(different, counts, [size for size in steps if size >= max(2.5 * step, smallest)], step)
    return Rounding(step if step >= smallest else 0.0, heap)


def _candidates(least: float, most: float, unit: str) -> list[float]:
    powers = range(int(np.floor(np.log10(least))), int(np.log10(most)) + 1)
    steps = {float(f"{digit}e{power}") for power in powers for digit in (1, 2, 2.5, 5)}
    size = seconds_in(unit)
    steps |= {seconds / size for seconds in _CLOCK_STEPS} if size else {15.0, 30.0, 60.0}
    return sorted(step for step in steps if least <= step <= min(most, least * 1e15))


def _on_grid(values: Floats, step: float, fine: float = 0.0) -> Bools:
    """A third may be written 0.33333, but among values written to `fine` a multiple is met to that digit."""
    multiples = np.minimum(values, step * 1e12) / step
    return (np.abs(multiples - np.round(multiples)) < min(1e-4, fine / step / 2 or 1)) & (multiples > 0.5)


def _divides(step: float, different: Floats) -> bool:
    """600.001 and 600.002 are both near a multiple of 100, but rounding would have made them equal."""
    if not (_on_grid(different[:20], step).all() and _on_grid(different, step).all()):
        return False
    gaps = np.diff(different)
    return not ((gaps < step / 2) & (gaps > 1e-7 * different[1:]) & (gaps > 1e-8)).any()


def _common_step(different: Floats, steps: list[float]) -> float:
    """The coarsest step that divides every value and is unlikely to do so by chance."""
    dividing = [step for step in steps if _divides(step, different)]
    if not dividing:
        return 0.0
    written = max((step for step in dividing if step <= 1 and np.log10(step) % 1 == 0), default=dividing[0])
    believable = (step for step in dividing if len(different) > 2 and len(different) * np.log(step / written) > 4.6)
    return max(believable, default=written)


def _heap(different: Floats, counts: np.ndarray, steps: list[float], fine: float) -> float:
    # One common value, such as a timeout with a little jitter, is no habit of rounding.
    others = np.where(np.isclose(different, different[counts.argmax()], rtol=2e-4, atol=0), 0, counts)
    rows, best, best_excess = others.sum(), 0.0, 0.0
    for step in steps:
        on_grid = _on_grid(different, step, fine)
        # Rounded values are equal, so of the values near each multiple only the commonest counts.
        firsts = np.unique(np.round(different[on_grid] / step), return_index=True)[1]
        if len(firsts) < 4 or not rows:
            continue
        share, chance = np.maximum.reduceat(others[on_grid], firsts).sum() / rows, max(fine / step, 0.01)
        excess = share - chance
        if share >= 0.5 and excess > max(4 * np.sqrt(chance * (1 - chance) / rows), 0.3, best_excess - 1e-9):
            best, best_excess = step, excess
    return best


def _spell(step: float, unit: str) -> str:
    if (size := seconds_in(unit)) and round(step, 6) != step:
        unit = unit_for(step * size) if round(step * size) != 3600 else "hours"
        step *= size / (seconds_in(unit) or size)
    return f"{step:,.10g} {unit.removesuffix('s') if seconds_in(unit) and round(step, 9) == 1 else unit}".strip()
