"""Short UMIs: how many molecules hide behind another's label, and whether labels were merged at all."""

import numpy as np
import pandas as pd

from trumicount_cli.tables import Floats, Ints, keys_of, number_rows
from trumicount_cli.umis.directional import absorbing_edges, letters_of

# Collisions are reported where they hide more than this share of a count, and more than its Poisson noise.
MIN_BIAS = 0.03


def hidden_molecules(molecules: pd.DataFrame) -> Floats:
    """For each UMI, the further molecules that it is expected to stand for; 0 where that is negligible.

    n molecules that draw from M labels use M (1 - exp(-n / M)) of them. After a directional merge a
    UMI also takes up the neighbours that it would absorb, so M is smaller.
    """
    hidden = np.zeros(len(molecules))
    bases = _bases(molecules["umi"])
    least_space = 4.0**bases / (1 + 3 * bases)
    if not bases or not _matters(np.array(len(molecules)), np.array(least_space)):
        return hidden
    bundle = number_rows(molecules, keys_of(molecules))[0]
    rows = np.flatnonzero(_matters(np.bincount(bundle), np.array(least_space))[bundle])
    if not len(rows):
        return hidden

    crowded = molecules.take(rows)
    bundle, reads = pd.factorize(bundle[rows])[0], crowded["reads"].to_numpy()
    used = np.bincount(bundle)
    # A UMI that is there twice shows that the gene was grouped in smaller bundles, which we cannot see.
    whole = np.bincount(bundle[number_rows(crowded, [*keys_of(crowded), "umi"])[1]]) == used
    neighbours = 3 * bases * _absorbing_share(bundle, reads)
    edges = np.bincount(
        bundle[absorbing_edges(bundle, letters_of(crowded["umi"]), reads)[0]], minlength=len(used)
    )
    merged = edges < 0.5 * neighbours * used**2 / (2 * 4.0**bases)
    space = 4.0**bases / (1 + neighbours * merged)
    # Past saturation there is no estimate; a nearly full space says so to `fit`.
    share = _hidden_share(np.minimum(used / space, 0.999))
    hidden[rows] = (share * (whole & _matters(used, space)))[bundle]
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


def _hidden_share(occupancy: Floats) -> Floats:
    return np.asarray(-np.log1p(-occupancy) / occupancy - 1)


def _matters(used: Ints, space: Floats) -> np.ndarray:
    occupancy = np.clip(used / space, 1e-9, 0.999)
    return np.asarray(_hidden_share(occupancy) > np.maximum(MIN_BIAS, 1 / np.sqrt(np.maximum(used, 1))))


def _absorbing_share(bundle: Ints, reads: Ints) -> Floats:
    """For each bundle, the share of pairs of UMIs in which one has the reads to absorb the other."""
    span = 2 * int(reads.max())
    ranked = np.sort(bundle * span + reads)
    used = np.bincount(bundle)
    absorbers = np.cumsum(used)[bundle] - np.searchsorted(ranked, bundle * span + 2 * reads - 1)
    singles = np.bincount(bundle, reads == 1)
    return np.asarray((2 * np.bincount(bundle, absorbers) - singles**2) / used**2)
