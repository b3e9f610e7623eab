"""An adaptive scan for the roots of one equation, where ball arithmetic cannot decide.

The samples lie in the coordinate t that sends the ends to infinity, and each root that is found is divided
out. What is left changes sign across a single root, and ln|f| has a sharp dip at a close pair, however close.
So cells with a change of sign or beside a dip are halved, until Newton's method takes over.
"""

import math
from dataclasses import replace

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Arithmetic, Array, finite, float64, floats, precision
from .contraction import approached, simple_root
from .degenerate import examined, record, root_near
from .equations import Findings, Outcome, SquareSystem
from .formulas import substituted

STEP = 1 / 8  # of the first grid
SHIFT = 0.0371  # of that grid, so that no sample lies on a root that symmetry puts in the middle
DENSE = 14  # its reach in t; nearer to an end, float64 cannot tell a point from the end
FAR = (20, 40, 96, 208)  # further samples towards each end; the last is within 1e-90 of it
DIP = 0.4  # in ln|f|; a double root makes one of 1.1 or more, wherever it lies between the samples
MAX_SAMPLES = 3000


class _Scan:
    """The samples of an interval that does not hold 0."""

    def __init__(self, system: SquareSystem, findings: Findings, ar: Arithmetic) -> None:
        self._system, self._findings, self._ar = system, findings, ar
        self._t, self._values = ar.array([]), ar.array([])
        self._finest = system.effort.resolutions[-1] if system.has_means else 64
        self._blind: set[object] = set()  # the left ends of cells whose middle has no trusted value
        self._tried: set[object] = set()  # the cells from which Newton's method has started

    def _points(self, t: Array) -> Array:
        with precision(self._ar.bits + math.ceil(1.5 * float(abs(t).max()))) as ar:
            return self._system.placed(t[:, None], ar)[0]

    def _in_float64(self, t: Array) -> Array:
        """The residual, or NaN where it is too small beside its own terms for its sign to be trusted."""
        system = self._system
        with float64() as ar:
            points = system.placed(floats(t)[:, None], ar)[0]
            terms = system.evaluate(sp.Add.make_args(system.residuals[0]), points, ar)
            values, (low, high) = terms.sum(axis=1), map(floats, system.ends)
            is_clear = (np.minimum(points - low, high - points) > 1e-7 * abs(points))[:, 0]
            is_large = (abs(values) > 1e-7 * abs(terms).sum(axis=1) + 1e-200) & finite(values)
            return np.where(is_clear & is_large, values, np.nan)

    def _add(self, t: Array, is_rough: Array, is_wanted: Array) -> Array:
        """Take samples at t, and say which of them have a value.

        Samples marked `is_rough` are tried in float64. Those marked `is_wanted` get MPFR if they still need
        it.
        """
        values = self._ar.full(len(t), "nan")
        if is_rough.any():
            values[is_rough] = self._ar.array(self._in_float64(t[is_rough]))
        for i in np.flatnonzero(is_wanted & ~finite(values)):
            (values[i],) = self._system.trusted(self._points(t[[i]]))
        has_value = finite(values)
        merged = np.concatenate([self._t, t[has_value]])
        order = np.argsort(merged)
        self._t, self._values = merged[order], np.concatenate([self._values, values[has_value]])[order]
        return has_value

    def _start(self) -> None:
        (low,), (high,) = map(floats, self._system.ends)
        # In a very wide interval, features of size 1 lie far out in t.
        reach = DENSE + (min(math.log(high - low), 200) if 1 < high - low < math.inf else 0)
        steps = np.arange(-int(reach / STEP), int(reach / STEP) + 1)
        distances = [t + reach - DENSE for t in FAR if t < 0.7 * self._system.effort.depth]  # 0.7 is ln 2
        far = np.outer(distances, [1, -1]).ravel()
        t = self._ar.array(np.concatenate([steps * STEP + SHIFT, far]))
        is_dense = np.arange(len(t)) < len(steps)
        stride = 12 if self._system.has_means else 1  # a mean in MPFR is dear, so fewer samples get it
        is_wanted = np.concatenate([steps % stride == 0, np.ones(len(far), bool)])
        if not self._add(t, is_dense, is_wanted).any():
            place = self._system.describe(self._points(self._ar.array([0]))[0])
            raise PrecisionError(
                f"The equation overflows, or cannot be told from 0, all around {place}. Narrow the box."
            )

    def _deflated(self) -> tuple[Array, Array]:
        """The sign and the logarithm of the residual at each sample, with the known roots divided out."""
        system, ar = self._system, self._ar
        signs, logs = floats(ar.sign(self._values)), floats(ar.log(abs(self._values)))
        for root in self._findings.roots:
            with precision(system.bits(root.point, self._finest)) as wide:
                if root.is_multiple or not system.room(root.point)[0] > 0:
                    continue
                (place,) = system.coordinates(root.point[None], wide)
            gaps = floats(self._t - place)
            signs, logs = signs * np.sign(gaps), logs - np.log(abs(gaps))
        return signs, logs

    def _suspects(self) -> tuple[Array, Array, Array]:
        """For each cell: its width, whether the sign changes across it, and whether it is beside a dip."""
        signs, logs = self._deflated()
        widths = floats(np.diff(self._t))
        before, after = widths[:-1], widths[1:]
        chord = (logs[:-2] * after + logs[2:] * before) / (before + after)
        depths = np.pad(chord - logs[1:-1], 2)
        # A function such as exp(exp(t)) lies below each chord, but by about the same amount.
        is_dip = (depths[1:-1] > DIP) & (np.minimum(depths[:-2], depths[2:]) < depths[1:-1] / 4)
        is_dip[[1, -2]] &= np.array([logs[0] > logs[1], logs[-1] > logs[-2]])
        return widths, signs[:-1] != signs[1:], is_dip[:-1] | is_dip[1:]

    def _finds_root(self, cell: int, width: float) -> bool:
        """Whether a few of Newton's steps, from where the chord of a cell crosses 0, give a new root."""
        low, high = self._t[cell : cell + 2]
        if width > 1.5 * STEP or round(math.log2(width)) % 3 or (low, high) in self._tried:
            return False  # a start that has failed is worth another try once the cell is 8 times as narrow
        self._tried.add((low, high))
        first, second = abs(self._values[cell : cell + 2])
        point = self._points(self._ar.array([low + (high - low) * first / (first + second)]))[0]
        for resolution in self._system.effort.resolutions:
            if (nearer := approached(self._system, point, resolution, steps=6)) is None:
                break
            point = nearer
            if root := simple_root(self._system, point, resolution):
                return self._findings.add(root)
        return False

    def run(self) -> None:
        self._start()
        while len(self._t) > 3:
            widths, is_crossing, is_beside_dip = self._suspects()
            are_new = [self._finds_root(cell, widths[cell]) for cell in np.flatnonzero(is_crossing).tolist()]
            if any(are_new):
                continue
            is_open = (widths > 2.0**-self._finest) & np.array([t not in self._blind for t in self._t[:-1]])
            cells = np.flatnonzero((is_crossing | is_beside_dip) & is_open)
            if not cells.size or len(self._t) > MAX_SAMPLES:
                self._close(np.flatnonzero(is_crossing | is_beside_dip), widths)
                break
            lows, middles = self._t[cells], (self._t[cells] + self._t[cells + 1]) / 2
            has_value = self._add(middles, widths[cells] > 1e-5, np.ones(len(cells), bool))
            self._blind.update(lows[~has_value])

    def _close(self, cells: Array, widths: Array) -> None:
        """Examine the cells that halving did not clear: multiple roots, jumps and poles."""
        system, findings = self._system, self._findings
        for cell in cells[: MAX_SAMPLES // 30]:
            (point,) = self._points(self._ar.array([self._t[cell] + widths[cell] / 2]))
            if widths[cell] > 2.0**-self._finest:
                record(findings, system, root_near(system, point))
            elif not findings.is_near(point, system.room(point) * 2.0 ** (12 - self._finest)):
                record(findings, system, examined(system, point, self._finest - 8))


def _at_zero(system: SquareSystem, ar: Arithmetic) -> Outcome:
    """The root at 0 itself, or so near to 0 that no sample lies between."""
    zero, resolution = ar.array([0]), system.effort.resolutions[0]
    if substituted(system.residuals[0], dict.fromkeys(system.symbols, sp.S.Zero)) == 0:
        return simple_root(system, zero, resolution) or examined(system, zero, resolution)
    point = approached(system, zero, resolution, steps=1)
    return None if point is None else root_near(system, point)


def scan(system: SquareSystem, findings: Findings) -> None:
    """Add the roots of one equation to the `findings`.

    An interval that holds 0 is cut there, so that a root is found however small it is beside the box.
    """
    (unknown,) = system.unknowns
    holds_zero = unknown.low < 0 < unknown.high
    halves = [unknown._replace(high=sp.S.Zero), unknown._replace(low=sp.S.Zero)] if holds_zero else [unknown]
    with precision(128) as ar:
        if holds_zero:
            record(findings, system, _at_zero(system, ar))
        for half in halves:
            _Scan(replace(system, unknowns=(half,)), findings, ar).run()
