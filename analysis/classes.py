"""Class breaks for a choropleth. A break is the lowest value of the class above it; zero is a class of its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import jenkspy
import numpy as np
from numpy.typing import ArrayLike, NDArray

MISSING = -1
MOST_FOR_JENKS = 1000  # its time is quadratic, so more values are thinned to this many quantiles


@dataclass(frozen=True)
class Class:
    label: str
    sign: int  # of the values in it


@dataclass(frozen=True)
class Classified:
    classes: tuple[Class, ...]  # lowest first
    of_value: NDArray[np.intp]  # an index into `classes`, or MISSING


def natural_breaks(values: ArrayLike, classes: int = 5) -> tuple[float, ...]:
    """Fisher-Jenks breaks for each side of zero, each the roundest number in the gap between two classes."""
    return breaks_by("natural", values, classes)


def breaks_by(method: str, values: ArrayLike, classes: int = 5) -> tuple[float, ...]:
    """Breaks for each side of zero, by one of `METHODS`. Ties, or few values, give fewer classes."""
    finite = _finite(values)
    sides = [np.sort(side) for side in (finite[finite < 0], finite[finite > 0]) if len(side)]
    each = classes if len(sides) == 1 else (classes + 1) // 2
    limits = (limit for side in sides for limit in METHODS[method](side, each) if side[0] < limit <= side[-1])
    return tuple(dict.fromkeys(limits))


def mirrored_breaks(values: ArrayLike, method: str = "natural", classes: int = 3) -> tuple[float, ...]:
    """Breaks that put a rise and a fall of the same size in classes of the same strength."""
    return mirror(breaks_by(method, np.abs(_finite(values)), classes), values)


def mirror(breaks: Sequence[float], values: ArrayLike) -> tuple[float, ...]:
    """Breaks above zero, with their like below it. Those that already have both signs are left alone."""
    if min(breaks, default=0) < 0:
        return tuple(breaks)
    is_whole = bool((np.r_[_finite(values), breaks] % 1 == 0).all())  # then 3 to 6 is mirrored by -6 to -3
    return (*(is_whole - limit for limit in reversed(breaks) if limit > is_whole), *breaks)


def contour_levels(values: ArrayLike) -> tuple[float, ...]:
    """Round levels for a surface, closer together low down. One sharp peak does not push the rest below the first."""
    sizes = np.abs(_finite(values))
    if not sizes.any():
        return ()
    top = max(float(np.quantile(sizes, 0.999)), sizes.max() / 4)
    return tuple(_roundest(0.87 * share * top, 1.13 * share * top) for share in (0.12, 0.24, 0.4, 0.6, 0.85))


def band_label(low: float, high: float, sign: int, signed: bool) -> str:
    """For the band of a surface whose size lies between two levels."""
    mark = "-" if sign < 0 else "+" if signed else ""
    if math.isinf(high):
        return f"{mark}{_exactly(low)} or {'less' if sign < 0 else 'more'}"
    return f"{mark}{_exactly(low)} to {mark}{_exactly(high)}"


def _jenks(ordered: NDArray, classes: int) -> list[float]:
    sample = ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), MOST_FOR_JENKS)).round().astype(int)]
    distinct = np.unique(sample)
    tops = distinct[:-1] if len(distinct) <= classes else np.unique(jenkspy.jenks_breaks(sample, classes)[1:-1])
    return _in_gaps_above(tops, sample)


def _quantiles(ordered: NDArray, classes: int) -> list[float]:
    return _in_gaps_above(np.quantile(ordered, np.arange(1, classes) / classes, method="inverted_cdf"), ordered)


def _in_gaps_above(tops: NDArray, ordered: NDArray) -> list[float]:
    above = np.searchsorted(ordered, tops, side="right")
    gaps = [(float(ordered[index - 1]), float(ordered[index])) for index in above if index < len(ordered)]
    # Values that differ only by rounding error are not told apart.
    return [_roundest(low, high) for low, high in gaps if not math.isclose(low, high)]


def _equal_intervals(ordered: NDArray, classes: int) -> list[float]:
    return _tidied(np.linspace(ordered[0], ordered[-1], classes + 1)[1:-1], ordered)


def _deviations(ordered: NDArray, classes: int) -> list[float]:
    """Classes one standard deviation wide, centred on the mean."""
    return _tidied(ordered.mean() + ordered.std() * (np.arange(1, classes) - classes / 2), ordered)


def _tidied(limits: NDArray, ordered: NDArray) -> list[float]:
    is_whole = (ordered % 1 == 0).all()
    return [float(math.ceil(limit) if is_whole else f"{limit:.3g}") for limit in limits]


METHODS = {"natural": _jenks, "quantile": _quantiles, "equal": _equal_intervals, "deviation": _deviations}


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    coarsest = -math.floor(math.log10(max(abs(low), abs(high))))
    for digits in range(coarsest, coarsest + 12):
        for near in ((low + high) / 2, high):
            if low < (rounded := round(near, digits)) <= high:
                return rounded
    return high


def classify(values: ArrayLike, breaks: Sequence[float] | None = None, method: str = "natural") -> Classified:
    """Put each value in a class. NaN and infinity are MISSING.

    With `breaks`, as when last week's are held, the outer classes are open. Without, the method's are used and the
    outer classes end at the lowest and the highest value.
    """
    given, finite = np.asarray(values, float), _finite(values)
    limits = np.unique(_finite(breaks_by(method, finite) if breaks is None else breaks))
    whole = bool((finite % 1 == 0).all() and (limits % 1 == 0).all())
    classes: list[Class] = []
    of_value = np.full(len(given), MISSING)
    for sign in (-1, 0, 1):
        members = np.isfinite(given) & (np.sign(given) == sign)
        inner = limits[np.sign(limits) == sign] if sign else limits[:0]
        if whole and sign == 1:
            inner = inner[inner > 1]  # no whole number lies between zero and one
        if not members.any() and not len(inner):
            continue
        of_value[members] = len(classes) + np.searchsorted(inner, given[members], side="right")
        if sign == 0:
            labels = ["0"]
        elif breaks is None:
            labels = _closed_labels(inner.tolist(), given[members].min(), given[members].max(), whole)
        else:
            labels = _open_labels(inner.tolist(), sign, whole)
        classes += [Class(label, sign) for label in labels]
    return Classified(tuple(classes), of_value)


def _closed_labels(limits: list[float], lowest: float, highest: float, whole: bool) -> list[str]:
    starts = [show(lowest), *map(_exactly, limits)]
    ends = [*(_below(limit, whole) for limit in limits), show(highest)]
    return [_span(start, end) for start, end in zip(starts, ends, strict=True)]


def _open_labels(limits: list[float], sign: int, whole: bool) -> list[str]:
    if sign < 0:
        edges = [*limits, 0]
        between = [_span(_exactly(low), _below(high, whole)) for low, high in pairwise(edges)]
        return [f"{_exactly(edges[0] - 1)} or less" if whole else f"under {_exactly(edges[0])}", *between]
    starts = ["1" if whole else "over 0", *map(_exactly, limits)]
    between = [_span(start, _below(limit, whole)) for start, limit in zip(starts, limits, strict=False)]
    return [*between, f"{starts[-1]} or more" if limits or whole else starts[-1]]


def _span(start: str, end: str) -> str:
    return end if end in (start, f"under {start}") else f"{start} to {end}"


def _below(limit: float, whole: bool) -> str:
    return _exactly(limit - 1) if whole else f"under {_exactly(limit)}"


def _exactly(value: float) -> str:
    return f"{value:,.12g}"


def show(value: float) -> str:
    """A value for people: to three significant figures, or to the unit where it has more."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}"


def _finite(values: ArrayLike) -> NDArray[np.float64]:
    given = np.asarray(values, float)
    return given[np.isfinite(given)]
