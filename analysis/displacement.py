"""Whether crime fell, moved or did neither: the weighted displacement difference (Wheeler and Ratcliffe 2018)."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import scipy  # which loads its parts when they are first used
from numpy.typing import NDArray

LEVEL = 0.05
PRIOR_DEGREES = 3  # what knowing that a dispersion is 1 or more is worth, in degrees of freedom
FEWEST_STEPS = 4  # from which a dispersion is measured


class Counts(NamedTuple):
    before: float
    after: float


class Verdict(StrEnum):
    FELL = "fell"
    MOVED = "moved"
    NEITHER = "neither"


@dataclass(frozen=True)
class Effect:
    """The events of the after period, less those to be expected without the operation."""

    estimate: float
    variance: float  # as published: from the counts as they are
    null_variance: float  # with no effect: from each area's two counts together, and its dispersion

    def __add__(self, other: "Effect") -> "Effect":
        return Effect(*(mine + its for mine, its in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def se(self) -> float:
        return self.variance**0.5

    @property
    def z(self) -> float:
        return self.estimate / self.se if self.variance else 0.0

    @property
    def cautious_se(self) -> float:
        """The published error is too small when a short period happens to be quiet, or when events come in bunches."""
        return max(self.variance, self.null_variance) ** 0.5

    @property
    def p(self) -> float:
        """Two-sided, from the cautious error."""
        return float(2 * scipy.special.ndtr(-abs(self.estimate) / self.cautious_se)) if self.variance else 1.0

    @property
    def fell(self) -> bool:
        return self.estimate < 0 and self.p <= LEVEL

    @property
    def rose(self) -> bool:
        return self.estimate > 0 and self.p <= LEVEL


def against_like(area: Counts, control: Counts, scale: float = 1, dispersion: float = 1) -> Effect:
    """The area's change less that of a control of like size. `scale` is the days after over the days before."""
    before, after = area.before + control.before, area.after + control.after
    estimate = (area.after - scale * area.before) - (control.after - scale * control.before)
    return Effect(estimate, after + scale**2 * before, dispersion * scale * (before + after))


def against_trend(area: Counts, rest: Counts, dispersion: float = 1) -> Effect:
    """The same, against a far larger control, which is first scaled to the area's count before and must not be 0.

    The expected count is then before times the control's ratio, whatever the periods' lengths. The variances are by
    the delta method.
    """
    ratio, looseness = rest.after / rest.before, 1 / rest.before + 1 / rest.after
    expected, pooled = area.before * ratio, sum(area) * ratio / (1 + ratio)
    variance = area.after + ratio * expected + expected**2 * looseness
    return Effect(area.after - expected, variance, dispersion * (ratio * sum(area) + pooled**2 * looseness))


def verdict(target: Effect, buffer: Effect | None) -> Verdict:
    """Once the target has fallen only a rise in the buffer is in question, so that test is one-sided."""
    if not target.fell:
        return Verdict.NEITHER
    return Verdict.MOVED if buffer and buffer.estimate > 0 and buffer.p <= 2 * LEVEL else Verdict.FELL


def dispersion(area: NDArray, rest: NDArray) -> float:
    """Pearson's variance over mean of an area's counts in successive steps, given the rest's; 1 or more."""
    total = area + rest
    area, total = area[total > 0], total[total > 0]
    if len(total) < FEWEST_STEPS or not 0 < (share := area.sum() / total.sum()) < 1:
        return 1.0
    degrees = len(total) - 1
    measured = ((area - share * total) ** 2 / (total * share * (1 - share))).sum() / degrees
    # Widened as Student's interval is, since a few steps measure it roughly.
    widening = scipy.special.stdtrit(degrees + PRIOR_DEGREES, LEVEL / 2) / scipy.special.ndtri(LEVEL / 2)
    return max(float(measured * widening**2), 1.0)


def unlikeness(counts: NDArray, wanted: NDArray) -> NDArray:
    """How far each row of counts is from those wanted. Square roots put large and small counts on one scale."""
    return np.sqrt(((np.sqrt(counts) - np.sqrt(wanted)) ** 2).sum(axis=-1))
