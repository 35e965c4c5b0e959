"""Molecules from the table of `umi_tools group`."""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd

from trumicount_cli.counting.options import CountOptions, Ledger
from trumicount_cli.counting.steps import (
    MAX_TRANSCRIPT_LENGTH,
    count_reads,
    drop_unassigned,
    refuse_fragments,
    regroup,
)
from trumicount_cli.formats.grouped import GroupedTable
from trumicount_cli.readers.delimited import Delimited
from trumicount_cli.tables import Ints
from trumicount_cli.umis.bundles import bundle_keys
from trumicount_cli.umis.pile import Pile, whole_runs

log = logging.getLogger(__name__)

# `--per-gene` writes its genes in order, so a gene called NA is soon followed by another.
MAX_GROUPS_CALLED_NA = 500_000


def molecules(table: Delimited, options: CountOptions, ledger: Ledger) -> Iterator[pd.DataFrame]:
    source = table.source
    grouped = GroupedTable(table, umi_separator=options.umi_sep)
    if options.needs_cells and not grouped.has_cells:
        raise source.error(
            "the read names hold no cell barcode; give the BAM from `umi_tools group --output-bam` if the "
            "cells came from a tag, or name the separator with --umi-sep"
        )
    if options.pairs_strands and not grouped.has_mates:
        raise source.error(
            "strand pairs need both mates' positions; give the BAM from `umi_tools group --output-bam`"
        )

    places = ["contig", "position", *["position2"] * options.pairs_strands]
    if grouped.begins_with_gene and not options.per_contig and not options.pairs_strands:
        places = ["contig"]
    chunks = _counted(grouped.molecules(check_cells=options.needs_cells, places=places), options, ledger)
    has_genes, chunks = _look_for_genes(chunks)
    by_contig = options.per_contig or not has_genes
    log.info("%s: UMI-tools groups, genes from the %s column", source.name, "contig" if by_contig else "gene")
    if by_contig:
        chunks = _with_contigs_as_genes(chunks, table, options, has_genes)
    if has_genes or options.pairs_strands or options.merge_umis == "directional":
        chunks = whole_runs(chunks, "gene", Pile([], []))
    for chunk in chunks:
        chunk = chunk.astype({"gene": "category"})
        chunk = chunk.assign(contig=_stretches(chunk))
        if options.merge_umis == "directional":
            chunk = regroup(chunk, bundle_keys(chunk))
        elif not has_genes and not options.pairs_strands:
            chunk = chunk.drop(columns="umi")  # Grouped by position, where UMIs seldom collide.
        yield chunk if by_contig else drop_unassigned(chunk, ledger)


def _stretches(chunk: pd.DataFrame) -> Ints:
    """Number the runs of one gene and contig. Where they recur, they are from another run of UMI-tools."""
    contigs, genes = chunk["contig"].array, chunk["gene"].cat.codes.to_numpy()
    return np.append(0, np.cumsum((contigs[1:] != contigs[:-1]) | (genes[1:] != genes[:-1])))


def _counted(chunks: Iterator[pd.DataFrame], options: CountOptions, ledger: Ledger) -> Iterator[pd.DataFrame]:
    for chunk in chunks:
        ledger.records += (reads := count_reads(chunk))
        options.progress(reads)
        yield chunk


def _look_for_genes(chunks: Iterator[pd.DataFrame]) -> tuple[bool, Iterator[pd.DataFrame]]:
    """Without `--per-gene`, the gene is NA throughout."""
    held: list[pd.DataFrame] = []
    has_genes = False
    for chunk in chunks:
        held.append(chunk)
        has_genes = bool((chunk["gene"] != "NA").any())
        if has_genes or sum(map(len, held)) > MAX_GROUPS_CALLED_NA or chunk["contig"].nunique() > 100:
            break

    def replay() -> Iterator[pd.DataFrame]:
        while held:
            yield held.pop(0)
        yield from chunks

    return has_genes, replay()


def _with_contigs_as_genes(
    chunks: Iterator[pd.DataFrame], table: Delimited, options: CountOptions, has_genes: bool
) -> Iterator[pd.DataFrame]:
    for number, chunk in enumerate(chunks):
        if not has_genes and (chunk["gene"] != "NA").any():
            raise table.source.error(
                "parts with and without genes are mixed; group every part with --per-gene"
            )
        if not options.per_contig and chunk["position"].max() > MAX_TRANSCRIPT_LENGTH:
            raise table.source.error(
                "the gene column is NA and the contigs are chromosomes; run `umi_tools group` with "
                "--per-gene --gene-tag, give its gene-tagged BAM, or insist with --per-contig"
            )
        chunk = chunk.assign(gene=chunk["contig"])
        if number == 0 and not has_genes and options.merge_umis == "auto":
            refuse_fragments(chunk, table.source)
        yield chunk
