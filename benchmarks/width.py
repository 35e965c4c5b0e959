"""Every command, format and costly option, against a process that merely reads the same input."""

import os
import resource
import shlex
import subprocess
import sys
from pathlib import Path

from benchmarks.local_counts import make_pairs
from benchmarks.reading import make_inputs
from benchmarks.setting import Setting
from benchmarks.timing import run

TARGET = 5
MAKE = "python -m benchmarks.width_inputs"
SIMULATE = "trumi simulate -q --seed 1"


def edited(program: str, header: str = "samtools view -H raw.bam") -> str:
    """The command that makes a BAM of raw.sam, changed by awk."""
    records = f"grep -v ^@ raw.sam | awk -v OFS='\\t' -v scale=$SCALE '{program} 1'"
    return f"({header}; {records}) | samtools view -1 -o $OUT - && samtools index $OUT"


# Each is a shell command that writes $OUT, and may use the inputs above it.
INPUTS = {
    "raw.bam": f"{MAKE} tile ../raw.bam $SCALE fast > $OUT && samtools index $OUT",
    "groups.tsv": "(head -1 ../groups.tsv; for n in $(seq $SCALE); do "
    'sed "1d; s/\\tG\\([0-9]\\)/\\tG$n.\\1/" ../groups.tsv; done) > $OUT',
    "groups.tsv.gz": "gzip -1 < groups.tsv > $OUT",
    "groups.tsv.bz2": "bzip2 -1 < groups.tsv > $OUT",
    "groups.tsv.xz": "xz -0 < groups.tsv > $OUT",
    "umis.tsv": "(echo gene umi reads; awk '$9 != id && $8 + 0 {print $4, $7, $8} {id = $9}' groups.tsv)"
    " > $OUT",
    "grouped.bam": "ln -s ../grouped.bam ../grouped.bam.bai .",
    "pairs.bam": "ln -s ../pairs.bam ../pairs.bam.bai .",
    "unsorted_pairs.bam": "ln -s ../pairs.unsorted.bam $OUT",
    "unindexed.bam": "ln raw.bam $OUT",
    "raw.sam": "samtools view -h -o $OUT raw.bam",
    "raw.cram": "samtools view -O cram,no_ref=1,level=1 -o $OUT raw.bam",
    "by_name.bam": "samtools sort -n -l 1 -m 2G -o $OUT raw.bam",
    "contigs.bam": edited(
        '{$3 = "t" int(NR / 17.6 / scale); $4 = 100; NF = 12}',
        header="seq 0 200999 | sed 's/.*/@SQ\\tSN:t&\\tLN:2000/'",
    ),
    "one_gene.bam": edited('NR < 1750000 * scale {$3 = "chr00000"; $4 = 100; $14 = "XT:Z:LARGE"}'),
    "barcodes.bam": edited('{$15 = "CB:Z:" (NR % 7 < 2 ? "E" NR : substr($1, length($1) - 4))}'),
    "barcodes.tsv": "trumi umicount -q barcodes.bam --group-per cell,gene -o $OUT",
    "cells.txt": "cut -f1 barcodes.tsv | uniq | grep -v ^E > $OUT",
    "strands.bam": f"{SIMULATE} --genes $((400 * SCALE)) --strands -o $OUT",
    "amplicons.tsv": f"{SIMULATE} --genes $((10 * SCALE)) --sizes 100 --depth 3000 --phantom-rate 0.002 "
    "--truth truth.tsv -o $OUT",
    "molecule_info.h5": f"{MAKE} molecule_info $OUT $((1000000 * SCALE))",
    "small.tsv": f"{SIMULATE} --genes 20 --sizes 100 -o $OUT",
    "small.bam": f"{SIMULATE} --genes 20 --sizes 100 -o $OUT",
    "small.reads.tsv": "trumi umicount -q small.tsv -o $OUT",
    "small.counts.tsv": f"{MAKE} counts 20 > $OUT",
    "two": f"{MAKE} libraries $OUT 2 20000",
    "many": f"{MAKE} libraries $OUT 96 2000",
    "fitted.tsv": "trumi fit -q two/*.tsv -o $OUT",
    "counts.tsv": f"{MAKE} counts 20000 > $OUT",
    "a.local.tsv": "trumi localcount -q raw.bam -o $OUT",
    "b.local.tsv": "samtools view -u -s 1.7 raw.bam | trumi localcount -q - -o $OUT",
}

READ_ALIGNMENTS = "import sys, pysam\npysam.set_verbosity(0)\nfor _ in pysam.AlignmentFile(sys.argv[1]): pass"
READ_TABLES = """import sys, pandas
for path in sys.argv[1:]:
    for _ in pandas.read_csv(path, sep=' ' if path == 'umis.tsv' else '\\t', chunksize=500_000): pass"""
READ_HDF5 = """import sys, h5py, pandas
file = h5py.File(sys.argv[1])
pandas.DataFrame({name: file[name][:] for name in ('barcode_idx', 'feature_idx', 'count')})"""

COUNT, LOCAL, FIT, LFC = (
    f"trumi {name} -q" for name in ("umicount $IN", "localcount $IN", "fit $IN", "lfc --table $IN")
)
PIPED = "cat $IN | trumi umicount -q -"
REPLICATES = "s0,s1,s2,s3,s4,s5 s6,s7,s8,s9,s10,s11"
TABLE = "pandas.read_csv('$IN', sep='\\t')"


def python(call: str) -> str:
    return f'python -c "import pandas; from trumicount_cli import api; {call}"'


