"""The learners themselves, in numpy and scipy. Each returns its scores on the test inputs."""

import numpy as np

from ..numerics.arithmetic import Array


def _design(train: Array, test: Array, is_kernel: bool) -> tuple[Array, Array]:
    """Features, with no more columns than rank, whose inner products are the given ones."""
    if not is_kernel:
        wide = train.shape[1] > train.shape[0]
        values, basis = np.linalg.eigh(train @ train.T if wide else train.T @ train)
        keep = values > 1e-12 * values[-1]
        basis = train.T @ (basis[:, keep] / np.sqrt(values[keep])) if wide else basis[:, keep]
        return train @ basis, test @ basis
    values, basis = np.linalg.eigh(train)
    keep = values > 1e-12 * values[-1]
    return basis[:, keep] * np.sqrt(values[keep]), test @ (basis[:, keep] / np.sqrt(values[keep]))


def ridge(train: Array, test: Array, y: Array, lam: float, is_kernel: bool, intercept: bool) -> Array:
    """Minimise Σ ½(y − w·u)² + (λ/2)|w|². With `is_kernel`, `train` and `test` are kernel matrices."""
    if lam == np.inf:
        return np.full(len(test), y.mean()) if intercept else test @ (y if is_kernel else y @ train)
    if not is_kernel:
        mean, centre = (y.mean(), train.mean(axis=0)) if intercept else (0.0, 0.0)
        train, test, y = train - centre, test - centre, y - mean
        if lam < 1e-9 * (train**2).sum():  # the normal equations would be too ill-conditioned
            train, test = _design(train, test, False)
            return test @ (y @ train / ((train**2).sum(axis=0) + lam)) + mean
        n, p = train.shape
        if p > n:
            return test @ (np.linalg.solve(train @ train.T + lam * np.eye(n), y) @ train) + mean
        return test @ np.linalg.solve(train.T @ train + lam * np.eye(p), y @ train) + mean
    dual, ones = np.linalg.solve(
        train + (lam or 1e-10) * np.eye(len(y)), np.column_stack([y, np.ones(len(y))])
    ).T
    mean = dual.sum() / ones.sum() if intercept else 0.0
    return test @ (dual - mean * ones) + mean


def _max_margin(signed: Array) -> Array | None:
    """The shortest w with every margin at least 1, by non-negative least squares; None if there is none."""
    from scipy.optimize import nnls

    matrix = np.vstack([signed.T, np.ones(len(signed))])
    goal = np.r_[np.zeros(signed.shape[1]), 1.0]
    residual = matrix @ nnls(matrix, goal, maxiter=50 * len(signed))[0] - goal
    return -residual[:-1] / residual[-1] if np.linalg.norm(residual) > 1e-7 else None


def logistic(train: Array, test: Array, y: Array, lam: float, is_kernel: bool, intercept: bool) -> Array:
    """Minimise Σ ln(1 + exp(−y w·u)) + (λ/2)|w|², by Newton's method."""
    if lam == np.inf:
        return ridge(train, test, y, lam, is_kernel, intercept)
    train, test = _design(train, test, is_kernel)
    signed = y[:, None] * train
    if lam == 0 and (separator := _max_margin(signed)) is not None:
        return test @ separator

    def objective(w: Array) -> float:
        return np.logaddexp(0, -signed @ w).sum() + lam * w @ w / 2

    w = np.zeros(signed.shape[1])
    for _ in range(200):
        f = np.exp(-np.logaddexp(0, signed @ w))
        gradient = lam * w - f @ signed
        step = np.linalg.solve(signed.T * (f * (1 - f)) @ signed + lam * np.eye(len(w)), gradient)
        if gradient @ step <= 1e-10 * objective(w):
            break
        while objective(w - step) > objective(w):
            step /= 2
        w -= step
    return test @ w


LEARNERS = {"ridge": ridge, "logistic": logistic}
