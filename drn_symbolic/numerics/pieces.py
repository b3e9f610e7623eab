"""Changes of variable x(t) under which the trapezoid rule in t converges geometrically.

Each crowds its nodes towards its centre or its ends, so features there cost only the logarithm of their
narrowness. `node` takes a number or an array, and returns x and dx/dt.
"""

from dataclasses import dataclass

from .arithmetic import Arithmetic, Number


@dataclass(frozen=True)
class Line:
    """The whole line: x = centre + width·sinh t."""

    centre: Number
    width: Number

    def node(self, t: Number, ar: Arithmetic) -> tuple[Number, Number]:
        up = ar.exp(t)
        down, half = 1 / up, self.width / 2
        return (up - down) * half + self.centre, (up + down) * half

    def is_open(self, direction: int) -> bool:
        return True


class Folded(Line):
    """Half the line, t ≥ 0, for an integrand that is even about the centre."""

    def node(self, t: Number, ar: Arithmetic) -> tuple[Number, Number]:
        at, slope = super().node(t, ar)
        return at, slope / (1 + (t == 0))


@dataclass(frozen=True)
class Ray:
    """From `centre` to infinity, on the side of the sign of `width`: x = centre + width·exp(t − e⁻ᵗ)."""

    centre: Number
    width: Number

    def node(self, t: Number, ar: Arithmetic) -> tuple[Number, Number]:
        down = ar.exp(-t)
        distance = ar.exp(t - down) * self.width
        return distance + self.centre, abs(distance) * (1 + down)

    def is_open(self, direction: int) -> bool:
        return direction > 0


@dataclass(frozen=True)
class Segment:
    """From `centre` to `end`, by the tanh-sinh rule."""

    centre: Number
    end: Number

    def node(self, t: Number, ar: Arithmetic) -> tuple[Number, Number]:
        up = ar.exp(t)
        odds = ar.exp(-abs(up - 1 / up))
        length = self.end - self.centre
        distance = odds / (1 + odds) * length
        # Measuring from the nearer end keeps the digits of a small distance.
        late = (t > 0) * 1
        at = late * (self.end - distance) + (1 - late) * (self.centre + distance)
        return at, abs(distance) / (1 + odds) * (up + 1 / up)

    def is_open(self, direction: int) -> bool:
        return False


Chart = Line | Ray | Segment
