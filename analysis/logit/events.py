"""Events by area and block of the day."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.aoristic import DAY_S, HOUR_S, Floats, Ints, Windows


@dataclass(frozen=True)
class Events:
    """Those within one block are only counted. The others are listed in order of area, like ones together."""

    counts: Floats  # by area and block
    area: Ints
    overlap: Floats  # by window and block, as a share of the window's greatest overlap with a block
    weight: Floats

    @classmethod
    def of(cls, windows: Windows, area: Ints, areas: int, blocks: int, first_hour: int = 0) -> "Events":
        read, size_s = windows.on_the_clock(), DAY_S // blocks
        start_s, length_s = (read.start_s - first_hour * HOUR_S) % DAY_S, read.length_s
        block = start_s // size_s
        is_open = (start_s + length_s - 1) // size_s > block
        counts = np.bincount(area * blocks + block, read.weight * ~is_open, areas * blocks).reshape(areas, blocks)

        length_s = np.minimum(length_s, length_s % DAY_S + 30 * DAY_S)  # further whole days tell next to nothing
        span_s = 31 * DAY_S
        kinds, kind_of = np.unique(((area * DAY_S + start_s) * span_s + length_s)[is_open], return_inverse=True)
        area, start_s = np.divmod(kinds // span_s, DAY_S)

        def elapsed_s(until_s: Ints) -> NDArray:
            days, into_s = np.divmod(until_s.astype(np.int32)[:, None], DAY_S)
            return days * size_s + (into_s - np.arange(0, DAY_S, size_s, dtype=np.int32)).clip(0, size_s)

        overlap_s = elapsed_s(start_s + kinds % span_s) - elapsed_s(start_s)
        overlap = overlap_s / overlap_s.max(axis=1, keepdims=True)
        return cls(counts.astype(float), area, overlap, np.bincount(kind_of, read.weight[is_open]).astype(float))

    @property
    def by_area(self) -> Floats:
        return self.counts.sum(axis=1) + np.bincount(self.area, self.weight, len(self.counts))

    @property
    def reaching(self) -> Floats:
        """How many events may lie in each block."""
        return self.counts.sum(axis=0) + self.weight @ (self.overlap > 0)

    def pooled(self) -> "Events":
        """As if all were in one area."""
        return Events(self.counts.sum(axis=0, keepdims=True), np.zeros_like(self.area), self.overlap, self.weight)

    def given(self, log_shares: Floats) -> tuple[float, Floats, Floats]:
        """For these log probabilities by area and block: the log-likelihood, each area's expected events in each
        block, and the covariance of those counts, which is the information that the windows withhold."""
        areas, blocks = self.counts.shape
        likelihood, expected = float((self.counts * log_shares).sum()), self.counts.copy()
        withheld = np.zeros((areas, blocks, blocks))
        shares, edges = np.exp(log_shares), np.searchsorted(self.area, np.arange(areas + 1))
        for at in np.flatnonzero(np.diff(edges)):
            overlap, weight = self.overlap[edges[at] : edges[at + 1]], self.weight[edges[at] : edges[at + 1]]
            chance = np.maximum(overlap @ shares[at], 1e-150)
            likelihood += float(weight @ np.log(chance))
            inside = shares[at] * ((weight / chance) @ overlap)
            scaled = overlap * (np.sqrt(weight) / chance)[:, None]
            expected[at] += inside
            withheld[at] = np.diag(inside) - np.outer(shares[at], shares[at]) * (scaled.T @ scaled)
        return likelihood, expected, withheld


def is_known(windows: Windows) -> NDArray[np.bool_]:
    """Whether each starts and ends within one hour of the clock."""
    return (windows.clock.local(windows.start_s) % HOUR_S + windows.length_s) <= HOUR_S
