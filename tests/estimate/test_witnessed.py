"""Phantoms that labels gave away are subtracted where they were found."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from tests.estimate.outcomes import BOUNDED, fit_table, library
from tests.scenarios import PLAIN
from trumicount_cli.estimate.fit import fit_libraries
from trumicount_cli.estimate.options import FitOptions

BULK = replace(PLAIN, genes=60, depth=6)
CELLS = replace(BULK, cells=12, cell_size=1000)


def tables(design, key):
    """A clean library, and the same with witnessed phantoms in every other `key`, 3 in 4 with one read."""
    clean = library(design).read_counts().assign(**{"phantoms.gene": 0.0})
    chosen = (clean[key].cat.codes % 2 == 0) & (clean["reads"] <= 2)
    more = chosen * np.where(clean["reads"] == 1, 30, 10)
    return clean, clean.assign(umis=clean["umis"] + more, **{"phantoms.gene": more.astype(float)})


@cache
def bulk():
    return [fit_table(counts, predict_depth=4) for counts in tables(BULK, "gene")]


def test_each_gene_loses_its_own():
    (clean, _), (dirty, figures) = bulk()
    phantoms = dirty["n.umis"] - clean["n.umis"]
    assert set(phantoms) >= {0, 40}
    assert dirty["n.tot"].to_numpy() == pytest.approx(clean["n.tot"], rel=0.005)
    assert (dirty["phantom.rate"] * dirty["n.umis"]).to_numpy() == pytest.approx(phantoms, abs=3)
    assert figures["witnesses"] == {"phantoms.gene": pytest.approx(phantoms.sum() / dirty["n.umis"].sum())}
    assert figures["phantom.share"] == pytest.approx(figures["witnesses"]["phantoms.gene"], abs=0.002)


def test_not_knowing_which_umis_they_are_widens_the_interval():
    clean, dirty = (table["n.tot.upper"] - table["n.tot.lower"] for table, _ in bulk())
    assert dirty.iloc[::2].mean() > 1.1 * clean.iloc[::2].mean()


@pytest.mark.parametrize("key", ["cell", "gene"])
def test_each_entry_and_margin_loses_its_own(key):
    options = FitOptions(margins=(key,), molecules=1)
    clean, dirty = (fit_libraries(counts, options) for counts in tables(CELLS, key))
    assert dirty.table["n.umis"].sum() > 1.3 * clean.table["n.umis"].sum()
    assert dirty.table["n.tot"].to_numpy() == pytest.approx(clean.table["n.tot"], rel=0.02)
    assert dirty.margins[key]["n.tot"].to_numpy() == pytest.approx(clean.margins[key]["n.tot"], rel=0.01)


def test_a_gene_of_nothing_but_witnessed_phantoms_has_no_molecules():
    ghost = pd.DataFrame({"gene": ["ghost"], "reads": 1, "umis": 20, "phantoms.gene": 20.0})
    row = fit_table(pd.concat([tables(BULK, "gene")[0].astype({"gene": str}), ghost]))[0].loc["ghost"]
    assert row[BOUNDED].tolist()[:2] == [0, 0]
    assert 0 < row["n.tot.upper"] < 20
    assert row["phantom.rate"] == 1


def test_a_prediction_grows_them_by_their_share_of_single_reads():
    (clean, _), (dirty, _) = bulk()
    phantoms = dirty["n.umis"] - clean["n.umis"]
    more = dirty["n.predicted"] - clean["n.predicted"]
    assert more.sum() == pytest.approx(phantoms.sum() * 4**0.75, rel=0.05)
    assert more[phantoms == 0].abs().max() < 2


@pytest.mark.parametrize("design", [BULK, CELLS], ids=["bulk", "cells"])
def test_the_same_depth_predicts_the_umis_with_their_phantoms(design):
    table, _ = fit_table(tables(design, "gene")[1], predict_depth=1, include_filter_statistics=True)
    assert table["n.predicted"].to_numpy() == pytest.approx(table["n.umis.prefilter"], rel=1e-4)


@pytest.mark.parametrize(
    "options", [{"threshold": 2, "molecules": 1}, {"predict_depth": 4}], ids=["given", "auto"]
)
def test_the_papers_method_knows_no_witnesses(options):
    counts = tables(BULK, "gene")[1]
    labelled, figures = fit_table(counts, method="moments", **options)
    assert labelled.equals(fit_table(counts.drop(columns="phantoms.gene"), method="moments", **options)[0])
    assert "witnesses" not in figures
