"""How long `trumi localcount` takes on 3 million reads or more, against `samtools view -c`."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.reading import make_inputs
from benchmarks.setting import Setting
from benchmarks.timing import race, run, tool

TARGET = 6
CONTIGS, GENES_PER_CONTIG, GENE_SPACING, PAIRS_PER_GENE = 20, 1000, 50_000, 80
EXONS, EXON, READ = 12, 200, 75


def paired_reads() -> Iterator[str]:
    """SAM, a gene at a time: a third of the reads are spliced, and nearly all fragments differ."""
    rng = np.random.default_rng(1)
    yield "".join(f"@SQ\tSN:chr{n}\tLN:{(GENES_PER_CONTIG + 1) * GENE_SPACING}\n" for n in range(CONTIGS))
    qualities = "".join(rng.choice(list("F:,"), 1 << 20, p=[0.9, 0.07, 0.03]))
    for gene in range(CONTIGS * GENES_PER_CONTIG):
        contig, rank = divmod(gene, GENES_PER_CONTIG)
        exons = (rank * GENE_SPACING + np.cumsum(EXON + rng.integers(100, 3000, EXONS))).tolist()
        bases = rng.choice(np.frombuffer(b"ACGT", np.uint8), EXONS * EXON).tobytes().decode()
        highs = [EXONS * EXON - 400, 300, 2, 40, len(qualities) - 2 * READ, 1 << 30]
        lines = []
        draws = rng.integers(highs, size=(PAIRS_PER_GENE, 6))
        draws[0, :3] = draws[1, :3]  # One PCR copy, or the file would look deduplicated.
        for start, gap, strand, clip, quality, name in draws.tolist():
            offsets = start, start + gap
            places = [exons[offset // EXON] + offset % EXON for offset in offsets]
            for mate, flag in enumerate([(99, 147), (163, 83)][strand]):
                exon, into = divmod(offsets[mate], EXON)
                if (left := EXON - into) < READ:
                    cigar = f"{left}M{exons[exon + 1] - exons[exon] - EXON}N{READ - left}M"
                else:
                    cigar = f"{READ - clip}M{clip}S" if 0 < clip < 8 else f"{READ}M"
                lines.append(
                    f"run1.{gene}.{name}\t{flag}\tchr{contig}\t{places[mate]}\t255\t{cigar}\t=\t"
                    f"{places[1 - mate]}\t0\t{bases[offsets[mate] :][:READ]}\t"
                    f"{qualities[quality + mate * READ : quality + (mate + 1) * READ]}\t"
                    f"NH:i:1\tHI:i:1\tXS:Z:Assigned\tXN:i:1\tXT:Z:ENSG{gene:011}\n"
                )
        yield "".join(lines)


def make_pairs(folder: Path) -> tuple[Path, Path]:
    """Sorted and indexed, and with mates side by side as featureCounts writes them."""
    indexed, unsorted = folder / "pairs.bam", folder / "pairs.unsorted.bam"
    if not indexed.with_suffix(".bam.bai").exists():
        print("Simulating the pairs, which takes a minute.", file=sys.stderr)
        command = ["samtools", "view", "-o", unsorted, "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as samtools:
            samtools.stdin.writelines(paired_reads())
        run(["samtools", "sort", "-@2", "-o", indexed, unsorted])
        run(["samtools", "index", indexed])
    return indexed, unsorted


def main(setting: Setting) -> None:
    if not shutil.which("samtools"):
        print("localcount: not timed, since samtools is not installed")
        return
    indexed, unsorted = make_pairs(setting.cache)
    files = {
        "3.5 million single reads": make_inputs(setting.cache)[1].with_name("raw.bam"),
        "3.2 million paired and spliced reads": indexed,
        "the same, unsorted and without an index": unsorted,
        "the same, through a pipe": unsorted,
    }
    for what, bam in files.items():
        localcount = [tool("trumi"), "localcount", "--quiet", "--threads=2"]
        piped = ["sh", "-c", 'cat "$0" | "$@" -', bam, *localcount]
        commands = {
            "ours": piped if "pipe" in what else [*localcount, bam],
            "samtools": ["samtools", "view", "-c", bam],
        }
        ours, theirs = race(commands, rounds=setting.rounds).values()
        print(
            f"localcount, {what}: {ours.seconds / theirs.seconds:.2f} times samtools view -c (target at most "
            f"{TARGET}); {ours.seconds:.2f} s against {theirs.seconds:.2f} s; {ours.megabytes:.0f} MB"
        )
