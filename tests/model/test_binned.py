import numpy as np
import pytest

from trumicount_cli.model.binned import STEP, BinnedReads, bin_edges
from trumicount_cli.model.library import MAX_LAG, LibraryModel, Parameters
from trumicount_cli.model.reads import read_probabilities


def exact_bins(edges, efficiency, depth, copies=1):
    closed = np.add.reduceat(read_probabilities(efficiency, depth, edges[-1], copies=copies), edges[:-1], -1)
    return np.concatenate([closed, 1 - closed.sum(axis=-1, keepdims=True)], axis=-1)


def look_up(edges, efficiency, depth, copies=1):
    return BinnedReads(edges, copies).plain().at(np.log(depth), np.asarray(efficiency))


@pytest.mark.parametrize(
    ("floor", "top", "threshold"), [(1, 2, 1), (1, 500, 1), (1, 500, 37), (5, 90, 2), (40, 41, 900)]
)
def test_edges_rise_and_split_at_the_floor_and_the_threshold(floor, top, threshold):
    edges = bin_edges(floor=floor, top=top, threshold=threshold)
    assert edges[:2].tolist() == [0, floor]
    assert (np.diff(edges) > 0).all()
    assert max(threshold, floor) in edges
    assert edges[-1] >= top


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("efficiency", [0, 0.13, 0.57, 0.82])
@pytest.mark.parametrize("depth", [0.2, 1, 13])
def test_bins_are_sums_of_the_exact_probabilities(depth, efficiency, copies):
    edges = bin_edges(floor=1, top=int(4 * depth) + 5, threshold=1)
    found, exact = look_up(edges, efficiency, depth, copies), exact_bins(edges, efficiency, depth, copies)
    assert found.min() >= 0
    assert found.sum() == pytest.approx(1)
    # The grid's steps blur the narrowest distributions a little.
    assert np.abs(found - exact).sum() / 2 < 0.015
    # The detection rate divides every count.
    assert 1 - found[0] == pytest.approx(1 - exact[0], rel=0.002)


@pytest.mark.parametrize("efficiency", [0, 0.57, 0.82])
@pytest.mark.parametrize("depth", [300, 5000])
def test_deep_distributions_are_right_to_half_a_step_of_the_grid(depth, efficiency):
    edges = bin_edges(floor=1, top=4 * depth, threshold=1)
    found = look_up(edges, efficiency, depth).cumsum()
    deeper, shallower = exact_bins(edges, efficiency, depth * np.exp([STEP / 2, -STEP / 2])).cumsum(axis=1)
    assert (deeper - 0.002 <= found).all()
    assert (found <= shallower + 0.002).all()


def test_the_first_bin_holds_everything_below_the_floor():
    found = look_up(bin_edges(floor=5, top=60, threshold=1), 0.57, 8.0)
    assert found[0] == pytest.approx(read_probabilities(0.57, 8, 5).sum(), rel=0.01)


def model(edges, **parameters):
    plain = dict.fromkeys(Parameters._fields, 0.0) | {"log_depth": np.log(6), "lag_sd": 1.0}
    return LibraryModel(Parameters(**plain | parameters), BinnedReads(edges, 1))


@pytest.mark.parametrize("variance", [0.001, 0.1, 1.0])
def test_a_spread_of_depth_is_a_log_normal_mixture_with_the_same_mean(variance):
    edges = bin_edges(floor=1, top=80, threshold=1)
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    depths = 6 * np.exp(np.sqrt(variance) * nodes - variance / 2)
    exact = weights @ exact_bins(edges, 0.5, depths) / weights.sum()
    spread = model(edges, within_variance=variance)
    assert spread.umis(spread.median_gene).true == pytest.approx(exact[1:], abs=1e-3)


def test_poorly_amplified_molecules_are_a_mixture_over_their_lags():
    edges, lags = bin_edges(floor=1, top=80, threshold=1), np.linspace(STEP / 2, MAX_LAG + STEP / 2, 200)
    weights = np.exp(-((lags - 1.5) ** 2) / 2)
    poor = weights @ exact_bins(edges, 0.5, 6 * np.exp(-lags)) / weights.sum()
    mixed = model(edges, poor_odds=1 / 3, lag=1.5)
    exact = 0.75 * exact_bins(edges, 0.5, 6.0) + 0.25 * poor
    assert mixed.umis(mixed.median_gene).true == pytest.approx(exact[1:], abs=1e-3)
    mean = 6 * (0.75 + 0.25 * np.average(np.exp(-lags), weights=weights))
    assert mixed.depth(mixed.median_gene) == pytest.approx(mean, rel=0.005)


def test_taking_poor_molecules_for_chimeras_changes_no_histogram():
    edges = bin_edges(floor=1, top=80, threshold=1)
    true, partly = (model(edges, poor_odds=0.5, lag=2, chimeras=share) for share in (0, 0.25))
    assert partly.umis(partly.median_gene).histogram == pytest.approx(true.umis(true.median_gene).histogram)
    assert partly.umis(partly.median_gene).phantoms.sum() > 0.04


def test_no_molecule_lags_to_less_than_a_hundredth_of_the_depth():
    edges = bin_edges(floor=1, top=80, threshold=1)
    lagging = model(edges, log_depth=np.log(100), poor_odds=1e6, lag=9)
    assert lagging.umis(lagging.median_gene).true.sum() > 1 - exact_bins(edges, 0.5, 1.0)[0]


def test_no_read_count_is_impossible():
    shallow = model(bin_edges(floor=1, top=5000, threshold=1))
    histogram = shallow.umis(shallow.median_gene).histogram
    assert histogram.sum() == pytest.approx(1)
    assert histogram.min() > 1e-7
