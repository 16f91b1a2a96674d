"""The aoristic profile of the day, iterated so as to undo the flattening that long windows cause."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analysis.aoristic import DAY_S, HOUR_S, Floats, Windows

CELLS = 96  # it works in quarters of an hour
SMOOTHING = 1.0  # the variance, in cells squared, of the blur after each step, for 5,000 events
MOST_STEPS = 400
RESAMPLES = 200
ENOUGH_TO_ITERATE = 1000


@dataclass(frozen=True)
class Iterated:
    """Probabilities by block of the day, and their 95% bootstrap bands."""

    estimate: Floats
    low: Floats
    high: Floats


def iterate(
    windows: Windows, count: int, seed: int, resamples: int = RESAMPLES, progress: Callable[[float], object] = float
) -> Iterated:
    """The smoothed EM estimate for `count` blocks of the day, of which plain spreading is the first step.

    It assumes that a window says nothing of the time but that it lies inside; see `follow_routines`.
    """
    from scipy import sparse

    read, cell_s = windows.on_the_clock(), DAY_S // CELLS
    is_short = read.length_s < cell_s
    first = np.where(is_short, read.start_s + read.length_s // 2, read.start_s + cell_s // 2) // cell_s
    length = np.where(is_short, 1, (read.end_s + cell_s // 2) // cell_s - first)
    length = np.minimum(length, length % CELLS + 3 * CELLS)  # further whole days tell next to nothing
    kinds, kind_of = np.unique(length * CELLS + first % CELLS, return_inverse=True)
    events = np.bincount(kind_of, read.weight)
    first = kinds % CELLS
    days, last = np.divmod(first + kinds // CELLS, CELLS)
    # A window's probability is a difference of the cumulative distribution: three terms, however long it is.
    rows, ones = np.tile(np.arange(len(kinds)), 3), np.ones(len(kinds))
    ends = sparse.csr_array((np.r_[ones, -ones, days], (rows, np.r_[last, first, np.full(len(kinds), CELLS)])))
    drawn = np.random.default_rng(seed).multinomial(round(events.sum()), events / events.sum(), resamples)
    samples = np.column_stack([events, *drawn]) / events.sum()
    # The resamples are smoothed less, or their band would miss what smoothing takes off a sharp peak.
    blur, lighter = (_blur(share * SMOOTHING * (5000 / events.sum()) ** 0.5) for share in (1, 0.25))

    rates = np.full((CELLS, 1 + resamples), 1 / CELLS)
    for step in range(MOST_STEPS):
        progress(step / MOST_STEPS)
        pulls = ends.T @ (samples / np.maximum(ends @ _cumulative(rates), 1e-12))
        shares = rates * np.maximum(pulls[:0:-1].cumsum(axis=0)[::-1], 0)
        smoothed = np.column_stack([blur @ shares[:, 0], lighter @ shares[:, 1:]])
        if np.abs(smoothed - rates).sum(axis=0).max() < 1e-5:
            break
        rates = smoothed
    # The last shares are taken unsmoothed, so that an exact time stays in its own block.
    edges = np.linspace(0, CELLS, count + 1)
    by_block = np.diff([np.interp(edges, np.arange(CELLS + 1), column) for column in _cumulative(shares).T])
    estimate, (low, high) = by_block[0], np.quantile(by_block, [0.025, 0.975], axis=0)
    return Iterated(estimate, np.minimum(low, estimate), np.maximum(high, estimate))


def _blur(variance: float) -> Floats:
    """The matrix of diffusion round the day: the discrete Gaussian, which is exact however small its variance."""
    cells = np.arange(CELLS)
    kernel = np.fft.ifft(np.exp(variance * (np.cos(2 * np.pi * cells / CELLS) - 1))).real.clip(0)
    return kernel[cells[:, None] - cells]


def _cumulative(rates: Floats) -> Floats:
    return np.pad(rates.cumsum(axis=0), ((1, 0), (0, 0)))


def follow_routines(windows: Windows) -> bool:
    """Whether long windows open or close at set hours, as they do when victims are at work or asleep.

    A window of h hours that is placed at random around its event opens in any one hour with a chance of at most 1/h,
    whenever events happen. More than that disproves the assumption of `iterate`.
    """
    read = windows.on_the_clock()
    long = (read.length_s >= 4 * HOUR_S) & (read.length_s < DAY_S - HOUR_S)
    most = (HOUR_S / read.length_s[long]).sum()
    busiest = max(np.bincount(end[long] % DAY_S // HOUR_S, minlength=24).max() for end in (read.start_s, read.end_s))
    return bool(busiest > most + 3 * np.sqrt(most))
