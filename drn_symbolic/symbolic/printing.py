"""One formula as terminal text, as a string that `sympify` reads back, or as LaTeX."""

import builtins
import keyword
import re
from decimal import Decimal

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter, greek_letters_set
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from .displays import Abstract, Elementwise, InOrder, Numeral, Times, Within
from .functions import Average, Constant, Mass, Phi, Transform, plain
from .integrals import Bound, LawMean, Mean
from .symbols import LATEX, is_reserved, u, x, xi, z

_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_GREEK = (set(greek_letters_set) - {"omicron"}) | set(_CAPITALS.split())
_LATEX_NAMES = {name: "\\" + name for name in _GREEK} | LATEX | {
    "M_V": r"\mathcal{M}_V", "M_V'": r"\mathcal{M}_V'", "dM_V": r"\partial_V\mathcal{M}_V",
    "g_out": r"g_{\mathrm{out}}", "g_out'": r"g_{\mathrm{out}}'", "script_l": r"\ell",
    "lam": r"\lambda", "z'": "z'", "x'": "x'", "P'": "P'", "...": r"\cdots",
    "varphi": r"\varphi", "sign": r"\operatorname{sign}",
    "Z'": "Z'", "Z''": "Z''", "Z_0'": "Z_0'", "Z_0''": "Z_0''",
    "alpha_c": r"\alpha_c",
    "alpha_it": r"\alpha_{\mathrm{IT}}", "alpha_amp": r"\alpha_{\mathrm{AMP}}",
    "q_plus": "q_+", "q_hat_plus": r"\hat q_+", "V_plus": "V_+", "Z_plus": "Z_+", "Z_minus": "Z_-",
    "prox_prime": r"\mathrm{prox}'", "C'": "C'", "mu_s": r"\mu_s",
    "student_gain": r"(\bar\kappa_1^2)", "student_floor": r"(\bar\kappa_*^2)",
}  # fmt: skip
_NU = sp.Symbol("nu")  # an eigenvalue, in print; z is the argument of an activation
_SPELT_OUT = ("LogCosh", "Softplus", "Odds", "Cubed")  # functions that print as their definitions
# The notation of a node, as text and as LaTeX. As in a TeX macro, #1 and #2 stand for its arguments.
_TEMPLATES = {
    "Expectation": ("E[#1; x ~ N(0, #2)]", r"\mathbb{E}_{x\sim\mathcal{N}(0,\,#2)}\!\left[#1\right]"),
    "Crossing": ("zero_#2(#1)", r"\operatorname{zero}_{#2}\!\left(#1\right)"),
    "Minimum": ("min_#2[#1]", r"\min_{#2}\left[#1\right]"),
    "Scalar": ("#1.#2", r"#1\cdot #2"),
    "SquaredNorm": ("|#1|**2", r"\lVert #1\rVert^2"),
    "Mismatch": ("P(#1 != #2)", r"\mathbb{P}(#1\neq #2)"),
    "Averaged": ("E[#1]", r"\mathbb{E}\!\left[#1\right]"),
    "Over": ("E_#2[#1]", r"\mathbb{E}_{#2}\!\left[#1\right]"),
    "OverLabels": ("sum_#2 #1", r"\sum_{#2=\pm1}#1"),
    "Integrated": ("Integral(#1, d#3(#2))", r"\int #1\,d#3(#2)"),
    "Total": ("sum_#2 #1", r"\sum_{#2=1}^{#3}#1"),
    "Partial": ("d#1/d#2", r"\frac{\partial #1}{\partial #2}"),
}
_ESCAPES = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def escape(text: str) -> str:
    """Any text as LaTeX text. Characters that pdflatex lacks are spelt as code points."""
    return "".join(_ESCAPES.get(c, c if " " <= c <= "~" else f"[U+{ord(c):04X}]") for c in text)


def _in_nu(e: sp.Expr) -> sp.Expr:
    """A function that prints as its definition, with ν for the variable of any integral in that."""
    return e.plain().replace(sp.Integral, lambda *args: sp.Integral(*args).xreplace({z: _NU}))


class Radical(sp.Function):
    """A square root that sympy does not take apart. For printing only."""

    def sort_key(self, order: str | None = None) -> tuple[object, ...]:
        """The root of an integer sorts with the numbers, as in 2√2 a, and any other before ξ."""
        return (sp.oo if self.args[0].is_Integer else x).sort_key(order)


