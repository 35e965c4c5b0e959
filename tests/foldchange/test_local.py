import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from tests.fold_changes import local_counts, outside
from trumicount_cli.foldchange import positions
from trumicount_cli.foldchange.betas import Shapes
from trumicount_cli.foldchange.checks import hellinger, predictive, uniformity
from trumicount_cli.foldchange.compare import fold_changes
from trumicount_cli.foldchange.downsampling import RULES


def local(counts, genes="x"):
    return pd.DataFrame({"gene": genes, "position": range(len(counts)), "count": counts})


@pytest.mark.parametrize(
    ("rule", "a", "b"),
    [
        ("max", [1, 1, 0], [0.25, 0, 1]),
        ("min", [4, 1, 0], [1, 0, 1]),
        ("sqrt", [4, 2, 0], [2, 0, 1]),
        ("log", [4, 2, 0], [2, 0, 1]),
        ("logsc", [4, 2, 0], [1, 0, 1]),
        ("none", [16, 4, 0], [4, 0, 1]),
    ],
)
def test_the_rules(rule, a, b):
    tables = local([16, 4, 0], list("xyz")), local([4, 0, 1], list("xyz"))
    table = fold_changes(*tables, downsample=rule, normalize="none").table
    assert (table["a"].tolist(), table["b"].tolist()) == (a, b)


@pytest.mark.parametrize("rule", RULES)
def test_the_deeper_library_is_thinned_to_the_other(rule):
    deep, shallow = np.array([30, 1, 0, 9]), np.array([2, 0, 5, 3])
    kept = np.arange(31)
    expected = sum(
        RULES[rule](np.array([kept, 0.0 * kept + b])) @ stats.binom.pmf(kept, a, 0.25)
        for a, b in zip(deep, shallow, strict=True)
    )
    assert fold_changes(local(deep), local(shallow), downsample=rule).table.loc[
        0, ["a", "b"]
    ].tolist() == pytest.approx(expected)
    assert fold_changes(local(shallow), local(deep), downsample=rule).table.loc[
        0, ["b", "a"]
    ].tolist() == pytest.approx(expected)


def test_every_library_counts_once():
    table = fold_changes([local([4, 0]), local([0, 4])], local([2, 2]), pool=True).table
    assert table.loc[0, ["a", "b"]].tolist() == [2, 1.5]


@pytest.mark.parametrize(("depths", "without"), [((400, 400), 0.5), ((400, 80), 0.5), ((2, 0.4), 0.05)])
def test_amplified_replicates_look_unchanged(depths, without):
    a, b = (
        local_counts(genes=1000, position_spread=1, phantom_rate=0, replicate=at + 1, depth=depth)
        for at, depth in enumerate(depths)
    )
    assert outside(fold_changes(a, b, level=0.99).table).mean() <= 0.015
    assert outside(fold_changes(a, b, level=0.99, downsample="none").table).mean() > without


def test_blocks_and_the_order_of_rows_do_not_matter(monkeypatch):
    a, b = (local_counts(genes=30, replicate=number) for number in (1, 2))
    whole = fold_changes(a, b)
    monkeypatch.setattr(positions, "ROWS_PER_BLOCK", 100)
    pieces = fold_changes(a.sample(frac=1, random_state=0), b[::-1])
    pd.testing.assert_frame_equal(pieces.table, whole.table)
    pd.testing.assert_frame_equal(pieces.local, whole.local)


@pytest.mark.parametrize(("a", "b"), [(0, 0), (0, 5), (5, 0), (3, 9), (900, 700), (2100, 2000), (2000, 2100)])
def test_the_predictive_distribution_is_beta_binomial(a, b):
    below, at = predictive(*np.array([[a], [b], [a + 50], [b + 70]], float))
    truth = stats.betabinom(a + b, a + 50, b + 70)
    tolerance = 1e-3 if min(a, b) > 1000 else 1e-9
    assert below[0] + at[0] / 2 == pytest.approx(truth.cdf(a) - truth.pmf(a) / 2, abs=tolerance)


def test_uniformity_is_the_kolmogorov_smirnov_test():
    values, genes = np.random.default_rng(0).random(120) ** 1.3, np.tile([0, 1, 1], 40)
    expected = [stats.kstest(values[genes == gene], "uniform").pvalue for gene in (0, 1)]
    assert uniformity(values, genes) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("reads", "least", "most"), [(1, 0, 0.03), (30, 0.95, 1)])
def test_only_amplified_genes_fail_the_test_of_uniformity(reads, least, most):
    random, genes = np.random.default_rng(1), np.repeat(np.arange(200), 300)
    a, b = (local(reads * random.poisson(1, len(genes)), genes).query("count > 0") for _ in "ab")
    table = fold_changes(a, b).local
    assert least <= (table.groupby("gene", observed=True)["p.uniform"].first() < 0.01).mean() <= most
    assert (table["lfc.lower"] < table["lfc.median"]).all()


def test_the_hellinger_distance_agrees_with_integration():
    overlap = integrate.quad(lambda p: np.sqrt(stats.beta.pdf(p, 3, 8) * stats.beta.pdf(p, 9, 5)), 0, 1)[0]
    assert hellinger(Shapes(3, 8), Shapes(9, 5)) == pytest.approx(1 - overlap)
