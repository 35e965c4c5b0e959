"""P(C in a bin of read counts), tabulated over efficiency and depth so that any gene is a look-up.

A read count is Poisson around depth times family size. On a log scale both that product and a
log-normal spread of depth are convolutions, which cost the same at any depth.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from trumicount_cli.model.reads import read_probabilities
from trumicount_cli.tables import Floats, Ints

STEP = 1 / 16
EFFICIENCIES = np.linspace(0, 1, 21)
MIN_DEPTH = 2e-4
# At this depth, reads measure family sizes to within a variance of 1 / depth.
RULER_DEPTH = 1024
MAX_FAMILY = 16
LOG_FAMILIES = STEP * np.arange(-round(np.log(4 * RULER_DEPTH) / STEP), round(np.log(MAX_FAMILY) / STEP) + 2)
EXACT_BINS = 12
BIN_GROWTH = 1.2


def bin_edges(*, floor: int, top: int, threshold: int) -> Ints:
    """The least read count in each bin. The first bin is what cannot be seen, and the last is open."""
    steps = np.arange(np.log(max(top, EXACT_BINS) / EXACT_BINS) / np.log(BIN_GROWTH) + 1)
    edges = np.concatenate(
        [np.arange(EXACT_BINS), np.round(EXACT_BINS * BIN_GROWTH**steps), [floor, floor + 1]]
    )
    edges = np.union1d(edges, [threshold]).astype(np.int64)
    return np.concatenate([[0], edges[edges >= floor]])


class BinnedReads:
    def __init__(self, edges: Ints, copies: int) -> None:
        self.edges, self.copies = edges, copies
        self._log_depths = np.arange(np.log(MIN_DEPTH), np.log(edges[-1]) + 7, STEP)
        steps = np.arange(len(self._log_depths) + len(LOG_FAMILIES) - 1)
        rates = np.exp(self._log_depths[0] + LOG_FAMILIES[0] + STEP * steps)
        poisson = -np.diff(special.pdtrc(edges[1:] - 1, rates[:, None]), prepend=1, append=0)
        windows = sliding_window_view(poisson, len(LOG_FAMILIES), axis=0)
        self._sharp = np.ascontiguousarray((windows @ _family_weights(copies).T).transpose(0, 2, 1))
        self._spread: dict[float, Floats] = {}

    def at(self, log_depth: Floats, efficiency: Floats, within_variance: float) -> Floats:
        """The bins' probabilities, on a new last axis, if log depth varies between a gene's molecules."""
        table = self._table(within_variance)
        row, down = _cell(
            (log_depth - within_variance / 2 - self._log_depths[0]) / STEP, len(self._log_depths)
        )
        column, right = _cell(efficiency / EFFICIENCIES[1], len(EFFICIENCIES))
        corners = (row * len(EFFICIENCIES) + column)[..., None] + np.add.outer(
            [0, len(EFFICIENCIES)], [0, 1]
        ).ravel()
        weights = np.stack(
            [(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right], -1
        )
        return np.asarray((weights[..., None, :] @ table.take(corners, axis=0))[..., 0, :])

    def _table(self, variance: float) -> Floats:
        if variance not in self._spread:
            if len(self._spread) > 2:
                del self._spread[next(iter(self._spread))]
            # The Gaussian of a lattice, whose variance is right even below one step.
            count = len(self._log_depths)
            kernel = special.ive(np.arange(count), variance / STEP**2)
            kernel[kernel < 1e-12] = 0
            blur = kernel[np.abs(np.subtract.outer(np.arange(count), np.arange(count)))]
            blurred = blur / blur.sum(axis=1, keepdims=True) @ self._sharp.reshape(count, -1)
            self._spread[variance] = blurred.reshape(-1, len(self.edges))
        return self._spread[variance]


@cache
def _family_weights(copies: int) -> Floats:
    """For each efficiency, the distribution of the family size over LOG_FAMILIES, with its mean kept."""
    size, families = RULER_DEPTH * MAX_FAMILY, np.exp(LOG_FAMILIES)
    place = np.interp(np.arange(size) / RULER_DEPTH, families, np.arange(len(families)))
    node, above = _cell(place, len(families))
    weights = np.zeros((len(EFFICIENCIES), len(families)))
    for row, efficiency in zip(weights, EFFICIENCIES, strict=True):
        chances = read_probabilities(efficiency, RULER_DEPTH, size, copies=copies)
        row += np.bincount(node, chances * (1 - above), len(row)) + np.bincount(
            node + 1, chances * above, len(row)
        )
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _cell(place: Floats, count: int) -> tuple[Ints, Floats]:
    """The node below a place on a grid, and the share of the way to the next."""
    place = np.clip(place, 0, count - 1 - 1e-9)
    return place.astype(np.intp), place % 1
