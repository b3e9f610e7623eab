"""How an exported module calls its library's quadrature and root finder, and checks their answers.

`library.py` copies only the functions that a module uses. They are plain ASCII and have no annotations, since
they stand in users' code as they are, for either backend.
"""

from contextlib import suppress

from .with_numpy import (
    EPSILON,
    REACH,
    TOLERANCE,
    exp,
    inf,
    integral,
    least_between,
    linear_solve,
    log,
    number,
    pi,
)
from .with_numpy import root, root_between, sqrt, trapezoid

LAST_ROOTS = {}  # type: ignore[var-annotated]


def phi(t):
    return exp(-t * t / 2) / sqrt(2 * pi)


def mean(f, marks=(), low=-inf, high=inf):
    """E[f(xi); low < xi < high]. f has a step at each (centre, width) of `marks`."""
    cuts = {c + k * REACH * w for c, w in [(0, 1), *marks] for k in (-1, 0, 1)}
    cuts = [min(max(cut, low), high) for cut in cuts]
    return integral(lambda xi: f(xi) * phi(xi), cuts)


def mean_along(f, chart, marks=(), low=-1e12, high=1e12):
    """E f(xi, u) as an integral over u, where chart(u) gives xi and its slope."""
    cuts = {c + k * REACH * w for c, w in [(0, 1), *marks] for k in (-1, 0, 1)}
    cuts = [min(max(cut, chart(low)[0], -99), chart(high)[0], 99) for cut in cuts]
    cuts = [root_between(lambda u, xi=xi: chart(u)[0] - xi, low, high) for xi in cuts]

    def weighted(u):
        xi, slope = chart(u)
        return f(xi, u) * phi(xi) * slope

    return integral(weighted, cuts)


def kinks(switches, variance):
    """Where each of the `switches` of an activation changes sign, among the inputs that matter."""
    step = sqrt(variance) / 40
    cells = [(f, (i + 0.37) * step, (i + 1.37) * step) for f in switches for i in range(-600, 600)]
    return [root_between(f, a, b) for f, a, b in cells if (f(a) < 0) != (f(b) < 0)]


def solution(equations, p, start):
    """What `equations` report at their root, if two searches agree on it."""
    first = root(lambda at: equations(at, **p)[0], start)
    second = root(lambda at: equations(at, **p)[0], first + 1e-6) + 100 * EPSILON
    (gaps, report), (_, other) = equations(first, **p), equations(second, **p)
    found = report() | {"_root": first}
    gaps += [*(first - second), other().get("error", 1) / found.get("error", 1) - 1]
    if not all(abs(gap) < TOLERANCE for gap in gaps):
        raise ArithmeticError("No solution was found")
    return found


def followed(equations, p, start, **easier):
    """The solution near the last; or followed from constants times these factors."""
    try:
        found = solution(equations, p, LAST_ROOTS.get(equations, start))
    except ArithmeticError:
        for step in range(24, -1, -1):
            moved = p | {key: p[key] * easier[key] ** (step / 24) for key in easier}
            start = root(lambda at, q=moved: equations(at, **q)[0], start)
        found = solution(equations, p, start)
    LAST_ROOTS[equations] = found["_root"]
    return found


def first_stable(*candidates):
    """The first of several kinds of solution that exists, and is stable."""
    for kind, candidate in enumerate(candidates):
        with suppress(ArithmeticError):
            if (found := candidate()).get("stability", 0) >= 0:
                return found | {"kind": kind}
    raise ArithmeticError("No solution was found")


def least_action(equations, p, starts):
    """Of the solutions from all the starts, the one with the least action."""
    found = []
    for start in starts:
        with suppress(ArithmeticError):
            found.append(solution(equations, p, start))
    if not found:
        raise ArithmeticError("No start leads to a solution")
    return min(found, key=lambda point: point["action"])


def least_free_energy(equations, p, scale, uninformative=None, recovered=None):
    """The best of several solutions. The stable ones are where alpha rises through its value along the curve.

    The two closed forms hold below the start of the curve, and at exact recovery.
    """

    def excess(t):
        with suppress(ArithmeticError):
            return -equations([t], **p)[0][0]
        return number("nan")

    t, step = log(scale) - 16, 2
    found = [uninformative([], **p)[1]()] if (before := excess(t)) > 0 and uninformative else []
    found += [solution(equations, p, [t - before])] if before > 0 and not uninformative else []
    while (t < log(scale) + 8 or (before < 0 and not recovered)) and (after := excess(t + step)) == after:
        if before <= 0 < after:
            found.append(solution(equations, p, [t + step * before / (before - after)]))
        t, before, step = t + step, after, 0.25 if abs(t + step - log(scale)) < 5 else 1
    found += [recovered([], **p)[1]()] if recovered else []
    if not found or (before < 0 and not recovered):
        raise ArithmeticError(f"No solution was found at alpha = {p['alpha']}")
    return min(found, key=lambda point: point["free_energy"])


