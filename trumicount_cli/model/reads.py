"""The exact distribution of a molecule's read count C.

PCR copies each template with probability E per cycle, and sequencing samples the resulting family
at a mean of D reads. With m = 1 + E, the Laplace transform of the normalised family size obeys

    phi(m s) = (1 - E) phi(s) + E phi(s)^2

and C has the generating function phi(D (1 - z) / K)^K for K starting copies. We evaluate that on a
circle, starting from a power series at tiny s, and invert it with one FFT.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trumicount_cli.model.interpolation import lagrange_weights
from trumicount_cli.tables import Floats

Complexes = NDArray[np.complex128]

# The series is exact to rounding within this radius, with this many terms.
SERIES_RADIUS = 0.05
SERIES_TERMS = 14
# The climb takes about 1 / E steps, so small efficiencies are interpolated between these.
LOW_EFFICIENCIES = np.array([0.0, 0.02, 0.04, 0.06, 0.08])
ROUNDING_NOISE = 2e-16


def family_variance(efficiency: ArrayLike, copies: int = 1) -> Floats:
    """Variance of the normalised family size, (1 - E) / ((1 + E) K). Var C = D + D^2 times this."""
    efficiency = np.asarray(efficiency, float)
    return np.asarray((1 - efficiency) / ((1 + efficiency) * copies))


def support(depth: float) -> int:
    """A read count beyond which the probability is below rounding, at any efficiency."""
    return math.ceil(40 / math.log1p(1 / depth)) + 2 if depth > 0 else 1


def read_probabilities(efficiency: float, depth: ArrayLike, size: int, *, copies: int = 1) -> Floats:
    """P(C = 0), ..., P(C = size - 1), along a new last axis of `depth`. Absolute error is about 1e-14."""
    depth = np.asarray(depth, float)[..., None]
    reach = support(float(depth.max()))
    points = 2 ** math.ceil(math.log2(min(reach, 8 * size) + 1))
    # Inside the unit circle, the tail that would wrap around the FFT is damped away.
    radius = 1.0 if points >= reach else 1e-14 ** (1 / points)
    circle = radius * np.exp(-2j * np.pi * np.arange(points // 2 + 1) / points)
    generating = family_transform(efficiency, depth * (1 - circle), copies)
    found = np.fft.irfft(generating, points)[..., : min(size, reach)]
    found[found < ROUNDING_NOISE / 4] = 0
    probabilities = np.zeros((*found.shape[:-1], size))
    probabilities[..., : found.shape[-1]] = found / radius ** np.arange(found.shape[-1])
    return probabilities


def family_transform(efficiency: float, s: Complexes, copies: int) -> Complexes:
    """The Laplace transform of the normalised family size."""
    return (1 - _one_minus_phi(efficiency, s / copies)) ** copies


def _one_minus_phi(efficiency: float, s: Complexes) -> Complexes:
    """1 - phi(s), which unlike phi keeps its relative precision at small s."""
    if efficiency == 0:
        return s / (1 + s)
    if efficiency < LOW_EFFICIENCIES[1]:
        # Interpolating in the variance keeps the sum, mean and variance exact.
        weights = lagrange_weights(family_variance(LOW_EFFICIENCIES), family_variance(efficiency))
        return np.tensordot(weights, [_one_minus_phi(float(node), s) for node in LOW_EFFICIENCIES], axes=1)

    growth = 1 + efficiency
    steps = math.ceil(math.log(max(np.abs(s).max() / SERIES_RADIUS, 1), growth))
    value = -np.polyval(_series(efficiency)[::-1], -s / growth**steps)
    for _ in range(steps):
        value *= growth - efficiency * value
    return np.asarray(value)


def _series(efficiency: float) -> Floats:
    """Coefficients of phi(s) - 1 in powers of -s."""
    growth = 1 + efficiency
    terms = np.zeros(SERIES_TERMS)
    terms[1] = 1
    for j in range(2, SERIES_TERMS):
        terms[j] = efficiency * (terms[1:j] @ terms[j - 1 : 0 : -1]) / (growth**j - growth)
    return terms
