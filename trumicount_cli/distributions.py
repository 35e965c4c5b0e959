"""The distributions behind the two models, with SciPy's names for their methods."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trumicount_cli.errors import OptionError
from trumicount_cli.foldchange.betas import LN2, Betas, distribution, log_kernel
from trumicount_cli.model.family import family_distribution
from trumicount_cli.model.reads import read_probabilities, support
from trumicount_cli.tables import Floats, Ints

Seed = int | np.random.Generator | None
MAX_DEPTH = 100_000


@dataclass(frozen=True, kw_only=True)
class FamilySize:
    """The copies that PCR makes of a molecule, scaled to a mean of 1."""

    efficiency: float
    molecules: int = 1
    """Starting copies."""

    def __post_init__(self) -> None:
        if not (0 <= self.efficiency < 1 and self.molecules >= 1):
            raise OptionError("give an efficiency from 0 to below 1, and one or more molecules")

    def pdf(self, size: ArrayLike) -> Floats:
        return family_distribution(np.asarray(size, float), self.efficiency, self.molecules, cumulative=False)

    def cdf(self, size: ArrayLike) -> Floats:
        return family_distribution(np.asarray(size, float), self.efficiency, self.molecules, cumulative=True)

    def rvs(self, count: int, seed: Seed = None) -> Floats:
        sizes = np.append(0, np.geomspace(1e-4, 30, 4000))
        chances = np.maximum.accumulate(self.cdf(sizes))
        return np.asarray(np.interp(np.random.default_rng(seed).random(count), chances, sizes))


@dataclass(frozen=True, kw_only=True)
class ReadCount:
    """The reads of a molecule, 0 included: Poisson around `depth` times its family size."""

    efficiency: float
    depth: float
    molecules: int = 1

    def __post_init__(self) -> None:
        if not (0 <= self.efficiency <= 1 and 0 <= self.depth <= MAX_DEPTH and self.molecules >= 1):
            raise OptionError(
                f"give an efficiency from 0 to 1, a depth from 0 to {MAX_DEPTH:,}, and one or more molecules"
            )

    def pmf(self, reads: ArrayLike) -> Floats:
        reads = np.asarray(reads, float)
        chances = np.concatenate([[0], self._chances(reads.max(initial=0)), [0]])
        return np.asarray(
            chances[np.clip(reads + 1, 0, len(chances) - 1).astype(int)] * (reads == np.floor(reads))
        )

    def cdf(self, reads: ArrayLike) -> Floats:
        reads = np.asarray(reads, float)
        chances = np.minimum(np.cumsum(np.append(0, self._chances(reads.max(initial=0)))), 1)
        return np.asarray(chances[np.clip(reads + 1, 0, len(chances) - 1).astype(int)])

    def rvs(self, count: int, seed: Seed = None) -> Ints:
        return np.searchsorted(
            np.cumsum(self._chances(np.inf))[:-1], np.random.default_rng(seed).random(count)
        )

    def _chances(self, most: float) -> Floats:
        size = int(min(most + 1, support(self.depth)))
        return read_probabilities(self.efficiency, self.depth, size, copies=self.molecules)


@dataclass(frozen=True, kw_only=True)
class LogFoldChange:
    """log2(p / (1 - p)), where p is Beta(alpha, beta). Counts a and b give alpha = a + 1 and beta = b + 1."""

    alpha: float
    beta: float

    def __post_init__(self) -> None:
        if not (0 < self.alpha < np.inf and 0 < self.beta < np.inf):
            raise OptionError("give a positive alpha and beta")

    def pdf(self, change: ArrayLike) -> Floats:
        odds = LN2 * np.asarray(change, float)
        kernel = log_kernel(np.asarray(self.alpha), np.asarray(self.beta), odds)
        return np.asarray(LN2 * np.exp(kernel - special.betaln(self.alpha, self.beta)))

    def cdf(self, change: ArrayLike) -> Floats:
        return distribution(np.asarray(self.alpha), np.asarray(self.beta), LN2 * np.asarray(change, float))

    def ppf(self, probability: ArrayLike) -> Floats:
        one = Betas.single(np.array([self.alpha], float), np.array([self.beta], float))
        return np.asarray(np.vectorize(lambda chance: one.quantile(chance)[0], [float])(probability))

    def rvs(self, count: int, seed: Seed = None) -> Floats:
        rng = np.random.default_rng(seed)
        return np.log2(rng.gamma(self.alpha, size=count)) - np.log2(rng.gamma(self.beta, size=count))
