"""One lock around sympy, which changes mpmath's global precision for a moment when it compares numbers."""

import functools
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
# While another thread waits, one may keep the lock for as many seconds as it waited itself, within these.
TURN = 0.02, 0.3


class _FairLock(threading.local):
    """A re-entrant lock that goes to a waiting thread first, so that a long call cannot keep it."""

    _depth = 0
    _until: float | None = None  # the end of this thread's turn
    _lock, _turnstile = threading.Lock(), threading.Lock()

    def _take(self) -> None:
        asked = time.monotonic()
        with self._turnstile:
            self._lock.acquire()
            self._until = (now := time.monotonic()) + min(max(now - asked, TURN[0]), TURN[1])

    def _drop(self) -> None:
        if self._until is not None:  # Ctrl-C may have cut the wait short
            self._until = None
            self._lock.release()

    def __enter__(self) -> None:
        if not self._depth:
            self._take()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._drop()

    def give_way(self) -> None:
        """Let a waiting thread have its turn. Call it outside sympy and Arb, with no cache half filled."""
        if self._turnstile.locked() and self._until is not None and time.monotonic() > self._until:
            self._drop()
            self._take()


LOCK = _FairLock()


def exclusive(function: Callable[P, R]) -> Callable[P, R]:
    """Make a public call safe to use from several threads."""

    @functools.wraps(function)
    def locked(*args: P.args, **kwargs: P.kwargs) -> R:
        with LOCK:
            return function(*args, **kwargs)

    return locked


class lazy(Generic[R]):
    """A cached property. Python 3.11's holds a lock of its own, with which giving way could deadlock."""

    def __init__(self, compute: Callable[[Any], R]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, owner: Any, _: type | None = None) -> R:
        if owner is None:
            return self  # type: ignore[return-value]
        return vars(owner).setdefault(self._compute.__name__, self._compute(owner))


class Frozen:
    """An object whose public attributes are set once. Those in `_transient` are caches, never pickled."""

    _transient: tuple[str, ...] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ or hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} is immutable; make a new one to change {name}.")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name not in self._transient}
