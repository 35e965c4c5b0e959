"""Corrected counts against the truth where UMIs are short, with and without the directional merge."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.setting import Setting
from trumicount_cli.counting import CountOptions
from trumicount_cli.estimate.fit import fit_libraries
from trumicount_cli.molecules.library import count_umis
from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.labels import spell
from trumicount_cli.simulate.library import simulate
from trumicount_cli.tables import HIDDEN

# Molecules per label, in the genes of each size.
LOADS = {"none": (0.01, 0.03, 0.1, 0.3, 1, 2), "directional": (0.01, 0.02, 0.04, 0.07, 0.12, 0.2)}
WEIGHTS = (0.4, 0.2, 0.15, 0.1, 0.1, 0.05)
DESIGNS = {
    "depth 4": Design(),
    "depth 2": Design(depth=2),
    "depth 15": Design(depth=15),
    "efficiency 0.25": Design(efficiency=0.25),
}


def errors(design: Design, merge: str, path: Path) -> pd.DataFrame:
    """Each gene's relative error with the correction for collisions and without, by its true molecules."""
    sizes = tuple(round(load * 4**design.umi_length) for load in LOADS[merge])
    library = simulate(replace(design, sizes=sizes, size_weights=WEIGHTS))
    labels = np.random.default_rng(design.seed).integers(4**design.umi_length, size=len(library.umis))
    umis = library.umis.assign(umi=spell(labels, design.umi_length))
    umis.groupby(["gene", "umi"])["reads"].sum().to_csv(path, sep="\t")
    table = count_umis([path], CountOptions(merge_umis=merge)).table
    truth = library.truth.set_index("gene")["molecules"]
    tables = {"corrected": table, "uncorrected": table.drop(columns=HIDDEN)}
    fits = {name: fit_libraries({"a": one}).table.set_index("gene")["n.tot"] for name, one in tables.items()}
    return (pd.DataFrame(fits).div(truth, axis=0) - 1).assign(molecules=truth).set_index("molecules")


def main(setting: Setting) -> None:
    for merge, loads in LOADS.items():
        print(f"--merge-umis {merge}: mean error in % (uncorrected) at {loads} molecules per label")
        for name, design in DESIGNS.items():
            for bases in (5, 6):
                chosen = replace(design, genes=300, umi_length=bases, seed=10 + bases)
                means = 100 * errors(chosen, merge, setting.cache / "short.tsv").groupby("molecules").mean()
                print(f"  {name}, {bases} bases:", *(f"{a:+.0f} ({b:+.0f})" for a, b in means.to_numpy()))
