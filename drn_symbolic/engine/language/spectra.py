"""A(s), B(s) and Λ(s) of a theory's spectrum, as formulas where it has them, and else as numbers."""

import warnings

import numpy as np
import sympy as sp

from ...errors import InputError
from ...models.spectra.moment_bounds import UNDETERMINED, Moments
from ...models.spectra.spec import Reader
from ...models.spectra.transforms import Transforms
from ...numerics.arithmetic import Arithmetic, Number, finite
from ...numerics.scope import Scope
from ...numerics.staged import Payload
from ...symbolic.functions import A, B, Computed, LogDet, Transform
from ...symbolic.integrals import is_closed
from ...symbolic.parsing.parameters import Parameters
from ...symbolic.symbols import s, typed_name

KINDS = (A, B, LogDet)


class TheorySpectrum:
    """The measure that the key `spectrum` states."""

    def __init__(self, text: str, parameters: Parameters) -> None:
        self._scope = Scope()
        reader = Reader(parameters, self._scope)
        if isinstance(measure := reader.read(text), Moments):
            raise InputError(UNDETERMINED)
        self._transforms = transforms = Transforms(measure.transforms, measure.mean)
        self.paths = tuple(reader.paths)
        for note in reader.notes:
            warnings.warn(note, stacklevel=1)
        # The parameters are read as a built-in problem's, so that none is taken for s. Then they get their
        # names.
        self._names = {
            v: sp.Symbol(typed_name(v), **v.assumptions0)
            for v in self._scope.parameters(transforms.constants)
        }
        self.free_symbols = set(self._names.values())
        formulas = self._scope.inline(sp.Tuple(transforms.a, transforms.b, transforms.log_det))
        is_explicit = not (transforms.unknowns or transforms.system.tables)
        self._formulas = formulas if is_explicit and formulas is not None and is_closed(formulas) else None

    def written_out(self, node: Transform) -> sp.Expr:
        """A transform, or one of its derivatives, in the form that is computed."""
        (order, at), kind = node.args, KINDS.index(node.func)
        if self._formulas is not None:
            return self._formulas[kind].diff(s, order).xreplace({**self._names, s: at})
        if self.free_symbols:
            names = ", ".join(sorted(map(str, self.free_symbols)))
            raise InputError(
                f"This spectrum has no explicit transforms, so {names} needs a value. Use --param."
            )
        return Numerical(Payload(self), sp.Integer(kind), order, at)

    def evaluate(self, kind: int, order: int, at: Number, ar: Arithmetic) -> Number:
        """The derivative of this order. Beyond the first, which is exact, it is a central difference."""
        if order > 1:
            with ar.wider(3 * ar.bits // 2 + 8) as wide:
                step = (at := wide.array(at)) * wide.tiny(wide.bits / 3)
                below, above = (self.evaluate(kind, order - 1, at + k * step, wide) for k in (-1, 1))
                return (above - below) / (2 * step)
        transforms = self._transforms
        reals = self._scope.values(transforms.constants, ar.bits)
        constants = {e: ar.number(real.value) for e, real in zip(transforms.constants, reals, strict=True)}
        if KINDS[kind] is LogDet:
            return transforms.log_dets(at, ar, constants)
        return transforms(at, ar, constants, order)[kind + 2 * order] / at**order


class Numerical(Computed):
    """Numerical(spectrum, kind, n, s) is the n-th derivative of A, B or Λ, for a spectrum with no formula."""

    @property
    def inputs(self) -> tuple[sp.Expr, ...]:
        return self.args[3:]

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        spectrum, kind, order, at = self.args
        slope = (
            KINDS[kind](order, s)
            .diff(s)
            .replace(lambda e: isinstance(e, Transform), spectrum.content.written_out)
        )
        return slope.xreplace({s: at}) * at.diff(symbol)

    def evaluate(self, ar: Arithmetic, *values: Number) -> Number:
        at = ar.array(np.ravel(values[0]))
        result, rows = at * np.nan, np.flatnonzero(finite(at) & (at > 0))
        if rows.size:
            result[rows] = self.args[0].content.evaluate(int(self.args[1]), int(self.args[2]), at[rows], ar)
        return result.reshape(np.shape(values[0]))[()]
