"""`trumi lfc` on 60,000 genes, and on local counts."""

import numpy as np
import pandas as pd

from benchmarks.timing import race, tool
from trumicount_cli.writers.tsv import write_tsv

GENES = 60_000
POSITIONS = 10_000_000


def save(table, path):
    with path.open("wb") as stream:
        write_tsv(table, stream)
    return path


def main(setting):
    rng, lfc = np.random.default_rng(0), [tool("trumi"), "lfc", "-q"]
    genes = pd.Categorical([f"ENSG{number:011}" for number in range(GENES)])
    rates = rng.lognormal(4, 2.5, GENES) * rng.lognormal(0, 0.5, (2, GENES))
    counts = {
        f"{side}{n}": rng.poisson(rng.gamma(20, rates[at] / 20))
        for at, side in enumerate("ab")
        for n in range(4)
    }
    matrix = pd.DataFrame({"gene": genes, **counts})
    tiny, table = save(matrix[:5], setting.cache / "tiny.tsv"), save(matrix, setting.cache / "matrix.tsv")
    pair, replicates = ["--table", table, "a0", "b0"], ["--table", table, "a0,a1,a2,a3", "b0,b1,b2,b3"]
    commands = {
        "start-up": [*lfc, "--table", tiny, "a0", "b0"],
        "1 against 1 (under 1 s)": [*lfc, *pair],
        "4 against 4 (under 1 s)": [*lfc, *replicates],
        "1 against 1, empirical (under 5 s)": [*lfc, *pair, "--prior", "empirical"],
        "4 against 4, empirical (under 5 s)": [*lfc, *replicates, "--prior", "empirical"],
    }
    timings = race(commands, rounds=setting.rounds)
    start = timings.pop("start-up").seconds
    print(f"Seconds beyond the start-up of {start:.2f} s, for {GENES:,} genes")
    for name, timing in timings.items():
        print(f"{name:36} {timing.seconds - start:5.2f}")

    files = []
    for side in "ab":
        starts = np.cumsum(rng.geometric(0.5, POSITIONS))
        local = {
            "gene": genes.take(starts // 400),
            "position": "chr1:+:" + pd.Series(starts).astype("str"),
            "count": rng.geometric(0.2, POSITIONS),
        }
        files.append(save(pd.DataFrame(local), setting.cache / f"local_{side}.tsv"))
    (timing,) = race({"local": [*lfc, *files]}, rounds=1).values()
    print(f"Two tables of {POSITIONS:,} local counts: {timing.seconds:.1f} s, {timing.megabytes:,.0f} MB")
