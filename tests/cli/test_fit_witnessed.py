"""Genes and libraries whose UMIs the labels have all given away."""

from pathlib import Path

import pytest

HEADER = "gene\treads\tumis\tphantoms.gene\n"
ORDINARY = "".join(
    f"{gene}\t{reads}\t{umis}\t0\n" for gene in "abc" for reads, umis in enumerate((30, 25, 24, 18, 9, 4), 1)
)


@pytest.mark.parametrize("phantoms", [0.99, 1])
def test_a_report_can_show_a_gene_with_less_than_one_true_umi(trumi, phantoms):
    Path("in.tsv").write_text(f"{HEADER}{ORDINARY}z\t1\t1\t{phantoms}\n")
    assert trumi("fit", "in.tsv", "--report", "page.html").table["n.tot"].iloc[-1] < 0.1
    assert Path("page.html").exists()
