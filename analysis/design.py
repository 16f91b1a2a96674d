"""Preparing variables for a model, and what makes them unfit for one. Each is a column of `x`."""

import numpy as np
from numpy.typing import NDArray

EXACT = 1e-6  # of a variable's spread: what rounding in a file leaves of an exact relation


def is_constant(values: NDArray) -> bool:
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def with_ones(x: NDArray) -> NDArray:
    return np.column_stack([np.ones(len(x)), x])


def standardised(x: NDArray) -> NDArray:
    return (x - x.mean(axis=0)) / x.std(axis=0)


def collinear(x: NDArray) -> list[int]:
    """The first set of columns in which one is a constant plus multiples of the others. None may be constant."""
    triangle = np.linalg.qr(standardised(x) / np.sqrt(len(x))).R
    for last in np.flatnonzero(np.abs(np.diag(triangle)) < EXACT)[:1]:
        multiples = np.linalg.solve(triangle[:last, :last], triangle[:last, last])
        return [*np.flatnonzero(np.abs(multiples) > 100 * EXACT).tolist(), int(last)]
    return []


def nearly_collinear(x: NDArray) -> list[int]:
    return np.flatnonzero(inflation(x) > 10).tolist()


def inflation(x: NDArray) -> NDArray:
    """Variance inflation factors: how much each column's overlap with the others widens its estimate's variance."""
    z = standardised(x)
    return np.diag(np.linalg.inv(z.T @ z / len(z)))
