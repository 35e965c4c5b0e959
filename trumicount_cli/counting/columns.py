"""A batch of alignments to columns, as a recipe says."""

from functools import lru_cache
from itertools import cycle
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trumicount_cli.counting.recipe import NAME, Recipe
from trumicount_cli.formats.alignments import (
    MATE_UNMAPPED,
    NOT_PRIMARY,
    PAIRED,
    REVERSE,
    SECOND_MATE,
    UNMAPPED,
    Batch,
)
from trumicount_cli.formats.cigar import Cigars

Columns = dict[str, Any]

XF_CONFIDENT, XF_LOW_SUPPORT, XF_FILTERED_TARGET = 1, 2, 32


def umi_columns(batch: Batch, recipe: Recipe) -> Columns:
    """`contig gene reads`, and what else tells one UMI from another under this recipe."""
    _filter(batch, recipe)
    if recipe.group_tag == "UG":
        columns = _groups(batch, recipe)
    else:
        columns = _strands(batch) if recipe.group_tag == "MI" else {}
        columns |= {"contig": batch.contigs(), "reads": np.ones(len(batch), int)}
    if recipe.weighs_alignments:
        columns["alignments"], columns["reads"] = columns["reads"], 1 - batch.flagged(NOT_PRIMARY)
        batch.dropped["secondary alignment"] += len(batch) - int(columns["reads"].sum())
    if recipe.counts_secondary:
        several = (batch.tag_integers("NH", 1) > 1) | batch.flagged(NOT_PRIMARY)
        columns["read"] = pc.if_else(several, batch.names(), "")
    if recipe.gene_tags:
        columns["gene"] = genes(batch, recipe)
    wanted = {"cell": recipe.cell_from, "umi": recipe.umi_from}
    columns |= _barcodes(
        batch, recipe, {what: at for what, at in wanted.items() if at and what not in columns}
    )
    if recipe.by_position:
        # UMI-tools counts the soft-clipped bases in.
        columns["place"] = 2 * Cigars(batch).five_prime_ends(clips="S") + batch.flagged(REVERSE)
        columns["length"] = batch.integers("template_length") * recipe.paired
    if recipe.mates:
        # The template length leads from this read's first aligned base to its mate's.
        columns["position"] = Cigars(batch).five_prime_ends(clips="")
        length = np.abs(batch.integers("template_length"))
        columns["position2"] = columns["position"] + np.where(batch.flagged(REVERSE), -length, length)
    return columns


def genes(batch: Batch, recipe: Recipe) -> Any:
    first, *fallbacks = recipe.gene_tags
    if recipe.protocol == "dropseq" and first in ("gn", "GE"):
        tags = ("gn", "gs", "gf") if first == "gn" else ("GE", "GS", "XF")
        hits = [batch.tag_texts(tag).to_pylist() for tag in tags]
        return pa.array(list(map(_sense_genes, *hits, batch.flagged(REVERSE).tolist())), pa.string())
    found = batch.tag_texts(first)
    for tag in fallbacks:
        found = pc.if_else(pc.equal(found, ""), batch.tag_texts(tag), found)
    return found


def _filter(batch: Batch, recipe: Recipe) -> None:
    batch.drop(batch.flagged(UNMAPPED), "unmapped")
    if recipe.mapping_quality:
        batch.drop(batch.integers("mapping_quality") < recipe.mapping_quality, "low mapping quality")
    batch.drop(batch.flagged(SECOND_MATE), "second mate")
    if not recipe.counts_secondary and not recipe.merge:
        batch.drop(batch.flagged(NOT_PRIMARY), "secondary alignment")
    if recipe.paired and not recipe.group_tag:
        batch.drop(batch.flagged(MATE_UNMAPPED), "mate unmapped")
    if recipe.mates:
        batch.drop(~batch.flagged(PAIRED) | (batch.integers("template_length") == 0), "no mate position")
    if recipe.verdict_tag:
        bits = batch.tag_integers(recipe.verdict_tag, 0) & (
            XF_CONFIDENT | XF_LOW_SUPPORT | XF_FILTERED_TARGET
        )
        batch.drop(bits != XF_CONFIDENT, "rejected by Cell Ranger")


def _strands(batch: Batch) -> Columns:
    """fgbio numbers each molecule, and marks its two strands /A and /B."""
    labels = batch.tag_texts("MI")
    batch.drop(missing := np.asarray(pc.equal(labels, "")), "not grouped")
    labels = labels.filter(~missing)
    minus = pc.ends_with(labels, "/B")
    marked = pc.or_(minus, pc.ends_with(labels, "/A"))
    return {"pair": pc.if_else(marked, pc.utf8_slice_codeunits(labels, 0, -2), labels), "minus": minus}


def _groups(batch: Batch, recipe: Recipe) -> Columns:
    """Count the reads of each UMI-tools group, and go on with its first read alone."""
    groups = batch.tag_integers("UG", -1)
    batch.drop(groups < 0, "not grouped")
    columns: Columns = {"group": groups[groups >= 0], "contig": batch.contigs()}
    key = columns["contig"] << 40 | columns["group"]
    if recipe.checks_cells and recipe.cell_from:
        columns |= _barcodes(batch, recipe, {"cell": recipe.cell_from})
        cells = columns["cell"].dictionary_encode().indices.to_numpy()
        key = np.unique(key, return_inverse=True)[1] << 32 | cells
    _, first, reads = np.unique(key, return_index=True, return_counts=True)
    batch.keep_only(first)
    return {name: column.take(first) for name, column in columns.items()} | {"reads": reads}


def _barcodes(batch: Batch, recipe: Recipe, places: dict[str, str]) -> Columns:
    names = batch.names() if NAME in places.values() else None
    return {
        what: recipe.names.extract(names, what) if recipe.names and at == NAME else batch.tag_texts(at)
        for what, at in places.items()
    }


@lru_cache(maxsize=1 << 16)
def _sense_genes(names: str, strands: str, functions: str, reverse: bool) -> str:
    """Drop-seq lists every gene that a read touches. Those count that it hits in an exon, on their strand."""
    hits = zip(names.split(","), cycle(strands.split(",")), cycle(functions.split(",")), strict=False)
    antisense = "+" if reverse else "-"
    exonic = {name for name, strand, role in hits if strand != antisense and role in ("CODING", "UTR", "")}
    return ",".join(sorted(exonic))
