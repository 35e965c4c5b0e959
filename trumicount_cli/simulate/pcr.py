"""Families of copies, grown cycle by cycle."""

import numpy as np
from numpy.random import Generator

from trumicount_cli.simulate.design import Design
from trumicount_cli.tables import Floats, Ints

LATEST_START = 7
"""Cycles. At an efficiency of 0.6, that leaves a 27th of the family: from deep to barely seen."""


def amplify(
    copies: int, efficiency: Floats, depth: Floats, cycles: int, rng: Generator, *, delay: Ints | int = 0
) -> Floats:
    """Each family's expected reads, where a template that is copied from the first cycle gets `depth`."""
    size = np.full(len(efficiency), copies)
    for cycle in range(cycles):
        size += rng.binomial(size, efficiency * (cycle >= delay))
    return np.asarray(depth * size / (1 + efficiency) ** cycles)


def true_families(design: Design, efficiency: Floats, depth: Floats, rng: Generator) -> Floats:
    """The expected reads of true molecules, where `depth` is the mean of those that start on time."""
    count = len(depth)
    if design.linear_shape:
        return np.asarray(depth * rng.gamma(design.linear_shape, 1 / design.linear_shape, count))
    delay: Ints | int = 0
    if design.late_starters:
        delay = rng.integers(1, LATEST_START + 1, count) * (rng.random(count) < design.late_starters)
    return amplify(design.copies, efficiency, depth / design.copies, design.cycles, rng, delay=delay)


def late_families(design: Design, efficiency: Floats, depth: Floats, cycle: int, rng: Generator) -> Ints:
    """The reads of single templates that are born in this cycle, where `depth` is their mean."""
    return np.asarray(rng.poisson(amplify(1, efficiency, depth, max(design.cycles - cycle, 0), rng)))
