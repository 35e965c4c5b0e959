import json

import numpy as np
import pandas as pd
import pytest

from trumicount_cli.estimate.moments.censored import solve_moments
from trumicount_cli.estimate.moments.shrinkage import Shrinkage
from trumicount_cli.model.reads import read_probabilities

STRANDS = ["--umipair-sep", "-"]


@pytest.mark.parametrize(
    ("efficiency", "depth", "threshold", "copies"),
    [
        (0.57, 1, 1, 2),
        (0.3, 0.2, 1, 1),
        (0.05, 12, 4, 1),
        (0.83, 70, 24, 1),
        (0.5, 2, 6, 3),
        (0.97, 900, 300, 1),
    ],
)
def test_exact_moments_give_back_their_parameters(efficiency, depth, threshold, copies):
    chances = read_probabilities(efficiency, depth, int(40 * depth + 60), copies=copies)[threshold:]
    reads = threshold + np.arange(len(chances))
    mean = np.average(reads, weights=chances)
    variance = np.average((reads - mean) ** 2, weights=chances)
    found = solve_moments(np.array([mean]), np.array([variance]), threshold=threshold, copies=copies)
    assert found.efficiency[0] == pytest.approx(efficiency, abs=1e-3)
    assert found.depth[0] == pytest.approx(depth, rel=1e-3)
    assert found.passing[0] == pytest.approx(chances.sum(), rel=1e-3)


def test_a_variance_out_of_reach_leaves_the_efficiency_at_its_bound():
    found = solve_moments(np.array([5.0, 5.0]), np.array([0.1, 500.0]), threshold=1, copies=1)
    assert found.efficiency.tolist() == [1, 0]
    # The means of a zero-truncated Poisson and geometric distribution.
    assert found.depth[0] / -np.expm1(-found.depth[0]) == pytest.approx(5, rel=1e-5)
    assert found.depth[1] + 1 == pytest.approx(5, rel=1e-5)


def test_shrinkage_recovers_both_variances():
    rng = np.random.default_rng(1)
    sizes = rng.choice([5.0, 20, 100, 1000], 40_000)
    fitted = Shrinkage.fit(rng.normal(0.3, np.sqrt(0.01 + 0.2 / sizes)), sizes)
    assert (fitted.between_genes, fitted.per_observation) == pytest.approx((0.01, 0.2), rel=0.08)


@pytest.mark.parametrize(
    ("stem", "counting", "copies", "threshold", "tolerance"),
    [
        ("sg_plain", [], 1, 24, 0.001),
        ("sg_filter", ["--filter-strand-umis", *STRANDS], 1, 24, 0.001),
        ("sg_combine", ["--combine-strand-umis", *STRANDS], 1, 24, 0.001),
        ("neurons150_m1", [], 1, 4, 0.02),
        ("neurons150_m2", [], 2, 4, 0.02),
    ],
)
def test_counts_agree_with_trumicount(
    trumi, public_data, tmp_path, stem, counting, copies, threshold, tolerance
):
    source = "ecoli_strands/sg_100g.groups.tsv.bz2" if "sg" in stem else "reference/neurons150.umis.tsv.gz"
    reads = trumi("umicount", public_data / source, *counting).out
    options = ["--method", "moments", "--molecules", copies, "--threshold", threshold, "--summary", "s.json"]
    ours = trumi("fit", "-", *options, stdin=reads).table.set_index("gene").query("`n.umis` > 0")
    theirs = pd.read_csv(public_data / f"reference/{stem}.counts.tsv", sep="\t", index_col="gene")
    assert ours["n.umis"].to_dict() == theirs["n.umis"].to_dict()
    assert ours["n.obs"].to_dict() == theirs["n.obs"].to_dict()
    assert (ours["n.tot"] / theirs["n.tot"] - 1).abs().max() < tolerance

    library = json.loads((tmp_path / "s.json").read_text())["samples"]["stdin"]
    fits = pd.read_csv(public_data / f"reference/{stem}.fits.tsv", sep="\t")
    assert library["depth"] == pytest.approx(fits["lambda0.all"][0], rel=0.002)
    assert library["efficiency"] == pytest.approx(fits["efficiency.all"][0], abs=0.003)
