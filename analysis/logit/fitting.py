"""The maximum-likelihood fit, by Newton's method, and its covariances."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analysis import design
from analysis.aoristic import Floats
from analysis.logit.events import Events

MOST_STEPS = 100
LEAST_INFORMATION = 1e-7  # in any direction, of variables with an SD of 1: a standard error of 3,000
VANISHED = 1e-5  # a probability
_AREAS_AT_ONCE = 1000


class NoEstimate(Exception):
    """The likelihood has no single, finite maximum.

    With a block alone, its probability is zero everywhere. With a variable too, that variable separates the areas
    where it is zero from the rest. With neither, the windows cannot tell some blocks apart.
    """

    def __init__(self, block: int | None = None, variable: int | None = None) -> None:
        super().__init__(block, variable)
        self.block, self.variable = block, variable


@dataclass(frozen=True)
class Fit:
    """Covariances are of the flattened coefficients; the base block's entries are zero."""

    coefficients: Floats  # by block and term, the intercept first
    base: int
    covariance: Floats
    clustered: Floats  # by area: the sandwich, with the small-sample factor of Stata and statsmodels
    jackknife: Floats  # from leaving out each area in turn, by one Newton step
    log_likelihood: float
    shares: Floats  # by area and block
    expected: Floats  # events by area and block, given their windows

    @property
    def by_area(self) -> Floats:
        return self.expected.sum(axis=1)

    @property
    def profile(self) -> Floats:
        return self.by_area @ self.shares / self.expected.sum()

    @property
    def spare_areas(self) -> int:
        return int(np.count_nonzero(self.by_area)) - self.coefficients.shape[1]

    def errors(self, covariance: Floats) -> Floats:
        return np.sqrt(np.diag(covariance).clip(0)).reshape(self.coefficients.shape)


class _Point(NamedTuple):
    coefficients: Floats  # without the first block's
    likelihood: float
    shares: Floats
    expected: Floats
    residuals: Floats  # an area's score is its residuals times its variables
    complete: Floats  # by area, the information about its logits had every block been known
    observed: Floats


def log_shares(x: Floats, coefficients: Floats) -> Floats:
    """By area and block. `x` has its column of ones."""
    logits = x @ coefficients.T
    logits -= logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def fit(events: Events, x: Floats, base: int = 0) -> Fit:
    """`x` holds each area's variables, none of them constant or collinear among the areas that have events."""
    if not events.reaching.all():
        raise NoEstimate(int(events.reaching.argmin()))
    # Newton's steps and the test for a flat likelihood are made on uncorrelated variables with an SD of 1.
    ones, present = design.with_ones(x), events.by_area > 0
    areas, terms, blocks = int(present.sum()), ones.shape[1], events.counts.shape[1]
    whiten = np.linalg.inv(np.linalg.qr(ones[present], mode="r")) * np.sqrt(areas)
    z = ones @ whiten
    point, information, has_converged = _climb(events, z)
    contrast = np.eye(blocks)[:, 1:] - np.eye(blocks)[base, 1:]
    coefficients = contrast @ point.coefficients @ whiten.T
    if not has_converged:
        raise _cause(point.shares[present], coefficients[:, 1:] * x[present].std(axis=0))

    inverse, back = np.linalg.inv(information), np.kron(contrast, whiten)
    spare = max(events.by_area.sum() - len(inverse), 1)
    factor = areas / max(areas - 1, 1) * (events.by_area.sum() - 1) / spare
    # Woodbury's identity turns "the information without this area" into a correction of its residuals.
    by_term = inverse.reshape(blocks - 1, terms, blocks - 1, terms)
    leverage = point.observed @ np.einsum("ak,jkml,al->ajm", z, by_term, z, optimize="greedy")
    corrected = (np.linalg.pinv(np.eye(blocks - 1) - leverage, 1e-9) @ point.residuals[:, :, None])[:, :, 0]

    def sandwich(residuals: Floats) -> Floats:
        return back @ inverse @ _summed(residuals[:, :, None] * residuals[:, None, :], z) @ inverse @ back.T

    covariances = back @ inverse @ back.T, factor * sandwich(point.residuals), sandwich(corrected)
    return Fit(coefficients, base, *covariances, point.likelihood, point.shares, point.expected)


def _climb(events: Events, z: Floats) -> tuple[_Point, Floats, bool]:
    point = _at(events, z, np.zeros((events.counts.shape[1] - 1, z.shape[1])))
    for _ in range(MOST_STEPS):
        score, information = (point.residuals.T @ z).ravel(), _summed(point.observed, z)
        least = np.linalg.eigvalsh(information)[0]
        # With windows the likelihood need not be concave. The complete information always is, and makes an EM step.
        curvature, damping = information, 1e-4
        while np.linalg.eigvalsh(curvature)[0] < LEAST_INFORMATION / 10:
            curvature = information + damping * (_summed(point.complete, z) + 1e-4 * np.eye(len(score)))
            damping *= 4
        step = np.linalg.solve(curvature, score)
        if np.abs(step).max() < 1e-8 or (least < LEAST_INFORMATION and score @ step < 1e-9):
            return point, information, least >= LEAST_INFORMATION
        step = step.reshape(point.coefficients.shape) / max(np.abs(step).max() / 2, 1)
        floor = point.likelihood - 1e-12 * (1 + abs(point.likelihood))
        while (ahead := _at(events, z, point.coefficients + step)).likelihood < floor:
            step /= 2
        point = ahead
    return point, information, False


def _at(events: Events, z: Floats, coefficients: Floats) -> _Point:
    logs = log_shares(z, np.pad(coefficients, ((1, 0), (0, 0))))
    likelihood, expected, withheld = events.given(logs)
    shares, totals = np.exp(logs), expected.sum(axis=1, keepdims=True)
    free = shares[:, 1:]
    complete = (totals * free)[:, :, None] * (np.eye(free.shape[1]) - free[:, None, :])
    residuals = expected[:, 1:] - totals * free
    return _Point(coefficients, likelihood, shares, expected, residuals, complete, complete - withheld[:, 1:, 1:])


def _summed(by_area: Floats, z: Floats) -> Floats:
    """The sum over areas of the Kronecker product of its matrix with z z'."""
    size, terms = by_area.shape[1], z.shape[1]
    total = np.zeros((size, size, terms, terms))
    for first in range(0, len(z), _AREAS_AT_ONCE):
        part = slice(first, first + _AREAS_AT_ONCE)
        total += np.tensordot(by_area[part], z[part, :, None] * z[part, None, :], (0, 0))
    return total.transpose(0, 2, 1, 3).reshape(size * terms, -1)


def _cause(shares: Floats, slopes: Floats) -> NoEstimate:
    """From where the climb gave up. The slopes are by block and variable, for a change of one SD."""
    if shares.max(axis=0).min() < VANISHED:
        return NoEstimate(int(shares.max(axis=0).argmin()))
    if shares.min() > VANISHED:
        return NoEstimate()
    block = int(shares.min(axis=0).argmin())
    return NoEstimate(block, int(np.abs(slopes[block] - np.median(slopes, axis=0)).argmax()))


def constant_only(events: Events) -> Fit:
    return fit(events.pooled(), np.zeros((1, 0)))
