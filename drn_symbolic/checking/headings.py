"""Which of a theory's quantities each column of a file of results holds."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..errors import InputError
from ..results.checks import ERRORS
from ..symbolic.parsing.tables import without_unit
from ..symbolic.parsing.tokens import spelled
from .selection import Selection

ALIASES = {
    "alpha": "alphas nd samplecomplexity sampleratio",
    "error": "errors err eg egen epsg epsilong testerror testerr testmse mse generror generr "
    "generalizationerror generalisationerror bayeserror meanerror",
    "lambda": "lam lambdas lamb lmbda lmbd reg regularization regularisation",
    "stderr": "se sem stderror standarderror",
    "rho": "",
    "eps_r": "epsilonr",
    "offset_variance": "",
    "q": "",
    "q_plus": "",
    "m": "",
    "V": "",
    "q_hat": "hatq qh",
    "m_hat": "hatm mh",
    "V_hat": "hatv vh",
    "error_low": "",
    "error_high": "",
    **{name: f"{name.removeprefix('error_')}error" for name in ERRORS[1:]},
    "free_energy": "",
    "mutual_information": "",
    "intercept": "",
    "train_loss": "trainingloss",
    "train_error": "trainingerror",
}
_COLUMNS = {
    alias: name
    for name, others in ALIASES.items()
    for alias in [name.lower().replace("_", ""), *others.split()]
}


def _letters(heading: str) -> str:
    """A heading without its unit and punctuation, and with Greek letters spelled out."""
    name = without_unit(heading[:100]).replace("ϵ", "ε").replace("\u0302", "hat")
    name = unicodedata.normalize("NFKC", name)
    return re.sub("[^A-Za-z0-9]", "", spelled(re.sub(r"(?i)(κ|kappa)_?\*", "kappastar", name)))


@functools.lru_cache(maxsize=1024)
def column(name: str) -> str | None:
    """The quantity of a built-in theory that a heading means, whatever its case and spelling.

    >>> column("Test Error"), column("α"), column("κ* 2"), column("time")
    ('error', 'alpha', 'kappa_star_2', None)
    """
    letters = _letters(name).lower()
    if "%" not in name and (kappa := re.fullmatch(r"kappa(0|1|star|s)([1-9]\d{0,3})?", letters)):
        stem = "kappa_star" if kappa[1].isalpha() else f"kappa{kappa[1]}"
        return f"{stem}_{kappa[2]}" if kappa[2] else stem
    return None if "%" in name else _COLUMNS.get(letters)


class MissingColumn(InputError):
    """A file lacks a column that each row needs."""


@dataclass(frozen=True)
class Headings:
    """The columns that a file may have, for a built-in problem."""

    selection: Selection
    inputs: Sequence[str] = ("alpha",)  # each row needs all of these
    results: Sequence[str] = ERRORS  # and one of these; a column `stderr` belongs to the first that it has
    names: Sequence[str] = tuple(ALIASES)

    never_negative: ClassVar[tuple[str, ...]] = ("alpha", "stderr")
    groups: ClassVar[tuple[str, ...]] = (
        "order_parameters",
    )  # the keys under which our own JSON nests further columns

    @property
    def never_blank(self) -> set[str]:
        """The columns in which a blank cell is refused. In any other it leaves the value out."""
        return {"alpha", "error", "stderr"}

    @property
    def wanted(self) -> Sequence[str]:
        """The results that a message asks for, where a row has none."""
        return self.results[:1]

    def meaning(self, heading: str) -> str | None:
        """The quantity that a heading means."""
        return column(heading)

    def translated(self, names: Sequence[str]) -> list[str]:
        """The headings under the names that `--rename` gives them."""
        return self.selection.translated(names, self.meaning)

    def is_ignored(self, heading: str) -> bool:
        """Whether --ignore names this heading, or what it means. An alias would also hide its rival."""
        names = {heading.strip(), str(self.meaning(heading))}
        others = (other.strip() for other in self.selection.ignored)
        return any(o in names if o in self.names else o.lower() in map(str.lower, names) for o in others)

    def meanings(self, names: Sequence[str], source: str) -> list[str | None]:
        """The meaning of each heading. A header is refused if it lacks a quantity, or has one twice."""
        meanings = [None if self.is_ignored(name) else self.meaning(name) for name in names]
        for name in (name for name in names if "%" in name and not self.is_ignored(name)):
            meaning = self.meaning(name.replace("%", ""))
            if meaning and meaning not in map(self.meaning, self.selection.ignored):
                raise InputError(
                    f"{source}: {name!r} is in percent. Give {meaning} as a fraction, or --ignore it."
                )
        for needed in (*([name] for name in self.inputs), self.results):
            if not set(needed) & set(meanings):
                wanted = " or ".join(map(repr, self.wanted if needed is self.results else needed))
                raise MissingColumn(
                    f"{source} has no column {wanted}; it has {', '.join(map(repr, names[:12]))}. "
                    f"Say which it is with --rename THEIRS={needed[0]}, or name the columns in order with "
                    f"{self.example}."
                )
        for meaning in filter(None, meanings):
            if len(same := [name for name, m in zip(names, meanings, strict=True) if m == meaning]) > 1:
                raise InputError(
                    f"{source}: {' and '.join(map(repr, same))} both mean {meaning}. "
                    "Choose with --rename or --columns."
                )
        return meanings

    @property
    def example(self) -> str:
        """The flag for the least that a file can hold."""
        return f"--columns {','.join([*self.inputs, self.results[0]])}"


class OwnHeadings(Headings):
    """The columns for a user's theory, whose `names` take the place of the built-in ones."""

    never_negative = ("stderr",)
    groups = ("params", "unknowns", "observables")

    @property
    def never_blank(self) -> set[str]:
        return {"stderr", *self.names} - {*self.results}  # a blank input must not fall back to its default

    @property
    def wanted(self) -> Sequence[str]:
        return self.results

    def meaning(self, heading: str) -> str | None:
        """The name that is spelled most like the heading.

        >>> headings = OwnHeadings(Selection(), names=["q", "Q", "beta"])
        >>> [headings.meaning(name) for name in ("Q", "β", "Beta (K)", "alpha")]
        ['Q', 'beta', 'beta', None]
        """
        for form in () if "%" in heading else (str.strip, _letters, lambda name: _letters(name).lower()):
            if alike := [name for name in self.names if form(name) == form(heading)]:
                if len(alike) > 1:
                    raise InputError(f"The column {heading!r} may be {' or '.join(alike)}. Rename it.")
                return alike[0]
        return "stderr" if column(heading) == "stderr" else None


class KappaHeadings(OwnHeadings):
    """The columns for an activation alone: its coefficients, their variance, and its parameters."""

    def meaning(self, heading: str) -> str | None:
        if heading.strip() in self.names:
            return heading.strip()
        if "%" not in heading and _letters(heading).lower() in ("r", "var"):
            return "variance"
        return super().meaning(heading) or column(heading)
