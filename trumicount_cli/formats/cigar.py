"""Where alignments begin and end on the reference."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from trumicount_cli.formats.alignments import REVERSE, Batch
from trumicount_cli.tables import Ints


class Shape(NamedTuple):
    left_clip: int
    span: int
    right_clip: int
    introns: tuple[tuple[int, int], ...]
    """Each intron's offset from the start, and its length."""


@lru_cache(maxsize=1 << 16)
def shape_of(cigar: str) -> Shape:
    operations = [(int(length), code) for length, code in re.findall(r"(\d+)(\D)", cigar)] or [(0, "M")]
    span, introns = 0, []
    for length, code in operations:
        if code == "N":
            introns.append((span, length))
        span += length * (code in "MDN=X")
    left, right = (length * (code == "S") for length, code in (operations[0], operations[-1]))
    return Shape(left, span, right, tuple(introns))


def five_prime_ends(batch: Batch, *, with_clips: bool) -> Ints:
    """Where each read begins. UMI-tools counts the soft-clipped bases in."""
    cigars: Any = batch.cigars().dictionary_encode()
    shapes = np.array([shape_of(cigar)[:3] for cigar in cigars.dictionary.to_pylist()], np.int64).reshape(
        -1, 3
    )
    left, span, right = shapes[cigars.indices.to_numpy()].T
    offset = np.where(batch.flagged(REVERSE), span + right * with_clips, -left * with_clips)
    return np.asarray(batch.integers("reference_start") + offset)
