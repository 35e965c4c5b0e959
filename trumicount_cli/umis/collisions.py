"""Short UMIs: how many molecules hide behind another's label, and whether labels were merged at all.

A bundle's estimate rests on that bundle alone.
"""

import numpy as np
import pandas as pd

from trumicount_cli.errors import DataError
from trumicount_cli.tables import HIDDEN, Floats, Ints, Mask, keys_of, number_rows, sums
from trumicount_cli.umis.bundles import bundle_keys
from trumicount_cli.umis.directional import absorbing_edges, bytes_of, letters_of

# Collisions are estimated where they hide at least this share of a count, and at least one molecule.
MIN_BIAS = 0.02
# They are reported if they also move some count by this many standard deviations of its Poisson noise.
MIN_DEVIATIONS = 2
# Sums of shares with so few decimals are written in full, so that parts add up to the whole exactly.
DECIMALS = 3
# Past these, a count hardly grows with the molecules: without a merge, and with one.
MAX_OCCUPANCY, MAX_CROWDING = 0.98, 1.3
MERGED = "merged"
"""An optional column: whether the UMIs went through a directional merge, where that is known."""
# Where it is not, upstream has nearly always merged them.
MERGED_ODDS = 50
# A molecule's reads are roughly negative binomial, with this shape and a mean among these depths.
SHAPE = 3.0
DEPTHS = np.geomspace(0.3, 1e4, 200)
MAX_BASES = 64


class _Bundles:
    """The bundles that have enough UMIs for collisions to matter."""

    def __init__(self, molecules: pd.DataFrame) -> None:
        self.rows, self.bundle, self.bases = _crowded_rows(molecules)
        self.labels = 4.0**self.bases
        self.molecules = molecules.take(self.rows)
        bundle, reads = self.bundle, self.molecules["reads"].to_numpy()
        self.used, self.reads, self.singles = (
            np.bincount(bundle),
            sums(bundle, reads),
            sums(bundle, reads == 1),
        )
        self._solid_pairs = _absorbing_pairs(bundle, reads)
        parents = absorbing_edges(bundle, letters_of(self.molecules["umi"]), reads)[0]
        # Two single reads absorb each other, but are one pair.
        self._edges = sums(bundle[parents], np.where(reads[parents] == 1, 0.5, 1), len(self.used))

        # Single reads beyond what the depth explains are phantoms, which hide no molecule.
        true_singles = np.minimum(self.singles, self.used * _single_share(self.reads / self.used))
        self.true = self.used - self.singles + true_singles
        self.crowding = self.true / self.labels + 2 * self._by_chance(true_singles) / self.true
        """The labels that the UMIs use or would absorb, as a share of all."""

    def evidence_of_merge(self) -> Floats:
        """Log likelihood ratios. A merged UMI can absorb a neighbour only with reads that it gained."""
        left = np.minimum(0.03 + 0.3 * self.crowding, 0.75)
        return np.asarray(self._edges * np.log(left) + self._by_chance(self.singles) * (1 - left))

    def _by_chance(self, singles: Floats) -> Floats:
        """The pairs in which one UMI would absorb the other, had the labels been drawn at random."""
        pairs = self._solid_pairs + singles * (self.used - self.singles + np.maximum(singles - 1, 0) / 2)
        return np.asarray(pairs * 3 * self.bases / self.labels)


def hidden_molecules(molecules: pd.DataFrame) -> Floats:
    """For each UMI, the further molecules that it is expected to stand for; 0 where that is negligible."""
    hidden, bundles = np.zeros(len(molecules)), _Bundles(molecules)
    known = bool(molecules[MERGED].all()) if MERGED in molecules else None
    merged = (1 + np.tanh((bundles.evidence_of_merge() + np.log(MERGED_ODDS)) / 2)) / 2 * (known is not False)
    # Far past saturation a merge leaves no trace, so what is known of it must count too.
    _refuse_saturated(bundles, (merged > 0.999) | bool(known))

    # n molecules use M (1 - exp(-n / M)) of M labels.
    occupancy, reads = bundles.true / bundles.labels, bundles.reads / bundles.true
    per_umi = merged * _joined(bundles.crowding, reads) - (1 - merged) * np.log1p(-occupancy) / occupancy
    # A shared UMI has the reads of all its molecules, so `fit` will see too little loss.
    share = per_umi * _detection(reads) / _detection(reads / per_umi) - 1
    hidden[bundles.rows] = (share.round(DECIMALS) * _matters(share, bundles.used))[bundles.bundle]
    return hidden


def stand_out(table: pd.DataFrame) -> bool:
    """Whether a read-count table's hidden molecules clearly exceed the noise of a count, or of the sum."""
    if not table[HIDDEN].any():
        return False
    numbers = number_rows(table, keys_of(table))[0]
    by_count = (sums(numbers, table[name].to_numpy()) for name in ("umis", HIDDEN))
    umis, hidden = (np.append(values, values.sum()) for values in by_count)
    return bool((hidden >= np.maximum(MIN_BIAS * umis, MIN_DEVIATIONS * np.sqrt(umis))).any())


