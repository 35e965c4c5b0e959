"""Alignments without UMIs to local counts: the fragments at each position of each gene."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from trumicount_cli.counting.library import Counted
from trumicount_cli.counting.mates import pair_certain, pair_rest, read_columns
from trumicount_cli.counting.options import CountOptions, Ledger
from trumicount_cli.counting.position_sums import add_up
from trumicount_cli.counting.positions import count_fragments
from trumicount_cli.counting.recipe import Recipe, choose_protocol, gene_tags, least_quality
from trumicount_cli.counting.scan import Job, Scan
from trumicount_cli.errors import OptionError
from trumicount_cli.formats.alignments import open_alignments
from trumicount_cli.source import Kind, PathLike, open_source

log = logging.getLogger(__name__)

MIN_WAITING_READS = 1 << 16
MIN_ROWS_TO_MERGE = 1 << 22
MIN_FRAGMENTS_TO_JUDGE = 100
MIN_SHARE_OF_COPIES = 0.001
REMOVES_DUPLICATES = re.compile(
    r"remove_duplicates[= ]true|samtools rmdup|umi_tools dedup|markdup\b[^\t\n]* (-r|--remove-duplicates)\s"
)


class Part(NamedTuple):
    counts: Any
    dropped: Counter[str]
    waiting: Any
    """The reads whose mates are elsewhere."""


def count_local(path: PathLike, options: CountOptions | None = None) -> Counted:
    """Count the fragments at each position of each gene: `gene position count`."""
    options, ledger = options or CountOptions(), Ledger()
    if options.part != (1, 1):
        raise OptionError("local counts cannot be made in parts, since mates may lie on two contigs")
    with open_source(path) as source:
        if not source.start:
            raise source.error("the file is empty; check the step that wrote it")
        if source.kind is not Kind.ALIGNMENTS:
            raise source.error("this is not BAM, CRAM or SAM with a header (`samtools view -h` keeps it)")
        with open_alignments(source, threads=options.threads) as (file, feed):
            scan = Scan(source, file, feed, options)
            protocol = choose_protocol(source, scan.evidence, options)
            recipe = Recipe(
                protocol=protocol.name,
                gene_tags=gene_tags(source, file, scan.evidence, protocol, options),
                mapping_quality=least_quality(protocol, options),
            )
            log.info("%s: genes from %s", source.name, " or ".join(recipe.gene_tags) or "contigs")
            contigs = pa.array(file.references, pa.string())
            job = Job(partial(read_columns, recipe=recipe), partial(_count_certain, contigs=contigs))
            tables = _with_distant_mates(scan.tables(job, ledger), contigs, ledger)
            parts = _gather(tables, scan.is_sorted, options.threads)
    if not parts:
        raise source.error(f"no fragment is left of {ledger.describe()}; check the tags and options")

    table = pa.concat_tables(parts).to_pandas(use_threads=False)
    fragments = int(table["count"].sum())
    log.info("%s fragments at %s positions from %s", f"{fragments:,}", f"{len(table):,}", ledger.describe())
    if sign := _sign_of_deduplication(scan.evidence.provenance, fragments, len(table)):
        log.warning(
            "%s: %s; local counts need the duplicates, so count the file that has them", source.name, sign
        )
    return Counted(table, ledger.summary() | {"positions": len(table)})


def _count_certain(reads: Any, contigs: Any) -> Part:
    pairs, waiting = pair_certain(reads)
    return Part(*count_fragments(reads, pairs, contigs), reads.take(waiting))


def _with_distant_mates(parts: Iterable[Part], contigs: Any, ledger: Ledger) -> Iterator[Any]:
    """Each part's counts, and those of the fragments whose reads lie in different parts."""

    def booked(counts: Any, dropped: Counter[str]) -> Any:
        ledger.dropped += dropped
        return counts

    def reunite() -> Any:
        part = _count_certain(pa.concat_tables(waiting).combine_chunks(), contigs)
        waiting[:] = [part.waiting]
        return booked(part.counts, part.dropped)

    waiting: list[Any] = []
    limit = MIN_WAITING_READS
    for part in parts:
        yield booked(part.counts, part.dropped)
        waiting.append(part.waiting)
        # Trying again only when they have doubled costs linear time, even if mates never come.
        if sum(map(len, waiting)) > limit:
            yield reunite()
            limit = max(MIN_WAITING_READS, 2 * len(waiting[0]))
    yield reunite()
    yield booked(*count_fragments(waiting[0], pair_rest(waiting[0]), contigs))


def _gather(tables: Iterable[Any], is_sorted: bool, threads: int) -> list[Any]:
    """In an unsorted file a position recurs from table to table, so they are added up as they come."""
    held, limit = [], np.inf if is_sorted else MIN_ROWS_TO_MERGE
    for table in filter(len, tables):
        held.append(table)
        if sum(map(len, held)) > limit:
            held = add_up(held, threads)
            limit = max(MIN_ROWS_TO_MERGE, 2 * sum(map(len, held)))
    return add_up(held, threads) if held else []


def _sign_of_deduplication(provenance: str, fragments: int, positions: int) -> str | None:
    if REMOVES_DUPLICATES.search(provenance + "\n"):
        return "its header says that it was deduplicated"
    if fragments >= MIN_FRAGMENTS_TO_JUDGE and fragments - positions < MIN_SHARE_OF_COPIES * fragments:
        return "hardly any position has two fragments, so unless it is very shallow it was deduplicated"
    return None
