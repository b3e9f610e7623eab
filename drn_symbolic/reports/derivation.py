"""A user's theory in print: its laws, its named formulas, its potential and its equations."""

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from ..engine.language.proximal import Moreau, Prox
from ..engine.statement import POTENTIAL, Equation
from ..engine.system import Chain, Step, System
from ..results.equations import steps_record
from ..symbolic.aliases import Inputs, Json
from ..symbolic.document import NORMAL_LAW, Block, Code, Formula, Formulas, Paragraph, Part, listed
from ..symbolic.functions import A, B, LogDet, Phi, phi
from ..symbolic.integrals import InnerMean, Mean
from ..symbolic.letters import mu
from ..symbolic.parsing.parameters import split
from ..symbolic.printing import formula
from ..symbolic.symbols import eta, s, xi
from .equations import transform_integral
from .steps import steps_blocks, steps_json


def _abbreviator(system: System, but: sp.Symbol | None = None) -> Callable[[sp.Expr], sp.Expr]:
    """A function that puts each name of `let` back in place of its formula, whatever sign that has taken."""
    assert system.statement
    names: dict[sp.Expr, sp.Expr] = {}
    for name, e in system.statement.abbreviations.items():
        if name != but and not e.is_Atom:
            e = _spelt(e)
            names |= {form: sign * name for sign in (-1, 1) for form in (sp.expand(sign * e), sign * e)}
    return lambda e: _spelt(e).xreplace(names)


def _spelt(e: sp.Expr) -> sp.Expr:
    """`e` with the variable of each envelope as a plain z, which is how a named formula holds it."""
    e = e.replace(lambda node: isinstance(node, Moreau | Prox), lambda node: node.plain())
    return e.xreplace({v: sp.Symbol(v.name, real=True) for v in e.atoms(sp.Dummy)})


def _abbreviated(system: System) -> System:
    """The System as it is printed."""
    assert system.statement
    short = _abbreviator(system)

    def sides(equation: Equation) -> Equation:
        return Equation(short(equation.left), short(equation.right))

    chains = (
        Chain(v, tuple(Step(rule, short(e)) for rule, e in steps), sides(last))
        for v, steps, last in system.chains
    )
    potential = system.potential and sides(system.potential)
    return replace(
        system,
        potential=potential,
        equations=tuple(map(sides, system.equations)),
        chains=tuple(chains),
        statement=replace(system.statement, potential=potential),
    )


def _notation(formulas: sp.Tuple, inputs: Inputs) -> list[Block]:
    """What the means are over, and what the functions in the formulas are."""
    words: list[Part] = []
    if formulas.has(Mean):
        words += ["The mean is over a standard normal ", xi]
        words += [", and the inner one over a second, ", eta, ". "] if formulas.has(InnerMean) else [". "]
    for names, law in inputs.get("law", {}).items():
        variables = listed([sp.Symbol(name, real=True) for name in split(names)])
        words += [
            "The joint law of " if variables[1:] else "The law of ",
            *variables,
            " is ",
            Code(law),
            ". ",
        ]
    words += [NORMAL_LAW] if formulas.has(Phi, phi) else []
    if formulas.has(Moreau, Prox):
        f, w, V, z = sp.symbols("f w V z", real=True)
        words += ["The Moreau envelope ", sp.Function("moreau")(f, w, V), " is the minimum over ", z, " of "]
        words += [(z - w) ** 2 / (2 * V) + f, ", and ", sp.Function("prox")(f, w, V), " is the minimiser. "]
    if any(node.args[3] for node in formulas.atoms(Prox)):
        words += ["Its derivative in the second argument is ", sp.Symbol("prox_prime"), ". "]
    kinds = [kind for kind in (A, B, LogDet) if formulas.has(kind)]
    words += ["The spectrum ", mu, " is ", Code(inputs["spectrum"]), ", and"] if kinds else []
    transforms = (
        [Formulas([Formula(kind(0, s), transform_integral(kind)) for kind in kinds])] if kinds else []
    )
    return [Paragraph(*words), *transforms] if words else []


def derivation_blocks(system: System, inputs: Inputs, has_steps: bool = False) -> list[Block]:
    """The potential and its equations, and with `has_steps` the way from one to the other."""
    assert system.statement
    shown, short = _abbreviated(system), _abbreviator(system)
    named = {**system.definitions, **system.statement.abbreviations}
    order = [*inputs.get("let", {}), *(name.name for name in named)]
    lets = [
        Formula(name, _abbreviator(system, name)(named[name]))
        for name in sorted(named, key=lambda v: order.index(v.name))
    ]
    observed = {
        name: e for name, e in system.observables.items() if e is not None and name not in system.symbols
    }
    everything = sp.Tuple(*named.values(), *observed.values(), *(e.residual for e in system.equations))
    equations = Formulas([Formula(left, right) for left, right, _ in shown.equations])
    title = [Code(inputs[key]) for key in ("name", "source") if key in inputs]
    blocks: list[Block] = [Paragraph(*listed(title), ".")] if title else []
    if shown.potential:
        blocks += [Paragraph("The potential is"), Formulas([Formula(*shown.potential[:2])])]
    else:
        blocks += [Paragraph("The equations are"), equations]
    if lets:
        blocks += [Paragraph("where"), Formulas(lets)]
    blocks += _notation(everything, inputs)
    if shown.potential and has_steps:
        blocks += steps_blocks(steps_record(shown))
    elif shown.potential:
        blocks += [Paragraph("Setting its derivatives to zero gives"), equations]
    lines = [Formula(name, short(e)) for name, e in observed.items() if name != POTENTIAL]
    return [*blocks, Paragraph("At a solution, the observables are"), Formulas(lines)] if lines else blocks


def derivation_json(system: System, has_steps: bool = False) -> dict[str, Json]:
    """The potential, its equations and their steps, for JSON. Only the `definitions` keep their names."""
    record = {
        "potential": system.potential and formula(system.potential.right),
        "equations": [{"lhs": formula(left), "rhs": formula(right)} for left, right, _ in system.equations],
        "definitions": [{"name": name.name, "formula": formula(e)} for name, e in system.definitions.items()],
    }
    return record | (
        {"steps": steps_json(steps_record(system)) if system.potential else []} if has_steps else {}
    )
