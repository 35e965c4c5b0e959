"""Our optimiser against SciPy's."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

from tests.estimate.outcomes import library
from tests.scenarios import PLAIN, UNDESCRIBED
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.likelihood.ascent import ascend
from trumicount_cli.estimate.likelihood.fitter import Fitter
from trumicount_cli.estimate.likelihood.marginal import log_molecules_per_umi
from trumicount_cli.estimate.likelihood.priors import Reading


def ours(objective, information, **box):
    """The best point, its value, and the evaluations that it took."""
    calls = []
    point, value, _ = ascend(lambda point: calls.append(point) or objective(point), information, **box)
    return point, value, len(calls)


def scipys(objective, *, start, lower, upper, reach, evaluations=1000):
    """The best point and its value, by L-BFGS-B in units of `reach`."""

    def negated(scaled):
        value, gradient = objective(scaled * reach)
        return -value, -gradient * reach

    bounds, options = optimize.Bounds(lower / reach, upper / reach), {"ftol": 1e-11, "maxfun": evaluations}
    best = optimize.minimize(
        negated, start / reach, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return best.x * reach, -best.fun


@pytest.mark.parametrize("seed", range(5))
def test_the_top_of_a_quadratic_in_a_box(seed):
    rng, ones = np.random.default_rng(seed), np.ones(8)
    root, top = rng.normal(size=(8, 12)), rng.normal(0, 2, 8)
    curvature = 100 * root @ root.T

    def objective(point):
        return -(point - top) @ curvature @ (point - top) / 2, curvature @ (top - point)

    box = {"start": 0 * ones, "lower": -ones, "upper": ones, "reach": ones / 2}
    point, *_ = ours(objective, lambda point: curvature, **box)
    assert 0 < np.isclose(np.abs(point), 1).sum() < 8
    assert point == pytest.approx(scipys(objective, **box)[0], abs=0.01)


@pytest.mark.parametrize(
    ("design", "reading"),
    [
        (replace(PLAIN, depth=13, phantom_rate=0.06), Reading.PHANTOMS),
        (replace(PLAIN, depth=3), Reading.ERRORS),
        (UNDESCRIBED["isoforms"], Reading.POOR),
    ],
    ids=["phantoms", "errors", "poor"],
)
def test_scipy_finds_no_better_top_and_is_far_slower_to_reach_it(design, reading):
    marginal = Fitter(Histograms.of(library(design).read_counts(), ["gene"]), 1, None).marginal(reading, 1)
    prior, start = marginal.prior, marginal.prior.values(None)
    box = {"lower": prior.column("lower"), "upper": prior.column("upper"), "reach": prior.column("sd")}
    point, value, evaluations = ours(marginal.log_posterior, marginal.information, start=start, **box)

    polished, top = scipys(marginal.log_posterior, start=point, evaluations=50, **box)
    assert top - value < 0.5  # One standard error of one parameter.
    totals = [log_molecules_per_umi(marginal.model(values)) for values in (point, polished)]
    assert totals[0] == pytest.approx(totals[1], abs=0.01)
    assert scipys(marginal.log_posterior, start=start, evaluations=2 * evaluations, **box)[1] < value
