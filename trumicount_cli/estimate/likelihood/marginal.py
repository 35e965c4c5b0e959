"""The library-wide parameters, by marginal likelihood over genes.

Each gene's three scores are integrated out on one fixed set of quasi-random nodes, so all genes'
likelihoods are one product of their histograms with one table.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from trumicount_cli.estimate.likelihood.ascent import ascend
from trumicount_cli.estimate.likelihood.priors import Prior
from trumicount_cli.model.binned import BinnedReads
from trumicount_cli.model.library import Layers, LibraryModel, Parameters
from trumicount_cli.tables import Floats, Ints, number_lines

# The nodes cannot resolve a larger gene, so it is dealt at random into pieces of this many UMIs.
PIECE_UMIS = 80
MAX_PIECES = 20_000
MAX_UMIS = 400_000
PIECES_PER_GENE = 40
# Genes of up to so many UMIs are integrated on so many nodes.
TIERS = ((6, 128), (30, 384), (np.inf, 1024))
NODE_SPREAD = np.array([1.5, 1.1, 1.2])
SIMULATED_GENES = 600
NUDGE = 1e-5


@dataclass(frozen=True)
class LibraryFit:
    model: LibraryModel
    covariance: Floats
    log_posterior: float
    choice_variance: float = 0.0
    """What the choice of starting copies adds to the variance of every log count."""


def _nodes(count: int) -> tuple[Floats, Floats]:
    """Mirrored pairs from a Kronecker sequence, spread wider than the scores, and their log weights."""
    cube = (0.5 + np.outer(np.arange(1, count // 2 + 1), [(5**0.5 - 1) / 2, 2**0.5 - 1, 3**0.5 - 1])) % 1
    normal = np.repeat(special.ndtri(cube), 2, axis=0) * np.resize([1, -1], count)[:, None]
    return normal * NODE_SPREAD, np.sum(normal**2 * (1 - NODE_SPREAD**2), axis=1) / 2


NODES, LOG_WEIGHTS = _nodes(TIERS[-1][1])


class Marginal:
    def __init__(self, counts: Floats, prior: Prior) -> None:
        """`counts` has a gene's histogram in each row."""
        self._prior = prior
        pieces = _pieces(counts)
        numbers, first = number_lines(pieces.astype(np.uint16))
        self._rows, self._repeats = pieces[first].astype(np.float32), np.bincount(numbers)
        self._tiers = _tiers(self._rows, self._repeats.astype(float))

    def fit(self, reads: BinnedReads, layers: Layers, start: Floats | None = None) -> LibraryFit:
        def model(values: Floats) -> LibraryModel:
            return LibraryModel(Parameters(*values), reads, layers)

        prior = self._prior
        best, value, gradient = ascend(
            lambda values: self._log_posterior(model(values)),
            lambda values: self._information(model(values)),
            start=prior.start if start is None else start,
            lower=prior.lower,
            upper=prior.upper,
            reach=prior.sd,
        )
        # Pressed against a bound, a parameter is exponential, with a mean square of 2 / gradient^2.
        covariance = np.linalg.inv(self._information(model(best)) + np.diag(gradient**2 / 2))
        return LibraryFit(model(best), covariance, value)

    def _log_posterior(self, model: LibraryModel) -> tuple[float, Floats]:
        logs, slopes = _log_shares(model)
        values = np.array(model.parameters)
        total, expected = self._prior.log_density(values), np.zeros(logs.shape)
        for rows, repeats, nodes in self._tiers:
            likelihoods, posterior = _integrate(rows, logs[:nodes])
            total += float(repeats @ likelihoods)
            expected[:nodes] += posterior.T @ (rows * repeats[:, None].astype(np.float32))
        return float(total), np.tensordot(slopes, expected) + self._prior.gradient(values)

    def _information(self, model: LibraryModel) -> Floats:
        """The variance of the gradient over genes simulated from the model, so one real gene is enough."""
        logs, slopes = _log_shares(model)
        rng, sizes = np.random.default_rng(0), self._rows.sum(axis=1, dtype=np.int64)
        chances = self._repeats * np.sqrt(sizes) / (self._repeats @ np.sqrt(sizes))
        drawn = rng.choice(len(sizes), SIMULATED_GENES, p=chances)
        shares = special.softmax(
            logs[rng.choice(len(NODES), len(drawn), p=special.softmax(LOG_WEIGHTS))], axis=1
        )
        simulated = rng.multinomial(sizes[drawn], shares).astype(np.float32)
        information = self._prior.precision
        for rows, weights, nodes in _tiers(simulated, self._repeats[drawn] / chances[drawn] / len(drawn)):
            posterior = _integrate(rows, logs[:nodes])[1]
            means = posterior @ slopes[:, :nodes].astype(np.float32)
            gradients = np.sum(means * rows, axis=-1, dtype=float)
            information = information + gradients * weights @ gradients.T
        return information


def _log_shares(model: LibraryModel) -> tuple[Floats, Floats]:
    """Each node's log histogram, and its derivative by each parameter."""
    shares = model.shares(NODES)
    return np.log(shares), (
        np.array([other.shares(NODES) for other in model.nudged(NUDGE)]) / shares - 1
    ) / NUDGE


def _integrate(rows: Floats, logs: Floats) -> tuple[Floats, Floats]:
    """Each row's log likelihood, and its posterior over the nodes."""
    posterior = rows @ logs.T.astype(np.float32)
    posterior += special.log_softmax(LOG_WEIGHTS[: len(logs)]).astype(np.float32)
    top = posterior.max(axis=1, keepdims=True)
    posterior -= top
    # The floor keeps out subnormal numbers, which are slow.
    np.exp(np.maximum(posterior, -40, out=posterior), out=posterior)
    total = posterior.sum(axis=1, keepdims=True)
    posterior /= total
    return (top + np.log(total, dtype=float)).ravel(), posterior


def _tiers(rows: Floats, weights: Floats) -> list[tuple[Floats, Floats, int]]:
    tier = np.searchsorted([size for size, _ in TIERS], rows.sum(axis=1))
    return [(rows[tier == number], weights[tier == number], nodes) for number, (_, nodes) in enumerate(TIERS)]


def _pieces(counts: Floats) -> Ints:
    """Histograms of about PIECE_UMIS at most. A huge library is sampled, and no gene outvotes the rest."""
    rng, rest = np.random.default_rng(0), counts.astype(np.int64)
    sizes = rest.sum(axis=1)
    whole = -(-sizes // PIECE_UMIS)
    wanted = np.minimum(whole, max(PIECES_PER_GENE, MAX_UMIS // PIECE_UMIS // int(np.count_nonzero(sizes))))
    share = min(1, MAX_PIECES / wanted.sum(), MAX_UMIS / (wanted @ (sizes / np.maximum(whole, 1))))
    wanted, pieces = rng.binomial(wanted, share), []
    for number in range(wanted.max()):
        genes = np.flatnonzero(wanted > number)
        pieces.append(rng.binomial(rest[genes], 1 / (whole[genes, None] - number)))
        rest[genes] -= pieces[-1]
    found = np.concatenate(pieces)
    return found[found.any(axis=1)]
