"""Adds up Arrow tables of `gene position count` into one that is sorted and has each position once.

Positions are nearly all distinct, so hashing them as `tables.tally` does would cost as much again as the
sort. The work is done on a share of the genes at a time, so that no second copy of everything is held.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trumicount_cli.tables import run_starts

ROWS_PER_SHARE = 1 << 17


def add_up(tables: list[Any], threads: int) -> list[Any]:
    """The parts of the summed table, in order. `tables` is emptied on the way, and must have a row."""
    dictionaries = [table["gene"].chunk(0).dictionary for table in tables]
    names = pc.unique(pa.chunked_array(dictionaries)).sort()
    ranks = pc.index_in(pa.concat_arrays(dictionaries), names).to_numpy()
    ranks = np.split(ranks, np.cumsum(list(map(len, dictionaries))))
    sizes = np.zeros(len(names), np.int64)
    for rank, table in zip(ranks, tables, strict=False):
        sizes[rank] += np.bincount(table["gene"].chunk(0).indices, minlength=len(rank))
    share_of = (np.cumsum(sizes) - sizes) // ROWS_PER_SHARE

    shares: dict[int, list[Any]] = {}
    while tables:
        table = tables.pop()
        genes = ranks[len(tables)][table["gene"].chunk(0).indices.to_numpy()]
        table = table.set_column(0, "gene", pa.array(genes))
        order = np.argsort(share_of[genes], kind="stable")
        for rows in np.split(order, run_starts(share_of[genes[order]])[1:]):
            shares.setdefault(int(share_of[genes[rows[0]]]), []).append(table.take(rows))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda share: _summed(shares.pop(share)[::-1], names), sorted(shares)))


def _summed(parts: list[Any], names: Any) -> Any:
    table = (
        pa.concat_tables(parts).combine_chunks().sort_by([("gene", "ascending"), ("position", "ascending")])
    )
    genes, positions = table["gene"].to_numpy(), table["position"].combine_chunks()
    differs = (genes[1:] != genes[:-1]) | np.asarray(pc.not_equal(positions[1:], positions[:-1]))
    starts = np.flatnonzero(np.append(True, differs))
    gene = pa.DictionaryArray.from_arrays(genes[starts] - genes[0], names[genes[0] : genes[-1] + 1])
    counts = np.add.reduceat(table["count"].to_numpy(), starts)
    return pa.table({"gene": gene, "position": positions.take(starts), "count": counts})
