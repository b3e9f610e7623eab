"""`check`: another program's numbers beside the high-precision solution."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from ..checking.records import from_mappings, read_results
from ..engine.language.options import states_theory
from ..errors import InputError
from ..reports.checks import CheckReport
from ..symbolic.aliases import Json, Several, Typed
from ..symbolic.lock import exclusive
from ..symbolic.parsing.parameters import several
from .comparing import ProblemReference
from .described import spec_of
from .nearest import TheoryReference
from .options import normalised, overridden
from .problem import Problem
from .references import Reference, Strictness
from .theory import Theory

Subject = Problem | Theory | Mapping[str, Json]  # the last has the keys of a model file
Spare = Callable[[Iterable[str | Path]], None]


def reference_for(
    subject: Subject, stored: Mapping[str, Json], spare: Spare = lambda paths: None
) -> Reference:
    """What to compare with. The keys of a model file override the inputs that are `stored` with the rows."""
    if isinstance(subject, Problem):
        return ProblemReference(spec_of(subject), {}, spare)
    if isinstance(subject, Theory):
        return TheoryReference(subject)
    if not states_theory({**stored, **subject}):
        return ProblemReference(subject, normalised(stored, "The stored model"), spare)
    base = normalised(stored, "The stored theory") if states_theory(stored) else {}
    theory = Theory.from_inputs(overridden(base, subject))
    spare(theory.paths)
    return TheoryReference(theory)


@exclusive
def check_file(
    path: str | Path,
    subject: Subject,
    columns: Sequence[str] | None,
    ignored: Sequence[str],
    strictness: Strictness,
    spare: Spare = lambda paths: None,
) -> CheckReport:
    """`check` of a file. `spare` is told of the further files that the model reads."""
    results = read_results(path, columns, lambda stored: reference_for(subject, stored).headings(ignored))
    return reference_for(subject, results.inputs, spare).report(results.records, strictness)


@exclusive
def check(
    results: str | Path | Sequence[Mapping[str, Several]],
    problem: Problem | Theory | None = None,
    *,
    rtol: Typed = "1e-6",
    atol: Typed = 0,
    sigmas: Typed = 4,
    columns: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] = (),
    digits: int | None = None,
    prove: bool = False,
) -> CheckReport:
    """Compare a file or a list of rows with the solution of `problem`, or of the one stored in the file.

    A value passes within atol + rtol·|reference| + sigmas·stderr. The columns in `ignore` are not compared.
    With `prove`, each of our errors is proved first. For a `Theory`, the columns named as its parameters are
    inputs, and its unknowns and observables are compared with the nearest stationary point.

    >>> import drn_symbolic as drn
    >>> problem = drn.Problem(drn.Network(layers=0, noise="1/2"))
    >>> check([{"alpha": 1, "error": 1.0}], problem).passed
    True
    >>> check([{"alpha": 0, "error": 1.0}, {"alpha": 1, "error": 0.5}], problem).hint
    'every row fits if the label noise is left out of the error, which includes it here.'
    """
    strictness, ignored = Strictness(rtol, atol, sigmas, digits, prove), several(ignore)
    if isinstance(results, str | Path):
        return check_file(results, problem or {}, columns and several(columns), ignored, strictness)
    reference = reference_for(problem or {}, {})
    records = from_mappings(list(results), "The results", reference.headings(ignored))
    if not (records and problem):
        raise InputError("check needs at least one row, and a problem to compare it with.")
    return reference.report(records, strictness)
