"""From the text of a theory to its Statement. The text is parsed, and never run."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import sympy as sp

from ...errors import Explained, InputError, choice, suggestion
from ...models.activations.catalogue import VOCABULARY
from ...symbolic.functions import A, B, LogDet, guarded, outermost
from ...symbolic.gaussian.signs import NoClosedForm, Undecided
from ...symbolic.integrals import InnerMean, LawMean, Mean
from ...symbolic.parsing.expressions import parse
from ...symbolic.parsing.functions import as_value
from ...symbolic.parsing.parameters import Parameters, split
from ...symbolic.parsing.tokens import NAME, spelled
from ...symbolic.printing import text as as_text
from ...symbolic.symbols import eta, typed_name, xi
from ..statement import POTENTIAL, Equation, Statement, Unknown
from ..stationarity import derived
from ..system import System
from .laws import Law, read_end, read_law
from .means import Writer, gaussian_mean, has_kinks
from .options import TheoryOptions
from .proximal import Moreau, Prox, Z, convex_pieces
from .spectra import TheorySpectrum

MAX_UNKNOWNS, MAX_NAMES, MAX_LAWS = 12, 200, 8
MAX_SIZE = 20_000  # nodes of a formula, once the names that hold random variables are put in
NORMALS = {"xi": xi, "eta": eta}
_E = sp.Function("E", real=True)
_TRANSFORMS = {"A": A, "B": B, "Lambda": LogDet}


@contextlib.contextmanager
def explained(key: str) -> Iterator[None]:
    """Put the key of the file before each refusal, and say what to do where a sign cannot be decided."""
    try:
        yield
    except Explained:
        raise
    except InputError as refusal:
        raise Explained(f"In {key}: {refusal}") from None
    except NoClosedForm as obstacle:
        raise Explained(f"In {key}: The kinks inside E[...] cannot be found: {obstacle}.") from None
    except Undecided as open_case:
        raise Explained(
            f"In {key}: Its kinks, or its convexity, depend on the sign of {as_text(open_case.quantity)}. "
            "Narrow the box, or fix that sign with --param or --assume."
        ) from None


class _OwnParameters(Parameters):
    """This is the user's theory, so no name of ours stands in the way of a parameter's."""

    def resolve(self, name: str) -> sp.Expr:
        e = super().resolve(name)
        return sp.Symbol(typed_name(e), **e.assumptions0) if e.is_Symbol else e


class _Reader:
    """The names of one theory, and what each means."""

    def __init__(self, stated: TheoryOptions, parameters: Parameters) -> None:
        self.parameters = _OwnParameters(parameters.given, parameters.assumed)
        self.meanings: dict[str, sp.Expr] = dict(NORMALS)
        self.definitions: dict[sp.Symbol, sp.Expr] = {}
        self.abbreviations: dict[sp.Symbol, sp.Expr] = {}
        self.facts = list(self.parameters.facts())
        self._keys: dict[str, str] = dict.fromkeys(dict(parameters.given), "param")
        self._open: list[str] = []  # the names whose formulas are being read
        self._lets = {self._declared(name, "let"): text for name, text in stated.let.items()}
        self._boxes = {self._declared(name, "unknown"): text for name, text in stated.unknown.items()}
        self.observed = {self._declared(name, "observable"): text for name, text in stated.observable.items()}
        self.texts = [stated.potential or "", stated.spectrum or "", *stated.equation, *stated.law.values()]
        self.texts += [*self._lets.values(), *self._boxes.values(), *self.observed.values()]
        with explained("spectrum"):
            self.spectrum = TheorySpectrum(stated.spectrum, parameters) if stated.spectrum else None
        self.laws = [self._law(names, text) for names, text in stated.law.items()]
        self.random = {xi, eta, *(v for law in self.laws for v in law.variables)}
        if {"moreau", "prox"} & {word.lower() for text in self.texts for word in NAME.findall(text)}:
            if "z" in self._keys:
                raise InputError(
                    f"z is the variable of moreau and prox, so no {self._keys['z']} can have that name."
                )
            self.meanings["z"] = Z
        self.unknowns = [self._unknown(name, ends) for name, ends in self._boxes.items()]
        for name in self._lets:
            self._resolve(name)

    @property
    def writer(self) -> Writer:
        return Writer(self.laws, self.spectrum, tuple(self.facts))

    def _declared(self, typed: str, key: str) -> str:
        name = spelled(typed).strip()
        if not NAME.fullmatch(name) or name in (*NORMALS, "E", "pi", POTENTIAL.name):
            raise InputError(f"--{key} cannot be called {typed!r}. Choose a name such as q or q_hat.")
        if name in self._keys:
            raise InputError(f"{name} is named under both {self._keys[name]} and {key}. Rename one of them.")
        self._keys[name] = key
        return name

    def _law(self, names: str, text: str) -> Law:
        variables = tuple(sp.Symbol(self._declared(name, "law"), real=True) for name in split(names))
        self.meanings |= {variable.name: variable for variable in variables}
        with explained(f"the law of {names}"):
            law = read_law(variables, text, self.parameters)
            for name in {v.name for v in law.free_symbols} & {*self._lets, *self._boxes, *self.meanings}:
                raise InputError(
                    f"A law may hold parameters alone, and {name} is none. Scale the variable in a let."
                )
        return law

    def _unknown(self, name: str, interval: str) -> Unknown:
        if len(ends := split(interval, ":")) != 2:
            raise InputError(f"--unknown takes NAME=LOW:HIGH, such as q=0:1; not {name}={interval}.")
        with explained(f"the unknown {name}"):
            low, high = (read_end(end, lambda text, _: self.formula(text)) for end in ends)
        if low == high or (high - low).is_extended_negative:
            raise InputError(f"--unknown {name}={interval} is empty: LOW must be below HIGH.")
        sign = "positive" if low.is_nonnegative else "negative" if high.is_nonpositive else "real"
        symbol = self.meanings[name] = sp.Symbol(name, **{sign: True})
        self.facts += [gap for gap in (symbol - low, high - symbol) if not gap.is_infinite]
        return Unknown(symbol, low, high)

    def _named(self, name: str, e: sp.Expr) -> sp.Expr:
        """The symbol of a named formula; or the formula itself, if that is random or a number."""
        if e.is_Rational or e.free_symbols & {*self.random, Z}:
            self.abbreviations[sp.Symbol(name, real=True)] = e
            return e
        is_positive = e.is_positive or e in self.facts
        self.definitions[symbol := sp.Symbol(name, **{"positive" if is_positive else "real": True})] = e
        return symbol

    def _resolve(self, name: str) -> sp.Expr:
        if name in self.meanings:
            return self.meanings[name]
        if name in self._open:
            circle = " → ".join([*self._open[self._open.index(name) :], name])
            raise Explained(
                f"In let: {name} is defined in a circle, {circle}. For an implicit value, add an unknown."
            )
        if name in self._lets:
            self._open.append(name)
            with explained(f"the let of {name}"):
                self.meanings[name] = self._named(name, self._parsed(self._lets[name]))
            return self.meanings[self._open.pop()]
        if name in self._boxes:
            raise InputError(f"An end may hold only earlier unknowns. List {name} first.")
        if name in self.observed or name == POTENTIAL.name:
            raise InputError(f"Only a later observable can use {name}. Define it with let.")
        return self.parameters.resolve(name)

    def _unused_name(self) -> str:
        """A name for a nested mean, which the theory's own text does not use."""
        words = (word for text in self.texts for word in NAME.findall(spelled(text)))
        taken = {*words, *self._keys, *map(str, self.definitions)}
        names = (f"E_{n}" for n in itertools.count(len(self.definitions) + 1))
        return next(name for name in names if name not in taken)

    def _expectation(self, f: sp.Expr) -> sp.Expr:
        """E[f] with its laws and envelopes left as they stand, unless f has a kink in a random variable."""
        for mean in (m for m in outermost(f, (Mean, LawMean)) if not m.free_symbols & self.random):
            f = f.xreplace({mean: self._named(self._unused_name(), mean)})  # it binds another ξ
        f = guarded(f)
        if eta in f.free_symbols:
            return self._split(f, InnerMean)
        if has_kinks(f, self.random) and f.free_symbols & self.random - {xi}:
            return self.writer.mean(self.inlined(f))
        variables = [v for law in self.laws for v in law.variables if v in f.free_symbols]
        return LawMean(self._split(f, Mean), *variables) if variables else self._split(f, Mean)

    def _split(self, f: sp.Expr, kind: type[Mean]) -> sp.Expr:
        if not has_kinks(f, {kind.variable}):
            return gaussian_mean(f, kind, ())
        return gaussian_mean(self.writer(self.inlined(f)), kind, tuple(self.facts))

    def inlined(self, e: sp.Expr) -> sp.Expr:
        """`e` without the names whose sign is not known, and which hold no mean."""
        for name, formula in reversed(self.definitions.items()):
            if not (name.is_positive or formula.has(Mean, LawMean)):
                e = e.xreplace({name: formula})
        return e

    def _convex(self, kind: type, *arguments: sp.Expr) -> sp.Expr:
        with contextlib.suppress(Undecided):  # it is checked again once every symbol has a value
            convex_pieces(self.inlined(arguments[0]), tuple(self.facts))
        return kind(*arguments)

    def _transform(self, kind: type, s: sp.Expr) -> sp.Expr:
        if not self.spectrum:
            raise InputError(
                'A, B and Lambda are the transforms of a spectrum. Add one, as in spectrum = "mp(2)".'
            )
        return kind(0, s)

    def _parsed(self, text: str) -> sp.Expr:
        vocabulary = {
            **VOCABULARY,
            "E": lambda f: _E(f),
            "moreau": lambda f, w, V: self._convex(Moreau, f, w, V),
            "prox": lambda f, w, V: self._convex(Prox, f, w, V, sp.S.Zero),
            **{name: (lambda k: lambda s: self._transform(k, s))(kind) for name, kind in _TRANSFORMS.items()},
        }
        variables = {*self._keys, "a", "b", "lambda", *_TRANSFORMS}
        hidden: dict[sp.Expr, sp.Expr] = {}  # the parser would take the infinite ends of a mean for 1/0

        def resolve(name: str) -> sp.Expr:
            if (meaning := self._resolve(name)).has(Mean):
                hidden[stand_in := sp.Dummy(real=True)] = meaning
                return stand_in
            return meaning

        e = as_value(parse(text, resolve, vocabulary, variables=variables))
        e = e.xreplace(hidden).replace(_E, self._expectation)
        if sum(1 for _, _ in zip(sp.preorder_traversal(e), range(MAX_SIZE + 1), strict=False)) > MAX_SIZE:
            raise InputError(f"With its names put in, the formula has more than {MAX_SIZE} parts.")
        # A lone E over η is also over everything else that it holds.
        return e if self._open and e.free_symbols & self.random else self._completed(e)

    def _completed(self, e: sp.Expr) -> sp.Expr:
        inner = (mean for mean in outermost(e, (Mean, LawMean)) if isinstance(mean, InnerMean))
        return guarded(e.xreplace({m: self._expectation(m) for m in inner if m.free_symbols & self.random}))

    def formula(self, text: str) -> sp.Expr:
        """A formula that has a value: none of its random variables stands outside a mean."""
        e = self._completed(self._parsed(text))
        if loose := sorted(v.name for v in e.free_symbols & self.random):
            raise InputError(f"{loose[0]} is a random variable, so it must stand inside E[...].")
        if Z in e.free_symbols:
            raise InputError("z may stand only in the f of moreau(f, w, V) or prox(f, w, V).")
        return e

    def equation(self, text: str) -> Equation:
        """LEFT = RIGHT."""
        if len(sides := split(text.replace("==", "="), "=")) != 2 or not all(sides):
            raise InputError(f"Write LEFT = RIGHT, with one equals sign; not {text!r}.")
        return Equation(*map(self.formula, sides))


