"""What a library would give with more reads, or at another threshold.

A few hundred groups, drawn by their size, stand in for all. So each figure is right only up to a factor,
which its known value at the present depth and threshold supplies.
"""

from dataclasses import dataclass, replace

import numpy as np

from trumicount_cli.estimate.estimates import Estimates, detection
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.likelihood.chances import TINY, chances
from trumicount_cli.estimate.likelihood.library import Fitted
from trumicount_cli.estimate.moments.shrinkage import fit_moments
from trumicount_cli.model.binned import BinnedReads
from trumicount_cli.model.library import LibraryModel, Traits
from trumicount_cli.tables import Floats, Ints

DRAWS = 400
REFITTED_ROWS = 300_000


@dataclass(frozen=True)
class LikelihoodProjection:
    model: LibraryModel
    genes: Histograms
    weights: Floats
    traits: Traits
    """Sigma points by genes by layers."""

    @classmethod
    def of(cls, fitted: Fitted, threshold: int) -> "LikelihoodProjection":
        library = fitted.histograms
        seen, kept = library.sum(), library.sum(library.passes(threshold))
        sizes = seen / seen.sum() + kept / max(kept.sum(), 1)
        genes, weights = _drawn(sizes, fitted.posterior.mean[:, 0], DRAWS)
        traits = fitted.model.layered(fitted.posterior[genes].sigma_points())
        return cls(fitted.model, only(library, genes), weights, traits)

    def total(self, threshold: int) -> float:
        detected, true = self._counted(threshold)
        return float(np.sum(self.weights @ (true.mean(axis=0) / detected.mean(axis=0)))) + TINY

    def found(self, factors: Floats) -> Floats:
        """Two lines: the true UMIs and the phantoms, at these multiples of the reads."""
        detected, true = self._counted(1)
        phantoms, lines = np.maximum(self._kept(1).sum(axis=-1) - true, TINY), []
        for factor in factors:
            then = chances(self.model, self.traits.deeper(np.log(factor)), self.genes.strands, 1)[0]
            parts = true * then / detected, phantoms * self.model.phantom_growth(self.traits, factor)
            lines.append(np.sum(parts, axis=(1, 3)) @ self.weights)
        return np.transpose(lines)

    def phantom_share_below(self, threshold: int) -> float:
        shares = chances(self.model, self.traits, self.genes.strands, 1)[1].mean(axis=0)
        cut = (self._kept(1) - self._kept(threshold)) * self.weights[:, None, None]
        return float(np.sum(cut * (1 - shares)) / (cut.sum() + TINY))

    def unseen(self) -> float:
        """The molecules, or strands, below the first bin for each true one in the bins."""
        visible = np.clip(self.model.true(self.traits).sum(axis=-1).mean(axis=0), TINY, 1)
        true = self.weights[:, None] * self._counted(1)[1].mean(axis=0)
        return float(np.sum(true / visible) / true.sum() - 1)

    def _counted(self, threshold: int) -> tuple[Floats, Floats]:
        detected, shares = chances(self.model, self.traits, self.genes.strands, threshold)
        return detected, np.sum(self._kept(threshold) * shares, axis=-1)

    def _kept(self, threshold: int) -> Floats:
        return self.genes.kept(self.model.reads.edges, threshold)


@dataclass(frozen=True)
class MomentsProjection:
    reads: BinnedReads
    log_depth: Floats
    efficiency: Floats
    molecules: Floats
    """That each drawn group stands for."""
    groups: Histograms
    min_observations: int

    @classmethod
    def of(
        cls, groups: Histograms, estimates: Estimates, edges: Ints, min_observations: int
    ) -> "MomentsProjection":
        molecules = estimates.true / estimates.detection
        drawn, weights = _drawn(molecules, estimates.depth, 5 * DRAWS)
        return cls(
            BinnedReads(np.append(0, edges), estimates.copies),
            np.log(estimates.depth[drawn]),
            estimates.efficiency[drawn],
            weights * molecules[drawn],
            groups,
            min_observations,
        )

    def histogram(self) -> Floats:
        """From 0 reads up."""
        return np.asarray(self.molecules @ self.reads.at(self.log_depth, self.efficiency, 0))

    def seen(self, factor: float, threshold: int = 1) -> float:
        bins = self.reads.at(self.log_depth + np.log(factor), self.efficiency, 0)
        passing = bins[:, np.searchsorted(self.reads.edges[:-1], threshold) :].sum(axis=1)
        return float(self.molecules @ detection(passing, 1 - bins[:, 0], self.groups.strands)) + TINY

    def totals(self, thresholds: Ints, effort: float) -> Floats:
        """Unlike the likelihood, the moments have to be fitted again at each threshold."""
        deepest = self.groups.group[self.groups.reads.min(axis=0).argmax()]
        count = len(self.groups) * effort * REFITTED_ROWS / len(self.groups.umis)
        some = only(self.groups, np.union1d(spread_evenly(self.groups.sum(), count), [deepest]))
        fits = [
            fit_moments(some, threshold=at, copies=self.reads.copies, min_observations=self.min_observations)
            for at in thresholds.tolist()
        ]
        return np.array([np.sum(fit.true / fit.detection) for fit in fits])


def spread_evenly(sizes: Floats, most: float) -> Ints:
    """All groups, or if there are too many, some at even steps from the smallest to the largest."""
    step = max(int(np.ceil(len(sizes) / most)), 1)
    return np.sort(np.argsort(sizes, kind="stable")[step // 2 :: step])


def only(library: Histograms, groups: Ints) -> Histograms:
    """These groups, which are sorted, numbered anew."""
    numbers = np.full(len(library), -1, np.int32)
    numbers[groups] = np.arange(len(groups))
    rows = library.where(numbers[library.group] >= 0)
    keys = library.keys.take(groups).reset_index(drop=True)
    return replace(rows, keys=keys, group=numbers[rows.group], hidden=None)


def _drawn(sizes: Floats, depths: Floats, count: int) -> tuple[Ints, Floats]:
    """A systematic sample in order of depth, and the weights that undo its preference for large groups."""
    order = np.argsort(depths, kind="stable")
    ends = np.cumsum(sizes[order], dtype=float)
    drawn = order[np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])]
    groups, times = np.unique(drawn, return_counts=True)
    return groups, times / sizes[groups] * ends[-1] / count
