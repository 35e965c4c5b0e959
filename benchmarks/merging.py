"""The built-in directional merge against `umi_tools group`: time, agreement and memory."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pysam

from benchmarks.reading import make_inputs
from benchmarks.setting import Setting
from benchmarks.timing import race, run, tool
from trumicount_cli.simulate.labels import spell

CROWD = 1_000_000


def main(setting: Setting) -> None:
    umicount = [tool("trumi"), "umicount", "--quiet"]
    _against_umi_tools(umicount, setting)
    _memory(umicount, setting)
    _one_large_gene(umicount, setting)


def _against_umi_tools(umicount: list, setting: Setting) -> None:
    make_inputs(setting.cache)
    raw, groups, ours, theirs = (
        setting.cache / name for name in ("raw.bam", "merging.groups.tsv", "merged.tsv", "grouped.tsv")
    )
    # It writes no BAM here, which is the least work that gives the groups.
    slow = run([tool("umi_tools"), "group", "-I", raw, "--per-gene", "--gene-tag=XT", "--group-out", groups])
    commands = {f"--threads {n}": [*umicount, f"--threads={n}", raw, "-o", ours] for n in (1, 2)}
    for name, fast in race(commands, rounds=setting.rounds).items():
        print(
            f"umicount {name}: {slow.seconds / fast.seconds:.1f} times as fast as umi_tools group (target at "
            f"least 8, with 2); {fast.seconds:.2f} s against {slow.seconds:.1f} s; "
            f"{fast.megabytes:.0f} MB against {slow.megabytes:.0f} MB"
        )
    run([*umicount, groups, "-o", theirs])
    groups.unlink()
    found, expected = (pd.read_csv(path, sep="\t").groupby("gene")["umis"].sum() for path in (ours, theirs))
    differing = np.count_nonzero(found.sub(expected, fill_value=0))
    print(f"{differing} of {len(expected):,} genes differ (target 0); {expected.sum():,} molecules")


def _memory(umicount: list, setting: Setting) -> None:
    raw, part = setting.cache / "raw.bam", setting.cache / "five_contigs.bam"
    pysam.view("-b", "-1", "-o", str(part), str(raw), *(f"chr{n}" for n in range(1, 6)), catch_stdout=False)
    few, many = (run([*umicount, path]).megabytes for path in (part, raw))
    print(f"Memory: {few:.0f} MB for 5 contigs, {many:.0f} MB for 20 (target: follows the largest contig)")


def _write_large_gene(path: Path) -> None:
    rng = np.random.default_rng(1)
    umis = spell(rng.choice(4**12, CROWD, replace=False), 12)
    table = pd.DataFrame({"gene": "G", "umi": umis, "reads": rng.geometric(0.25, CROWD)})
    table.to_csv(path, sep="\t", index=False)


def _one_large_gene(umicount: list, setting: Setting) -> None:
    path = setting.cache / "one_gene.tsv"
    # What this process grows to would count towards the peak memory of every later command.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_write_large_gene, path).result()
    took = race({"": [*umicount, "--merge-umis=directional", path]}, rounds=setting.rounds)[""]
    print(f"One gene of {CROWD:,} UMIs: {took.seconds:.1f} s (target: seconds); {took.megabytes:.0f} MB")
