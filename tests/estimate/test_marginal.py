"""The library's log posterior and its gradient, against the slow version."""

import numpy as np
import pytest

from tests.estimate import slow
from trumicount_cli.estimate.likelihood import marginal
from trumicount_cli.estimate.likelihood.marginal import GRID, Marginal
from trumicount_cli.estimate.likelihood.pieces import Pieces
from trumicount_cli.estimate.likelihood.priors import Reading, library_prior
from trumicount_cli.model.binned import BinnedReads
from trumicount_cli.model.library import ONE_LAYER, Layers, Traits

TOP = 12
READS = BinnedReads(np.arange(TOP + 1), copies=1)
# Off every bound, so that central differences exist, and far enough from the top to have a gradient.
POINT = {
    "log_depth": 1.52,
    "log_depth_sd": -1.0,
    "logit_shallow_genes": -2.5,
    "logit_deep_genes": -3.0,
    "logit_efficiency": 0.2,
    "efficiency_slope": 0.1,
    "within_variance": 0.15,
    "poor_odds": 0.3,
    "lag": 1.7,
    "lag_sd": 1.0,
    "phantom_reads": 0.03,
    "log_phantom_scale": -1.5,
    "phantom_shape": -0.3,
    "phantom_depth_slope": 0.4,
    "log_excess_sd": -0.8,
}


def pieces(layers=1):
    """Of 40 genes, with negative binomial reads."""
    rng = np.random.default_rng(0)
    reads = rng.poisson(rng.lognormal(1.2, 0.5, (40, 1, 1)) * rng.gamma(1.5, 1 / 1.5, (40, layers, 40)))
    counts = (np.minimum(reads, TOP)[..., None] == np.arange(1, TOP + 1)).sum(axis=2)
    return Pieces(counts.reshape(40, -1).astype(np.float32), rng.integers(1, 4, 40).astype(float))


def with_gradient(function, values, step):
    moves = step * np.eye(len(values))
    return function(values), np.array(
        [function(values + at) - function(values - at) for at in moves]
    ) / 2 / step


@pytest.mark.parametrize("reading", [Reading.PHANTOMS, Reading.POOR], ids=["phantoms", "poor"])
def test_the_log_posterior_and_its_gradient_are_those_of_the_formulas(reading):
    prior, data = library_prior(reading, 5.0), pieces()
    point = np.array([POINT[name] for name in prior.free])

    def exact(values):
        p = prior.parameters(values)
        nodes = list(slow.nodes(p, GRID))
        histograms = [slow.histogram(p, node, TOP) for node in nodes]
        return slow.log_posterior(prior, values, data, [node.weight for node in nodes], histograms)

    value, gradient = Marginal(data, prior, READS, ONE_LAYER).log_posterior(point)
    expected, slopes = with_gradient(exact, point, 1e-4)
    # The tables are straight between their nodes, so their slopes are a few percent off. The next test
    # takes that out.
    assert value == pytest.approx(expected, rel=3e-4)
    assert gradient == pytest.approx(slopes, rel=0.1, abs=0.3)


@pytest.mark.parametrize(
    ("reading", "layers"),
    [(Reading.PHANTOMS, ONE_LAYER), (Reading.ERRORS, Layers((-0.4, 0.3))), (Reading.POOR, ONE_LAYER)],
    ids=["phantoms", "errors in layers", "poor"],
)
def test_given_the_tables_blocks_and_single_precision_lose_nothing(monkeypatch, reading, layers):
    monkeypatch.setattr(marginal, "ROWS_PER_BLOCK", 16)
    prior, data = library_prior(reading, 5.0), pieces(len(layers.offsets))
    point, fast = np.array([POINT[name] for name in prior.free]), Marginal(data, prior, READS, layers)

    def tabulated(values):
        model = fast.model(values)
        weights, *traits = np.array([node[:-1] for node in slow.nodes(model.parameters, GRID)]).T
        histograms = [model.umis(Traits(*traits).deeper(offset)).histogram for offset in layers.offsets]
        return slow.log_posterior(prior, values, data, weights, np.hstack(histograms))

    value, gradient = fast.log_posterior(point)
    expected, slopes = with_gradient(tabulated, point, 1e-6)
    assert value == pytest.approx(expected, abs=1e-3)
    assert gradient == pytest.approx(slopes, rel=1e-3, abs=0.01)
