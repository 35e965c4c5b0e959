"""Figures 3 and 4 of Pflug and von Haeseler (2018), in simulation, with both methods.

Run `python -m benchmarks.paper_figures docs/images`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from trumicount_cli.estimate.fit import Fit, fit_libraries
from trumicount_cli.estimate.options import FitOptions
from trumicount_cli.model.reads import read_probabilities
from trumicount_cli.report.diagnostics import Diagnostics
from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import Library, simulate

# Like the paper's D. melanogaster library: 7,481 genes, E = 0.57, and a threshold of 5.
DEEP = Design(
    genes=7481,
    sizes=(10, 30, 100, 300, 1000, 3000, 10_000),
    size_weights=(0.3, 0.25, 0.2, 0.13, 0.07, 0.03, 0.02),
    depth=13,
    depth_spread=0.1,
    copies=2,
    phantom_rate=0,
)
SHALLOW = replace(DEEP, depth=1)
THRESHOLD = 5
SHOWN_READS = 8
# Okabe and Ito's colours.
GREY, SKY, BLUE, ORANGE, VERMILION = "#999999", "#56B4E9", "#0072B2", "#E69F00", "#D55E00"
STYLE = {"font.size": 9, "axes.titlesize": 9, "axes.spines.top": False, "axes.spines.right": False}


def fit(library: Library, **options: object) -> Fit:
    return fit_libraries({"library": library.read_counts()}, FitOptions(**options))


def draw_errors(
    axes: Axes, library: Library, table: pd.DataFrame, title: str, colour: str, column: str = "n.tot"
) -> None:
    """A box for each true count: the quartiles, with whiskers to the 5th and 95th percentiles."""
    truth = library.truth.set_index("gene")["molecules"]
    errors = table.set_index("gene")[column].reindex(truth.index, fill_value=0) / truth - 1
    sizes, groups = zip(*errors.groupby(truth), strict=True)
    axes.axhline(0, color="black", linewidth=0.6, zorder=0)
    axes.boxplot(
        groups,
        whis=(5, 95),
        widths=0.65,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": colour},
        medianprops={"color": "black"},
    )
    axes.set_xticks(range(1, len(sizes) + 1), [f"{size:,}" for size in sizes], rotation=60)
    axes.set(title=title, xlabel="True molecules")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    by_size = " ".join(f"{np.sqrt(np.mean(group**2)):.3f}" for group in groups)
    print(f"  {' '.join(title.split()):40} median {errors.median():+.3f}  RMSE by size {by_size}")


def figure_3() -> Figure:
    library = simulate(DEEP)
    moments = fit(library, method="moments", threshold=THRESHOLD, molecules=DEEP.copies, groupwise_fits=True)
    # A gene with too few UMIs for a raw estimate gets the library's.
    raw_loss = moments.groupwise["loss.raw"].fillna(moments.groupwise["loss.all"])
    raw = moments.table.assign(**{"n.tot": moments.table["n.umis"] / (1 - raw_loss)})
    likelihood, default = fit(library, threshold=THRESHOLD, molecules=DEEP.copies), fit(library)
    describe(moments=moments, likelihood=likelihood, default=default)

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    panels, cut = figure.subplots(1, 5, sharey=True), f"\nthreshold {THRESHOLD}"
    draw_errors(panels[0], library, moments.table, "Uncorrected" + cut, GREY, "n.umis")
    draw_errors(panels[1], library, raw, "Moments, not shrunken" + cut, SKY)
    draw_errors(panels[2], library, moments.table, "Moments" + cut, BLUE)
    draw_errors(panels[3], library, likelihood.table, "Likelihood" + cut, ORANGE)
    draw_errors(panels[4], library, default.table, "Likelihood\ndefault options", VERMILION)
    panels[0].set_ylabel("Relative error")
    return figure


def figure_4() -> Figure:
    library = simulate(SHALLOW)
    moments, default = fit(library, method="moments", threshold=1, molecules=SHALLOW.copies), fit(library)
    describe(moments=moments, default=default)

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=(1, 2))
    draw_histogram(left.subplots(), library, moments, default)
    panels = right.subplots(1, 3, sharey=True)
    draw_errors(panels[0], library, moments.table, "Uncorrected\nthreshold 1", GREY, "n.umis")
    draw_errors(panels[1], library, moments.table, "Moments\nthreshold 1", BLUE)
    draw_errors(panels[2], library, default.table, "Likelihood\ndefault options", VERMILION)
    panels[0].set_ylabel("Relative error")
    for part, letter in ((left, "A"), (right, "B")):
        part.text(0.01, 0.93, letter, weight="bold", size=12)
    return figure


def draw_histogram(axes: Axes, library: Library, moments: Fit, default: Fit) -> None:
    """At zero reads stand the molecules that were lost, which neither method sees."""
    reads, figures = np.arange(SHOWN_READS), moments.summary["samples"]["library"]
    observed = np.bincount(library.umis["reads"])[:SHOWN_READS]
    lost = library.truth["molecules"].sum() - len(library.umis)
    by_moments = figures["n.tot"] * read_probabilities(
        figures["efficiency"], figures["depth"], SHOWN_READS, copies=figures["molecules"]
    )
    workings = fit_libraries(library.read_counts(), FitOptions(workings=True)).workings["sample"]
    explained = Diagnostics.of(workings).histogram
    true, phantoms = explained.true, explained.phantoms
    by_likelihood = np.append(default.table["n.tot"].sum() - true.sum(), true + phantoms)[:SHOWN_READS]

    axes.bar(reads[1:], observed[1:] / 1e6, color=GREY, label="Observed")
    axes.bar(0, lost / 1e6, color="white", edgecolor=GREY, label="Lost, in truth")
    axes.plot(reads - 0.18, by_moments / 1e6, "o", color=BLUE, label="Moments")
    axes.plot(reads + 0.18, by_likelihood / 1e6, "^", color=VERMILION, label="Likelihood")
    axes.set(xticks=reads, xlabel="Reads per UMI", ylabel="UMIs (millions)", title="Observed and predicted\n")
    axes.legend(frameon=False)


def describe(**fits: Fit) -> None:
    for name, fitted in fits.items():
        figures = fitted.summary["samples"]["library"]
        keys = ("threshold", "molecules", "efficiency", "depth", "loss")
        print(f"  {name}:", ", ".join(f"{key} {figures[key]:.3g}" for key in keys))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with rc_context(STYLE):
        for name, draw in (("errors-deep.png", figure_3), ("errors-shallow.png", figure_4)):
            print(name)
            draw().savefig(folder / name, dpi=130)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
