"""How long `trumi umicount` takes on 3.5 million reads, against tools that only read the same files."""

import shutil
import sys
from pathlib import Path

from benchmarks.setting import Setting
from benchmarks.timing import Timing, race, run, tool

DESIGN = ["--seed=1", "--genes=2000", "--depth=6", "--umi-error-rate=0.01"]
PANDAS = """
import sys, pandas
for _ in pandas.read_csv(
    sys.argv[1], sep="\\t", usecols=["gene", "final_umi_count", "unique_id"], chunksize=500_000
):
    pass
"""
INDEX = "import sys, pysam; pysam.index(sys.argv[1])"


def make_inputs(folder: Path) -> tuple[Path, Path]:
    """The table and the indexed BAM of one run of the real `umi_tools group`."""
    raw, table, bam = (folder / name for name in ("raw.bam", "groups.tsv", "grouped.bam"))
    if not bam.with_suffix(".bam.bai").exists():
        print("Simulating and grouping the reads, which takes a few minutes.", file=sys.stderr)
        run([tool("trumi"), "simulate", *DESIGN, "-o", raw])
        run([sys.executable, "-c", INDEX, raw])
        outputs = [f"--group-out={table}", "--output-bam", f"--stdout={bam}", f"--log={folder / 'log'}"]
        run([tool("umi_tools"), "group", "-I", raw, "--per-gene", "--gene-tag=XT", *outputs])
        run([sys.executable, "-c", INDEX, bam])
    return table, bam


def report(what: str, ours: Timing, other: str, theirs: Timing, target: float) -> None:
    print(
        f"umicount, {what}: {ours.seconds / theirs.seconds:.2f} times {other} (target at most {target}); "
        f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s; {ours.megabytes:.0f} MB"
    )


def main(setting: Setting) -> None:
    umicount = [tool("trumi"), "umicount", "--quiet"]
    table, bam = make_inputs(setting.cache)
    commands = {"ours": [*umicount, table], "pandas": [sys.executable, "-c", PANDAS, table]}
    times = race(commands, rounds=setting.rounds)
    report("TSV", times["ours"], "pandas reading three columns", times["pandas"], 2)

    fivefold = 'for _ in 1 2 3 4 5; do cat "$0"; done | "$@" -'
    memory = run(["sh", "-c", fivefold, table, *umicount]).megabytes
    print(f"umicount, five times the TSV through a pipe: {memory:.0f} MB (target under 300)")

    if not shutil.which("samtools"):
        print("umicount, BAM: not timed, since samtools is not installed")
        return
    for what, path, target in [("grouped BAM", bam, 4), ("raw BAM", bam.with_name("raw.bam"), 6)]:
        commands = {"ours": [*umicount, "--threads=2", path], "samtools": ["samtools", "view", "-c", path]}
        times = race(commands, rounds=setting.rounds)
        report(f"{what} with --threads 2", times["ours"], "samtools view -c", times["samtools"], target)
