"""Runs through an alignment file, on several processes where it has an index."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice

import pandas as pd
import pyarrow as pa
from pysam import AlignedSegment, AlignmentFile

from trumicount_cli.counting.columns import Columns
from trumicount_cli.counting.options import CountOptions, Ledger
from trumicount_cli.counting.recipe import look_ahead
from trumicount_cli.errors import TrumiError
from trumicount_cli.formats.alignments import Batch, batches, open_file
from trumicount_cli.formats.slices import Slice, cut
from trumicount_cli.formats.source import Source
from trumicount_cli.tables import tally

BATCHES_PER_TABLE = 32

Tallied = tuple[pd.DataFrame | None, Ledger]


@dataclass(frozen=True)
class Job:
    """What to make of the records: columns, tallied by `keys`."""

    columns: Callable[[Batch], Columns]
    keys: list[str]
    sums: list[str]

    def run(self, records: Iterable[list[AlignedSegment]], *, indexed: bool) -> Tallied:
        ledger, parts = Ledger(), []
        for batch in records:
            ledger.records += len(batch)
            parts.append(pa.table(self.columns(Batch(batch, ledger.dropped, indexed=indexed))))
        if not parts:
            return None, ledger
        table = pa.concat_tables(parts).combine_chunks().to_pandas(use_threads=False)
        return tally(table, self.keys, self.sums), ledger


class Scan:
    def __init__(self, source: Source, file: AlignmentFile, options: CountOptions) -> None:
        self._source, self._options = source, options
        self._indexed = bool(source.path) and file.is_bam and file.has_index()
        self._first_record = file.tell() if self._indexed else 0
        self._batches = batches(file)
        self.evidence, self._held = look_ahead(file, self._batches, options)
        first_line = str(file.header).partition("\n")[0]
        self.is_sorted = self._indexed or "SO:coordinate" in first_line

    def tables(self, job: Job, ledger: Ledger) -> Iterator[pd.DataFrame]:
        """The job's tables, in the order of the file. Where they are cut depends on the threads."""
        for table, part in self._results(job):
            ledger.add(part)
            self._options.progress(part.records)
            if table is not None:
                yield table

    def _results(self, job: Job) -> Iterator[Tallied]:
        threads, path = self._options.threads, str(self._source.path)
        try:
            if self._indexed and threads > 1 and (slices := cut(path, self._first_record, threads)):
                yield from _in_parallel(path, job, slices, threads)
                return
        except (OSError, ValueError) as error:
            raise self._source.error(
                f"it is damaged, or its index is stale ({error}); run `samtools index` again"
            ) from error
        rest = chain(self._held, self._batches)
        while (result := job.run(islice(rest, BATCHES_PER_TABLE), indexed=self._indexed))[1].records:
            yield result


def _in_parallel(path: str, job: Job, slices: list[Slice], processes: int) -> Iterator[Tallied]:
    # Forked workers need not import anything again.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), initializer=_start_worker)
    running: deque[Future[Tallied]] = deque()
    try:
        for part in slices:
            running.append(pool.submit(_read_slice, path, job, part))
            if len(running) > 3 * processes:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenProcessPool as error:
        raise TrumiError(
            f"{path}: a worker process died; allow more memory, or use fewer --threads"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.disable()  # Records hold no cycles, so looking for them is wasted time.
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


_worker_file = cache(open_file)


def _read_slice(path: str, job: Job, part: Slice) -> Tallied:
    return job.run(part.batches(_worker_file(path)), indexed=True)
