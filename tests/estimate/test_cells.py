"""Single cells against the simulator's truth."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from trumicount_cli.estimate.fit import fit_libraries
from trumicount_cli.estimate.options import FitOptions
from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import simulate
from trumicount_cli.tables import concat

CELLS = Design(genes=200, cells=80, cell_size=3000, depth=2, depth_spread=0.4, seed=5)
library = cache(simulate)


def fit(counts, **options):
    return fit_libraries({"a": counts}, FitOptions(molecules=1, **options))


@pytest.fixture(scope="module")
def fitted():
    return fit(library(CELLS).read_counts(), margins=("cell", "gene"), predict_depth=1)


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def test_each_cell_is_corrected_for_its_own_depth(fitted):
    cells = fitted.margins["cell"]
    assert rms(cells["n.umis"] / CELLS.cell_size - 1) > 0.2
    assert rms(cells["n.tot"] / cells["n.tot"].mean() - 1) < 0.02
    assert cells["n.tot"].mean() == pytest.approx(CELLS.cell_size, rel=0.05)  # So few cells fix it to 2%.
    assert np.mean((cells["n.tot.lower"] < CELLS.cell_size) & (cells["n.tot.upper"] > CELLS.cell_size)) > 0.9


def test_an_entry_has_the_depth_of_its_gene_and_its_cell(fitted):
    both = fitted.table.merge(library(CELLS).truth, on=["cell", "gene"], suffixes=("", ".true"))
    assert np.std(np.log(both["depth"] / both["depth.true"])) < 0.1


def test_entries_obey_the_formula_and_add_up_to_the_margins(fitted):
    table = fitted.table
    expected = table["n.umis"] * (1 - table["phantom.rate"]) / (1 - table["loss"])
    assert table["n.tot"].to_numpy() == pytest.approx(expected, rel=1e-4)
    assert table["n.predicted"].to_numpy() == pytest.approx(table["n.umis"], rel=1e-4)
    for key, margin in fitted.margins.items():
        assert margin["n.tot"].to_numpy() == pytest.approx(table.groupby(key)["n.tot"].sum(), rel=1e-4)


def test_group_per_gene_sums_the_same_entries(fitted):
    genes = fit(library(CELLS).read_counts(), group_per=("gene",)).table
    assert genes["n.tot"].to_numpy() == pytest.approx(fitted.margins["gene"]["n.tot"], rel=1e-6)


def test_empty_droplets_do_not_decide_the_fit(fitted):
    rng, counts = np.random.default_rng(0), library(CELLS).read_counts()
    size = 2 * int(counts["umis"].sum())
    empty = pd.DataFrame(
        {
            "cell": pd.Categorical(pd.Series(rng.integers(20_000, size=size)).astype("str")),
            "gene": counts["gene"].sample(size, replace=True, random_state=0).array,
            "reads": rng.geometric(0.9, size),
            "umis": 1,
        }
    )
    crowded = fit(concat([counts, empty]), group_per=("cell",))
    assert crowded.summary["samples"]["a"]["cells"] == CELLS.cells
    both = fitted.margins["cell"].merge(crowded.table, on="cell")
    assert both["n.tot_y"].to_numpy() == pytest.approx(both["n.tot_x"], rel=1e-3)


@pytest.mark.parametrize("method", ["likelihood", "moments"])
@pytest.mark.parametrize(("cells", "genes"), [(1, 20), (20, 1), (1, 1)])
def test_one_cell_or_one_gene_is_enough(method, cells, genes):
    design = Design(
        genes=genes, cells=cells, cell_size=2000 // cells, depth=8, cell_spread=0.1, phantom_rate=0
    )
    assert fit(simulate(design).read_counts(), method=method).table["n.tot"].sum() == pytest.approx(
        2000, rel=0.05
    )


def test_one_huge_barcode_does_not_make_the_cells_empty_droplets():
    counts = library(CELLS).read_counts()
    unassigned = counts.assign(cell=pd.Categorical(["none"] * len(counts)))
    assert fit(concat([counts, unassigned])).summary["samples"]["a"]["cells"] == CELLS.cells + 1


def test_libraries_share_nothing_through_equal_barcodes():
    counts = library(CELLS).read_counts().drop(columns="gene")
    options = FitOptions(molecules=1, group_per=("cell",))
    together = fit_libraries({"a": counts, "b": library(CELLS).read_counts()}, options).table
    alone = fit_libraries(counts, options).table
    assert together.query("sample == 'a'")["n.tot"].tolist() == alone["n.tot"].tolist()


def workings(design):
    return fit(library(design).read_counts(), workings=True).workings["a"]


def test_cells_of_different_depths_are_not_taken_for_molecules_that_amplify_badly():
    design = replace(CELLS, cells=40, depth=4, cell_spread=0.9, phantom_rate=0)
    figures = workings(design).figures
    assert figures["poor.share"] < 0.05
    assert figures["n.tot"] == pytest.approx(design.cells * design.cell_size, rel=0.03)


@pytest.mark.parametrize(
    "design",
    [replace(CELLS, cells=20, cell_spread=0.15), replace(CELLS, cells=1000, cell_size=20, cell_spread=0.5)],
    ids=["alike", "noisy"],
)
def test_cells_are_not_sorted_into_layers_for_nothing(design):
    assert len(workings(design).fitted.model.layers.offsets) == 1


def test_a_shallow_cell_magnifies_the_doubt_about_a_gene_within_bounds():
    found = workings(replace(CELLS, cells=30, depth=10, cell_spread=1.2))
    estimates = found.estimates
    doubt = np.sqrt(estimates.log_variance - estimates.cell_log_variance)
    entries = found.groups.keys.assign(depth=estimates.depth, doubt=doubt).sort_values("depth")
    genes = entries.groupby("gene")["doubt"]
    ratios = genes.first() / genes.last()
    assert ratios.median() > 3
    assert ratios.max() < 8.1
