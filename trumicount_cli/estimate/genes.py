"""Each gene's posterior over its three scores, as a Gaussian around the mode. No grid limits a large gene."""

from dataclasses import dataclass

import numpy as np

from trumicount_cli.model.library import LibraryModel
from trumicount_cli.tables import Floats

NUDGE = 1e-4
MAX_STEPS = 40
MAX_SCORE = 12
DONE = 1e-3


@dataclass(frozen=True)
class Gaussians:
    """One for each gene: exp(shift . z - z . precision . z / 2). Multiplying two adds their terms."""

    precision: Floats
    shift: Floats

    @classmethod
    def standard(cls, count: int) -> "Gaussians":
        return cls(np.broadcast_to(np.eye(3), (count, 3, 3)), np.zeros((count, 3)))

    def __add__(self, other: "Gaussians") -> "Gaussians":
        return Gaussians(self.precision + other.precision, self.shift + other.shift)

    def __sub__(self, other: "Gaussians") -> "Gaussians":
        return Gaussians(self.precision - other.precision, self.shift - other.shift)

    def __getitem__(self, genes: np.ndarray) -> "Gaussians":
        return Gaussians(self.precision[genes], self.shift[genes])

    @property
    def mean(self) -> Floats:
        return np.linalg.solve(self.precision, self.shift[..., None])[..., 0]

    def sigma_points(self) -> Floats:
        """Six points for each gene, on the first axis, that have its mean and covariance."""
        axes = np.sqrt(3) * np.linalg.cholesky(np.linalg.inv(self.precision)).transpose(2, 0, 1)
        return np.asarray(self.mean + np.concatenate([axes, -axes]))


def gene_evidence(counts: Floats, model: LibraryModel, prior: Gaussians) -> Gaussians:
    """Each histogram's likelihood, as a Gaussian that touches it at the posterior's mode."""
    scores, stride = prior.mean, np.ones(len(counts))
    evidence = Gaussians(np.zeros((len(counts), 3, 3)), np.zeros((len(counts), 3)))
    best, best_value = scores.copy(), np.full(len(counts), -np.inf)
    active = np.arange(len(counts))
    for _ in range(MAX_STEPS):
        value, found = _linearised(counts[active], model, scores[active])
        value += np.sum(
            scores[active] * (prior.shift[active] - _times(prior[active], scores[active]) / 2), axis=1
        )
        better = value > best_value[active]
        moved = active[better]
        best[moved], best_value[moved] = scores[moved], value[better]
        evidence.precision[moved], evidence.shift[moved] = found.precision[better], found.shift[better]
        stride[active] = np.where(better, np.minimum(2 * stride[active], 1), stride[active] / 4)

        posterior = evidence[active] + prior[active]
        step = posterior.mean - best[active]
        step *= (stride[active] / np.maximum(np.abs(step).max(axis=1), 1))[:, None]
        scores[active] = np.clip(best[active] + step, -MAX_SCORE, MAX_SCORE)
        active = active[np.sum(step * _times(posterior, step), axis=1) > DONE]
        if not len(active):
            break
    # Centre the posterior on the best point found, also where the search ended early.
    return Gaussians(evidence.precision, _times(evidence + prior, best) - prior.shift)


def score_slopes(model: LibraryModel, scores: Floats) -> tuple[Floats, Floats]:
    """Each gene's expected histogram, and its derivatives by the three scores."""
    shares = model.shares(scores)
    return shares, np.stack(
        [model.shares(scores + step) - shares for step in NUDGE * np.eye(3)], axis=1
    ) / NUDGE


def _linearised(counts: Floats, model: LibraryModel, scores: Floats) -> tuple[Floats, Gaussians]:
    shares, slopes = score_slopes(model, scores)
    relative = slopes / shares[:, None]
    information = counts.sum(axis=1)[:, None, None] * (relative @ slopes.transpose(0, 2, 1))
    shift = relative @ counts[..., None] + information @ scores[..., None]
    return np.sum(counts * np.log(shares), axis=1), Gaussians(information, shift[..., 0])


def _times(gaussians: Gaussians, scores: Floats) -> Floats:
    return np.asarray((gaussians.precision @ scores[..., None])[..., 0])
