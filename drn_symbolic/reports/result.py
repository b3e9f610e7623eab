"""What every result can do: print itself as text, LaTeX, JSON or CSV, or become a DataFrame."""

import csv
import io
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..checking.records import SCHEMA
from ..errors import InputError
from ..numerics.certify import decimal
from ..symbolic.aliases import Json, Mpf
from ..symbolic.document import Block
from ..symbolic.letters import with_distinct_letters
from ..symbolic.lock import exclusive
from . import frames, latex, notebook, text

if TYPE_CHECKING:
    from pandas import DataFrame


def digits_of(value: Mpf, digits: int) -> str | None:
    """An mpmath number as a decimal string; None stays None."""
    return None if value is None else decimal(value, digits)


def input_digits(value: Mpf, digits: int) -> str | None:
    """An input such as α: at least float64's digits, and 0.5 rather than 0.5000…."""
    if value is None:
        return None
    mantissa, e, power = decimal(value, max(digits, 17)).partition("e")
    return (
        (
            mantissa.rstrip("0").removesuffix(".")
            if "." in mantissa and mantissa.endswith("0" * 6)
            else mantissa
        )
        + e
        + power
    )


def inputs_digits(values: Mapping[str, Mpf], digits: int) -> dict[str, Json]:
    """`input_digits` of named inputs, such as the parameters of one point."""
    return {name: input_digits(value, digits) for name, value in values.items()}


class Result(ABC):
    """A result that prints all its digits, and typesets itself in Jupyter."""

    @abstractmethod
    def _blocks(self) -> list[Block]:
        """The document from which the text and the LaTeX are set."""

    @abstractmethod
    def _record(self) -> dict[str, Json]:
        """The JSON fields that follow the result's `inputs` and `digits`."""

    def _rows(self) -> list[dict[str, Json]]:
        raise InputError("This result has no rows, so it has no CSV or DataFrame. Use text, json or latex.")

    def _document(self) -> list[Block]:
        return with_distinct_letters(self._blocks())

    @exclusive
    def text(self) -> str:
        """The result for a terminal."""
        return text.render(self._document())

    @exclusive
    def latex(
        self, standalone: bool = False, *, labels: str | None = None, line_width: str | None = None
    ) -> str:
        """The result as LaTeX: a fragment for a paper, or with `standalone` a whole document.

        With `labels`, a prefix, the formulas are numbered and labelled. `line_width` is "column" or a length.
        """
        return latex.render(self._document(), latex.Page.of(line_width, labels), standalone)

    @exclusive
    def json(self) -> str:
        """The result as JSON, with real numbers as decimal strings."""
        head = {key: getattr(self, key) for key in ("inputs", "digits") if hasattr(self, key)}
        return json.dumps({"schema": SCHEMA, **head, **self._record()}, indent=2)

    @exclusive
    def csv(self) -> str:
        """The result's rows as CSV."""
        rows, out = self._rows(), io.StringIO()
        writer = csv.DictWriter(
            out, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows({key: _inert(cell) for key, cell in row.items()} for row in rows)
        return out.getvalue().rstrip("\n")

    @exclusive
    def to_pandas(self) -> "DataFrame":
        """The result's rows as a pandas DataFrame. Numbers are float64, and NaN where they do not apply."""
        return frames.data_frame(self._frame_rows())

    def _frame_rows(self) -> list[dict[str, Json]]:
        return self._rows()

    def __repr__(self) -> str:
        return self.text()

    @exclusive
    def _repr_latex_(self) -> str:
        return notebook.mathjax(self._document())

    @exclusive
    def _repr_markdown_(self) -> str:
        return notebook.markdown(self._document())


def _inert(cell: Json) -> Json:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")):
        try:
            float(cell)
        except ValueError:
            return "'" + cell
    return cell
