"""Counts a BAM in parts, each a run of whole contigs, and merges them.

    parts.py count BAM PART PARTS OUTPUT [OPTION...]
    parts.py merge BAM PARTS OUTPUT TABLE... [OPTION...]

The options are those of `trumi umicount`. It detects the protocol, the tags and the need to merge from the
first records, and a part's own could tell another story: a scaffold may have no gene tag at all. So each part
is led by the records that decide for the whole file, marked as second mates, which are never counted.
"""

import math
import re
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
from pysam import AlignedSegment, AlignmentFile

from trumicount_cli.cli.umicount import umicount
from trumicount_cli.counting.options import CountOptions
from trumicount_cli.counting.recipe import choose_protocol, gene_tags, look_ahead
from trumicount_cli.errors import DataError, TrumiError
from trumicount_cli.formats.alignments import BATCH_SIZE, SECOND_MATE, UNMAPPED, batches, open_alignments
from trumicount_cli.formats.source import Kind, Source, open_source

TRUMI = [sys.executable, "-m", "trumicount_cli"]
NO_UMI = "no UMI is left of"
RECORDS = re.compile(rf"(?:UMIs from|{NO_UMI}) ([\d,]+) records")


def number_of_parts(bam: Path, part_bytes: float, max_parts: int) -> int:
    """One, unless the file is a large BAM with an index."""
    wanted = min(math.ceil(bam.stat().st_size / part_bytes), max_parts)
    with open_source(bam) as source:
        if wanted < 2 or source.kind is not Kind.ALIGNMENTS:
            return 1
        with open_alignments(source) as (file, _):
            if not (file.is_bam and file.has_index()):
                return 1
            return max(min(wanted, np.count_nonzero(_records_per_contig(file))), 1)


def count(bam: str, part: int, parts: int, output: Path, options: list[str]) -> None:
    """Part 1 is the first. One without a UMI gives an empty file."""
    with TemporaryDirectory() as folder:
        lead, bed = Path(folder, "lead.bam"), Path(folder, "contigs.bed")
        with open_source(bam) as source, open_alignments(source) as (file, _):
            records = _records_per_contig(file)
            middles = np.cumsum(records) - records / 2
            contigs = np.flatnonzero((middles * parts // records.sum() == part - 1) & (records > 0))
            names, lengths = file.references, file.lengths
            bed.write_text("".join(f"{names[at]}\t0\t{lengths[at]}\n" for at in contigs))
            _write_lead(source, file, _parsed(options), lead)
        if not len(contigs):
            output.write_bytes(b"")
            return
        view = ["samtools", "view", "--no-PG", "-u", "--region-file", bed, bam]
        cat = ["samtools", "cat", "--no-PG", lead, "-"]
        with (
            subprocess.Popen(view, stdout=PIPE) as reading,
            subprocess.Popen(cat, stdin=reading.stdout, stdout=PIPE) as joining,
        ):
            command = [*TRUMI, "umicount", "-", *_without_quiet(options), "-o", output]
            done = subprocess.run(command, stdin=joining.stdout, stderr=PIPE, text=True, check=False)

    messages = done.stderr.replace("standard input", f"{bam}, part {part}")
    if done.returncode and NO_UMI not in messages:
        sys.exit(messages.strip())
    read = RECORDS.search(messages)
    if reading.returncode or not read or int(read[1].replace(",", "")) != records[contigs].sum() + BATCH_SIZE:
        raise DataError(f"{bam}: it is damaged, or its index is stale; run `samtools index` again")
    if done.returncode:
        output.write_bytes(b"")
        messages = re.sub(r"error: (.*); check .*", r"\1", messages)
    print(f"{messages}trumi: {BATCH_SIZE:,} of the dropped records served detection alone", file=sys.stderr)


def merge(bam: str, tables: list[str], output: str, options: list[str]) -> None:
    if not (filled := [table for table in tables if Path(table).stat().st_size]):
        raise DataError(f"{bam}: no UMI is left in any part; check the tags and options")
    keys = ",".join(_parsed(options)["group_per"])
    sys.exit(subprocess.call([*TRUMI, "umicount", "--group-per", keys, "-o", output, "--", *filled]))


def _records_per_contig(file: AlignmentFile) -> Any:
    return np.array([contig.total for contig in file.get_index_statistics()])


def _parsed(options: list[str]) -> dict[str, Any]:
    return umicount.make_context("umicount", ["-", *options]).params


def _without_quiet(options: list[str]) -> list[str]:
    return [option for option in options if option not in ("-q", "--quiet")]


def _write_lead(source: Source, file: AlignmentFile, params: dict[str, Any], path: Path) -> None:
    """Exactly one batch, so that detection sees no record of the part itself."""
    options = CountOptions(**{name: params[name] for name in ("protocol", "gene_tag", "per_contig")})
    seen, _ = look_ahead(file, batches(file), options)
    # Where the whole file shows no genes, a part must not look further on its own.
    gene_tags(source, file, seen, choose_protocol(source, seen, options), options)
    filler = AlignedSegment(file.header)
    filler.query_name, filler.flag = "filler", UNMAPPED
    with AlignmentFile(str(path), "wb", template=file) as lead:
        for record in [*seen.records, *[filler] * (BATCH_SIZE - len(seen.records))]:
            record.flag |= SECOND_MATE
            lead.write(record)


def main(step: str, bam: str, *arguments: str) -> None:
    if step == "count":
        part, parts, output, *options = arguments
        count(bam, int(part), int(parts), Path(output), options)
    else:
        parts, output, *rest = arguments
        merge(bam, rest[: int(parts)], output, rest[int(parts) :])


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except click.UsageError as error:
        sys.exit(f"trumi: error: {error.format_message()}")
    except (TrumiError, OSError) as error:
        sys.exit(f"trumi: error: {error}")
