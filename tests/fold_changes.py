"""What the benchmarks and tests of `lfc` share."""

import numpy as np
import pandas as pd
from scipy import optimize, special

from trumicount_cli.estimate.fit import fit_libraries
from trumicount_cli.foldchange.compare import fold_changes
from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import simulate

CHANGED = 0.1


def library(counts):
    """A column of a matrix of genes by samples, as `fold_changes` takes it."""
    return pd.DataFrame({"gene": counts.index.astype("str"), "count": counts.to_numpy()})


def outside(table, truth=0):
    return (table["lfc.lower"] > truth) | (table["lfc.upper"] < truth)


def local_counts(**design):
    """The reads of a simulated library at each position, as if it had no UMIs."""
    umis = simulate(Design(**design)).umis
    counts = umis.groupby(["gene", "position"], observed=True)["reads"].sum()
    return counts.rename("count").reset_index()


def psi_lfc(a, b):
    """The posterior mean under one Beta prior, matched to the median and spread of the raw log ratios."""
    seen = (a > 0) | (b > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(a[seen]) - np.log(b[seen])
        low, centre, high = np.quantile(np.clip(ratios, -1e9, 1e9), special.ndtr([-1, 0, 1]))
    variance = max(high - centre, centre - low) ** 2
    if variance > 1e6:
        ratios = np.log1p(a[seen]) - np.log1p(b[seen])
        centre, variance = ratios.mean(), ratios.var(ddof=1)

    def misfit(logs):
        shapes = np.exp(logs)
        return [-np.diff(special.digamma(shapes))[0] - centre, special.polygamma(1, shapes).sum() - variance]

    alpha, beta = np.exp(optimize.fsolve(misfit, [0, 0]))
    changes = (special.digamma(a + alpha) - special.digamma(b + beta)) / np.log(2)
    return changes - np.median(changes)


def thinned(table, share, rng):
    """A table with a row per UMI, after each read was kept with the chance `share`."""
    return table.assign(reads=rng.binomial(table["reads"], share)).query("reads > 0")


def split(molecules, rng):
    """Two libraries, the second with a fifth of its reads, and the true log2 changes of the large genes.

    A tenth of those genes lose half of their molecules on one side.
    """
    sizes = molecules["gene"].astype("str").value_counts().sort_index().loc[lambda umis: umis >= 100]
    truth = pd.Series(rng.choice([0, 1, -1], len(sizes), p=[1 - CHANGED, *[CHANGED / 2] * 2]), sizes.index)
    in_a = rng.random(len(molecules)) < 0.5
    change = molecules["gene"].astype("str").map(truth).to_numpy()
    kept = (change != np.where(in_a, -1, 1)) | (rng.random(len(molecules)) < 0.5)
    return {"a": molecules[in_a & kept], "b": thinned(molecules[~in_a & kept], 0.2, rng)}, truth


def compare_halves(molecules, seed):
    """False and true changes between the libraries of `split`: uncorrected, fitted apart and together."""
    halves, truth = split(molecules, np.random.default_rng(seed))
    together = fit_libraries(halves).table
    ways = {
        "uncorrected": [half.rename(columns={"umis": "count"}) for half in halves.values()],
        "apart": [fit_libraries({name: half}).table for name, half in halves.items()],
        "together": [together[together["sample"] == name] for name in halves],
    }
    rows = {}
    for way, tables in ways.items():
        table = fold_changes(*tables, level=0.99).table.set_index("gene").loc[truth.index]
        found = outside(table) & (table["lfc"] * truth > 0)
        rows[way] = {
            "outside": outside(table)[truth == 0].mean(),
            "variance": table["lfc"][truth == 0].var(),
            "found": found[truth != 0].mean(),
            "found, 300 UMIs": found[(truth != 0) & (table["a"] + table["b"] >= 300)].mean(),
        }
    table = pd.DataFrame(rows).T
    return table.assign(variance=table["variance"] / table["variance"]["uncorrected"])
