"""Named activations, with PyTorch's definitions, argument names and defaults. An entry is σ alone."""

import sympy as sp

from ...errors import InputError
from ...symbolic.functions import Constant
from ...symbolic.parsing.functions import USUAL, Vocabulary

MAX_DEGREE = 100
exp = USUAL["exp"]
SELU_ALPHA = Constant("alpha_selu", sp.Rational("1.6732632423543772848170429916717"))
SELU_SCALE = Constant("lambda_selu", sp.Rational("1.0507009873554804934193349852946"))
HALF, CENT = sp.S.Half, sp.Rational(1, 100)


def hermite(x: sp.Expr, n: sp.Expr) -> sp.Expr:
    """Heₙ(x)/√n!, of unit variance for a standard normal x."""
    if not (n.is_Integer and 0 <= n <= MAX_DEGREE):
        raise InputError(f"hermite(x, n) needs a whole number n from 0 to {MAX_DEGREE}.")
    return sp.hermite_prob(n, x) / sp.sqrt(sp.factorial(n))


def gelu(x: sp.Expr, approximate: str = "none") -> sp.Expr:
    """x·Φ(x), or its approximation by tanh."""
    if approximate not in ("none", "tanh"):
        raise InputError(f"gelu's approximate is 'none' or 'tanh', not {approximate!r}.")
    return CATALOGUE["gelu_tanh"](x) if approximate == "tanh" else x * (1 + sp.erf(x / sp.sqrt(2))) / 2


CATALOGUE: Vocabulary = {
    "identity": lambda x: x,
    "relu": lambda x: sp.Max(x, 0),
    "leaky_relu": lambda x, negative_slope=CENT: sp.Piecewise((x, x > 0), (negative_slope * x, True)),
    "relu6": lambda x: sp.Min(sp.Max(x, 0), 6),
    "elu": lambda x, alpha=1: sp.Piecewise((x, x > 0), (alpha * (exp(x) - 1), True)),
    "selu": lambda x: SELU_SCALE * sp.Piecewise((x, x > 0), (SELU_ALPHA * (exp(x) - 1), True)),
    "celu": lambda x, alpha=1: sp.Piecewise((x, x > 0), (alpha * (exp(x / alpha) - 1), True)),
    "gelu": gelu,
    "gelu_tanh": lambda x: x * (1 + sp.tanh(sp.sqrt(2 / sp.pi) * (x + sp.Rational("0.044715") * x**3))) / 2,
    "silu": lambda x: x / (1 + exp(-x)),
    "mish": lambda x: x * sp.tanh(sp.log(1 + exp(x))),
    "softplus": lambda x, beta=1: sp.log(1 + exp(beta * x)) / beta,
    "softsign": lambda x: x / (1 + abs(x)),
    "sigmoid": lambda x: 1 / (1 + exp(-x)),
    "logsigmoid": lambda x: -sp.log(1 + exp(-x)),
    "tanh": lambda x: sp.tanh(x),
    "hardtanh": lambda x, min_val=-1, max_val=1: sp.Min(sp.Max(x, min_val), max_val),
    "hardsigmoid": lambda x: sp.Min(sp.Max(x + 3, 0), 6) / 6,
    "hardswish": lambda x: x * sp.Min(sp.Max(x + 3, 0), 6) / 6,
    "hardshrink": lambda x, lambd=HALF: sp.Piecewise((x, abs(x) > lambd), (0, True)),
    "softshrink": lambda x, lambd=HALF: sp.Piecewise(
        (x - lambd, x > lambd), (x + lambd, x < -lambd), (0, True)
    ),
    "tanhshrink": lambda x: x - sp.tanh(x),
    "erf": lambda x: sp.erf(x),
    "sign": lambda x: sp.sign(x),
    "step": lambda x: sp.Heaviside(x),
    "abs": lambda x: abs(x),
    "square": lambda x: x**2,
    "relu2": lambda x: sp.Max(x, 0) ** 2,
    "sin": lambda x: sp.sin(x),
    "cos": lambda x: sp.cos(x),
    "exp": lambda x: exp(x),
    "gaussian": lambda x: exp(-(x**2) / 2),
}
GATES = {"swiglu": "silu", "geglu": "gelu", "reglu": "relu", "glu": "sigmoid"}  # of the units f(z)·z′
VOCABULARY: Vocabulary = {
    **CATALOGUE,
    "hermite": hermite,
    "swish": CATALOGUE["silu"],
    "linear": CATALOGUE["identity"],
}
