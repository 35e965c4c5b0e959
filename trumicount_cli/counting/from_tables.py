"""Molecules from tables that list them, or that count them as `umicount` does."""

import logging
from collections.abc import Iterator

import pandas as pd

from trumicount_cli.counting.options import CountOptions, Ledger
from trumicount_cli.counting.steps import count_reads, regroup
from trumicount_cli.formats.molecules import MoleculeTable
from trumicount_cli.readers.delimited import Delimited
from trumicount_cli.tables import Strands, concat, keys_of
from trumicount_cli.umis.collisions import MERGED, looks_uncorrected, looks_unmerged

log = logging.getLogger(__name__)

SAMPLE_ROWS = 500_000


def molecules(table: Delimited, options: CountOptions, ledger: Ledger) -> Iterator[pd.DataFrame]:
    source, listed = table.source, MoleculeTable(table)
    if options.pairs_strands and listed.strands not in (Strands.NONE, options.strands):
        raise source.error("its strands were counted in the other mode; count the reads again")
    if options.merge_umis == "directional" and not listed.has_umis:
        raise source.error("there is no UMI column to merge on; drop --merge-umis")
    pairing = options.pairs_strands and listed.strands is Strands.NONE
    chunks = listed.chunks(mates=pairing)
    # The UMIs of a gene may be anywhere in the table.
    for chunk in [concat(list(map(_with_plain_umis, chunks)))] if listed.has_umis else chunks:
        ledger.records += (reads := count_reads(chunk))
        options.progress(reads)
        if pairing and not {"umi", "position", "position2"} <= set(chunk.columns):
            raise source.error("strand pairs need the columns umi, pos and end; give the grouped BAM")
        if listed.has_umis and _wants_merging(chunk, listed, options):
            log.info("%s: merging UMIs with the directional method", source.name)
            chunk = regroup(
                chunk, [*keys_of(chunk), *(name for name in ("position", "position2") if name in chunk)]
            )
        elif listed.has_umis and "reads" in chunk and looks_unmerged(chunk):
            chunk[MERGED] = False
        yield chunk


def _with_plain_umis(chunk: pd.DataFrame) -> pd.DataFrame:
    """UMIs are nearly all distinct, so uniting them as categories would cost more than reading them."""
    umis = chunk["umi"].cat
    return chunk.assign(umi=umis.categories.array.take(umis.codes.to_numpy()))


def _wants_merging(table: pd.DataFrame, listed: MoleculeTable, options: CountOptions) -> bool:
    if options.merge_umis != "auto" or listed.is_corrected:
        return options.merge_umis == "directional"
    key = table[keys_of(table)[0]]
    stride = -(-len(table) // SAMPLE_ROWS)
    return looks_uncorrected(table[key.cat.codes.to_numpy() % max(stride, 1) == 0])
