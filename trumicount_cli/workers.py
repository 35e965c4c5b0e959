"""Spreads work over processes that never outlive the run."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from trumicount_cli.errors import TrumiError

T = TypeVar("T")
R = TypeVar("R")

RESULTS_AHEAD = 3
_task: Callable[[int], Any]


def in_parallel(function: Callable[[T], R], items: Sequence[T], processes: int) -> Iterator[R]:
    """Like `map`. Workers are forked, so they import nothing again and only the results are copied."""
    processes = min(processes, len(items))
    if processes <= 1:
        yield from map(function, items)
        return
    lifeline = os.pipe()
    pool = ProcessPoolExecutor(
        processes,
        multiprocessing.get_context("fork"),
        initializer=_start,
        initargs=(lambda number: function(items[number]), *lifeline),
    )
    running: deque[Future[R]] = deque()
    try:
        for number in range(len(items)):
            running.append(pool.submit(_run, number))
            if len(running) > RESULTS_AHEAD * processes:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
        pool.shutdown()
    except BrokenProcessPool as error:
        raise TrumiError("a worker process died; allow more memory, or use fewer --threads") from error
    finally:
        for end in lifeline:
            os.close(end)
        pool.shutdown(wait=False, cancel_futures=True)


def _start(task: Callable[[int], Any], listening: int, held: int) -> None:
    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.close(held)
    threading.Thread(target=_die_when_dropped, args=(listening,), daemon=True).start()


def _die_when_dropped(lifeline: int) -> None:
    """The pipe closes when the parent gives up, or is killed."""
    os.read(lifeline, 1)
    os._exit(1)


def _run(number: int) -> Any:
    return _task(number)
