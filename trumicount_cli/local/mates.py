"""Finds the two reads of each fragment, wherever in the file they are.

A *table of reads* is an Arrow table with the columns of `read_columns`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trumicount_cli.alignments.batch import (
    MATE_UNMAPPED,
    NOT_PRIMARY,
    PAIRED,
    SECOND_MATE,
    UNMAPPED,
    Batch,
    Field,
)
from trumicount_cli.alignments.cigar import Cigars
from trumicount_cli.alignments.scan import Columns, Scan
from trumicount_cli.tables import Ints, Mask, number_rows


class Pairs(NamedTuple):
    """The rows of each fragment's two reads. A read that is alone is both."""

    first: Ints
    second: Ints


def read_columns(batch: Batch, scan: Scan, gene_tags: tuple[str, ...]) -> Columns:
    batch.drop(batch.flagged(UNMAPPED), "unmapped")
    batch.drop(batch.flagged(NOT_PRIMARY), "secondary alignment")
    cigars = Cigars(batch)
    start, end = cigars.extents()
    qualities = batch.integers(Field.MAPQ) if scan.mapping_quality else np.zeros(len(batch), int)
    return {
        "name": batch.texts(Field.QNAME) if batch.flagged(PAIRED).any() else pa.repeat("", len(batch)),
        "flag": batch.flags.astype(np.uint16),
        "contig": batch.contigs().astype(np.int32),
        "aligned": batch.starts(),
        "mate_contig": batch.mate_contigs().astype(np.int32),
        "mate_aligned": batch.mate_starts(),
        "start": start,
        "end": end,
        "introns": cigars.introns(),
        "confident": qualities >= scan.mapping_quality,
    } | ({"gene": scan.protocol.genes(batch, gene_tags)} if gene_tags else {})


def has_mapped_mate(flags: Ints) -> Mask:
    return np.asarray(flags & (PAIRED | MATE_UNMAPPED) == PAIRED)


def pair_certain(reads: Any) -> tuple[Pairs, Ints]:
    """The fragments that no later read can change, and the rows that still wait for a mate.

    Mates share a name and point at each other: merged runs may use a name twice.
    """
    expecting = has_mapped_mate(reads["flag"].to_numpy())
    alone = np.flatnonzero(~expecting)
    first, second = _match(reads, expecting & _is_named(reads), ["name", "first", "second"])
    expecting[first] = expecting[second] = False
    return Pairs(np.append(alone, first), np.append(alone, second)), np.flatnonzero(expecting)


def pair_rest(reads: Any) -> Pairs:
    """At the end of the file: by name where pointers are stale, by place where names are lost, or alone."""
    # Sorting by content keeps the order of the file out of any choice between candidates.
    introns = pc.binary_join(reads["introns"].cast(pa.list_(pa.string())), ",")
    content = reads.drop_columns("introns").append_column("introns", introns)
    order = pc.sort_indices(content, [(name, "ascending") for name in content.column_names]).to_numpy()
    content, free, pairs = content.take(order), np.ones(len(reads), bool), []
    for eligible, keys in [(_is_named(content), ["name"]), (True, ["first", "second"])]:
        pairs.append(found := _match(content, free & eligible, keys))
        free[np.concatenate(found)] = False
    firsts, seconds = zip(*pairs, [np.flatnonzero(free)] * 2, strict=True)
    return Pairs(*(order[np.concatenate(rows)].astype(np.int64) for rows in (firsts, seconds)))


def _is_named(reads: Any) -> Mask:
    return np.asarray(pc.not_equal(reads["name"], "*"))


def _match(reads: Any, eligible: Mask, keys: Sequence[str]) -> Pairs:
    """Among reads with equal keys, pair the nth first mate with the nth second one."""
    rows = np.flatnonzero(eligible)
    if not len(rows):
        return Pairs(rows, rows)
    is_second = reads["flag"].to_numpy() & SECOND_MATE != 0
    own, other = (
        reads[f"{whose}contig"].to_numpy().astype(np.int64) << 32 | reads[f"{whose}aligned"].to_numpy()
        for whose in ("", "mate_")
    )
    first, second = np.where(is_second, other, own), np.where(is_second, own, other)
    labels = pa.table({"name": reads["name"], "first": first, "second": second}).select(keys)
    numbers, distinct = number_rows(labels.filter(eligible).to_pandas(use_threads=False), keys)
    sides = 2 * numbers + is_second[rows]
    rows = rows[np.argsort(sides, kind="stable")]
    sizes = np.bincount(sides, minlength=2 * len(distinct))
    pairs = np.minimum(sizes[::2], sizes[1::2])
    starts = np.cumsum(sizes) - sizes
    places = np.arange(pairs.sum()) + np.repeat(starts[::2] - (np.cumsum(pairs) - pairs), pairs)
    return Pairs(rows[places], rows[places + np.repeat(sizes[::2], pairs)])
