"""Simulated single cells: the accuracy of their totals, and the time for a large experiment."""

import sys
from dataclasses import replace

import pandas as pd

from benchmarks.accuracy import rms
from benchmarks.setting import Setting
from benchmarks.timing import race, run, tool
from trumicount_cli.estimate.fit import fit_libraries
from trumicount_cli.estimate.options import FitOptions
from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import simulate

DESIGN = Design(cells=300, cell_size=4000, depth=2, cell_spread=0.5)
LARGE = [
    "--cells=10000",
    "--cell-size=6200",
    "--genes=20000",
    "--sizes=1,1,3,3,10,10,30,100,1000",
    "--depth=2.5",
]
PANDAS = """
import sys, pandas
pandas.read_csv(sys.argv[1], sep="\\t", dtype={"cell": "category", "gene": "category"})
"""


def measure(design: Design) -> dict[str, float]:
    table = fit_libraries({"cells": simulate(design).read_counts()}, FitOptions(group_per=("cell",))).table
    one_loss = table["n.umis"] * table["n.tot"].sum() / table["n.umis"].sum()
    counts = {"uncorrected": table["n.umis"], "one loss": one_loss, "trumi": table["n.tot"]}
    return {name: rms(found / design.cell_size - 1) for name, found in counts.items()}


def main(setting: Setting) -> None:
    rows = {
        f"phantom rate {rate}": pd.DataFrame(
            [measure(replace(DESIGN, seed=seed, phantom_rate=rate)) for seed in range(setting.seeds)]
        ).mean()
        for rate in (0, 0.02)
    }
    print(f"RMSE of the cells' totals, over {setting.seeds} seeds (target at most 0.035)")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3f}".format))

    table = setting.cache / "cells.reads.tsv"
    if not table.exists():
        run([tool("trumi"), "simulate", "--quiet", *LARGE, "--format=reads", "-o", table])
    fit = [tool("trumi"), "fit", "--quiet", table, "--matrix"]
    commands = {name: [*fit, setting.cache / name] for name in ("cells.10x", "cells.h5ad")}
    times = race(commands | {"pandas": [sys.executable, "-c", PANDAS, table]}, rounds=1)
    for name in commands:
        ratio = times[name].seconds / times["pandas"].seconds
        print(
            f"10,000 cells, 54 million UMIs, to {name}: {ratio:.1f} "
            f"times pandas reading them; {times[name].seconds:.0f} s (target about 60); "
            f"{times[name].megabytes / 1000:.1f} GB (target under 8)"
        )
