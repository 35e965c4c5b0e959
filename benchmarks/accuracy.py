"""Default options against the paper's estimator at its best threshold, on simulated libraries."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.scenarios import SCENARIOS, Scenario
from benchmarks.setting import Setting
from trumicount_cli.estimate.fit import fit_libraries
from trumicount_cli.estimate.options import FitOptions
from trumicount_cli.simulate.library import simulate

THRESHOLDS = range(1, 9)


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def measure(scenario: Scenario, seed: int) -> dict[str, float]:
    library = simulate(replace(scenario.design, seed=seed))
    counts, truth = {"library": library.read_counts()}, library.truth.set_index("gene")["molecules"]

    def fit(**options: object) -> tuple[pd.DataFrame, dict]:
        fitted = fit_libraries(counts, FitOptions(**options))
        table = fitted.table.set_index("gene").reindex(truth.index, fill_value=0)
        return table.assign(error=table["n.tot"] / truth - 1), fitted.summary["samples"]["library"]

    table, figures = fit()
    paper = [fit(method="moments", threshold=t, molecules=scenario.design.copies)[0] for t in THRESHOLDS]
    best = min((other["error"] for other in paper), key=rms)
    error, large = table["error"], truth >= 300
    return {
        "raw UMIs": rms(paper[0]["n.umis"] / truth - 1),
        "moments": rms(best),
        "default": rms(error),
        "judged": rms((1 + error) * truth.sum() / figures["n.tot"] - 1 if scenario.shallow else error),
        "moments 300+": rms(best[large]),
        "default 300+": rms(error[large]),
        "mean error": error.mean(),
        "covered": truth.between(table["n.tot.lower"], table["n.tot.upper"])[truth >= 100].mean(),
        "total covered": figures["n.tot.lower"] <= truth.sum() <= figures["n.tot.upper"],
    }


def main(setting: Setting) -> None:
    rows = {
        name: pd.DataFrame([measure(scenario, seed) for seed in range(setting.seeds)]).mean()
        for name, scenario in SCENARIOS.items()
    }
    table = pd.DataFrame(rows).T
    table.insert(3, "ratio", table.pop("judged") / table["moments"])
    table.insert(4, "target", [scenario.target for scenario in SCENARIOS.values()])
    print(
        f"RMSE of n.tot / truth - 1, over {setting.seeds} seeds. Shallow ratios leave out the common scale."
    )
    print(table.to_string(float_format="{:.4f}".format))
    print("Targets: mean error within 0.025 unless shallow; 0.90 to 0.98 of genes of 100+ molecules covered.")
