"""A built-in problem as a theory's file, which is where a variant of it starts."""

import json
from collections.abc import Mapping

import sympy as sp
from sympy.printing.str import StrPrinter

from ..errors import InputError
from ..results.equations import EquationsRecord
from ..symbolic.displays import Abstract
from ..symbolic.functions import A, B, Computed, Constant, LogDet, Mass, Phi, Round, Transform
from ..symbolic.gaussian.shortening import in_standard_normals
from ..symbolic.integrals import Bound, Correlation, Expectation, Mean
from ..symbolic.parsing.tokens import NAME
from ..symbolic.printing import terms
from ..symbolic.symbols import FLOOR, GAIN, alpha, error, lam, s, typed_name, u
from ..theories.catalogue import theory_of
from ..theories.parts.envelope import Envelope
from . import text
from .description import describe

LOSS, PENALTY = sp.symbols("loss lam")


def _refusal(reason: str) -> InputError:
    return InputError(f"This problem cannot be written as a theory's file: {reason}.")


class _Language(StrPrinter):
    """A formula in the language of a theory's file."""

    printmethod = "_language"  # so that a node's own `_sympystr` is passed over

    def _as_ordered_terms(self, e: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        return terms(e)

    def _print(self, e: sp.Basic, **keywords: object) -> str:
        if isinstance(e, Transform):
            return f"{'Lambda' if isinstance(e, LogDet) else type(e).__name__}({self._print(e.args[1])})"
        if isinstance(e, Envelope):
            return f"moreau({self.stringify((LOSS, *e.args), ', ')})"
        if isinstance(e, Expectation | Correlation):
            return self._print(in_standard_normals(e))
        if isinstance(e, Mean) and e.chart is None:
            chain = self.stringify(
                [end for end in (e.ends[0], e.variable, e.ends[1]) if not end.is_infinite], " < "
            )
            return (
                f"E[{self._print(e.args[0])}]"
                if e.is_whole
                else f"E[where({chain}, {self._print(e.args[0])}, 0)]"
            )
        if isinstance(e, Bound | Computed | Abstract):
            raise _refusal(f"its formulas hold a function, {type(e).__name__}, that the language lacks")
        if isinstance(e, Mass):
            return f"({self._print(Phi(e.args[1]) - Phi(e.args[0]))})"
        if isinstance(e, Constant) or (hasattr(e, "plain") and not isinstance(e, Phi | Round)):
            return (
                f"({self._print(e.plain())})"
                if not isinstance(e.plain(), sp.Function)
                else self._print(e.plain())
            )
        return "e" if e is sp.E else super()._print(e, **keywords)


def _quoted(value: object) -> str:
    """A formula or a text as a TOML string."""
    written = _Language().doprint(value).replace("**", "^") if isinstance(value, sp.Basic) else str(value)
    return json.dumps(written, ensure_ascii=False)


def _table(key: str, entries: Mapping[sp.Symbol, object]) -> list[str]:
    return (
        ["", f"[{key}]", *(f"{name} = {_quoted(value)}" for name, value in entries.items())]
        if entries
        else []
    )


def _require_stated(record: EquationsRecord, penalty: sp.Expr | None) -> None:
    """Refuse a problem that is more than the stationary points of one potential."""
    model, theory = record.model, theory_of(record.inputs)
    assert model
    reasons = {
        f"the language has no form for {theory.title}": bool(theory.title),
        "moments(...) only bound its spectrum": not record.fixed_point.is_determined,
        "its spectrum is an array. Save that to a file": record.inputs["spectrum"].startswith("array("),
        "its error is averaged over the target's offset. State one with --offset, or use --center": bool(
            model.random
        ),
        "a student's finite layer has no spectrum of its own. Use --widths inf": not model.student.is_wide,
        "at a --degree above 1 its constants take the place of the target's": theory.degree > 1,
        "its features carry no signal, so it has no equations to solve": model.traits.is_blind,
        "its best λ is found by a search. Give --lambda a value": bool(model.system.penalty)
        and penalty is None,
        "a λ of 0 or less is a limit of its potential. Give a positive --lambda": penalty is not None
        and bool(penalty.is_nonpositive),
    }
    for reason in (reason for reason, holds in reasons.items() if holds):
        raise _refusal(reason)


def theory_file(record: EquationsRecord, penalty: sp.Expr | None) -> str:
    """The TOML text, with α left free and `error` among the observables."""
    _require_stated(record, penalty)
    assert record.model
    model, system, student = record.model, record.model.system, record.model.student
    statement = system.statement
    assert statement and statement.potential and system.potential
    # An envelope stays as it is stated. Any other abstract function is written out.
    stated = statement.potential.right if statement.potential.right.has(Envelope) else system.potential.right
    kernel = {A(0, s): A(0, s / GAIN) + FLOOR / s, B(0, s): B(0, s / GAIN), lam: PENALTY}
    named = {name: e for name, e, _ in record.by_name or ()}
    known = {v: e for v, e in model.parameters.items() if v not in named} | {
        GAIN: student.gain,
        FLOOR: student.floor,
    }
    taken = {PENALTY.name, LOSS.name, "e"} & set(map(typed_name, model.scope.parameters(model.inputs)))
    if taken:
        raise _refusal(f"the name {taken.pop()} is taken. Give your parameter another")

    def put(e: sp.Expr) -> sp.Expr:
        return sp.S(e.xreplace(kernel).xreplace(known))

    potential, wrong = put(stated), put(system.observables[error])
    box = {v.symbol: tuple(map(put, statement.box.get(v.symbol, v[1:3]))) for v in system.unknowns}
    lets = {**named, **({} if penalty is None or penalty.is_Rational else {PENALTY: penalty})}
    lets |= {name: put(e) for name, e in system.definitions.items()}
    needed = sp.Tuple(potential, wrong, *(end for ends in box.values() for end in ends)).free_symbols
    for name, e in reversed(lets.items()):
        needed |= e.free_symbols if name in needed else set()
    lets = {name: e for name, e in lets.items() if name in needed}
    if potential.has(Envelope) and record.learner.loss is not None:
        lets[LOSS] = record.learner.loss.xreplace({u: sp.Symbol("z")})
    about = (
        text.render([describe(record.inputs)]) + f"\nSolve it with: drn solve --model THIS_FILE --{alpha} 2"
    )
    lines = [f"# {line}" for line in about.splitlines()]
    lines += [f"source = {_quoted(theory_of(record.inputs).source)}", f"potential = {_quoted(potential)}"]
    lines += [f"spectrum = {_quoted(record.inputs['spectrum'])}"] if potential.has(Transform) else []
    lines += ['best = "max"'] if statement.is_maximised else []
    lines += _table(
        "unknown",
        {v: ":".join(_quoted(end)[1:-1] for end in ends).replace("oo", "inf") for v, ends in box.items()},
    )
    lines += [*_table("let", lets), *_table("observable", {error: wrong})]
    given = {
        sp.Symbol(k): v
        for k, v in record.inputs["param"].items()
        if k in NAME.findall(record.inputs["spectrum"])
    }
    lines += _table(
        "param", given | ({PENALTY: penalty} if penalty is not None and penalty.is_Rational else {})
    )
    return "\n".join(lines)
