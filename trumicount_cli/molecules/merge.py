"""Undoes errors in UMIs, and tells whether that has been done."""

from dataclasses import replace

import numpy as np

from trumicount_cli.molecules.directional import absorbing_edges, leaders, letters_of
from trumicount_cli.molecules.label_space import bases_per_bundle
from trumicount_cli.molecules.record import Molecules
from trumicount_cli.tables import Ints

# Neighbours must exceed chance by this factor, since a skewed composition makes a few more, and then by
# this many standard deviations.
SKEW, DEVIATIONS = 1.1, 4


def merge_umis(molecules: Molecules, weights: Ints | None = None) -> Molecules:
    """Merge erroneous UMIs into their originals, by their reads or other `weights`.

    Each UMI must have one entry in its bundle.
    """
    weights = molecules.reads if weights is None else weights
    edges = absorbing_edges(molecules.bundles(), letters_of(molecules.labels()), weights)
    return replace(molecules.joined(leaders(edges, weights)), merged=True)


def regroup(molecules: Molecules) -> Molecules:
    """Merge UMIs that upstream kept apart, equal ones first."""
    equal = molecules.number(molecules.region, molecules.site, molecules.labels())
    return merge_umis(molecules.joined(equal.first[equal.numbers]))


def looks_uncorrected(molecules: Molecules) -> bool:
    """Whether UMIs with one read have a neighbour in their bundle more often than by chance.

    Among n random UMIs of L bases, one has a neighbour with a chance of 1 - exp(-(n - 1) 3 L / 4^L).
    """
    bundle, reads = molecules.bundles(), molecules.reads
    children = absorbing_edges(bundle, letters_of(molecules.labels()), reads).child
    found = np.count_nonzero(reads[np.unique(children)] == 1)
    bases = bases_per_bundle(molecules.labels(), bundle)
    by_chance = np.sum(-np.expm1(-(np.bincount(bundle) - 1) * 3 * bases / 4.0**bases)[bundle[reads == 1]])
    return bool(found > SKEW * by_chance + DEVIATIONS * np.sqrt(by_chance) + 2)
