"""Default options against raw counts, and against the paper's estimator at its best threshold."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.scenarios import SCENARIOS
from benchmarks.setting import Setting
from tests.scenarios import LABELLED, UNDESCRIBED
from trumicount_cli.api import Design, FitOptions, count_umis, fit_libraries, simulate

THRESHOLDS = range(1, 9)
# Harder kinds of molecules that the model does not describe.
FURTHER = {
    "linear-0.4": replace(UNDESCRIBED["linear"], linear_shape=0.4, depth=15),
    "late-and-errors": replace(UNDESCRIBED["late-starters"], depth=12, phantom_rate=0.03),
    "isoforms-shallow": replace(UNDESCRIBED["isoforms"], depth=3),
}


def rms(errors: pd.Series) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def measure(design: Design, scratch: Path | None) -> dict[str, float]:
    """With a `scratch` file, the library goes through `umicount` with its labels."""
    library = simulate(design)
    truth = library.truth.groupby("gene")["molecules"].sum()
    if scratch:
        library.molecules().to_csv(scratch, sep="\t", index=False)
    counts = count_umis([scratch]).table if scratch else library.read_counts()

    def fit(**options: object) -> tuple[pd.DataFrame, dict]:
        fitted = fit_libraries(counts, FitOptions(**options))
        table = fitted.table.set_index("gene").reindex(truth.index, fill_value=0)
        return table.assign(error=table["n.tot"] / truth - 1), fitted.summary["samples"]["sample"]

    table, figures = fit()
    paper = [fit(method="moments", threshold=t, molecules=design.copies)[0] for t in THRESHOLDS]
    return {
        "raw UMIs": rms(paper[0]["n.umis"] / truth - 1),
        "moments": min(rms(other["error"]) for other in paper),
        "default": rms(table["error"]),
        "mean error": table["error"].mean(),
        "covered": truth.between(table["n.tot.lower"], table["n.tot.upper"])[truth >= 100].mean(),
        "total covered": figures["n.tot.lower"] <= truth.sum() <= figures["n.tot.upper"],
        "width": figures["n.tot.upper"] / figures["n.tot.lower"],
    }


def main(setting: Setting) -> None:
    rows = {}
    for name, design in (LABELLED | UNDESCRIBED | FURTHER | SCENARIOS).items():
        scratch = setting.cache / "molecules.tsv" if name in LABELLED else None
        runs = [measure(replace(design, seed=seed), scratch) for seed in range(setting.seeds)]
        rows[name] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(rows).T
    table.insert(3, "ratio", table["default"] / table["moments"])
    print(f"RMSE of n.tot / truth - 1, as the mean of {setting.seeds} seeds")
    print(table.to_string(float_format="{:.4f}".format))
