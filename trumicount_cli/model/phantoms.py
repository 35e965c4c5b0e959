"""Reads per phantom UMI.

Each phantom is sequenced at a Poisson rate r, and rates occur in proportion to r^(-1 - shape)
exp(-r / scale). A shape of -1 gives geometric counts, as reading errors do. A shape above 0 gives the
power law of chimeras, of which later cycles make more. More sequencing multiplies the scale alone.
"""

import numpy as np
from scipy import special

from trumicount_cli.tables import Floats, Ints


def phantom_bins(edges: Ints, *, scale: Floats, shape: float) -> Floats:
    """The phantom UMIs that one phantom read adds to each visible bin, on a new last axis of `scale`."""
    widths = np.diff(edges[1:], append=edges[-1] + 1)
    reads = edges[1:] + (widths - 1) / 2
    logs = (
        special.gammaln(reads - shape)
        - special.gammaln(reads + 1)
        - special.gammaln(1 - shape)
        + np.log(widths)
    )
    terms = np.stack([np.ones_like(scale), -np.log1p(1 / scale), (shape - 1) * np.log1p(scale)], axis=-1)
    return np.asarray(np.exp(np.maximum(terms @ [logs, reads - 1, np.ones_like(reads)], -200)))


def phantom_growth(factor: float, *, scale: Floats, shape: float) -> Floats:
    """How many times more phantom UMIs `factor` times the reads would find."""
    logs = np.log1p([factor * scale, scale])
    found = logs * special.exprel(shape * logs)
    return np.asarray(found[0] / found[1])
