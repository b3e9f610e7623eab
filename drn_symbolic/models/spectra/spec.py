"""Reading a SPEC, such as `3*freemul(atoms(1, 4), mp(1/2)) + 0.1`."""

import hashlib
import re
from collections.abc import Callable
from typing import Any

import sympy as sp

from ...errors import InputError, suggestion
from ...numerics.arithmetic import Array
from ...numerics.scope import Scope
from ...symbolic.parsing import limits
from ...symbolic.parsing.parameters import Parameters, split
from ...symbolic.symbols import indexed
from ..activations.catalogue import VOCABULARY
from ..activations.definitions import define_kappas
from ..activations.sigma import read
from .affine import Affine
from .atoms import IDENTITY, Atoms
from .density import Density
from .eigenvalue_files import array_eigenvalues, read_eigenvalues
from .features import Features
from .free import FreeProduct, FreeSum
from .marchenko_pastur import MarchenkoPastur
from .measure import Measure
from .moment_bounds import UNDETERMINED, Moments, from_moments
from .toeplitz import Toeplitz
from .uniform import Uniform

MAX_PARTS = 40
MAX_MOMENTS = 60
_LAST_KEYWORD = re.compile(r"""(.*?)\s*,\s*(\w+)\s*=(\s*'[^']*'|\s*"[^"]*"|[^,'"]*)""", re.S)


def _unquoted(text: str) -> str:
    return re.sub(r"""^(['"])(.*)\1$""", r"\2", text)


