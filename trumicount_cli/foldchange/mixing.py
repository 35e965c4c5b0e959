"""Learns the weights of a mixture."""

import numpy as np

from trumicount_cli.tables import Floats

STEPS = 200


def learn_weights(log_likelihood: Floats, prior_genes: Floats) -> Floats:
    """By EM, from components by genes. `prior_genes` are added to each component's share of the genes."""
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=0))
    weights = prior_genes / prior_genes.sum()
    for _ in range(STEPS):
        weights = weights * (likelihood @ (1 / (weights @ likelihood))) + prior_genes
        weights /= weights.sum()
    return np.asarray(weights)
