"""Local polynomial interpolation. Importing scipy.interpolate would take longer than a small fit."""

import numpy as np

from trumicount_cli.tables import Floats, Ints


def lagrange_weights(nodes: Floats, x: Floats) -> Floats:
    """Weights, on the last axis, that give the polynomial through values at `nodes` at the point `x`."""
    count = nodes.shape[-1]
    weights = np.ones((*np.broadcast_shapes(nodes.shape[:-1], x.shape), count))
    for i in range(count):
        for j in range(count):
            if i != j:
                weights[..., i] *= (x - nodes[..., j]) / (nodes[..., i] - nodes[..., j])
    return weights


def cubic_stencil(nodes: Floats, x: Floats) -> tuple[Ints, Floats]:
    """Indices and weights of the four rising `nodes` around each x. Beyond the ends, the end value holds."""
    x = np.clip(x, nodes[0], nodes[-1])
    indices = np.clip(np.searchsorted(nodes, x) - 2, 0, len(nodes) - 4)[..., None] + np.arange(4)
    return indices, lagrange_weights(nodes[indices], x)


def cubic_matrix(nodes: Floats, x: Floats) -> Floats:
    """The matrix that takes values at `nodes` to values at the points `x`."""
    indices, weights = cubic_stencil(nodes, x)
    matrix = np.zeros((len(x), len(nodes)))
    np.put_along_axis(matrix, indices, weights, axis=1)
    return matrix
