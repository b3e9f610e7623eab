"""The functions of numpy, PyTorch and other libraries, as each library defines them.

A key is one or more names and the library's own signature; with no signature they are constants. Its value is
a formula in the arguments, or SAME for our function of that name. The first signature that fits is used.
Arguments that we cannot honour, such as `out` and `dtype`, are left out, and so refused.
"""

from typing import NamedTuple, TypeAlias


class Noted(NamedTuple):
    """A formula, with a note to the user on how it differs from the library's function."""

    formula: str
    note: str


class Refused(NamedTuple):
    """A function that exists, but not as a function of one number."""

    reason: str


Library: TypeAlias = dict[str, str | Noted | Refused]
SAME = ""
INERT = ("inplace", "name")  # arguments with no bearing on the value

_BASIC = "sin cos tan sinh cosh tanh exp sqrt floor"
_INVERSE = "asin acos atan asinh acosh atanh"
_ARC = "arcsin arccos arctan arcsinh arccosh arctanh"
_RECIPROCAL = "cot sec csc coth sech csch"
_USUAL = f"{_BASIC} {_INVERSE} ceil expm1 log log1p"
_REDUCES = Refused("reduces an array along an axis. For each entry, use maximum or minimum")
_GELU = "gelu_tanh(x) if approximate else gelu(x)"

_ARRAYS: Library = {
    f"{_USUAL} {_ARC} log2 log10 exp2 abs absolute sign trunc square reciprocal negative(x, /)": SAME,
    "maximum minimum logaddexp hypot fmod add subtract multiply(x1, x2, /)": SAME,
    "floor_divide(x1, x2, /)": "x1 // x2",
    "sinc(x)": "cardinal_sine(pi*x)",
    "zeros_like(a)": "0",
    "ones_like(a)": "1",
    "logical_and(x1, x2, /)": "x1 & x2",
    "logical_or(x1, x2, /)": "x1 or x2",
    "logical_not(x, /)": "not x",
}
_CONSTANTS: Library = {"pi": "pi", "e": "e", "inf": "inf"}
_KERAS: Library = {
    "linear relu6 selu sigmoid silu swish mish softplus softsign tanh(x)": SAME,
    "elu(x, alpha=1)": SAME,
    "exponential(x)": "exp(x)",
    "gelu(x, approximate=False)": _GELU,
}
_KERAS_RELU = (
    "(x*(x > threshold) if max_value is None else clip(x*(x > threshold), 0, max_value))"
    " - {}*max(threshold - x, 0)"
)
_SPARSE: Library = {
    "log_sigmoid hard_sigmoid hard_swish hard_tanh(x)": SAME,
    "hard_silu(x)": "hardswish(x)",
    "celu(x, alpha=1)": SAME,
    "squareplus(x, b=4)": "(x + sqrt(x**2 + b))/2",
    "sparse_plus(x)": "0 if x <= -1 else x if x >= 1 else (x + 1)**2/4",
    "sparse_sigmoid(x)": "clip(x + 1, 0, 2)/2",
}
_KERAS_3: Library = _SPARSE | {
    "leaky_relu(x, negative_slope=0.2)": SAME,
    "hard_shrink soft_shrink(x, threshold=0.5)": SAME,
    "tanh_shrink(x)": SAME,
    "threshold(x, threshold, default_value)": "x if x > threshold else default_value",
}

