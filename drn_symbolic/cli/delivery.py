"""Where a command's result goes, and in which format."""

import contextlib
import errno
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import typer

from ..errors import InputError, choice
from ..symbolic.aliases import Axes
from .flags import LABELS, LINE_WIDTH, Declared, FlagGroup, ModelFlags, flag
from .progress import progress_bar

_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EPIPE)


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


class Delivery(FlagGroup):
    """The flags for the output. They are checked before the work starts."""

    formats: tuple[str, ...] = ("text", "json", "latex", "csv")

    @classmethod
    def declared(cls) -> Declared:
        return {
            "form": (str, flag("--format", "FORMAT", f"One of {', '.join(cls.formats)}.", "text")),
            "standalone": (bool, flag("--standalone", "", "Make LaTeX a whole document.", False)),
            "labels": (str | None, LABELS),
            "line_width": (str | None, LINE_WIDTH),
            "output": (Path | None, flag("-o --output", "FILE", "Write here, not to standard output.")),
        }

    def __init__(
        self, form: str, standalone: bool, labels: str | None, line_width: str | None, output: Path | None,
        plot: Path | None = None, backend: str | None = None, model: ModelFlags | None = None,
    ) -> None:  # fmt: skip
        from ..reports.latex import Page
        from ..reports.plots import file_format

        self.form, self.plot = choice("--format", form, self.formats), plot
        if (standalone or labels or line_width) and self.form != "latex":
            raise InputError("--standalone, --labels and --line-width apply to --format latex only.")
        if backend and self.form != "python":
            raise InputError("--backend applies to --format python only.")
        stored = model.inputs if model else {}
        labels, line_width = (
            stored.get("labels") if labels is None else labels,
            line_width or stored.get("line-width"),
        )
        Page.of(line_width, labels)  # refuses bad values
        self._keywords: dict[str, dict[str, object]] = {
            "latex": {"standalone": standalone, "labels": labels, "line_width": line_width},
            "python": {"backend": backend or "numpy"},
        }
        self._output, self._suffix = None if str(output) == "-" else output, file_format(plot) if plot else ""
        self.spare(model.files if model else ())
        if model:
            model.spare = self.spare

    def digits(self, asked: int | None, usual: int | None = 30) -> Any:
        """The digits that were asked for, or else the `usual` number. LaTeX is for a paper, and has fewer."""
        from ..reports.latex import DIGITS

        return asked if asked is not None else DIGITS if self.form == "latex" else usual

    def spare(self, inputs: Iterable[str | Path]) -> None:
        """Refuse an output that cannot be written, or that is one of these input files."""
        from ..api.files import check_writable

        check_writable([path for path in (self._output, self.plot) if path], inputs)

    def send(self, result: Any, draw: Callable[[Axes], Axes] | None = None) -> None:
        """Print or write the result by the method that the format names, and then draw the figure."""
        from ..api.files import write
        from ..reports.plots import figure

        with progress_bar():
            text = getattr(result, self.form)(**self._keywords.get(self.form, {}))
        if self._output:
            write({self._output: text})
        else:
            with printing():
                print(text.rstrip("\n"))
        if self.plot and draw:
            with progress_bar():
                write({self.plot: figure([draw], self._suffix)})

    def run(
        self,
        work: Callable[..., Any],
        jobs: int | None = None,
        points: Callable[[], int] = lambda: 1,
        draw: Callable[[Any, Axes], Axes] = lambda result, ax: result.plot(ax),
    ) -> None:
        """Deliver the result of a sweep; after Ctrl-C, the points that were finished.

        `work` gets the keyword `progress`, and `executor` too if the command has `jobs`. No more processes
        are started than there are `points`.
        """
        from ..api.sweeps import Interrupted
        from .workers import workers

        try:
            with (
                workers(1 if jobs is None else jobs, points() if jobs and jobs > 1 else 1) as pool,
                progress_bar() as progress,
            ):
                result = work(progress=progress, **({} if jobs is None else {"executor": pool}))
        except Interrupted as stop:
            if stop.partial is not None and len(getattr(stop.partial, "points", "all")):
                self.send(stop.partial)
            print("Interrupted: only what was finished is delivered.", file=sys.stderr)
            raise typer.Exit(130) from None
        self.send(result, lambda ax: draw(result, ax))
        if getattr(result, "failed", False):
            print("Error: some points failed; the output says why.", file=sys.stderr)
            raise typer.Exit(3)


class DeliveryWithPlot(Delivery):
    """The flags for the output of a command that can draw a figure."""

    @classmethod
    def declared(cls) -> Declared:
        plot = flag("--plot", "FILE", "Draw a figure: .pdf, .png or .svg.")
        return {"plot": (Path | None, plot), **super().declared()}


class DeliveryWithCode(Delivery):
    """The flags for the output of a command that can export a Python module."""

    formats = (*Delivery.formats, "python")

    @classmethod
    def declared(cls) -> Declared:
        backend = flag("--backend", "NAME", "numpy or mpmath, for --format python.")
        return {"backend": (str | None, backend), **super().declared()}
