import numpy as np
import pytest
from scipy import integrate

from trumicount_cli.foldchange.posterior import Posterior


def posterior(a, b, shift=0.0, pseudocount=0.0):
    return Posterior(a=np.array([a]), b=np.array([b]), shift=np.array([shift]), pseudocount=pseudocount)


@pytest.mark.parametrize(
    ("a", "b", "lower", "upper"),
    [(50, 50, -0.5631, 0.5631), (250, 250, -0.2527, 0.2527), (97, 3, 3.4402, 6.5045)],
)
def test_the_papers_intervals(a, b, lower, upper):
    assert np.ravel(posterior(a, b).interval(0.95)) == pytest.approx([lower, upper], abs=5e-5)


@pytest.mark.parametrize(("a", "b", "shift"), [(0, 0, 1.5), (7, 0, -2), (3.5, 40, 0.3)])
def test_agrees_with_integrating_the_density(a, b, shift):
    alpha, beta = a + 1 + 0.5 * 2 ** max(shift, 0), b + 1 + 0.5 * 2 ** max(-shift, 0)
    change = np.linspace(-40, 40, 80_001)
    p = 1 / (1 + 2 ** -(change + shift))
    density = p**alpha * (1 - p) ** beta
    density /= integrate.trapezoid(density, change)
    below = integrate.cumulative_trapezoid(density, change, initial=0)

    result = posterior(a, b, shift, 0.5)
    assert np.ravel(result.interval(0.9)) == pytest.approx(np.interp([0.05, 0.95], below, change), abs=1e-5)
    assert result.mean()[0] == pytest.approx(integrate.trapezoid(change * density, change), abs=1e-5)
    assert result.mode()[0] == pytest.approx(change[np.argmax(density / (p * (1 - p)))], abs=1e-3)


@pytest.mark.parametrize(("a", "b"), [(1e12, 0), (1e12, 1e12), (1e9, 1000), (1e-6, 0)])
@pytest.mark.parametrize("level", [0.5, 0.999999])
def test_extreme_counts_have_finite_intervals(a, b, level):
    result = posterior(a, b, pseudocount=0.5)
    lower, upper = result.interval(level)
    assert -np.inf < lower[0] < result.mean()[0] < upper[0] < np.inf
