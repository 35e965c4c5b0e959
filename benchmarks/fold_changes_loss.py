"""A real library split in two, with one half sequenced less deeply: nothing should look changed."""

import numpy as np
import pandas as pd

from benchmarks.fold_changes_data import outside
from benchmarks.thinning import LIBRARIES, thinned
from trumicount_cli.counting import CountOptions
from trumicount_cli.estimate.fit import fit_libraries
from trumicount_cli.foldchange.compare import fold_changes
from trumicount_cli.molecules.library import count_umis

CHANGED = 0.1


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


def measure(molecules, seed):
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


def main(setting):
    print("Genes of 100 UMIs or more: unchanged ones outside the 99% interval (at most 0.03), their variance")
    print("over the uncorrected one (together, at most 0.7), and the share of two-fold changes found")
    for name, keys in [("indrop", ("gene",)), ("indrop", ("cell", "gene")), ("neurons", ("gene",))]:
        if not (path := setting.public(LIBRARIES[name])):
            continue
        table = count_umis([path], CountOptions(group_per=keys)).table
        molecules = table.loc[table.index.repeat(table["umis"]), [*keys, "reads"]].assign(umis=1)
        seeds = range(1 if "cell" in keys else setting.seeds)
        runs = pd.concat(measure(molecules.reset_index(drop=True), seed) for seed in seeds)
        runs = runs.groupby(level=0, sort=False)
        table = runs.mean().join(runs[["outside", "variance"]].max().add_prefix("worst "))
        print(f"{name}, by {' and '.join(keys)}\n{table.to_string(float_format='{:.3f}'.format)}", flush=True)
