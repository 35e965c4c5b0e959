"""What the counts say about each gene, before any prior."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy import special

from trumicount_cli.tables import Floats

MIN_FREEDOM = 4
"""Only with more degrees of freedom does an inverse gamma have a finite variance."""
MIN_SQUARED_CV = 1e-6
"""Of the total variance. It keeps the degrees of freedom finite."""
INVERSE_FREEDOMS = np.linspace(1e-7, 1 / MIN_FREEDOM, 100)
"""Student's quantile is slow, but nearly straight in 1 / df, so it is interpolated between these."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Arrays have an entry per gene. `a` and `b` are the counts of the two sides."""

    a: Floats
    b: Floats
    shift: Floats
    """The log2 ratio of the counts that an unchanged gene is expected to have."""
    extra_variance: Floats | float = 0.0
    """V, the variance of the natural log ratio beyond sampling: from the replicates and from the loss."""
    variance_of_variance: Floats | float = 0.0
    """The variance of the estimate of V."""

    def effective_counts(self) -> tuple[Floats, Floats]:
        """The smaller counts, in the same ratio, whose sampling variance is about S + V.

        Both are divided by the design effect 1 + V / S, where S is the sampling variance.
        """
        share = 1 / (1 + self.extra_variance / self._sampling_variance())
        return self.a * share, self.b * share

    def margin(self, level: float, *, includes_extra_variance: bool) -> Floats:
        """What to add in quadrature to each arm of a posterior's interval, in log2 units.

        The total variance T = S + V is taken as inverse gamma. Matching its mean and variance makes the
        error a Student's t with df = 4 + 2 T^2 / Var V. With t its quantile at unit variance, and z the
        normal one, an arm should be t sqrt(T). The posterior has about z sqrt(S) of that, or z sqrt(T) if it
        `includes_extra_variance`. So the squared margin is (t^2 - z^2) T, plus z^2 V if it does not.
        """
        total, probability = self._sampling_variance() + self.extra_variance, (1 + level) / 2
        normal = NormalDist().inv_cdf(probability)
        freedom = MIN_FREEDOM + 2 * total**2 / np.maximum(
            self.variance_of_variance, MIN_SQUARED_CV * total**2
        )
        tabulated = special.stdtrit(1 / INVERSE_FREEDOMS, probability) * np.sqrt(1 - 2 * INVERSE_FREEDOMS)
        # At low levels a t of unit variance is the narrower, and not knowing V must not narrow an interval.
        student = np.maximum(np.interp(1 / freedom, INVERSE_FREEDOMS, tabulated), normal)
        quantile = np.where(self.variance_of_variance, student, normal)
        left_out = 0.0 if includes_extra_variance else self.extra_variance
        return np.asarray(np.sqrt((quantile**2 - normal**2) * total + normal**2 * left_out) / np.log(2))

    def _sampling_variance(self) -> Floats:
        """S, the variance of ln(a / b) for Poisson counts, by the delta method. Adding 1 keeps it finite."""
        return np.asarray(1 / (self.a + 1) + 1 / (self.b + 1))
