"""Finds the better-ranked UMIs of a bundle that a UMI could be a misreading of."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from trumicount_cli.alignments.hashing import ODD
from trumicount_cli.molecules.witnesses.packing import (
    LOW_WORD,
    WORD,
    Codes,
    lengths_of,
    order_by,
    run_firsts,
    scramble,
)
from trumicount_cli.molecules.witnesses.parents import effective_number, sums_above
from trumicount_cli.tables import Ints, Mask

FINDINGS = ("parents", "above", "one", "two")
"""Of the UMIs that rank above one in its bundle: their effective number, their reads, the reads of those one
substitution away, and the reads of those two away or shifted by a base."""
# The work for a UMI in each join. Random UMIs fill this only where chance has swamped the witness, or past
# 100,000 in a bundle; and those with the most reads, which are compared, make the most errors.
MAX_COMPARED = 32
# Two substitutions leave two of four blocks whole. The blocks interleave, so that no spacer fills one.
BLOCKS = [0x0303030303030303 << shift for shift in (0, 2, 4, 6)]
JOINS = [one | other for one, other in combinations(BLOCKS, 2)]
LOW_BITS = 0x5555555555555555


def examine(bundles: Ints, codes: Codes, reads: Ints, wanted: Mask) -> dict[str, Ints]:
    """The `FINDINGS` for the `wanted` rows. Only UMIs of one length are compared.

    UMIs rank by their reads, then by a hash that is unrelated to the one that samples them.
    """
    found = np.zeros((len(FINDINGS), np.count_nonzero(wanted)), np.int64)
    matters = (np.bincount(bundles) > 1) & (np.bincount(bundles, wanted) > 0)
    rows = np.flatnonzero(matters[bundles] & (codes > 0))
    if len(rows):
        groups, own = bundles[rows], codes[rows]
        shortest, longest = lengths_of(np.array([own.min(), own.max()]))
        if shortest != longest:
            groups = np.unique(groups * (longest + 1) + lengths_of(own), return_inverse=True)[1]
        order = _ranking(groups, reads[rows], scramble(~own))
        rows, firsts = rows[order], run_firsts(groups[order])
        ranked, asked = reads[rows], wanted[rows]
        at = np.flatnonzero(asked)
        above, squares = (sums_above(values, firsts)[at] for values in (ranked, ranked**2))
        one, two = _neighbours_reads(own[order], ranked, firsts, asked)
        places = np.cumsum(wanted)[rows[at]] - 1
        found[:, places] = effective_number(above, squares), above, one[at], two[at]
    return dict(zip(FINDINGS, found, strict=True))


def _ranking(groups: Ints, reads: Ints, ties: Codes) -> Ints:
    """The order by group, falling reads and `ties`, whose upper half nearly always suffices."""
    fewer, span = reads.max() - reads, int(reads.max())
    # Each column takes a sort.
    first = [groups * span + fewer] if (int(groups.max()) + 1) * span <= LOW_WORD else [groups, fewer]
    order = order_by(*first, ties >> WORD)
    ranked = ties[order]
    if ((ranked[1:] ^ ranked[:-1]) - np.uint64(1) < LOW_WORD).any():
        return order_by(*first, ties >> WORD, ties & LOW_WORD)
    return order


def _neighbours_reads(codes: Codes, reads: Ints, firsts: Ints, wanted: Mask) -> tuple[Ints, Ints]:
    """`one` and `two`. The rows are in the order of their ranks; `firsts` has the best of each's bundle."""
    one, two = np.zeros((2, len(codes)), np.int64)
    tags = np.arange(len(codes), dtype=np.uint64) << 1 | wanted
    for number, join in enumerate(JOINS):
        for child, parent in _pairs(codes & join, tags, firsts):
            unlike = codes[child] ^ codes[parent]
            close = np.flatnonzero(_substitutions(unlike) <= 2)
            # A pair counts in the first join that finds it.
            close = close[(unlike[close, None] & np.array(JOINS, np.uint64)).argmin(axis=1) == number]
            for distance, total in enumerate((one, two), 1):
                pairs = close[_substitutions(unlike[close]) == distance]
                total[child[pairs]] += reads[parent[pairs]]

    # Without its last base, and without its first.
    heads = codes >> 2
    top = np.uint64(1) << (2 * lengths_of(heads)).astype(np.uint64)
    tails = codes & top - 1 | top
    for child, parent in _pairs(np.concatenate([heads, tails]), np.tile(tags, 2), firsts):
        shifted = (heads[child] == tails[parent]) | (tails[child] == heads[parent])
        shifted &= _substitutions(codes[child] ^ codes[parent]) > 2
        np.add.at(two, child[shifted], reads[parent[shifted]])
    return one, two


def _substitutions(unlike: Codes) -> Ints:
    """Between two codes, given their exclusive or."""
    return np.asarray(np.bitwise_count((unlike | unlike >> 1) & LOW_BITS))


def _pairs(keys: Codes, tags: Codes, firsts: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Wanted rows, each with a better-ranked row of its bundle whose key has the same hash.

    A tag is a row's number, then a bit for whether it is wanted. Sorted by key and tag, the rows of a bundle
    that share a key are adjacent, and the best comes first. `keys` is overwritten.
    """
    keys *= ODD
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
