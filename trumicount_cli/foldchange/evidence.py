"""What the counts say about each gene, before any prior."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy import special

from trumicount_cli.tables import Floats


@dataclass(frozen=True, kw_only=True)
class Evidence:
    a: Floats
    b: Floats
    shift: Floats
    """The log2 ratio of the counts that an unchanged gene is expected to have."""
    variance: Floats | float = 0.0
    """Of the natural log ratio, beyond sampling: from the replicates and from the loss."""
    doubt: Floats | float = 0.0
    """The variance of that variance."""

    def discounted(self) -> tuple[Floats, Floats]:
        """The smaller counts, in the same ratio, whose sampling noise is as large as all the noise."""
        share = 1 / (1 + self.variance / self._sampling())
        return self.a * share, self.b * share

    def margin(self, level: float, *, discounted: bool) -> Floats:
        """What the variance adds to each arm of an interval, in quadrature and in log2 units.

        The total variance is taken as inverse gamma, which makes the error a Student's t.
        """
        total = self._sampling() + self.variance
        normal = NormalDist().inv_cdf((1 + level) / 2)
        freedom = 4 + 2 * total**2 / np.maximum(self.doubt, 1e-6 * total**2)
        inverses = np.linspace(1e-7, 1 / 4, 100)
        student = special.stdtrit(1 / inverses, (1 + level) / 2) * np.sqrt(1 - 2 * inverses)
        quantile = np.where(self.doubt, np.maximum(np.interp(1 / freedom, inverses, student), normal), normal)
        added = (quantile**2 - normal**2) * total + normal**2 * self.variance * (not discounted)
        return np.asarray(np.sqrt(added) / np.log(2))

    def _sampling(self) -> Floats:
        return np.asarray(1 / (self.a + 1) + 1 / (self.b + 1))
