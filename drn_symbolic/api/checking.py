"""`check`: another program's numbers beside the high-precision solution."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..checking.headings import MissingColumn
from ..checking.records import from_frame, from_mappings, read_results
from ..checking.selection import Selection
from ..engine.language.options import states_theory
from ..errors import InputError
from ..reports.checks import CheckReport
from ..symbolic.aliases import Json, Several, Typed
from ..symbolic.lock import exclusive
from ..symbolic.parsing import files
from ..symbolic.parsing.parameters import several
from .activation import Activation
from .comparing import ProblemReference
from .described import spec_of
from .kappas import ActivationReference
from .nearest import TheoryReference
from .options import assignments, normalised, overridden
from .problem import Problem
from .references import Reference, Strictness
from .theory import Theory

if TYPE_CHECKING:
    from pandas import DataFrame

Subject = Problem | Theory | Activation | Mapping[str, Json]  # the last has the keys of a model file
Spare = Callable[[Iterable[str | Path]], None]


def reference_for(
    subject: Subject, stored: Mapping[str, Json], spare: Spare = lambda paths: None
) -> Reference:
    """What to compare with. The keys of a model file override the inputs that are `stored` with the rows."""
    if isinstance(subject, Problem):
        return ProblemReference(spec_of(subject), {}, spare)
    if isinstance(subject, Activation):
        return ActivationReference(subject)
    if isinstance(subject, Theory):
        return TheoryReference(subject)
    if not isinstance(subject, Mapping):
        raise InputError(f"check takes a Problem, a Theory or an Activation, not a {type(subject).__name__}.")
    if not states_theory({**stored, **subject}):
        return ProblemReference(subject, normalised(stored, "The stored model"), spare)
    base = normalised(stored, "The stored theory") if states_theory(stored) else {}
    theory = Theory.from_inputs(overridden(base, subject))
    spare(theory.paths)
    return TheoryReference(theory)


def selection_of(ignore: Several = (), rename: Several = (), rows: Several = ()) -> Selection:
    """The options that choose rows and columns, from NAME=VALUE texts or from dictionaries."""
    renamed = {theirs: str(ours) for theirs, ours in assignments(rename, "--rename", "loss=error").items()}
    wanted = {name: several(values) for name, values in assignments(rows, "--rows", "method=ridge").items()}
    return Selection(several(ignore), renamed, wanted)


@exclusive
def check_file(
    path: str | Path,
    subject: Subject,
    columns: Sequence[str] | None,
    selection: Selection,
    strictness: Strictness,
    spare: Spare = lambda paths: None,
) -> CheckReport:
    """`check` of a file. `spare` is told of the further files that the model reads."""
    data, source = files.content(path), "standard input" if str(path) == "-" else str(path)
    try:
        results = read_results(
            data, source, columns, lambda stored: reference_for(subject, stored).headings(selection)
        )
    except MissingColumn:
        # With no α and no error, the file may hold just the κ of the one activation that the flags name.
        if isinstance(subject, Mapping) and (alone := ActivationReference.from_inputs(subject)):
            with contextlib.suppress(MissingColumn):
                records = read_results(data, source, columns, lambda _: alone.headings(selection)).records
                return alone.report(records, strictness)
        raise
    return reference_for(subject, results.inputs, spare).report(results.records, strictness)


@exclusive
def check(
    results: "str | Path | Sequence[Mapping[str, Several]] | DataFrame",
    problem: Problem | Theory | Activation | None = None,
    *,
    rtol: Typed = "1e-6",
    atol: Typed = 0,
    sigmas: Typed = 4,
    columns: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] = (),
    rename: Several = (),
    rows: Several = (),
    digits: int | None = None,
    prove: bool = False,
) -> CheckReport:
    """Compare a file, a DataFrame or a list of rows with `problem`, or with the one stored in the file.

    A value passes within atol + rtol·|reference| + sigmas·stderr. The columns in `ignore` are not compared.
    `rename={"loss": "error"}` says what a column holds, and `rows={"method": "ridge"}` chooses rows.

    For an `Activation`, the columns are its κ, and perhaps their `variance`.
    With `prove`, each of our errors is proved first. For a `Theory`, the columns named as its parameters are
    inputs, and its unknowns and observables are compared with the nearest stationary point.

    >>> import drn_symbolic as drn
    >>> problem = drn.Problem(drn.Network(layers=0, noise="1/2"))
    >>> check([{"alpha": 1, "error": 1.0}], problem).passed
    True
    >>> check([{"alpha": 0, "error": 1.0}, {"alpha": 1, "error": 0.5}], problem).hint
    'every row fits if the label noise is left out of the error, which includes it here.'
    """
    strictness, selection = Strictness(rtol, atol, sigmas, digits, prove), selection_of(ignore, rename, rows)
    if isinstance(results, str | Path):
        return check_file(results, problem or {}, columns and several(columns), selection, strictness)
    reference = reference_for(problem or {}, {})
    if hasattr(results, "reset_index"):
        records = from_frame(results, reference.headings(selection))
    else:
        records = from_mappings(list(results), "The results", reference.headings(selection))
    if not (records and problem):
        raise InputError("check needs at least one row, and a problem to compare it with.")
    return reference.report(records, strictness)
