"""Molecules from any pipeline's alignments."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trumicount_cli.counting.columns import umi_columns
from trumicount_cli.counting.options import CountOptions, Ledger
from trumicount_cli.counting.recipe import Recipe, plan
from trumicount_cli.counting.scan import Job, Scan
from trumicount_cli.counting.steps import drop, drop_unassigned, merge_umis, refuse_fragments
from trumicount_cli.formats.alignments import open_alignments
from trumicount_cli.formats.grouped import SPANS_CELLS
from trumicount_cli.source import Source
from trumicount_cli.tables import run_starts, tally
from trumicount_cli.umis.bundles import bundle_keys
from trumicount_cli.umis.collisions import MERGED
from trumicount_cli.umis.pile import Pile, whole_runs

log = logging.getLogger(__name__)

# STARsolo writes a dash for a missing barcode, and R writes NA.
MISSING = ["", "-", "NA"]
ENOUGH_TO_JUDGE = 1000


def molecules(source: Source, options: CountOptions, ledger: Ledger) -> Iterator[pd.DataFrame]:
    """Whole contigs at a time if the file is sorted, so that memory follows the largest one."""
    with open_alignments(source, threads=options.threads) as (file, feed):
        scan = Scan(source, file, feed, options)
        recipe = plan(source, file, scan.evidence, options)
        log.info("%s: %s", source.name, recipe.describe())
        keys, sums = _umi_keys(recipe), ["reads", *["alignments"] * recipe.weighs_alignments]
        job = Job(partial(umi_columns, recipe=recipe), partial(_tally, keys=keys, sums=sums))
        contigs = pd.Index(file.references, dtype="str")
        tables = scan.tables(job, ledger)
        if scan.is_sorted:
            tables = _checking_order(tables, source, len(contigs))
        tables = whole_runs(tables, "contig" if scan.is_sorted else None, Pile(keys, sums))
        if recipe.group_tag == "UG" and recipe.checks_cells:
            tables = _checking_cells(tables, source)
        tables = (_close(table.reset_index(drop=True), recipe, options, contigs, ledger) for table in tables)
        may_be_split = recipe.group_tag == "UG" or (recipe.by_position and not options.per_position)
        if may_be_split and options.merge_umis == "auto":
            tables = _checking_fragments(tables, source)
        yield from tables


def _tally(reads: Any, keys: list[str], sums: list[str]) -> pd.DataFrame:
    return tally(reads.to_pandas(use_threads=False), keys, sums)


def _umi_keys(recipe: Recipe) -> list[str]:
    if recipe.group_tag == "UG":
        return ["contig", "group", *["cell"] * recipe.checks_cells]
    if recipe.group_tag == "MI":
        return ["contig", "pair", "minus"]
    keys = ["contig", *["gene"] * bool(recipe.gene_tags), *["cell"] * bool(recipe.cell_from), "umi"]
    return keys + ["place", "length"] * recipe.by_position + ["read"] * recipe.counts_secondary


def _close(
    table: pd.DataFrame, recipe: Recipe, options: CountOptions, contigs: pd.Index, ledger: Ledger
) -> pd.DataFrame:
    """Turn the tallies of finished contigs into a row per molecule."""
    if recipe.gene_tags:
        table = drop_unassigned(table.astype({"gene": "category"}), ledger)
    else:
        used, codes = np.unique(table["contig"], return_inverse=True)
        table = table.assign(gene=pd.Categorical.from_codes(codes, contigs[used]))
    if recipe.group_tag == "MI" and not options.pairs_strands:
        table = tally(table, ["contig", "pair"], ["reads"])
    if not recipe.group_tag:
        table = drop(table, table["umi"].isin(MISSING).to_numpy(), "no UMI", ledger)
    if recipe.cell_from and (recipe.checks_cells or not recipe.group_tag):
        table = drop(table, table["cell"].isin(MISSING).to_numpy(), "no cell", ledger)
    if recipe.counts_secondary:
        reads = table["reads"].where(table["read"] == "", 1)
        ledger.dropped["secondary alignment"] += int(table["reads"].sum() - reads.sum())
        table = tally(table.assign(reads=reads), [*bundle_keys(table), "umi"], ["reads"])
    if recipe.merge:
        table = merge_umis(
            table, bundle_keys(table), weight="alignments" if recipe.weighs_alignments else "reads"
        )
        table = table[table["reads"] > 0]
    return table.assign(**{MERGED: False}) if recipe.left_raw else table


def _checking_cells(tables: Iterator[pd.DataFrame], source: Source) -> Iterator[pd.DataFrame]:
    for table in tables:
        if table.duplicated(["contig", "group"]).any():
            raise source.error(SPANS_CELLS)
        yield table


def _checking_fragments(tables: Iterator[pd.DataFrame], source: Source) -> Iterator[pd.DataFrame]:
    for table in tables:
        if len(table) and "umi" in table:
            refuse_fragments(table, source)
        yield table
        if len(table) >= ENOUGH_TO_JUDGE:
            break
    yield from tables


def _checking_order(tables: Iterator[pd.DataFrame], source: Source, contigs: int) -> Iterator[pd.DataFrame]:
    """A contig that comes back after its molecules were counted would have them counted twice."""
    visits, last = np.zeros(contigs, int), -1
    for table in tables:
        sequence = np.append(last, table["contig"])
        entered = sequence[run_starts(sequence)[1:]]
        np.add.at(visits, entered, 1)
        if (visits[entered] > 1).any():
            raise source.error("its header says that it is sorted, but it is not; run `samtools sort`")
        last = sequence[-1]
        yield table
