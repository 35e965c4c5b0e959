"""Each gene's posterior over its three scores, as a Gaussian. No grid limits a large gene."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from trumicount_cli.model.library import LibraryModel
from trumicount_cli.tables import Floats

NUDGE = 1e-4
MAX_STEPS = 40
MAX_SCORE = 12
DONE = 1e-2
GENES_PER_BLOCK = 2048
SHALLOW = np.outer(np.arange(-8, 0, 0.25), [1, 0, 0])
# In units of log posterior. The far tails of the prior are not known any better.
FAR_PEAK_EVIDENCE = 20
HERMITE_NODES = np.sqrt(3) * (np.indices([3, 3, 3]).reshape(3, -1).T - 1.0)
HERMITE_LOG_WEIGHTS = np.count_nonzero(HERMITE_NODES, axis=1) * (1.5 - np.log(4))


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

    def __getitem__(self, genes: np.ndarray | slice) -> "Gaussians":
        return Gaussians(self.precision[genes], self.shift[genes])

    @property
    def mean(self) -> Floats:
        return np.linalg.solve(self.precision, self.shift[..., None])[..., 0]

    def log_at(self, scores: Floats) -> Floats:
        return np.asarray(np.sum(scores * (self.shift - _times(self, scores) / 2), axis=1))

    def axes(self) -> Floats:
        """Columns whose squares add up to the covariance."""
        return np.linalg.cholesky(np.linalg.inv(self.precision))

    def sigma_points(self) -> Floats:
        """Six points for each gene, on the first axis, that have its mean and covariance."""
        axes = np.sqrt(3) * self.axes().transpose(2, 0, 1)
        return np.asarray(self.mean + np.concatenate([axes, -axes]))


def gene_evidence(counts: Floats, model: LibraryModel, prior: Gaussians) -> Gaussians:
    """Each histogram's likelihood, as a Gaussian that holds where the posterior lies."""
    blocks = [slice(start, start + GENES_PER_BLOCK) for start in range(0, len(counts), GENES_PER_BLOCK)]
    found = [_evidence(counts[genes], model, prior[genes]) for genes in blocks]
    return Gaussians(np.vstack([one.precision for one in found]), np.vstack([one.shift for one in found]))


def _evidence(counts: Floats, model: LibraryModel, prior: Gaussians) -> Gaussians:
    """Single reads may mean many phantoms, or a very low depth. The second takes strong evidence."""
    mode, height, precision = _climb(counts, model, prior, prior.mean)
    heights = counts @ np.log(model.shares(SHALLOW)).T + np.transpose(
        [prior.log_at(z[None]) for z in SHALLOW]
    )
    if len(far := np.flatnonzero(heights.max(axis=1) > height + FAR_PEAK_EVIDENCE)):
        starts = SHALLOW[heights[far].argmax(axis=1)]
        mode[far], _, precision[far] = _climb(counts[far], model, prior[far], starts)
    posterior = Gaussians(precision + prior.precision, prior.shift)
    mean = _mean_around(mode, posterior.axes(), counts, model, prior)
    return Gaussians(precision, _times(posterior, mean) - prior.shift)


def _climb(counts: Floats, model: LibraryModel, prior: Gaussians, scores: Floats) -> tuple[Floats, ...]:
    """The nearest peak of each posterior, its height, and the likelihood's curvature there."""
    stride = np.ones(len(counts))
    evidence = Gaussians(np.zeros((len(counts), 3, 3)), np.zeros((len(counts), 3)))
    best, best_value = scores.copy(), np.full(len(counts), -np.inf)
    active = np.arange(len(counts))
    for _ in range(MAX_STEPS):
        value, found = _linearised(counts[active], model, scores[active])
        value += prior[active].log_at(scores[active])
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
    return best, best_value, evidence.precision


def _mean_around(mode: Floats, axes: Floats, counts: Floats, model: LibraryModel, prior: Gaussians) -> Floats:
    """The posterior is skewed, most of all in the phantom rate. Gauss-Hermite quadrature finds its mean."""
    logs = []
    for node in HERMITE_NODES:
        scores = mode + axes @ node
        logs.append(np.sum(counts * np.log(model.shares(scores)), axis=1) + prior.log_at(scores))
    weights = special.softmax(np.transpose(logs) + HERMITE_LOG_WEIGHTS, axis=1)
    return np.asarray(mode + (axes @ (weights @ HERMITE_NODES)[..., None])[..., 0])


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
