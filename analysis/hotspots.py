"""Hot spots on a grid of counts: Getis-Ord Gi* (Ord and Getis 1995), and their change between two periods."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import scipy  # which loads its parts when they are first used
from numpy.typing import NDArray

Floats = NDArray[np.float64]
RATE = 0.05  # of false discoveries


@dataclass(frozen=True)
class GiStar:
    """Arrays in the grid's shape. Outside the study area the statistics are NaN."""

    nearby: Floats  # the count in each cell's neighbourhood, itself included
    z: Floats
    p: Floats  # one-sided
    q: Floats  # the lowest false-discovery rate at which the cell is hot

    @property
    def hot(self) -> NDArray[np.bool_]:
        return self.q <= RATE


class Trend(IntEnum):
    NONE = 0
    NEW = 1  # hot now and not before, and it rose beyond chance
    PERSISTENT = 2  # hot in both periods
    HOT = 3  # hot now only, but the change is within chance; or there is no earlier period
    COOLING = 4  # hot before and not now, and it fell beyond chance
    WAS_HOT = 5  # hot before only, but the change is within chance


def neighbourhood(reach_cells: float) -> Floats:
    """1 for each cell whose centre is within this reach of the middle one's. A reach of 1.5 gives three by three."""
    steps = np.arange(-int(reach_cells + 1e-9), int(reach_cells + 1e-9) + 1)
    return (np.hypot(steps, steps[:, None]) <= reach_cells + 1e-9).astype(float)


def gi_star(counts: NDArray, share_inside: Floats, reach_cells: float = 1.5) -> GiStar:
    """`z` is the usual statistic, with binary weights, over the cells that have a share inside.

    Its normal tail is far too thin for sparse counts: among 10,000 cells and 100 events, two side by side score z = 6.
    So `p` is the larger of that tail and the exact binomial one, for events that fall evenly over the study area.
    """
    inside, weights = share_inside > 0, neighbourhood(reach_cells)
    values = np.where(inside, counts, 0).astype(float)
    nearby, members, ground = (
        scipy.ndimage.correlate(each, weights, mode="constant")[inside] for each in (values, inside * 1.0, share_inside)
    )
    cells, total = inside.sum(), values.sum()
    spread = values[inside].std() * np.sqrt(members * (cells - members) / max(cells - 1, 1))
    z = np.divide(nearby - members * total / cells, spread, out=np.zeros(cells), where=spread > 0)
    p = scipy.special.ndtr(-z)
    some = (nearby > 0) & (z > 0)  # the rest cannot be hot whatever the exact tail is
    p[some] = np.maximum(p[some], _at_least(nearby[some], total, (ground[some] / share_inside.sum()).clip(0, 1)))
    placed = np.full((4, *inside.shape), np.nan)
    placed[:, inside] = nearby, z, p, false_discovery(p)
    return GiStar(*placed)


def false_discovery(p: Floats) -> Floats:
    """Benjamini and Hochberg's adjusted p-values."""
    order = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


def trends(now: NDArray, before: NDArray, share_inside: Floats, reach_cells: float = 1.5) -> NDArray:
    """Each cell's `Trend` between two periods of equal length.

    A cell near the threshold is hot in one period and not the next by chance alone, so new and cooling also need an
    exact test of how its neighbourhood's events split between the periods. The split must depart both from a half and
    from the whole area's. Cells are picked for that test by their two counts together, which says nothing of the split.
    """
    late, early, both = (gi_star(each, share_inside, reach_cells) for each in (now, before, now + before))
    tested = both.p <= RATE
    after, total = late.nearby[tested], both.nearby[tested]
    overall = now[share_inside > 0].sum() / max((now + before)[share_inside > 0].sum(), 1)
    up, down = _at_least(after, total, max(overall, 0.5)), _at_least(total - after, total, max(1 - overall, 0.5))
    changed = np.zeros(tested.shape, int)
    changed[tested] = np.sign(down - up) * (false_discovery(np.minimum(2 * np.minimum(up, down), 1)) <= RATE)
    rules = {
        Trend.PERSISTENT: late.hot & early.hot,
        Trend.NEW: late.hot & (changed > 0),
        Trend.HOT: late.hot,
        Trend.COOLING: early.hot & (changed < 0),
        Trend.WAS_HOT: early.hot,
    }
    return np.select(list(rules.values()), list(map(int, rules)), int(Trend.NONE))


def patches(chosen: NDArray[np.bool_]) -> NDArray:
    """A number from 1 for each set of chosen cells that share sides, and 0 elsewhere."""
    return scipy.ndimage.label(chosen)[0]


def reached(patch: NDArray, reach_cells: float) -> NDArray:
    """A row of a patch's number and a cell's, for each cell in a neighbourhood of that patch's cells."""
    weights, own = neighbourhood(reach_cells), np.argwhere(patch)
    around = own[:, None] + np.argwhere(weights) - len(weights) // 2
    is_on = ((around >= 0) & (around < patch.shape)).all(axis=2)
    pairs = np.unique((patch[*own.T][:, None] * patch.size + around @ [patch.shape[1], 1])[is_on])
    return np.column_stack(np.divmod(pairs, patch.size))


def _at_least(count: Floats, trials: Floats | float, chance: Floats | float) -> Floats:
    return np.where(count > 0, scipy.special.betainc(np.maximum(count, 1), trials - count + 1, chance), 1)
