"""A molecule's possible parents: those of some group that rank above it.

Phantoms arise in proportion to a parent's copies, so parents count by their reads.
"""

import numpy as np

from trumicount_cli.tables import Ints


def sums_above(values: Ints, firsts: Ints) -> Ints:
    """For each row, the sum over its group's earlier rows. A group is a run that starts at `firsts`."""
    running = np.cumsum(values) - values
    return running - running[firsts]


def effective_number(reads: Ints, squares: Ints) -> Ints:
    """(sum r)^2 / sum r^2: so many parents of equal reads would make chance as steady as these do."""
    number = reads.astype(float) ** 2 / np.maximum(squares, 1)
    # The bounds bind only where the squares have overflowed.
    return np.asarray(np.rint(np.clip(number, reads > 0, reads)), np.int64)
