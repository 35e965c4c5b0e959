"""Cuts an indexed BAM into slices that processes can read side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pysam import AlignedSegment, AlignmentFile

from trumicount_cli.formats.alignments import BATCH_SIZE, batches, open_file

RECORDS_PER_SLICE = 500_000
SLICES_PER_PROCESS = 6
END_OF_FILE = 2**63
WINDOW = 1 << 14  # The resolution of a BAM index: seeking to a multiple of this reads nothing in vain.


@dataclass(frozen=True)
class Slice:
    """The records between two virtual offsets."""

    start: int
    stop: int

    def batches(self, file: AlignmentFile) -> Iterator[list[AlignedSegment]]:
        file.seek(self.start)
        offset = self.start
        for batch in batches(file):
            if file.tell() > self.stop:
                break
            offset = file.tell()
            yield batch
        else:
            return
        file.seek(offset)
        rest = []
        while file.tell() < self.stop:
            rest.append(next(file))
        if file.tell() != self.stop:
            raise OSError("no record begins where the index says")
        if rest:
            yield rest


def cut(path: str, first_record: int, processes: int) -> list[Slice]:
    """Slices of roughly equal size that together hold every record. The index only suggests where to cut."""
    file = open_file(path)
    counts = np.array([contig.total for contig in file.get_index_statistics()])
    total = int(counts.sum())
    number = min(max(total // RECORDS_PER_SLICE, SLICES_PER_PROCESS * processes), total // BATCH_SIZE)
    if number < 2:
        return []
    ends, offsets = np.cumsum(counts), {first_record, END_OF_FILE}
    for target in np.arange(1, number) * total / number:
        contig = int(np.searchsorted(ends, target, side="right"))
        share = 1 - (ends[contig] - target) / counts[contig]
        offsets.add(_offset_within(file, contig, float(share)))
    return [Slice(*pair) for pair in pairwise(sorted(offsets))]


def _offset_within(file: AlignmentFile, contig: int, share: float) -> int:
    """A boundary between records, about that share of the way through the contig's bytes."""
    name = file.get_reference_name(contig)
    windows = -(-file.get_reference_length(name) // WINDOW)

    def offset_after(window: int) -> int | None:
        return file.tell() if next(file.fetch(name, window * WINDOW), None) is not None else None

    def last_window(limit: float) -> int:
        low, high = 0, windows
        while high - low > 1:
            middle = (low + high) // 2
            offset = offset_after(middle)
            low, high = (middle, high) if offset is not None and offset <= limit else (low, middle)
        return low

    first = offset_after(0) or END_OF_FILE
    last = offset_after(last_window(END_OF_FILE)) or first
    return offset_after(last_window(first + share * (last - first))) or first
