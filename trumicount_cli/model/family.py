"""The distribution of the normalised family size F, by numerical inversion of its Laplace transform.

The inversion integral becomes an alternating series, whose last partial sums are averaged with
binomial weights (Euler summation).
"""

import numpy as np
from scipy import special

from trumicount_cli.model.reads import family_transform
from trumicount_cli.tables import Floats

# Aliasing adds about exp(-DAMPING).
DAMPING = 20.0
TERMS, AVERAGED = 200, 20
POINTS_PER_BLOCK = 1024

_STEPS = np.arange(TERMS + AVERAGED + 1)
_WEIGHTS = (-1.0) ** _STEPS * special.bdtrc(_STEPS - TERMS - 1, AVERAGED, 0.5) / np.where(_STEPS, 1, 2)


def family_distribution(sizes: Floats, efficiency: float, copies: int, *, cumulative: bool) -> Floats:
    """The density of F, or P(F <= size)."""
    found, flat = np.zeros(sizes.size), sizes.ravel()
    inside = np.flatnonzero((flat > 0) & (flat < np.inf))
    for start in range(0, len(inside), POINTS_PER_BLOCK):
        block = inside[start : start + POINTS_PER_BLOCK]
        s = np.asarray((DAMPING / 2 + 1j * np.pi * _STEPS) / flat[block, None], complex)
        transform = family_transform(efficiency, s, copies) / (s if cumulative else 1)
        found[block] = np.exp(DAMPING / 2) / flat[block] * (transform.real @ _WEIGHTS)
    found[flat == np.inf], found[np.isnan(flat)] = cumulative, np.nan
    return np.clip(found, 0, 1 if cumulative else None).reshape(sizes.shape)
