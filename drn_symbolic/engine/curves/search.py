"""Every transition of a System while one parameter runs through an interval."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import mpmath
import numpy as np
import sympy as sp

from ...errors import InputError, PrecisionError
from ...numerics.arithmetic import Array, finite, float64, floats, precision
from ...numerics.certify import Real
from ...numerics.normal import means
from ..roots.domain import require_real
from ..roots.finder import find_roots
from ..roots.flattening import at_values, flattened, straightened
from ..statement import POTENTIAL, Equation, Named, Unknown
from ..system import System
from .events import Event, conditions, singular, ties
from .family import CONDITION, Family, SampledCurve, corrected, roughly
from .following import CurveEnd, followed, seeds
from .formulas import SPAN, SystemFamily
from .locating import Located, Values, located

ZERO = Real(mpmath.mpf(0), mpmath.mpf(0))
DEPTH, DEPTH_WITH_MEANS = 700, 45  # in t: curves are followed to 1e-300 from an end, or to 1e-20
EDGE = sp.Rational(1, 1021)  # the share of the range, from each end, at which all roots are searched for


@dataclass
class Transitions:
    """What a search has found. The `failures` name each lost curve, and each event with no digits."""

    found: list[Located] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add(self, event: Event, bits: int) -> Located | None:
        """Locate an event, or say why it has no digits."""
        try:
            found = located(event, bits)
            for each in () if event.is_limit else filter(None, (event, event.other)):
                each.family.require_trusted(each.point, bits)
        except PrecisionError as reason:
            reason_text = str(reason).removesuffix(".")
            self.failures.append(
                f"A {event.kind} near {describe(event.family, event.point)} has no digits: {reason_text}."
            )
            return None
        self.found.append(found)
        return found


def _rough(family: Family, y: Array) -> Array:
    """The parameter and the unknowns at a point."""
    return roughly(lambda y, ar: family.observed([family.parameter, *family.unknowns], y, ar), y[None])[0]


def describe(family: Family, y: Array) -> str:
    """A point in the few digits that a message needs."""
    pairs = zip([family.parameter, *family.unknowns], _rough(family, y), strict=True)
    return ", ".join(f"{symbol} = {value + 0.0:.3g}" for symbol, value in pairs)


def _starts(family: SystemFamily, start: Named) -> tuple[Array, Array]:
    """The root finder's roots near both ends of the range; and the user's start, all along it."""
    system, over, roots, hints = family.system, family.over, [], []
    for share in (EDGE, sp.Rational(2, 7), sp.Rational(5, 7), 1 - EDGE):
        with float64() as ar:
            y = np.append(np.zeros(family.size), float(share * SPAN))
            value = sp.Rational(f"{family.observed([over.symbol], y[None], ar)[0, 0]:.12g}")
        fixed = at_values(system, {over.symbol: value})
        square, _ = straightened(fixed)
        if not family.fixed and share in (EDGE, 1 - EDGE):
            try:
                require_real(square)
            except InputError as refusal:
                raise InputError(f"At {over.symbol} = {float(value):.3g}: {refusal}") from None
        if share in (EDGE, 1 - EDGE) and (family.size == 1 or not system.has_means):
            with contextlib.suppress(PrecisionError):  # the starts in float64 are still left
                for root in find_roots(square).roots:
                    with precision(square.bits(root.point, 16)) as ar:
                        inverse = means(tuple(v.coordinate(v.symbol) for v in square.unknowns))
                        roots.append(
                            [*floats(inverse(ar, dict(zip(square.symbols, root.point, strict=True)))), y[-1]]
                        )
        if start and not family.fixed:
            values = sp.Tuple(*(v.coordinate(start.get(v.symbol, v.at(sp.S.Zero))) for v in fixed.unknowns))
            values = values.xreplace(
                {v.symbol: start.get(v.symbol, v.at(sp.S.Zero)) for v in fixed.unknowns}
            ).xreplace({over.symbol: value})
            with float64() as ar:
                hints.append([*floats(means(tuple(values))(ar, {})), y[-1]])
    size = family.size + 1
    return np.reshape(roots, (-1, size)), np.reshape(hints, (-1, size))


class _Search:
    """The curves inside the box, and those on each face where the equations hold."""

    def __init__(self, inside: SystemFamily, start: Named) -> None:
        self._inside, self._start, self.result = inside, start, Transitions()
        self._faces: dict[frozenset[tuple[sp.Symbol, sp.Expr]], SystemFamily | None] = {}
        self._waiting = [inside]
        self.curves: list[SampledCurve] = []
        self.limits: list[tuple[Event, SystemFamily]] = []  # where a curve leaves a face
        for ends in inside.faces():
            self._face(ends)
        while self._waiting:
            self._follow(self._waiting.pop(0))

    def _face(self, ends: Named) -> SystemFamily | None:
        if (key := frozenset(ends.items())) not in self._faces:
            is_finite = not sp.Tuple(*ends.values()).has(sp.oo, -sp.oo)
            self._faces[key] = face = self._inside.on_face(ends) if is_finite else None
            self._waiting += [face] if face else []
        return self._faces[key]

    def _follow(self, family: SystemFamily) -> None:
        if not family.size:
            self.curves.append(corrected(family, np.linspace(1e-9, SPAN - 1e-9, 64)[:, None], np.ones(1)))
            return
        roots, hints = _starts(family, self._start)
        points = np.vstack([seeds(family, SPAN, hints[finite(hints).all(axis=1)]), roots])
        depth = DEPTH_WITH_MEANS if family.system.has_means else DEPTH
        for curve, ends in followed(
            family, points, SPAN, depth, lambda end: bool(self._face(family.ends_at(end.sides)))
        ):
            self.curves += [curve] if len(curve.points) > 1 else []
            for end in ends:
                self._ended(family, end)

    def _ended(self, family: SystemFamily, end: CurveEnd) -> None:
        if end.reason == "lost":
            self.result.failures.append(
                f"A curve of solutions was lost near {describe(family, end.point)}, so transitions "
                "beyond that may be missing. It may have a kink or a pole there."
            )
        elif (
            end.reason == "box"
            and abs(end.tangent[-1]) < 1e-3
            and (face := self._face(family.ends_at(end.sides)))
        ):
            self.limits.append((Event("branch", family, end.point, end.tangent, is_limit=True), face))
        elif end.reason == "box":
            infinite = {sp.oo: "inf", -sp.oo: "-inf"}
            ends = ", ".join(f"{v} → {infinite.get(e, e)}" for v, e in family.ends_at(end.sides).items())
            place = describe(family, end.point).partition(",")[0]
            self.result.notes.append(
                f"A curve runs into the end of the box, {ends}, and is not followed beyond about {place}."
            )


def _distinct(events: list[Event]) -> Iterator[Event]:
    """The events, with each crossing of two curves once. Where their potentials cross too, it is no tie."""
    crossings: list[Event] = []

    def is_at_crossing(event: Event, reach: float) -> bool:
        return any(c.family is event.family and abs(c.point - event.point).max() < reach for c in crossings)

    for event in events:
        if event.kind == "branch" and is_at_crossing(event, 5e-3):
            continue
        if not (event.other and is_at_crossing(event, 0.05) and is_at_crossing(event.other, 0.05)):
            yield event
        crossings += [event] if event.kind == "branch" else []


def _with_zeros(values: Values, family: Family, kind: str) -> Values:
    tiny = [name for name, real in values.items() if real is None]
    return values | dict.fromkeys(family.exact_zeros(tiny, kind) if tiny else (), ZERO)


def _with_exact_values(found: Located, event: Event, face: SystemFamily | None) -> Located:
    """The transition with 0 for each value that is shown to be 0. It lies on the `face`, if that is given."""
    family, values, other = found.family, found.values, found.other
    assert isinstance(family, SystemFamily)
    if face:
        values = values | {v: ZERO for v, end in face.fixed.items() if end == 0}
        at = {**face.fixed, family.parameter: sp.S.Zero}
        is_zero = values[family.parameter] is None and family.is_event(at, "branch")
        return replace(found, values=values | ({family.parameter: ZERO} if is_zero else {}))
    if other and event.other and values[family.parameter] is None:
        pairs = {v: (values[v], other[v]) for v in family.unknowns}
        signs = {v: 1 if not (a and b) or a.value * b.value > 0 else -1 for v, (a, b) in pairs.items()}
        are_images = all(
            not (a and b) or abs(abs(a.value) - abs(b.value)) < 1e-13 * abs(a.value)
            for a, b in pairs.values()
        )
        if are_images and family.is_mirrored_at_zero(signs):
            values = values | {family.parameter: ZERO}
    other = other and event.other and _with_zeros(other, event.other.family, found.kind)
    return replace(found, values=_with_zeros(values, family, found.kind), other=other)


def in_order(found: list[Located], bits: int) -> list[Located]:
    """The transitions by rising parameter. Mirror images count once, by the one with the larger unknowns."""

    def numbers(each: Located) -> list[mpmath.mpf]:
        return [
            (each.values.get(name) or ZERO).value for name in (each.family.parameter, *each.family.unknowns)
        ]

    def is_image(one: Located, other: Located) -> bool:
        (p, *ours), (q, *theirs) = numbers(one), numbers(other)
        pairs = [(p, q), *zip(sorted(map(abs, ours)), sorted(map(abs, theirs)), strict=True)]
        return one.kind == other.kind and all(
            abs(a - b) <= abs(a) * 2.0 ** -min(bits - 4, 45) for a, b in pairs
        )

    kept: list[Located] = []
    for each in sorted(found, key=lambda each: numbers(each)[1:], reverse=True):
        kept += [] if any(is_image(each, other) for other in kept) else [each]
    return sorted(kept, key=numbers)


def transitions(system: System, over: Unknown, bits: int) -> Transitions:
    """The folds, branch points and ties; or, if the System's statement has a condition, where that holds.

    >>> from drn_symbolic.engine.language.reading import read_system
    >>> from drn_symbolic.symbolic.parsing.parameters import Parameters
    >>> system = read_system({"equation": ["v^2 = a - 1/4"], "unknown": {"v": "-1:1"}}, Parameters())
    >>> a = sp.Symbol("a", real=True)
    >>> found = transitions(system, Unknown(a, sp.S(0), sp.S(1)), 50).found
    >>> [(each.kind, float(each.values[a].value)) for each in found]
    [('fold', 0.25)]
    """
    statement = system.statement
    assert statement
    condition = {CONDITION: statement.condition.residual} if statement.condition else {}
    # An equation may have been divided by the parameter, which the derivative that it came from has not.
    slopes = (
        Equation(sp.S.Zero, chain.steps[-1].slope) if chain.equation.left != 0 else chain.equation
        for chain in system.chains
    )
    system = replace(system, equations=tuple(slopes) or system.equations)
    square, observables = flattened(replace(system, observables={**system.observables, **condition}))
    search = _Search(SystemFamily(square, over, observables, system.symbols, {}), statement.start)
    result, faces = search.result, {id(event): face for event, face in search.limits}
    if condition:
        events = [event for curve in search.curves for event in conditions(curve)]
    else:
        pairs = list(map(singular, search.curves))
        events = [*(event for _, own in pairs for event in own), *(event for event, _ in search.limits)]
        if POTENTIAL in observables:
            events += ties([curve for curve, _ in pairs], -1 if statement.is_maximised else 1)
    for event in _distinct(events):
        # Where a curve leaves a face their potentials touch, and rounding may pass for a tie with no root.
        is_touching = event.other and any(abs(e.point[-1] - event.point[-1]) < 1e-3 for e, _ in search.limits)
        if found := (replace(result, failures=[]) if is_touching else result).add(event, bits):
            result.found[-1] = _with_exact_values(found, event, faces.get(id(event)))
    result.found, result.failures = in_order(result.found, bits), list(dict.fromkeys(result.failures))
    return result
