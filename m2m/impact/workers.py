"""Spreading independent jobs over the machine's cores."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from m2m.errors import RunError
from m2m.progress import Step

T = TypeVar("T")

# Each worker reads the upstream modules that it needs for itself, so more of them repeat more work and use more memory.
_MAX_WORKERS = 4
_MIN_BYTES_EACH = 150_000
_BATCH = 6

_jobs: Sequence[Callable[[], Any]] = ()


@contextmanager
def without_collector() -> Iterator[None]:
    """Summaries live until the end and syntax trees have no cycles, so the collector would only cost time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.freeze()
            gc.enable()
            gc.unfreeze()


def run_jobs(jobs: Sequence[Callable[[], T]], size: int, step: Step) -> list[T]:
    """The results in order. `size` is the bytes of source to read, which says whether more processes pay."""
    results = []
    for result in _results(jobs, size):
        results.append(result)
        step.update(len(results), len(jobs))
    return results


def _results(jobs: Sequence[Callable[[], T]], size: int) -> Iterator[T]:
    global _jobs
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    workers = min(cores, _MAX_WORKERS, size // _MIN_BYTES_EACH)
    if workers < 2 or not hasattr(os, "fork"):
        yield from (job() for job in jobs)
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    # Forked workers inherit the jobs and the source, so that only an index and a result cross between processes.
    _jobs = jobs
    pool = ProcessPoolExecutor(workers, get_context("fork"), _start_worker, (os.getpid(),))
    try:
        yield from pool.map(_run, range(len(jobs)), chunksize=_BATCH)
    except BrokenProcessPool as error:
        raise RunError("An analysis process was killed.", "Check that the machine has free memory.") from error
    finally:
        _jobs = ()
        pool.shutdown(cancel_futures=True)


def _run(index: int) -> Any:
    return _jobs[index]()


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A worker that outlived a killed m2m would keep its locks."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
