"""How much replicates vary beyond sampling.

A count with mean m has the negative binomial's variance m + v m^2, and libraries are independent. The
dispersion v is the product of a trend over abundance, a factor for the library, and a factor for the gene
that is shrunk towards those of the other genes. Only these two moments are used (quasi-likelihood).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from trumicount_cli.foldchange.mixing import learn_weights
from trumicount_cli.tables import Floats, Ints, sums

TRAINING_GENES = 12_000
"""At most so many are used for the trend and the priors, which bounds the time."""
GENES_PER_BIN = 300
TREND_ROUNDS = 12
REWEIGHTINGS = 2
"""A side's rate depends only weakly on the rate in its own weights."""
START_DISPERSION = 0.05
MIN_DISPERSION, MAX_DISPERSION = 1e-5, 30.0
MIN_UPDATE, MAX_UPDATE = 1 / 3, 10
"""Bounds on one multiplicative step. Counts that vary less than Poisson ask for a negative one."""
MAX_SQUARED_RESIDUAL = 25
"""In variances. A wilder count is left to its gene's factor, and does not bend the trend."""
MIN_LIBRARY_FACTOR = 1e-2
"""Keeps one library from taking all the weight of its side."""
GENE_FACTORS = 2.0 ** np.arange(-3, 9)
"""The values that a gene's factor can take: from an eighth of the trend to 256 times it."""
PSEUDO_GENES = 20 * special.softmax(-(np.log(GENE_FACTORS) ** 2) / 2)
"""Twenty genes with standard log-normal factors, which steady the priors where real genes are few."""
MIN_INFORMATIVE_COUNT = 3
"""Per library. The scatter of smaller counts is far from chi-squared."""
TINY = 1e-30
"""Makes 0 / 0 come out as 0, for a gene without counts."""
MIN_DAMPING = 1e-12
"""Makes an update of 0 / 0 come out as 1."""


@dataclass(frozen=True, kw_only=True)
class ReplicateFit:
    a: Floats
    b: Floats
    """The sums that the sides would have if each library had its weighted mean rate."""
    extra_variance: Floats
    """Of the natural log ratio, beyond sampling."""
    variance_of_variance: Floats
    """Of the estimate of `extra_variance`."""
    library_factors: Floats


@dataclass(frozen=True, kw_only=True)
class _Residuals:
    """Arrays of libraries by genes."""

    squared: Floats
    """The squared Pearson residuals."""
    from_sampling: Floats
    from_dispersion: Floats
    """The two parts of their expectation. Together, a count's residual degrees of freedom."""


@dataclass(frozen=True, kw_only=True)
class _Trend:
    abundance: Floats
    dispersion: Floats
    """At each `abundance`."""
    library_factors: Floats

    def at(self, abundance: Floats) -> Floats:
        """The dispersions as libraries by genes, log-linear between the knots and level beyond them."""
        trend = np.exp(np.interp(abundance, self.abundance, np.log(self.dispersion)))
        return np.asarray(self.library_factors[:, None] * trend)


