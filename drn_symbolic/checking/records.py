"""Other programs' results as rows of named numbers. Every row is read, or the file is refused."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, suggestion
from ..symbolic.aliases import Inputs, Json
from ..symbolic.parsing import files
from ..symbolic.parsing.numerals import decimal, is_value
from ..symbolic.parsing.tables import Sheet, counts, json_data, table
from .headings import ALIASES, Headings

if TYPE_CHECKING:
    from pandas import DataFrame

SCHEMA = 1
HeadingsFor = Callable[[Inputs], Headings]  # from the model that is stored in the file, if any
BLANK = ("", "none", "null", "na", "n/a", "<na>", "-")


@dataclass(frozen=True)
class Record:
    """One row: where it stands, its known columns, and the raw text of the others."""

    place: str
    values: dict[str, Decimal]
    leading: str  # the result that the row is about
    others: dict[str, str] = field(default_factory=dict)
    ignored: frozenset[str] = frozenset()  # those of the others that the user asked not to compare

    def stderr(self, name: str) -> Decimal:
        """The standard error of a column. That of the file belongs to the row's leading result."""
        return self.values.get("stderr", Decimal(0)) if name == self.leading else Decimal(0)

    def named(self, order_parameters: Iterable[str]) -> "Record":
        """The row with columns for a theory's own order parameters.

        Headings are read in any letter case, so a column that was read as q becomes Q if the theory has a Q.
        """
        values, others = dict(self.values), dict(self.others)
        for name in (name for name in order_parameters if name not in ALIASES):
            if name.lower() in ALIASES and name.lower() in values:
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


def _record(
    place: str, names: Sequence[str], meanings: Sequence[str | None], cells: Sequence[Any], headings: Headings
) -> Record:
    values, others = {}, {}
    for name, meaning, cell in zip(names, meanings, map(str, cells), strict=True):
        if meaning is None:
            others[name] = cell
        elif (number := decimal(cell)) is not None:
            values[meaning] = number
        elif meaning == "error" and cell == "None":
            values[meaning] = Decimal("nan")  # a point that failed in a sweep
        elif meaning in headings.never_blank or cell.lower() not in BLANK:
            raise InputError(
                f"{place}: {cell!r} in the column {name} is not a number. Correct it or delete the row."
            )
    if (leading := next((name for name in headings.results if name in values), None)) is None:
        raise InputError(
            f"{place}: the {' or '.join(headings.wanted)} is missing. Correct the row or delete it."
        )
    for name in headings.never_negative:
        if name in values and (values[name].is_nan() or values[name] < 0):
            raise InputError(f"{place}: {name} must be 0 or more, not {values[name]}.")
    if values.get("stderr", Decimal(0)).is_infinite():
        raise InputError(f"{place}: stderr must be finite, or any value would pass.")
    return Record(place, values, leading, others, frozenset(filter(headings.is_ignored, others)))


def from_mappings(items: Sequence[Any], source: str, headings: Headings) -> list[Record]:
    """Rows given as dictionaries, whose values may be grouped as in our own JSON."""
    rows, parameters = [], []
    for i, item in enumerate(items, 1):
        if not isinstance(item, Mapping):
            raise InputError(f"{source}, record {i}: expected names with values, such as alpha and error.")
        nested = {
            key: item[key] for key in ("params", *headings.groups) if isinstance(item.get(key), Mapping)
        }
        flat = {str(key): value for key, value in item.items() if key not in ("params", *headings.groups)}
        # The parameters of a built-in problem are free names, which must not be taken for its columns.
        params = {} if "params" in headings.groups else nested.pop("params", {})
        for group in nested.values():
            flat |= group
        rows.append(flat)
        parameters.append({name: str(value) for name, value in params.items()})
    whole = [params | row for params, row in zip(parameters, rows, strict=True)]
    keys, records = list(dict.fromkeys(key for row in whole for key in row)), []
    for i in headings.selection.chosen(keys, [[row.get(key) for key in keys] for row in whole], source):
        place, names = f"{source}, record {i + 1}", headings.translated(list(rows[i]))
        record = _record(place, names, headings.meanings(names, place), list(rows[i].values()), headings)
        records.append(replace(record, others=record.others | parameters[i]))
    return records


