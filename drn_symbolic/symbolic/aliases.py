"""Names for values whose types are too loose to check, or belong to libraries that are slow to import."""

from typing import Any, TypeAlias

Typed: TypeAlias = Any  # a number or a formula as a user gives it: text, or a Python, mpmath or sympy value
Several: TypeAlias = Any  # one of those, a sequence of them, or text such as "1,2" or "0:1:11"
Mpf: TypeAlias = Any  # an mpmath number; None where there is no value
Axes: TypeAlias = Any  # matplotlib's
Json: TypeAlias = Any  # text, a number, a truth value or None; or a list or a dictionary of them
Inputs: TypeAlias = dict[str, Json]  # what was asked for, under the keys of a model file
