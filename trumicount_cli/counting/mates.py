"""Finds the two reads of each fragment, wherever in the file they are.

A *table of reads* is an Arrow table with the columns of `read_columns`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trumicount_cli.counting.columns import Columns, genes
from trumicount_cli.counting.recipe import Recipe
from trumicount_cli.formats.alignments import MATE_UNMAPPED, NOT_PRIMARY, PAIRED, SECOND_MATE, UNMAPPED, Batch
from trumicount_cli.formats.cigar import Cigars
from trumicount_cli.tables import Ints, Mask, number_rows

Pairs = tuple[Ints, Ints]
"""The rows of each fragment's first and second read. A read that is alone is both."""


def read_columns(batch: Batch, recipe: Recipe) -> Columns:
    batch.drop(batch.flagged(UNMAPPED), "unmapped")
    batch.drop(batch.flagged(NOT_PRIMARY), "secondary alignment")
    cigars = Cigars(batch)
    start, end = cigars.extents()
    return {
        "name": batch.names() if batch.flagged(PAIRED).any() else pa.repeat("", len(batch)),
        "flag": batch.flags.astype(np.uint16),
        "contig": batch.contigs().astype(np.int32),
        "aligned": batch.integers("reference_start"),
        "mate_contig": batch.integers("next_reference_id").astype(np.int32),
        "mate_aligned": batch.integers("next_reference_start"),
        "start": start,
        "end": end,
        "introns": cigars.introns(),
        "confident": batch.integers("mapping_quality") >= recipe.mapping_quality,
    } | ({"gene": genes(batch, recipe)} if recipe.gene_tags else {})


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
    return (np.append(alone, first), np.append(alone, second)), np.flatnonzero(expecting)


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
    return order[np.concatenate(firsts)].astype(np.int64), order[np.concatenate(seconds)].astype(np.int64)


def _is_named(reads: Any) -> Mask:
    return np.asarray(pc.not_equal(reads["name"], "*"))


def _match(reads: Any, eligible: Mask, keys: Sequence[str]) -> Pairs:
    """Among reads with equal keys, pair the nth first mate with the nth second one."""
    rows = np.flatnonzero(eligible)
    if not len(rows):
        return rows, rows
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
    return rows[places], rows[places + np.repeat(sizes[::2], pairs)]
