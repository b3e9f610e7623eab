"""The one sweep: work at every point of some grids, on any executor.

The tasks are fixed beforehand, so no digit depends on who runs them.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from ..errors import DrnError, InputError
from ..numerics.scope import as_numbers
from ..symbolic.aliases import Inputs, Mpf, Several
from ..symbolic.lock import exclusive
from ..symbolic.parsing.grids import MAX_POINTS, grid
from ..symbolic.parsing.parameters import several, typed

Row = TypeVar("Row")
Whole = TypeVar("Whole")
Progress = Callable[[int, int], None]  # is told how many points are done, and how many there are


class Place(NamedTuple):
    """One point of some grids: its values as text, to put into formulas, and as numbers, to report."""

    texts: dict[str, str]
    numbers: dict[str, Mpf]


@exclusive
def count(grids: Mapping[str, Several], flag: str = "--param ") -> int:
    """The number of points of some grids. `flag` comes before a grid's name in a message."""
    return math.prod(len(grid(values, flag + name, infinite=True)) for name, values in grids.items())


@exclusive
def places(grids: Mapping[str, Several], digits: int, flag: str = "--param ") -> list[Place]:
    """Every combination of the grids' values, the last grid varying fastest.

    >>> [place.texts for place in places({"a": "0:1:2", "b": "1/3"}, 10)]
    [{'a': '0', 'b': '1/3'}, {'a': '1', 'b': '1/3'}]
    """
    exact = [grid(values, flag + name) for name, values in grids.items()]
    if math.prod(map(len, exact)) > MAX_POINTS:
        raise InputError(f"The grids make more than the limit of {MAX_POINTS} points.")
    texts = itertools.product(*(list(map(typed, axis)) for axis in exact))
    numbers = itertools.product(*(as_numbers(axis, digits) for axis in exact))
    return [
        Place(dict(zip(grids, text, strict=True)), dict(zip(grids, number, strict=True)))
        for text, number in zip(texts, numbers, strict=True)
    ]


def as_text(grids: Mapping[str, Several]) -> Inputs:
    """Grids as they are stored among the inputs."""
    return {name: each if isinstance(each, str) else ",".join(several(each)) for name, each in grids.items()}


@dataclass(frozen=True)
class Task(Generic[Row]):
    """The work at `size` points. It may go to another process, so its functions must pickle.

    If `work` fails, `failed` makes its rows from the error, and the sweep goes on. With no `failed`, or if it
    raises the error again, the sweep ends.
    """

    work: Callable[[], Sequence[Row]]
    failed: Callable[[DrnError], Sequence[Row]] | None = None
    size: int = 1

    def __call__(self) -> tuple[Sequence[Row], str]:
        """The rows, and the reason if the task's input was refused."""
        try:
            return self.work(), ""
        except DrnError as failure:
            if self.failed is None:
                raise
            return self.failed(failure), str(failure) if isinstance(failure, InputError) else ""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep. `partial` is the result of the tasks that were finished."""

    def __init__(self, partial: object) -> None:
        self.partial = partial


def sweep(
    tasks: Sequence[Task[Row]],
    gather: Callable[[tuple[Row, ...]], Whole],
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Whole:
    """The rows of the tasks, in order, gathered into a result. If every task is refused, so is the sweep."""
    done: list[tuple[Sequence[Row], str]] = []
    futures, ends = [], list(itertools.accumulate(task.size for task in tasks))

    def gathered() -> Whole:
        return gather(tuple(row for rows, _ in done for row in rows))

    try:
        futures = [executor.submit(task) for task in tasks] if executor else []
        for i, task in enumerate(tasks):
            done.append(futures[i].result() if futures else task())
            if progress:
                progress(ends[i], ends[-1])
    except KeyboardInterrupt:
        finished = (f for f in futures[len(done) :] if f.done() and not f.cancelled() and not f.exception())
        done += [future.result() for future in finished]
        raise Interrupted(gathered()) from None
    finally:
        for future in futures:
            future.cancel()
    if all(refusal for _, refusal in done):
        raise InputError(done[0][1])
    return gathered()