class Reader:
    """Builds a measure. Named constants go into `scope`, and remarks for the user into `notes`."""

    def __init__(self, parameters: Parameters, scope: Scope) -> None:
        self.parameters, self.scope = parameters, scope
        self.notes: list[str] = []
        self.paths: list[str] = []
        self._parts = self._layers = 0
        # name: (builder, how it is written, fewest and most arguments)
        self._kinds: dict[str, tuple[Callable[..., Measure], str, int, int]] = {
            "identity": (lambda: IDENTITY, "identity", 0, 0),
            "atoms": (self._atoms, "atoms(1, 4) or atoms(1: 1/4, 4: 3/4)", 1, 500),
            "uniform": (self._uniform, "uniform(a, b)", 2, 2),
            "mp": (lambda c: MarchenkoPastur(parameters.positive(c, "The c of mp(c)")), "mp(c)", 1, 1),
            "toeplitz": (self._toeplitz, "toeplitz(a)", 1, 1),
            "density": (self._density, "density(EXPR, a, b)", 3, 3),
            "file": (self._file, "file(PATH) or file(PATH, skip=N, column=NAME, rank=N)", 1, 1),
            "moments": (self._moments, f"moments(m1, m2, ...), with at most {MAX_MOMENTS}", 1, MAX_MOMENTS),
            "freeadd": (lambda *parts: self._fold(FreeSum, parts), "freeadd(SPEC, SPEC)", 2, MAX_PARTS),
            "freemul": (lambda *parts: self._fold(FreeProduct, parts), "freemul(SPEC, SPEC)", 2, MAX_PARTS),
            "features": (self._features, "features(SPEC, EXPR, width)", 3, 3),
        }

    def read(self, text: str) -> Measure:
        """One named measure, perhaps scaled and shifted."""
        self._parts += 1
        if self._parts > MAX_PARTS or len(text) > limits.LENGTH:
            raise InputError(f"A spectrum may have at most {MAX_PARTS} parts and {limits.LENGTH} characters.")
        names = re.compile(rf"(?<![A-Za-z_])({'|'.join(self._kinds)})\b\s*", re.IGNORECASE)
        if not (match := names.search(text)):
            word = re.search(r"[A-Za-z_]*(?=\s*\(|$)", text)
            hint = suggestion(word[0] if word else text, self._kinds) or " For a file, write file(PATH)."
            raise InputError(f"Unknown spectrum {text!r}.{hint} The kinds are {', '.join(self._kinds)}.")
        build, usage, fewest, most = self._kinds[kind := match[1].lower()]
        inside, after = self._bracket(text[match.end() :], usage)
        arguments = [] if not inside.strip() else [inside.strip()] if kind == "file" else split(inside)
        if fewest < most < len(arguments):
            raise InputError(f"{kind}(...) has {len(arguments)} values, and the limit is {most}.")
        if not fewest <= len(arguments) <= most:
            raise InputError(f"Write {usage}, not {text!r}.")
        if names.search(after):
            raise InputError(
                f"In {text!r}, combine two measures with freeadd(..., ...) or freemul(..., ...)."
            )
        measure = build(*arguments)
        return (
            self._affine(measure, text[: match.start()], after) if match.start() or after.strip() else measure
        )

    def array(self, array: Array) -> tuple[Measure, str]:
        """The measure of an array, and a text that tells it from other arrays."""
        measure = array_eigenvalues(array)
        self.notes += measure.notes
        digest = hashlib.sha256(repr(sorted(measure.values)).encode()).hexdigest()[:16]
        return measure, f"array({len(measure.values)} eigenvalues, {digest})"

    def _bracket(self, text: str, usage: str) -> tuple[str, str]:
        """What stands in the bracket that opens `text`, and what follows it."""
        if not text.startswith("("):
            return "", text
        inside, *after = split(text, ")")
        if not after:
            raise InputError(f"A bracket is not closed in the spectrum; write {usage}.")
        return inside[1:], ")".join(after)

    def _inner(self, text: str) -> Measure:
        if isinstance(measure := self.read(text), Moments):
            raise InputError(UNDETERMINED)
        return measure

    def _affine(self, measure: Measure, before: str, after: str) -> Measure:
        if isinstance(measure, Moments):
            raise InputError(UNDETERMINED)
        mu = self.parameters.resolve("SPEC")
        form = self.parameters.number(f"{before} SPEC {after}", "--spectrum")
        scale, shift = form.diff(mu), form.subs(mu, 0)
        if scale.has(mu) or scale.is_nonpositive or shift.is_negative:
            raise InputError(
                f"A spectrum can be changed to k*SPEC + c with k > 0 and c >= 0, but not to {form}."
            )
        return Affine(measure, scale, shift)

    def _fold(self, kind: Callable[[Measure, Measure], Measure], parts: tuple[str, ...]) -> Measure:
        return (
            kind(self._inner(parts[0]), self._fold(kind, parts[1:])) if parts[1:] else self._inner(parts[0])
        )

    def _atoms(self, *items: str) -> Measure:
        pairs = [split(item, ":") for item in items]
        if {len(pair) for pair in pairs} not in ({1}, {2}):
            raise InputError("In atoms(...), give a weight to every atom or to none.")
        nodes = [self.parameters.positive(pair[0], "An atom", or_zero=True) for pair in pairs]
        weights = [
            self.parameters.positive(p[1], "A weight", True) if p[1:] else sp.S.One / len(pairs)
            for p in pairs
        ]
        if sp.cancel(sum(weights) - 1) != 0:
            raise InputError(
                f"The weights in atoms(...) add up to {sum(weights)}, not 1. Write them as fractions."
            )
        return Atoms(tuple((z, w) for z, w in zip(nodes, weights, strict=True) if w != 0))

    def _range(self, a: str, b: str, infinite: bool) -> tuple[sp.Expr, sp.Expr]:
        low = self.parameters.positive(a, "The lower end of a spectrum", or_zero=True)
        high = self.parameters.positive(b, "The upper end of a spectrum", infinite=infinite)
        if (high - low).is_nonpositive:
            raise InputError(f"The lower end of a spectrum, {a}, must be below the upper end, {b}.")
        return low, high

    def _uniform(self, a: str, b: str) -> Measure:
        return Uniform(*self._range(a, b, infinite=False))

    def _toeplitz(self, text: str) -> Measure:
        a = self.parameters.number(text, "toeplitz")
        if (1 - a**2).is_nonpositive:
            raise InputError(f"toeplitz(a) needs -1 < a < 1, not {text}.")
        return Toeplitz(a) if a != 0 else IDENTITY

    def _density(self, formula: str, a: str, b: str) -> Measure:
        density = Density(self.parameters.function(formula, VOCABULARY), *self._range(a, b, infinite=True))
        density.check()
        return density

    def _file(self, text: str) -> Measure:
        # A path may hold commas, so only the keywords at the end are cut off.
        path = text
        options: dict[str, Any] = {}
        while keyword := _LAST_KEYWORD.fullmatch(path):
            path, name, value = keyword[1], keyword[2].lower(), _unquoted(keyword[3].strip())
            is_count = name in ("skip", "rank") and re.fullmatch("[0-9]{1,9}", value)
            if name in options or not (is_count or (name == "column" and value)):
                raise InputError(
                    "file(PATH, ...) takes skip=N, column=NAME and rank=N, each at most once and with N "
                    f"a whole number; not {name}={value}."
                )
            options[name] = int(value) if is_count else value
        measure = read_eigenvalues(path := _unquoted(path), **options)
        self.notes += measure.notes
        self.paths.append(path)
        return measure

    def _moments(self, *texts: str) -> Measure:
        return from_moments(tuple(self.parameters.number(text, "moments") for text in texts), self.scope.sign)

    def _features(self, spec: str, activation: str, width: str) -> Measure:
        base, sigma = self._inner(spec), read(activation, self.parameters)
        gamma = self.parameters.positive(width, "The width in features(...)")
        if base.mean == 0:
            raise InputError("features(...) needs inputs whose mean eigenvalue m1 is positive.")
        self._layers += 1
        kappas = define_kappas(
            self.scope, sigma, base.mean, lambda stem: indexed(f"input_{stem}", self._layers)
        )
        if kappas.kappa1 == 0:
            return Atoms(((kappas.kappa_star**2, sp.S.One),))
        return Features(base, sigma, kappas, gamma)
