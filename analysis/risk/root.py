"""A square root G of the covariance of all effects under a Gaussian stand-in for the counts.

The effects are one vector, x = (f, u, v, d). f holds the cosine coefficients of alpha + g, and then beta. If each area
had the same precision in every period, cosines in time would split the model into one sparse spatial problem for each
cosine: a *lane*. G makes that assumption. It draws f, then u given f, v given both, and each d given the rest with its
own cell's precision. `build` makes G, `push` applies it and `pull` applies its transpose.

G only steers the sampler: a poor one costs time, never accuracy.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from analysis.risk.graph import Pattern
from analysis.risk.model import Floats

# Sums may be reordered, but infinities must survive: they reject a wild proposal.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
# Only compiled code can call these, which shortens their compiling.
compiled = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)  # type: ignore[call-overload]


class Design(NamedTuple):
    observed: Floats
    cosines: Floats  # by period and lane; orthonormal
    roughness: Floats  # of each cosine: its squared steps, summed
    covariates: Floats  # by covariate, period and area
    rotated: Floats  # the same, by lane
    fixed_precision: Floats  # of f, apart from the random walk
    lanes: int  # of u: none, one, or as many as there are periods
    linked: float  # 1 if u is tied to itself in adjacent periods
    stiffness: float  # of the normal CAR that stands for the Laplace one
    difference: float  # under a Laplace CAR, neighbours' mean difference in units of its scale; otherwise 0
    sd_prior: Floats  # by term: minus the log prior's multiples of log SD, SD and 1 / SD², with the effects' normaliser
    at_u: int  # where each effect starts in x; one that is left out has no length
    at_v: int
    at_d: int


class Root(NamedTuple):
    scale: Floats  # the diagonal of G
    weight: Floats  # each area's precision in one period, once d is integrated out
    lower: Floats  # L of u's precision, by entry and lane
    level: Floats  # in each component, the unit vector in z that would move the sum of u
    crossed: Floats  # what u takes up of each lane's intercept, and of each covariate
    arrow: Floats  # the rows for beta in L of f's precision; no others have entries


@compiled
def _factor(pattern: Pattern, lower: Floats, diagonal: Floats) -> None:
    starts, rows, targets, step = pattern.starts, pattern.rows, pattern.targets, 0
    lanes = lower.shape[1]
    for column in range(len(diagonal)):
        end = starts[column + 1]
        for one in range(starts[column], end):
            row = rows[one]
            for k in range(lanes):
                entry = lower[one, k]
                lower[one, k] = entry / diagonal[column, k]
                diagonal[row, k] -= entry * lower[one, k]
            for other in range(one + 1, end):
                target, source = targets[np.uint64(step)], np.uint64(other)
                step += 1
                if lanes == 1:
                    lower[target, 0] -= lower[one, 0] * lower[source, 0]
                else:
                    for k in range(lanes):
                        lower[target, k] -= lower[one, k] * lower[source, k]


@compiled
def _forward(pattern: Pattern, lower: Floats, scale: Floats, values: Floats) -> None:
    """Multiply by scale * inverse(L), in place."""
    starts, rows, lanes = pattern.starts, pattern.rows, values.shape[1]
    for column in range(len(values)):
        if lanes == 1:
            value = values[column, 0]
            for entry in range(starts[column], starts[column + 1]):
                values[rows[entry], 0] -= lower[entry, 0] * value
        else:
            for entry in range(starts[column], starts[column + 1]):
                row = rows[entry]
                for k in range(lanes):
                    values[row, k] -= lower[entry, k] * values[column, k]
        for k in range(lanes):
            values[column, k] *= scale[column * lanes + k]


@compiled
def _backward(pattern: Pattern, lower: Floats, scale: Floats, values: Floats) -> None:
    """The transpose of `_forward`."""
    starts, rows, lanes = pattern.starts, pattern.rows, values.shape[1]
    for back in range(len(values)):
        column = np.uint32(len(values) - 1 - back)
        for k in range(lanes):
            values[column, k] *= scale[column * lanes + k]
        if lanes == 1:
            value = values[column, 0]
            for entry in range(starts[column], starts[column + 1]):
                value -= lower[entry, 0] * values[rows[entry], 0]
            values[column, 0] = value
        else:
            for entry in range(starts[column], starts[column + 1]):
                row = rows[entry]
                for k in range(lanes):
                    values[column, k] -= lower[entry, k] * values[row, k]


@compiled
def _along(pattern: Pattern, level: Floats, values: Floats) -> Floats:
    """The inner product of the two in each component and lane."""
    component = pattern.component
    sums = np.zeros((component.max() + 1, values.shape[1]))
    for i in range(len(values)):
        for k in range(values.shape[1]):
            sums[component[i], k] += level[i, k] * values[i, k]
    return sums


@compiled
def _constrain(pattern: Pattern, level: Floats, values: Floats) -> float:
    """Remove the part that would move u's sums from zero, and return its squared length."""
    component, sums = pattern.component, _along(pattern, level, values)
    for i in range(len(values)):
        for k in range(values.shape[1]):
            values[i, k] -= sums[component[i], k] * level[i, k]
    return dot(sums.ravel(), sums.ravel())


