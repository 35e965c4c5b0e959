"""Default options on real libraries: against the spikes' own labels, and against themselves."""

import numpy as np
import pandas as pd

from benchmarks.setting import Setting
from benchmarks.thinning import LIBRARIES, molecules, thinned
from tests.spikes import COUNTINGS, SPIKES, true_reads
from trumicount_cli.api import CountOptions, FitOptions, count_umis, fit_libraries

BOUNDED = ["n.tot", "n.tot.lower", "n.tot.upper"]


def figures(table: pd.DataFrame, **options: object) -> dict:
    return fit_libraries(table, FitOptions(**options)).summary["samples"]["sample"]


def spike_row(table: pd.DataFrame) -> dict[str, float]:
    default, paper = figures(table), figures(table, method="moments", threshold=1)
    row = {"UMIs": default["n.umis.prefilter"], "moments": paper["n.tot"]} | {
        key: default[key] for key in BOUNDED
    }
    return row | {"width": default["n.tot.upper"] / default["n.tot.lower"]}


def spikes(setting: Setting) -> None:
    if not (path := setting.public(SPIKES)):
        return
    rows = {name: spike_row(count_umis([path], CountOptions(**how)).table) for name, how in COUNTINGS.items()}
    truth = pd.DataFrame({"gene": "spike", "reads": true_reads(path)})
    rows["true"] = spike_row(truth)
    for share in (0.3, 0.1):
        tables = (thinned(truth, share, np.random.default_rng(seed)) for seed in range(setting.seeds))
        runs = pd.DataFrame(map(spike_row, tables))
        rows[f"true, {share:.0%}"] = runs.mean()
        print(
            f"At {share:.0%}: upper from {runs['n.tot.upper'].min():.0f}, width to {runs['width'].max():.2f}"
        )
    print(f"{len(truth):,} spike molecules were seen\n{pd.DataFrame(rows).T.round(2)}")


def halves(setting: Setting) -> None:
    for name, file in LIBRARIES.items():
        if path := setting.public(file):
            umis, apart = molecules(path), []
            for seed in range(setting.seeds):
                first = np.random.default_rng(seed).random(len(umis)) < 0.5
                one, other = (figures(umis[half])["n.tot"] / half.sum() for half in (first, ~first))
                apart.append(max(one / other, other / one) - 1)
            print(
                f"{name}: random halves differ by {np.mean(apart):.1%}, at worst {max(apart):.1%} (target 8%)"
            )


def panel(setting: Setting) -> None:
    for name in ("WT1", "WT2", "WT3"):
        if path := setting.public(f"libraries/simsen/{name}.tsv"):
            table = count_umis([path]).table
            on_target = table[~table["gene"].str.startswith("chr")]
            among, alone = (fit_libraries(one).table.set_index("gene")[BOUNDED] for one in (table, on_target))
            moved = (among.loc[alone.index].to_numpy() / alone.to_numpy() - 1).ravel()
            print(f"simsen {name}: off-target rows move counts or bounds by {abs(moved).max():.1%}")


def main(setting: Setting) -> None:
    spikes(setting)
    halves(setting)
    panel(setting)
