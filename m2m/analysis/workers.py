"""Spreading independent jobs over the machine's cores."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from m2m.util.errors import RunError
from m2m.util.progress import Step

# Each worker reads the upstream modules that it needs for itself, so more of them repeat more work and use more memory.
_MAX_WORKERS = 4
_MIN_BYTES_EACH = 150_000
_MAX_BYTES_AT_ONCE = 20_000_000
_BATCH = 6


class WorkItem(NamedTuple):
    work: Callable[[], Any]
    size: int = 0
    """The bytes of source to read, which say whether more processes pay."""


_jobs: Sequence[WorkItem] = ()


@contextmanager
def without_collector() -> Iterator[None]:
    """Pause garbage collection. Summaries live until the end and syntax trees have no cycles, so it only costs time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.freeze()
            gc.enable()
            gc.unfreeze()


def run_jobs(jobs: Sequence[WorkItem], step: Step) -> list[Any]:
    """Run the jobs, in several processes if they are large enough, and return their results in order."""
    size = sum(job.size for job in jobs)
    workers = min(_most_workers(), size // _MIN_BYTES_EACH)
    if (workers < 2 and size <= _MAX_BYTES_AT_ONCE) or not _can_fork():
        outcomes = (job.work() for job in jobs)
    else:
        groups = _groups(jobs, _MAX_BYTES_AT_ONCE)
        outcomes = (result for group in groups for result in _in_processes(group, workers, _BATCH))
    return _collected(outcomes, len(jobs), step)


def run_each(analyses: Sequence[Callable[[], Any]], step: Step) -> list[Any]:
    """Run whole analyses side by side. Each worker keeps what it has read for its next one, and starts no others."""
    workers = min(_most_workers(), len(analyses))
    if workers < 2 or not _can_fork():
        return _collected((work() for work in analyses), len(analyses), step)
    return _collected(_in_processes(list(map(WorkItem, analyses)), workers, 1), len(analyses), step)


def _most_workers() -> int:
    return min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, _MAX_WORKERS)


def _can_fork() -> bool:
    """Only a worker sees jobs here."""
    return hasattr(os, "fork") and not _jobs


def _collected(outcomes: Iterator[Any], total: int, step: Step) -> list[Any]:
    results = []
    for result in outcomes:
        results.append(result)
        step.update(len(results), total)
    return results


def _groups(jobs: Sequence[WorkItem], most: int) -> Iterator[list[WorkItem]]:
    """Split the jobs into groups that each get fresh workers, since a worker keeps all that it has read."""
    totals = accumulate(job.size for job in jobs)
    for _, group in groupby(zip(jobs, totals, strict=True), key=lambda pair: pair[1] // most):
        yield [job for job, _ in group]


def _in_processes(jobs: Sequence[WorkItem], workers: int, batch: int) -> Iterator[Any]:
    global _jobs
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    # Forked workers inherit the jobs and the source, so that only an index and a result cross between processes.
    _jobs = jobs
    pool = ProcessPoolExecutor(workers, get_context("fork"), _start_worker, (os.getpid(),))
    try:
        yield from pool.map(_run, range(len(jobs)), chunksize=batch)
    except BrokenProcessPool as error:
        raise RunError("An analysis process was killed.", "Check that the machine has free memory.") from error
    finally:
        _jobs = ()
        pool.shutdown(cancel_futures=True)


def _run(index: int) -> Any:
    return _jobs[index].work()


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """End this worker when its parent is gone. Otherwise it would keep a killed m2m's locks."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