def looks_unmerged(molecules: pd.DataFrame) -> bool:
    """Whether the crowded bundles, taken together, show that no merge has joined their molecules."""
    return bool(_Bundles(molecules).evidence_of_merge().sum() < -np.log(MERGED_ODDS))


def looks_uncorrected(molecules: pd.DataFrame) -> bool:
    """Whether single reads have a UMI one base away in their gene and cell more often than by chance."""
    bundle, reads = number_rows(molecules, bundle_keys(molecules))[0], molecules["reads"].to_numpy()
    children = absorbing_edges(bundle, letters_of(molecules["umi"]), reads)[1]
    found = np.count_nonzero(reads[np.unique(children)] == 1)
    bases = _bases(molecules["umi"], bundle)
    by_chance = np.sum(-np.expm1(-(np.bincount(bundle) - 1) * 3 * bases / 4.0**bases)[bundle[reads == 1]])
    return bool(found > 1.1 * by_chance + 4 * np.sqrt(by_chance) + 2)


def _bases(umis: "pd.Series[str]", bundle: Ints) -> Ints:
    """The usual number of random bases in each bundle's UMIs."""
    data, lengths = bytes_of(umis)
    if not data.tobytes().translate(None, b"ACGTN") and len(lengths) and lengths.min() == lengths.max():
        return np.full(bundle.max() + 1, min(lengths[0], MAX_BASES), np.int64)  # The usual case, and quick.
    is_base = np.logical_or.reduce([data == base for base in b"ACGTN"])
    owners = np.searchsorted(np.cumsum(lengths), np.flatnonzero(~is_base), side="right")
    bases = lengths - np.bincount(owners, minlength=len(lengths))
    return np.minimum(np.rint(sums(bundle, bases) / np.bincount(bundle)), MAX_BASES).astype(np.int64)


def _matters(share: Floats, used: Ints) -> Mask:
    return np.asarray((share >= MIN_BIAS) & (share * used >= 1))


def _crowded_rows(molecules: pd.DataFrame) -> tuple[Ints, Ints, Ints]:
    """The rows of the bundles in which collisions may matter, their bundles, and each bundle's bases."""
    bundle = number_rows(molecules, bundle_keys(molecules))[0]
    used, bases = np.bincount(bundle), _bases(molecules["umi"], bundle)
    crowded = (bases > 0) & _matters(used * (1 + 3 * bases) / 4.0**bases, used)
    rows = np.flatnonzero(crowded[bundle])
    # A UMI that is there twice shows that the gene was grouped in smaller bundles, which we cannot see.
    labels = pd.DataFrame({"bundle": bundle[rows], "umi": molecules["umi"].array.take(rows)})
    distinct = number_rows(labels, ["bundle", "umi"])[1]
    crowded &= np.bincount(bundle[rows[distinct]], minlength=len(used)) == used
    rows = np.flatnonzero(crowded[bundle])
    return rows, (np.cumsum(crowded) - 1)[bundle[rows]], bases[crowded]


def _joined(crowding: Floats, reads_per_umi: Floats) -> Floats:
    """Molecules per UMI after a merge. The first order is exact, and the second is fitted to simulations."""
    crowding = np.minimum(crowding, MAX_CROWDING)
    reads_per_molecule = np.maximum(reads_per_umi / np.exp(crowding / 2 + 0.4 * crowding**2), 2)
    return np.asarray(np.exp(crowding / 2 + (0.22 + 0.7 / reads_per_molecule) * crowding**2))


def _absorbing_pairs(bundle: Ints, reads: Ints) -> Floats:
    """For each bundle, the pairs in which one UMI has the reads to absorb another that has several."""
    span = 2 * int(reads.max(initial=0))
    ranked = np.sort(bundle * span + reads)
    ends = np.cumsum(np.bincount(bundle))[bundle]
    return sums(bundle, (ends - np.searchsorted(ranked, bundle * span + 2 * reads - 1)) * (reads > 1))


def _detection(reads_per_umi: Floats) -> Floats:
    """The share of molecules that have a read, if those have this many on average."""
    detected = 1 - (1 + DEPTHS / SHAPE) ** -SHAPE
    return np.interp(reads_per_umi, DEPTHS / detected, detected)


def _single_share(reads_per_umi: Floats) -> Floats:
    detected = _detection(reads_per_umi)
    return np.asarray(reads_per_umi * (1 - detected) ** (1 + 1 / SHAPE))


def _refuse_saturated(bundles: _Bundles, merged: Mask) -> None:
    full = bundles.used > MAX_OCCUPANCY * bundles.labels
    for number in np.flatnonzero(full | (merged & (bundles.crowding > MAX_CROWDING)))[:1]:
        umis, bases = bundles.molecules[bundles.bundle == number], int(bundles.bases[number])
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