def _gather_roots(product: sp.Mul) -> sp.Expr:
    """√2·√r/(2√π) as a person writes it: √(r/(2π))."""
    roots = [f for f in product.args if f.is_Pow and abs(f.exp) == sp.S.Half and f.base.is_positive]
    if not roots:
        return product
    rest = sp.Mul(*(f for f in product.args if f not in roots))
    above, below = ([f.base for f in roots if f.exp * side > 0] for side in (1, -1))
    for n in [n for n in above if n.is_Integer and getattr(rest.as_coeff_Mul()[0], "q", 1) % n == 0]:
        above.remove(n)
        below.insert(0, n)
        rest *= n
    if len(roots) < 2 and [*above, *below] == [roots[0].base] and bool(above) == (roots[0].exp > 0):
        return product  # its only root has not moved
    if not above:
        return rest / Radical(sp.Mul(*below, evaluate=False))
    return rest * Radical(sp.Mul(*above, *(1 / f for f in below)))


def terms(e: sp.Expr) -> list[sp.Expr]:
    """The terms of a sum, starting with a positive one: T − Kq, not −Kq + T. The integrals come last."""
    ordered = sorted(e.as_ordered_terms(), key=lambda term: term.has(Bound))
    first = next((i for i, term in enumerate(ordered) if not term.as_coeff_Mul()[0].is_negative), 0)
    return [ordered.pop(first), *ordered]


