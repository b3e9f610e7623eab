"""The processes behind --jobs.

They are told to drop their work, and never killed: a pool hangs if a worker dies while it sends a result.
"""

import _thread
import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from typing import Any

from ..errors import InputError, PrecisionError
from .progress import hide_progress

MAX_JOBS = 256
_MAX_PROCESSES = 61  # Windows cannot wait for more
_is_busy = False  # in a worker: whether an exception would end only its task


def _listen(stop: Any) -> None:
    """In a worker: once the pipe `stop` can be read, interrupt every task."""

    def interrupt(*_: Any) -> None:
        global _is_busy
        if _is_busy and stop.poll():
            _is_busy = False
            raise KeyboardInterrupt

    def watch() -> None:
        stop.poll(None)
        while True:
            _thread.interrupt_main()
            time.sleep(0.02)

    signal.signal(signal.SIGINT, interrupt)
    threading.Thread(target=watch, daemon=True).start()


def _task(work: Callable[..., Any], *arguments: Any) -> Any:
    global _is_busy
    try:
        _is_busy = True
        return work(*arguments)
    finally:
        _is_busy = False


class _Pool(ProcessPoolExecutor):
    def submit(self, work: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        return super().submit(_task, work, *arguments)


@contextlib.contextmanager
def workers(jobs: int, points: int) -> Iterator[Executor | None]:
    """A pool whose processes end with the block, however it ends."""
    if not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if (jobs := min(jobs, points, cores, _MAX_PROCESSES)) == 1:
        yield None
        return
    # Forked workers start with the imports done; elsewhere, or beside a thread, forking is not safe.
    hide_progress()
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    stop, switch = context.Pipe(duplex=False)
    pool = _Pool(jobs, context, initializer=_listen, initargs=(stop,))
    try:
        pool.submit(int)  # starts the workers before any other thread
        yield pool
    except BrokenExecutor:
        raise PrecisionError("A worker was killed, perhaps for lack of memory. Lower --jobs.") from None
    finally:
        switch.send(None)
        pool.shutdown(cancel_futures=True)
