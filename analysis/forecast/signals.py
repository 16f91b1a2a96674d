"""Long memory: many guesses at how the next period's events will be shared among the cells, each summing to one."""

import numpy as np
from numpy.typing import NDArray

from analysis.forecast.history import MONTH_DAYS, YEAR_DAYS, History

SCALES = ((450, 0.7), (1500, 2))  # a few blocks and a district: in metres, and at the least in cells
OWN, OTHERS = (1, 4, 12, 48), (1, 4, 24)  # half-lives in months


def at(history: History, period: int) -> dict[tuple[str, str, float], NDArray]:
    """By series, place and half-life. Nothing from this period or a later one is read."""
    lattice = history.lattice
    age_months = np.arange(period)[::-1] * lattice.period_days / MONTH_DAYS
    widths = [max(metres / lattice.cell_m, cells) for metres, cells in SCALES]
    flat = (lattice.area / lattice.area.sum()).astype(np.float32)

    def faded(counts: NDArray, half_life: float, weights: NDArray | float = 1.0) -> NDArray:
        reach = min(period, lattice.periods_in(10 * half_life) + 1)
        return (weights * 0.5 ** (age_months / half_life))[-reach:].astype(np.float32) @ counts[period - reach : period]

    def shares(amounts: NDArray, prior: NDArray) -> NDArray:
        """One event's worth of the prior keeps a series with next to no events from being sure of itself."""
        return (amounts + prior) / (amounts.sum() + 1)

    def tilted(base: NDArray, recent: NDArray, width: float) -> NDArray:
        """The base's fine pattern, scaled in each neighbourhood to the recent count there."""
        moved = base * lattice.smoothed(recent, width) / (lattice.smoothed(base, width) + 1e-12)
        return shares(moved, base)

    others = {**history.leading, **history.background}
    own = {half_life: faded(history.occasions, half_life) for half_life in OWN}
    theirs = {(name, half): faded(counts, half) for name, counts in others.items() for half in OTHERS}
    slow = [shares(amounts, flat) for amounts in (own[48], *(theirs[name, 24] for name in others))]
    busy = sum(slow[1:], slow[0]) / len(slow)
    usual = shares(own[48], busy)

    found: dict[tuple[str, str, float], NDArray] = {("", "here", half): shares(own[half], usual) for half in OWN}
    found["", "counts", 24] = shares(faded(history.counts, 24), usual)
    found["", "late", 0.25] = shares(faded(history.late, 0.25), usual)
    for half in (4, 48):
        found["", "spilt", half] = shares(faded(history.spilt, half), usual)
    for half in (1, 48):
        found["", "near", half] = shares(lattice.smoothed(own[half], 1), usual)
    for width in widths:
        for half in OWN:
            found["", f"busy within {width:g}", half] = tilted(busy, own[half], width)
        for half in OWN[:-1]:
            found["", f"usual within {width:g}", half] = tilted(usual, own[half], width)
    for (name, half), amounts in theirs.items():
        if half > 1:
            found[name, "here", half] = shares(amounts, usual)
        else:
            found[name, "near", half] = tilted(busy, amounts, widths[0])
    for name, counts in history.leading.items():
        found[name, "here", 0.5] = shares(faded(counts, 0.5), usual)
    like_now = (1 + np.cos(2 * np.pi * (lattice.middles[:period] - lattice.middles[period]) / YEAR_DAYS)) ** 3 / 8
    everything = [history.occasions, *others.values()]
    in_season, ever = (sum(faded(counts, 48, weights) for counts in everything) for weights in (like_now, 1.0))
    part = like_now.mean()
    found["", "season", 48] = shares(own[48] * (in_season + 5 * part) / (ever + 5) / max(part, 1e-6), usual)
    lately, long = (sum((theirs[name, half] for name in others), own[mine]) for half, mine in ((4, 4), (24, 12)))
    found["", "stirring", 4] = shares(
        own[48] * (shares(lately, usual) + flat / 5) / (shares(long, usual) + flat / 5), usual
    )
    found["", "flat", 0] = flat
    return found
