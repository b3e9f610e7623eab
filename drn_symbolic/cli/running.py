"""What commands do around their work: progress, Ctrl-C and output."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import typer

from ..errors import InputError, choice


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """A bar on a terminal's standard error, once the work has taken a second."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, timer = bar.add_task("working", total=None), threading.Timer(1, bar.start)
    timer.start()
    try:
        yield lambda done, total: bar.update(task, completed=done, total=total)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()


def swept(param: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters that have one value, and those that have a grid."""
    from ..parsing.parameters import split

    grids = {k: v for k, v in param.items() if isinstance(v, list) or ":" in str(v) or len(split(str(v))) > 1}
    return {k: v for k, v in param.items() if k not in grids}, grids


class Delivery:
    """Where a result goes, and in what form. It is checked before the work starts."""

    def __init__(
        self,
        form: str,
        forms: str,
        standalone: bool,
        output: Path | None,
        plot: Path | None = None,
        read: Iterable[Any] = (),
    ) -> None:
        from ..api.files import check_writable
        from ..rendering.plots import file_format

        self.form, self.standalone = choice("--format", form, forms.split()), standalone
        self.output, self.plot = None if str(output) == "-" else output, plot
        if standalone and self.form != "latex":
            raise InputError("--standalone applies to --format latex only.")
        self.suffix = plot and file_format(plot)
        self._targets = [path for path in (self.output, plot) if path]
        check_writable(self._targets, read)

    def spare(self, paths: Iterable[Any]) -> None:
        """Refuse to write over further inputs."""
        from ..api.files import check_writable

        check_writable(self._targets, paths)

    def send(self, result: Any, draw: Callable[[Any], Any] | None = None, source: str | None = None) -> None:
        """Print or write the result, or `source` if that is given; then the figure."""
        from ..api.files import write
        from ..rendering.plots import figure

        text = source or (
            result.latex(self.standalone) if self.form == "latex" else getattr(result, self.form)()
        )
        if self.output:
            write({self.output: text})
        else:
            print(text.rstrip("\n"))
        if self.plot and self.suffix and draw:
            write({self.plot: figure([draw], self.suffix)})

    def run(self, work: Callable[[], Any], draw: Callable[[Any, Any], Any]) -> None:
        """Deliver a sweep or a simulation; after Ctrl-C, what there is of it."""
        from ..solving.sweeps import Interrupted

        try:
            result = work()
        except Interrupted as stop:
            if stop.partial is not None and len(getattr(stop.partial, "points", "all")):
                self.send(stop.partial)
            print("Interrupted: only what was finished is delivered.", file=sys.stderr)
            raise typer.Exit(130) from None
        self.send(result, lambda ax: draw(result, ax))
        if getattr(result, "failed", False):
            print("Error: some points failed; their rows say why.", file=sys.stderr)
            raise typer.Exit(3)
