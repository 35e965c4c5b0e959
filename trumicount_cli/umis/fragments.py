"""Detects molecules that were split by grouping on position, in protocols that fragment after PCR."""

import numpy as np
import pandas as pd

from trumicount_cli.tables import keys_of, number_rows

SAMPLE_ROWS = 200_000
MAX_REPEATED = 0.1


def split_by_position(molecules: pd.DataFrame) -> float | None:
    """The share of UMIs that repeat within a gene and cell, if that is far more than chance explains."""
    molecules = molecules.iloc[:SAMPLE_ROWS]
    keys = keys_of(molecules)
    labelled = number_rows(molecules, [*keys, "umi"])[1]
    repeated = len(molecules) - len(labelled)
    if repeated < max(MAX_REPEATED * len(molecules), 20):
        return None

    # How often UMIs of different genes agree says how many labels there are in effect.
    bundle = number_rows(molecules, keys)[0]
    uses = np.bincount(number_rows(molecules.take(labelled), ["umi"])[0]).astype(float)
    distinct = np.bincount(bundle[labelled]).astype(float)
    pairs = distinct.sum() ** 2 - distinct @ distinct
    agreement = max(uses @ (uses - 1) / max(pairs, 1), 4.0 ** -min(len(molecules["umi"].iloc[0]), 64))
    sizes = np.bincount(bundle)
    by_chance = np.sum(sizes + np.expm1(-sizes * agreement) / agreement)
    excess = (repeated - 1.5 * by_chance) / len(molecules)
    return repeated / len(molecules) if excess > MAX_REPEATED else None
