"""How likely a random UMI is to equal or resemble a given one."""

from typing import NamedTuple

import numpy as np

from trumicount_cli.molecules.witnesses.packing import Codes
from trumicount_cli.tables import Floats

# The base at each of a byte's four places, for each byte.
DIGITS = np.arange(256) >> np.arange(0, 8, 2)[:, None] & 3


class Likeness(NamedTuple):
    """For each UMI, the probability that a random one is so related to it."""

    equal: Floats
    one_away: Floats
    further: Floats


def likeness(codes: Codes, length: int) -> Likeness:
    """For UMIs of one length, if positions are independent and have the composition that these have.

    With q_j the frequency of a UMI's base at position j, and r_j = (1 - q_j) / q_j, a random UMI equals it
    with p = prod q_j, is one substitution away with p sum r_j, and two with p ((sum r_j)^2 - sum r_j^2) / 2.
    A shifted one has its bases a position earlier or later, and any base at the end that is left.
    """
    quartets = [(codes >> shift).astype(np.uint8).astype(np.intp) for shift in range(0, 2 * length, 8)]
    seen = [np.bincount(quartet, minlength=256) for quartet in quartets]
    # One more of each base keeps every frequency above zero.
    counts = 1 + np.array([np.bincount(DIGITS[at % 4], seen[at // 4]) for at in range(length)])
    shares = counts / counts.sum(axis=1, keepdims=True)
    odds, anything = 1 / shares - 1, np.ones((1, 4))

    def over_positions(combine: np.ufunc, values: Floats) -> Floats:
        """Combines a value for each position and base along each UMI, through a table for each byte."""
        each = [values[at][DIGITS[at % 4]] for at in range(length)]
        total = combine.reduce(each[:4])[quartets[0]]
        for at, quartet in enumerate(quartets[1:], 1):
            combine(total, combine.reduce(each[4 * at : 4 * at + 4])[quartet], out=total)
        return np.asarray(total)

    equal, one = over_positions(np.multiply, shares), over_positions(np.add, odds)
    two = (one**2 - over_positions(np.add, odds**2)) / 2
    earlier = over_positions(np.multiply, np.vstack([shares[1:], anything]))
    later = over_positions(np.multiply, np.vstack([anything, shares[:-1]]))
    return Likeness(equal, equal * one, equal * two + earlier + later)
