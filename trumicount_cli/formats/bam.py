"""BAM records as columns, straight from their bytes.

pysam makes an object of every record, which costs several times what decompressing it does.
The layout is that of the SAM specification, section 4.2.
"""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trumicount_cli.formats.alignments import Batch
from trumicount_cli.formats.spans import Bytes
from trumicount_cli.tables import Ints

FIELDS = np.dtype(
    [
        ("size", "<u4"),
        ("reference_id", "<i4"),
        ("reference_start", "<i4"),
        ("name_length", "u1"),
        ("mapping_quality", "u1"),
        ("bin", "<u2"),
        ("operations", "<u2"),
        ("flag", "<u2"),
        ("bases", "<u4"),
        ("next_reference_id", "<i4"),
        ("next_reference_start", "<i4"),
        ("template_length", "<i4"),
    ]
)
NAME_OFFSET = FIELDS.itemsize
INTEGER_TYPES = {"c": "i1", "C": "u1", "s": "<i2", "S": "<u2", "i": "<i4", "I": "<u4"}
IS_INTEGER = np.array([chr(code) in INTEGER_TYPES for code in range(256)])
VALUE_BYTES = np.zeros(256, np.int64)
VALUE_BYTES[list(b"AcCsSiIfd")] = [1, 1, 1, 2, 2, 4, 4, 4, 8]
CHARACTER, TEXT, HEX, ARRAY = b"AZHB"
MAX_TAGS = 4000  # More than there are names for.
WINDOW = 32
MAX_WINDOWS = 16
PADDING = bytes(2 * WINDOW)
"""Must follow the records, so that a window can reach past the last."""


