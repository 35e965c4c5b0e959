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


def test_a_gene_of_phantoms_alone_is_absent_from_fold_changes_and_offsets(trumi):
    Path("one.tsv").write_text(f"{HEADER}{ORDINARY}z\t1\t40\t40\n")
    Path("two.tsv").write_text(f"{HEADER}{ORDINARY}z\t3\t40\t0\n")
    assert trumi("fit", "one.tsv", "two.tsv", "-o", "both.tsv", "--offsets", "study").status == 0
    assert Path("study.counts.tsv").read_text().endswith("z\t0\t40\n")
    change = trumi("lfc", "--table", "both.tsv", "one", "two").table.iloc[-1]
    assert (change["a"], change["b"]) == (0, 40)
    assert change["lfc.upper"] < -2


def test_a_library_of_phantoms_alone_is_refused_unless_the_method_ignores_labels(trumi):
    Path("in.tsv").write_text(f"{HEADER}a\t1\t3\t3\na\t4\t2\t2\n")
    assert "in.tsv: its labels mark every UMI as a phantom" in trumi("fit", "in.tsv").error()
    assert trumi("fit", "in.tsv", "--method", "moments", "--threshold", 1).table["n.umis"].tolist() == [5]


def test_cells_of_phantoms_alone_are_refused_whatever_the_empty_droplets_hold(trumi):
    cells = "".join(f"{cell}\ta\t1\t1000\t1000\n" for cell in "ABC")
    Path("in.tsv").write_text(f"cell\t{HEADER}{cells}D\ta\t5\t3\t0\n")
    assert "its labels mark every UMI of its cells as a phantom" in trumi("fit", "in.tsv").error()
