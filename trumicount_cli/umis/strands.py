"""Finds the two strands of each molecule."""

import numpy as np
import pandas as pd

from trumicount_cli.errors import DataError
from trumicount_cli.tables import Strands, concat, keys_of, number_rows
from trumicount_cli.umis.bundles import gene_keys


def mirror_pairs(molecules: pd.DataFrame, separator: str) -> pd.DataFrame:
    """Add `pair` and `minus`. Partners have their two positions and their two barcode halves swapped."""
    umis = molecules["umi"].astype(str)
    if not separator:
        if (joined := umis.str.contains("[^A-Za-z]")).any():
            raise DataError(f"the UMI {umis[joined].iloc[0]} has a separator; name it with --umipair-sep")
        lengths = umis.str.len()
        halves = [
            (umis[lengths == n].str[: n // 2], umis[lengths == n].str[n // 2 :]) for n in lengths.unique()
        ]
        left, right = (pd.concat([half[side] for half in halves]).reindex(umis.index) for side in (0, 1))
    elif (lacking := ~umis.str.contains(separator, regex=False)).any():
        raise DataError(
            f"the UMI {umis[lacking].iloc[0]} has no '{separator}' between its halves; "
            "name the separator with --umipair-sep ('' for none)"
        )
    else:
        parts = umis.str.partition(separator)
        left, right = parts[0], parts[2]

    start, end = molecules["position"], molecules["position2"]
    minus = (start > end) | ((start == end) & (left > right))
    as_plus = molecules[gene_keys(molecules)].assign(
        start=np.minimum(start, end),
        end=np.maximum(start, end),
        left=left.where(~minus, right),
        right=right.where(~minus, left),
    )
    return molecules.assign(pair=number_rows(as_plus, list(as_plus.columns))[0], minus=minus)


def count_pairs(strands: pd.DataFrame, mode: Strands) -> pd.DataFrame:
    """The keys and the mode's count columns, for the molecules of which both strands were seen."""
    pair, first = number_rows(strands, [*gene_keys(strands), "pair"])
    is_minus, reads = strands["minus"].to_numpy(bool), strands["reads"].to_numpy()
    plus, minus = (np.bincount(pair, reads * side).astype(np.int64) for side in (~is_minus, is_minus))
    both = (plus > 0) & (minus > 0)
    keys = strands[keys_of(strands)].take(first[both]).reset_index(drop=True)
    orders = [(plus, minus)] if mode is Strands.COMBINE else [(plus, minus), (minus, plus)]
    return concat(
        [keys.assign(**{n: c[both] for n, c in zip(mode.value, order, strict=True)}) for order in orders]
    )
