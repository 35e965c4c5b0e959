"""Corrected totals of simulated single cells."""

from dataclasses import replace

import pandas as pd

from benchmarks.accuracy import rms
from benchmarks.setting import Setting
from trumicount_cli.estimate.fit import fit_libraries
from trumicount_cli.estimate.options import FitOptions
from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import simulate

DESIGN = Design(cells=300, cell_size=4000, depth=2, cell_spread=0.5)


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