@compiled
def dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for i in range(len(one)):
        total += one[i] * other[i]
    return total


@compiled
def add(total: Floats, times: float, values: Floats) -> None:
    for i in range(len(total)):
        total[i] += times * values[i]


@compiled
def _log_product(values: Floats) -> float:
    total, product = 0.0, 1.0
    for value in values:
        product *= value
        if not 1e-200 < product < 1e200:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)


@compiled
def build(design: Design, pattern: Pattern, precision: Floats, sds: Floats, root: Root) -> float:
    """Make G for these SDs, given each cell's precision, and return the log of its determinant."""
    (periods, areas), lanes, betas = precision.shape, design.lanes, len(design.covariates)
    sd_u, sd_v, sd_g, sd_d = sds[0], sds[1], sds[2], sds[3]
    scale, weight, crossed = root.scale, root.weight, root.crossed
    scale_u, scale_v, scale_d = scale[design.at_u :], scale[design.at_v :], scale[design.at_d :]
    weight[:] = 0.0
    log_level = 0.0
    for t in range(periods):
        if len(scale_d):
            row = scale_d[t * areas :]
            for i in range(areas):
                kept = 1 / (1 + sd_d * sd_d * precision[t, i])
                row[i] = sd_d * np.sqrt(kept)
                weight[i] += precision[t, i] * kept / periods
        else:
            add(weight, 1 / periods, precision[t])
    weights = np.empty((2, areas))  # in the first lane, which v shares, and in the others
    for i in range(areas):
        kept = 1 / (1 + periods * sd_v * sd_v * weight[i])
        weights[0, i], weights[1, i] = weight[i] * kept, weight[i]
        if design.at_d > design.at_v:
            scale_v[i] = sd_v * np.sqrt(kept)

    if lanes:
        lower, level, tie = root.lower, root.level, design.stiffness / (sd_u * sd_u)
        diagonal, repeats = np.empty((areas, lanes)), periods / lanes
        for i in range(areas):
            for k in range(lanes):
                own = tie * (design.linked * design.roughness[k] + 1e-10)  # a lone area may have no data either
                diagonal[i, k], level[i, k] = own + repeats * weights[min(k, 1), i], 1.0
        lower[:] = 0.0
        for edge, entry in enumerate(pattern.edge_entries):
            for k in range(lanes):
                lower[entry, k] = -tie
                diagonal[pattern.edges[edge, 0], k] += tie
                diagonal[pattern.edges[edge, 1], k] += tie
        _factor(pattern, lower, diagonal)
        for i, value in enumerate(diagonal.ravel()):
            scale_u[i] = 1 / np.sqrt(value)
        _forward(pattern, lower, scale_u, level)
        variances = _along(pattern, level, level)
        log_level = _log_product(variances.ravel()) / 2  # the SD that u's sums would have had
        for i in range(areas):
            for k in range(lanes):
                level[i, k] /= np.sqrt(variances[pattern.component[i], k])
        for j in range(1 + betas):
            for i in range(areas):
                for k in range(lanes):
                    column = design.rotated[j - 1, k, i] if j else 1.0
                    crossed[j, i, k] = np.sqrt(repeats) * weights[min(k, 1), i] * column
            _forward(pattern, lower, scale_u, crossed[j])
            _constrain(pattern, level, crossed[j])

    # The precision of f is a Schur complement. Only beta ties the lanes together, so it is factored as it is made.
    arrow, weighted = root.arrow, np.empty(areas)
    arrow[:] = 0.0
    for k in range(periods):
        own = weights[min(k, 1)]
        pivot = own.sum() + design.fixed_precision[k] + (design.roughness[k] / (sd_g * sd_g) if k else 0.0)
        for j in range(betas):
            arrow[j, k] = dot(own, design.rotated[j, k])
            for i in range(areas):
                weighted[i] = own[i] * design.rotated[j, k, i]
            for other in range(j + 1):
                arrow[j, periods + other] += dot(weighted, design.rotated[other, k])
        for i in range(areas if k < lanes else 0):
            pivot -= crossed[0, i, k] * crossed[0, i, k]
            for j in range(betas):
                arrow[j, k] -= crossed[0, i, k] * crossed[1 + j, i, k]
        scale[k] = 1 / np.sqrt(pivot)
        for j in range(betas):
            arrow[j, k] *= scale[k]
    for j in range(betas):
        for other in range(j + 1):
            at = periods + other
            entry = arrow[j, at] - dot(crossed[1 + j].ravel(), crossed[1 + other].ravel())
            entry -= dot(arrow[j, :at], arrow[other, :at])
            if other < j:
                arrow[j, at] = entry * scale[at]
            else:
                scale[at] = 1 / np.sqrt(entry + design.fixed_precision[at])
    return _log_product(scale) - log_level


