"""A real library split in two, with one half sequenced less deeply: nothing should look changed."""

import pandas as pd

from benchmarks.thinning import LIBRARIES
from tests.fold_changes import compare_halves
from trumicount_cli.counting import CountOptions
from trumicount_cli.molecules.library import count_umis


def main(setting):
    print("Genes of 100 UMIs or more: unchanged ones outside the 99% interval (at most 0.03), their variance")
    print("over the uncorrected one (together, at most 0.7), and the share of two-fold changes found")
    for name, keys in [("indrop", ("gene",)), ("indrop", ("cell", "gene")), ("neurons", ("gene",))]:
        if not (path := setting.public(LIBRARIES[name])):
            continue
        table = count_umis([path], CountOptions(group_per=keys)).table
        molecules = table.loc[table.index.repeat(table["umis"]), [*keys, "reads"]].assign(umis=1)
        seeds = range(1 if "cell" in keys else setting.seeds)
        runs = pd.concat(compare_halves(molecules.reset_index(drop=True), seed) for seed in seeds)
        runs = runs.groupby(level=0, sort=False)
        table = runs.mean().join(runs[["outside", "variance"]].max().add_prefix("worst "))
        print(f"{name}, by {' and '.join(keys)}\n{table.to_string(float_format='{:.3f}'.format)}", flush=True)
