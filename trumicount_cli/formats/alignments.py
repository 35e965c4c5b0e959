"""BAM, SAM and CRAM through pysam, a batch of records at a time."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pysam
from pysam import AlignedSegment, AlignmentFile

from trumicount_cli.errors import DataError
from trumicount_cli.formats.pipes import Feed
from trumicount_cli.source import Source
from trumicount_cli.tables import Ints, Mask

PAIRED, UNMAPPED, MATE_UNMAPPED, REVERSE, SECOND_MATE = 0x1, 0x4, 0x8, 0x10, 0x80
NOT_PRIMARY = 0x100 | 0x800
OPERATIONS = "MIDNSHP=XB"
BATCH_SIZE = 1 << 12
# Everything but the bases and their qualities, so that CRAM needs no reference.
CRAM_FIELDS = [b"required_fields=0x9ff"]
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
CRAM3_END = bytes.fromhex("454f4600000000010005bdd94f0001000606010001000100ee63014b")


class Batch(ABC):
    """Records seen as columns, which are fetched only for the records still kept."""

    def __init__(self, dropped: Counter[str]) -> None:
        self.dropped = dropped
        self.flags = self.integers("flag")

    def __len__(self) -> int:
        return len(self.flags)

    def drop(self, unwanted: Mask, reason: str) -> None:
        if count := int(np.count_nonzero(unwanted)):
            self.dropped[reason] += count
            self.keep_only(np.flatnonzero(~unwanted))

    def keep_only(self, chosen: Ints) -> None:
        """Go on with records that stand for the others."""
        self._select(chosen)
        self.flags = self.flags[chosen]

    def flagged(self, bits: int) -> Mask:
        return np.asarray(self.flags & bits != 0)

    def contigs(self) -> Ints:
        return self.integers("reference_id")

    @abstractmethod
    def _select(self, chosen: Ints) -> None: ...

    @abstractmethod
    def integers(self, attribute: str) -> Ints:
        """A fixed field, under pysam's name for it."""

    @abstractmethod
    def names(self) -> Any:
        """Like all texts, an Arrow array that is empty where a record has none."""

    @abstractmethod
    def cigars(self) -> Any:
        """Lists of numbers as in BAM: a length, and then four bits for the place in `OPERATIONS`."""

    @abstractmethod
    def tag_integers(self, name: str, missing: int) -> Ints: ...

    @abstractmethod
    def tag_texts(self, name: str) -> Any: ...


class PysamBatch(Batch):
    """Each column is fetched by one C-level loop."""

    def __init__(self, records: list[AlignedSegment], dropped: Counter[str]) -> None:
        self._records = records
        super().__init__(dropped)

    def _select(self, chosen: Ints) -> None:
        self._records = list(map(self._records.__getitem__, chosen.tolist()))

    def integers(self, attribute: str) -> Ints:
        return np.fromiter(map(attrgetter(attribute), self._records), np.int64, len(self._records))

    def names(self) -> Any:
        return self._texts("query_name")

    def cigars(self) -> Any:
        texts = self._texts("cigarstring").dictionary_encode()
        distinct = pa.array(list(map(_operations, texts.dictionary.to_pylist())), pa.list_(pa.uint32()))
        return distinct.take(texts.indices)

    def tag_integers(self, name: str, missing: int) -> Ints:
        return np.array(self._tag(name, missing), np.int64)

    def tag_texts(self, name: str) -> Any:
        values = self._tag(name, "")
        # BWA has an XT of its own, a letter or a number, and pysam returns the first copy.
        if name == "XT" and (odd := {v for v in set(values) if not isinstance(v, str) or len(v) == 1}):
            values = [
                last_text(r, name) if v in odd else v for r, v in zip(self._records, values, strict=True)
            ]
        try:
            return pa.array(values, pa.string())
        except pa.ArrowTypeError:
            return pa.array(list(map(str, values)), pa.string())

    def _texts(self, attribute: str) -> Any:
        return pa.array(list(map(attrgetter(attribute), self._records)), pa.string()).fill_null("")

    def _tag(self, name: str, missing: Any) -> list[Any]:
        key: Any = name.encode()  # pysam takes bytes too, and is spared encoding them for each record.
        try:
            return list(map(AlignedSegment.get_tag, self._records, repeat(key)))
        except KeyError:
            return [r.get_tag(key) if r.has_tag(key) else missing for r in self._records]


@lru_cache(maxsize=1 << 16)
def _operations(cigar: str) -> list[int]:
    return [int(length) << 4 | OPERATIONS.index(code) for length, code in re.findall(r"(\d+)(\D)", cigar)]


def last_text(record: AlignedSegment, name: str) -> str:
    """The last copy of a tag that has the type Z."""
    # htslib checks the tags as it prints them. pysam's get_tags would read past a damaged array.
    _, found, rest = record.to_string().rpartition(f"\t{name}:Z:")
    return rest.partition("\t")[0] if found else ""


def batches(records: Iterator[AlignedSegment]) -> Iterator[list[AlignedSegment]]:
    records = chain(records)  # It stays exhausted. Asked again at its end, a threaded htslib 1.21 hangs.
    while batch := list(islice(records, BATCH_SIZE)):
        yield batch


@contextmanager
def open_alignments(source: Source, *, threads: int = 1) -> Iterator[tuple[AlignmentFile, Feed | None]]:
    """The file, and what feeds it if it is a pipe."""
    with reporting_damage(source.name):
        if source.path:
            file, feed = open_file(str(source.path), source.start, threads), None
        else:
            feed = Feed(source.stream)
            with feed.outlet:
                file = open_file(feed.outlet, source.start, threads)
        # A file that was cut between two blocks reads without an error.
        end = BGZF_END if file.compression == "BGZF" else CRAM3_END * source.start.startswith(b"CRAM\x03")
        try:
            yield file, feed
            if not source.ends_with(end):
                raise OSError("no end-of-file marker")
        finally:
            with suppress(OSError):  # Closing repeats a reading error that is already on its way.
                file.close()


def open_file(place: Any, start: bytes = b"", threads: int = 1) -> AlignmentFile:
    pysam.set_verbosity(0)
    options: Any = CRAM_FIELDS if start.startswith(b"CRAM") else None
    return AlignmentFile(place, check_sq=False, threads=threads, format_options=options)


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, NotImplementedError) as error:
        raise DataError(
            f"{name}: truncated or damaged ({error}); check it with `samtools quickcheck`"
        ) from error
