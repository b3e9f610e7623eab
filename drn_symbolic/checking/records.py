"""Other programs' results as rows of named numbers. Every row is read, or the file is refused."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, suggestion
from ..results.checks import ERRORS
from ..symbolic.aliases import Inputs, Json
from ..symbolic.parsing import files
from ..symbolic.parsing.numerals import decimal, is_value
from ..symbolic.parsing.tables import Sheet, counts, json_data, table
from ..symbolic.parsing.tokens import spelled

SCHEMA = 1
_ALIASES = {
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
    for name, others in _ALIASES.items()
    for alias in [name.lower().replace("_", ""), *others.split()]
}
Ignored = Sequence[str]  # the columns that are not to be compared
BLANK = ("", "none", "null", "na", "n/a", "-")


@dataclass(frozen=True)
class Record:
    """One row: where it stands, its known columns, and the raw text of the others."""

    place: str
    values: dict[str, Decimal]
    others: dict[str, str] = field(default_factory=dict)
    ignored: frozenset[str] = frozenset()  # those of the others that the user asked not to compare

    def stderr(self, name: str) -> Decimal:
        """The standard error of a column. That of the file belongs to the row's leading error."""
        leading = next(error for error in ERRORS if error in self.values)
        return self.values.get("stderr", Decimal(0)) if name == leading else Decimal(0)

    def named(self, order_parameters: Iterable[str]) -> "Record":
        """The row with columns for a theory's own order parameters. A name's case counts only beside q."""
        values, others = dict(self.values), dict(self.others)
        for name in (name for name in order_parameters if name not in _ALIASES):
            if name.lower() in _ALIASES and name.lower() in values:
                values[name] = values.pop(name.lower())
            for key in [key for key in others if key.lower() == name.lower() and key not in self.ignored]:
                if (number := decimal(cell := others.pop(key))) is not None:
                    values[name] = number
                elif cell.lower() not in BLANK:
                    raise InputError(f"{self.place}: {cell!r} in the column {key} is not a number.")
        return replace(self, values=values, others=others)


@dataclass(frozen=True)
class Results:
    """The rows of a file, and the model stored with them, if any."""

    records: list[Record]
    inputs: Inputs = field(default_factory=dict)


@functools.lru_cache(maxsize=1024)
def column(name: str) -> str | None:
    """The column that a heading means, whatever its case and spelling.

    >>> column("Test Error"), column("α"), column("κ* 2"), column("time")
    ('error', 'alpha', 'kappa_star_2', None)
    """
    name = re.sub(r"\s*[(\[][^%]*[)\]]\s*$", "", name[:100]).replace("ϵ", "ε").replace("\u0302", "hat")
    name = unicodedata.normalize("NFKC", name)
    letters = re.sub("[^a-z0-9]", "", spelled(re.sub(r"(?i)(κ|kappa)_?\*", "kappastar", name)).lower())
    if "%" not in name and (kappa := re.fullmatch(r"kappa(0|1|star|s)([1-9]\d{0,3})?", letters)):
        stem = "kappa_star" if kappa[1].isalpha() else f"kappa{kappa[1]}"
        return f"{stem}_{kappa[2]}" if kappa[2] else stem
    return None if "%" in name else _COLUMNS.get(letters)


def _is_among(name: str, ignore: Ignored) -> bool:
    """By its own heading, or by the name of what it means; an alias would also hide its rival."""
    return bool(
        {name.strip().lower(), str(column(name)).lower()} & {other.strip().lower() for other in ignore}
    )


