"""Short UMIs: how many molecules hide behind another's label, and whether labels were merged at all.

A bundle is the UMIs of one gene in one cell, or of one position there. Its estimate rests on that bundle
alone, so that it does not depend on how a library is cut into parts.
"""

import numpy as np
import pandas as pd

from trumicount_cli.errors import DataError
from trumicount_cli.tables import Floats, Ints, Mask, keys_of, number_rows, sums
from trumicount_cli.umis.directional import absorbing_edges, letters_of

# Collisions are reported where they hide at least this share of a count, and at least one molecule.
MIN_BIAS = 0.02
# Past these, a count hardly grows with the molecules: without a merge, and with one.
MAX_OCCUPANCY, MAX_CROWDING = 0.98, 1.3
# Most pipelines merge.
MERGED_ODDS = 4
MERGED = "merged"
"""A column that marks molecules as known to come from a directional merge."""
# A molecule's reads are roughly negative binomial, with this shape and a mean among these depths.
SHAPE = 3.0
DEPTHS = np.geomspace(0.3, 1e4, 200)


def hidden_molecules(molecules: pd.DataFrame) -> Floats:
    """For each UMI, the further molecules that it is expected to stand for; 0 where that is negligible."""
    hidden, bases = np.zeros(len(molecules)), _bases(molecules["umi"])
    if not bases or not _may_matter(np.array(len(molecules)), bases):
        return hidden
    keys = [*keys_of(molecules), *["place", "length"] * ("place" in molecules)]
    bundle = number_rows(molecules, keys)[0]
    rows = np.flatnonzero(_may_matter(np.bincount(bundle), bases)[bundle])
    # A UMI that is there twice shows that the gene was grouped in smaller bundles, which we cannot see.
    repeats = molecules.take(rows).duplicated([*keys, "umi"]).to_numpy()
    rows = rows[~np.isin(bundle[rows], bundle[rows[repeats]])]
    if len(rows):
        bundle = pd.factorize(bundle[rows])[0]
        share = _hidden_share(molecules.take(rows), bundle, bases)
        hidden[rows] = (share * _matters(share, np.bincount(bundle)))[bundle]
    return hidden


def looks_uncorrected(molecules: pd.DataFrame) -> bool:
    """Whether single reads have a UMI one base away in their gene and cell more often than by chance."""
    bundle, reads = number_rows(molecules, keys_of(molecules))[0], molecules["reads"].to_numpy()
    children = absorbing_edges(bundle, letters_of(molecules["umi"]), reads)[1]
    found = np.count_nonzero(reads[np.unique(children)] == 1)
    bases = _bases(molecules["umi"])
    by_chance = np.sum(-np.expm1(-(np.bincount(bundle)[bundle[reads == 1]] - 1) * 3 * bases / 4.0**bases))
    return bool(found > 1.1 * by_chance + 4 * np.sqrt(by_chance) + 2)


def _bases(umis: "pd.Series[str]") -> int:
    """The usual number of random bases in a UMI."""
    sample = umis.iloc[:: max(len(umis) // 9, 1)].tolist()
    return min(int(np.median([sum(map(umi.count, "ACGTN")) for umi in sample] or [0])), 64)


def _matters(share: Floats, used: Ints) -> Mask:
    return np.asarray((share >= MIN_BIAS) & (share * used >= 1))


def _may_matter(used: Ints, bases: int) -> Mask:
    return _matters(used * (1 + 3 * bases) / 4.0**bases, used)


def _hidden_share(molecules: pd.DataFrame, bundle: Ints, bases: int) -> Floats:
    """For each bundle, the hidden molecules per UMI."""
    reads, labels = molecules["reads"].to_numpy(), 4.0**bases
    used, singles, total = np.bincount(bundle), sums(bundle, reads == 1), sums(bundle, reads)
    solid, solid_pairs = used - singles, _absorbing_pairs(bundle, reads)

    def neighbours(singles: Floats) -> Floats:
        """The pairs in which one UMI would absorb the other, had the labels been left as drawn."""
        pairs = solid_pairs + singles * solid + singles * np.maximum(singles - 1, 0) / 2
        return np.asarray(pairs * 3 * bases / labels)

    # Single reads beyond what the depth explains are phantoms, which hide no molecule.
    true_singles = np.minimum(singles, used * _single_share(total / used))
    true = solid + true_singles
    crowding = true / labels + 2 * neighbours(true_singles) / true

    parents, children = absorbing_edges(bundle, letters_of(molecules["umi"]), reads)
    edges = sums(bundle[parents], np.where(reads[parents] == reads[children], 0.5, 1), len(used))
    merged = _chance_merged(edges, neighbours(singles), crowding)
    # Far past saturation a merge leaves no trace, so what is known of it must count too.
    crowded = ((merged > 0.99) | (MERGED in molecules)) & (crowding > MAX_CROWDING)
    _refuse_saturated(molecules, bundle, bases, used > MAX_OCCUPANCY * labels, crowded)

    # n molecules use M (1 - exp(-n / M)) of M labels. After a merge a UMI also takes up the labels that it
    # would absorb; the first term follows from that, and the second is fitted to simulations.
    crowding = np.minimum(crowding, MAX_CROWDING)
    per_umi = merged * np.exp(crowding / 2 + 0.4 * crowding**2)
    per_umi -= (1 - merged) * np.log1p(-true / labels) * labels / true
    # A shared UMI has the reads of all its molecules, so `fit` will see too great a depth and too little loss.
    return np.asarray(per_umi * _detection(total / true) / _detection(total / true / per_umi) - 1)


def _absorbing_pairs(bundle: Ints, reads: Ints) -> Floats:
    """For each bundle, the pairs in which one UMI has the reads to absorb another that has several."""
    span = 2 * int(reads.max())
    ranked = np.sort(bundle * span + reads)
    ends = np.cumsum(np.bincount(bundle))[bundle]
    return sums(bundle, (ends - np.searchsorted(ranked, bundle * span + 2 * reads - 1)) * (reads > 1))


def _chance_merged(edges: Floats, by_chance: Floats, crowding: Floats) -> Floats:
    """A merge leaves few UMIs that could absorb a neighbour: those that gained the reads for it by merging."""
    left = np.minimum(0.03 + 0.3 * crowding, 0.75)
    log_odds = np.log(MERGED_ODDS) + edges * np.log(left) + by_chance * (1 - left)
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def _detection(reads_per_umi: Floats) -> Floats:
    """The share of molecules that have a read, if those have this many on average."""
    detected = 1 - (1 + DEPTHS / SHAPE) ** -SHAPE
    return np.interp(reads_per_umi, DEPTHS / detected, detected)


def _single_share(reads_per_umi: Floats) -> Floats:
    detected = _detection(reads_per_umi)
    return np.asarray(reads_per_umi * (1 - detected) ** (1 + 1 / SHAPE))


def _refuse_saturated(molecules: pd.DataFrame, bundle: Ints, bases: int, full: Mask, crowded: Mask) -> None:
    for number in np.flatnonzero(full | crowded)[:1]:
        umis = molecules[bundle == number]
        where = " in ".join(f"{key} {umis[key].iloc[0]}" for key in reversed(keys_of(umis)))
        cause, remedy = (
            (f"it uses {len(umis):,} of the {4**bases:,} labels", "")
            if full[number]
            else ("merging has joined most of its molecules", "count the raw UMIs with --merge-umis none, ")
        )
        raise DataError(
            f"{where} saturates the {bases}-base UMIs: {cause}, so no count can be estimated; "
            f"{remedy}group by position (--per-position) if copies share theirs, or leave out its reads"
        )
