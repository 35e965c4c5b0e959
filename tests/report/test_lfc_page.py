from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trumicount_cli.foldchange.compare import fold_changes
from trumicount_cli.foldchange.excerpt import local_excerpt
from trumicount_cli.report.change_figures import prior_distribution, tail_probabilities

GENE = "<i>$a&b$"


@pytest.fixture(scope="module")
def local():
    """Two libraries of 30 positions in each of 400 genes. The second is twice as deep."""
    genes = np.repeat([GENE, *(f"g{number}" for number in range(399))], 30)
    table = pd.DataFrame({"gene": genes, "position": [f"1:+:{start}-200" for start in range(85, 115)] * 400})
    return [table.assign(count=np.random.default_rng(mean).poisson(mean, len(table))) for mean in (5, 10)]


def test_the_page_counts_the_credible_changes_and_draws_the_gene(trumi, words, local):
    for name, table in zip("ab", local, strict=True):
        table.to_csv(name, sep="\t", index=False)
    table = trumi("lfc", "a", "b", "--downsample=none", "--report", "r.html", "--plot-gene", GENE).table
    up, down = (table["lfc.lower"] > 0).sum(), (table["lfc.upper"] < 0).sum()
    for phrase in (
        f"{up} to be higher in A and {down} in B",
        "Normalisation -1.00",
        f"Along {GENE}",
        "p.uniform",
    ):
        assert phrase in words("r.html")
    assert "no gene 'x'" in trumi("lfc", "a", "b", "--report", "x.pdf", "--plot-gene", "x").error()
    assert not Path("x.pdf").exists()


@pytest.mark.parametrize("prior", ["--prior=uniform", "--prior=empirical", "--expect=1,1,0.5"])
def test_zeros_and_any_prior_can_be_drawn(trumi, prior):
    Path("t.tsv").write_text("gene\tx\ty\ng\t0\t5\nh\t0\t0\ni\t4\t1\n")
    assert trumi("lfc", "--table", "t.tsv", "x", "y", prior, "--report", "r.pdf").status == 0
    assert Path("r.pdf").read_bytes().startswith(b"%PDF")


def test_a_gene_needs_a_report_and_positions(trumi):
    Path("a").write_text("gene\tcount\ng\t5\n")
    assert "--report" in trumi("lfc", "a", "a", "--plot-gene", "g").error(2)
    assert "localcount" in trumi("lfc", "a", "a", "--plot-gene", "g", "--report", "r.html").error()


def test_an_excerpt_has_the_values_of_the_whole_table(local):
    changes = fold_changes(*local, normalize="median")
    excerpt = local_excerpt(changes, (changes.table["gene"] == "g7").to_numpy())
    whole = changes.local[changes.local["gene"] == "g7"]
    columns = ["a", "b", "lfc", "lfc.lower", "lfc.upper", "lfc.median", "p.predictive"]
    assert excerpt[columns].to_numpy() == pytest.approx(whole[columns].to_numpy())


def test_p_values_are_uniform_without_changes_and_small_where_the_interval_excludes_zero(local):
    table = fold_changes(*local, downsample="none").table
    p = tail_probabilities(table, 0.95)
    assert p.mean() == pytest.approx(0.5, abs=3 / np.sqrt(12 * len(p)))
    assert list(p < 0.05) == list(table["lfc.lower"] * table["lfc.upper"] > 0)


def test_the_drawn_prior_is_the_one_asked_for(local):
    changes = fold_changes(*local, expect=(1, 0.5, 0.9))
    assert np.diff(prior_distribution(changes, np.array([0.5, 1.5]))) == pytest.approx(0.9, abs=1e-3)
