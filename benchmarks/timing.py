"""Timing with cold caches: every run is a fresh fork of a process that has done only the imports."""

import multiprocessing
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Timing(NamedTuple):
    seconds: float
    preparation: float
    result: Any


def _once(work: Callable[[], Any], prepare: Callable[[], Any] | None) -> Timing:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        began = time.perf_counter()
        if prepare:
            prepare()
        ready = time.perf_counter()
        result = work()
        sender.send(Timing(time.perf_counter() - ready, ready - began, result))

    process = context.Process(target=child)
    process.start()
    sender.close()
    timing = receiver.recv()
    process.join()
    return timing


def median(timings: Sequence[Timing]) -> Timing:
    """The median times, with the first result."""
    medians = (statistics.median(timing[i] for timing in timings) for i in (0, 1))
    return Timing(*medians, timings[0].result)


def timed(work: Callable[[], Any], prepare: Callable[[], Any] | None = None, runs: int = 3) -> Timing:
    """The median times of `work` and of `prepare`, which runs before it in the same process."""
    return median([_once(work, prepare) for _ in range(runs)])


def command(arguments: Sequence[str], runs: int = 3) -> tuple[float, float]:
    """The median seconds of a whole command, and the peak megabytes of its largest process."""
    seconds, peak = [], 0.0
    for _ in range(runs):
        began = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{' '.join(arguments)} failed")
        seconds.append(time.perf_counter() - began)
        peak = max(peak, usage.ru_maxrss / 1024)
    return statistics.median(seconds), peak
