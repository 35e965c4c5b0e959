"""Priors for the fold change, and the posteriors that they give.

A count comes from A rather than B with probability p = 2^l / (1 + 2^l), where l is the log2 ratio of the
counts. A Beta prior on p gives a Beta posterior (Erhard and Zimmer 2015).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from trumicount_cli.errors import OptionError
from trumicount_cli.foldchange.betas import LN2, Betas, distribution, shapes
from trumicount_cli.foldchange.evidence import Evidence
from trumicount_cli.foldchange.mixing import learn_weights
from trumicount_cli.foldchange.options import CompareOptions
from trumicount_cli.tables import Floats

WEAK_PSEUDOCOUNT, MAX_WEAK_PSEUDOCOUNT = 0.5, 1
MIN_INFORMATION, MAX_INFORMATION = 0.01, 1e10

# The empirical prior's components, as (centre, information). Those off centre allow for skew.
OFF_CENTRE = [(0.3, 40), (0.7, 15), (1.3, 8), (2.2, 3), (4, 1), (7, 0.5)]
COMPONENTS = np.array(
    [(0, information) for information in (0.1, 0.3, 1, 3, 10, 40, 200)]
    + [(sign * centre, information) for centre, information in OFF_CENTRE for sign in (-1, 1)]
)
COUNT_BANDS = (4, 30, 300)
PRIOR_GENES = 50


@dataclass(frozen=True)
class Posterior:
    """Of each gene's l, before the shift is subtracted."""

    betas: Betas
    estimate: Floats
    """The MAP estimate, with the shift subtracted."""
    discounted: bool = False
    """Whether the variance beyond sampling is in `betas` already."""
    components: pd.DataFrame | None = None
    """Of the empirical prior: `centre information weight`, learnt from all genes together."""
    bolder: Betas | None = None
    """Another posterior, whose interval must be covered too."""

    def interval(self, level: float) -> tuple[Floats, Floats]:
        lower, upper = self.betas.interval(level)
        if self.bolder is None:
            return lower, upper
        bold_lower, bold_upper = self.bolder.interval(level)
        return np.minimum(lower, bold_lower), np.maximum(upper, bold_upper)


def posterior(evidence: Evidence, options: CompareOptions) -> Posterior:
    if options.expect is not None:
        return _expected(evidence, *options.expect)
    if options.pseudocounts is not None:
        return _with_pseudocounts(evidence, *options.pseudocounts)
    if options.prior == "uniform":
        return _with_pseudocounts(evidence, 0, 0)
    return _empirical(evidence) if options.prior == "empirical" else _weak(evidence)


def _with_pseudocounts(evidence: Evidence, for_a: float, for_b: float) -> Posterior:
    """The estimate is the mode of p. Without pseudocounts a zero makes it infinite, and two NaN."""
    a, b = evidence.a + for_a, evidence.b + for_b
    with np.errstate(divide="ignore", invalid="ignore"):
        return Posterior(Betas.single(a + 1, b + 1), np.log2(a) - np.log2(b) - evidence.shift)


def _weak(evidence: Evidence) -> Posterior:
    """The larger side has more pseudocounts, so that the prior's mode is at no change."""
    sizes = np.exp2(np.maximum([evidence.shift, -evidence.shift], 0))
    # Dividing before adding makes a gene without counts come out at exactly 0.
    counts = np.array([evidence.a, evidence.b])
    scaled = counts / sizes + WEAK_PSEUDOCOUNT
    # Many pseudocounts would rule out that a gene is gone from a much larger side.
    capped = np.minimum(WEAK_PSEUDOCOUNT * sizes, MAX_WEAK_PSEUDOCOUNT)
    bolder = Betas.single(*(counts + capped + 1)) if np.any(capped < WEAK_PSEUDOCOUNT * sizes) else None
    return Posterior(
        Betas.single(*(scaled * sizes + 1)), np.log2(scaled[0]) - np.log2(scaled[1]), bolder=bolder
    )


def _expected(evidence: Evidence, change: float, tolerance: float, certainty: float) -> Posterior:
    centre = change + evidence.shift
    centres = np.linspace(centre.min(), centre.max(), 200)
    information = np.interp(centre, centres, information_for(centres, tolerance, certainty))
    alpha, beta = np.add(shapes(centre, information), evidence.discounted())
    return Posterior(Betas.single(alpha, beta), np.log2(alpha / beta) - evidence.shift, discounted=True)


def information_for(centre: Floats, tolerance: float, certainty: float) -> Floats:
    """Of the prior that has `certainty` within `tolerance` of its mode, by bisection."""

    def too_sure(information: Floats) -> Floats:
        alpha, beta = shapes(centre, information)
        upper, lower = (distribution(alpha, beta, (centre + side * tolerance) * LN2) for side in (1, -1))
        return upper - lower - certainty

    low, high = np.full_like(centre, MIN_INFORMATION), np.full_like(centre, MAX_INFORMATION)
    if np.any(too_sure(low) > 0):
        raise OptionError(
            "--expect gives a prior too wide to compute; lower the tolerance, or be more certain"
        )
    for _ in range(45):
        middle = np.sqrt(low * high)
        above = too_sure(middle) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return low


def _empirical(evidence: Evidence) -> Posterior:
    """Rare genes change more than abundant ones, so each band of counts has weights of its own."""
    centre, information = COMPONENTS.T
    bands = np.digitize(evidence.a + evidence.b, COUNT_BANDS)
    rows = np.array([*evidence.discounted(), evidence.shift, bands])
    (a, b, shift, bands), of_gene = np.unique(rows, axis=1, return_inverse=True)
    alpha, beta = shapes(centre[:, None] + shift, information[:, None])
    log_likelihood = special.betaln(alpha + a, beta + b) - special.betaln(alpha, beta)

    counted = of_gene[(a + b)[of_gene] > 0]
    overall = learn_weights(log_likelihood[:, counted], np.full(len(COMPONENTS), 1 / len(COMPONENTS)))
    weights = np.empty_like(log_likelihood)
    for band in np.unique(bands):
        members = counted[bands[counted] == band]
        weights[:, bands == band] = learn_weights(log_likelihood[:, members], PRIOR_GENES * overall)[:, None]
    betas = Betas(alpha + a, beta + b, special.softmax(np.log(weights) + log_likelihood, axis=0))
    components = pd.DataFrame({"centre": centre, "information": information, "weight": overall})
    return Posterior(betas[of_gene], (betas.mode() - shift)[of_gene], discounted=True, components=components)
