"""The steps that tables of UMIs go through, whichever file they came from."""

import numpy as np
import pandas as pd

from trumicount_cli.counting.options import Ledger
from trumicount_cli.source import Source
from trumicount_cli.tables import Mask, number_rows, tally
from trumicount_cli.umis.collisions import MERGED
from trumicount_cli.umis.directional import absorbing_edges, leaders, letters_of
from trumicount_cli.umis.fragments import split_by_position

# The longest transcripts have 350,000 bases.
MAX_TRANSCRIPT_LENGTH = 500_000
NO_GENE = r"^-?$|^Unassigned|^__"
SEVERAL_GENES = r"[,;]|^__ambiguous"


def drop(table: pd.DataFrame, unwanted: Mask, reason: str, ledger: Ledger) -> pd.DataFrame:
    if not unwanted.any():
        return table
    ledger.dropped[reason] += count_reads(table[unwanted])
    return table[~unwanted].reset_index(drop=True)


def count_reads(table: pd.DataFrame) -> int:
    """The reads that a table stands for."""
    reads = sum(table[name].to_numpy() for name in ("reads", "reads.plus", "reads.minus") if name in table)
    return int(np.sum(reads * table["umis"].to_numpy() if "umis" in table else reads))


def matching(column: "pd.Series[str]", pattern: str) -> Mask:
    names = pd.Categorical(column)
    return np.asarray(names.categories.str.contains(pattern)).take(names.codes)


def drop_unassigned(table: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Keep what a gene tagger gave exactly one gene."""
    table = drop(table, matching(table["gene"], SEVERAL_GENES), "several genes", ledger)
    return drop(table, matching(table["gene"], NO_GENE), "no gene", ledger)


def merge_umis(table: pd.DataFrame, bundle_keys: list[str], *, weight: str = "reads") -> pd.DataFrame:
    """Merge erroneous UMIs into their originals. Each UMI has one row in its bundle."""
    counts = table[weight].to_numpy()
    edges = absorbing_edges(number_rows(table, bundle_keys)[0], letters_of(table["umi"]), counts)
    leader = leaders(edges, counts)
    leads = leader == np.arange(len(table))
    reads = np.bincount(leader, table["reads"], len(table)).astype(np.int64)
    return table.assign(reads=reads, **{MERGED: True}).take(np.flatnonzero(leads)).reset_index(drop=True)


def regroup(table: pd.DataFrame, bundle_keys: list[str]) -> pd.DataFrame:
    """Merge UMIs that upstream kept apart, equal ones first."""
    return merge_umis(tally(table, [*bundle_keys, "umi"], ["reads"]), bundle_keys)


def refuse_fragments(table: pd.DataFrame, source: Source) -> None:
    if share := split_by_position(table):
        remedy = (
            "merge over whole genes with --per-contig, or insist with --per-position"
            if "place" in table
            else "run `umi_tools group` with --per-gene, or keep these groups with --merge-umis none"
        )
        raise source.error(
            f"{share:.0%} of the UMIs recur at another position of their gene, so grouping by position has "
            f"split molecules; {remedy}"
        )
