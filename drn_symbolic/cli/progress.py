"""The progress bar."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator

_SHOW_FROM = time.monotonic() + 1  # a quicker command needs no sign of life
_shown = contextlib.ExitStack()  # takes down the bar that is on the screen


def hide_progress() -> None:
    """Take down the bar, and end its thread."""
    _shown.close()


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """A bar on a terminal's standard error. It takes the place of any bar before it."""
    hide_progress()
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("working", total=None)
    timer = threading.Timer(_SHOW_FROM - time.monotonic(), bar.start)
    timer.start()
    with _shown:
        for step in (bar.live.stop, timer.join, timer.cancel):
            _shown.callback(step)
        yield lambda done, total: bar.update(task, completed=done, total=total)
