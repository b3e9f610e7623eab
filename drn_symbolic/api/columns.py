"""No column that bears one of our names is passed over: it is compared, or its file is refused."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal

import sympy as sp

from ..checking.compare import Tolerance
from ..checking.records import BLANK, Record
from ..errors import InputError
from ..numerics.certify import decimal
from ..numerics.scope import as_numbers
from ..results.checks import ERRORS
from ..symbolic.parsing import numerals
from ..symbolic.parsing.parameters import Parameters, several
from .options import model_options
from .specification import Specification


def require_compared(record: Record, compared: Collection[str], layers: int | None) -> None:
    """Refuse a row that has a number under the name of a result, for which its problem has no value."""
    has_error = bool(set(compared) & set(ERRORS))
    for name, value in record.values.items():
        if name in (*compared, "alpha", "stderr") or (value.is_nan() and has_error):  # NaN is pandas' blank
            continue
        if name.startswith("kappa") and layers is None:
            reason, way_out = (
                "a layer of blocks or gates has no single κ",
                "Check the κ in a file of their own",
            )
        elif name.startswith("kappa") and layers is not None:
            reason = f"the target has {layers} hidden layer(s)"
            way_out = "Put the layer in its name, as in kappa1_2" if layers > 1 else "Check --layers"
        else:
            reason, way_out = "this problem has no value for it there", "Check --method, --loss and --offset"
        raise InputError(
            f"{record.place} has {name}, which cannot be compared, since {reason}. "
            f"{way_out}, or pass over the column with --ignore {name}."
        )


def _agrees(cell: str, typed: str, parameters: Parameters, tolerance: Tolerance) -> bool:
    """Whether a cell has the value of an input."""
    given = numerals.decimal(cell)
    if given is None or cell.strip() == typed:
        return cell.strip() == typed
    value = parameters.number(typed, "An input", infinite=True)
    if value.free_symbols:
        return False
    ours = Decimal("inf" if value is sp.oo else decimal(as_numbers([value], 30)[0], 30))
    return tolerance.compare(given, ours, Decimal(0), Decimal(0), 30).passed


def compared_inputs(spec: Specification, records: Sequence[Record], tolerance: Tolerance) -> set[str]:
    """The columns that repeat an input, such as `noise` or a parameter. One that differs is refused."""
    param, headings = spec.inputs["param"], set()
    stated = {each.key: spec.inputs[each.key] for each in model_options() if each.is_numeric}
    stated["flip"] = stated["flip"] or 0
    parameters = Parameters.of(param, None)
    cells = {
        (heading, cell): record.place
        for record in reversed(records)
        for heading, cell in record.others.items()
        if heading not in record.ignored and cell.lower() not in BLANK
    }
    for (heading, cell), place in cells.items():
        key = re.sub(r"[\s_]", "-", heading.strip().lower())
        if heading not in param and key not in stated:
            continue
        value = param[heading] if heading in param else stated[key]
        texts = () if value is None else several(value)
        if not (texts and all(_agrees(cell, text, parameters, tolerance) for text in texts)):
            raise InputError(
                f"{place} has {heading} = {cell}, but the model has {','.join(texts) or 'none'}. "
                f"Correct the model, or pass over the column with --ignore {heading}."
            )
        headings.add(heading)
    return headings
