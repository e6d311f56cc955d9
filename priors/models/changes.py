"""Where in a Lexis table the process changed by more than its own noise."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from baserate.priors.arrays import Floats
from baserate.priors.models.lexis import Lexis

_LEAST_EVIDENCE = 13.0
"""Two or three steady processes in a hundred show this much by chance."""
_EVEN_ODDS = 16.0
"""The evidence at which a change is as likely real as not."""
_COST_OF_BAND = 2.0
_BURST_RATIO = 1.5
_LEAST_BURST, _BURST_SHARE = 10.0, 0.02
_STRETCHES = 16
_PAIR = 2
_NEWS = 0.8
_RARE = 0.08
_NEARBY_SHARE = 1 / 32


class Changes(NamedTuple):
    """In periods back from now."""

    greatest: int
    latest: int
    wander: float
    """From 0 to 1, how much of the usual difference between neighbouring stretches is not noise."""
    belief: float
    """From 0 to 1, how sure the strongest change is. The best of many splits overstates one that is barely shown."""


def find_changes(table: Lexis, least: int) -> Changes | None:
    """Splits the periods where before and after differ most, then the later part again, while that is beyond noise.

    No split leaves fewer than `least` periods after it. None for a steady process.
    """
    ended, expected = table.bands()
    ended, expected = (np.column_stack([counts.sum(axis=1), counts]) for counts in (ended, expected))
    noise = _dispersion(ended, expected)
    found: list[int] = []
    strongest = 0.0
    periods = len(ended)
    while periods > least:
        gains = _gain_of_splits(ended[:periods], expected[:periods])[least - 1 :] / noise
        evidence = np.maximum(gains[:, 0], (gains[:, 1:] - _COST_OF_BAND).sum(axis=1))
        if evidence.max() < _LEAST_EVIDENCE:
            break
        periods = int(evidence.argmax()) + least
        found.append(periods)
        strongest = max(strongest, evidence.max())
    if not found:
        return None
    # A log's first weeks are often unlike the rest, which is no news.
    greatest = next((at for at in found if at < _NEWS * len(ended)), found[0])
    belief = 1 / (1 + np.exp((_EVEN_ODDS - strongest) / 2))
    return Changes(greatest, found[-1], _wander(ended, expected), belief)


def without_bursts(table: Lexis) -> Lexis:
    """Cuts rare bursts of endings, such as a bulk closure, down to size. Those that come regularly are left whole."""
    ended, expected = table.bands()
    lags = np.arange(len(ended))
    nearby = np.exp(-0.5 * (np.subtract.outer(lags, lags) / (_NEARBY_SHARE * len(lags))) ** 2)
    kept, due = ended, nearby @ expected
    # A pace that is kept up for most of seven periods is no burst.
    pace = np.median(sliding_window_view(ended / np.maximum(expected, 0.5), 7, axis=0), axis=-1)
    lasting = expected * np.pad(pace, ((3, 3), (0, 0)), "edge")
    for _ in range(4):
        usual = np.maximum(expected * (nearby @ kept + 1) / (due + 1), lasting)
        chance = 2 * np.sqrt(usual) + 2
        regular = np.quantile((ended - chance) / (usual + 1e-9), 1 - _RARE, axis=0)
        most = np.maximum(regular, _BURST_RATIO) * usual + chance
        kept = np.where(ended > most, usual + (most - usual) * most / np.maximum(ended, most), ended)
        # A burst falls into two periods, and its lesser part would pass for a change.
        is_beside = sliding_window_view(np.pad(ended > 2 * most, ((1, 1), (0, 0))), 3, axis=0).any(axis=-1)
        kept = np.where(is_beside, np.minimum(kept, usual), kept)
    return table.scaled(ended=(kept + 1e-9) / (ended + 1e-9))


def had_one_burst(table: Lexis, calm: Lexis) -> bool:
    """Whether `without_bursts` took out enough to matter, and most of it at one time. Several bursts may come again."""
    excess = (table.ended - calm.ended).sum(axis=1)
    greatest = np.convolve(excess, np.ones(3)).max()
    return bool(greatest > max(_LEAST_BURST, _BURST_SHARE * table.ended.sum(), 2 / 3 * excess.sum()))


def _gain_of_splits(ended: Floats, expected: Floats) -> Floats:
    """Twice the Poisson log-likelihood gained by a rate on each side of each split, as an array [split, band]."""

    def fit(seen: Floats, due: Floats) -> Floats:
        # The hundredth of an ending keeps cells with almost no exposure from counting.
        return seen * np.log((seen + 0.01) / (due + 0.01))

    seen, due = np.cumsum(ended, axis=0), np.cumsum(expected, axis=0)
    return 2 * (fit(seen, due) + fit(seen[-1] - seen, due[-1] - due) - fit(seen[-1], due[-1]))[:-1]


def _dispersion(ended: Floats, expected: Floats) -> Floats:
    """By band, how many times Poisson's variance the counts have from one pair of periods to the next. At least 1.

    Single periods would show less, since a burst falls into two of them.
    """
    squares, variance = _steps(ended, expected, _PAIR)
    return np.maximum(squares.sum(axis=0) / (variance.sum(axis=0) + 1), 1)


def _wander(ended: Floats, expected: Floats) -> float:
    """Leaves out the largest steps, since a process that changed once or twice is steady in between."""
    squares, variance = _steps(ended[:, 1:], expected[:, 1:], max(len(ended) // _STRETCHES, 1))
    known = variance > 0.1
    ratios = np.where(known, squares / np.maximum(variance, 0.1), 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    return 1 - 1 / max(float(np.median(ratios)), 1)


def _steps(ended: Floats, expected: Floats, periods: int) -> tuple[Floats, Floats]:
    """From each run of periods to the next, the squared departure from a shared rate, and its variance by chance."""
    ended, expected = (np.add.reduceat(counts, np.arange(0, len(counts), periods)) for counts in (ended, expected))
    both, share = ended[1:] + ended[:-1], expected[1:] / (expected[1:] + expected[:-1] + 1e-9)
    return (ended[1:] - both * share) ** 2, both * share * (1 - share)
