"""The efficiency and depth that give censored read counts a certain mean and variance (equations 9 to 12).

The moments are tabulated once, and the table is inverted for all genes together.
"""

from dataclasses import dataclass

import numpy as np

from trumicount_cli.model.interpolation import cubic_matrix, cubic_stencil
from trumicount_cli.model.reads import family_variance, read_probabilities
from trumicount_cli.tables import Floats

EFFICIENCIES = np.linspace(0, 1, 26)
FINE_EFFICIENCIES = np.linspace(0, 1, 201)
DEPTH_STEP = 0.1
MIN_DEPTH = 1e-3
# Below this, 1 - P(C < T) has too few digits left, and no count would be worth correcting.
MIN_PASSING = 1e-6


@dataclass(frozen=True)
class Solution:
    efficiency: Floats
    depth: Floats
    passing: Floats
    """P(C >= T)."""
    seen: Floats
    """P(C >= 1)."""


def solve_moments(mean: Floats, variance: Floats, *, threshold: int, copies: int) -> Solution:
    """Where no efficiency fits the variance, it sits at its bound and the mean alone gives the depth."""
    pairs, row = np.unique(mean + 1j * variance, return_inverse=True)
    depths = np.exp(np.arange(np.log(MIN_DEPTH), np.log(max(mean.max(), threshold)) + 0.5, DEPTH_STEP))
    # Even at the lowest efficiency, the others would pass too little. Leaving them out saves time.
    depths = depths[(depths / (1 + depths)) ** threshold > MIN_PASSING / 100]
    curves = np.stack(
        [_at_mean(pairs.real, node, depths, threshold, copies) for node in EFFICIENCIES], axis=-1
    )

    # At a given mean, the variance falls as the efficiency rises.
    excess = curves[0] @ cubic_matrix(EFFICIENCIES, FINE_EFFICIENCIES).T - pairs.imag[:, None]
    left = np.clip(np.count_nonzero(excess > 0, axis=1) - 1, 0, len(FINE_EFFICIENCIES) - 2)
    above, below = np.take_along_axis(excess, left[:, None] + np.arange(2), axis=1).T
    efficiency = FINE_EFFICIENCIES[1] * (left + np.clip(above / np.maximum(above - below, 1e-30), 0, 1))

    found = np.exp(np.sum(curves[1:] * cubic_matrix(EFFICIENCIES, efficiency), axis=-1))[:, row]
    return Solution(efficiency[row], found[0], np.minimum(found[1], 1), np.minimum(found[2], 1))


def _at_mean(mean: Floats, efficiency: float, depths: Floats, threshold: int, copies: int) -> Floats:
    """The censored variance and the logs of D, P(C >= T) and P(C >= 1), where the censored mean is `mean`."""
    below = read_probabilities(efficiency, depths, threshold, copies=copies)
    usable = 1 - below.sum(axis=1) > MIN_PASSING
    below, depths, reads = below[usable], depths[usable], np.arange(threshold)
    passing = 1 - below.sum(axis=1)
    first = (depths - below @ reads) / passing
    second = (depths + depths**2 * (1 + family_variance(efficiency, copies)) - below @ reads**2) / passing
    spare = first - threshold
    curves = np.stack([(second - first**2) / spare, *np.log([depths, passing, 1 - below[:, 0]])])
    indices, weights = cubic_stencil(np.log(spare), np.log(np.maximum(mean - threshold, spare[0])))
    found = np.sum(curves[:, indices] * weights, axis=-1)
    found[0] *= np.maximum(mean - threshold, spare[0])
    return np.asarray(found)
