"""Learns the weights of a mixture."""

import numpy as np

from trumicount_cli.tables import Floats

EM_STEPS = 200
"""Fixed, since overlapping components trade weight long after the mixture has settled."""


def learn_weights(log_likelihood: Floats, pseudo_genes: Floats) -> Floats:
    """The MAP weights of fixed components under a Dirichlet(1 + `pseudo_genes`) prior, by EM.

    `log_likelihood` is components by genes, and genes are taken as independent. A step sets w_k in
    proportion to pseudo_genes_k + sum_g w_k L_kg / sum_j w_j L_jg.
    """
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=0))
    weights = pseudo_genes / pseudo_genes.sum()
    for _ in range(EM_STEPS):
        weights = weights * (likelihood @ (1 / (weights @ likelihood))) + pseudo_genes
        weights /= weights.sum()
    return np.asarray(weights)
