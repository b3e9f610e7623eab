"""Everything for one activation, as files."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DrnError, InputError
from ..notation.lock import exclusive
from ..notation.symbols import offset
from ..rendering import plots, report
from ..rendering.solutions import Sweep
from ..solving.sweeps import Progress
from ..spectra.moment_bounds import UNDETERMINED
from . import files, options
from .equations import Equations, exported
from .problem import Problem

NAMES = ("report.tex", "curve.pdf", "equations.py", "reference.json")
AT_ONE_DEVIATION = (
    "The target adds a constant to its output, which differs from target to target. Classification is "
    "given for a constant of one standard deviation."
)


@dataclass(frozen=True, repr=False)
class Derivation:
    """The `files` that `derive` wrote, and one of `sweeps` for each task. It prints a short summary."""

    files: tuple[Path, ...]
    sweeps: tuple[Sweep, ...]
    _summary: str

    def __repr__(self) -> str:
        return self._summary


def draw_theory(problem: Problem, alphas: Sequence[Any], ax: Any) -> Any:
    """The smooth curve over the range of `alphas`, with the plateau ε_r in regression."""
    values = np.array([float(alpha) for alpha in alphas])
    low, high = (values.min(), values.max()) if np.ptp(values) else (values[0] / 2, 2 * values[0] or 1)
    curve = problem.curve((np.geomspace if plots.is_wide(values) else np.linspace)(low, high, 100))
    curve.plot(ax, color="C0")
    if problem.inputs["task"] == "regression" and curve.eps_r:
        ax.axhline(curve.eps_r, color="0.4", linestyle=":", label=r"plateau $\epsilon_r$")
    return plots.with_legend(ax)


def _symbolic(problem: Problem, digits: int) -> Equations:
    """The equations with the parameters left as symbols, and with the values that they have here."""
    numeric = problem.equations(digits)
    if not problem.inputs["param"]:
        return numeric
    try:
        general = Problem.from_inputs(problem.inputs | {"param": None}).equations(digits)
    except DrnError:
        return numeric  # the theory covers this value of the parameters, but not every value
    values = {name: value for name, _, value in numeric._definitions or []}
    return replace(
        general, _definitions=[(name, f, values.get(name)) for name, f, _ in general._definitions or []]
    )


@exclusive
def derive_from(
    inputs: Mapping[str, Any],
    out: Path,
    alpha: Any,
    digits: int,
    read: Sequence[Path] = (),
    progress: Progress | None = None,
) -> Derivation:
    """`derive`, from the keys of a model file. `read` are files that must not be overwritten."""
    problems, remarks = [Problem.from_inputs(inputs)], []
    if problems[0]._learner.models[0].random:
        problems, remarks = [problems[0]._changed(offset="sd")], [AT_ONE_DEVIATION]
    if len(problems[0]._regimes) > 1:
        raise InputError(UNDETERMINED)
    if not any(inputs.get(key) is not None for key in options.LEARNER_KEYS):
        try:
            has_offset = problems[0].network._target.constants[offset] != 0
            problems.append(problems[0]._changed(task="classification", offset="sd" if has_offset else None))
            remarks += [AT_ONE_DEVIATION] if has_offset else []
        except InputError as refusal:
            remarks.append(f"Classification is left out. {refusal}")
    remarks += problems[0].network._spectrum.notes
    paths = [out / name for name in NAMES]
    files.check_writable(paths, [*read, *problems[0].network._spectrum.paths], make_folders=True)
    sweeps = [problem.sweep(alpha, digits, progress=progress) for problem in problems]
    shown = [_symbolic(problem, min(digits, report.REPORT_DIGITS)) for problem in problems]
    reference = json.loads(sweeps[0].json()) | {
        "other_tasks": [json.loads(sweep.json()) for sweep in sweeps[1:]]
    }
    reference["definitions"] = json.loads(problems[0].equations(digits).json())["definitions"]
    panels = [
        sweep.plot if sweep.failed else functools.partial(draw_theory, problem, [p.alpha for p in sweep])
        for problem, sweep in zip(problems, sweeps, strict=True)
    ]
    module = exported([problem.equations(digits) for problem in problems], "numpy")
    contents = (
        report.report(shown, sweeps, remarks),
        plots.figure(panels, "pdf"),
        module,
        json.dumps(reference, indent=2),
    )
    files.write(dict(zip(paths, contents, strict=True)))
    return Derivation(tuple(paths), tuple(sweeps), report.summary(sweeps, remarks, list(map(str, paths))))


def derive(
    activation: Any, out: str | Path, *, alpha: Any = "0.25:7:28", digits: int = 30, **model: Any
) -> Derivation:
    """Write report.tex, curve.pdf, equations.py and reference.json into the folder `out`.

    `model` takes the keywords of `Network` and `Problem`. With none of `Problem`'s, both tasks are covered.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in derive("erf", folder, alpha=[1, 2], layers=2).files]
    ['report.tex', 'curve.pdf', 'equations.py', 'reference.json']
    """
    return derive_from(
        options.normalised({"activation": activation, **model}, "derive"), Path(out), alpha, digits
    )
