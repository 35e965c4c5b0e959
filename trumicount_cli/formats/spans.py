"""Picks numbers and texts out of a buffer, at many places at once."""

from typing import Any

import numpy as np
import pyarrow as pa

from trumicount_cli.tables import Ints


class Bytes:
    def __init__(self, buffer: bytes) -> None:
        self._buffer = buffer

    def numbers(self, places: Ints, kind: str) -> Ints:
        """The values of a NumPy type that begin at these places, aligned or not."""
        return np.asarray(self.view(kind)[places])

    def view(self, kind: str) -> Ints:
        """The value that begins at every byte."""
        return np.ndarray(len(self._buffer) - np.dtype(kind).itemsize + 1, kind, self._buffer, strides=(1,))

    def next_nul(self, place: int) -> int:
        return self._buffer.index(0, place)

    def spans(self, starts: Ints, stops: Ints) -> Any:
        """The bytes between each start and its stop, as an Arrow array."""
        # Offsets that alternate between the spans and the gaps make a view of the buffer. Only the spans
        # are ever read, so they may come in any order.
        offsets = np.zeros(2 * len(starts) + 1, np.int32)
        offsets[1::2], offsets[2::2] = starts, stops
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._buffer)]
        view = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
        return view.take(np.arange(1, len(view), 2))
