"""A problem's equations, to print, to export, or to test one's own solution against."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from ..errors import InputError, choice
from ..export.module import Task, module
from ..notation import symbols
from ..notation.functions import plain
from ..notation.lock import exclusive
from ..numerics.arithmetic import precision
from ..numerics.certify import bits_for
from ..parsing.parameters import Parameters, number, typed
from ..rendering.equations import PrintedEquations
from ..solving.regimes import Regimes
from ..solving.residuals import right_sides
from ..spectra.moment_bounds import UNDETERMINED
from ..theories.methods import read_method
from ..theories.theory import Traits


class Equations(PrintedEquations):
    """The potential, the fixed-point equations and the error. `Problem.equations` makes one."""

    @property
    @exclusive
    def potential(self) -> sp.Expr:
        """The potential, in plain sympy."""
        assert self._system.potential is not None
        return plain(self._whole(self._system.potential.right))

    @property
    @exclusive
    def equations(self) -> dict[str, sp.Expr]:
        """The right-hand side of each order parameter's equation, in plain sympy; under "0", the intercept's."""
        return {str(left): plain(self._whole(right)) for left, right, _ in self._system.equations}

    @property
    @exclusive
    def error(self) -> sp.Expr:
        """The test error in terms of the order parameters, in plain sympy."""
        return plain(self._whole(self._system.observables[symbols.error]))

    def _regimes(self) -> Regimes:
        if self._model is None:
            raise InputError("This needs a model; leave out --general.")
        if not self._is_determined:
            raise InputError(UNDETERMINED)
        return Regimes(self._model)

    @exclusive
    def residuals(self, alpha: Any, lam: Any = None, **order_parameters: Any) -> dict[str, float]:
        """Left side minus right side of each equation, at your order parameters.

        They are `q` and `q_hat` for Bayes, and also `m`, `V`, `m_hat` and `V_hat` otherwise; and
        `intercept` where it has an equation. `lam` is needed where the problem's own λ is "optimal".

        >>> import drn_symbolic as drn
        >>> equations = drn.Problem(drn.Network(layers=0, noise=1)).equations()
        >>> equations.residuals(alpha=1, q=0.25, q_hat=1)
        {'q': -0.25, 'q_hat': 0.42857142857142855}
        """
        regimes = self._regimes()
        if regimes.model.random:
            raise InputError("The order parameters differ from target to target. State an offset.")
        names = {
            e.name: name for e, name in regimes.system.observables.items() if name in regimes.system.symbols
        }
        if set(order_parameters) != set(names):
            raise InputError(f"residuals needs alpha and exactly these order parameters: {', '.join(names)}.")
        given = {symbols.alpha: number(alpha, "alpha")} | {
            names[k]: number(v, k) for k, v in order_parameters.items()
        }
        penalty = self._penalty if lam is None else number(lam, "lam")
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

    def python(self, backend: str = "numpy") -> str:
        """The source of a standalone module, for "numpy" or "mpmath", whose `solve(alpha)` returns the error.

        >>> import drn_symbolic as drn
        >>> module = {}
        >>> exec(drn.Problem(drn.Network(layers=0, noise="1/2")).equations().python(), module)
        >>> round(float(module["solve"](1)), 12)
        1.0
        """
        return exported([self], backend)


@exclusive
def exported(tasks: Sequence[Equations], backend: str) -> str:
    """One module for one or two tasks on the same model."""
    own = [Task(each.inputs, each._regimes().model, each._penalty) for each in tasks]
    return module(own, choice("--backend", backend, ("numpy", "mpmath")), tasks[0].digits)


@exclusive
def general_equations(
    task: str = "regression", method: str | None = None, *, loss: Any = None, intercept: bool = False
) -> Equations:
    """The equations with the model left symbolic, as the paper prints them.

    >>> general_equations().equations["q_hat"]
    K*alpha/(-K*q + T)
    """
    loss = None if loss is None else typed(loss)
    chosen = read_method(task, method, loss, intercept, Parameters())
    inputs = {"task": chosen.task, "method": chosen.name, "loss": loss, "intercept": intercept}
    return Equations(inputs, 30, chosen.theory(has_offset=intercept and chosen.has_labels).system(Traits()))