def averaged(solve_at, p):
    """The error, averaged over the target's normal constant b_0, on whose sign it does not depend."""
    step = 6 / -log(EPSILON) / sqrt(1 / p["deviation"] ** 2 + 1 / p["T"])
    terms, kinds = [], set()
    while not terms or terms[-1] > 100 * EPSILON * sum(terms):
        found = solve_at(p | {"b_0": len(terms) * step})
        kinds.add(found.get("kind"))
        terms.append(2 * found["error"] * phi(len(terms) * step / p["deviation"]) / p["deviation"])
    fine, coarse = trapezoid(terms, dx=step), trapezoid(terms[::2], dx=2 * step)
    if len(kinds) > 1 or abs(fine - coarse) > sqrt(TOLERANCE) * fine:  # halving the step squares the error
        raise ArithmeticError("The average over the offset did not converge")
    return {"error": fine}


def least_error(error, p):
    """The minimum of error(p) over lambda. A scan by decades finds its valley."""

    def at(decade):
        excess = p["lam_scale"] * (1 + p["alpha"]) * number(10) ** (decade - 20)
        return error(p | {"excess": excess, "lam": p["least_lam"] + excess})

    scan = {}
    for decade in range(23, 7, -1):
        try:
            scan[decade] = at(decade)
        except ArithmeticError:
            if decade > 12 and min(scan, key=scan.get, default=decade + 1) == decade + 1:
                raise
            break
    best = min(scan, key=scan.get)
    if valley := dip(at, scan):
        return least_between(at, *valley)
    if best == 23:  # Richardson's extrapolation to an infinite lambda
        return min(at(23), (at(23) - 110 * at(24) + 1000 * at(25)) / 891)
    if scan.get(best - 1, 0) > scan[best] * (1 + TOLERANCE):
        return least_between(at, best - 1, best, best + 1)
    return min(scan[best], error(p | {"excess": number(0), "lam": p["least_lam"]}))


def dip(error, scan):
    """A bracket of a valley just where the error leaves the plateau that is the lowest part of a scan.

    A loss with a kink has such plateaus: no weak penalty changes a perfect fit, and under a strong one no
    sample reaches the kink.
    """
    least = min(scan.values())
    level = sorted(decade for decade, value in scan.items() if value < least * (1 + 1e-12))
    if len(level) < 2:
        return None
    flat, beyond = (level[0], level[0] - 1) if level[-1] == max(scan) else (level[-1], level[-1] + 1)
    for _ in range(14 if beyond in scan else 0):
        if (value := error(middle := (flat + beyond) / 2)) < least * (1 - 1e-12):
            return flat, middle, beyond
        flat, beyond = (middle, beyond) if value < least * (1 + 1e-12) else (flat, middle)
    return None


def with_slopes(transforms, s):
    """A, B, sA' and sB'. An imaginary step differentiates with no cancellation."""
    A, B = transforms(s * (1 + 1j * EPSILON))
    return A.real, B.real, A.imag / EPSILON, B.imag / EPSILON


def implicit(residuals, s, guess):
    """The positive unknowns at which residuals(s, *unknowns) vanish. The guess(s) is good at a large s."""
    for decades in ([0], range(8, -1, -1)):
        logs = [log(value) for value in guess(s.real * 10 ** decades[0])]
        for decade in decades:
            logs = root(lambda at, far=s.real * 10**decade: residuals(far, *map(exp, at)), logs)
        if all(abs(gap) < 1000 * EPSILON for gap in residuals(s.real, *map(exp, logs))):
            break
    else:
        raise ArithmeticError("The equations of the spectrum were not solved")
    if s == s.real:
        return list(map(exp, logs))
    # The implicit function theorem carries the small imaginary part of s over to the unknowns.
    moved = ([exp(t + 1j * EPSILON * (i == j)) for j, t in enumerate(logs)] for i in range(len(logs)))
    columns = [[gap.imag / EPSILON for gap in residuals(s.real, *unknowns)] for unknowns in moved]
    steps = linear_solve(list(map(list, zip(*columns))), [gap.imag for gap in residuals(s, *map(exp, logs))])
    return [exp(t - 1j * step) for t, step in zip(logs, steps)]


def solutions(equations, p, size):
    """The simple roots that some starts lead to. Wide starts reach the ends, and narrow ones small roots."""
    found = []
    for i in range(1, 1 + min(60 * size, 200)):
        shares = [(i * sqrt(prime)) % 1 for prime in (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)[:size]]
        start = [(2, 6, 0.3, 0.02, 0.001)[i % 5] * log(share / (1 - share)) for share in shares]
        with suppress(ArithmeticError, TypeError, ValueError):
            at = root(lambda at: equations(at, **p)[0], start)
            is_known = any(max(map(abs, at - point["_root"])) < 1e-7 for point in found)
            if not is_known and max(map(abs, at)) < 25:
                point = solution(equations, p, at)
                found += [point] if max(map(abs, at - point["_root"])) < 1e-7 else []
    return [{name: value for name, value in point.items() if name != "_root"} for point in found]
