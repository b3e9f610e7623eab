"""What an exported module also holds if its formulas need it: orthants, denoising, and proximal points."""

from .runtime import Max, Min, crossing, itertools, phi
from .with_numpy import EPSILON, faddeeva, integrate, largest, log, pi, sqrt, where


def Excess(a, b, c):
    """P(u < a, v < b) - Phi(a) Phi(b) for standard normals of correlation c, by the tetrachoric series."""
    total, weight, left, right = 0, c, (phi(a), 0), (phi(b), 0)
    for n in range(int(log(EPSILON) / log(min(abs(c) + EPSILON, 0.8))) + 2):
        total, weight = total + left[0] * right[0] * weight, weight * c / (n + 2)
        left, right = (a * left[0] - n * left[1], left[0]), (b * right[0] - n * right[1], right[0])
    return total


def Cubed(s, width, is_unit):
    """The integral of mu_s(z)**3, along the curve w = 1/g = p + iv on which z is real."""
    root, least, reach = sqrt(width), sqrt(s / (1 + s)) * EPSILON ** (1 / 3), 2 * sqrt(1 + s)

    def parts(w):  # z less w, and its derivative
        if is_unit:
            return s / w + 1 / (w - 1 / root), -s / w**2 - 1 / (w - 1 / root) ** 2
        u = root * w
        own = u * (-1j * u * sqrt(pi / 2) * faddeeva(u / sqrt(2)) - 1)
        return s / w + root * own, -s / w**2 + width * ((2 - u * u) * own / u + 1)

    def density(p):
        v, small = least + 0 * p, 0
        for _ in range(100):  # Newton's method in v**2, from below
            value, slope = parts(p + 1j * v)
            mass = -value.imag / v
            real = mass + slope.real
            v, before = sqrt(Max(v * v * (1 + 2 * mass * (mass - 1) / real), least**2)), v
            if (small := small + (largest(abs(v - before)) < least)) == 3:
                break
        cube = (v / (pi * (p * p + v * v))) ** 3 * (real + slope.imag**2 / real)
        return [where(v > 1.01 * least, lambda: cube, lambda: 0 * p)]

    def edge(p):
        return 1 + parts(p + 1j * least**2)[1].real

    low, b = sqrt(s) / 2, 1 / root
    if is_unit:
        neck = b / (1 + s ** (-1 / 3))
        cuts, grid = (
            [neck],
            [-reach, -low, min(low, neck / 2), neck, max(neck + b, 2 * b - 1) / 2, b + 0.5, b + reach],
        )
    else:
        far = reach + b * (sqrt(-log(EPSILON)) + 2)
        cuts, grid = [0 * s, far], [low * (far / low) ** (k / 40) for k in range(41)]
    cuts += [crossing(edge, a, c) for a, c in itertools.pairwise(grid) if (edge(a) < 0) != (edge(c) < 0)]
    return integrate(density, sorted(cuts))[0] * (1 if is_unit else 2)


def minimiser(slope, w, V, low, high):
    """The z between the ends with z + V slope(z) = w, by bisection. The left side has a slope of 1 or up."""
    start = Min(Max(0 * w, low), high)
    other = Min(Max(w - V * slope(start), low), high)
    low, high = Min(start, other), Max(start, other)
    for _ in range(int(-1.5 * log(EPSILON)) + 10):
        middle = (low + high) / 2
        below = middle + V * slope(middle) < w
        low, high = where(below, lambda: middle, lambda: low), where(below, lambda: high, lambda: middle)  # noqa: B023
    return (low + high) / 2
