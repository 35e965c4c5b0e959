"""Real replicates: false changes where nothing changed, and power against edgeR."""

import io
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.fold_changes_data import seqc
from tests.fold_changes import library, outside
from trumicount_cli.foldchange.compare import fold_changes


def replicate_sets(folder):
    """Name, libraries on each side, and matrices of genes by technical replicates."""
    counts = pd.read_csv(folder / "scrbseq/umi_counts.txt.gz", sep="\t")
    for name, wells in pd.read_csv(folder / "scrbseq/samples.txt", sep="\t").groupby("method")["XC"]:
        if wells.isin(counts.columns).all():
            yield f"scrbseq {name}", 4, [counts[wells]]
    counts = pd.read_csv(folder / "celseq2/umi_counts.csv.gz")
    groups = pd.read_csv(folder / "celseq2/samples.csv.gz", index_col=0).groupby(["mix", "mRNA_amount"])
    yield "celseq2", 3, [counts[wells.index] for _, wells in groups if len(wells) >= 6]
    counts = seqc(folder / "seqc")
    for sample in "ABCD":
        yield f"seqc {sample}", 2, [counts.filter(like=sample)]


def compare(counts, in_a, **options):
    tables = [library(column) for _, column in counts.items()]
    return fold_changes(tables[:in_a], tables[in_a:], level=0.99, **options).table.set_index("gene")


def false_changes(matrices, in_a, in_b, seeds):
    rng, rows = np.random.default_rng(0), []
    for _ in range(seeds):
        counts = matrices[rng.integers(len(matrices))]
        counts = counts[rng.permutation(counts.columns)[: in_a + in_b]]
        table = compare(counts, in_a)
        total = table["a"] + table["b"]
        rows.append(
            {
                "pooled": outside(compare(counts, in_a, pool=True))[total >= 10].mean(),
                "mean": outside(table)[total >= 10].mean(),
                "top tenth": outside(table)[total >= total[total >= 10].quantile(0.9)].mean(),
            }
        )
    table = pd.DataFrame(rows)
    return {**table.mean(), "worst split": table["mean"].max()}


def power(folder, cache, size):
    counts = seqc(folder)[[f"{sample}_{number + 1}" for sample in "AB" for number in range(size)]]
    counts = counts[counts.sum(axis=1) > 0]
    counts.to_csv(path := cache / "seqc.tsv", sep="\t")
    script = Path(__file__).with_name("fold_changes_edger.R")
    output = subprocess.run(["Rscript", script, path], check=True, capture_output=True).stdout
    theirs = pd.read_csv(io.BytesIO(output), sep="\t", dtype={"gene": str}, index_col="gene")
    taqman = pd.read_csv(folder / "taqman.tsv.gz", sep="\t", dtype={"EntrezID": str}, index_col="EntrezID")
    a, b = (taqman.filter(regex=rf"^{sample}\d_value").mean(axis=1) for sample in "AB")
    truth = np.log2(a / b).groupby(level=0).mean().loc[lambda x: (abs(x) >= 1) & x.index.isin(counts.index)]
    ours, theirs = compare(counts, size).loc[truth.index], theirs.loc[truth.index]
    found = {"trumi": (outside(ours) & (ours["lfc"] * truth > 0)).sum()}
    for test in ("exact", "quasi"):
        found[f"edgeR {test}"] = ((theirs[test] < 0.01) & (theirs["lfc"] * truth > 0)).sum()
    ratio = found["trumi"] / max(found["edgeR exact"], found["edgeR quasi"])
    return {"changes": len(truth), **found, "ratio (at least 0.95)": ratio}


def main(setting):
    if not (folder := setting.public("counts")):
        return
    rows = {
        (name, f"{in_a} against {in_b}"): false_changes(matrices, in_a, in_b, setting.seeds)
        for name, size, matrices in replicate_sets(folder)
        for in_a, in_b in [(size, size), (2, 1)]
    }
    print("Genes with 10 counts or more outside the 99% interval (at most 2% with equal sides)")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.2%}".format))
    print("TaqMan two-fold changes found with the right sign at 99%, in seqc A against B")
    rows = {f"{size} against {size}": power(folder / "seqc", setting.cache, size) for size in (4, 2)}
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3g}".format))
