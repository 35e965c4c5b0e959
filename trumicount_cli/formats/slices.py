"""Reads a BAM file in slices. With an index, it is cut into several that can be read side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import chain, pairwise
from pathlib import Path
from struct import Struct

import numpy as np
from pysam import AlignmentFile

from trumicount_cli.formats.alignments import open_file
from trumicount_cli.formats.bam import PADDING, Records
from trumicount_cli.formats.bgzf import inflate
from trumicount_cli.formats.pipes import Feed
from trumicount_cli.formats.spans import Bytes
from trumicount_cli.tables import Ints

RECORDS_PER_SLICE = 500_000
MIN_RECORDS_PER_SLICE = 20_000
SLICES_PER_PROCESS = 6
MAX_RECORD_BYTES = 1 << 27
STEPS_PER_CHECK = 16
END_OF_FILE = 2**63
WINDOW = 1 << 14  # The resolution of a BAM index: seeking to a multiple of this reads nothing in vain.


@dataclass(frozen=True)
class Slice:
    """The records between two virtual offsets."""

    start: int
    stop: int

    def records(self, path: str, contigs: int) -> Iterator[Records]:
        with Path(path).open("rb", buffering=1 << 18) as file:
            yield from _records(inflate(file, self.start, self.stop), contigs)


def piped_records(feed: Feed, contigs: int) -> Iterator[Records]:
    """All records of a stream whose header htslib has accepted. It cannot tell where that ended."""
    inflated, current = inflate(feed, 0, END_OF_FILE), BytesIO()

    def take(size: int) -> bytes:
        nonlocal current
        data = current.read(size)
        while len(data) < size:
            current = BytesIO(b"".join(next(inflated)))
            data += current.read(size - len(data))
        return data

    # The magic number and the text; then each contig's name. Four more bytes follow each of them.
    take(4)
    for _ in range(1 + contigs):
        take(int.from_bytes(take(4), "little") + 4)
    yield from _records(chain([[current.read()]], inflated), contigs)


def _records(inflated: Iterator[list[bytes]], contigs: int) -> Iterator[Records]:
    rest = b""
    for blocks in inflated:
        data = b"".join([rest, *blocks, PADDING])
        ends = len(rest) + np.cumsum(list(map(len, blocks)))
        starts, end = _walk_blocks(data, ends) or _walk(data, int(ends[-1]))
        rest = data[end : -len(PADDING)]
        if int.from_bytes(rest[:4], "little") > MAX_RECORD_BYTES:
            raise OSError(f"a record is over {MAX_RECORD_BYTES >> 20} MB long")
        if len(starts):
            records = Records(Bytes(data), starts)
            records.check(contigs)
            yield records
    if rest:
        raise OSError("a record is cut short")


def _walk_blocks(data: bytes, ends: Ints) -> tuple[Ints, int] | None:
    """As `_walk`, in all blocks at once. None unless each begins with a record, as htslib's do."""
    sizes, at = Bytes(data).view("<u4"), np.append(0, ends[:-1])
    steps: list[Ints] = []
    while not steps or (at < ends).any():
        for _ in range(STEPS_PER_CHECK):
            steps.append(at)
            at = np.minimum(at + sizes[at] + 4, ends)
    places = np.array(steps).T
    starts = places[places < ends[:, None]]
    chained = np.array_equal(np.append(0, starts + sizes[starts] + 4), np.append(starts, ends[-1]))
    return (starts, int(ends[-1])) if chained else None


def _walk(data: bytes, length: int) -> tuple[Ints, int]:
    """Where the whole records begin, and where the last of them ends."""
    starts, at, size_at = [], 0, Struct("<I").unpack_from
    while at < length:
        starts.append(at)
        at += size_at(data, at)[0] + 4
    end = starts.pop() if at > length else at
    return np.array(starts, np.int64), end


def part_of(path: str, whole: Slice, number: int, parts: int) -> tuple[Slice, int | None]:
    """One of several runs of whole contigs of about equal size, and its records if the index knows them."""
    with open_file(path) as file:
        counts = _records_per_contig(file)
        owners = (np.cumsum(counts) - counts / 2) * parts // max(counts.sum(), 1) + 1

        def end_of(part: int) -> int:
            contigs = np.flatnonzero((owners <= part) & (counts > 0))
            return _end_of_contig(file, int(contigs[-1])) if len(contigs) else whole.start

        last = number == parts
        records = int(counts[owners == number].sum()) + file.nocoordinate * last
        part = Slice(end_of(number - 1), whole.stop if last else end_of(number))
        return part, records if counts.any() else None


def cut(path: str, whole: Slice, processes: int) -> list[Slice]:
    """Slices of roughly equal size that together hold every record. The index only suggests where to cut."""
    with open_file(path) as file:
        counts = _records_per_contig(file)
        total = int(counts.sum())
        number = min(
            max(total // RECORDS_PER_SLICE, SLICES_PER_PROCESS * processes), total // MIN_RECORDS_PER_SLICE
        )
        ends, offsets = np.cumsum(counts), {whole.start, whole.stop}
        for target in np.arange(1, number) * total / number:
            contig = int(np.searchsorted(ends, target, side="right"))
            share = 1 - (ends[contig] - target) / counts[contig]
            offsets.add(min(max(_offset_within(file, contig, float(share)), whole.start), whole.stop))
    return [Slice(*pair) for pair in pairwise(sorted(offsets))]


def _records_per_contig(file: AlignmentFile) -> Ints:
    return np.array([contig.total for contig in file.get_index_statistics()])


def _end_of_contig(file: AlignmentFile, contig: int) -> int:
    """The index leads to the contig's last window, and the records there are read."""
    if (end := _offset_within(file, contig, 1)) == END_OF_FILE:
        raise OSError(f"{file.get_reference_name(contig)} is not where the index says")
    file.seek(end)
    while (record := next(file, None)) is not None and record.reference_id == contig:
        end = file.tell()
    return end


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
