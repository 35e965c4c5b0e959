"""A batch of alignments to the columns that tell one molecule's reads from another's."""

import numpy as np
import pyarrow.compute as pc

from trumicount_cli.alignments.batch import (
    MATE_UNMAPPED,
    NOT_PRIMARY,
    PAIRED,
    REVERSE,
    SECOND_MATE,
    UNMAPPED,
    Batch,
    Field,
)
from trumicount_cli.alignments.cigar import Cigars
from trumicount_cli.alignments.protocols.base import Grouping
from trumicount_cli.alignments.scan import Columns
from trumicount_cli.molecules.sources.recipe import NAME, Recipe
from trumicount_cli.tables import number_columns


def tally_keys(recipe: Recipe) -> list[str]:
    """The columns in which the reads of one molecule agree, before any merge."""
    if recipe.grouping:
        return ["contig", "group", *["minus"] * recipe.strands_are_marked, *["cell"] * recipe.checks_cells]
    keys = ["contig", *["gene"] * bool(recipe.gene_tags), *["cell"] * bool(recipe.cell_from), "umi"]
    return keys + ["place", "length"] * recipe.by_position + ["read"] * recipe.protocol.counts_secondary


def tally_sums(recipe: Recipe) -> list[str]:
    return ["reads", *["alignments"] * recipe.weighs_alignments]


def umi_columns(batch: Batch, recipe: Recipe) -> Columns:
    """The keys and the sums of the tally, and what else is known of each row's molecule."""
    _filter(batch, recipe)
    if recipe.grouping:
        columns = _groups(batch, recipe.grouping, recipe)
    else:
        columns = {"contig": batch.contigs(), "reads": np.ones(len(batch), int)}
    if recipe.weighs_alignments:
        columns["alignments"], columns["reads"] = columns["reads"], 1 - batch.flagged(NOT_PRIMARY)
        batch.dropped["secondary alignment"] += len(batch) - int(columns["reads"].sum())
    if recipe.protocol.counts_secondary:
        several = (batch.tag_integers("NH", 1) > 1) | batch.flagged(NOT_PRIMARY)
        columns["read"] = pc.if_else(several, batch.texts(Field.QNAME), "")
    if recipe.gene_tags:
        columns["gene"] = recipe.protocol.genes(batch, recipe.gene_tags)
    wanted = {"cell": recipe.cell_from, "umi": recipe.umi_from}
    columns |= _barcodes(
        batch, recipe, {what: at for what, at in wanted.items() if at and what not in columns}
    )
    if recipe.by_position:
        # UMI-tools counts the soft-clipped bases in.
        columns["place"] = 2 * Cigars(batch).five_prime_ends(clips="S") + batch.flagged(REVERSE)
        columns["length"] = batch.integers(Field.TLEN) * recipe.paired
    if recipe.needs_mates:
        # The template length leads from this read's first aligned base to its mate's.
        columns["start"] = Cigars(batch).five_prime_ends(clips="")
        length = np.abs(batch.integers(Field.TLEN))
        columns["end"] = columns["start"] + np.where(batch.flagged(REVERSE), -length, length)
    return columns


def _filter(batch: Batch, recipe: Recipe) -> None:
    batch.drop(batch.flagged(UNMAPPED), "unmapped")
    if recipe.mapping_quality:
        batch.drop(batch.integers(Field.MAPQ) < recipe.mapping_quality, "low mapping quality")
    batch.drop(batch.flagged(SECOND_MATE), "second mate")
    if not recipe.protocol.counts_secondary and not recipe.merge:
        batch.drop(batch.flagged(NOT_PRIMARY), "secondary alignment")
    if recipe.paired and not recipe.grouping:
        batch.drop(batch.flagged(MATE_UNMAPPED), "mate unmapped")
    if recipe.needs_mates:
        batch.drop(~batch.flagged(PAIRED) | (batch.integers(Field.TLEN) == 0), "no mate position")
    recipe.protocol.reject(batch)


def _groups(batch: Batch, grouping: Grouping, recipe: Recipe) -> Columns:
    """Count the reads of each group, and go on with its first read alone."""
    groups = grouping.groups(batch)
    columns: Columns = {"contig": batch.contigs(), "group": groups.label}
    if groups.minus is not None:
        columns["minus"] = groups.minus
    if recipe.checks_cells and recipe.cell_from:
        columns |= _barcodes(batch, recipe, {"cell": recipe.cell_from})
    numbers, first = number_columns(list(columns.values()))
    batch.keep_only(first)
    return {name: column.take(first) for name, column in columns.items()} | {"reads": np.bincount(numbers)}


def _barcodes(batch: Batch, recipe: Recipe, places: dict[str, str]) -> Columns:
    names = batch.texts(Field.QNAME) if NAME in places.values() else None
    return {
        what: recipe.names.extract(names, what) if at == NAME else batch.tag_texts(at)
        for what, at in places.items()
    }
