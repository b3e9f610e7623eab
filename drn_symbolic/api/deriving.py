"""Everything for one activation, as files."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DrnError, InputError
from ..numerics.certify import bits_for
from ..options import keywords
from ..reports import latex, plots, report
from ..reports.definitions import definition_records
from ..reports.solutions import Sweep
from ..results.equations import EquationsRecord
from ..results.target import definitions, linear_share
from ..symbolic.aliases import Axes, GivenActivations, Json, Mpf, Several
from ..symbolic.lock import exclusive
from ..symbolic.symbols import m_1, typed_name
from ..theories.catalogue import learner_options
from . import files, options
from .equations import equations_record, exported, read_contents
from .learner import changed, specify
from .points import learning_curve
from .solving import Grids, sweep_over
from .specification import Specification
from .sweeps import Progress

NAMES = ("report.tex", "curve.pdf", "equations.py", "reference.json")
ALPHAS = "0.25:7:28"
# An average over the target's offset takes seconds for each α, so by default it gets fewer points.
AVERAGE_ALPHAS, AVERAGE_CURVE = "1:7:7", 20
AVERAGED = (
    "The target adds a constant to its output, which differs from target to target. The classification error "
    "is averaged over it."
)


@dataclass(frozen=True, repr=False)
class Derivation:
    """The `files` that `derive` wrote, and one of `sweeps` for each task. It prints a short summary."""

    files: tuple[Path, ...]
    sweeps: tuple[Sweep, ...]
    _summary: str

    def __repr__(self) -> str:
        return self._summary


def draw_theory(spec: Specification, alphas: Sequence[Mpf], ax: Axes) -> Axes:
    """The smooth curve over the range of `alphas`, with the plateau ε_r in regression."""
    values = np.array([float(alpha) for alpha in alphas if alpha is not None and alpha < np.inf] or [1.0])
    low, high = (values.min(), values.max()) if np.ptp(values) else (values[0] / 2, 2 * values[0] or 1)
    count = AVERAGE_CURVE if spec.models[0].random else 100
    curve = learning_curve(spec, (np.geomspace if plots.is_wide(values) else np.linspace)(low, high, count))
    curve.plot(ax, color="C0")
    if spec.inputs["task"] == "regression" and curve.eps_r:
        ax.axhline(curve.eps_r, color="0.4", linestyle=":", label=r"plateau $\epsilon_r$")
    return plots.with_legend(ax)


def _sweep(spec: Specification, alphas: Several, digits: int, progress: Progress | None) -> Sweep:
    usual = AVERAGE_ALPHAS if spec.models[0].random else ALPHAS
    return sweep_over(lambda _: spec, Grids(usual if alphas is None else alphas), digits, None, progress)


def _panel(spec: Specification, sweep: Sweep) -> Callable[[Axes], Axes]:
    """A smooth curve, unless a point failed, or each would take a search for the best λ of an average."""
    is_slow = spec.models[0].random and spec.method.loss and spec.penalty is None
    return (
        sweep.plot
        if sweep.failed or is_slow
        else functools.partial(draw_theory, spec, [p.alpha for p in sweep])
    )


def _draw_signal(spec: Specification, ax: Axes) -> Axes:
    """The share of each layer's variance that is linear in the input."""
    target = spec.network.target
    shares = [linear_share(layer.output, target.constants[m_1]) for layer in target.layers]
    return plots.signal_by_layer(ax, [1, *(real.value for real in spec.network.scope.values(shares, 40))])


def _symbolic(spec: Specification, digits: int) -> EquationsRecord:
    """The equations with the parameters left as symbols, and with the values that they have here."""
    if not spec.inputs["param"]:
        return equations_record(spec, digits)
    try:
        general = equations_record(specify(spec.inputs | {"param": None}), digits)
    except DrnError:  # the theory covers this value of the parameters, but not every value
        return equations_record(spec, digits)
    values = {name: value for name, _, value in definitions(spec.models[0].scope, bits_for(digits))}
    own = spec.network.record(digits)
    return replace(
        general,
        target=replace(general.target or own, numbers=own.numbers, first_layer=own.first_layer),
        by_name=[(name, f, values.get(name)) for name, f, _ in general.by_name or []],
        parameters={v: spec.inputs["param"].get(typed_name(v)) for v in general.parameters or ()},
    )


@exclusive
def derive_from(
    inputs: Mapping[str, Json],
    out: Path,
    alpha: Several,
    digits: int | None,
    read: Sequence[Path] = (),
    progress: Progress | None = None,
) -> Derivation:
    """`derive`, from the keys of a model file. `read` are files that must not be overwritten."""
    spec, remarks = specify(inputs), []
    activations = len(spec.network.target.sigmas)
    contents = read_contents(inputs.get("steps") or False, None, inputs.get("name"), activations, digits)
    page = latex.Page.of(inputs.get("line-width"), inputs.get("labels"))
    tabled, digits = digits or latex.DIGITS, spec.digits(digits)
    specs, scope = [spec], spec.determined().model.scope
    if not keywords(learner_options(), inputs):
        try:
            specs.append(changed(spec, task="classification"))
        except InputError as refusal:
            remarks.append(f"Classification is left out. {refusal}")
    remarks += [AVERAGED] if any(each.models[0].random for each in specs) else []
    remarks += spec.notes
    paths = [out / file for file in NAMES]
    files.check_writable(paths, [*read, *spec.network.spectrum.paths], make_folders=True)
    sweeps = [_sweep(each, alpha, digits, progress) for each in specs]
    shown = [_symbolic(each, contents.digits) for each in specs]
    reference = json.loads(sweeps[0].json()) | {
        "other_tasks": [json.loads(sweep.json()) for sweep in sweeps[1:]]
    }
    reference["definitions"] = definition_records(definitions(scope, bits_for(digits)), digits)
    panels = list(map(_panel, specs, sweeps))
    panels += [] if spec.network.target.is_plain else [functools.partial(_draw_signal, spec)]
    texts = (
        report.report(shown, sweeps, contents, tabled, page),
        plots.figure(panels, "pdf"),
        exported(specs, digits, "numpy"),
        json.dumps(reference, indent=2),
    )
    files.write(dict(zip(paths, texts, strict=True)))
    return Derivation(tuple(paths), tuple(sweeps), report.summary(sweeps, remarks, list(map(str, paths))))


def derive(
    activation: GivenActivations,
    out: str | Path,
    *,
    alpha: Several = None,
    digits: int | None = None,
    **model: Any,
) -> Derivation:
    """Write report.tex, curve.pdf, equations.py and reference.json into the folder `out`.

    `model` takes the keywords of `Network` and `Problem`. With none of `Problem`'s, both tasks are covered.
    `name`, `steps`, `labels` and `line_width` shape the report, as they do for `Problem.equations`. `alpha`
    is 0.25:7:28 by default, and 1:7:7 for an error
    that is averaged over the target's offset. Each number is the one that `solve` gives.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in derive("erf", folder, alpha=[1, 2], layers=2).files]
    ['report.tex', 'curve.pdf', 'equations.py', 'reference.json']
    """
    return derive_from(
        options.normalised({"activation": activation, **model}, "derive"), Path(out), alpha, digits
    )
