"""The error of the posterior mean under each prior, on thinned libraries."""

import numpy as np
import pandas as pd

from benchmarks.fold_changes_data import seqc
from tests.fold_changes import library, psi_lfc
from trumicount_cli.foldchange.compare import fold_changes

SHARE = 0.003


def errors(counts, samples, seed):
    """One library of each sample is thinned, and the other three give the truth."""
    rng, number = np.random.default_rng(seed), seed % 4 + 1
    whole = [counts[f"{sample}_{number}"] for sample in samples]
    rest = [counts.filter(like=sample).sum(axis=1) - one for sample, one in zip(samples, whole, strict=True)]
    a, b = (pd.Series(rng.binomial(one, SHARE), counts.index) for one in whole)
    found = {"PsiLFC": psi_lfc(a, b)}
    for prior in ("weak", "empirical"):
        found[prior] = fold_changes(library(a), library(b), prior=prior).table.set_index("gene")["lfc.mean"]
    truth = np.log2((rest[0] + 0.5) / (rest[1] + 0.5))[(rest[0] + rest[1] >= 100) & (a + b > 0)]
    return {name: (changes[truth.index] - truth).var() for name, changes in found.items()}


def main(setting):
    if not (folder := setting.public("counts/seqc")):
        return
    counts, rows = seqc(folder), {}
    for samples, target in [("CD", 0.7), ("AC", 0.7), ("AB", 1)]:
        table = pd.DataFrame([errors(counts, samples, seed) for seed in range(setting.seeds)])
        ratios = table["empirical"] / table["PsiLFC"]
        rows[" against ".join(samples)] = {
            **table.mean(),
            "ratio": ratios.mean(),
            "worst": ratios.max(),
            "at most": target,
        }
    print(f"Error variance of log2 fold changes from {SHARE:.1%} of the reads")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3f}".format))
    if path := setting.public("reference/lfc_seqc.tsv"):
        table = pd.read_csv(path, sep="\t")
        print(
            f"This PsiLFC is within {abs(psi_lfc(table['a'], table['b']) - table['psilfc']).max():.1g} of R's"
        )