class Records:
    """The records that begin at `starts` in decompressed BAM."""

    def __init__(self, data: Bytes, starts: Ints) -> None:
        self.data, self.starts = data, starts
        self._fields = data.numbers(starts, f"V{FIELDS.itemsize}").view(FIELDS)

    def field(self, name: str, chosen: Ints | slice = slice(None)) -> Ints:
        return np.asarray(self._fields[name][chosen], np.int64)

    def check(self, contigs: int) -> None:
        contig = self.field("reference_id")
        if ((contig < -1) | (contig >= contigs) | (self._tag_area[0] > self._tag_area[1])).any():
            raise OSError("a record is malformed")

    def find_tag(self, name: str, *, last_text: bool = False) -> tuple[Ints, Ints]:
        """Where the first copy, or else the last text, begins and ends in each record; 0 if it has none."""
        found = np.zeros((2, len(self.starts)), np.int64)
        key = int.from_bytes(name.encode(), "little")
        for rows, keys, starts, stops in self._tags if last_text else reversed(self._tags):
            hits = np.flatnonzero(keys == key)
            if last_text:
                hits = hits[self.data.numbers(starts[hits] + 2, "u1") == TEXT]
            if len(hits) == len(self.starts):
                found[0], found[1] = starts, stops
            else:
                found[0][rows[hits]], found[1][rows[hits]] = starts[hits], stops[hits]
        return found[0], found[1]

    @cached_property
    def _tag_area(self) -> tuple[Ints, Ints]:
        bases = self.field("bases")
        skipped = self.field("name_length") + 4 * self.field("operations") + bases + (bases + 1 >> 1)
        return self.starts + NAME_OFFSET + skipped, self.starts + 4 + self.field("size")

    @cached_property
    def _tags(self) -> list[tuple[Ints, Ints, Ints, Ints]]:
        """The first tags of all records, then the second ones, and so on: rows, names, starts and stops."""
        tags: list[tuple[Ints, Ints, Ints, Ints]] = []
        rows, (starts, ends) = np.arange(len(self.starts)), self._tag_area
        while (more := starts < ends).any():
            if len(tags) == MAX_TAGS:
                raise OSError(f"a record has over {MAX_TAGS:,} tags")
            if not more.all():
                rows, starts, ends = rows[more], starts[more], ends[more]
            windows = self.data.numbers(starts, f"V{WINDOW}")
            heads = windows.view("<u4")[:: WINDOW // 4].copy()
            stops = starts + self._tag_bytes(starts, heads >> 16 & 0xFF, windows)
            if (stops > ends).any():
                raise OSError("a tag runs past its record")
            tags.append((rows, heads & 0xFFFF, starts, stops))
            starts = stops
        return tags

    def _tag_bytes(self, starts: Ints, kinds: Ints, windows: Any) -> Ints:
        """Two for the name, one for the type, and those of the value."""
        sizes = 3 + VALUE_BYTES.take(kinds)
        if (is_text := (kinds == TEXT) | (kinds == HEX)).any():
            lengths = _before_nul(windows)
            sizes = np.where(is_text, lengths + np.int64(1), sizes)
            longer = np.flatnonzero(is_text & (lengths == WINDOW))
            for _ in range(MAX_WINDOWS):
                if not len(longer):
                    break
                lengths = _before_nul(self.data.numbers(starts[longer] + sizes[longer] - 1, f"V{WINDOW}"))
                sizes[longer] += lengths
                longer = longer[lengths == WINDOW]
            for row in longer:  # Long reads have tags of megabytes.
                sizes[row] = self.data.next_nul(starts[row] + 3) - starts[row] + 1
        if len(arrays := np.flatnonzero(kinds == ARRAY)):
            item = VALUE_BYTES[self.data.numbers(starts[arrays] + 3, "u1")]
            sizes[arrays] = 8 + item * self.data.numbers(starts[arrays] + 4, "<u4")
        if (sizes <= 3).any():
            raise OSError("a tag has an unknown type")
        return sizes


class BamBatch(Batch):
    def __init__(self, records: Records, dropped: Counter[str]) -> None:
        self._records, self._data = records, records.data
        self._kept: Ints = np.arange(len(records.starts))
        super().__init__(dropped)

    def _select(self, chosen: Ints) -> None:
        self._kept = self._kept[chosen]

    def integers(self, attribute: str) -> Ints:
        return self._records.field(attribute, self._kept)

    def names(self) -> Any:
        starts = self._records.starts[self._kept] + NAME_OFFSET
        return self._data.spans(starts, starts + np.maximum(self.integers("name_length") - 1, 0)).cast(
            "string"
        )

    def cigars(self) -> Any:
        starts = self._records.starts[self._kept] + NAME_OFFSET + self.integers("name_length")
        counts = self.integers("operations")
        offsets = np.append(0, np.cumsum(counts))
        places = np.repeat(starts - 4 * offsets[:-1], counts) + 4 * np.arange(offsets[-1])
        return pa.ListArray.from_arrays(offsets.astype(np.int32), self._data.numbers(places, "<u4"))

    def tag_integers(self, name: str, missing: int) -> Ints:
        starts, _, kinds = self._tag(name)
        return self._tag_values(starts, kinds, missing)

    def tag_texts(self, name: str) -> Any:
        starts, stops, kinds = self._tag(name)
        # BWA has an XT of its own, a letter or a number.
        if name == "XT" and (odd := (starts > 0) & ((kinds != TEXT) | (stops - starts == 5))).any():
            starts[odd], stops[odd], kinds[odd] = (part[odd] for part in self._tag(name, last_text=True))
        is_text = (kinds == TEXT) | (kinds == HEX)
        lengths = np.where(is_text, stops - starts - 4, kinds == CHARACTER)
        texts = self._data.spans(starts + 3, starts + 3 + lengths).cast("string")
        if (numeric := IS_INTEGER.take(kinds)).any():
            return pc.if_else(numeric, pa.array(self._tag_values(starts, kinds, 0)).cast("string"), texts)
        return texts

    def _tag(self, name: str, *, last_text: bool = False) -> tuple[Ints, Ints, Ints]:
        starts, stops = (at[self._kept] for at in self._records.find_tag(name, last_text=last_text))
        return starts, stops, self._data.numbers(starts + 2, "u1") * (starts > 0)

    def _tag_values(self, starts: Ints, kinds: Ints, missing: int) -> Ints:
        values = np.full(len(starts), missing)
        for code, kind in INTEGER_TYPES.items():
            if (typed := kinds == ord(code)).any():
                values[typed] = self._data.numbers(starts[typed] + 3, kind)
        return values


def _before_nul(windows: Any) -> Ints:
    """The bytes of each window that precede its first zero: all, if it has none."""
    nuls = np.packbits(windows.view(np.uint8) == 0, bitorder="little").view("<u4")
    return np.asarray(np.bitwise_count(~nuls & (nuls - 1)))
