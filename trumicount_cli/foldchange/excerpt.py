"""The local table of some genes, at a fraction of the cost of the whole."""

import numpy as np
import pandas as pd

from trumicount_cli.errors import DataError
from trumicount_cli.foldchange.checks import local_table
from trumicount_cli.foldchange.compare import FoldChanges
from trumicount_cli.foldchange.positions import Positions
from trumicount_cli.tables import Mask, sums


def local_excerpt(changes: FoldChanges, wanted: Mask) -> pd.DataFrame:
    """The other genes count as one position each, so that the normalisation stays that of all reads."""
    if (positions := changes.positions) is None:
        raise DataError("the tables have no positions; for --plot-gene, count with `trumi localcount`")
    rows, others = wanted[positions.gene], np.flatnonzero(~wanted)
    totals = np.array([sums(positions.gene, counts, len(wanted))[others] for counts in positions.counts])
    fewer = Positions(
        gene=np.concatenate([positions.gene[rows], others]),
        gene_count=len(wanted),
        names=pd.concat([positions.names[rows], pd.Series("", others, "str")], ignore_index=True),
        counts=np.hstack([positions.counts[:, rows], totals]),
    )
    genes, in_a = pd.Categorical(changes.table["gene"]), len(changes.sides.a.names)
    table = local_table(genes, fewer, in_a, changes.normalizer, changes.options)
    return table[wanted[table["gene"].cat.codes]]
