"""The distribution of l = log2(p / (1 - p)), where p is Beta(alpha, beta) or a mixture of such."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy import special

from trumicount_cli.tables import Floats, Ints

LN2 = float(np.log(2))
MAX_STEPS = 100
NEGLIGIBLE = 1e-4
"""Of a tail's probability: a lighter component is left out of its quantile."""


@dataclass(frozen=True)
class Betas:
    """A mixture for each gene, as arrays of components by genes."""

    alpha: Floats
    beta: Floats
    weights: Floats

    @classmethod
    def single(cls, alpha: Floats, beta: Floats) -> "Betas":
        return cls(alpha[None], beta[None], np.ones((1, len(alpha))))

    def __getitem__(self, genes: Ints) -> "Betas":
        return Betas(self.alpha[:, genes], self.beta[:, genes], self.weights[:, genes])

    def mean(self) -> Floats:
        return np.asarray(np.sum(self.weights * self._means(), axis=0) / LN2)

    def mode(self) -> Floats:
        """Climbs from the best component's mode. Each step is the mode of those that matter there."""
        scale = self._log_scale()
        peaks = np.log(self.alpha / self.beta)
        densities = [np.exp(scale + log_kernel(self.alpha, self.beta, peak)).sum(axis=0) for peak in peaks]
        highest = np.argmax(densities, axis=0)
        odds, moving = np.take_along_axis(peaks, highest[None], 0)[0], np.arange(peaks.shape[1])
        for _ in range(MAX_STEPS):
            alpha, beta = self.alpha[:, moving], self.beta[:, moving]
            shares = special.softmax(scale[:, moving] + log_kernel(alpha, beta, odds[moving]), axis=0)
            step = np.log(np.sum(shares * alpha, axis=0) / np.sum(shares * beta, axis=0)) - odds[moving]
            odds[moving] += step
            if not len(moving := moving[np.abs(step) > 1e-7]):
                break
        return np.asarray(odds / LN2)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """Equal-tailed. The upper bound is the lower one of B against A, so a swap is exact."""
        tail = (1 - level) / 2
        return self.quantile(tail), -Betas(self.beta, self.alpha, self.weights).quantile(tail)

    def quantile(self, probability: float) -> Floats:
        if len(self.weights) == 1:
            return _quantile(self.alpha[0], self.beta[0], probability) / LN2
        return self._mixture_quantile(probability) / LN2

    def _means(self) -> Floats:
        return np.asarray(special.digamma(self.alpha) - special.digamma(self.beta))

    def _log_scale(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.weights) - special.betaln(self.alpha, self.beta))

    def _mixture_quantile(self, probability: float) -> Floats:
        """Newton's method on the probit of the distribution function, which is nearly straight."""
        means, target = self._means(), NormalDist().inv_cdf(probability)
        mean = np.sum(self.weights * means, axis=0)
        sd = np.sqrt(np.sum(self.weights * (1 / self.alpha + 1 / self.beta + (means - mean) ** 2), axis=0))
        odds, size = mean + target * sd, len(mean)
        low, high = np.full(size, -np.inf), np.full(size, np.inf)
        kept = self.weights > NEGLIGIBLE * min(probability, 1 - probability)
        gene = np.nonzero(kept)[1]
        parts = np.array([self.alpha[kept], self.beta[kept], self.weights[kept], self._log_scale()[kept]])
        moving = np.ones(size, bool)
        for _ in range(MAX_STEPS):
            alpha, beta, weights, scale = parts
            below = np.bincount(gene, weights * distribution(alpha, beta, odds[gene]), size)
            density = np.bincount(gene, np.exp(scale + log_kernel(alpha, beta, odds[gene])), size)
            probit = special.ndtri(np.minimum(below, 1))
            low, high = np.where(probit < target, odds, low), np.where(probit < target, high, odds)
            with np.errstate(all="ignore"):
                newton = odds + (target - probit) * np.exp(-(probit**2) / 2) / np.sqrt(2 * np.pi) / density
                # Between two far components there is no slope to follow.
                trusted = (low <= newton) & (newton <= high) & (np.abs(newton - odds) < 10 * sd)
                halved = np.clip((low + high) / 2, odds - 10 * sd, odds + 10 * sd)
            odds = np.where(moving, np.where(trusted, newton, halved), odds)
            moving &= ~(trusted & (np.abs(probit - target) < 2e-3))
            if not moving.any():
                break
            gene, parts = gene[moving[gene]], parts[:, moving[gene]]
        return np.asarray(odds)


def shapes(centre: Floats, information: Floats | float) -> tuple[Floats, Floats]:
    """The Beta whose l has its mode at `centre`, and 1 / alpha + 1 / beta = 1 / `information`."""
    return information * (1 + np.exp2(centre)), information * (1 + np.exp2(-centre))


def distribution(alpha: Floats, beta: Floats, odds: Floats) -> Floats:
    """The chance that the natural log odds are below `odds`."""
    # p rounds to 1 long before 1 - p rounds to 0.
    far = odds > 10
    chance = special.betainc(
        np.where(far, beta, alpha), np.where(far, alpha, beta), special.expit(np.where(far, -odds, odds))
    )
    return np.asarray(np.where(far, 1 - chance, chance))


def log_kernel(alpha: Floats, beta: Floats, odds: Floats) -> Floats:
    return np.asarray(alpha * special.log_expit(odds) + beta * special.log_expit(-odds))


def _quantile(alpha: Floats, beta: Floats, probability: float) -> Floats:
    # The inverse is the slow step, and genes with few counts share their shapes.
    distinct, of_gene = np.unique(alpha + 1j * beta, return_inverse=True)
    odds = special.logit(special.betaincinv(distinct.real, distinct.imag, probability))
    far = odds > 10
    odds[far] = -special.logit(special.betainccinv(distinct.imag[far], distinct.real[far], probability))
    return np.asarray(odds[of_gene])
