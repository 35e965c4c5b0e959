from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scanpy

from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import simulate

QUICK = ["--method=moments", "--threshold=2", "--molecules=1"]


def write_cells(name, seed=0):
    counts = simulate(Design(genes=40, cells=6, cell_size=150, depth=5, seed=seed)).read_counts()
    counts["gene"] = counts["gene"].cat.rename_categories({"G01": "5'UTR", "G02": "a b"})
    counts.to_csv(name, sep="\t", index=False)


def opened(name):
    return scanpy.read_h5ad(name) if name.endswith(".h5ad") else scanpy.read_10x_mtx(name)


@pytest.mark.parametrize("name", ["new/matrix", "cells.h5ad"])
@pytest.mark.parametrize("samples", [["a.tsv"], ["a.tsv", "b.tsv"]])
def test_scanpy_finds_the_corrected_counts(trumi, name, samples):
    for seed, sample in enumerate(samples):
        write_cells(sample, seed)
    table = trumi("fit", *samples, *QUICK, "--matrix", name, "-o", "-").table
    if len(samples) > 1:
        table["cell"] = table["sample"] + "_" + table["cell"]
    expected = table.pivot(index="cell", columns="gene", values="n.tot").fillna(0)
    pd.testing.assert_frame_equal(
        opened(name).to_df(),
        expected,
        check_names=False,
        check_dtype=False,
        check_index_type=False,
        check_column_type=False,
    )


def test_anndata_holds_the_observed_counts_and_the_estimates(trumi):
    write_cells("a.tsv")
    table = trumi("fit", "a.tsv", "--molecules=1", "--matrix", "a.h5ad", "-o", "-").table
    data = opened("a.h5ad")
    assert data.layers["observed"].dtype == np.int32
    assert data.layers["observed"].sum() == table["n.umis"].sum()
    for key, estimates in {"cell": data.obs, "gene": data.var}.items():
        assert estimates["n.tot"].to_dict() == pytest.approx(
            table.groupby(key)["n.tot"].sum().to_dict(), 1e-4
        )
        assert (estimates["n.tot.upper"] >= estimates["n.tot"]).all()


@pytest.mark.parametrize("name", ["matrix/matrix.mtx.gz", "a.h5ad"])
def test_a_matrix_alone_is_written_and_is_the_same_every_time(trumi, name):
    write_cells("a.tsv")
    written = []
    for _ in range(2):
        result = trumi("fit", "a.tsv", *QUICK, "--matrix", name.partition("/")[0])
        assert (result.status, result.out) == (0, b"")
        written.append(Path(name).read_bytes())
    assert written[0] == written[1]


def test_a_table_without_cells_leaves_no_folder(trumi):
    result = trumi("fit", "-", "--matrix", "matrix", stdin=b"gene\treads\nA\t1\nA\t2\n")
    assert "no cell column" in result.error()
    assert not Path("matrix").exists()
