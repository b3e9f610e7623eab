"""Reading a SPEC, such as `3*freemul(atoms(1, 4), mp(1/2)) + 0.1`."""

import functools
import hashlib
import re
from collections.abc import Callable

import sympy as sp

from ...errors import InputError, suggestion
from ...numerics.arithmetic import Array
from ...numerics.scope import Scope
from ...symbolic.parsing import limits
from ...symbolic.parsing.parameters import Parameters, split
from ..activations.catalogue import VOCABULARY
from ..activations.definitions import define_kappas, layer_symbols
from ..activations.sigma import read
from .affine import Affine
from .atoms import IDENTITY, Atoms, read_atoms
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


def _bracket(text: str, usage: str) -> tuple[str, str]:
    """What stands in the bracket that opens `text`, and what follows it."""
    if not text.startswith("("):
        return "", text
    inside, *after = split(text, ")")
    if not after:
        raise InputError(f"A bracket is not closed in the spectrum; write {usage}.")
    return inside[1:], ")".join(after)


def _determined(measure: Measure) -> Measure:
    """Refuse to build on moments(...), unless the moments determine their measure."""
    if isinstance(measure, Moments):
        raise InputError(UNDETERMINED)
    return measure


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
            "uniform": (lambda a, b: Uniform(*self._range(a, b)), "uniform(a, b)", 2, 2),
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
        inside, after = _bracket(text[match.end() :], usage)
        arguments = []
        if inside.strip():
            arguments = [inside.strip()] if kind == "file" else split(inside)  # a path may hold commas
        if fewest < most < len(arguments):
            raise InputError(f"{kind}(...) has {len(arguments)} values, and the limit is {most}.")
        if not fewest <= len(arguments) <= most:
            raise InputError(f"Write {usage}, not {text!r}.")
        if names.search(after):
            raise InputError(f"In {text!r}, combine two measures with freeadd(...) or freemul(...).")
        measure, before = build(*arguments), text[: match.start()]
        return self._affine(_determined(measure), before, after) if before or after.strip() else measure

    def array(self, array: Array) -> tuple[Measure, str]:
        """The measure of an array, and a text that tells it from other arrays."""
        measure = array_eigenvalues(array)
        self.notes += measure.notes
        digest = hashlib.sha256(repr(sorted(measure.values)).encode()).hexdigest()[:16]
        return measure, f"array({len(measure.values)} eigenvalues, {digest})"

    def _affine(self, measure: Measure, before: str, after: str) -> Measure:
        """The measure scaled and shifted, as the text `before` and `after` its name says."""
        mu = self.parameters.resolve("SPEC")
        form = self.parameters.number(f"{before} SPEC {after}", "--spectrum")
        scale, shift = form.diff(mu), form.subs(mu, 0)
        if scale.has(mu) or scale.is_nonpositive or shift.is_negative:
            raise InputError(
                f"A spectrum can be changed to k*SPEC + c with k > 0 and c >= 0, but not to {form}."
            )
        return Affine(measure, scale, shift)

    def _fold(self, kind: Callable[[Measure, Measure], Measure], parts: tuple[str, ...]) -> Measure:
        measures = [_determined(self.read(part)) for part in parts]
        return functools.reduce(lambda right, left: kind(left, right), reversed(measures))

    def _atoms(self, *items: str) -> Measure:
        eigenvalue = functools.partial(self.parameters.positive, flag="An atom", or_zero=True)
        return Atoms(tuple(read_atoms(items, self.parameters, eigenvalue)))

    def _range(self, a: str, b: str, infinite: bool = False) -> tuple[sp.Expr, sp.Expr]:
        low = self.parameters.positive(a, "The lower end of a spectrum", or_zero=True)
        high = self.parameters.positive(b, "The upper end of a spectrum", infinite=infinite)
        if (high - low).is_nonpositive:
            raise InputError(f"The lower end of a spectrum, {a}, must be below the upper end, {b}.")
        return low, high

    def _toeplitz(self, text: str) -> Measure:
        a = self.parameters.number(text, "toeplitz")
        if (1 - a**2).is_nonpositive:
            raise InputError(f"toeplitz(a) needs -1 < a < 1, not {text}.")
        return Toeplitz(a) if a != 0 else IDENTITY

    def _density(self, formula: str, a: str, b: str) -> Measure:
        density = Density(self.parameters.function(formula, VOCABULARY), *self._range(a, b, infinite=True))
        density.check()
        return density

    def _file(self, path: str) -> Measure:
        options: dict[str, str] = {}
        while keyword := _LAST_KEYWORD.fullmatch(path):
            path, name, value = keyword[1], keyword[2].lower(), _unquoted(keyword[3].strip())
            is_count = name in ("skip", "rank") and re.fullmatch("[0-9]{1,9}", value)
            if name in options or not (is_count or (name == "column" and value)):
                raise InputError(
                    "file(PATH, ...) takes skip=N, column=NAME and rank=N, each at most once and with N "
                    f"a whole number; not {name}={value}."
                )
            options[name] = value
        path, rank = _unquoted(path), int(options["rank"]) if "rank" in options else None
        measure = read_eigenvalues(path, int(options.get("skip", 0)), options.get("column"), rank)
        self.notes += measure.notes
        self.paths.append(path)
        return measure

    def _moments(self, *texts: str) -> Measure:
        return from_moments(tuple(self.parameters.number(text, "moments") for text in texts), self.scope.sign)

    def _features(self, spec: str, activation: str, width: str) -> Measure:
        base, sigma = _determined(self.read(spec)), read(activation, self.parameters, may_be_gated=True)
        gamma = self.parameters.positive(width, "The width in features(...)")
        if base.mean == 0:
            raise InputError("features(...) needs inputs whose mean eigenvalue m1 is positive.")
        self._layers += 1
        names = layer_symbols("input_", self._layers)
        _, kappa1, kappa_star = define_kappas(self.scope, sigma, base.mean, names)
        if kappa1 == 0:
            return Atoms(((kappa_star**2, sp.S.One),))
        return Features(base, sigma, kappa1**2, kappa_star**2, gamma)