def from_frame(frame: "DataFrame", headings: Headings) -> list[Record]:
    """The rows of a pandas DataFrame. An index that has a name counts as a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    if not frame.columns.is_unique:
        raise InputError("The DataFrame has two columns of the same name. Drop or rename one.")
    return from_mappings(frame.to_dict("records"), "The DataFrame", headings)


def _from_columns(columns: Mapping[str, Any], source: str, headings: Headings) -> list[Record]:
    lengths = {len(values) for values in columns.values() if isinstance(values, list | np.ndarray)}
    if len(lengths) > 1:
        raise InputError(f"{source}: the columns differ in length.")
    rows = range(lengths.pop() if lengths else 1)
    items = [{k: v[i] if isinstance(v, list | np.ndarray) else v for k, v in columns.items()} for i in rows]
    return from_mappings(items, source, headings)


def _from_json(data: dict[str, Json] | list[Json], source: str, headings_for: HeadingsFor) -> Results:
    if isinstance(data, list):
        return Results(from_mappings(data, source, headings_for({})))
    if "points" not in data:
        return Results(_from_columns(data, source, headings_for({})))
    if data.get("schema", str(SCHEMA)) != str(SCHEMA):
        raise InputError(
            f"{source} has schema {data['schema']}, and this version reads {SCHEMA}. Upgrade drn-symbolic."
        )
    if not isinstance(data["points"], list) or not isinstance(data.get("inputs", {}), dict):
        raise InputError(f"{source}: `points` must be a list of records, and `inputs` an object.")
    shared = {key: data[key] for key in ("rho", "eps_r", "offset_variance") if data.get(key) is not None}
    points = [shared | point if isinstance(point, dict) else point for point in data["points"]]
    inputs = data.get("inputs", {})
    return Results(from_mappings(points, source, headings_for(inputs)), inputs)


def _from_arrays(
    arrays: dict[str, Any], columns: Sequence[str] | None, source: str, headings: Headings
) -> list[Record]:
    if len(arrays) != 1:
        return _from_columns(
            {k: v.ravel() if v.size != 1 else v.item() for k, v in arrays.items()}, source, headings
        )
    (array,) = arrays.values()
    if array.dtype.names:
        return _from_columns({name: array[name].ravel() for name in array.dtype.names}, source, headings)
    array = np.atleast_2d(array)
    if not columns or array.ndim != 2 or array.shape[1] != len(columns):
        raise InputError(
            f"{source} is an array of shape {array.shape}. Name its columns with {headings.example}."
        )
    return _from_columns(dict(zip(columns, array.T, strict=True)), source, headings)


def _from_table(found: Sheet, columns: Sequence[str] | None, source: str, headings: Headings) -> list[Record]:
    above, rows, units = found
    if not rows and len(above) < 2:  # nothing, or a header alone
        return []
    if not (columns or above):
        raise InputError(f"{source} has no header. Name its columns with {headings.example}.")
    known = [(line, set(map(headings.meaning, headings.translated(line.cells)))) for line in above]
    known = [(line, found) for line, found in known if found >= set(headings.inputs) and found != {None}]
    headed = [line for line, found in known if found & set(headings.results)] or [line for line, _ in known]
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
    chosen = set(headings.selection.chosen(names, [row.cells for row in rows], source))
    names, records = headings.translated(names), []
    meanings = headings.meanings(names, source)
    for i, row in enumerate(rows):
        place, missing = f"{source}, line {row.number}", len(names) - len(row.cells)
        if not 0 <= missing <= row.empty_cells:
            raise InputError(
                f"{place}: {len(row.cells)} cell(s) for {len(names)} columns. Correct the line, "
                "or mark it as a comment with #. With decimal commas, separate the columns by semicolons."
            )
        if i in chosen:
            records.append(_record(place, names, meanings, [*row.cells, *[""] * missing], headings))
    return records


def read_results(
    data: bytes, source: str, columns: Sequence[str] | None, headings_for: HeadingsFor
) -> Results:
    """The rows in the bytes of a CSV, TSV, whitespace, JSON, .npy, .npz or .mat file."""
    headings = headings_for({})
    for name in (name for name in columns or () if not headings.meaning(name)):
        if hint := suggestion(name, [known for known in headings.names if len(known) > 3]):
            raise InputError(f"--columns has the unknown name {name}.{hint} Write _ for a column to ignore.")
    if (arrays := files.arrays(data, source)) is not None:
        results = Results(_from_arrays(arrays, columns, source, headings))
    elif (named := json_data(text := files.decode(data, source), source)) is not None:
        if columns:
            raise InputError("--columns does not apply to JSON, whose values have names.")
        results = _from_json(named, source, headings_for)
    else:
        results = Results(_from_table(table(text), columns, source, headings))
    if not results.records:
        raise InputError(f"{source} has no rows of numbers, so there is nothing to check.")
    return results
