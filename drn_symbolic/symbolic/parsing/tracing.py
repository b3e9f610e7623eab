"""The formula of a Python callable, written down as the callable runs on a stand-in for x.

numpy and PyTorch let an argument intercept their calls (`__array_ufunc__`, `__torch_function__`). The
stand-in records each call as text with the library's prefix, so that it means what it would mean if typed.
"""

import functools
import numbers
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

import numpy as np
import sympy as sp

from ...errors import InputError
from ..symbols import x
from . import limits
from .calls import known_names
from .expressions import parse
from .floats import meant, without_floats
from .parameters import typed

_OPERATORS = {
    "add": " + ", "sub": " - ", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "and": " & ", "or": " or ", "lt": " < ", "le": " <= ", "gt": " > ", "ge": " >= ",
    "eq": " == ", "ne": " != ",
}  # fmt: skip
# What numpy and PyTorch call these operators when their own number stands on the left.
_SPELT_OUT = {
    "subtract": "sub", "multiply": "mul", "divide": "truediv", "div": "truediv", "less": "lt",
    "less_equal": "le", "greater": "gt", "greater_equal": "ge", "equal": "eq", "not_equal": "ne",
}  # fmt: skip
_TORCH = ("torch.nn.functional", "torch", "torch.special")
_CASTS = ("float", "double", "clone", "copy", "contiguous", "detach")


def _refuse(what: str) -> NoReturn:
    raise InputError(
        f"The activation uses {what}, which is not a known function of one unit. An activation must "
        "treat each entry of its input by itself; if this one does, write it out as a formula."
    )


def _text(value: object) -> str:
    """An argument as text that can stand beside any operator."""
    if isinstance(value, Traced):
        return value.text if value.is_atom else f"({value.text})"
    if isinstance(value, bool | str | None):
        return repr(value)
    if hasattr(value, "detach"):  # a constant of PyTorch's
        value = value.detach().cpu().numpy()
    if isinstance(value, np.ndarray):
        value = value.flat[0] if value.size == 1 else _refuse(f"an array of {value.size} constants")
    if isinstance(value, float | np.floating):
        value = meant(value)
    if not isinstance(value, sp.Basic | numbers.Real):
        raise TypeError(f"{type(value).__name__} is no number")
    if value in (sp.oo, -sp.oo):
        return "inf" if value is sp.oo else "-inf"
    text = typed(without_floats(value) if isinstance(value, sp.Basic) else value)
    return text if text.isalnum() or isinstance(value, sp.Function) else f"({text})"


def _call(name: str, args: Sequence[object], kwargs: Mapping[str, object]) -> "Traced":
    prefix, _, function = name.rpartition(".")
    if function not in known_names(prefix) or "out" in kwargs:
        _refuse(name)
    listed = [value.text if isinstance(value, Traced) else _text(value) for value in args]
    listed += [f"{key}={_text(value)}" for key, value in kwargs.items() if key != "inplace"]
    result = Traced(f"{name}({', '.join(listed)})", is_atom=True)
    if kwargs.get("inplace") and isinstance(args[0], Traced):
        vars(args[0]).update(vars(result))
    return result


def _operation(name: str, left: object, right: object) -> "Traced":
    return Traced(f"{_text(left)}{_OPERATORS[name]}{_text(right)}")


@functools.cache
def _torch_names() -> dict[object, str]:
    """PyTorch's own functions, with their names. PyTorch is loaded already, since it has called us."""
    pairs = ((library, name) for library in reversed(_TORCH) for name in known_names(library))
    return {
        function: f"{library}.{name}"
        for library, name in pairs
        if callable(function := getattr(sys.modules[library], name, None))
    }


