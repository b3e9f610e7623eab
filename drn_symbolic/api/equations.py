"""A problem's equations, to print, to export, or to test one's own solution against."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from ..engine.solving.residuals import right_sides
from ..errors import InputError, choice
from ..numerics.arithmetic import precision
from ..numerics.certify import bits_for
from ..reports.equations import equations_blocks, equations_json
from ..reports.export.library import BACKENDS
from ..reports.export.module import Exported, Style, module
from ..reports.fixed_point import PARTS, Contents
from ..reports.result import Result
from ..reports.theory_file import theory_file
from ..results.equations import EquationsRecord, FixedPoint, learner_record
from ..results.target import definitions
from ..symbolic import symbols
from ..symbolic.aliases import Inputs, Json, Several, Typed
from ..symbolic.document import Block
from ..symbolic.functions import plain
from ..symbolic.lock import exclusive
from ..symbolic.parsing.parameters import Parameters, number, several, typed
from ..symbolic.parsing.tokens import spelled
from ..theories.catalogue import DEFAULT_METHOD, theory_of
from .learner import read_theory
from .options import model_options, switch
from .specification import Specification


@dataclass(frozen=True, repr=False, eq=False)
class Equations(Result):
    """The potential, the fixed-point equations and the error. `Problem.equations` makes one."""

    inputs: Inputs
    digits: int
    _found: EquationsRecord
    _spec: Specification | None = None
    _contents: Contents = Contents()

    @property
    @exclusive
    def potential(self) -> sp.Expr:
        """The potential, in plain sympy."""
        point = self._found.fixed_point
        assert point.system.potential is not None
        return plain(point.whole(point.system.potential.right))

    @property
    @exclusive
    def equations(self) -> dict[str, sp.Expr]:
        """The right side of each order parameter's equation, in plain sympy; under "0", the intercept's."""
        point = self._found.fixed_point
        return {str(left): plain(point.whole(right)) for left, right, _ in point.system.equations}

    @property
    @exclusive
    def error(self) -> sp.Expr:
        """The test error in terms of the order parameters, in plain sympy."""
        point = self._found.fixed_point
        return plain(point.whole(point.system.error))

    def _blocks(self) -> list[Block]:
        return equations_blocks(self._found, self._contents)

    def _record(self) -> dict[str, Json]:
        return equations_json(self._found, self._contents.has_steps)

    def _specified(self) -> Specification:
        if self._spec is None:
            raise InputError(
                "Only the equations of a stated model can be exported. Leave out --general, and give -a."
            )
        return self._spec

    @exclusive
    def residuals(self, alpha: Typed, lam: Typed = None, **order_parameters: Typed) -> dict[str, float]:
        """Left side minus right side of each equation, at your order parameters.

        They are `q` and `q_hat` for Bayes, and also `m`, `V`, `m_hat` and `V_hat` otherwise; and
        `intercept` where it has an equation. `lam` is needed where the problem's own λ is "optimal".

        >>> import drn_symbolic as drn
        >>> equations = drn.Problem(drn.Network(layers=0, noise=1)).equations()
        >>> equations.residuals(alpha=1, q=0.25, q_hat=1)
        {'q': -0.25, 'q_hat': 0.42857142857142855}
        """
        regimes = self._specified().determined()
        if regimes.model.random:
            raise InputError(
                "The order parameters depend on the target's constant. Give it a value with offset=…, or "
                "use center=True."
            )
        names = {
            e.name: name for e, name in regimes.system.observables.items() if name in regimes.system.symbols
        }
        if set(order_parameters) != set(names):
            raise InputError(f"residuals needs alpha and exactly these order parameters: {', '.join(names)}.")
        given = {symbols.alpha: number(alpha, "alpha")} | {
            names[k]: number(v, k) for k, v in order_parameters.items()
        }
        penalty = self._specified().penalty if lam is None else number(lam, "lam")
        if (penalty is None) == bool(regimes.penalty):
            raise InputError(
                "residuals needs lam=… for a learner whose λ is optimal, and takes none for Bayes."
            )
        bits = bits_for(self.digits)
        sides = right_sides(regimes.model, given | ({} if penalty is None else {symbols.lam: penalty}), bits)
        with precision(2 * bits) as ar:
            lefts = regimes.model.scope.values(
                [e.left.xreplace(given) for e in regimes.system.equations], bits
            )
            return {
                name: float(ar.number(left.value) - ar.number(side.value))
                for name, left, side in zip(names, lefts, sides, strict=True)
            }

    @exclusive
    def toml(self) -> str:
        """The problem as a theory's file, with `alpha` left free, from which to start a variant of it.

        >>> import drn_symbolic as drn
        >>> print(drn.Problem(drn.Network(layers=0, noise=1)).equations().toml())
        # Regression (Bayes) ...
        [unknown]
        q = "0:T/K"
        ...
        """
        spec = self._specified()
        return theory_file(self._found, spec.regimes[0].best if spec.penalty is None else spec.penalty)

    def python(self, backend: str = "numpy") -> str:
        """The source of a standalone module, for "numpy" or "mpmath", whose `solve(alpha)` returns the error.

        >>> import drn_symbolic as drn
        >>> module = {}
        >>> exec(drn.Problem(drn.Network(layers=0, noise="1/2")).equations().python(), module)
        >>> round(float(module["solve"](1)), 12)
        1.0
        """
        return exported([self._specified()], self.digits, backend)


def equations_record(spec: Specification, digits: int) -> EquationsRecord:
    """All that is shown of a problem's equations."""
    model, network = spec.models[0], spec.network
    named, penalty = definitions(model.scope, bits_for(digits)), spec.penalty
    point = FixedPoint(model.theory, model, penalty, not spec.models[1:], bool(network.target.layers))
    learner = learner_record(spec.method, penalty, spec.student)
    everything = [
        *model.inputs,
        *(name for name, _, _ in named),
        *(each.gamma for each in spec.student.layers),
    ]
    free = model.scope.parameters(
        [*everything, *([penalty] if penalty and learner.penalty == penalty else [])]
    )
    parameters = dict.fromkeys(sorted(free, key=str))
    own = {name: model.constants[name] for name in (symbols.rho, symbols.eps_r, symbols.T)}
    by_name, values = network.by_name(named), model.scope.known(list(own.values()), bits_for(digits))
    formulas = {name: f for name, f, _ in by_name}
    constants = [
        (k, formulas.get(e, e), v and v.value) for (k, e), v in zip(own.items(), values, strict=True)
    ]
    return EquationsRecord(
        spec.inputs,
        digits,
        point,
        learner,
        model,
        network.record(digits),
        named,
        by_name,
        parameters,
        spec.notes,
        constants,
    )