def _require_size(stated: TheoryOptions) -> None:
    if bool(stated.potential) == bool(stated.equation):
        example = "such as m^2/2 - log(cosh(2*m)), or one equation for each unknown"
        raise InputError(f"Give {'only ' if stated.potential else ''}a potential, {example}.")
    if not 1 <= len(stated.unknown) <= MAX_UNKNOWNS:
        raise InputError(
            f"Give 1 to {MAX_UNKNOWNS} unknowns, each as --unknown NAME=LOW:HIGH; not {len(stated.unknown)}."
        )
    if stated.equation and len(stated.equation) != len(stated.unknown):
        raise InputError(
            f"The key equation has {len(stated.equation)} equation(s) for {len(stated.unknown)} unknown(s). "
            "Give one for each."
        )
    if len(stated.let) + len(stated.observable) > MAX_NAMES or len(stated.law) > MAX_LAWS:
        raise InputError(
            f"A theory has at most {MAX_NAMES} names under let and observable, and {MAX_LAWS} laws."
        )


def _statement(stated: TheoryOptions, reader: _Reader, where: str) -> Statement:
    symbols = {unknown.symbol.name: unknown.symbol for unknown in reader.unknowns}
    observables: dict[sp.Symbol, sp.Expr] = {symbol: symbol for symbol in symbols.values()}
    with explained("equation"):
        equations = tuple(map(reader.equation, stated.equation))
    if stated.potential:
        with explained("the potential"):
            observables[POTENTIAL] = reader.meanings[POTENTIAL.name] = reader.formula(stated.potential)
    for name, text in reader.observed.items():
        with explained(f"the observable {name}"):
            observables[sp.Symbol(name)] = reader.meanings[name] = reader.formula(text)
    with explained("--where"):
        condition = reader.equation(where) if where else None
    with explained("start"):
        starts = {spelled(name).strip(): text for name, text in stated.start.items()}
        for name in set(starts) - set(symbols):
            raise InputError(f"{name} is no unknown.{suggestion(name, symbols)}")
        start = {symbols[name]: reader.formula(text) for name, text in starts.items()}
    writer = reader.writer

    @functools.cache
    def written_out(e: sp.Expr) -> sp.Expr:
        with explained("a mean or an envelope"):
            try:
                return writer(e)
            except Undecided:
                return writer(reader.inlined(e))

    return Statement(
        Equation(sp.Symbol("F"), observables[POTENTIAL]) if stated.potential else None,
        reader.unknowns,
        reader.definitions,
        observables,
        equations=equations,
        condition=condition,
        is_maximised=choice("best", stated.best or "min", ("min", "max")) == "max",
        start=start,
        abbreviations=reader.abbreviations,
        written_out=written_out,
        hidden_parameters=set().union(
            *(each.free_symbols for each in (*reader.laws, reader.spectrum) if each)
        ),
        paths=[path for each in (*reader.laws, reader.spectrum) if each for path in each.paths],
    )