class Traced:
    """A formula in x, as text, that grows with each operation on it.

    >>> (Traced("x", is_atom=True) * np.tanh(np.pi * Traced("x", is_atom=True))).text
    'x*np.tanh(pi*x)'
    """

    def __init__(self, text: str, is_atom: bool = False) -> None:
        if len(text) > limits.LENGTH:
            raise InputError(f"Written out, the activation passes the limit of {limits.LENGTH} characters.")
        self.text, self.is_atom = text, is_atom

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: object, **kwargs: object) -> "Traced":
        name = _SPELT_OUT.get(ufunc.__name__, ufunc.__name__)
        if method != "__call__":
            _refuse(f"np.{ufunc.__name__}.{method}")
        if name in _OPERATORS and not kwargs:
            return _operation(name, *args)
        library = "np" if getattr(np, ufunc.__name__, None) is ufunc else "scipy.special"
        return _call(f"{library}.{ufunc.__name__}", args, kwargs)

    def __array_function__(
        self, function: Callable[..., object], _: object, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> "Traced":
        return _call(f"{function.__module__.replace('numpy', 'np')}.{function.__name__}", args, kwargs)

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., object],
        _: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> "Traced":
        name = function.__name__.strip("_")
        name = _SPELT_OUT.get(name, name)
        if function not in _torch_names() and name in _OPERATORS and not kwargs:
            return _operation(name, *args)
        return _call(_torch_names().get(function, f"torch.{name}"), args, kwargs or {})

    def __getattr__(self, name: str) -> Callable[..., "Traced"]:
        """A method, such as x.sigmoid(), is PyTorch's function of that name."""
        if name in _CASTS:
            return lambda: Traced(self.text, self.is_atom)
        if name == "astype":
            return lambda _: self  # a cast that changes any value fails the comparison with the callable
        if name in known_names("torch"):
            return lambda *args, **kwargs: _call(f"torch.{name}", (self, *args), kwargs)
        if hasattr(np.ndarray, name) and not name.startswith("_"):
            _refuse(f"x.{name}")
        raise AttributeError(f"x has no attribute {name}")

    def _sympy_(self) -> sp.Basic:
        """What sympy's functions get in place of the stand-in."""
        return parse(self.text, lambda name: x if name == "x" else sp.Symbol(name))

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("it turns its input into an array, as np.asarray and np.vectorize do")

    def __bool__(self) -> NoReturn:
        raise TypeError("it branches on its input with if, max or min; use np.where or np.maximum")

    def __neg__(self) -> "Traced":
        return Traced(f"-{_text(self)}")

    def __pos__(self) -> "Traced":
        return self

    def __abs__(self) -> "Traced":
        return Traced(f"abs({self.text})", is_atom=True)

    def __invert__(self) -> "Traced":
        return Traced(f"not {_text(self)}")


for _name in _OPERATORS:
    setattr(Traced, f"__{_name}__", lambda self, other, *, name=_name: _operation(name, self, other))
    setattr(Traced, f"__r{_name}__", lambda self, other, *, name=_name: _operation(name, other, self))


def traced(function: Callable[[object], object]) -> str:
    """The formula of a callable, as text in x. If the stand-in fails, the callable gets the sympy symbol x.

    >>> traced(lambda t: np.where(t > 0, t, t / 3)), traced(lambda t: sp.sin(np.pi * t))
    ('np.where(x > 0, x, x/3)', 'sin(pi*x)')
    """
    try:
        result = function(Traced("x", is_atom=True))
    except InputError:
        raise
    except Exception as reason:  # a library that does not know the stand-in may raise anything
        try:
            result = function(x)
        except Exception:
            raise InputError(
                f"The activation cannot be traced: {str(reason)[:200]}. Write it with the functions of "
                'numpy, scipy.special, PyTorch or sympy, or give its text, such as "math.tanh(x)".'
            ) from None
    if isinstance(result, Traced):
        return result.text
    if not isinstance(result, sp.Basic):
        raise InputError(f"The activation returns {type(result).__name__}, and not a function of its input.")
    return typed(without_floats(result))
