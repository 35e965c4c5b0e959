"""From the genes' posteriors to their detection rates and true UMIs, with the uncertainty of both."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trumicount_cli.estimate.estimates import Estimates, groupwise_table
from trumicount_cli.estimate.likelihood.chances import TINY, chances, growth
from trumicount_cli.estimate.likelihood.genes import Gaussians, gene_evidence, score_slopes
from trumicount_cli.estimate.likelihood.library import Fitted
from trumicount_cli.model.library import LibraryModel
from trumicount_cli.tables import Floats, Strands

NUDGE = 1e-5
# The precision of each score for raw estimates. The phantom rate stays shrunken, or nothing is identified.
VAGUE = np.array([0.01, 0.01, 1])


@dataclass(frozen=True)
class Counter:
    """Counts the UMIs that pass a threshold, at any parameters."""

    kept: Floats
    """Each group's histogram of those UMIs."""
    threshold: int
    strands: Strands

    @classmethod
    def of(cls, fitted: Fitted, threshold: int) -> "Counter":
        kept = fitted.histograms.kept(fitted.model.reads.edges, threshold)
        return cls(kept.sum(axis=1), threshold, fitted.histograms.strands)

    def count(self, model: LibraryModel, scores: Floats) -> Floats:
        """Three lines: the detection rate, the true UMIs, and their variance."""
        detected, weights = chances(model, model.traits(scores), self.strands, self.threshold)
        true = self.kept * weights
        return np.stack([detected, true.sum(axis=-1), np.sum(true * (1 - weights), axis=-1)])


def posterior_estimates(fitted: Fitted, threshold: int) -> Estimates:
    model, counter = fitted.model, Counter.of(fitted, threshold)
    points = fitted.posterior.sigma_points()
    traits = model.traits(points)
    spread = np.array([counter.count(model, scores) for scores in points])
    detected, true, true_variance = spread.mean(axis=0)

    # How log detection and log n.tot follow each library-wide parameter.
    slopes = np.array(list(_library_slopes(fitted, counter)))
    shared = np.einsum("pkg,pq,qkg->kg", slopes, fitted.library.covariance, slopes, optimize=True)
    own = np.var(_logs(spread.transpose(1, 0, 2)), axis=1)
    shares = true / detected / np.sum(true / detected)
    total_slopes = slopes[:, 1] @ shares
    total_shared = total_slopes @ fitted.library.covariance @ total_slopes

    centre = model.traits(np.zeros(3))
    return Estimates(
        threshold=threshold,
        copies=model.reads.copies,
        centre={
            "efficiency": float(centre.efficiency),
            "depth": float(np.exp(centre.log_depth)),
            "loss": float(1 - chances(model, centre, counter.strands, threshold)[0]),
        },
        efficiency=traits.efficiency.mean(axis=0),
        depth=np.exp(traits.log_depth).mean(axis=0),
        detection=detected,
        detection_sd=np.minimum(detected * np.sqrt(own[0] + shared[0]), 0.5),
        true=true,
        true_variance=true_variance,
        log_variance=own[1] + shared[1] + fitted.library.choice_variance,
        total_log_variance=float(shares**2 @ own[1] + total_shared + fitted.library.choice_variance),
    )


def _library_slopes(fitted: Fitted, counter: Counter) -> Iterator[Floats]:
    """When a library-wide parameter moves, each gene's scores move back as far as its own data demand."""
    model, scores = fitted.model, fitted.posterior.mean
    shares, slopes = score_slopes(model, scores)
    pull = fitted.counts.sum(axis=1)[:, None, None] * slopes / shares[:, None]
    response = np.linalg.inv(fitted.posterior.precision) @ pull
    before = _logs(counter.count(model, scores))
    for other in model.nudged(NUDGE):
        moved = scores - (response @ (other.shares(scores) - shares)[..., None])[..., 0]
        yield (_logs(counter.count(other, moved)) - before) / NUDGE


def _logs(counted: Floats) -> Floats:
    """Of the detection rate and of the corrected count."""
    return np.log([counted[0], (counted[1] + TINY) / counted[0]])


def raw_estimates(fitted: Fitted, estimates: Estimates) -> pd.DataFrame:
    """Each group's estimates under a prior too wide to shrink them, beside the shrunken ones."""
    vague = Gaussians.standard(len(fitted.counts))
    vague = Gaussians(vague.precision * VAGUE, vague.shift)
    traits = fitted.model.traits((gene_evidence(fitted.counts, fitted.model, vague) + vague).mean)
    detected = chances(fitted.model, traits, fitted.histograms.strands, estimates.threshold)[0]
    raw = {"efficiency": traits.efficiency, "depth": np.exp(traits.log_depth), "loss": 1 - detected}
    return groupwise_table(fitted.histograms.keys, fitted.counts.sum(axis=1), raw, estimates)


def predicted_umis(fitted: Fitted, factor: float) -> Floats:
    """The UMIs, phantoms included, that `factor` times the reads would give each group."""
    model, counter = fitted.model, Counter.of(fitted, 1)
    found = [
        np.sum(counter.kept * growth(model, model.traits(scores), counter.strands, factor), axis=1)
        for scores in fitted.posterior.sigma_points()
    ]
    return np.asarray(np.mean(found, axis=0))
