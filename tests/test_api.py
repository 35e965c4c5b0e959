import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from trumicount_cli import api

QUICK = api.FitOptions(method="moments", threshold=2, molecules=1)


def test_the_functions_give_what_the_commands_give(trumi, test_data):
    reads = {name: api.count_umis([test_data / f"{name}.groups.tsv.gz"]).table for name in "ab"}
    changes = api.fold_changes(*(api.fit_libraries(reads[name], QUICK).table for name in "ab")).table
    for name in "ab":
        counted = trumi("umicount", test_data / f"{name}.groups.tsv.gz").out
        trumi("fit", "-", "--method=moments", "--threshold=2", "--molecules=1", "-o", name, stdin=counted)
    assert trumi("lfc", "a", "b").table["lfc"].to_numpy() == pytest.approx(changes["lfc"], abs=1e-5)


@pytest.mark.parametrize("genes", [["b", "a"], [2, 1]])
def test_a_plain_frame_with_a_row_per_umi_can_be_fitted(genes):
    reads = np.random.default_rng(0).poisson(9, 400) + 1
    table = api.fit_libraries(pd.DataFrame({"gene": genes * 200, "reads": reads}), QUICK).table
    assert table["gene"].tolist() == sorted(genes)
    assert table["n.tot"].to_numpy() == pytest.approx(200, rel=0.01)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"gene": ["a"], "count": [3]}, "'reads' column"),
        ({"gene": ["a", "a"], "reads": [3, -1]}, "integers of 1 or more"),
        ({"gene": ["a", "a"], "reads": [3, 1.5]}, "integers of 1 or more"),
        ({"gene": ["a", None], "reads": [3, 2]}, "no name"),
    ],
)
def test_a_bad_frame_is_named_as_such(columns, message):
    with pytest.raises(api.DataError, match=message):
        api.fit_libraries(pd.DataFrame(columns))


@pytest.mark.parametrize(("efficiency", "molecules"), [(0, 1), (0.3, 1), (0.6, 2), (0.9, 1)])
def test_reads_are_poisson_around_the_family_size(efficiency, molecules):
    family = api.FamilySize(efficiency=efficiency, molecules=molecules)
    reads = api.ReadCount(efficiency=efficiency, depth=4, molecules=molecules)
    sizes, counts = np.geomspace(1e-8, 16, 2801), np.arange(8)
    density = family.pdf(sizes)
    mixed = integrate.simpson(stats.poisson.pmf(counts[:, None], 4 * sizes) * density, x=sizes)
    assert mixed == pytest.approx(reads.pmf(counts), abs=1e-5)
    assert family.cdf(sizes[2400]) == pytest.approx(
        integrate.simpson(density[:2401], x=sizes[:2401]), abs=1e-4
    )


def test_the_edges_of_the_distributions():
    reads = api.ReadCount(efficiency=0.5, depth=4)
    assert reads.pmf([-1, 0, 0.5, 1e12]) == pytest.approx([0, 0.09347685, 0, 0])
    assert reads.cdf([-0.5, 1.5, np.inf]) == pytest.approx([0, 0.09347685 + 0.13310460, 1])
    assert api.FamilySize(efficiency=0.5).cdf([-1, 0, np.inf]) == pytest.approx([0, 0, 1])
    with pytest.raises(api.OptionError):
        api.ReadCount(efficiency=1.5, depth=4)


def test_the_fold_change_has_the_paper_s_interval():
    change = api.LogFoldChange(alpha=98, beta=4)
    assert change.ppf([0.025, 0.975]) == pytest.approx([3.4402, 6.5045], abs=1e-4)
    assert integrate.quad(change.pdf, 3.4402, 6.5045)[0] == pytest.approx(0.95, abs=1e-4)


@pytest.mark.parametrize(
    "distribution",
    [
        api.FamilySize(efficiency=0.6),
        api.ReadCount(efficiency=0.6, depth=5),
        api.LogFoldChange(alpha=3, beta=7),
    ],
)
def test_draws_follow_the_distribution(distribution):
    draws = distribution.rvs(40_000, seed=1)
    points = np.quantile(draws, [0.1, 0.5, 0.9], method="lower")
    assert np.mean(draws[:, None] <= points, axis=0) == pytest.approx(distribution.cdf(points), abs=0.01)
