"""Four Markov chains in step, with two moves that are both corrected by Metropolis.

1. The effects: Hamiltonian Monte Carlo in z that follows the Gaussian part exactly (Casas, Sanz-Serna and Shaw 2022).
2. The SDs, with z held, so that every effect is carried along to where the new SDs would put it.
"""

import math
from collections.abc import Callable

import numpy as np

from analysis.risk import kernels
from analysis.risk.model import Floats
from analysis.risk.posterior import CHAINS, Posterior

QUARTER_TURN = math.pi / 2  # takes a standard normal to an independent draw
MOST_STEPS = 40
ACCEPTANCE = 0.85
SEARCHING = (2, 2, 3, 4, 6, 8, 20)  # iterations in each window of warm-up, while the SDs move one at a time
SETTLING = (35, 70)  # and once they move together
_TAILS = 5  # degrees of freedom of the t that proposes SDs


class Chains:
    def __init__(self, posterior: Posterior, rng: np.random.Generator, dispersion: float) -> None:
        """The chains' SDs start from 0.3 / dispersion to 0.3 * dispersion."""
        self.posterior, self._rng = posterior, rng
        self.frame, self._tried_frame = posterior.new_frame(), posterior.new_frame()
        self.point, self._tried = posterior.new_point(), posterior.new_point()
        self._speed = np.zeros_like(self.point.z)
        self._terms = len(posterior.model.random_terms)
        self._step, self._sd_moves = 0.5, min(self._terms, 2)
        self._strides = np.full(self._terms, 0.4 + math.log(dispersion) / 3)
        self._middle, self._spread = np.zeros(self._terms), np.eye(self._terms)
        self._whiten = self._spread
        self.iterations = 0
        self._find_mode(np.full((CHAINS, self._terms), 0.3))
        starts = 0.3 * dispersion ** np.linspace(-1, 1, CHAINS)
        self.point.z[:] = rng.standard_normal(self.point.z.shape) / 2
        self._restart(rng.permuted(np.tile(starts[:, None], self._terms), axis=0))

    @property
    def steps(self) -> int:
        return min(max(math.ceil(QUARTER_TURN / self._step - 0.2), 2), MOST_STEPS)

    def advance(self) -> tuple[float, float]:
        """One iteration. Returns the chance of acceptance of each kind of move."""
        self.iterations += 1
        moved = sum(self._move_all_sds() for _ in range(self._sd_moves))
        return self._move_effects(self.steps), moved / max(self._sd_moves, 1)

    def warm_up(self, tick: Callable[[], None]) -> None:
        for length in SEARCHING:
            self.tune(length, tick, searching=True)
        for length in SETTLING:
            self.tune(length, tick)

    def tune(self, length: int, tick: Callable[[], None], searching: bool = False) -> None:
        """Run a window whose draws are thrown away, and fit the approximation and the proposals to it."""
        sums = [np.zeros(part.shape[1:]) for part in self.point[:4]]
        roots, sd_chances = [], []
        for index in range(length):
            gain = 1.5 if length < 10 else 3 / (index + 3) ** 0.75
            if searching:
                self.iterations += 1
                for term in range(self._terms):
                    self._strides[term] *= math.exp(gain * (self._move_one_sd(term) - 0.35))
                np.minimum(self._strides, 2, out=self._strides)
                chance = self._move_effects(min(self.steps, 8))
            else:
                chance, sd_chance = self.advance()
                sd_chances.append(sd_chance)
            self._step = min(self._step * math.exp(gain * (chance - ACCEPTANCE)), QUARTER_TURN / 2)
            for total, part in zip(sums, self.point, strict=False):
                total += part.sum(axis=0)
            roots.append(np.sqrt(self.frame.sds))
            tick()
        z, x, eta, mean = (total / (length * CHAINS) for total in sums)
        self.posterior.centre_on(x, eta, mean)
        self.point.z[:] -= z
        self._restart(self.frame.sds.copy())
        if self._terms and length >= 10:
            self._fit_proposal(np.concatenate(roots[length // 5 :]))
        if self._terms and sd_chances:
            self._sd_moves = round(min(1 / (float(np.mean(sd_chances)) + 0.05), 4))

    def _find_mode(self, sds: Floats) -> None:
        """Damped Newton steps. The four chains try four lengths of step."""
        lengths, best = np.array([1, 0.4, 0.1, 0.01]), -math.inf
        for _ in range(40):
            self.posterior.set_sds(self.frame, sds)
            self.point.z[:] = (lengths[:, None] - 1) * self.frame.shift
            self.posterior.evaluate(self.frame, self.point)
            heights = np.nan_to_num(self.point.log_density - self.frame.log_density, nan=-np.inf)
            top = heights.argmax()
            if heights[top] < best + 0.5:
                if best > -math.inf and heights[top] >= best - 0.5:
                    return
                lengths = lengths / 100
                continue
            best, lengths = heights[top], np.minimum(lengths * 10, [1, 0.4, 0.1, 0.01])
            self.posterior.centre_on(self.point.x[top], self.point.eta[top], self.point.mean[top])

    def _restart(self, sds: Floats) -> None:
        """Find the chains again in new coordinates. One that lands far beyond the others is drawn in."""
        for _ in range(30):
            self.posterior.set_sds(self.frame, sds)
            self.posterior.evaluate(self.frame, self.point)
            is_wild = ~(self.point.mean.sum(axis=(1, 2)) < 10 * self.posterior.observed.sum() + 100)
            if not is_wild.any():
                return
            self.point.z[is_wild] /= 2
            sds[is_wild] = np.sqrt(sds[is_wild] * np.median(sds, axis=0))

    def _fit_proposal(self, roots: Floats) -> None:
        """SDs are proposed by their square roots, whose posterior is bell-shaped even when it reaches zero."""
        self._middle = roots.mean(axis=0)
        covariance = np.atleast_2d(np.cov(roots.T))
        self._spread = np.linalg.cholesky(covariance + np.diag(0.05 * covariance.diagonal() + 1e-8))
        self._whiten = np.linalg.inv(self._spread)

    def _move_effects(self, steps: int) -> float:
        point, tried, speed = self.point, self._tried, self._speed
        step = min(QUARTER_TURN / steps, 1.25 * self._step)
        angles = step * self._rng.uniform(0.85, 1.15, CHAINS)
        self._rng.standard_normal(out=speed)
        before = point.log_density - np.vecdot(speed, speed) / 2
        tried.z[:] = point.z
        kernels.swing(tried.z, speed, point.z, np.zeros(CHAINS), angles / 2)
        for left in range(steps, 0, -1):
            force = self.posterior.force(self.frame, tried, step)
            kernels.swing(tried.z, speed, force, angles, angles if left > 1 else angles / 2)
        self.posterior.evaluate(self.frame, tried)
        chance, rejected = self._decide(tried.log_density - np.vecdot(speed, speed) / 2 - before)
        self._take_point(rejected)
        return chance

    def _move_one_sd(self, term: int) -> float:
        sds, change = self.frame.sds.copy(), self._strides[term] * self._rng.standard_normal(CHAINS)
        sds[:, term] *= np.exp(change)
        return self._try_sds(sds, change)

    def _move_all_sds(self) -> float:
        """Mostly a fresh draw from the fitted t; sometimes a short walk, which cannot stick in a tail."""
        now, noise = np.sqrt(self.frame.sds), self._rng.standard_normal((CHAINS, self._terms))
        if self._rng.random() < 0.15:
            roots, correction = now + 0.8 * noise @ self._spread.T, 0.0
        else:
            noise *= np.sqrt(_TAILS / self._rng.chisquare(_TAILS, (CHAINS, 1)))
            roots, was = self._middle + noise @ self._spread.T, (now - self._middle) @ self._whiten.T
            odds = (_TAILS + np.vecdot(noise, noise)) / (_TAILS + np.vecdot(was, was))
            correction = (_TAILS + self._terms) / 2 * np.log(odds)
        return self._try_sds(roots**2, correction + np.log(roots / now).sum(axis=1))  # NaN rejects a negative root

    def _try_sds(self, sds: Floats, correction: Floats) -> float:
        frame, tried = self._tried_frame, self._tried
        self.posterior.set_sds(frame, sds)
        tried.z[:] = self.point.z
        self.posterior.evaluate(frame, tried)
        chance, rejected = self._decide(tried.log_density - self.point.log_density + correction)
        if len(rejected) < CHAINS:
            _copy((*self.frame[:4], *self.frame.root), (*frame[:4], *frame.root), rejected)
            self.frame, self._tried_frame = frame, self.frame
            self._take_point(rejected)
        return chance

    def _decide(self, log_ratios: Floats) -> tuple[float, list[int]]:
        """The mean chance of acceptance, and the chains that stay where they were."""
        chances = [math.exp(min(ratio, 0)) if math.isfinite(ratio) else 0.0 for ratio in log_ratios.tolist()]
        return sum(chances) / CHAINS, [chain for chain in range(CHAINS) if self._rng.random() >= chances[chain]]

    def _take_point(self, rejected: list[int]) -> None:
        _copy(self.point, self._tried, rejected)
        self.point, self._tried = self._tried, self.point


def _copy(sources: tuple[Floats, ...], targets: tuple[Floats, ...], chains: list[int]) -> None:
    for chain in chains:
        for source, target in zip(sources, targets, strict=True):
            target[chain] = source[chain]
