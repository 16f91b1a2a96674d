"""Random numbers that depend only on a seed, a key and a purpose, so that no draw depends on which others are made."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Dice:
    """Each method gives one draw per key. The same purpose gives the same draw again."""

    seed: int
    keys: NDArray

    def uniform(self, purpose: str) -> NDArray:
        salt = _mix(np.array([self.seed << 32 | crc32(purpose.encode())], np.uint64))
        return (_mix(self.keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + salt) >> np.uint64(11)) / 2.0**53

    def chance(self, purpose: str, probability: ArrayLike) -> NDArray:
        return self.uniform(purpose) < np.asarray(probability)

    def below(self, purpose: str, limit: ArrayLike) -> NDArray:
        return (self.uniform(purpose) * np.asarray(limit)).astype(np.int64)

    def exponential(self, purpose: str, mean: ArrayLike) -> NDArray:
        return -np.log1p(-self.uniform(purpose)) * np.asarray(mean)

    def weighted(self, purpose: str, weights: ArrayLike) -> NDArray:
        total = np.cumsum(weights)
        return np.searchsorted(total, self.uniform(purpose) * total[-1], side="right")

    def __getitem__(self, rows: NDArray) -> "Dice":
        return Dice(self.seed, self.keys[rows])


def _mix(bits: NDArray) -> NDArray:
    """The finalizer of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
