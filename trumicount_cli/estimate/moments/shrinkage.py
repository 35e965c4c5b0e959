"""The estimator of Pflug and von Haeseler (2018): censored moments, shrunk towards the library's."""

from dataclasses import dataclass, replace

import numpy as np

from trumicount_cli.estimate.estimates import Estimates, detection, groupwise_table
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.moments.censored import solve_moments
from trumicount_cli.tables import Floats, Mask

NAMES = ("efficiency", "depth", "loss")


@dataclass(frozen=True)
class Shrinkage:
    """A raw estimate from n observations varies by s between genes, plus u / n."""

    s: float
    u: float

    @classmethod
    def fit(cls, raw: Floats, observations: Floats) -> "Shrinkage":
        """Equation 16. Too few genes to tell s from u leave every gene with the library's value."""
        if len(np.unique(observations)) < 2:
            return cls(0.0, 0.0)
        root_weight = np.sqrt(observations / (1 + observations / 100))
        design = np.column_stack([root_weight, root_weight / observations])
        s, u = np.linalg.lstsq(design, root_weight * (raw - raw.mean()) ** 2)[0]
        return cls(max(s, 0.0), max(u, 0.0))

    def weight(self, observations: Floats) -> Floats:
        """Of the raw estimate (equation 15)."""
        return self.s / (self.s + self.u / observations) if self.s else np.zeros(len(observations))


def fit_moments(histograms: Histograms, *, threshold: int, copies: int, min_observations: int) -> Estimates:
    kept = histograms.where(histograms.passes(threshold))
    umis = kept.sum()
    if (plausible := kept.reads.max(axis=0) <= kept.ceiling).any():
        kept = kept.where(plausible)
    observations = kept.sum() * len(kept.reads)
    own = observations >= max(min_observations, 2)
    centre, raw, noise = _raw_estimates(kept, observations, own, threshold, copies)

    shrinkage = {name: Shrinkage.fit(raw[name][own], observations[own]) for name in NAMES}
    shrunk = {name: np.full(len(kept), centre[name]) for name in NAMES}
    for name in NAMES:
        shrunk[name][own] += shrinkage[name].weight(observations[own]) * (raw[name][own] - centre[name])

    weight = np.zeros(len(kept))
    weight[own] = shrinkage["loss"].weight(observations[own])
    library_variance = noise / observations.sum()
    own_variance = (1 - weight) ** 2 * shrinkage["loss"].s
    own_variance += weight**2 * max(shrinkage["loss"].u, noise) / np.maximum(observations, 1)
    detected = 1 - shrunk["loss"]
    shares = umis / detected**2 / np.sum(umis / detected)
    estimates = Estimates(
        threshold=threshold,
        copies=copies,
        centre=centre,
        efficiency=shrunk["efficiency"],
        depth=shrunk["depth"],
        detection=detected,
        detection_sd=np.sqrt(own_variance + library_variance),
        true=umis,
        true_variance=np.zeros(len(kept)),
        log_variance=(own_variance + library_variance) / detected**2,
        total_log_variance=float(shares**2 @ own_variance + shares.sum() ** 2 * library_variance),
        figures={"shrinkage": {name: vars(fitted) for name, fitted in shrinkage.items()}},
    )
    return replace(estimates, raw=groupwise_table(kept.keys, observations, raw, estimates))


def _raw_estimates(
    kept: Histograms, observations: Floats, own: Mask, threshold: int, copies: int
) -> tuple[dict[str, float], dict[str, Floats], float]:
    """The library's estimates, those of the groups in `own`, and the loss's variance per observation."""
    means = kept.sum(kept.reads.sum(axis=0, dtype=float)) / np.maximum(observations, 1)
    squares = kept.sum(np.sum((kept.reads - means[kept.group]) ** 2, axis=0))

    reads, counts = kept.pooled
    mean = np.average(reads, weights=counts)
    variance = counts @ (reads - mean) ** 2 / max(counts.sum() - 1, 1)
    # Two nudged copies of the library give the slopes for the delta method.
    nudge = 0.01 * np.array([mean - threshold, variance])
    solved = solve_moments(
        np.concatenate([[mean, mean + nudge[0], mean], means[own]]),
        np.concatenate([[variance, variance, variance + nudge[1]], squares[own] / (observations[own] - 1)]),
        threshold=threshold,
        copies=copies,
    )
    loss = 1 - detection(solved.passing, solved.seen, kept.strands)
    slopes = (loss[1:3] - loss[0]) / np.maximum(nudge, 1e-12)
    influence = slopes[0] * (reads - mean) + slopes[1] * ((reads - mean) ** 2 - variance)

    values = dict(zip(NAMES, (solved.efficiency, solved.depth, loss), strict=True))
    centre = {name: float(value[0]) for name, value in values.items()}
    raw = {name: np.full(len(kept), np.nan) for name in NAMES}
    for name in NAMES:
        raw[name][own] = values[name][3:]
    return centre, raw, float(np.average(influence**2, weights=counts))