@dataclass(frozen=True)
class _Libraries:
    """Arrays of libraries by genes. Below, y is a count, e its exposure, and v its dispersion."""

    counts: Floats
    exposure: Floats
    """The count that is expected for each unit of a gene's rate."""
    sides: tuple[slice, slice]

    def __getitem__(self, genes: Ints) -> "_Libraries":
        return _Libraries(self.counts[:, genes], self.exposure[:, genes], self.sides)

    def fit(self, side: slice, dispersion: Floats) -> tuple[Floats, Floats]:
        """A side's rate r and each count's weight w, by iteratively reweighted least squares.

        r = sum(w y) / sum(w e), where w = 1 / (1 + v e r) is the share of the variance that is sampling.
        """
        counts, exposure = self.counts[side], self.exposure[side]
        rate = counts.sum(axis=0) / exposure.sum(axis=0)
        for _ in range(REWEIGHTINGS):
            weights = 1 / (1 + dispersion[side] * exposure * rate)
            rate = np.sum(weights * counts, axis=0) / np.sum(weights * exposure, axis=0)
        return rate, weights

    def extra_variance(self, side: slice, dispersion: Floats, weights: Floats) -> Floats:
        """The variance of ln r, less that of a Poisson sum.

        1 / (r sum(w e)) - 1 / (r sum(e)) = sum(w v e^2) / (sum(w e) sum(e)), which is finite at r = 0.
        """
        exposure = self.exposure[side]
        weighted = weights * exposure
        spread = np.sum(weighted * exposure * dispersion[side], axis=0)
        return np.asarray(spread / weighted.sum(axis=0) / exposure.sum(axis=0))

    def residuals(self, dispersion: Floats) -> _Residuals:
        """(y - m)^2 / (m + v m^2) about each side's fit m = e r; all 0 for a side of one library.

        Its expectation is 1 - h, where h = w e / sum(w e) is the count's leverage.
        """
        squared, from_sampling, from_dispersion = np.zeros((3, *self.counts.shape))
        for side in self.sides:
            counts, exposure = self.counts[side], self.exposure[side]
            if len(counts) == 1:
                continue
            rate, weights = self.fit(side, dispersion)
            mean, total = exposure * rate, counts.sum(axis=0)
            leverage = weights * exposure / np.sum(weights * exposure, axis=0)
            freedom = (1 - leverage) * (total > 0)
            # The square of an estimated mean overstates the square of the true one.
            unbiasing = (1 - 1 / np.maximum(total, 1)) / (1 + self.extra_variance(side, dispersion, weights))
            variance_to_mean = 1 + dispersion[side] * mean * unbiasing
            squared[side] = (counts - mean) ** 2 / np.maximum(mean, TINY) / variance_to_mean
            from_sampling[side] = freedom / variance_to_mean
            from_dispersion[side] = freedom - from_sampling[side]
        return _Residuals(squared=squared, from_sampling=from_sampling, from_dispersion=from_dispersion)


