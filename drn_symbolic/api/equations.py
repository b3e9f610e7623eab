"""A problem's equations, to print, to export, or to test one's own solution against."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from ..errors import InputError, choice
from ..notation import symbols
from ..notation.functions import plain
from ..notation.lock import exclusive
from ..notation.symbols import T
from ..numerics.arithmetic import precision, to_mpmath
from ..numerics.certify import bits_for
from ..parsing.parameters import number
from ..rendering import python
from ..rendering.equations import PrintedEquations
from ..solving.model import CONSTANTS, Setting
from ..solving.regimes import Regimes
from ..solving.residuals import right_sides
from ..spectra.moment_bounds import UNDETERMINED
from .learner import equations_of


class Equations(PrintedEquations):
    """The potential, the fixed-point equations and the error. `Problem.equations` makes one."""

    @property
    @exclusive
    def potential(self) -> sp.Expr:
        """The potential, in plain sympy."""
        return plain(self._whole(self._fixed.formula))

    @property
    @exclusive
    def equations(self) -> dict[str, sp.Expr]:
        """The right-hand side of each order parameter's equation, in plain sympy."""
        return {name.name: plain(self._whole(rhs)) for name, rhs in self._fixed.equations}

    @property
    @exclusive
    def error(self) -> sp.Expr:
        """The test error in terms of the order parameters, in plain sympy."""
        return plain(self._whole(self._fixed.potential.error))

    def _regimes(self) -> Regimes:
        if self._model is None:
            raise InputError("This needs a model; leave out --general.")
        if not self._is_determined:
            raise InputError(UNDETERMINED)
        return Regimes(self._model)

    @exclusive
    def residuals(self, alpha: Any, lam: Any = None, **order_parameters: Any) -> dict[str, float]:
        """Left side minus right side of each equation, at your order parameters.

        They are `q` and `q_hat` for Bayes, and also `m`, `V`, `m_hat` and `V_hat` otherwise. `lam` is needed
        where the problem's own λ is "optimal".

        >>> import drn_symbolic as drn
        >>> equations = drn.Problem(drn.Network(layers=0, noise=1)).equations()
        >>> equations.residuals(alpha=1, q=0.25, q_hat=1)
        {'q': -0.25, 'q_hat': 0.42857142857142855}
        """
        regimes = self._regimes()
        names = {symbol.name: symbol for symbol in regimes.parameters}
        if set(order_parameters) != set(names):
            raise InputError(f"residuals needs alpha and exactly these order parameters: {', '.join(names)}.")
        given = {symbols.alpha: number(alpha, "alpha")} | {
            names[k]: number(v, k) for k, v in order_parameters.items()
        }
        penalty = self._penalty if lam is None else number(lam, "lam")
        if (penalty is None) == regimes.has_penalty:
            raise InputError(
                "residuals needs lam=… for a learner whose λ is optimal, and takes none for Bayes."
            )
        bits = bits_for(self.digits)
        sides = right_sides(regimes.model, given | ({} if penalty is None else {symbols.lam: penalty}), bits)
        with precision(2 * bits) as ar:
            lefts = regimes.model.scope.values([given[symbol] for symbol in names.values()], bits)
            return {
                n: float(ar.number(left.value) - ar.number(sides[s].value))
                for (n, s), left in zip(names.items(), lefts, strict=True)
            }

    def python(self, backend: str = "numpy") -> str:
        """The source of a standalone module, for "numpy" or "mpmath", whose `solve(alpha)` returns the error.

        >>> import drn_symbolic as drn
        >>> module = {}
        >>> exec(drn.Problem(drn.Network(layers=0, noise="1/2")).equations().python(), module)
        >>> round(float(module["solve"](1)), 12)
        1.0
        """
        return exported([self], backend)


def _export(equations: Equations) -> python.Export:
    regimes = equations._regimes()
    untrained = sp.S.Half if regimes.is_angle else T
    is_optimal = regimes.has_penalty and equations._penalty is None
    hopeless = regimes.is_blind and (regimes.is_angle or is_optimal or not regimes.has_penalty)
    shortcuts = [("True" if hopeless else "alpha == 0", untrained)]
    shortcuts += [("alpha >= RANK", sp.S.Zero)] if regimes.recovers else []
    penalty = (
        "none" if not regimes.has_penalty else "optimal" if is_optimal and regimes.best is None else "given"
    )
    return python.Export(equations.inputs, regimes.model, shortcuts, regimes.peak_error, penalty)


@exclusive
def exported(tasks: Sequence[Equations], backend: str) -> str:
    """One module for one or two tasks on the same model."""
    backend, first = choice("--backend", backend, ("numpy", "mpmath")), tasks[0]
    regimes, bits = first._regimes(), bits_for(17) if backend == "numpy" else bits_for(first.digits) + 50
    model, student = regimes.model, regimes.model.student
    named = {symbol.name: model.constants[symbol] for symbol in CONSTANTS} | {"RANK": student.rank}
    named |= {
        str(student.transforms.named(e)).lstrip("_"): e
        for e in student.transforms.constants
        if str(e) not in named
    }
    named |= {symbol.name: e for e, symbol in python.closed_forms(student.transforms).items()}
    if regimes.has_penalty:
        named |= {"FLOOR": student.floor, "POWER": student.power}
        if (penalty := regimes.best if first._penalty is None else first._penalty) is not None:
            is_least = not model.scope.parameters([penalty]) and not model.scope.sign(penalty - regimes.least)
            named["LAMBDA"] = (
                regimes.least if is_least else sp.S.Zero if model.scope.is_zero(penalty) else penalty
            )
        else:
            named |= {"LEAST_LAMBDA": regimes.least, "SCALE": sp.S.One if regimes.is_blind else regimes.scale}
    constants: dict[str, Any] = {
        n: real.value for n, real in zip(named, model.scope.values(list(named.values()), bits), strict=True)
    }
    with precision(bits) as ar:
        tables = [
            [list(map(to_mpmath, column)) for column in table.nodes(ar)]
            for table in student.transforms.system.tables
        ]
        if regimes.has_penalty:
            constants["B_AT_0"] = to_mpmath(Setting(model, ar, bits).bottom[1])
            constants["ALWAYS_SEPARABLE"] = regimes.is_always_separable
    return python.module([_export(task) for task in tasks], constants, tables, backend, first.digits)


@exclusive
def general_equations(task: str = "regression", method: str = "bayes") -> Equations:
    """The equations with the model left symbolic, as the paper prints them.

    >>> general_equations().equations["q_hat"]
    K*alpha/(-K*q + T)
    """
    method, task, fixed = equations_of(method, task)
    return Equations({"task": task, "method": method}, 30, fixed)
