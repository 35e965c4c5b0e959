"""What a UMI stands for, given the traits of its gene."""

from typing import NamedTuple

import numpy as np

from trumicount_cli.estimate.estimates import detection
from trumicount_cli.model.library import LibraryModel, Traits
from trumicount_cli.tables import Floats, Strands

TINY = 1e-12


class Chances(NamedTuple):
    detection: Floats
    """That a molecule is among the UMIs that reach the threshold."""
    true: Floats
    """That a UMI is true, for each bin on a last axis."""
    umis: Floats
    """The UMIs of a molecule that reach the threshold, phantoms included."""


def chances(model: LibraryModel, traits: Traits, strands: Strands, threshold: int) -> Chances:
    umis, kept = model.umis(traits), model.reads.edges[1:] >= threshold
    passing = umis.true @ kept
    detected = np.clip(detection(passing, umis.true.sum(axis=-1), strands), TINY, 1)
    return Chances(detected, umis.true_share, detected * (1 + umis.phantoms @ kept / (passing + TINY)))


def growth(model: LibraryModel, traits: Traits, strands: Strands, factor: float) -> Floats:
    """The UMIs that `factor` times the reads would give, for each one now in each bin.

    True UMIs grow as the chance of detection does, and phantoms as their own distribution says.
    """
    now = chances(model, traits, strands, 1)
    true = chances(model, traits.deeper(np.log(factor)), strands, 1).detection / now.detection
    return now.true * true[..., None] + (1 - now.true) * model.phantom_growth(traits, factor)[..., None]
