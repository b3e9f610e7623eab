"""The discrete Fourier transform in any arithmetic. numpy's has only float64."""

import numpy as np

from .arithmetic import Arithmetic, Array


def fourier(rows: Array, ar: Arithmetic) -> tuple[Array, Array]:
    """The real and imaginary parts of Σⱼ aⱼ e^(−2πijk/n) for each real row a; n is a power of two.

    >>> from drn_symbolic.numerics.arithmetic import float64
    >>> with float64() as ar:
    ...     np.round(fourier(np.array([[1.0, 2, 3, 4]]), ar), 12).tolist()
    [[[10.0, -2.0, -2.0, -2.0]], [[0.0, 2.0, 0.0, -2.0]]]
    """
    n = rows.shape[1]
    angles = ar.array(np.arange(n // 2).tolist()) * (2 * ar.pi() / n)
    cosines, sines = ar.cos(angles)[:, None], ar.sin(angles)[:, None]
    real, imag = rows[:, None, :], 0 * rows[:, None, :]
    while half := real.shape[2] // 2:
        cos, sin = cosines[::half], sines[::half]
        odd = real[..., half:], imag[..., half:]
        turned = odd[0] * cos + odd[1] * sin, odd[1] * cos - odd[0] * sin
        real, imag = (
            np.concatenate([part[..., :half] + turn, part[..., :half] - turn], axis=1)
            for part, turn in zip((real, imag), turned, strict=True)
        )
    return real[..., 0], imag[..., 0]
