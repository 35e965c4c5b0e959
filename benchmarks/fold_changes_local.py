"""The paper's Table 1 in simulation: technical replicates without UMIs, under each downsampling rule."""

import pandas as pd

from tests.fold_changes import local_counts, outside
from trumicount_cli.foldchange.compare import fold_changes

RULES = ["max", "min", "logsc", "log", "sqrt", "none"]
# Reads per molecule in A and B. The paper's libraries have about 400.
DEPTHS = [(400, 400), (400, 80), (20, 4), (2, 0.4)]


def measure(depths, seed):
    design = {"genes": 2000, "position_spread": 1.0, "seed": seed, "phantom_rate": 0}
    a, b = (local_counts(**design, replicate=at + 1, depth=depth) for at, depth in enumerate(depths))
    tables = {rule: fold_changes(a, b, downsample=rule, level=0.99).table for rule in RULES}
    total = tables["none"]["a"] + tables["none"]["b"]
    shares = {rule: outside(table).mean() for rule, table in tables.items()}
    return shares | {"max, top tenth": outside(tables["max"])[total >= total.quantile(0.9)].mean()}


def main(setting):
    rows = {}
    for depths in DEPTHS:
        table = pd.DataFrame([measure(depths, seed) for seed in range(setting.seeds)])
        rows["{} and {} reads".format(*depths)] = {**table.mean(), "max, worst seed": table["max"].max()}
    print("Genes outside the 99% interval (at most 1.5% with max; most with none, where reads are many)")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.2%}".format))
