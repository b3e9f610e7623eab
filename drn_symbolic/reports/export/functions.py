"""The theory's functions, for an exported module. `library.py` copies only those that it uses."""

from .calls import kinks, mean
from .with_numpy import EPSILON, Phi, exp, faddeeva, floor, integral, log, pi, root_between, sign, sqrt


def Odds(t):
    return exp(t)


def Softplus(t):
    return max(t, 0) + log(1 + exp(-abs(t)))


def LogCosh(t):
    return abs(t) + log((1 + exp(-2 * abs(t))) / 2)


def sech(t):
    return 2 * exp(-abs(t)) / (1 + exp(-2 * abs(t)))


def Heaviside(t, at_zero):
    return (1 + sign(t)) / 2 if t else at_zero


def ceiling(t):
    return -floor(-t)


def Round(t):
    return ceiling((2 * t - 1) / 4) + floor((2 * t + 1) / 4)


def Mass(a, b):
    """Phi(b) - Phi(a), from the nearer tail."""
    return Phi(min(b, -a)) - Phi(min(a, -b))


def expectation(f, variance, switches=()):
    """E f(x) for a centred normal x. f has a kink where one of the `switches` is 0."""
    scale = sqrt(variance)
    return mean(lambda xi: f(scale * xi), [(k / scale, 1) for k in kinks(switches, variance)])


def correlation(f, variance, covariance, order, switches=()):
    """E f(x)f(x') for two such variables, or its derivative of this order in their covariance."""
    shared, own, bends = sqrt(covariance), sqrt(variance - covariance), kinks(switches, variance)

    def hermite(xi, n):
        return xi * hermite(xi, n - 1) - (n - 1) * hermite(xi, n - 2) if n > 0 else n + 1

    def given(eta):
        marks = [((k - shared * eta) / own, 1) for k in bends]
        return mean(lambda xi: f(shared * eta + own * xi) * hermite(xi, order), marks) / own**order

    return mean(lambda eta: given(eta) ** 2, [(k / shared, 1) for k in bends])


def sign_change(h, index, marks):
    """The zero of h with this index, or its last. h has a step at each (centre, width)."""
    grid = sorted(centre + width * (i + 0.37) / 64 for centre, width in marks for i in range(-384, 384))
    signs = [h(at) < 0 for at in grid]
    cells = [grid[i - 1 : i + 1] for i in range(1, len(grid)) if signs[i - 1] != signs[i]]
    return root_between(h, *cells[min(index, len(cells) - 1)]) if cells else 0


def minimiser(slope, w, V, low, high):
    """The z between the ends with z + V slope(z) = w, or else the nearer end."""
    start = min(max(0, low), high)
    low, high = sorted([start, min(max(w - V * slope(start), low), high)])
    if (low + V * slope(low) - w) * (high + V * slope(high) - w) >= 0:
        return low if low + V * slope(low) >= w else high
    return root_between(lambda z: z + V * slope(z) - w, low, high)


def Cubed(s, width, is_unit):
    """The integral of mu_s(z)**3, along the curve w = 1/g = p + iv on which z is real."""
    scale, least, reach = sqrt(width), sqrt(s / (1 + s)) * sqrt(EPSILON), 2 * sqrt(1 + s)

    def parts(w):  # z less w, and its derivative
        if is_unit:
            return s / w + 1 / (w - 1 / scale), -s / w**2 - 1 / (w - 1 / scale) ** 2
        u = scale * w
        own = u * (-1j * u * sqrt(pi / 2) * faddeeva(u / sqrt(2)) - 1)
        return s / w + scale * own, -s / w**2 + width * ((2 - u * u) * own / u + 1)

    def height(p, v=least):  # the imaginary part of z, over v
        return 1 + parts(p + 1j * v)[0].imag / v

    def density(p):
        if not height(p) < 0:
            return 0
        v = root_between(lambda v: height(p, v), least, reach)
        slope = 1 + parts(p + 1j * v)[1]
        return (v / (pi * (p * p + v * v))) ** 3 * abs(slope) ** 2 / slope.real

    low, b = sqrt(s) / 2, 1 / scale
    if is_unit:
        neck = b / (1 + s ** (-1 / 3))
        cuts, grid = (
            [neck],
            [-reach, -low, min(low, neck / 2), neck, max(neck + b, 2 * b - 1) / 2, b + 0.5, b + reach],
        )
    else:
        far = reach + b * (sqrt(-log(EPSILON)) + 2)
        cuts, grid = [0, far], [low * (far / low) ** (k / 40) for k in range(41)]
    cells = (grid[i - 1 : i + 1] for i in range(1, len(grid)))
    cuts += [root_between(height, a, c) for a, c in cells if (height(a) < 0) != (height(c) < 0)]
    return integral(density, sorted(cuts)) * (1 if is_unit else 2)
