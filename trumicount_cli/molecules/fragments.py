"""Detects molecules that were split by grouping on position, in protocols that fragment after PCR."""

import numpy as np

from trumicount_cli.molecules.label_space import MAX_BASES
from trumicount_cli.molecules.record import Molecules
from trumicount_cli.source import Source
from trumicount_cli.tables import number_columns

SAMPLE_ROWS = 200_000
# Fewer repeats than this share of the UMIs, or than this number, are no ground to stop a run.
MAX_REPEATED, FEW_REPEATS = 0.1, 20
# The chance is estimated from other genes, and may be too low by this factor.
MARGIN = 1.5


def refuse_fragments(molecules: Molecules, source: Source) -> None:
    if share := _split_by_position(molecules.take(np.arange(min(len(molecules), SAMPLE_ROWS)))):
        remedy = (
            "run `umi_tools group` with --per-gene, or keep these groups with --merge-umis none"
            if molecules.site is None
            else "merge over whole genes with --per-contig, or insist with --per-position"
        )
        raise source.error(
            f"{share:.0%} of the UMIs recur at another position of their gene, so grouping by position has "
            f"split molecules; {remedy}"
        )


def _split_by_position(molecules: Molecules) -> float | None:
    """The share of UMIs that repeat within a gene and cell, if that is far more than chance explains.

    Two random UMIs agree with a chance a, which is measured between genes so that it allows for a skewed
    composition. Of a gene's n molecules, n - (1 - exp(-n a)) / a then repeat an earlier one's UMI.
    """
    umis = molecules.labels()
    labelled = molecules.number(umis).first
    repeated = len(molecules) - len(labelled)
    if repeated < max(MAX_REPEATED * len(molecules), FEW_REPEATS):
        return None

    gene = molecules.number().numbers
    uses = np.bincount(number_columns([umis.take(labelled)]).numbers).astype(float)
    distinct = np.bincount(gene[labelled]).astype(float)
    pairs = distinct.sum() ** 2 - distinct @ distinct
    agreement = max(uses @ (uses - 1) / max(pairs, 1), 4.0 ** -min(len(umis.iloc[0]), MAX_BASES))
    sizes = np.bincount(gene)
    by_chance = np.sum(sizes + np.expm1(-sizes * agreement) / agreement)
    excess = (repeated - MARGIN * by_chance) / len(molecules)
    return repeated / len(molecules) if excess > MAX_REPEATED else None
