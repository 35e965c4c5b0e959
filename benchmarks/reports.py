"""What `--report` adds to a run, and how large its file is."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.setting import Setting
from benchmarks.timing import race, run, tool
from trumicount_cli.api import Design, FitOptions, fit_libraries, fold_changes, simulate
from trumicount_cli.molecules.library import read_library
from trumicount_cli.outputs.together import Outputs
from trumicount_cli.report.content import Page
from trumicount_cli.report.diagnostics import Diagnostics
from trumicount_cli.report.fit_page import fit_page
from trumicount_cli.report.histogram import histogram_plate
from trumicount_cli.report.lfc_page import lfc_page
from trumicount_cli.report.page import styled, write_page
from trumicount_cli.report.sheet import WIDTH, Sheet

LOADED = "import trumicount_cli.api"
DRAWING = (
    "from trumicount_cli.cli.drawing import load_matplotlib; load_matplotlib(); "
    "import trumicount_cli.report.fit_page, trumicount_cli.report.page"
)


def main(setting: Setting) -> None:
    """A fit varies by more than its page takes, so the page is timed alone, and the start-up added."""
    scripts = {"without": LOADED, "with": f"{LOADED}; {DRAWING}"}
    commands = {
        name: [sys.executable, "-c", f"{code}; import os; os._exit(0)"] for name, code in scripts.items()
    }
    start_up = race(commands, rounds=setting.rounds)
    loading = start_up["with"].seconds - start_up["without"].seconds
    print(f"Loading matplotlib: {loading:.2f} s, which each time below includes")
    for name, page in pages(setting):
        for path in (setting.cache / "report.html", setting.cache / "report.pdf"):
            seconds = loading + min(timed(page, path) for _ in range(setting.rounds))
            size = path.stat().st_size / 1e6
            print(
                f"{name}, {path.suffix}: {seconds:.1f} s (target under 3); {size:.2f} MB (target under 3)",
                flush=True,
            )


def timed(page: Callable[[], Page], path: Path) -> float:
    start = time.perf_counter()
    with Outputs([str(path)]) as outputs:
        write_page(page(), str(path), outputs)
    return time.perf_counter() - start


def pages(setting: Setting) -> Iterator[tuple[str, Callable[[], Page]]]:
    if not (path := setting.cache / "genes60000.reads.tsv").exists():
        run([tool("trumi"), "simulate", "--quiet", "--genes=60000", "--format=reads", "-o", path])
    large, rng = read_library(str(path)), np.random.default_rng(0)
    sizes = large.groupby("gene")["umis"].sum()
    means = sizes, sizes * np.exp2(rng.choice([-1, 0, 1], len(sizes), p=[0.05, 0.9, 0.05]))
    counts = [pd.DataFrame({"gene": sizes.index, "count": rng.poisson(mean)}) for mean in means]
    yield "lfc, 60,000 genes", partial(lfc_page, fold_changes(*counts), ["a"], ["b"])

    cases = {"60,000 genes": {"large": large}}
    for name, file in {"neurons": "neurons.molBC.txt.gz", "indrop": "indrop.molecules.tsv.gz"}.items():
        if path := setting.public(f"libraries/{file}"):
            cases[name] = {name: read_library(str(path))}
    wells = (Design(genes=300, depth=2 + seed % 12, seed=seed) for seed in range(96))
    cases["96 libraries"] = {f"well{well.seed:02}": simulate(well).read_counts() for well in wells}
    for name, libraries in cases.items():
        for options in ({}, {"method": "moments", "threshold": 2, "molecules": 1}):
            fit = fit_libraries(libraries, FitOptions(workings=True, threads=2, **options))
            yield f"fit, {name}, {options.get('method', 'likelihood')}", partial(fit_page, fit.workings)


def draw_picture(path: Path) -> None:
    """For the README: `python -m benchmarks.reports docs/images`."""
    design = Design(genes=2000, depth=6, efficiency=0.5, phantom_rate=0.04, phantom_kind="chimeras", seed=1)
    fit = fit_libraries(simulate(design).read_counts(), FitOptions(threshold=2, workings=True))
    plate = histogram_plate({"": Diagnostics.of(fit.workings["sample"]).histogram}, "")
    with styled():
        figure = Figure((WIDTH, plate.height))
        plate.draw(Sheet(figure, 0, plate.height))
        figure.savefig(path, metadata={"Software": None})


if __name__ == "__main__":
    draw_picture(Path(sys.argv[1], "report-histogram.png"))
