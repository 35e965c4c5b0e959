"""What a UMI stands for, given the traits of its gene."""

import numpy as np

from trumicount_cli.estimate.estimates import detection
from trumicount_cli.model.library import LibraryModel, Traits
from trumicount_cli.tables import Floats, Strands

TINY = 1e-12


def chances(model: LibraryModel, traits: Traits, strands: Strands, threshold: int) -> tuple[Floats, Floats]:
    """The chance that a molecule is counted, and that a UMI in each bin is true."""
    true, first = model.true(traits) + 1e-100, np.searchsorted(model.reads.edges[1:], threshold)
    detected = detection(true[..., first:].sum(axis=-1), true.sum(axis=-1), strands)
    return np.clip(detected, TINY, 1), true / (true + model.phantoms(traits))


def growth(model: LibraryModel, traits: Traits, strands: Strands, factor: float) -> Floats:
    """The UMIs that `factor` times the reads would give, for each one now in each bin."""
    now, true = chances(model, traits, strands, 1)
    then = chances(model, traits.deeper(np.log(factor)), strands, 1)[0]
    return true * (then / now)[..., None] + (1 - true) * model.phantom_growth(traits, factor)[..., None]
