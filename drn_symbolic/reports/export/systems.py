"""A System as one Python function, which reads like its printed equations."""

from collections.abc import Iterable, Iterator, Sequence

import sympy as sp

from ...engine.statement import Named
from ...engine.system import System
from ...models.spectra.transforms import Transforms
from ...symbolic.displays import Abstract
from ...symbolic.functions import Computed, Phi, outermost
from ...symbolic.gaussian.shortening import Fields
from ...symbolic.integrals import Bound, Mean
from ...symbolic.symbols import A0, A1, A2, B0, B1, B2, LOG_DET, ROUNDING, TRANSFORMS, eta, s, u, xi
from .code import ModulePrinter, function, identifier, steps_of, wrapped

LONG = 130  # characters of a formula, from which its repeated parts get names
SHORT = 12  # operations in a derivative of A or B that is written out


def transform_constants(transforms: Transforms) -> list[sp.Symbol]:
    """The symbols that the function `transforms` takes after s."""
    formulas = transforms.named(sp.Tuple(transforms.a, transforms.b, *transforms.system.equations))
    guesses = transforms.named(sp.Tuple(*transforms.system.guesses.values()))
    return sorted((formulas.free_symbols | guesses.free_symbols) - {s, *transforms.unknowns}, key=str)


def transforms_code(transforms: Transforms, code: ModulePrinter) -> str:
    """The function that gives A(s), without a kernel's floor, and B(s)."""
    system, body = transforms.system, []
    a, b = transforms.named(sp.Tuple(transforms.a, transforms.b))
    if unknowns := code(*transforms.unknowns):
        ratios = (transforms.named(sp.log(left / right, evaluate=False)) for left, right in system.equations)
        guesses = code(*map(transforms.named, system.guesses.values()))
        body += [function(f"residuals(s, {unknowns})", "", _returned(map(code, ratios))), ""]
        body.append(f"[{unknowns}] = implicit(residuals, s, lambda s: [{guesses}])")
    factor, core = a.as_coeff_Mul()
    body += [f"A = {code(a)}", f"return A, {code(b.subs(core, A0 / factor) if core.has(s) else b)}"]
    return function(f"transforms({code(s, *transform_constants(transforms))})", "", body)


def _returned(items: Iterable[str], more: str = "") -> list[str]:
    """A statement that returns a list, and then `more`."""
    own = list(items)
    if len(line := f"return [{', '.join(own)}]{more}") < 84:
        return [line]
    return ["return [", *(f"    {item}," for item in own), f"]{more}"]


def _at_s(used: sp.Tuple, transforms: Transforms, code: ModulePrinter) -> list[str]:
    """Statements for those of A, B, their derivatives and Λ that are `used`. A short A is written out."""
    constants = transform_constants(transforms)
    a, b = transforms.named(sp.Tuple(transforms.a, transforms.b))
    if not transforms.unknowns and a.is_rational_function(s) and sp.count_ops(a) < SHORT:
        forms = {A0: a, B0: b, A1: s * a.diff(s), B1: s * b.diff(s), A2: (s * a).diff(s), B2: (s * b).diff(s)}
        forms |= {} if transforms.log_det.has(sp.nan) else {LOG_DET: transforms.named(transforms.log_det)}
        lines = [
            f"{code(v)} = {code(e if v == LOG_DET else sp.factor(e))}"
            for v, e in forms.items()
            if used.has(v)
        ]
        if LOG_DET in forms:
            return lines
    elif used.has(A1, B1, A2, B2):
        bound = f"lambda s: transforms({code(s, *constants)})" if constants else "transforms"
        lines = [f"A, B, sA, sB = with_slopes({bound}, s)", *["A2, B2 = A + sA, B + sB"] * used.has(A2, B2)]
    else:
        lines = [f"A, B = transforms({code(s, *constants)})"] * used.has(A0, B0)
    integrand = f"transforms({code(s / u, *constants)})[0] / u"
    return lines + [f"{code(LOG_DET)} = integral(lambda u: {integrand}, [0, 1])"] * used.has(LOG_DET)


def _random_functions(system: System, formulas: sp.Tuple, code: ModulePrinter) -> Iterator[str]:
    """A small function for each named formula in ξ. From then on `code` prints its calls."""
    if system.statement and system.statement.abbreviations:
        named = {
            v: e for v, e in system.statement.abbreviations.items() if not e.has(Abstract, Bound, sp.Dummy)
        }
    else:
        named = {
            v: e
            for v, e in Fields(formulas).formulas.items()
            if not formulas.has(sp.Symbol(v.name, real=True))
        }
    for name, e in named.items():
        if (variables := code(*(v for v in (xi, eta) if e.has(v)))) and formulas.has(e):
            yield from (function(f"{code(name)}({variables})", "", [f"return {code(e)}"]), "")
            code.calls |= {e: f"{code(name)}({variables})", -e: f"(-{code(name)}({variables}))"}


