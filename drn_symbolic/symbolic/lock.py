"""One lock around sympy, which changes mpmath's global precision for a moment when it compares numbers."""

import functools
import os
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

from .contexts import own_contexts

P = ParamSpec("P")
R = TypeVar("R")
# While others wait, a thread keeps the lock for as long as it had to wait, within these bounds in seconds.
TURN = 0.02, 0.3
# A fork waits this many seconds for its turn. The limit is for a holder that is itself waiting for the fork.
FORK_PATIENCE = 2.0


class _FairLock(threading.local):
    """A re-entrant lock that goes to a waiting thread first, so that a long call cannot keep it.

    Its holder works in the package's own arithmetic contexts.
    """

    _depth = 0
    _until: float | None = None  # the end of this thread's turn; None while it does not hold the lock
    _lock, _turnstile = threading.Lock(), threading.Lock()  # the next thread in line holds the turnstile

    def _take(self, timeout: float = -1) -> None:
        asked = time.monotonic()
        if not self._turnstile.acquire(timeout=timeout):
            return
        try:
            if self._lock.acquire(timeout=timeout):
                self._until = (now := time.monotonic()) + min(max(now - asked, TURN[0]), TURN[1])
        finally:
            self._turnstile.release()

    def _drop(self) -> None:
        if self._until is not None:  # Ctrl-C may have cut the wait short
            self._until = None
            self._lock.release()

    def __enter__(self) -> None:
        if not self._depth:
            self._take()
            self._contexts = own_contexts()
            self._contexts.__enter__()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._drop()
            self._contexts.__exit__(None, None, None)

    def give_way(self) -> None:
        """Let a waiting thread have its turn. Call it outside sympy and Arb, with no cache half filled."""
        if self._turnstile.locked() and self._until is not None and time.monotonic() > self._until:
            self._drop()
            self._take()

    def before_fork(self) -> None:
        """Wait for a turn, so that the child does not copy another thread's half-finished work."""
        if not self._depth:
            self._take(FORK_PATIENCE)

    def after_fork_in_parent(self) -> None:
        if not self._depth:
            self._drop()

    def after_fork_in_child(self) -> None:
        """Start with new locks, since the threads that held or awaited the old ones are gone."""
        _FairLock._lock, _FairLock._turnstile, self._until = threading.Lock(), threading.Lock(), None
        if self._depth:
            self._take()


LOCK = _FairLock()
if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(
        before=LOCK.before_fork,
        after_in_parent=LOCK.after_fork_in_parent,
        after_in_child=LOCK.after_fork_in_child,
    )


def exclusive(function: Callable[P, R]) -> Callable[P, R]:
    """Make a public call safe to use from several threads, whatever arithmetic contexts they have set."""

    @functools.wraps(function)
    def locked(*args: P.args, **kwargs: P.kwargs) -> R:
        with LOCK:
            return function(*args, **kwargs)

    return locked


class lazy(Generic[R]):
    """A cached property. Python 3.11's `cached_property` has its own lock, so `give_way` could deadlock."""

    def __init__(self, compute: Callable[[Any], R]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, owner: object, _: type | None = None) -> R:
        if owner is None:
            return self  # type: ignore[return-value]
        return vars(owner).setdefault(self._compute.__name__, self._compute(owner))


class Frozen:
    """An object whose attributes are set once. `_transient` names its caches, which are never pickled."""

    _transient: tuple[str, ...] = ()

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__ or hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} is immutable; make a new one to change {name}.")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in self.__dict__.items() if name not in self._transient}
