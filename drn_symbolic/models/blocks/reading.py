"""From the text of a block to its operations. A block that the rules do not cover is refused."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import replace

import sympy as sp

from ...errors import InputError
from ...symbolic.functions import outermost
from ...symbolic.parsing.functions import Vocabulary
from ...symbolic.parsing.parameters import Parameters
from ...symbolic.printing import text as as_text
from ...symbolic.symbols import x
from ..activations.catalogue import GATES, VOCABULARY
from ..activations.sigma import Sigma, checked, read
from .operations import (
    INPUT,
    Activated,
    Block,
    Centred,
    Dense,
    Fixed,
    Normalised,
    Product,
    Sum,
    has_skip,
    is_gaussian,
)

# While a block is parsed, dense(h, w, b, n) is its n-th matrix, so that sympy cannot merge two of them.
_DENSE, _RMS, _LAYER = (sp.Function(name, real=True) for name in ("dense", "rms_norm", "layer_norm"))
_GAUSSIAN = "An activation applies to a dense, or to a sum of multiples of them, as in relu(dense(x))."


def _shown(e: sp.Expr) -> str:
    """A part of a block as the user would type it. Until then, a mark keeps equal denses apart."""
    named = e.replace(_DENSE, lambda h, w, b, n: sp.Symbol(f"dense({as_text(h)})#{n}")).replace(sp.Max, _relu)
    return re.sub(r"#\d+", "", as_text(named))


def _relu(*values: sp.Expr) -> sp.Expr:
    return sp.Function("relu")(values[1]) if values[0] == 0 and not values[2:] else sp.Max(*values)


def _atoms(e: sp.Expr) -> list[sp.Expr]:
    """The denses and the norms that lie inside no other, and x if it stands outside them all."""
    found = list(dict.fromkeys(outermost(e, (_DENSE, _RMS, _LAYER))))
    return found + [x] * e.xreplace(dict.fromkeys(found, sp.Dummy())).has(x)


def _is_linear(e: sp.Expr, atom: sp.Expr) -> bool:
    z = sp.Dummy(real=True)
    return not e.xreplace({atom: z}).diff(z).has(z)


def _independent(items: Iterable[sp.Expr]) -> list[list[sp.Expr]]:
    """The terms or factors of a formula, in groups that share no matrix."""
    groups: list[list[sp.Expr]] = []
    for item in items:
        matrices = set(_atoms(item)) - {x}
        joined = [group for group in groups if matrices & set(_atoms(sp.Tuple(*group)))]
        groups = [*(group for group in groups if group not in joined), [*itertools.chain(*joined), item]]
    return sorted(
        groups, key=lambda group: (bool(_atoms(sp.Tuple(*group))), x not in _atoms(sp.Tuple(*group)))
    )


class _Reader:
    """Reads one block. A dense has the variances `weight` and `bias`, unless it states its own."""

    def __init__(self, sigma: Sigma | None, weight: sp.Expr, bias: sp.Expr, parameters: Parameters) -> None:
        self._sigma, self._weight, self._bias, self._parameters = sigma, weight, bias, parameters
        self._count = itertools.count()
        self.notes: list[str] = []
        self.block = functools.cache(self._block)  # so that one matrix is one object

    def _dense(self, h: sp.Expr, w: sp.Expr | None = None, b: sp.Expr | None = None) -> sp.Expr:
        w, b = self._weight if w is None else w, self._bias if b is None else b
        if w.has(x) or b.has(x) or w.is_nonpositive or b.is_negative:
            raise InputError("In dense(h, w, b), the variance w must be positive, and b must be 0 or more.")
        return _DENSE(h, w, b, next(self._count))

    def _gated(self, gate: sp.Expr) -> Callable[[sp.Expr], sp.Expr]:
        return lambda h: gate.xreplace({x: self._dense(h)}) * self._dense(h)

    def _activation(self, h: sp.Expr) -> sp.Expr:
        """sigma(h). A gated activation of a Gaussian field takes that field and a second one like it."""
        if self._sigma is None:
            raise InputError("sigma is the activation of -a, or of --student in a student's block. Give one.")
        unit = self._sigma.f.xreplace({x: h})
        if not self._sigma.is_gated:
            return unit
        if not is_gaussian(self.block(h)):
            return self._gated(self._sigma.f)(h)
        return unit * h.xreplace({each: self._dense(*each.args[:3]) for each in outermost(h, _DENSE)})

    def parsed(self, text: str) -> sp.Expr:
        vocabulary: Vocabulary = {
            **VOCABULARY,
            **{name: self._gated(VOCABULARY[gate](x)) for name, gate in GATES.items()},
            "dense": lambda h, w=None, b=None: self._dense(h, w, b),
            "rms_norm": lambda h: _RMS(h),
            "layer_norm": lambda h: _LAYER(h),
            "sigma": lambda h: self._activation(h),
        }
        while call := re.search(r"\bgated\s*\(", text):  # gated(EXPR)(h) holds a formula of its own
            depths = itertools.accumulate((c == "(") - (c == ")") for c in text[call.end() - 1 :])
            end = call.end() + next((i for i, depth in enumerate(depths) if not depth), len(text))
            name = f"gate{len(vocabulary)}"
            vocabulary = {
                **vocabulary,
                name: self._gated(read(text[call.end() : end - 1], self._parameters).f),
            }
            text = text[: call.start()] + name + text[end:]
        return self._parameters.function(text, vocabulary, self.notes)

    def _block(self, e: sp.Expr) -> Block:
        if not _atoms(e):
            return Fixed(e)
        if e == x:
            return INPUT
        if isinstance(e, _DENSE):
            return Dense(self.block(e.args[0]), *e.args[1:3])
        if isinstance(e, _RMS | _LAYER):
            inner = self.block(e.args[0])
            return Normalised(inner if isinstance(e, _RMS) else Centred(inner))
        if len(atoms := _atoms(e)) == 1 and isinstance(atoms[0], _DENSE) and not _is_linear(e, atoms[0]):
            return self._activated(e)  # whole, so that gelu keeps its factor 1/2
        if (e.is_Add or e.is_Mul) and len(groups := _independent(e.args)) > 1:
            constants = [item for group in groups for item in group if not _atoms(item)]
            merged = [constants] * bool(constants) + [group for group in groups if _atoms(group[0])]
            sides = [self.block(e.func(*group)) for group in merged]
            if sum(map(has_skip, sides)) > 1:
                raise InputError(_twice(e))
            return functools.reduce(Sum if e.is_Add else Product, sides)
        return self._activated(e)

    def _activated(self, e: sp.Expr) -> Block:
        """`e` as σ(h), for one sum h of multiples of its atoms."""
        atoms, z = _atoms(e), sp.Dummy(real=True)
        names = {atom: sp.Dummy(real=True) for atom in atoms}
        f, first = e.xreplace(names), names[atoms[0]]
        sums = (node.as_independent(*names.values())[1] for node in sp.preorder_traversal(f) if node.is_Add)
        linear = (
            h
            for h in sums
            if all(h.diff(v) != 0 and not h.diff(v).has(*names.values()) for v in names.values())
        )
        field = next(linear, first) if atoms[1:] else first
        f = f.xreplace({first: (z - field.subs(first, 0)) / field.diff(first)})
        f = f.replace(lambda node: node.is_Add and node.has(z), sp.expand_mul) if atoms[1:] else f
        inner = field.xreplace({name: atom for atom, name in names.items()})
        if e.is_Pow and e.exp.is_Integer and e.exp > 1 and has_skip(self.block(e.base)):
            raise InputError(_twice(e))
        if f.has(*names.values()):
            raise InputError(f"{_shown(e)} is not a function of one Gaussian field. {_GAUSSIAN}")
        if not is_gaussian(self.block(inner)):
            raise InputError(
                f"{_shown(e)} is a function of {_shown(inner)}, which is not a Gaussian field. {_GAUSSIAN}"
            )
        return Activated(checked(f.xreplace({z: x}), self._parameters), self.block(inner))


def _twice(e: sp.Expr) -> str:
    return (
        f"{_shown(e)} holds x twice outside a dense, so its parts are not independent. Put one of them "
        "inside a dense."
    )


@functools.lru_cache(maxsize=256)
def read_block(
    text: str, sigma: Sigma | None, weight: sp.Expr, bias: sp.Expr, parameters: Parameters
) -> tuple[Block, tuple[str, ...]]:
    """A block from its text, and notes on how that was read. `sigma` is what the text calls by that name.

    >>> skip, _ = read_block("x + dense(x, 2)", None, sp.S.One, sp.S.Zero, Parameters())
    >>> skip
    Sum(g=Input(), h=Dense(h=Input(), weight=2, bias=0))
    """
    reader = _Reader(sigma, weight, bias, parameters)
    formula = reader.parsed(text)
    try:
        if not formula.has(x):
            raise InputError("it does not depend on x. Write a formula such as x + dense(relu(dense(x))).")
        block = reader.block(formula)
    except InputError as refusal:
        raise InputError(f"In the block {text!r}, {refusal}") from None
    if sigma and isinstance(block, Activated) and block.sigma.f == sigma.f:
        block = replace(block, sigma=replace(sigma, is_gated=False))
    return block, tuple(dict.fromkeys(reader.notes))
