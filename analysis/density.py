"""Kernel density on a square grid: linear binning, then a Gaussian kernel by FFT (Wand 1994).

Edges: nothing wraps around, and nothing is made up for. What the kernel spreads past a boundary is lost, so a density
reads low within about two bandwidths of it. Scaling it back up would turn every thin strip of a city into a hot spot.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
REACH = 5  # bandwidths, beyond which the kernel is taken as zero


def automatic_bandwidth_m(x_m: Floats, y_m: Floats, weight: NDArray) -> float:
    """The kernel's standard deviation by Silverman's rule for points on a map; 0 if they have no spread.

    The rule gives a quartic kernel's radius, 0.9 min(standard distance, median distance / sqrt(ln 2)) n^-0.2, and such
    a kernel has the standard deviation radius / sqrt(8) along each axis.
    """
    if (total := weight.sum()) <= 0:
        return 0.0
    distance = np.hypot(x_m - np.average(x_m, weights=weight), y_m - np.average(y_m, weights=weight))
    standard = np.sqrt(np.average(distance**2, weights=weight))
    median = np.quantile(distance, 0.5, weights=weight, method="inverted_cdf")
    return float(0.9 * min(standard, median / np.sqrt(np.log(2))) * total**-0.2 / np.sqrt(8))


def per_km2(
    row: Floats, column: Floats, weight: NDArray, shape: tuple[int, int], cell_m: float, bandwidth_m: float
) -> Floats:
    """The density at each cell's centre. Points lie on the grid, whose first cell is centred on 0.5, 0.5."""
    surface = _binned(row, column, weight, shape)
    for axis in (0, 1):
        surface = _blurred(surface, bandwidth_m / cell_m, axis)
    surface = surface[1:-1, 1:-1]
    surface[surface < 1e-9 * surface.max()] = 0  # the transform's rounding
    return surface * 1e6 / cell_m**2


def _binned(row: Floats, column: Floats, weight: NDArray, shape: tuple[int, int]) -> Floats:
    """Each point shared among the four nearest centres, on a grid with one more cell on every side."""
    rows, columns = shape[0] + 2, shape[1] + 2
    (below, up), (left, across) = np.divmod(row + 0.5, 1), np.divmod(column + 0.5, 1)
    corner = (below * columns + left).astype(np.intp)
    binned = np.zeros(rows * columns)
    for rise, tall in ((0, 1 - up), (columns, up)):
        for step, wide in ((0, 1 - across), (1, across)):
            binned += np.bincount(corner + rise + step, weight * tall * wide, rows * columns)
    return binned.reshape(rows, columns)


def _blurred(values: Floats, bandwidth_cells: float, axis: int) -> Floats:
    reach, length = int(np.ceil(REACH * bandwidth_cells)), values.shape[axis]
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / bandwidth_cells) ** 2)
    used = min(reach, length)
    kernel = kernel[reach - used : reach + used + 1] / kernel.sum()
    padded = -(-(length + 2 * used) // 64) * 64
    spectrum = np.fft.rfft(values, padded, axis) * np.expand_dims(np.fft.rfft(kernel, padded), 1 - axis)
    return np.fft.irfft(spectrum, padded, axis).take(np.arange(used, used + length), axis)
