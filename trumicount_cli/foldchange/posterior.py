"""The count ratio model of Erhard and Zimmer (2015).

A count comes from A rather than B with probability p = 2^l / (1 + 2^l), where l is the log2 ratio.
A Beta prior on p gives a Beta posterior.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from trumicount_cli.tables import Floats


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """Each gene's log2 fold change l - shift, where p is Beta(a + alpha, b + beta).

    The smaller side has `pseudocount` (alpha - 1 or beta - 1) and the larger 2^|shift| times as many,
    so that the prior's mode is at no change.
    """

    a: Floats
    b: Floats
    shift: Floats
    """The log2 ratio of the counts that an unchanged gene is expected to have."""
    pseudocount: float

    def mode(self) -> Floats:
        """The mode of p, as a fold change. Without pseudocounts a zero makes it infinite, and two NaN."""
        size_a, size_b = self._sizes()
        # Dividing before adding makes a gene without counts come out at exactly 0.
        with np.errstate(divide="ignore", invalid="ignore"):
            log_a = np.log2(self.a / size_a + self.pseudocount)
            return np.asarray(log_a - np.log2(self.b / size_b + self.pseudocount))

    def mean(self) -> Floats:
        alpha, beta = self._shapes()
        return np.asarray((special.digamma(alpha) - special.digamma(beta)) / np.log(2) - self.shift)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """Equal-tailed. The upper bound is the lower one of B against A, so a swap is exact."""
        alpha, beta = self._shapes()
        tail = (1 - level) / 2
        return _quantile(alpha, beta, tail) - self.shift, -_quantile(beta, alpha, tail) - self.shift

    def _sizes(self) -> tuple[Floats, Floats]:
        return np.exp2(np.maximum(self.shift, 0)), np.exp2(np.maximum(-self.shift, 0))

    def _shapes(self) -> tuple[Floats, Floats]:
        size_a, size_b = self._sizes()
        return self.a + self.pseudocount * size_a + 1, self.b + self.pseudocount * size_b + 1


def _quantile(alpha: Floats, beta: Floats, probability: float) -> Floats:
    """Of log2(p / (1 - p)), where p is Beta(alpha, beta)."""
    # The inverse is the slow step, and genes with few counts share their shapes.
    shapes, of_gene = np.unique(alpha + 1j * beta, return_inverse=True)
    p = special.betaincinv(shapes.real, shapes.imag, probability)
    return np.asarray(special.logit(p)[of_gene] / np.log(2))