@compiled
def push(design: Design, pattern: Pattern, precision: Floats, root: Root, z: Floats, x: Floats, eta: Floats) -> float:
    """Set x = G z, and eta to its sum in each cell. Return the squared length of the part of z that G ignores."""
    (periods, areas), lanes, betas = precision.shape, design.lanes, len(design.covariates)
    scale, arrow = root.scale, root.arrow
    for at in range(design.at_u - 1, -1, -1):
        value = z[at]
        for j in range(max(at - periods + 1, 0), betas):
            value -= arrow[j, at] * x[periods + j]
        x[at] = value * scale[at]

    idle, u = 0.0, x[design.at_u : design.at_v]
    if lanes:
        values, crossed = np.empty((areas, lanes)), root.crossed
        for i in range(areas):
            for k in range(lanes):
                values[i, k] = z[design.at_u + i * lanes + k] - crossed[0, i, k] * x[k]
        for j in range(betas):
            add(values.ravel(), -x[periods + j], crossed[1 + j].ravel())
        idle = _constrain(pattern, root.level, values)
        _backward(pattern, root.lower, scale[design.at_u :], values)
        u[:] = 0.0
        add(u, 1.0, (np.dot(design.cosines, values.T) if lanes > 1 else values).ravel())

    total = np.zeros(areas)
    for t in range(periods):
        row = eta[t]
        row[:] = dot(design.cosines[t], x)
        if lanes:
            add(row, 1.0, u[t % lanes * areas :])
        for j in range(betas):
            add(row, x[periods + j], design.covariates[j, t])
        add(total, 1.0, row)

    v, z_v, scale_v, weight = (
        x[design.at_v : design.at_d],
        z[design.at_v :],
        scale[design.at_v :],
        root.weight,
    )
    for i in range(len(v)):
        v[i] = scale_v[i] * (z_v[i] - scale_v[i] * weight[i] * total[i])
    for t in range(periods):
        row, at = eta[t], design.at_d + t * areas
        if len(v):
            add(row, 1.0, v)
        d, z_d, scale_d, own = x[at : at + areas], z[at:], scale[at:], precision[t]
        for i in range(len(d)):
            value = scale_d[i] * (z_d[i] - scale_d[i] * own[i] * row[i])
            d[i] = value
            row[i] += value
    return idle


@compiled
def pull(
    design: Design, pattern: Pattern, precision: Floats, root: Root, means: Floats, slope: Floats, z: Floats
) -> None:
    """Turn the prior's slopes in x into those of the posterior in z, less a standard normal's: G' slope + z."""
    (periods, areas), lanes, betas = precision.shape, design.lanes, len(design.covariates)
    left = np.empty((periods, areas))  # the slope in each cell's sum of the effects not yet dealt with
    scale, arrow = root.scale, root.arrow
    total = np.zeros(areas)
    for t in range(periods):
        row, at, observed, mean = left[t], design.at_d + t * areas, design.observed[t], means[t]
        for i in range(areas):
            row[i] = observed[i] - mean[i]
        d, z_d, scale_d, own = slope[at : at + areas], z[at:], scale[at:], precision[t]
        for i in range(len(d)):
            value = scale_d[i] * (d[i] + row[i])
            d[i] = value + z_d[i]
            row[i] -= scale_d[i] * own[i] * value
        add(total, 1.0, row)

    v, z_v, scale_v = slope[design.at_v : design.at_d], z[design.at_v :], scale[design.at_v :]
    u, weight = slope[design.at_u : design.at_v], root.weight
    for i in range(len(v)):
        value = scale_v[i] * (v[i] + total[i])
        v[i], total[i] = value + z_v[i], scale_v[i] * weight[i] * value
    for t in range(periods):
        row = left[t]
        if len(v):
            add(row, -1.0, total)
        if lanes:
            add(u[t % lanes * areas :][:areas], 1.0, row)
        add(slope[:periods], row.sum(), design.cosines[t])
        for j in range(betas):
            slope[periods + j] += dot(row, design.covariates[j, t])

    if lanes:
        crossed = root.crossed
        values = np.dot(u.reshape(lanes, areas).T, design.cosines) if lanes > 1 else u.copy().reshape(areas, 1)
        _forward(pattern, root.lower, scale[design.at_u :], values)
        for i in range(areas):
            for k in range(lanes):
                slope[k] -= crossed[0, i, k] * values[i, k]
        for j in range(betas):
            slope[periods + j] -= dot(values.ravel(), crossed[1 + j].ravel())
        add(values.ravel(), 1.0, z[design.at_u :])
        _constrain(pattern, root.level, values)
        u[:] = 0.0
        add(u, 1.0, values.ravel())

    for at in range(design.at_u):
        if at >= periods:
            slope[at] -= dot(arrow[at - periods, :at], slope)
        slope[at] *= scale[at]
    add(slope[: design.at_u], 1.0, z)
