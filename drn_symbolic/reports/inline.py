"""Prose, users' text and numbers as LaTeX."""

import re
from typing import TypeGuard

from ..symbolic.breaking import width
from ..symbolic.document import Code, Part
from ..symbolic.printing import escape, latex

_NUMBER = re.compile(r"(-?[0-9.]+)(?:e([-+]?[0-9]+))?")
_SIGNS = {
    "α": r"\alpha", "λ": r"\lambda", "μ": r"\mu", "ξ": r"\xi", "ρ": r"\rho", "σ": r"\sigma", "κ": r"\kappa",
    "χ": r"\chi", "Φ": r"\Phi", "φ": r"\varphi", "Λ": r"\Lambda", "Σ": r"\Sigma", "Δ": r"\Delta",
    "ν": r"\nu", "→": r"\to", "∞": r"\infty", "∝": r"\propto", "×": r"\times", "½": r"\tfrac12",
    "²": "{}^2", "₀": "{}_0", "₁": "{}_1", "⁺": "{}^+", "≥": r"\geq", "±": r"\pm",
}  # fmt: skip
_WORD = re.compile(r".{1,20}$|.{1,19}[ ,(+*/=-]|.{1,20}", re.S)  # where typewriter text may be broken


def prose(text: str) -> str:
    """Prose of ours as LaTeX, with its Greek letters and signs in math mode."""
    words = "".join(f"${_SIGNS[c]}$" if c in _SIGNS else r"\'a" if c == "á" else escape(c) for c in text)
    return re.sub(r"\$ \$\\to\$ (\$[^$]+\$|0)", lambda m: rf"\to {m[1].strip('$')}$", words).replace(
        "$$", " "
    )


def inline(part: Part) -> str:
    """One part of a paragraph."""
    if isinstance(part, Code):
        return r"\texttt{" + r"\linebreak[0]".join(map(escape, _WORD.findall(part.text))) + "}"
    return prose(part) if isinstance(part, str) else f"${latex(part)}$"


def is_number(cell: Part) -> TypeGuard[str]:
    return isinstance(cell, str) and bool(_NUMBER.fullmatch(cell) or cell in ("inf", "-inf", "nan"))


def number(text: str, room: float = 1e9) -> list[str]:
    """A decimal number, in as many lines as it needs."""
    if not (match := _NUMBER.fullmatch(text)):
        return [text.replace("inf", r"\infty").replace("nan", r"\mathrm{NaN}")]
    power = rf"\times10^{{{int(match[2])}}}" if match[2] else ""
    if width(match[1] + power) <= room:
        return [match[1] + power]
    lines = re.findall(f".{{1,{max(8, int(room) - 3)}}}", match[1])
    return [line + r"\backslash" for line in lines[:-1]] + lines[-1:] + ([power] if power else [])
