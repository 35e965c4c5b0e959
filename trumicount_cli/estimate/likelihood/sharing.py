"""What libraries tell each other about a gene.

A library's scores are a z = a u + sqrt(1 - a^2) e, where u is common to all libraries and e is its
own. Each library's loading a is learnt, so one that is unlike the rest goes its own way.
"""

from collections.abc import Sequence

import numpy as np

from trumicount_cli.estimate.likelihood.genes import Gaussians
from trumicount_cli.tables import Floats, Ints

LOADINGS = np.sqrt(1 - np.concatenate([[1, 0.85], np.geomspace(0.7, 0.005, 12)]))
SWEEPS = 2
LEARNING_GENES = 1000


def shared_priors(evidence: Sequence[Gaussians], genes: Sequence[Ints]) -> list[tuple[Gaussians, float]]:
    """For each library, the prior that the others give its `genes` (numbered alike), and its loading."""
    loadings = [0.9] * len(evidence)
    common = Gaussians.standard(max(numbers.max() for numbers in genes) + 1)
    common = Gaussians(common.precision.copy(), common.shift)

    def send(library: int, sign: int) -> None:
        message = _message(evidence[library], loadings[library])
        common.precision[genes[library]] += sign * message.precision
        common.shift[genes[library]] += sign * message.shift

    for library in range(len(evidence)):
        send(library, 1)
    for _ in range(SWEEPS):
        for library, own in enumerate(evidence):
            send(library, -1)
            loadings[library] = _best_loading(own, common[genes[library]])
            send(library, 1)
    return [
        (_prior(common[numbers] - _message(own, loading), loading), loading)
        for own, numbers, loading in zip(evidence, genes, loadings, strict=True)
    ]


def _message(evidence: Gaussians, loading: float) -> Gaussians:
    """A library's evidence about the common scores."""
    damping = loading * np.linalg.inv(np.eye(3) + (1 - loading**2) * evidence.precision)
    return Gaussians(loading * damping @ evidence.precision, (damping @ evidence.shift[..., None])[..., 0])


def _prior(others: Gaussians, loading: float) -> Gaussians:
    """A library's scores, given what the others say about the common ones."""
    covariance = np.linalg.inv(others.precision)
    precision = np.linalg.inv(loading**2 * covariance + (1 - loading**2) * np.eye(3))
    return Gaussians(precision, loading * (precision @ covariance @ others.shift[..., None])[..., 0])


def _best_loading(own: Gaussians, others: Gaussians) -> float:
    telling = np.argsort(-np.minimum(own.precision[:, 0, 0], others.precision[:, 0, 0] - 1), kind="stable")
    own, others = own[telling[:LEARNING_GENES]], others[telling[:LEARNING_GENES]]
    priors = [_prior(others, loading) for loading in LOADINGS]
    return float(LOADINGS[np.argmax([np.sum(_log_mass(prior + own) - _log_mass(prior)) for prior in priors])])


def _log_mass(gaussians: Gaussians) -> Floats:
    log_determinant = np.linalg.slogdet(gaussians.precision)[1]
    return np.asarray((np.sum(gaussians.shift * gaussians.mean, axis=1) - log_determinant) / 2)
