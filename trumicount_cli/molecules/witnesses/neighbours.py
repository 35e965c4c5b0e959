"""Finds the better-ranked UMIs of a bundle that a UMI could be a misreading of."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from trumicount_cli.molecules.witnesses.packing import (
    LOW_WORD,
    WORD,
    Codes,
    lengths_of,
    order_by,
    run_firsts,
    scramble,
)
from trumicount_cli.tables import Ints, Mask

NONE, ONE_AWAY, FURTHER = 0, 1, 2
"""The flags of a UMI's neighbours. `FURTHER` is two substitutions away, or shifted by a base."""
# The work for a UMI in each join. Random UMIs fill this only where chance has swamped the witness, or past
# 100,000 in a bundle; and those with the most reads, which are compared, make the most errors.
MAX_COMPARED = 32
# Two substitutions leave two of four blocks whole. The blocks interleave, so that no spacer fills one.
BLOCKS = [0x0303030303030303 << shift for shift in (0, 2, 4, 6)]
LOW_BITS = 0x5555555555555555


def examine(bundles: Ints, codes: Codes, reads: Ints, wanted: Mask) -> tuple[Ints, Ints]:
    """For the `wanted` rows: how many UMIs of their bundle and length rank above, and the flags of those.

    UMIs rank by their reads, then by a hash that is unrelated to the one that samples them.
    """
    rank, flags = np.zeros(len(codes), np.int64), np.zeros(len(codes), np.uint8)
    matters = (np.bincount(bundles) > 1) & (np.bincount(bundles, wanted) > 0)
    rows = np.flatnonzero(matters[bundles] & (codes > 0))
    if len(rows):
        groups, own = bundles[rows], codes[rows]
        shortest, longest = lengths_of(np.array([own.min(), own.max()]))
        if shortest != longest:
            groups = np.unique(groups * (longest + 1) + lengths_of(own), return_inverse=True)[1]
        ties = scramble(~own)
        order = order_by(groups, reads.max() - reads[rows], ties >> WORD)
        order = _with_ties_broken(order, ties, groups, reads[rows])
        rows, firsts = rows[order], run_firsts(groups[order])
        rank[rows] = np.arange(len(rows)) - firsts
        flags[rows] = _flags(own[order], firsts, wanted[rows])
    return rank[wanted], flags[wanted]


def _with_ties_broken(order: Ints, ties: Codes, groups: Ints, reads: Ints) -> Ints:
    """The order by the whole hash, in the rare case that its upper half has left two UMIs tied."""
    ranked = ties[order]
    if ((ranked[1:] ^ ranked[:-1]) - np.uint64(1) < LOW_WORD).any():
        return order_by(groups, reads.max() - reads, ties >> WORD, ties & LOW_WORD)
    return order


def _flags(codes: Codes, firsts: Ints, wanted: Mask) -> Ints:
    """The rows are in the order of their ranks, and `firsts` has the best row of each one's bundle."""
    flags = np.zeros(len(codes), np.uint8)
    tags = np.arange(len(codes), dtype=np.uint64) << 1 | wanted
    for one, other in combinations(BLOCKS, 2):
        for child, parent in _pairs(codes & (one | other), tags, firsts):
            unlike = codes[child] ^ codes[parent]
            distance = np.bitwise_count((unlike | unlike >> 1) & LOW_BITS)
            flags[child[distance == 1]] |= ONE_AWAY
            flags[child[distance == 2]] |= FURTHER

    # Without its last base, and without its first.
    heads = codes >> 2
    top = np.uint64(1) << (2 * lengths_of(heads)).astype(np.uint64)
    tails = codes & top - 1 | top
    for child, parent in _pairs(np.concatenate([heads, tails]), np.tile(tags, 2), firsts):
        shifted = (heads[child] == tails[parent]) | (tails[child] == heads[parent])
        flags[child[shifted & (codes[child] != codes[parent])]] |= FURTHER
    return flags


def _pairs(keys: Codes, tags: Codes, firsts: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Wanted rows, each with a better-ranked row of its bundle whose key has the same hash.

    A tag is a row's number, then a bit for whether it is wanted. Sorted by key and tag, the rows of a bundle
    that share a key are adjacent, and the best comes first. `keys` is overwritten.
    """
    keys *= np.uint64(0x9E3779B97F4A7C15)
    keys >>= np.uint64(1)
    keys &= ~np.uint64(LOW_WORD)
    keys |= tags
    keys.sort()
    entries = keys.view(np.int64)
    at = np.flatnonzero((entries[1:].astype(np.uint8) & 1).view(bool))
    own = entries[at + 1]
    child = (own & LOW_WORD) >> 1
    floor = own & ~LOW_WORD | firsts[child] << 1
    for compared in range(MAX_COMPARED):
        going = np.flatnonzero((entries[at] >= floor) & (at >= 0))
        if not len(going):
            return
        at, child, floor = at[going], child[going], floor[going]
        if not compared:
            crowded = (at >= MAX_COMPARED) & (entries[np.maximum(at - MAX_COMPARED, 0)] >= floor)
            at[crowded] = np.searchsorted(entries, floor[crowded]) + MAX_COMPARED - 1
        yield child, (entries[at] & LOW_WORD) >> 1
        at -= 1
