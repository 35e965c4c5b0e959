"""Runs through an alignment file, on several processes where it has an index."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pysam import AlignmentFile

from trumicount_cli.counting.columns import Columns
from trumicount_cli.counting.options import CountOptions, Ledger
from trumicount_cli.counting.recipe import look_ahead
from trumicount_cli.formats.alignments import Batch, PysamBatch, batches
from trumicount_cli.formats.bam import BamBatch, Records
from trumicount_cli.formats.pipes import Feed
from trumicount_cli.formats.slices import END_OF_FILE, Slice, cut, part_of, piped_records
from trumicount_cli.source import Source
from trumicount_cli.workers import in_parallel

RECORDS_PER_TABLE = 250_000
BATCHES_AHEAD = 8

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Job(Generic[R]):
    """What to make of the records: columns, and then something smaller of an Arrow table of them."""

    columns: Callable[[Batch], Columns]
    condense: Callable[[Any], R]

    def run(
        self, view: Callable[[T, Counter[str]], Batch], records: Iterable[T]
    ) -> Iterator[tuple[R, Ledger]]:
        ledger, parts = Ledger(), []
        for some in records:
            batch = view(some, ledger.dropped)
            ledger.records += len(batch)
            parts.append(pa.table(self.columns(batch)))
            if ledger.records >= RECORDS_PER_TABLE:
                yield self._condensed(parts), ledger
                ledger = Ledger()
        if parts:
            yield self._condensed(parts), ledger

    def _condensed(self, parts: list[Any]) -> R:
        table = pa.concat_tables(parts).combine_chunks()
        parts.clear()
        return self.condense(table)


class Scan:
    def __init__(self, source: Source, file: AlignmentFile, feed: Feed | None, options: CountOptions) -> None:
        self._source, self._file, self._feed, self._options = source, file, feed, options
        self._is_bam = file.is_bam and file.compression == "BGZF"
        self._indexed = self._is_bam and not feed and file.has_index()
        self._whole = Slice(file.tell() if self._is_bam and not feed else 0, END_OF_FILE)
        if feed and not self._is_bam:
            feed.forget()
        self._contigs = file.nreferences
        self._batches = batches(file)
        self.evidence, self._held = look_ahead(file, self._batches, options)
        first_line = str(file.header).partition("\n")[0]
        self.is_sorted = self._indexed or "SO:coordinate" in first_line

    def tables(self, job: Job[R], ledger: Ledger) -> Iterator[R]:
        """The job's tables, in the order of the file. Where they are cut depends on the threads."""
        for table, part in self._results(job):
            ledger.add(part)
            self._options.progress(part.records)
            yield table

    def _results(self, job: Job[R]) -> Iterator[tuple[R, Ledger]]:
        number, parts = self._options.part
        if number > 1 and not self._indexed:
            return iter(())
        if not self._is_bam:
            return job.run(PysamBatch, chain(self._held, self._batches))
        self._held.clear()
        if self._feed:
            self._feed.stop()
            with suppress(OSError):  # To htslib, the stream now looks cut short.
                self._file.close()
            return self._in_sequence(job, piped_records(self._feed, self._contigs))
        if self._indexed and (self._options.threads > 1 or parts > 1):
            return self._through_index(job)
        return self._in_sequence(job, self._whole.records(str(self._source.path), self._contigs))

    def _through_index(self, job: Job[R]) -> Iterator[tuple[R, Ledger]]:
        path, threads, (number, parts) = str(self._source.path), self._options.threads, self._options.part
        try:
            span, expected = part_of(path, self._whole, number, parts) if parts > 1 else (self._whole, None)
            if threads > 1 and len(slices := cut(path, span, threads)) > 1:
                read = partial(_read_slice, path, self._contigs, job)
                results: Iterator[tuple[R, Ledger]] = chain.from_iterable(in_parallel(read, slices, threads))
            else:
                results = self._in_sequence(job, span.records(path, self._contigs))
            records = 0
            for table, ledger in results:
                records += ledger.records
                yield table, ledger
            if expected not in (None, records):
                raise OSError(f"part {number} has {records:,} records, not {expected:,}")
        except (OSError, ValueError) as error:
            raise self._source.error(
                f"it is damaged, or its index is stale ({error}); run `samtools index` again"
            ) from error

    def _in_sequence(self, job: Job[R], records: Iterator[Records]) -> Iterator[tuple[R, Ledger]]:
        return job.run(BamBatch, _ahead(records) if self._options.threads > 1 else records)


def _ahead(records: Iterator[Records]) -> Iterator[Records]:
    """Decompress on a second thread, which needs no index."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, records, None) for _ in range(BATCHES_AHEAD))
        while some := coming.popleft().result():
            coming.append(pool.submit(next, records, None))
            yield some
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _read_slice(path: str, contigs: int, job: Job[R], part: Slice) -> list[tuple[R, Ledger]]:
    return list(job.run(BamBatch, part.records(path, contigs)))