def _with_means(formulas: Sequence[sp.Expr], means: dict[Mean, str], code: ModulePrinter) -> list[str]:
    """Statements for the means in the formulas, which `code` then prints by their names."""
    lines = []
    for mean in dict.fromkeys(
        node for e in formulas for node in outermost(e, Mean) if node not in code.calls
    ):
        name = f"mean_{sum(isinstance(node, Mean) for node in code.calls) + 1}"
        lines.append(wrapped(f"{name} = {code.mean(mean, 'marks' if steps_of([mean]) else '', means[mean])}"))
        code.calls[mean] = name
    return lines


def _with_parts(formulas: Sequence[sp.Expr], code: ModulePrinter) -> tuple[list[str], list[str]]:
    """Statements that name the parts which long formulas repeat, and the code of each formula."""
    if all(len(code(e)) < LONG for e in formulas):
        return [], list(map(code, formulas))
    whole = {node: sp.Dummy() for node in outermost(sp.Tuple(*formulas), (Bound, Computed, sp.Piecewise))}
    parts, short = sp.cse([e.xreplace(whole) for e in formulas], sp.numbered_symbols("_part_", start=1))
    back = {name: node for node, name in whole.items()}
    return [f"{code(name)} = {code(e.xreplace(back))}" for name, e in parts], [
        code(e.xreplace(back)) for e in short
    ]


def _floored(e: sp.Expr) -> sp.Expr:
    """`e` with a tiny floor on each Φ that it divides by or takes the logarithm of, since Φ may underflow."""
    lone = (node.args[0] for node in e.atoms(sp.log, sp.Pow) if isinstance(node, sp.log) or node.exp == -1)
    weights = [z for z in lone if isinstance(z, Phi) and z.has(xi, eta)]
    return e.xreplace({f(z): f(z + ROUNDING**16) for z in weights for f in (sp.log, lambda z: 1 / z)})


def system_code(
    name: str, about: str, system: System, reported: Named, backend: str, transforms: Transforms | None = None
) -> str:
    """The function `name`(at, **p), which returns the residuals and a function for what is `reported`.

    Each unknown is a function of one coordinate in `at`, which runs over the whole line.
    """
    code, residuals = ModulePrinter(backend), [_floored(equation.residual) for equation in system.equations]
    reported = {key: _floored(e) for key, e in reported.items()}
    definitions = system.needed([*residuals, *reported.values()])
    formulas = sp.Tuple(*residuals, *reported.values())
    everything = sp.Tuple(formulas, *definitions.values(), *(end for v in system.unknowns for end in v[1:3]))
    given = everything.free_symbols - {*system.symbols, *definitions, *TRANSFORMS, LOG_DET, ROUNDING}
    given |= (
        {*transform_constants(transforms)} if transforms and everything.has(*TRANSFORMS, LOG_DET) else set()
    )
    places = sp.symbols(f"_at[0:{len(system.unknowns)}]")
    body = [f"{code(v.symbol)} = {code(v.at(t))}" for v, t in zip(system.unknowns, places, strict=True)]
    if len(body) > 1 and all(v[1:3] == (0, sp.oo) for v in system.unknowns):
        body = [f"{code(*system.symbols)} = map(exp, at)"]
    for symbol in (*system.symbols, *definitions):
        body += [f"{code(symbol)} = {code(definitions[symbol])}"] if symbol in definitions else []
        body += _at_s(everything, transforms, code) if symbol == s and transforms else []
    means = list(dict.fromkeys(outermost(formulas, Mean)))
    body += [f"marks = {code.pairs(steps)}"] if (steps := steps_of(means)) else []
    functions = list(_random_functions(system, formulas, code))
    charts = list(dict.fromkeys(mean.chart for mean in means if mean.chart is not None))
    names = {chart: f"chart_{i}" if charts[1:] else "chart" for i, chart in enumerate(charts, 1)}
    for chart, own in names.items():
        functions += [function(f"{own}(u)", "", [f"return {code(chart, chart.diff(u))}"]), ""]
    charted = {mean: names.get(mean.chart, "") for mean in means}
    body += [*[""] * bool(functions), *functions, *_with_means(residuals, charted, code)]
    later = _with_means(list(reported.values()), charted, code)
    # What needs no further mean is worked out at once.
    early = {} if later else {key: e for key, e in reported.items() if sp.count_ops(e) > 2}
    shared, returned = _with_parts([*residuals, *early.values()], code)
    body += [
        *shared,
        *(f"{code(key)} = {e}" for key, e in zip(early, returned[len(residuals) :], strict=True)),
    ]
    returned, reported = returned[: len(residuals)], {**reported, **{key: key for key in early}}
    report = "{" + ", ".join(f'"{key.name.lstrip("_")}": {code(e)}' for key, e in reported.items()) + "}"
    body += (
        [*[""] * bool(body and body[-1]), function("report()", "", [*later, f"return {report}"]), ""]
        if later
        else []
    )
    body += _returned(returned, ", report" if later else f", lambda: {report}")
    keywords = "".join(f"{each}, " for each in ["*", *sorted(map(identifier, given))]) if given else ""
    return function(f"{name}(at, {keywords}**_)", about, body)
