"""What commands do around their work: progress, Ctrl-C and output."""

import contextlib
import errno
import math
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import typer

from ..errors import InputError, choice
from ..symbolic.aliases import Axes, Several
from .flags import Paper

_SHOW_FROM = time.monotonic() + 1  # a quicker command needs no sign of life
_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EPIPE)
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


@contextlib.contextmanager
def printing() -> Iterator[None]:
    """Flush standard output after the block. Its failure must not get the status of a failed check."""
    try:
        try:
            yield
        finally:
            if sys.stdout and not sys.stdout.closed:
                sys.stdout.flush()
    except OSError as reason:
        if reason.errno not in _UNWRITABLE:
            raise
        with contextlib.suppress(OSError):
            sys.stdout.close()  # or Python would try again as it exits
        raise InputError(
            f"Cannot write to standard output: {reason.strerror}. Send it to another place."
        ) from None


def count(grids: Mapping[str, Several], **more: Any) -> int:
    """The number of points of a sweep over the --param grids, and over those of other flags."""
    from ..symbolic.parsing.grids import grid

    flags = {f"--param {name}": v for name, v in grids.items()} | {f"--{name}": v for name, v in more.items()}
    return math.prod(len(grid(values, flag, infinite=True)) for flag, values in flags.items())


class Delivery:
    """Where a result goes, and in what form. It is checked before the work starts."""

    def __init__(
        self,
        form: str,
        forms: str,
        paper: Paper,
        output: Path | None,
        plot: Path | None = None,
        read: Iterable[str | Path] = (),
    ) -> None:
        from ..api.files import check_writable
        from ..reports.latex import Page
        from ..reports.plots import file_format

        self.form, self.paper = choice("--format", form, forms.split()), paper
        self.output, self.plot = None if str(output) == "-" else output, plot
        if (paper.standalone or paper.labels or paper.line_width) and self.form != "latex":
            raise InputError("--standalone, --labels and --line-width apply to --format latex only.")
        Page.of(**paper.page)
        self.suffix = plot and file_format(plot)
        self._targets = [path for path in (self.output, plot) if path]
        check_writable(self._targets, read)

    def spare(self, paths: Iterable[str | Path]) -> None:
        """Refuse to write over further inputs."""
        from ..api.files import check_writable

        check_writable(self._targets, paths)

    def send(
        self, result: Any, draw: Callable[[Axes], Axes] | None = None, source: str | None = None
    ) -> None:
        """Print or write the result, or `source` if that is given; then the figure."""
        from ..api.files import write
        from ..reports.plots import figure

        with progress_bar():
            text = source or (
                result.latex(bool(self.paper.standalone), **self.paper.page)
                if self.form == "latex"
                else getattr(result, self.form)()
            )
        if self.output:
            write({self.output: text})
        else:
            with printing():
                print(text.rstrip("\n"))
        if self.plot and self.suffix and draw:
            with progress_bar():
                write({self.plot: figure([draw], self.suffix)})

    def run(self, work: Callable[[], Any], draw: Callable[[Any, Axes], Axes]) -> None:
        """Deliver a sweep or a simulation; after Ctrl-C, what there is of it."""
        from ..engine.solving.sweeps import Interrupted

        try:
            result = work()
        except Interrupted as stop:
            if stop.partial is not None and len(getattr(stop.partial, "points", "all")):
                self.send(stop.partial)
            print("Interrupted: only what was finished is delivered.", file=sys.stderr)
            raise typer.Exit(130) from None
        self.send(result, lambda ax: draw(result, ax))
        if getattr(result, "failed", False):
            print("Error: some points failed; the output says why.", file=sys.stderr)
            raise typer.Exit(3)