def _meanings(names: Sequence[str], source: str, ignore: Ignored) -> list[str | None]:
    meanings = [None if _is_among(name, ignore) else column(name) for name in names]
    for name in names:
        if (
            "%" in name
            and (meaning := column(name.replace("%", "")))
            and not _is_among(name, ignore)
            and meaning not in map(column, ignore)
        ):
            raise InputError(
                f"{source}: {name!r} is in percent. Give {meaning} as a fraction, or --ignore it."
            )
    for needed in (("alpha",), ERRORS):
        if not set(needed) & set(meanings):
            raise InputError(
                f"{source} has no column {needed[0]!r}; it has {', '.join(map(repr, names[:12]))}. "
                "Rename one, or name the columns in order with --columns alpha,error."
            )
    for meaning in filter(None, meanings):
        if len(same := [name for name, m in zip(names, meanings, strict=True) if m == meaning]) > 1:
            raise InputError(
                f"{source}: {' and '.join(map(repr, same))} both mean {meaning}. Choose with --columns."
            )
    return meanings


def _record(
    place: str, names: Sequence[str], meanings: Sequence[str | None], cells: Sequence[Any], ignore: Ignored
) -> Record:
    values, others = {}, {}
    for name, meaning, cell in zip(names, meanings, map(str, cells), strict=True):
        if meaning is None:
            others[name] = cell
        elif (number := decimal(cell)) is not None:
            values[meaning] = number
        elif meaning == "error" and cell == "None":
            values[meaning] = Decimal("nan")  # a point that failed in a sweep
        elif meaning in ("alpha", "error", "stderr") or cell.lower() not in BLANK:
            raise InputError(
                f"{place}: {cell!r} in the column {name} is not a number. Correct it or delete the row."
            )
    if not values.keys() & set(ERRORS):
        raise InputError(f"{place}: the error is missing. Correct the row or delete it.")
    if values["alpha"].is_nan() or values["alpha"] < 0:
        raise InputError(f"{place}: alpha must be 0 or more, not {values['alpha']}.")
    if "stderr" in values and not (values["stderr"].is_finite() and values["stderr"] >= 0):
        raise InputError(f"{place}: stderr must be finite and not negative, not {values['stderr']}.")
    return Record(place, values, others, frozenset(name for name in others if _is_among(name, ignore)))


def from_mappings(items: Sequence[Any], source: str, ignore: Ignored = ()) -> list[Record]:
    """Rows given as dictionaries, whose `order_parameters` and `params` may be nested."""
    records = []
    for i, item in enumerate(items, 1):
        if not isinstance(item, Mapping):
            raise InputError(f"{source}, record {i}: expected names with values, such as alpha and error.")
        nested: dict[str, Mapping[str, Any]] = {
            key: item[key] if isinstance(item.get(key), Mapping) else {}
            for key in ("order_parameters", "params")
        }
        flat = {str(key): value for key, value in item.items() if key not in nested} | dict(
            nested["order_parameters"]
        )
        place = f"{source}, record {i}"
        record = _record(place, list(flat), _meanings(list(flat), place, ignore), list(flat.values()), ignore)
        records.append(
            replace(record, others=record.others | {k: str(v) for k, v in nested["params"].items()})
        )
    return records


def _from_columns(columns: Mapping[str, Any], source: str, ignore: Ignored) -> list[Record]:
    lengths = {len(values) for values in columns.values() if isinstance(values, list | np.ndarray)}
    if len(lengths) > 1:
        raise InputError(f"{source}: the columns differ in length.")
    rows = range(lengths.pop() if lengths else 1)
    items = [{k: v[i] if isinstance(v, list | np.ndarray) else v for k, v in columns.items()} for i in rows]
    return from_mappings(items, source, ignore)


def _from_json(data: dict[str, Json] | list[Json], source: str, ignore: Ignored) -> Results:
    if isinstance(data, list):
        return Results(from_mappings(data, source, ignore))
    if "points" not in data:
        return Results(_from_columns(data, source, ignore))
    if data.get("schema", str(SCHEMA)) != str(SCHEMA):
        raise InputError(
            f"{source} has schema {data['schema']}, and this version reads {SCHEMA}. Upgrade drn-symbolic."
        )
    if not isinstance(data["points"], list) or not isinstance(data.get("inputs", {}), dict):
        raise InputError(f"{source}: `points` must be a list of records, and `inputs` an object.")
    shared = {key: data[key] for key in ("rho", "eps_r", "offset_variance") if data.get(key) is not None}
    points = [shared | point if isinstance(point, dict) else point for point in data["points"]]
    return Results(from_mappings(points, source, ignore), data.get("inputs", {}))


