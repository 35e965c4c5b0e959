import numpy as np
import pytest

from trumicount_cli.model.reads import family_variance, read_probabilities, support
from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import simulate


@pytest.mark.parametrize("efficiency", [0, 0.001, 0.013, 0.02, 0.1, 0.5, 0.9, 0.999, 1])
@pytest.mark.parametrize("depth", [0.01, 0.7, 13, 300])
@pytest.mark.parametrize("copies", [1, 2])
def test_sum_mean_and_variance(efficiency, depth, copies):
    chances = read_probabilities(efficiency, depth, support(depth), copies=copies)
    reads = np.arange(len(chances))
    assert chances.sum() == pytest.approx(1, rel=1e-9)
    assert chances @ reads == pytest.approx(depth, rel=1e-9)
    variance = depth + depth**2 * family_variance(efficiency, copies)
    assert chances @ (reads - depth) ** 2 == pytest.approx(variance, rel=1e-9)


def slow_probabilities(efficiency, depth, size, cycles=60):
    """The recursion of one more PCR cycle, from a Poisson so shallow that its family size is immaterial."""
    start = np.longdouble(depth) / (1 + efficiency) ** cycles
    excess = np.zeros(size, np.longdouble)  # P(C = k), less 1 at k = 0.
    excess[:2] = -start, start
    for _ in range(cycles):
        excess = (1 + efficiency) * excess + efficiency * np.convolve(excess, excess)[:size]
    return excess.astype(float) + (np.arange(size) == 0)


@pytest.mark.parametrize(("efficiency", "depth"), [(0.5, 4), (0.9, 30), (0.6, 0.05)])
def test_it_matches_the_recursion(efficiency, depth):
    expected = slow_probabilities(efficiency, depth, 40)
    assert read_probabilities(efficiency, depth, 40) == pytest.approx(expected, abs=1e-9)


def test_known_values():
    assert read_probabilities(0.5, 4, 4) == pytest.approx(
        [0.09347685, 0.1331046, 0.14425069, 0.13768177], abs=1e-8
    )
    two_copies = [0.39274665, 0.34257769, 0.1726775, 0.06494352]
    assert read_probabilities(0.57, 1, 4, copies=2) == pytest.approx(two_copies, abs=1e-8)


@pytest.mark.parametrize(("efficiency", "depth", "copies"), [(0.5, 4, 1), (0.9, 15, 1), (0.4, 1, 2)])
def test_it_agrees_with_the_simulator(efficiency, depth, copies):
    molecules = 100_000
    design = Design(
        genes=1,
        sizes=(molecules,),
        efficiency=efficiency,
        efficiency_concentration=np.inf,
        depth=depth,
        depth_spread=0,
        copies=copies,
        cycles=25,
        phantom_rate=0,
    )
    found = np.bincount(simulate(design).umis["reads"], minlength=30)[:30]
    found[0] = molecules - len(simulate(design).umis)
    expected = molecules * read_probabilities(efficiency, depth, 30, copies=copies)
    assert np.all(np.abs(found - expected) < 4 * np.sqrt(expected) + 2)