class _Notation(Printer):
    """What the text and LaTeX printers have in common."""

    is_latex = False

    def _as_ordered_terms(self, e: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        return terms(e)

    def _from_template(self, e: sp.Expr) -> str:
        template = _TEMPLATES[type(e).__name__][self.is_latex]
        return re.sub(r"#(\d)", lambda place: self._print(e.args[int(place[1]) - 1]), template)

    _print_Expectation = _print_Crossing = _print_Summation = _print_Notation = _from_template

    def _print_Numeral(self, e: Numeral) -> str:
        return e.name

    def _print_InOrder(self, e: InOrder) -> str:
        return " + ".join(map(self._print, e.args)).replace("+ -", "- ").replace("-  ", "- ")

    def _print_Elementwise(self, e: Elementwise) -> str:
        factors = (self.parenthesize(f, PRECEDENCE["Mul"], strict=True) for f in e.args)
        return (r" \odot " if self.is_latex else " * ").join(factors)

    def _print_Times(self, e: Times) -> str:
        first, second = e.args
        return f"{self._print(first)} {self.parenthesize(second, PRECEDENCE['Mul'], strict=True)}"

    def _print_LawMean(self, e: LawMean) -> str:
        """One E for the laws, and for a mean over ξ that is a factor under it."""
        factors = sp.Mul.make_args(e.args[0])
        inner = next((f for f in factors if type(f) is Mean and f.is_whole), None)
        f = self._print(sp.Mul(*(f.args[0] if f == inner else f for f in factors)))
        over = ",".join(map(self._print, (*e.args[1:], *([] if inner is None else [xi]))))
        return rf"\mathbb{{E}}_{{{over}}}\!\left[{f}\right]" if self.is_latex else f"E[{f}]"

    def _print_Contains(self, e: sp.Contains) -> str:
        return " < ".join(map(self._print, (e.args[1].left, e.args[0], e.args[1].right)))

    def _print_Area(self, e: sp.Expr) -> str:
        return self._print(e.plain())

    def _integrand_and_range(self, mean: Mean | Within) -> str:
        """What stands in the brackets of E[f; low < ξ < high]. An infinite end is left out."""
        variable = u if isinstance(mean, Mean) and mean.chart is not None else mean.variable
        low, high = mean.ends if isinstance(mean, Mean) else mean.args[2:]
        f, gap = self._print(mean.args[0]), r"\," if self.is_latex else " "
        chain = [self._print(part) for part in (low, variable, high) if not part.is_infinite]
        if len(chain) == 1:
            return f
        return f"{f};{gap}" + (" > ".join(reversed(chain)) if high.is_infinite else " < ".join(chain))


class _Exact(StrPrinter):
    """Prints integers through Decimal, since `str` refuses an integer of more than 4300 digits."""

    def _print_Integer(self, e: sp.Integer) -> str:
        return str(Decimal(e.p))

    def _print_Rational(self, e: sp.Rational) -> str:
        return f"{Decimal(e.p)}/{Decimal(e.q)}"


class _Formula(_Exact):
    def _print_Symbol(self, e: sp.Symbol) -> str:
        taken = hasattr(sp, e.name) or hasattr(builtins, e.name) or keyword.iskeyword(e.name)
        return f"Symbol({e.name!r})" if taken or not (e.name.isidentifier() and e.name.isascii()) else e.name


class _Text(_Notation, _Exact):
    printmethod = "_text"  # so that a node's own `_sympystr` is passed over

    def _print_Indexed(self, e: sp.Indexed) -> str:
        (index,) = e.indices
        return f"{e.base.label}_" + (self._print(index) if index.is_Atom else f"({self._print(index)})")

    def _print_Mul(self, e: sp.Mul) -> str:
        gathered = _gather_roots(e)
        return super()._print_Mul(gathered) if gathered.is_Mul else self._print(gathered)

    def _print_Radical(self, e: Radical) -> str:
        return f"sqrt({self._print(e.args[0])})"

    def _print_Symbol(self, e: sp.Symbol) -> str:
        return "phi" if e.name == "varphi" else e.name

    def _print_Exp1(self, e: sp.Expr) -> str:
        return "exp(1)"

    def _print_Constant(self, e: Constant) -> str:
        return e.name

    def _print_Correlation(self, e: sp.Expr) -> str:
        f, r, c, n = map(self._print, e.args)
        slope = {"0": "", "1": "d/dc "}.get(n, f"(d/dc)**{n} ")
        return f"{slope}E[f(x)*f(x'); f = {f}, variance {r}, covariance c = {c}]"

    def _print_Mean(self, e: Mean | Within) -> str:
        name = "E" if e.variable in (x, xi) else f"E_{e.variable}"
        return f"{name}[{self._integrand_and_range(e)}]"

    _print_Within = _print_Mean

    def _print_Equality(self, e: sp.Eq) -> str:
        return f"{self._print(e.lhs)} = {self._print(e.rhs)}"

    def _print_Function(self, e: sp.Expr) -> str:
        if isinstance(e, Transform):
            return type(e).__name__ + "'" * int(e.args[0]) + f"({self._print(e.args[1])})"
        if isinstance(e, Average):
            return f"Integral({self._print(e.integrand().subs(z, _NU))}, dmu_{e.args[3]}(nu))"
        if isinstance(e, Mass):
            return f"({self._print(Phi(e.args[1]) - Phi(e.args[0]))})"
        if isinstance(e, Abstract) or type(e).__name__ in (*_SPELT_OUT, "ReErfc", "ImErfc"):
            return self._print(_in_nu(e))
        return super()._print_Function(e).removeprefix("script_")  # text has no script letters


def _latex_name(name: str) -> str:
    r"""The LaTeX of a symbol's name.

    >>> print(*map(_latex_name, ["kappa1_2", "student_r_1", "alpha_", "m_neg1", "slope"]))
    \kappa_1^{(2)} \bar{r}_{1} {\tilde{\alpha}} m_{-1} \textit{slope}
    """
    if name in _LATEX_NAMES:
        return _LATEX_NAMES[name]
    if re.fullmatch(rf"([A-Za-z]|{'|'.join(_GREEK)})_hat", name):
        return rf"\hat {_latex_name(name.removesuffix('_hat'))}"
    if name.endswith("_*"):
        return f"{{{_latex_name(name[:-2])}_*}}"
    if match := re.fullmatch(r"<(.+)\^2>(?:_(\d+))?", name):
        return rf"\langle{{{_latex_name(match[1])}}}^2\rangle" + (f"^{{({match[2]})}}" if match[2] else "")
    if match := re.fullmatch(r"([mAB])_neg(\d+)", name):
        return f"{match[1]}_{{-{match[2]}}}"
    if name.endswith("_") and is_reserved(name[:-1]):
        return rf"{{\tilde{{{_latex_name(name[:-1])}}}}}"
    family, _, rest = name.partition("_")
    if is_reserved(name) and family in ("student", "input"):
        mark = r"\bar" if family == "student" else r"\check"
        letter = r"\\(?:kappa|sigma|chi|Theta)|^[A-Za-z]"
        return re.sub(letter, lambda first: f"{mark}{{{first[0]}}}", _latex_name(rest), count=1)
    if match := re.fullmatch(r"taylor_([abC]|Theta)_(\d+)(?:_(\d+))?", name):
        return f"{_latex_name(match[1])}_{{{match[2]}}}" + (f"^{{({match[3]})}}" if match[3] else "")
    stem, _, index = name.rpartition("_")
    if stem in LATEX and re.fullmatch(r"\d+|l|L", index):
        return f"{LATEX[stem]}^{{({index})}}"
    if (stem in _GREEK or re.fullmatch("[A-Za-z]", stem)) and re.fullmatch("[A-Za-z0-9]+", index):
        return _latex_name(stem) + (f"_{{{index}}}" if len(index) == 1 else rf"_{{\mathrm{{{index}}}}}")
    return name if re.fullmatch("[A-Za-z]", name) else rf"\textit{{{escape(name)}}}"


class _Latex(_Notation, LatexPrinter):
    is_latex = True

    def _print_Symbol(self, e: sp.Symbol, style: str = "plain") -> str:
        return _latex_name(e.name)

    def _print_Indexed(self, e: sp.Indexed) -> str:
        name, index = _latex_name(e.base.label.name), self._print(e.indices[0])
        return f"{name}^{{({index})}}" if "_" in name else f"{name}_{{{index}}}"

    def _print_Pow(self, e: sp.Pow) -> str:
        if isinstance(e.base, sp.Indexed) and e.exp == 2:
            return f"{self.parenthesize_super(self._print(e.base))}^{{2}}"
        return super()._print_Pow(e)

    def parenthesize_super(self, text: str) -> str:
        return rf"\bigl({text}\bigr)" if "^" in text else text

    def _print_Mul(self, e: sp.Mul) -> str:
        integrals = [f for f in e.args if isinstance(f, Bound)] if e.is_Mul else []
        rest = sp.Mul(*(f for f in e.args if f not in integrals)) if integrals else e
        if len(integrals) == 1 and sp.denom(rest) != 1:  # an integral stands beside a fraction, not on it
            return rf"{self._print(rest)}\,{self._print(integrals[0])}"
        gathered = _gather_roots(e) if e.is_Mul else e  # sympy sends negative powers here too
        return super()._print_Mul(gathered) if gathered.is_Mul or gathered is e else self._print(gathered)

    def _call(self, name: str, *arguments: sp.Expr) -> str:
        return rf"{name}\!\left({', '.join(map(self._print, arguments))}\right)"

    def _print_Function(self, e: sp.Expr, exp: str | None = None) -> str:
        name, power = type(e).__name__, f"^{{{exp}}}" if exp else ""
        if isinstance(e, Abstract):
            return self._print_Function(e.plain(), exp)
        if isinstance(e, AppliedUndef):
            return self._call(_latex_name(name).replace(r"\textit", r"\text"), *e.args) + power
        if letter := {"Phi": r"\Phi", "phi": r"\varphi", "Sigmoid": r"\operatorname{sig}"}.get(name):
            return self._call(letter + power, *e.args)
        if isinstance(e, Transform):
            text = self._call(name.replace("LogDet", r"\Lambda") + "'" * int(e.args[0]), e.args[1])
        elif isinstance(e, Average):
            text = rf"\left(\int {self._print(e.integrand().subs(z, _NU))}\,d\mu_{{{e.args[3]}}}(\nu)\right)"
        elif name == "Radical":
            text = rf"\sqrt{{{self._print(e.args[0])}}}"
        elif name in ("ReErfc", "ImErfc"):
            at = e.args[0] + sp.I * e.args[1]
            text = self._call(rf"\operatorname{{{name[:2]}}}\operatorname{{erfc}}", at)
        elif isinstance(e, Mass):
            text = rf"\left({self._print(Phi(e.args[1]) - Phi(e.args[0]))}\right)"
        elif name in _SPELT_OUT:
            text = self._print(_in_nu(e))
        else:
            return super()._print_Function(e, exp)
        return rf"\left[{text}\right]{power}" if exp else text

    def _print_Correlation(self, e: sp.Expr) -> str:
        f, r, c, n = e.args
        slope = {0: "", 1: r"\partial_c\,"}.get(n, rf"\partial_c^{{{n}}}\,")
        law = rf"\langle x^2\rangle={self._print(r)},\,\langle xx'\rangle={self._print(c)}"
        return rf"{slope}\mathbb{{E}}_{{{law}}}\prod_{{y=x,x'}}\left[{self._print(f)}\right]_{{{x}=y}}"

    def _print_Mean(self, e: Mean | Within) -> str:
        subscript = "" if e.variable == x else f"_{self._print(e.variable)}"
        return rf"\mathbb{{E}}{subscript}\!\left[{self._integrand_and_range(e)}\right]"

    _print_Within = _print_Mean


def text(expression: sp.Basic) -> str:
    """A formula for the terminal."""
    return _Text().doprint(expression)


def formula(expression: sp.Basic) -> str:
    """A formula that plain `sympy.sympify` reads back.

    >>> formula(sp.Symbol("beta") * x / 10)
    "Symbol('beta')*x/10"
    """
    # To sort terms sympy would evaluate each integral, which can take minutes.
    return _Formula({"order": "none" if expression.has(Bound) else None}).doprint(plain(expression))


def latex(expression: sp.Basic) -> str:
    """A formula in the paper's notation, on one line."""
    return _Latex({"ln_notation": True, "inv_trig_style": "full"}).doprint(expression)
