"""How much replicates vary beyond sampling.

A count with mean m has the variance m + v m^2. The dispersion v is the product of a trend over abundance,
a factor for the library, and a factor for the gene that is shrunk towards those of the other genes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from trumicount_cli.foldchange.mixing import learn_weights
from trumicount_cli.tables import Floats, Ints, sums

LEARNING_GENES = 12_000
GENES_PER_BIN = 300
ROUNDS = 12
MIN_DISPERSION, MAX_DISPERSION = 1e-5, 30.0
MAX_SQUARED_RESIDUAL = 25
"""In variances. A wilder count is left to its gene's factor, and does not bend the trend."""
GENE_FACTORS = 2.0 ** np.arange(-3, 9)
PRIOR_GENES = 20 * special.softmax(-(np.log(GENE_FACTORS) ** 2) / 2)
MIN_TELLING_COUNT = 3
"""Per library. The scatter of smaller counts is far from chi-squared."""


@dataclass(frozen=True)
class Scatter:
    a: Floats
    b: Floats
    """The sums that the sides would have if each library had its weighted mean rate."""
    variance: Floats
    """Of the natural log ratio, beyond sampling."""
    doubt: Floats
    """The variance of that variance."""
    library_factors: Floats


@dataclass(frozen=True)
class _Residuals:
    """Arrays of libraries by genes, each scaled so that a gene's sum counts its degrees of freedom."""

    observed: Floats
    sampling: Floats
    beyond: Floats
    """The parts of `observed` that the model expects from sampling and from the dispersion."""


@dataclass(frozen=True)
class _Libraries:
    counts: Floats
    exposure: Floats
    """The count that is expected for each unit of a gene's rate."""
    sides: Sequence[slice]

    def __getitem__(self, genes: Ints) -> "_Libraries":
        return _Libraries(self.counts[:, genes], self.exposure[:, genes], self.sides)

    def fit(self, side: slice, dispersion: Floats) -> tuple[Floats, Floats]:
        """A side's rate, and the share of each count's variance that is sampling, which is its weight."""
        counts, exposure = self.counts[side], self.exposure[side]
        rate = counts.sum(axis=0) / exposure.sum(axis=0)
        for _ in range(2):
            weights = 1 / (1 + dispersion[side] * exposure * rate)
            rate = np.sum(weights * counts, axis=0) / np.sum(weights * exposure, axis=0)
        return rate, weights

    def variance(self, side: slice, dispersion: Floats, weights: Floats) -> Floats:
        """Of the log of a side's rate, less that of a Poisson sum."""
        exposure = self.exposure[side]
        weighted = weights * exposure
        spread = np.sum(weighted * exposure * dispersion[side], axis=0)
        return np.asarray(spread / weighted.sum(axis=0) / exposure.sum(axis=0))

    def residuals(self, dispersion: Floats) -> _Residuals:
        observed, sampling, beyond = np.zeros((3, *self.counts.shape))
        for side in self.sides:
            counts, exposure = self.counts[side], self.exposure[side]
            if len(counts) == 1:
                continue
            rate, weights = self.fit(side, dispersion)
            mean, total = exposure * rate, counts.sum(axis=0)
            free = (1 - weights * exposure / np.sum(weights * exposure, axis=0)) * (total > 0)
            # The square of an estimated mean overstates the square of the true one.
            unbiased = (1 - 1 / np.maximum(total, 1)) / (1 + self.variance(side, dispersion, weights))
            excess = dispersion[side] * mean * unbiased
            observed[side] = (counts - mean) ** 2 / np.maximum(mean, 1e-30) / (1 + excess)
            sampling[side] = free / (1 + excess)
            beyond[side] = free - sampling[side]
        return _Residuals(observed, sampling, beyond)


