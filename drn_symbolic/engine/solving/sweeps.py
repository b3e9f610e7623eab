"""Many points, on any executor. Batches are fixed beforehand, so no digit depends on who runs them."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, TypeVar

R = TypeVar("R")
Progress = Callable[[int, int], None]  # (points done, points in all)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep. `partial` holds what was finished."""

    def __init__(self, partial: Any) -> None:
        self.partial = partial


def run(
    work: Callable[..., list[R]],
    batches: Sequence[tuple[Any, Sequence[Any], Any]],
    executor: Executor | None,
    progress: Progress | None,
) -> list[list[R]]:
    """`work(*batch)` for each batch, in order. The second item of a batch is its points."""
    done: list[list[R]] = []
    futures = []
    count, total = 0, sum(len(batch[1]) for batch in batches)
    try:
        futures = [executor.submit(work, *batch) for batch in batches] if executor else []
        for i, batch in enumerate(batches):
            done.append(futures[i].result() if futures else work(*batch))
            count += len(batch[1])
            if progress:
                progress(count, total)
    except KeyboardInterrupt:
        later = [
            f.result() for f in futures[len(done) :] if f.done() and not f.cancelled() and not f.exception()
        ]
        raise Interrupted(done + later) from None
    finally:
        for future in futures:
            future.cancel()
    return done
