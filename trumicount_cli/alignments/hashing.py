"""64-bit hashes of texts and of rows, which are the same in every batch and on every run."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trumicount_cli.tables import Ints, bytes_of

Hashes = NDArray[np.uint64]

WORD = 8
ODD = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio: a product with it has high bits that depend on all of the other factor."""
FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(WORD + 1)], np.uint64)


def hash_rows(columns: Iterable[Any]) -> Hashes:
    """Of columns that are NumPy arrays of whole numbers, or Arrow arrays of texts."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        if isinstance(column, np.ndarray):
            hashes = _mixed(hashes, column.astype(np.uint64))
        else:
            text, lengths = bytes_of(column)
            hashes = _mixed(hashes, hash_spans(text, np.cumsum(lengths) - lengths, lengths))
    return hashes


def hash_spans(text: Ints, starts: Ints, lengths: Ints) -> Hashes:
    """Of these stretches of a text's bytes."""
    words = np.ndarray(len(text) + 1, "<u8", np.append(text, np.zeros(WORD, np.uint8)), strides=(1,))
    hashes = np.zeros(len(starts), np.uint64)
    for done in range(0, int(lengths.max(initial=0)), WORD):
        rows = slice(None) if done < lengths.min() else np.flatnonzero(lengths > done)
        word = words[starts[rows] + done] & FIRST_BYTES.take(lengths[rows] - done, mode="clip")
        hashes[rows] = _mixed(hashes[rows], word)
    return hashes


def _mixed(hashes: Hashes, words: Hashes) -> Hashes:
    mixed = (hashes ^ words) * ODD
    # A product carries changes only upwards, and the next word must not be able to undo them.
    mixed ^= mixed >> np.uint64(32)
    mixed *= ODD
    return np.asarray(mixed ^ (mixed >> np.uint64(32)))
