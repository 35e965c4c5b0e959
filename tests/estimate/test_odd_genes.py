"""A gene that is unlike its library is counted rightly, and leaves the others alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.estimate.outcomes import fit, fit_counts, fit_table, library, with_rows
from tests.scenarios import PLAIN
from trumicount_cli.estimate.fit import fit_libraries
from trumicount_cli.estimate.options import FitOptions

USUAL = replace(PLAIN, depth=4, phantom_rate=0.04)
CLEAN = replace(PLAIN, depth=4)
DEEP = replace(PLAIN, depth=300, genes=100)
LATE = replace(PLAIN, depth=20, late_starters=0.4)


def gene(molecules, **design):
    alone = replace(PLAIN, genes=1, sizes=(molecules,), size_weights=None, depth_spread=0, seed=1, **design)
    return library(alone).read_counts()


def beside(design, odd):
    return with_rows(library(design).read_counts(), gene="odd", reads=odd["reads"], umis=odd["umis"])


def moves(table, design):
    """Of the library's own genes."""
    return (table["n.tot"] / fit(design).table["n.tot"].rename(str) - 1).dropna().abs()


@pytest.mark.parametrize(
    ("design", "times", "phantom_rate"),
    [
        (USUAL, 50, 0),
        (USUAL, 50, 0.04),
        (USUAL, 250, 0),
        (USUAL, 250, 0.01),
        (USUAL, 250, 0.04),
        (CLEAN, 50, 0.04),
        (CLEAN, 250, 0.01),
    ],
    ids=lambda value: {USUAL: "usual", CLEAN: "clean"}.get(value),
)
def test_a_far_deeper_gene(design, times, phantom_rate):
    table, _ = fit_table(beside(design, gene(300, depth=times * design.depth, phantom_rate=phantom_rate)))
    assert table.loc["odd", "n.tot"] == pytest.approx(300, rel=0.1)
    assert table.loc["odd", "n.tot.lower"] <= 300.5
    assert table.loc["odd", "n.tot.upper"] >= 299.5
    assert moves(table, design).max() < 0.02


def test_a_far_deeper_gene_keeps_its_own_errors_in_single_cells():
    counts = beside(CLEAN, gene(300, depth=50 * CLEAN.depth, phantom_rate=0.04))
    umis = counts.loc[counts.index.repeat(counts["umis"]), ["gene", "reads"]].astype({"gene": str})
    cells = umis.assign(cell=np.random.default_rng(0).integers(20, size=len(umis)).astype(str))
    by_gene, by_cell = (
        fit_libraries({"a": table}, FitOptions(predict_depth=2)).table.query("gene == 'odd'")
        for table in (counts, cells.value_counts().rename("umis").reset_index())
    )
    assert by_cell["n.tot"].sum() == pytest.approx(300, rel=0.1)
    assert by_cell["n.predicted"].sum() == pytest.approx(by_gene["n.predicted"].item(), rel=0.05)


@pytest.mark.parametrize(("design", "depth"), [(USUAL, 0.4), (DEEP, 0.7)], ids=["usual", "deep"])
def test_a_far_shallower_gene(design, depth):
    odd = fit_table(beside(design, gene(5000, depth=depth)))[0].loc["odd"]
    assert odd["n.tot"] == pytest.approx(5000, rel=0.25)
    assert odd["n.tot.lower"] < 5000 < odd["n.tot.upper"]


def test_a_spike_in_need_not_share_the_librarys_late_starters():
    odd = fit_table(beside(LATE, gene(3000, depth=20)))[0].loc["odd"]
    assert odd["n.tot"] == pytest.approx(3000, rel=0.01)


def test_one_huge_umi_moves_no_other_gene():
    counts = with_rows(library(USUAL).read_counts(), gene="G005", reads=[1_000_000], umis=1)
    assert moves(fit_table(counts)[0], USUAL).drop("G005").max() < 0.01


def test_single_reads_are_not_the_phantoms_of_a_deep_gene_that_was_never_seen():
    singles = pd.DataFrame({"reads": [1, 2, 3], "umis": [40, 8, 1]})
    odd = fit_table(beside(replace(PLAIN, genes=150, depth=13, phantom_rate=0.06), singles))[0].loc["odd"]
    assert odd["n.tot"] > 49


def test_one_large_gene_does_not_outvote_the_library():
    table, _ = fit_table(beside(CLEAN, gene(300_000, depth=4, phantom_rate=0.1)))
    assert moves(table, CLEAN).median() < 0.07


@pytest.mark.xfail(reason="it tips the whole library from one reading to the other", strict=True)
def test_one_gene_that_amplifies_badly_leaves_the_others_alone():
    table, _ = fit_table(beside(USUAL, gene(3000, depth=8, linear_shape=0.7)))
    assert moves(table, USUAL).median() < 0.1


def test_one_large_deep_gene_does_not_set_the_librarys_depth():
    odd = gene(2000, depth=200)
    outcome = fit_counts(beside(USUAL, odd.assign(umis=100 * odd["umis"])), USUAL)
    assert moves(outcome.table.rename(str), USUAL).max() < 0.02


def test_a_gene_that_is_deep_in_one_library_only_goes_its_own_way():
    shallow, deep = replace(PLAIN, depth=2, replicate=1), replace(PLAIN, depth=15, replicate=2)
    libraries = {"a": beside(shallow, gene(100, depth=0.7)), "b": beside(deep, gene(3000, depth=100))}
    together = fit_libraries(libraries).table.query("sample == 'a' and gene == 'odd'")
    assert together["n.tot"].item() == pytest.approx(
        fit_table(libraries["a"])[0].loc["odd", "n.tot"], rel=0.02
    )
