"""One chain's moves, compiled. Both are corrected by Metropolis, so the posterior is exact.

Each Poisson term is approximated by a Gaussian around a centre. Then x = centre + G (z + shift), where the shift is one
Newton step to the approximation's mode, and the posterior of z is nearly a standard normal whatever the SDs are.

1. The SDs move with z held, which carries every effect along to where the new SDs would put it.
2. z moves by Hamiltonian Monte Carlo that follows the Gaussian part exactly (Casas, Sanz-Serna and Shaw 2022).
"""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from analysis.risk import root
from analysis.risk.graph import Pattern
from analysis.risk.model import Floats
from analysis.risk.root import Design, Root, add, compiled, dot

_TAILS = 5  # degrees of freedom of the t that proposes SDs
_WALKING = 0.15  # the share of proposals that are a short walk instead, which cannot stick in a tail


class Centre(NamedTuple):
    x: Floats
    eta: Floats
    mean: Floats  # also each cell's precision
    stretch: Floats = np.zeros((0, 0))  # adds to alpha + g, where G's assumption of even periods is far out


class Frame(NamedTuple):
    """The map from z to x."""

    sds: Floats  # zero for a term that is left out
    shift: Floats
    root: Root


class Point(NamedTuple):
    z: Floats
    x: Floats
    eta: Floats  # the log of `mean`
    mean: Floats  # of each cell's count


class Tuning(NamedTuple):
    terms: NDArray[np.int64]  # whose SDs move
    every: int  # iterations to a draw
    step: float
    steps: int
    sd_moves: int
    strides: Floats  # if there are any, each move is a walk of one log SD
    middle: Floats  # otherwise a t proposes the square roots of them all, which are bell-shaped even near zero
    spread: Floats
    whiten: Floats  # the inverse of `spread`


class Record(NamedTuple):
    """Where draws go: a row for each, and sums."""

    rows: Floats  # the four SDs, the log likelihood's gap from its best, and f
    log_risks: NDArray[np.float32]  # with no columns if they are not wanted
    offset: Floats
    best: Floats  # each cell's greatest log likelihood
    effects: Floats  # sums of z, x and x²
    cells: Floats  # sums of eta, the mean, the gap, its square and its exponential


@compiled
def _exp(value: float) -> float:
    """Good to 1e-12 within ±100. Unlike the library's, a loop over it runs several at a time."""
    x = max(value, -700.0) / 512
    y = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * (1 / 362880 + x / 3628800))))
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * y))))
    for _ in range(9):
        y *= y
    return y


@compiled
def _tie(difference: float, sd: float, stiffness: float, rounding: float) -> tuple[float, float]:
    """The penalty on two neighbours' difference, and its slope. With `rounding` it is Laplace's, whose slope is eased
    across the corner so that a trajectory can follow it; the penalty itself stays exact."""
    if rounding:
        return abs(difference) / sd, min(max(difference / (sd * rounding), -1.0), 1.0) / sd
    slope = difference * stiffness / (sd * sd)
    return slope * difference / 2, slope


@compiled
def _prior(design: Design, edges: NDArray, sds: Floats, rounding: float, x: Floats, slope: Floats) -> float:
    """Return the log prior of the effects, without its normalising powers of the SDs, and set its slope."""
    (periods, areas), sd_u, sd_g, penalty = design.observed.shape, sds[0], sds[2], 0.0
    for at in range(design.at_u):
        walk = design.roughness[at] / (sd_g * sd_g) if 0 < at < periods else 0.0
        slope[at] = -(design.fixed_precision[at] + walk) * x[at]
        penalty -= slope[at] * x[at] / 2
    slope[design.at_u :] = 0.0
    for t in range(design.lanes):
        u, of_u = x[design.at_u + t * areas :], slope[design.at_u + t * areas :]
        for edge in range(len(edges)):
            one, other = edges[edge, 0], edges[edge, 1]
            cost, force = _tie(u[one] - u[other], sd_u, design.stiffness, rounding)
            penalty += cost
            of_u[one] -= force
            of_u[other] += force
        after, of_after = u[areas:], of_u[areas:]
        for i in range(areas if design.linked and t + 1 < design.lanes else 0):
            cost, force = _tie(u[i] - after[i], sd_u, design.stiffness, rounding)
            penalty += cost
            of_u[i] -= force
            of_after[i] += force
    for start, end, sd in ((design.at_v, design.at_d, sds[1]), (design.at_d, len(x), sds[3])):
        if end > start:
            add(slope[start:end], -1 / (sd * sd), x[start:])
            penalty += dot(x[start:end], x[start:]) / (2 * sd * sd)
    return -penalty


