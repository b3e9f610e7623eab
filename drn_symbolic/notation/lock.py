"""One lock around sympy, which changes mpmath's global precision for a moment when it compares numbers."""

import functools
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class _FairLock(threading.local):
    """A re-entrant lock that goes to a waiting thread first, so that a sweep cannot keep it for long."""

    depth = 0
    _lock, _turnstile = threading.Lock(), threading.Lock()

    def __enter__(self) -> None:
        if not self.depth:
            with self._turnstile:
                self._lock.acquire()
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        if not self.depth:
            self._lock.release()


LOCK = _FairLock()


def exclusive(function: Callable[P, R]) -> Callable[P, R]:
    """Make a public call safe to use from several threads."""

    @functools.wraps(function)
    def locked(*args: P.args, **kwargs: P.kwargs) -> R:
        with LOCK:
            return function(*args, **kwargs)

    return locked


class Frozen:
    """An object whose public attributes are set once. Those in `_transient` are caches, never pickled."""

    _transient: tuple[str, ...] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ or hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} is immutable; make a new one to change {name}.")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name not in self._transient}
