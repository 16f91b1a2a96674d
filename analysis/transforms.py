"""Scales on which a skewed count is nearer to normal. What a scale cannot take becomes NaN."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Transform:
    wording: str  # with {} for what is transformed
    forward: Callable[[NDArray], NDArray]
    back: Callable[[NDArray], NDArray]


def _log(values: NDArray) -> NDArray:
    return np.log(np.where(values > 0, values, np.nan))


NONE = Transform("{}", np.asarray, np.asarray)
LOG = Transform("log of {}", _log, np.exp)
LOG_OF_COUNT = Transform("log of 1 + {}", lambda values: _log(1 + values), np.expm1)
DOUBLE_LOG = Transform(
    "double log of {}", lambda values: _log(_log(values + np.e)), lambda values: np.exp(np.exp(values)) - np.e
)


def named(name: str, is_count: bool) -> Transform:
    """A count of zero stays zero on every scale."""
    return {"none": NONE, "log": LOG_OF_COUNT if is_count else LOG, "loglog": DOUBLE_LOG}[name]