LIBRARIES: dict[str, Library] = {
    "numpy": {
        **_ARRAYS,
        **_CONSTANTS,
        "euler_gamma": "sympy.EulerGamma",
        "fabs cbrt(x, /)": SAME,
        "fmax fmin power pow mod divide heaviside(x1, x2, /)": SAME,
        "remainder(x1, x2, /)": "x1 % x2",
        "rint(x, /)": "round(x)",
        "fix(x)": "trunc(x)",
        "round around(a, decimals=0)": "round(a, decimals)",
        "clip(a, a_min, a_max)": SAME,
        "clip(a, *, min=None, max=None)": SAME,
        "where(condition, x, y, /)": SAME,
        "max min amax amin": _REDUCES,
    },
    "jax.numpy": {"clip(arr, /, min=None, max=None)": SAME},
    "scipy.special": {
        "erf erfc erfi erfcx ndtr expit logit gamma cbrt exp2 expm1 log1p round(x, /)": SAME,
        "sinc(x)": "cardinal_sine(pi*x)",
        "softplus(x)": "log(1 + exp(x))",
        "log_expit(x, /)": "-log(1 + exp(-x))",
        "log_ndtr(x, /)": "log(erfc(-x/sqrt(2))/2)",
        "rgamma(z, /)": "1/gamma(z)",
        "gammaln(x, /)": "log(abs(gamma(x)))",
    },
    "math": {
        **_CONSTANTS,
        "tau": "2*pi",
        f"{_USUAL} log2 log10 exp2 fabs cbrt trunc erf erfc gamma(x, /)": SAME,
        "log pow fmod hypot(x, y, /)": SAME,
        "remainder(x, y, /)": "x - y*round(x/y)",
        "lgamma(x, /)": "log(abs(gamma(x)))",
    },
    "sympy": {
        "pi": "pi",
        "E": "e",
        "oo": "inf",
        "EulerGamma": "euler_constant()",
        "GoldenRatio": "(1 + sqrt(5))/2",
        f"{_BASIC} {_INVERSE} {_RECIPROCAL} ceiling log ln Abs sign erf erfc erfi gamma(arg, /)": SAME,
        "log ln Pow Mod Rational Eq Ne(a, b, /)": SAME,
        "Max Min Piecewise And Or Not(*args)": SAME,
        "Heaviside(arg, H0=1/2)": SAME,
        "S Rational(a, /)": "a",
        "cbrt(arg)": "arg**(1/3)",
        "frac(arg, /)": "arg % 1",
        "sinc(arg, /)": "cardinal_sine(arg)",
    },
    "mpmath": {
        **_CONSTANTS,
        "euler": "sympy.EulerGamma",
        "phi": "sympy.GoldenRatio",
        f"{_USUAL} {_RECIPROCAL} ln log10 fabs sign erf erfc erfi gamma(x, /)": SAME,
        "log power(x, b, /)": SAME,
        "mpf(x, /)": "x",
        "fmod(x, y)": "x % y",
        "cbrt(x)": "x**(1/3)",
        "frac(x)": "x % 1",
        "nint(x)": "round(x)",
        "sinc(x)": "cardinal_sine(x)",
        "sincpi(x)": "cardinal_sine(pi*x)",
        "rgamma(x)": "1/gamma(x)",
        "sigmoid(t, amplitude=1)": "amplitude*expit(t)",
        "ncdf(x, mu=0, sigma=1)": "ndtr((x - mu)/sigma)",
        "npdf(x, mu=0, sigma=1)": "exp(-((x - mu)/sigma)**2/2)/(sigma*sqrt(2*pi))",
    },
    "torch": {
        **_ARRAYS,
        **_CONSTANTS,
        "relu selu erf erfc logit rsqrt(input)": SAME,
        "sigmoid(input)": "expit(input)",
        "tensor(data)": "data",
        "frac(input)": "fmod(input, 1)",
        "lgamma(input)": "log(abs(gamma(input)))",
        "celu(input, alpha=1)": SAME,
        "hardshrink(input, lambd=0.5)": SAME,
        "pow(input, exponent)": SAME,
        "heaviside(input, values)": SAME,
        "fmax fmin(input, other)": SAME,
        "max(input, other)": "max(input, no_axis(other))",
        "min(input, other)": "min(input, no_axis(other))",
        "mul(input, other)": "input*other",
        "add(input, other, *, alpha=1)": "input + alpha*other",
        "sub subtract(input, other, *, alpha=1)": "input - alpha*other",
        "div divide(input, other, *, rounding_mode=None)": "divide(input, other, rounding_mode)",
        "remainder(input, other)": "input % other",
        "round(input, *, decimals=0)": SAME,
        "clamp clip(input, min=None, max=None)": SAME,
        "clamp_min(input, min)": "clip(input, min, None)",
        "clamp_max(input, max)": "clip(input, None, max)",
        "where(condition, input, other)": SAME,
    },
    "torch.special": {
        "erf erfc erfcx ndtr expit logit exp2 expm1 log1p round(input)": SAME,
        "sinc(input)": "cardinal_sine(pi*input)",
        "log_ndtr(input)": "scipy.special.log_ndtr(input)",
    },
    "torch.nn.functional": {
        "relu relu6 selu silu mish hardsigmoid hardswish(input, inplace=False)": SAME,
        "tanh sigmoid logsigmoid softsign tanhshrink(input)": SAME,
        "leaky_relu(input, negative_slope=0.01, inplace=False)": SAME,
        "elu celu(input, alpha=1, inplace=False)": SAME,
        "gelu(input, *, approximate='none')": SAME,
        "hardtanh(input, min_val=-1, max_val=1, inplace=False)": SAME,
        "hardshrink softshrink(input, lambd=0.5)": SAME,
        "threshold(input, threshold, value, inplace=False)": "input if input > threshold else value",
        "prelu(input, weight)": "leaky_relu(input, weight)",
        "softplus(input, beta=1)": Noted(
            "softplus(input, beta)",
            "PyTorch's softplus is x itself where beta*x > 20. The smooth function is used here; "
            "write threshold=20 for the switch.",
        ),
        "softplus(input, beta=1, threshold=20)": "input if beta*input > threshold else softplus(input, beta)",
    },
    "torch.nn": {
        "ReLU ReLU6 SELU SiLU Mish Hardsigmoid Hardswish(input, inplace=False)": SAME,
        "Identity Tanh Sigmoid LogSigmoid Softsign Tanhshrink(input)": SAME,
        "LeakyReLU(input, negative_slope=0.01, inplace=False)": SAME,
        "ELU CELU(input, alpha=1, inplace=False)": SAME,
        "GELU(input, approximate='none')": SAME,
        "Hardtanh(input, min_val=-1, max_val=1, inplace=False)": SAME,
        "Hardshrink Softshrink(input, lambd=0.5)": SAME,
        "Threshold(input, threshold, value, inplace=False)": "F.threshold(input, threshold, value)",
        "Softplus(input, beta=1)": "F.softplus(input, beta)",
        "Softplus(input, beta=1, threshold=20)": "F.softplus(input, beta, threshold)",
    },
    "jax.nn": {
        **_SPARSE,
        "identity relu relu6 selu sigmoid silu swish mish softplus soft_sign tanh(x)": SAME,
        "leaky_relu(x, negative_slope=0.01)": SAME,
        "elu(x, alpha=1)": SAME,
        "gelu(x, approximate=True)": _GELU,
    },
    "jax.lax": {
        f"{_USUAL} exp2 abs sign square rsqrt cbrt erf erfc(x)": SAME,
        "max min pow(x, y)": SAME,
        "logistic(x)": "expit(x)",
        "clamp(min, x, max)": "clip(x, min, max)",
        "round(x)": "sign(x)*floor(abs(x) + 1/2)",
        "stop_gradient(x)": "x",
    },
    "tensorflow.math": {
        f"{_USUAL} abs sign square rsqrt reciprocal negative erf erfc round(x, name=None)": SAME,
        "sigmoid log_sigmoid(x, name=None)": SAME,
        "softplus softsign(features, name=None)": SAME,
        "maximum minimum pow mod add subtract multiply divide(x, y, name=None)": SAME,
        "rint(x, name=None)": "round(x)",
        "floormod(x, y, name=None)": "x % y",
        "floordiv(x, y, name=None)": "x // y",
    },
    "tensorflow": {
        "where(condition, x, y, name=None)": SAME,
        "clip_by_value(t, clip_value_min, clip_value_max, name=None)": (
            "max(min(t, clip_value_max), clip_value_min)"
        ),
        "stop_gradient(input, name=None)": "input",
        "zeros_like(input)": "0",
        "ones_like(input)": "1",
    },
    "tensorflow.nn": {
        "relu relu6 elu selu softplus softsign(features, name=None)": SAME,
        "sigmoid tanh(x, name=None)": SAME,
        "leaky_relu(features, alpha=0.2, name=None)": SAME,
        "gelu(features, approximate=False, name=None)": "jax.nn.gelu(features, approximate)",
        "silu swish(features, beta=1)": "features*sigmoid(beta*features)",
    },
    "Keras version 2": {
        **_KERAS,
        "relu(x, alpha=0, max_value=None, threshold=0)": _KERAS_RELU.format("alpha"),
        "hard_sigmoid(x)": "clip(x/5 + 1/2, 0, 1)",
    },
    "Keras version 3": {
        **_KERAS,
        **_KERAS_3,
        "relu(x, negative_slope=0, max_value=None, threshold=0)": _KERAS_RELU.format("negative_slope"),
    },
    "keras.layers": {
        "LeakyReLU(x, negative_slope=0.3)": SAME,
        "LeakyReLU(x, *, alpha)": SAME,
        "ELU(x, alpha=1)": SAME,
        "ReLU(x, max_value=None, negative_slope=0, threshold=0)": _KERAS_RELU.format("negative_slope"),
    },
    "keras.ops": {
        **_KERAS_3,
        f"{_BASIC} {_ARC} ceil expm1 log log1p log2 log10 abs absolute sign square rsqrt erf(x)": SAME,
        "relu relu6 selu sigmoid silu swish softplus softsign(x)": SAME,
        "maximum minimum logaddexp power mod(x1, x2)": SAME,
        "elu(x, alpha=1)": SAME,
        "gelu(x, approximate=True)": _GELU,
        "round(x, decimals=0)": SAME,
        "clip(x, x_min, x_max)": SAME,
        "where(condition, x1, x2)": SAME,
        "max min": _REDUCES,
    },
}
LAYERS = ("torch.nn", "keras.layers")  # classes: the input comes in a second bracket

# How a prefix may start, and what that stands for.
ALIASES = {
    "np": "numpy",
    "jnp": "jax.numpy",
    "jax.scipy": "scipy",
    "lax": "jax.lax",
    "special": "scipy.special",
    "sp.special": "scipy.special",
    "sp": "sympy",
    "mp": "mpmath",
    "mpmath.mp": "mpmath",
    "F": "torch.nn.functional",
    "functional": "torch.nn.functional",
    "nn.functional": "torch.nn.functional",
    "tf": "tensorflow",
    "tf.keras": "keras",
    "tensorflow.keras": "keras",
    "activations": "keras.activations",
}
# Prefixes that more than one library answers to. Those that know a call must agree on it.
SHARED = {
    "jax.numpy": ("jax.numpy", "numpy"),
    "tensorflow": ("tensorflow", "tensorflow.math"),
    "keras.activations": ("Keras version 2", "Keras version 3"),
    "nn": ("torch.nn", "jax.nn", "tensorflow.nn"),
}
