"""Coincidences in space: uniform points, or a share of them from one Gaussian cluster? (Section 7, Appendix A.2.)"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from baserate.priors.arrays import Floats
from baserate.priors.coincidences.space.peaks import Peaks, find_peaks
from baserate.priors.coincidences.space.posterior import AREA, covariance, separation
from baserate.priors.coincidences.space.region import Region
from baserate.priors.coincidences.space.sampling import estimate
from baserate.priors.coincidences.space.starts import starting_clusters
from baserate.priors.coincidences.space.subsets import can_enumerate, enumerate_subsets
from baserate.priors.errors import InputError

__all__ = ["Cluster", "Region", "SpaceCoincidence", "score_space"]

DEFAULT_STANDARD_ERROR = 0.02
_SMALLEST_ERROR = 0.0001
_RIVAL_ODDS, _RIVAL_SEPARATION, _MOST_RIVALS = 1 / 20, 1.0, 5


@dataclass(frozen=True)
class Cluster:
    """A Gaussian in the points' own unit, and the share of the points that come from it."""

    centre_x: float
    centre_y: float
    spread_x: float
    """A standard deviation, like `spread_y`."""
    spread_y: float
    correlation: float
    share: float


@dataclass(frozen=True, eq=False)
class SpaceCoincidence:
    log_bayes_factor: float
    standard_error: float
    """Of the simulation; 0 where the sum is exact."""
    cluster: Cluster
    """The most probable one. The model holds a single cluster, so separate ones compete and are never averaged."""
    rivals: tuple[Cluster, ...]
    """Clusters elsewhere that are at least a twentieth as probable."""
    membership: Floats
    """Each point's probability of coming from the cluster, wherever that is, if there is one."""


def score_space(
    points: ArrayLike, region: Region | ArrayLike, *, standard_error: float = DEFAULT_STANDARD_ERROR, seed: int = 0
) -> SpaceCoincidence:
    """How strongly some points suggest a cluster. It is exact up to 20 points, or more if they repeat.

    Args:
        points: Rows of (x, y).
        region: Where they could have fallen, as (x0, x1, y0, y1).
        standard_error: The error to aim at where the strength is estimated by simulation.
        seed: The same seed gives the same estimate.

    >>> score_space([(5, 5), (5.2, 5), (5, 5.3), (4.8, 4.9), (1, 9)], (0, 10, 0, 10)).log_bayes_factor > 0
    True
    """
    region = Region.of(region)
    if not _SMALLEST_ERROR <= standard_error < math.inf:
        raise InputError(f"The standard error to aim at must be at least {_SMALLEST_ERROR:g}, not {standard_error:g}.")
    # Sorting makes the estimate the same for any order of the rows.
    places, place_of, copies = np.unique(region.scaled(points, AREA) @ [1, 1j], return_inverse=True, return_counts=True)
    places = np.column_stack([places.real, places.imag])
    scaled = np.repeat(places, copies, axis=0)
    peaks = find_peaks(scaled, starting_clusters(scaled))
    if can_enumerate(copies):
        (strength, membership), error = enumerate_subsets(places, copies), 0.0
    else:
        strength, error, membership = estimate(scaled, peaks, standard_error, np.random.default_rng(seed))
        membership = membership[np.cumsum(copies) - 1]
    cluster, *rivals = _clusters(peaks, region)
    return SpaceCoincidence(strength, error, cluster, tuple(rivals), membership[place_of])


def _clusters(peaks: Peaks, region: Region) -> list[Cluster]:
    shapes = np.vstack([peaks.parameters.T[:2], covariance(peaks.parameters)])
    mass, unit = peaks.log_mass(), region.unit(AREA)
    left = np.flatnonzero(mass >= mass[0] + math.log(_RIVAL_ODDS))
    clusters: list[Cluster] = []
    while left.size and len(clusters) <= _MOST_RIVALS:
        x, y, xx, xy, yy = shapes[:, left[0]].tolist()
        clusters.append(
            Cluster(
                centre_x=region.centre[0] + unit * x,
                centre_y=region.centre[1] + unit * y,
                spread_x=unit * math.sqrt(xx),
                spread_y=unit * math.sqrt(yy),
                correlation=xy / math.sqrt(xx * yy),
                share=float(expit(peaks.parameters[left[0], 5])),
            )
        )
        left = left[separation(shapes[:, left[:1]], shapes[:, left]) > _RIVAL_SEPARATION]
    return clusters