def read_contents(
    steps: bool, only: Several, name: str | None, activations: int = 1, digits: int | None = None
) -> Contents:
    """What to print, from the flags."""
    parts = (
        [choice("--only", part, PARTS) for item in several(only) for part in several(item)] if only else PARTS
    )
    if switch(steps, "--steps") and "equations" not in parts:
        raise InputError("--steps lead to the equations, so add --only equations.")
    if name is not None and (activations != 1 or not 0 < len(str(name).strip()) <= 20):
        raise InputError("--name takes at most 20 characters, and a target with one activation.")
    return Contents(parts, bool(steps), name and spelled(str(name)).strip(), digits or Contents.digits)


def _stated(inputs: Inputs) -> Inputs:
    """The task, and the inputs that differ from their defaults."""
    defaults = {each.key: each.default for each in model_options()} | {"task": None, "method": DEFAULT_METHOD}
    return {
        key: value for key, value in inputs.items() if value != defaults.get(key) and value not in ([], {})
    }


@exclusive
def exported(specs: Sequence[Specification], digits: int, backend: str) -> str:
    """The source of a Python module that solves one model, for one task or for both."""
    tasks = [Exported(_stated(spec.inputs), spec.determined().model, spec.penalty) for spec in specs]
    style, inputs = Style(choice("--backend", backend, BACKENDS), digits), specs[0].inputs
    about = "Replica equations from drn-symbolic. `solve(alpha)` gives the test error, or raises."
    about += f"\n\n{theory_of(inputs).source}"
    facts = Parameters.of(inputs["param"], inputs["assume"]).facts()
    return module(tasks, style, about, facts)


@exclusive
def general_equations(
    task: str = "regression",
    method: str | None = None,
    *,
    loss: Typed = None,
    intercept: bool = False,
    channel: str | None = None,
    flip: Typed = None,
    prior: str | None = None,
    steps: bool = False,
    only: Several = None,
    name: str | None = None,
) -> Equations:
    """The equations with the model left symbolic, as the paper prints them.

    >>> general_equations().equations["q_hat"]
    K*alpha/(-K*q + T)
    """
    given = {"task": task, "method": method, "loss": loss, "intercept": intercept}
    own = {"channel": channel, "flip": flip, "prior": prior}
    theory = read_theory(given | own)
    theory.require_general()
    chosen = theory.read_method(Parameters())
    inputs = given | {"task": chosen.task, "method": chosen.name, "loss": loss and typed(loss)}
    inputs |= {key: typed(value) for key, value in own.items() if value is not None}
    record = EquationsRecord(
        inputs, 30, FixedPoint(theory.general(chosen)), learner_record(chosen, symbols.lam)
    )
    return Equations(inputs, 30, record, None, read_contents(steps, only, name))
