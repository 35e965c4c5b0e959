"""Lines up local counts, position by position."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trumicount_cli.tables import Floats, Ints, sums


@dataclass(frozen=True, kw_only=True)
class Positions:
    """The positions that any library has."""

    gene: Ints
    gene_count: int
    names: "pd.Categorical[str]"
    counts: Floats
    """Libraries by positions."""


def line_up_positions(tables: Sequence[pd.DataFrame], genes: Sequence[Ints], gene_count: int) -> Positions:
    """`genes` numbers the rows of each table."""
    # Whole columns are hashed at once: most names occur once in a table.
    texts = pd.concat([table["position"].astype("str") for table in tables], ignore_index=True)
    codes, names = pd.factorize(texts)
    rows, keys = pd.factorize(codes * gene_count + np.concatenate(genes))
    parts = np.split(rows, np.cumsum([len(table) for table in tables[:-1]]))
    counts = [sums(part, table["count"].to_numpy(float), len(keys)) for part, table in zip(parts, tables, strict=True)]
    return Positions(
        gene=keys % gene_count,
        gene_count=gene_count,
        names=pd.Categorical.from_codes(keys // gene_count, names, validate=False),
        counts=np.array(counts),
    )
