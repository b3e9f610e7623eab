"""What a learner sees: the inputs, or frozen random layers of them. Only A, B and s change."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from ...errors import InputError
from ...numerics.scope import Scope
from ...symbolic.lock import lazy
from ...symbolic.symbols import ONE, ZERO, indexed
from ..blocks.moments import Layer, UnitMoments, propagated, stacked
from ..blocks.operations import Block, adjusted
from ..spectra.measure import Implicit, Measure
from ..spectra.transforms import Transforms


@dataclass(frozen=True)
class StudentLayer:
    """A centred layer of width γd at variance r, with gain κ₁² and floor κ_*²."""

    gamma: sp.Expr
    r: sp.Expr
    gain: sp.Expr
    floor: sp.Expr

    @property
    def power(self) -> sp.Expr:
        """The mean square of a unit, rκ₁² + κ_*²."""
        return self.gain * self.r + self.floor


@dataclass(frozen=True)
class Student:
    """The features of a learner.

    Infinite layers at the end act as one, whose κ_*² is `floor`. It adds floor/s to A, which `transforms`
    leaves out: the solver adds it where it cannot cancel.
    """

    measure: Measure
    layers: tuple[StudentLayer, ...] = ()
    network: tuple[Layer, ...] = ()  # the blocks that make those layers
    has_blocks: bool = False  # whether they were stated as blocks, and so make one layer together

    @property
    def is_plain(self) -> bool:
        """Whether each layer is a centred σ(dense(x))."""
        return not self.has_blocks and all(layer.is_plain for layer in self.network)

    @lazy
    def _split(self) -> tuple[tuple[StudentLayer, ...], sp.Expr, sp.Expr]:
        """The layers up to the last finite one; and κ₁² and κ_*² of the infinite layers after it, as one."""
        count = max((i + 1 for i, layer in enumerate(self.layers) if layer.gamma != sp.oo), default=0)
        gain, floor = sp.S.One, sp.S.Zero
        for layer in self.layers[count:]:
            gain, floor = layer.gain * gain, layer.floor + layer.gain * floor
        return self.layers[:count], gain, floor

    @property
    def is_wide(self) -> bool:
        """Whether there is no finite layer."""
        return not self._split[0]

    @property
    def gain(self) -> sp.Expr:
        return self._split[1]

    @property
    def floor(self) -> sp.Expr:
        return self._split[2]

    @property
    def power(self) -> sp.Expr:
        """The mean square of a feature."""
        return self.layers[-1].power if self.layers else self.measure.mean

    @property
    def has_signal(self) -> bool:
        """Whether the features have any linear part in the inputs."""
        return all(layer.gain != 0 for layer in self.layers)

    @lazy
    def rank(self) -> sp.Expr:
        """A(0⁺) without the floor: where the ridgeless error peaks."""
        rank = self.measure.rank
        for layer in self._split[0]:
            rank = layer.gamma if layer.floor != 0 else sp.Min(rank, layer.gamma)
        return rank if self.gain != 0 else sp.S.Zero

    @property
    def is_lossless(self) -> bool:
        """Whether the features span every direction of the inputs, so that B(0⁺) = m₁."""
        layers = self._split[0]
        return self.has_signal and all(
            layer.floor == 0 and (layer.gamma - self.measure.rank).is_nonnegative for layer in layers
        )

    def _state(self, depth: int, s: sp.Expr, system: Implicit) -> tuple[sp.Expr, ...]:
        """A and B after `depth` layers: A_l(s) = A_{l−1}(t) + κ_*²/(κ₁²t), where κ₁²t(1 − A_l/γ) = s."""
        if not depth:
            return self.measure.transforms(s, system)
        layer = self.layers[depth - 1]
        if layer.gain == 0:
            return layer.floor / (s + layer.floor / layer.gamma), sp.S.Zero
        t, is_finite = s / layer.gain, layer.gamma != sp.oo
        if is_finite:
            t = system.unknown("s", (s + layer.power / layer.gamma) / layer.gain)
        a, b, *_ = self._state(depth - 1, t, system)
        if is_finite:
            system.equate(layer.gain * t, s + (layer.gain * t * a + layer.floor) / layer.gamma)
        return a + layer.floor / (layer.gain * t), b

    @lazy
    def transforms(self) -> Transforms:
        """A(s) − floor/s and B(s). The infinite layers at the end only divide s by their gain."""
        layers, gain, _ = self._split

        def state(s: sp.Expr, system: Implicit) -> tuple[sp.Expr, ...]:
            return self._state(len(layers), s / gain, system) if gain != 0 else (sp.S.Zero,) * 3

        return Transforms(state, self.power)


def build_student(
    scope: Scope, measure: Measure, m_1: sp.Expr, blocks: Sequence[Block], widths: Sequence[sp.Expr]
) -> Student:
    """Define the student's centred layers along its own recursion, from r₁ = m₁."""
    layers: list[StudentLayer] = []
    network = []
    for index, (block, gamma) in enumerate(zip(blocks, widths, strict=True), 1):
        variance = scope.name(indexed("student_Q", index - 1), layers[-1].power) if layers else m_1
        centred, before = adjusted(block, True, False), UnitMoments(ZERO, variance, S=ONE)
        network.append(layer := propagated(scope, centred, before, variance, index, "student_"))
        layers.append(StudentLayer(gamma, variance, layer.output.S, layer.output.N))
        if layers[-1].power == 0:
            raise InputError(
                f"The student's layer {index} is constant, so it is 0 once centred. Choose another."
            )
    return Student(measure, tuple(layers), tuple(network))


def build_block_student(scope: Scope, measure: Measure, m_1: sp.Expr, blocks: list[Block]) -> Student:
    """The infinitely wide student of these blocks. It is one layer, whose kernel has lost its constant."""
    network, last = stacked(scope, blocks, m_1, "student_")
    if last.S == last.N == 0:
        raise InputError("The output of the --student-block does not depend on the input. Choose another.")
    return Student(measure, (StudentLayer(sp.oo, m_1, last.S, last.N),), tuple(network), has_blocks=True)
