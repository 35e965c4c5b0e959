"""Each gene's posterior over a grid of traits, within a fitted library.

Every result is a mean over that posterior. So a gene that can be read in two ways, as shallow or as rich in
phantoms, is read in both.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from trumicount_cli.estimate.likelihood.gaussians import Gaussians, score_terms
from trumicount_cli.estimate.likelihood.marginal import GRID, integrate, log_terms
from trumicount_cli.estimate.likelihood.pieces import PIECE_UMIS
from trumicount_cli.model.genes import DEEP_REACH, Grid, Resolution
from trumicount_cli.model.library import LibraryModel
from trumicount_cli.tables import Floats, Ints, number_lines

OWN_ERRORS = (0.002, 0.005, 0.012, 0.03, 0.08)
COARSE = GRID._replace(deep_reach=DEEP_REACH, own_errors=OWN_ERRORS)
FINE = Resolution(depth_step=0.125, efficiencies=9, excesses=15, radius=3.7, own_errors=OWN_ERRORS)
# No model is exact, and the grid has its steps: a gene's histogram counts as n / (1 + n / this) UMIs.
MAX_EVIDENCE = 1500
# Phantoms have parents, so a gene's best-read UMI is true. Traits under which a true UMI has so few reads
# with less than this chance lose weight in proportion, or a gene of single reads could pass for a very deep
# one of which only the phantoms were seen.
LEAST_PARENT_CHANCE = 0.01
# However deep the library, a gene may be as shallow as this.
SHALLOW_DEPTH = 0.2
GENES_PER_BLOCK = 256
# The fine grid is used where some gene of a block has this much of its coarse posterior, or one step away.
NEGLIGIBLE = 1e-5

Quantities = Callable[[Grid], Mapping[str, Floats]]
"""Named values with an entry, or a row, for each node."""


@dataclass(frozen=True)
class Assigned:
    """The library's UMIs, shared out among the nodes of a grid."""

    grid: Grid
    umis: Floats
    """Nodes by layers by bins."""


@dataclass(frozen=True)
class Averages:
    means: dict[str, Floats]
    """An entry, or a row, for each gene."""
    assigned: list[Assigned]


@dataclass(frozen=True)
class GenePosteriors:
    model: LibraryModel
    counts: Floats
    """A gene's histogram in each row."""
    tilt: Gaussians | None = None
    """A factor on each gene's prior, from what other libraries know of it."""

    def average(self, quantities: Quantities) -> Averages:
        sizes, rows = self.counts.sum(axis=1), self._rows()
        numbers, first = number_lines(rows)
        pooled = self.counts[first] * np.bincount(numbers)[:, None]
        rows, small = rows[first], sizes[first] <= PIECE_UMIS

        means: dict[str, Floats] = {}
        assigned = []
        for resolution, genes in [(COARSE, np.flatnonzero(small)), (FINE, np.flatnonzero(~small))]:
            if not len(genes):
                continue
            grid = self._grid(resolution)
            values = {name: value.astype(np.float32) for name, value in quantities(grid).items()}
            umis = np.zeros((len(grid.log_weights), pooled.shape[1]))
            for block, nodes, posterior in self._blocks(rows, genes, grid, prune=resolution is FINE):
                umis[nodes] += posterior.T @ pooled[block].astype(np.float32)
                for name, value in values.items():
                    mean = means.setdefault(name, np.zeros((len(rows), *value.shape[1:])))
                    mean[block] = posterior @ value[nodes]
            assigned.append(Assigned(grid, umis.reshape(len(umis), len(self.model.layers.offsets), -1)))
        return Averages({name: mean[numbers] for name, mean in means.items()}, assigned)

    def _blocks(
        self, rows: Floats, genes: Ints, grid: Grid, *, prune: bool
    ) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Some genes, the nodes where their posteriors lie, and those posteriors."""
        logs, depths = self._logs(grid), grid.traits.log_depth
        low, high = np.full((2, len(genes)), [[-np.inf], [np.inf]])
        if prune:
            low, high = self._depth_ranges(rows[genes])
        order = np.argsort(low + high if prune else genes, kind="stable")
        for some in np.split(order, range(GENES_PER_BLOCK, len(order), GENES_PER_BLOCK)):
            nodes = np.flatnonzero((depths >= low[some].min()) & (depths <= high[some].max()))
            yield genes[some], nodes, integrate(rows[genes[some]], logs[nodes])[1]

    def _depth_ranges(self, rows: Floats) -> tuple[Floats, Floats]:
        grid = self._grid(COARSE)
        likely = integrate(rows, self._logs(grid))[1] > NEGLIGIBLE
        depths = np.broadcast_to(grid.traits.log_depth, likely.shape)
        low, high = (
            depths.min(axis=1, where=likely, initial=np.inf),
            depths.max(axis=1, where=likely, initial=-np.inf),
        )
        return low - COARSE.depth_step, high + COARSE.depth_step

    def _grid(self, resolution: Resolution) -> Grid:
        reach = max(resolution.shallow_reach, self.model.parameters.log_depth - np.log(SHALLOW_DEPTH))
        return Grid.of(self.model, resolution._replace(shallow_reach=reach))

    def _rows(self) -> Floats:
        """A gene's log posterior at a node is its row here times the node's row in `_logs`."""
        tempered = self.counts / (1 + self.counts.sum(axis=1, keepdims=True) / MAX_EVIDENCE)
        seen = self.counts.reshape(len(tempered), len(self.model.layers.offsets), -1).sum(axis=1) > 0
        top_bin = np.eye(seen.shape[1])[-1 - seen[:, ::-1].argmax(axis=1)]
        tilt = [self.tilt.coefficients()] if self.tilt else []
        return np.column_stack([top_bin, *tilt, tempered, np.ones(len(tempered))]).astype(np.float32)

    def _logs(self, grid: Grid) -> Floats:
        shallowest = grid.traits.deeper(min(self.model.layers.offsets))
        at_most = np.cumsum(self.model.umis(shallowest).true + 1e-30, axis=1)
        parents = np.minimum(np.log(at_most / at_most[:, -1:] / LEAST_PARENT_CHANCE), 0)
        tilt = [score_terms(grid.scores)] if self.tilt else []
        return np.column_stack([parents, *tilt, log_terms(self.model, grid)])