def read_system(inputs: Mapping[str, object], parameters: Parameters, where: str = "") -> System:
    """The System of a theory that is given as text, under the keys of its file.

    >>> magnet = {"potential": "m^2/2 - log(cosh(2*m))/2", "unknown": {"m": "-1:1"}}
    >>> read_system(magnet, Parameters()).equations[0][:2]
    (m, tanh(2*m))
    """
    empty: dict[str, object] = {"observable": {}, "equation": [], "let": {}, "law": {}, "start": {}}
    _require_size(stated := TheoryOptions(**{**empty, **inputs}))  # type: ignore[arg-type]
    reader = _Reader(stated, parameters)
    statement = _statement(stated, reader, where)
    parameters.check_used([*reader.texts, where])
    formulas = (
        [statement.potential.right] if statement.potential else [e.residual for e in statement.equations]
    )
    system = derived(statement)
    used = sp.Tuple(*formulas, *system.needed(formulas).values()).free_symbols
    for symbol in (symbol for symbol in system.symbols if symbol not in used):
        raise InputError(
            f"The {'potential does' if stated.potential else 'equations do'} not depend on the unknown "
            f"{symbol}. Check its spelling."
        )
    if statement.potential and any(p.args[3] > 1 for e in system.equations for p in e.right.atoms(Prox)):
        write = statement.written_out
        potential = statement.potential._replace(right=write(statement.potential.right))
        definitions = {name: write(e) for name, e in statement.definitions.items()}
        return derived(replace(statement, potential=potential, definitions=definitions))
    return system