# For each input, the commands that are timed on it.
CASES = {
    "small.tsv": [COUNT, python("api.count_umis(['$IN'])")],
    "small.bam": [COUNT, LOCAL],
    "groups.tsv": [
        COUNT,
        PIPED,
        f"{COUNT} --merge-umis directional",
        python("api.count_umis(['$IN'])"),
        f"{SIMULATE} --genes $((2000 * SCALE)) --depth 6",
    ],
    "groups.tsv.gz": [COUNT],
    "groups.tsv.bz2": [COUNT],
    "groups.tsv.xz": [COUNT],
    "umis.tsv": [COUNT],
    "molecule_info.h5": [f"{COUNT} --group-per cell,gene"],
    "raw.bam": [
        COUNT,
        f"{COUNT} --threads 2",
        PIPED,
        f"{COUNT} --merge-umis none",
        f"{COUNT} --per-position",
        f"{COUNT} --part 1/2",
        python("api.count_umis(['$IN'])"),
        LOCAL,
        python("api.count_local('$IN')"),
        f"{SIMULATE} --genes $((2000 * SCALE)) --depth 6 -o simulated.bam",
    ],
    "grouped.bam": [COUNT],
    "unindexed.bam": [f"{COUNT} --threads 2"],
    "by_name.bam": [COUNT],
    "raw.sam": [COUNT, LOCAL],
    "raw.cram": [COUNT, LOCAL],
    "contigs.bam": [COUNT, f"{COUNT} --threads 2", LOCAL],
    "one_gene.bam": [COUNT],
    "barcodes.bam": [f"{COUNT} --group-per cell,gene", f"{COUNT} --cells cells.txt"],
    "strands.bam": [f"{COUNT} --{mode}-strand-umis --umipair-sep=-" for mode in ("filter", "combine")],
    "pairs.bam": [LOCAL],
    "unsorted_pairs.bam": [LOCAL],
    "amplicons.tsv": [f"{COUNT} | trumi fit -q - -o amplicons.counts.tsv"],
    "small.reads.tsv": [FIT],
    "two/s1.tsv": [
        FIT,
        f"{FIT} --method moments",
        f"{FIT} --threshold 2 --molecules 1",
        f"{FIT} --predict-depth 2",
        f"{FIT} --report fit.html",
        python(f"api.fit_libraries({TABLE})"),
    ],
    "small.counts.tsv": [f"{LFC} s0 s1"],
    "fitted.tsv": [f"{LFC} s1 s2"],
    "counts.tsv": [
        f"{LFC} s0 s1",
        f"{LFC} s0 s1 --prior empirical",
        f"{LFC} s0 s1 --report lfc.html",
        f"{LFC} {REPLICATES}",
        python("api.fold_changes(*(api.read_counts('$IN', column=name) for name in ('s0', 's1')))"),
    ],
    "a.local.tsv b.local.tsv": ["trumi lfc -q $IN", "trumi lfc -q $IN --local positions.tsv"],
}
# These take minutes, and run once.
LONG_CASES = {"barcodes.tsv": [f"{FIT} --matrix matrix"], "many/*.tsv": [f"{FIT} --threads 2"]}


def enter(cache: Path, scale: int) -> None:
    """Go to the inputs of this scale, with this Python environment first on the path."""
    folder = cache.resolve() / f"width{scale}"
    folder.mkdir(exist_ok=True)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"PYTHONPATH": str(Path(__file__).parent.parent), "SCALE": str(scale)}
    os.chdir(folder)


def shell(command: str) -> list[str]:
    return ["bash", "-o", "pipefail", "-c", command]


def make(*names: str) -> None:
    for name in names:
        if not (done := Path(f"{name}.done")).exists():
            subprocess.run(shell(INPUTS[name].replace("$OUT", name)), check=True)
            done.touch()


def measure(command: str) -> tuple[float, float, float]:
    """CPU seconds of all its processes, which a busy machine hardly changes; seconds on the clock; MB."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds, megabytes = run(shell(command))
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, seconds, megabytes


def compare(files: str, commands: list[str], rounds: int) -> None:
    reader = READ_TABLES if ".tsv" in files else READ_HDF5 if ".h5" in files else READ_ALIGNMENTS
    lines = [line.replace("$IN", files) for line in (f"python -c {shlex.quote(reader)} $IN", *commands)]
    runs = [list(map(measure, lines)) for _ in range(rounds)]
    (reading, _, _), *ours = map(min, zip(*runs, strict=True))
    for line, (cpu, clock, megabytes) in zip(lines[1:], ours, strict=True):
        print(
            f"{cpu / reading:5.1f} times (target {TARGET}): {cpu:5.1f} s of CPU against {reading:5.2f}, "
            f"{clock:5.1f} s on the clock, {megabytes:4.0f} MB  {line}",
            flush=True,
        )


def amplicon_error() -> None:
    import pandas as pd

    table = pd.read_csv("amplicons.counts.tsv", sep="\t").merge(pd.read_csv("truth.tsv", sep="\t"), on="gene")
    worst = (table["n.tot"] / table["molecules"] - 1).abs().max()
    print(f"Amplicons: the worst gene is off by {worst:.1%} (target 2%)")


def main(setting: Setting) -> None:
    make_inputs(setting.cache)
    make_pairs(setting.cache)
    enter(setting.cache, setting.scale)
    make(*INPUTS)
    for cases, rounds in [(CASES, setting.rounds), (LONG_CASES, 1)]:
        for files, commands in cases.items():
            compare(files, commands, rounds)
    amplicon_error()