@compiled
def _copy(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@compiled
def _exponentiate(observed: Floats, centre: Floats, eta: Floats, mean: Floats) -> float:
    """Add the centre to eta, set the means, and return the log likelihood."""
    total = 0.0
    for i in range(len(eta)):
        value = eta[i] + centre[i]
        eta[i], mean[i] = value, _exp(value)
        total += observed[i] * value - mean[i]
    return total


@compiled
def _stretch(design: Design, stretch: Floats, x: Floats, eta: Floats) -> None:
    """It is the same for all SDs, so its determinant cancels."""
    extra = np.zeros(len(stretch))
    for k in range(len(stretch)):
        extra[k] = dot(stretch[k], x)
    for t in range(len(stretch)):
        x[t] += extra[t]
        row, level = eta[t], dot(design.cosines[t], extra)
        for i in range(len(row)):
            row[i] += level


@compiled
def _stretch_back(design: Design, stretch: Floats, mean: Floats, slope: Floats) -> None:
    """The transpose of `_stretch`, given the prior's slope."""
    whole = np.zeros(len(stretch))
    _copy(whole, slope)
    for t in range(len(stretch)):
        add(whole, design.observed[t].sum() - mean[t].sum(), design.cosines[t])
    for k in range(len(stretch)):
        add(slope[: len(stretch)], whole[k], stretch[k])


@compiled
def _swing(z: Floats, speed: Floats, force: Floats, kick: float, angle: float) -> None:
    """Kick, then turn: a turn is the exact motion under a standard normal."""
    cos, sin = np.cos(angle), np.sin(angle)
    for i in range(len(z)):
        kicked = speed[i] + kick * force[i]
        z[i], speed[i] = cos * z[i] + sin * kicked, cos * kicked - sin * z[i]


@compiled
def _propose(tuning: Tuning, move: int, now: Floats, sds: Floats, rng: np.random.Generator) -> float:
    """Set `sds`, and return the log of the proposal's correction. It is NaN for a negative root, which rejects it."""
    _copy(sds, now)
    terms = tuning.terms
    if len(tuning.strides):
        change = tuning.strides[move] * rng.standard_normal()
        sds[terms[move]] *= np.exp(change)
        return change
    is_walk, noise, square = rng.random() < _WALKING, np.zeros(len(terms)), 0.0
    for _ in range(_TAILS):
        square += rng.standard_normal() ** 2 / _TAILS
    correction = distance = 0.0
    for row, term in enumerate(terms):
        noise[row] = rng.standard_normal() * (0.8 if is_walk else 1 / np.sqrt(square))
        was = np.sqrt(now[term])
        new = (was if is_walk else tuning.middle[row]) + dot(tuning.spread[row], noise)
        sds[term], correction, whitened = new * new, correction + np.log(new / was), 0.0
        for column in range(row + 1):
            whitened += tuning.whiten[row, column] * (np.sqrt(now[terms[column]]) - tuning.middle[column])
        distance += whitened * whitened
    odds = 1.0 if is_walk else (_TAILS + dot(noise, noise)) / (_TAILS + distance)
    return correction + (_TAILS + len(terms)) / 2 * np.log(odds)


@compiled
def _keep(design: Design, record: Record, row: int, sds: Floats, point: Point) -> None:
    observed, eta, mean, total = design.observed.ravel(), point.eta.ravel(), point.mean.ravel(), 0.0
    add(record.effects[0], 1.0, point.z)
    add(record.effects[1], 1.0, point.x)
    add(record.cells[0], 1.0, eta)
    add(record.cells[1], 1.0, mean)
    squares, x, risks, offset, best = record.effects[2], point.x, record.log_risks[row], record.offset, record.best
    for i in range(len(x)):
        squares[i] += x[i] * x[i]
    gaps, gap_squares, likelihoods = record.cells[2], record.cells[3], record.cells[4]
    for i in range(len(eta)):
        gap = observed[i] * eta[i] - mean[i] - best[i]
        total += gap
        gaps[i] += gap
        gap_squares[i] += gap * gap
        likelihoods[i] += _exp(gap)
    for i in range(len(risks)):
        risks[i] = eta[i] - offset[i]
    _copy(record.rows[row, :4], sds)
    record.rows[row, 4] = total
    _copy(record.rows[row, 5:], x)


def _compile(root_source: str) -> Callable[..., Floats]:
    """numba renews its cache when a function's own file or its closure changes, so `root` is put in the closure."""

    @numba.njit(cache=True, nogil=True, **root.OPTIONS)
    def advance(
        design: Design,
        pattern: Pattern,
        centre: Centre,
        tuning: Tuning,
        frames: tuple[Frame, Frame],
        points: tuple[Point, Point],
        record: Record,
        z: Floats,
        sds: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """Move `z` and `sds` on until the record's rows are full. With no rows, only set the second frame and point.

        Return the log density of the effects at the start, and each move's summed chance of acceptance, z's last.
        """
        _ = root_source
        (frame, other_frame), (point, tried) = frames, points
        speed, slope, moved, zero = np.zeros(len(z)), np.zeros(len(z)), np.zeros(len(z)), np.zeros(len(z))
        kinds, found = tuning.sd_moves + 1, np.zeros(tuning.sd_moves + 2)
        of_frame = of_point = 0.0  # the two parts of the log density
        for turn in range(-1, len(record.rows) * tuning.every * kinds):  # turn -1 finds the chain where it was left
            move = turn % kinds
            moves_z = turn >= 0 and move == tuning.sd_moves
            used, steps, angle, gain, frame_part = other_frame, 0, 1.0, 0.0, of_frame
            _copy(tried.z, point.z if turn >= 0 else z)
            if moves_z:
                used, steps, angle = frame, tuning.steps, tuning.step * (0.85 + 0.3 * rng.random())
                for i in range(len(z)):
                    speed[i] = rng.standard_normal()
                gain = dot(speed, speed) / 2
                _swing(tried.z, speed, zero, 0.0, angle / 2)
            else:
                _copy(used.sds, sds)
                if turn >= 0:
                    gain = _propose(tuning, move, frame.sds, used.sds, rng)
                frame_part = root.build(design, pattern, centre.mean, used.sds, used.root)
                _prior(design, pattern.edges, used.sds, 0.0, centre.x, used.shift)
                _stretch_back(design, centre.stretch, centre.mean, used.shift)
                root.pull(design, pattern, centre.mean, used.root, centre.mean, used.shift, zero)
                for term in tuning.terms:
                    sd, times = used.sds[term], design.sd_prior[term]
                    frame_part -= times[0] * np.log(sd) + times[1] * sd + times[2] / (sd * sd)

            point_part, rounding = 0.0, 1.5 * angle * design.difference  # about as far as a difference moves in a step
            for left in range(steps, -1, -1):
                _copy(moved, tried.z)
                add(moved, 1.0, used.shift)
                # The part of z that G ignores is given a standard normal density.
                point_part = -root.push(design, pattern, centre.mean, used.root, moved, tried.x, tried.eta) / 2
                _stretch(design, centre.stretch, tried.x, tried.eta)
                add(tried.x, 1.0, centre.x)
                point_part += _exponentiate(
                    design.observed.ravel(), centre.eta.ravel(), tried.eta.ravel(), tried.mean.ravel()
                )
                point_part += _prior(design, pattern.edges, used.sds, rounding, tried.x, slope)
                if left:
                    _stretch_back(design, centre.stretch, tried.mean, slope)
                    root.pull(design, pattern, centre.mean, used.root, tried.mean, slope, tried.z)
                    _swing(tried.z, speed, slope, angle, angle if left > 1 else angle / 2)

            gain += point_part + frame_part - of_point - of_frame - (dot(speed, speed) / 2 if moves_z else 0.0)
            if turn < 0:
                found[0], chance = point_part, 1.0
            else:
                chance = np.exp(min(gain, 0.0)) if abs(gain) < np.inf else 0.0
                found[1 + move] += chance
            if rng.random() < chance:
                point, tried, of_point, of_frame = tried, point, point_part, frame_part
                if not moves_z:
                    frame, other_frame = other_frame, frame
            if moves_z and (turn // kinds + 1) % tuning.every == 0:
                _keep(design, record, turn // kinds // tuning.every, frame.sds, point)
        _copy(z, point.z)
        _copy(sds, frame.sds)
        return found

    return advance


advance = _compile(inspect.getsource(root))