def fit_replicates(counts: Floats, exposure: Floats, in_a: int) -> ReplicateFit:
    """Each gene's weighted sums, and the variance V that the dispersion adds to their log ratio.

    The arrays are libraries by genes, with the `in_a` libraries of A first; there are n >= 3 in all. The
    variance of V is V^2 (c^2 + 2 / (n - 2)): c is the posterior coefficient of variation of the gene's
    factor, and the other term is that of a chi-squared estimate on the residual degrees of freedom.
    """
    libraries = _Libraries(counts, exposure, (slice(0, in_a), slice(in_a, None)))
    abundance = np.log1p(counts.sum(axis=0))
    ranked = np.argsort(abundance, kind="stable")[np.count_nonzero(abundance == 0) :]
    # The most abundant genes span the widest range, so the sample is counted from them.
    training = ranked[:: -(len(ranked) // TRAINING_GENES + 1)]
    trend = _learn_trend(libraries[training], abundance[training])
    dispersion = trend.at(abundance)

    informative = training[counts[:, training].mean(axis=0) >= MIN_INFORMATIVE_COUNT]
    factor, factor_variance = _gene_factors(libraries.residuals(dispersion), informative)
    dispersion *= factor
    totals, variance = [], np.zeros(len(abundance))
    for side in libraries.sides:
        rate, weights = libraries.fit(side, dispersion)
        totals.append(rate * exposure[side].sum(axis=0))
        variance += libraries.extra_variance(side, dispersion, weights)
    a, b = totals
    # A library's quirks move many genes at once, so the trend too rests on few degrees of freedom.
    freedom = len(counts) - len(libraries.sides)
    return ReplicateFit(
        a=a,
        b=b,
        extra_variance=variance,
        variance_of_variance=variance**2 * (factor_variance / factor**2 + 2 / freedom),
        library_factors=trend.library_factors,
    )


def _learn_trend(libraries: _Libraries, abundance: Floats) -> _Trend:
    """The dispersion in bins of equally many genes, and each library's factor, by the method of moments.

    The two are updated in turn. Each is multiplied by the ratio of the observed to the expected excess of
    its squared residuals over sampling. Genes come by falling abundance.
    """
    bin_count = max(len(abundance) // GENES_PER_BIN, 1)
    bins = np.arange(len(abundance))[::-1] * bin_count // len(abundance)
    trend: Floats = np.full(bin_count, START_DISPERSION)
    factors: Floats = np.ones(len(libraries.counts))
    for _ in range(TREND_ROUNDS):
        observed, expected = _excess(libraries.residuals(factors[:, None] * trend[bins]))
        update = _update(sums(bins, observed.sum(axis=0)), sums(bins, expected.sum(axis=0)), damping=0)
        trend = np.clip(trend * update, MIN_DISPERSION, MAX_DISPERSION)

        observed, expected = _excess(libraries.residuals(factors[:, None] * trend[bins]))
        update = _update(observed.sum(axis=1), expected.sum(axis=1), damping=PSEUDO_GENES.sum())
        factors = _relative_to_mean(factors * update, libraries.sides)
    return _Trend(
        abundance=sums(bins, abundance) / np.bincount(bins), dispersion=trend, library_factors=factors
    )


def _excess(residuals: _Residuals) -> tuple[Floats, Floats]:
    """What the winsorised squared residuals have beyond sampling: as observed, and as expected.

    Counts weigh by how much of their variance is the dispersion's, as in Fisher scoring.
    """
    freedom = residuals.from_sampling + residuals.from_dispersion
    weights = residuals.from_dispersion / np.maximum(freedom, TINY)
    winsorised = np.minimum(residuals.squared, MAX_SQUARED_RESIDUAL * freedom)
    return weights * (winsorised - residuals.from_sampling), weights * residuals.from_dispersion


def _update(observed: Floats, expected: Floats, *, damping: float) -> Floats:
    """observed / expected, drawn towards 1 by `damping` degrees of freedom."""
    ratio = (observed + damping + MIN_DAMPING) / (expected + damping + MIN_DAMPING)
    return np.asarray(np.clip(ratio, MIN_UPDATE, MAX_UPDATE))


def _relative_to_mean(factors: Floats, sides: tuple[slice, slice]) -> Floats:
    """The trend carries the scale. A library alone on its side is taken to vary as the others on average."""
    alone = np.concatenate([np.full(len(factors[side]), len(factors[side]) == 1) for side in sides])
    return np.where(alone, 1, np.maximum(factors / factors[~alone].mean(), MIN_LIBRARY_FACTOR))


def _gene_factors(residuals: _Residuals, informative: Ints) -> tuple[Floats, Floats]:
    """The posterior mean and variance of each gene's factor f, by empirical Bayes.

    Pearson's statistic X is taken as s times a chi-squared on d degrees of freedom, where
    s = 1 + (f - 1) * the dispersion's share of the variance. So ln L = -(d ln s + X / s) / 2.
    The prior over `GENE_FACTORS` is learnt from the `informative` genes.
    """
    pearson, from_dispersion = residuals.squared.sum(axis=0), residuals.from_dispersion.sum(axis=0)
    freedom = residuals.from_sampling.sum(axis=0) + from_dispersion
    scale = 1 + (GENE_FACTORS[:, None] - 1) * from_dispersion / np.maximum(freedom, TINY)
    log_likelihood = -(freedom * np.log(scale) + pearson / scale) / 2
    prior = learn_weights(log_likelihood[:, informative], PSEUDO_GENES)
    posterior = special.softmax(np.log(prior)[:, None] + log_likelihood, axis=0)
    mean = GENE_FACTORS @ posterior
    return mean, np.maximum(GENE_FACTORS**2 @ posterior - mean**2, 0)
