"""Changes of variable x(t) under which the trapezoid rule in t converges geometrically.

Each crowds its nodes towards its centre or its ends, so features there cost only the logarithm of their
narrowness. The costly part of x(t) is its `shape`, which all pieces of a kind share; `placed` scales it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from .arithmetic import Arithmetic, Number


@dataclass(frozen=True)
class Chart:
    """A piece of the line."""

    centre: Number

    @staticmethod
    def shape(t: Number, ar: Arithmetic) -> tuple[Number, ...]:
        raise NotImplementedError

    def placed(self, shape: tuple[Number, ...]) -> tuple[Number, Number, Number]:
        """x, and two factors of dx/dt: a function of t, and a length."""
        raise NotImplementedError

    def node(self, t: Number, ar: Arithmetic) -> tuple[Number, Number]:
        """x and dx/dt, at a number or an array t."""
        at, slope, length = self.placed(self.shape(t, ar))
        return at, slope * length

    def converted(self, convert: Callable[[Number], Number]) -> "Chart":
        return type(self)(*map(convert, vars(self).values()))

    def is_open(self, direction: int) -> bool:
        """Whether x is unbounded as t goes to infinity in this direction."""
        return False


@dataclass(frozen=True)
class Line(Chart):
    """The whole line: x = centre + width·sinh t."""

    width: Number

    @staticmethod
    def shape(t: Number, ar: Arithmetic) -> tuple[Number, ...]:
        sinh = ar.sinh(t)
        return sinh, ar.sqrt(sinh * sinh + 1)

    def placed(self, shape: tuple[Number, ...]) -> tuple[Number, Number, Number]:
        return shape[0] * self.width + self.centre, shape[1], self.width

    def is_open(self, direction: int) -> bool:
        return True


class Folded(Line):
    """Half the line, t ≥ 0, for an integrand that is even about the centre."""

    @staticmethod
    def shape(t: Number, ar: Arithmetic) -> tuple[Number, ...]:
        sinh, cosh = Line.shape(t, ar)
        return sinh, cosh / (1 + (t == 0))


@dataclass(frozen=True)
class Ray(Chart):
    """From `centre` to infinity, on the side of the sign of `width`: x = centre + width·exp(t − e⁻ᵗ)."""

    width: Number

    @staticmethod
    def shape(t: Number, ar: Arithmetic) -> tuple[Number, ...]:
        down = ar.exp(-t)
        distance = ar.exp(t - down)
        return distance, distance * (1 + down)

    def placed(self, shape: tuple[Number, ...]) -> tuple[Number, Number, Number]:
        return shape[0] * self.width + self.centre, shape[1], abs(self.width)

    def is_open(self, direction: int) -> bool:
        return direction > 0


@dataclass(frozen=True)
class Segment(Chart):
    """From `centre` to `end`, by the tanh-sinh rule: x moves linearly with tanh(sinh t)."""

    end: Number

    @staticmethod
    def shape(t: Number, ar: Arithmetic) -> tuple[Number, ...]:
        up = ar.exp(t)
        odds = ar.exp(-abs(up - 1 / up))
        share, is_late = odds / (1 + odds), (t > 0) * 1
        # Measuring from the nearer end keeps the digits of a small distance.
        return share * (1 - 2 * is_late), share / (1 + odds) * (up + 1 / up), is_late

    def placed(self, shape: tuple[Number, ...]) -> tuple[Number, Number, Number]:
        share, slope, is_late = shape
        length = self.end - self.centre
        return share * length + (is_late * self.end + (1 - is_late) * self.centre), slope, abs(length)