def _from_arrays(
    arrays: dict[str, Any], columns: Sequence[str] | None, source: str, ignore: Ignored
) -> list[Record]:
    if len(arrays) != 1:
        return _from_columns(
            {k: v.ravel() if v.size != 1 else v.item() for k, v in arrays.items()}, source, ignore
        )
    (array,) = arrays.values()
    if array.dtype.names:
        return _from_columns({name: array[name].ravel() for name in array.dtype.names}, source, ignore)
    array = np.atleast_2d(array)
    if not columns or array.ndim != 2 or array.shape[1] != len(columns):
        raise InputError(
            f"{source} is an array of shape {array.shape}. Name its columns with --columns alpha,error."
        )
    return _from_columns(dict(zip(columns, array.T, strict=True)), source, ignore)


def _from_table(found: Sheet, columns: Sequence[str] | None, source: str, ignore: Ignored) -> list[Record]:
    above, rows, units = found
    if not rows and len(above) < 2:  # nothing, or a header alone
        return []
    if not (columns or above):
        raise InputError(f"{source} has no header. Name its columns with --columns alpha,error.")
    headed = [line for line in above if "alpha" in map(column, line.cells)]
    headed = [line for line in headed if set(ERRORS) & set(map(column, line.cells))] or headed
    names = list(columns or (headed or above)[-1].cells)
    if units and not columns:  # the unit joins the heading, so that percentages are not taken for fractions
        names = [
            f"{name} (%)" if "%" in unit else name
            for name, unit in zip(names, units.cells + [""] * len(names), strict=False)
        ]
    if headed:  # whatever stands below the header is a row, or the header again
        header = headed[-1]
        below = [line for line in found.titles if line.number > header.number]
        rows = [line for line in (*below, *rows) if line.cells != header.cells]
    if not columns and rows and all(len(row.cells) == len(names) + 1 for row in rows):
        # R and pandas print the names of rows with no heading over them.
        labels = [row.cells[0] for row in rows]
        if counts(labels) or Sheet([], rows).is_index(0) or not any(map(is_value, labels)):
            names.insert(0, "")
    meanings, records = _meanings(names, source, ignore), []
    for row in rows:
        place, missing = f"{source}, line {row.number}", len(names) - len(row.cells)
        if not 0 <= missing <= row.empty_cells:
            raise InputError(
                f"{place}: {len(row.cells)} cell(s) for {len(names)} columns. Correct the line, "
                "or mark it as a comment with #. With decimal commas, separate the columns by semicolons."
            )
        records.append(_record(place, names, meanings, [*row.cells, *[""] * missing], ignore))
    return records


def read_results(path: str | Path, columns: Sequence[str] | None = None, ignore: Ignored = ()) -> Results:
    """The rows of a CSV, TSV, whitespace, JSON, .npy, .npz or .mat file; `-` is standard input."""
    data, source = files.content(path), "standard input" if str(path) == "-" else str(path)
    for name in columns or ():
        if not column(name) and (hint := suggestion(name, [known for known in _ALIASES if len(known) > 3])):
            raise InputError(f"--columns has the unknown name {name}.{hint} Write _ for a column to ignore.")
    if (arrays := files.arrays(data, source)) is not None:
        results = Results(_from_arrays(arrays, columns, source, ignore))
    elif (named := json_data(text := files.decode(data, source), source)) is not None:
        if columns:
            raise InputError("--columns does not apply to JSON, whose values have names.")
        results = _from_json(named, source, ignore)
    else:
        results = Results(_from_table(table(text), columns, source, ignore))
    if not results.records:
        raise InputError(f"{source} has no rows of numbers, so there is nothing to check.")
    return results
