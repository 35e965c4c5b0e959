"""Where a read lay on the flow cell, from Illumina's read names.

These are `instrument:run:flowcell:lane:tile:x:y` or, in older files, `instrument:lane:tile:x:y`. Anything
may follow the digits of y. A *spot* packs the tile, x and y into one number, and sorts in that order.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trumicount_cli.alignments.hashing import hash_spans
from trumicount_cli.tables import Ints, Mask, bytes_of, number_columns

NO_SPOT = -1
AXIS_BITS = 19
"""Up to 524,287 pixels. The longest tiles, the HiSeq 2000's, reach 200,000."""
TILE_BITS = 63 - 2 * AXIS_BITS
"""A hash of all that precedes x, so that lanes and runs stay apart; its last bit says "unpatterned"."""
MAX_DIGITS = len(str(1 << AXIS_BITS))
LANE_FIELDS = (3, 1)
"""In the two layouts. The longer is tried first."""
UNPATTERNED = (
    r"^(M\d{5}"  # MiSeq
    r"|MN\d{5}"  # MiniSeq
    r"|(NS|NB|NDX)\d{6}"  # NextSeq 500 and 550
    r"|[CD]\d{5}|SN\d{3,7}|700\d{3,4}[A-Z]?"  # HiSeq 1000 to 2500
    r"|(HWI|HWUSI|ILLUMINA|SOLEXA)[^:]*"  # Those under their older names, and the Genome Analyzers
    r")(_[^:]*)?:"
)


class Places(NamedTuple):
    """Spots, unpacked."""

    x: Ints
    y: Ints
    unpatterned: Mask


def have_spots(names: Sequence[str]) -> bool:
    return bool((spots_of(pa.array(names, pa.string())) != NO_SPOT).any())


def spots_of(names: Any) -> Ints:
    """Of an Arrow array of read names; `NO_SPOT` for those of another form."""
    fields = _Fields(names)
    spots = np.full(len(names), NO_SPOT)
    for lane in LANE_FIELDS:
        rows = np.flatnonzero((spots == NO_SPOT) & (fields.colons >= lane + 3))
        starts = [fields.start(rows, lane + step) for step in range(4)]
        lanes, tiles, x = (fields.whole_number(starts[step], starts[step + 1] - 1) for step in range(3))
        y = fields.leading_number(starts[3], fields.ends[rows])[0]
        # A negative number has bits beyond an axis too.
        valid = (lanes >= 0) & (tiles >= 0) & ((x | y) >> AXIS_BITS == 0)
        rows = rows[valid]
        tile = _tiles(names, fields, rows, starts[2][valid])
        spots[rows] = (tile << AXIS_BITS | x[valid]) << AXIS_BITS | y[valid]
    return spots


def tiles_of(spots: Ints) -> Ints:
    return np.asarray(spots >> 2 * AXIS_BITS)


def places_of(spots: Ints) -> Places:
    axis = (1 << AXIS_BITS) - 1
    return Places(spots >> AXIS_BITS & axis, spots & axis, tiles_of(spots) & 1 == 1)


class _Fields:
    """Texts, cut at their colons."""

    def __init__(self, names: Any) -> None:
        self.text, lengths = bytes_of(names)
        self.ends = np.cumsum(lengths)
        self.starts = self.ends - lengths
        self._colons = np.flatnonzero(self.text == ord(":"))
        self._first = np.searchsorted(self._colons, self.starts)
        self.colons = np.diff(self._first, append=len(self._colons))

    def start(self, rows: Ints, field: int) -> Ints:
        """Of a field after the first."""
        return np.asarray(self._colons[self._first[rows] + field - 1] + 1)

    def whole_number(self, starts: Ints, ends: Ints) -> Ints:
        """-1 where anything but digits lies between."""
        values, digits = self.leading_number(starts, ends)
        return np.where(starts + digits == ends, values, -1)

    def leading_number(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The value, or -1, and the number of digits. One digit too many shows that a value is too large."""
        values, digits = np.zeros(len(starts), np.int32), np.zeros(len(starts), np.int8)
        going, room = np.ones(len(starts), bool), ends - starts
        for place in range(min(int(room.max(initial=0)), MAX_DIGITS + 1)):
            digit = self.text.take(starts + place, mode="clip") - np.uint8(ord("0"))
            going &= (digit < 10) & (room > place)
            values += (9 * values + digit) * going
            digits += going
        return np.where(digits > 0, values, -1), digits


def _tiles(names: Any, fields: _Fields, rows: Ints, x_starts: Ints) -> Ints:
    starts = fields.starts[rows]
    instruments, first = number_columns([hash_spans(fields.text, starts, fields.start(rows, 1) - starts)])
    unpatterned = np.asarray(pc.match_substring_regex(names.take(rows[first]), UNPATTERNED), bool)
    hashes = hash_spans(fields.text, starts, x_starts - starts) >> np.uint64(64 - (TILE_BITS - 1))
    return np.asarray(hashes.astype(np.int64) << 1 | unpatterned[instruments])