def scatter(counts: Floats, exposure: Floats, in_a: int) -> Scatter:
    """From arrays of libraries by genes, whose first `in_a` libraries are those of A."""
    libraries = _Libraries(counts, exposure, [slice(0, in_a), slice(in_a, None)])
    abundance = np.log1p(counts.sum(axis=0))
    ranked = np.argsort(abundance, kind="stable")[np.count_nonzero(abundance == 0) :]
    # The most abundant genes span the widest range, so the sample is counted from them.
    learning = ranked[:: -(len(ranked) // LEARNING_GENES + 1)]
    knots, trend, factors = _learn_trend(libraries[learning], abundance[learning])
    dispersion = factors[:, None] * np.exp(np.interp(abundance, knots, np.log(trend)))

    telling = learning[counts[:, learning].mean(axis=0) >= MIN_TELLING_COUNT]
    factor, factor_variance = _gene_factors(libraries.residuals(dispersion), telling)
    dispersion *= factor
    totals, variance = [], np.zeros(len(abundance))
    for side in libraries.sides:
        rate, weights = libraries.fit(side, dispersion)
        totals.append(rate * exposure[side].sum(axis=0))
        variance += libraries.variance(side, dispersion, weights)
    # A library's quirks move many genes at once, so the trend too rests on few degrees of freedom.
    doubt = variance**2 * (factor_variance / factor**2 + 2 / (len(counts) - 2))
    return Scatter(totals[0], totals[1], variance, doubt, factors)


def _learn_trend(libraries: _Libraries, abundance: Floats) -> tuple[Floats, Floats, Floats]:
    """The dispersion at some abundances, and each library's factor. Genes come by falling abundance."""
    count = max(len(abundance) // GENES_PER_BIN, 1)
    bins = np.arange(len(abundance))[::-1] * count // len(abundance)
    knots = sums(bins, abundance) / np.bincount(bins)
    trend: Floats = np.full(count, 0.05)
    factors: Floats = np.ones(len(libraries.counts))
    for turn in range(2 * ROUNDS):
        residuals = libraries.residuals(factors[:, None] * trend[bins])
        free = residuals.sampling + residuals.beyond
        # Counts weigh by how much of their variance is the dispersion's, as in Fisher scoring.
        weights = residuals.beyond / np.maximum(free, 1e-30)
        found = weights * (np.minimum(residuals.observed, MAX_SQUARED_RESIDUAL * free) - residuals.sampling)
        expected = weights * residuals.beyond
        if turn % 2 == 0:
            step = _step(sums(bins, found.sum(axis=0)), sums(bins, expected.sum(axis=0)), 0)
            trend = np.clip(trend * step, MIN_DISPERSION, MAX_DISPERSION)
        else:
            factors *= _step(found.sum(axis=1), expected.sum(axis=1), PRIOR_GENES.sum())
            factors = _relative(factors, libraries.sides)
    return knots, trend, factors


def _step(found: Floats, expected: Floats, damping: float) -> Floats:
    return np.asarray(np.clip((found + damping + 1e-12) / (expected + damping + 1e-12), 1 / 3, 10))


def _relative(factors: Floats, sides: Sequence[slice]) -> Floats:
    """A library that is alone on its side is taken to vary as the others do on average."""
    alone = np.concatenate([np.full(len(factors[side]), len(factors[side]) == 1) for side in sides])
    return np.where(alone, 1, np.maximum(factors / factors[~alone].mean(), 1e-2))


def _gene_factors(residuals: _Residuals, telling: Ints) -> tuple[Floats, Floats]:
    """The posterior mean and variance of each gene's factor, under a prior learnt from `telling` genes."""
    observed, sampling, beyond = (
        part.sum(axis=0) for part in (residuals.observed, residuals.sampling, residuals.beyond)
    )
    free = sampling + beyond
    scale = 1 + (GENE_FACTORS[:, None] - 1) * beyond / np.maximum(free, 1e-30)
    log_likelihood = -(free * np.log(scale) + observed / scale) / 2
    prior = learn_weights(log_likelihood[:, telling], PRIOR_GENES)
    chances = special.softmax(np.log(prior)[:, None] + log_likelihood, axis=0)
    mean = GENE_FACTORS @ chances
    return mean, np.maximum(GENE_FACTORS**2 @ chances - mean**2, 0)
