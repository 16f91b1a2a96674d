"""Four Markov chains, and the warm-up that tunes them. Nothing is tuned while draws are kept."""

import math
from collections.abc import Callable

import numpy as np

from analysis.risk import moves
from analysis.risk.model import TERMS, Floats
from analysis.risk.posterior import Posterior
from analysis.risk.tally import CHAINS, Tally

QUARTER_TURN = math.pi / 2  # takes a standard normal to an independent draw
MOST_STEPS = 40
ACCEPTANCE = 0.85
SEARCHING = (2, 2, 3, 4, 6, 8, 20)  # iterations in each window of warm-up, while the SDs move one at a time
SETTLING = (40, 80)  # and once they move together
_BATCH = 1_000_000  # cells times steps between two reports of progress


class Chains:
    def __init__(self, posterior: Posterior, seed: int, dispersion: float, report: Callable[[int], None]) -> None:
        """The chains' SDs start from 0.3 / dispersion to 0.3 * dispersion. `report` is told the iterations so far."""
        self._posterior, self._report, self._rng = posterior, report, np.random.Generator(np.random.SFC64(seed))
        self._frames = (posterior.new_frame(), posterior.new_frame())
        self._points = (posterior.new_point(), posterior.new_point())
        self._nowhere = Tally(posterior, room=0).record(0, 0)
        count = len(posterior.terms)
        strides = np.full(count, 0.4 + math.log(dispersion) / 3)
        self.tuning = moves.Tuning(posterior.terms, 1, 0.5, 3, count, strides, np.zeros(count), *[np.eye(count)] * 2)
        self._step, self.iterations = 0.5, 0
        self._sds = np.zeros((CHAINS, len(TERMS)))
        self._sds[:, posterior.terms] = 0.3
        self._find_mode()
        spaced = np.tile(dispersion ** np.linspace(-1, 1, CHAINS)[:, None], len(TERMS))
        self._sds *= self._rng.permuted(spaced, axis=0)
        self._z = self._rng.standard_normal((CHAINS, posterior.size)) / 2
        self._draw_in()

    def warm_up(self) -> None:
        for length in SEARCHING:
            self.tune(length)
        self.tuning = self.tuning._replace(strides=np.zeros(0), sd_moves=min(self.tuning.sd_moves, 2))
        for length in SETTLING:
            self.tune(length)

    def draw(self, tally: Tally, iterations: int) -> Floats:
        """Return each move's mean chance of acceptance, with z's last."""
        batch = _BATCH // (self._posterior.observed.size * self.tuning.steps)
        chances, start = np.zeros(self.tuning.sd_moves + 1), self.iterations
        while (left := start + iterations - self.iterations) > 0:
            rows = tally.reserve(min(left, batch))
            self.tuning = self.tuning._replace(every=tally.every)
            for chain in range(CHAINS):
                chances += self._advance(self._z[chain], self._sds[chain], tally.record(chain, rows))[1:]
            self.iterations += rows * tally.every
            self._report(self.iterations)
        return chances / (CHAINS * (self.iterations - start))

    def tune(self, length: int) -> None:
        """Run a window whose draws are thrown away, and fit the approximation and the proposals to it."""
        tally, strides, sd_chances = Tally(self._posterior, room=length), self.tuning.strides, []
        batch = max(length // 10, 1) if length < 40 else length // 5
        for index in range(length // batch):
            self._set_steps(8 if len(strides) else MOST_STEPS)
            chances, gain = self.draw(tally, batch), 1.5 if length < 10 else 2.5 / (index + 1) ** 0.5
            self._step = min(self._step * math.exp(gain * (chances[-1] - ACCEPTANCE)), QUARTER_TURN / 2)
            if len(strides):
                np.minimum(strides * np.exp(min(gain, 1.5) * (chances[:-1] - 0.35)), 2, out=strides)
            else:
                sd_chances += chances[:-1].tolist()
        self._set_steps(MOST_STEPS)
        z, self._posterior.centre = tally.middle()
        self._allow_for_uneven_periods(np.median(self._sds, axis=0))
        self._z -= z
        self._draw_in()
        if self.tuning.sd_moves and length >= 10:
            self._fit_proposal(np.sqrt(tally.sds[length // 5 :]).reshape(-1, len(self.tuning.terms)))
        if sd_chances:
            self.tuning = self.tuning._replace(sd_moves=round(min(1.3 / (float(np.mean(sd_chances)) + 0.05), 5)))

    def _advance(self, z: Floats, sds: Floats, record: moves.Record) -> Floats:
        given = (self._posterior.design, self._posterior.pattern, self._posterior.centre, self.tuning)
        return moves.advance(*given, self._frames, self._points, record, z, sds, self._rng)

    def _look(self, z: Floats, sds: Floats) -> tuple[float, moves.Point]:
        """The log density of the effects there, and the point, which holds until the next move."""
        height = self._advance(z, sds, self._nowhere)[0]
        return height if math.isfinite(height) else -math.inf, self._points[1]

    def _set_steps(self, most: int) -> None:
        steps = min(max(math.ceil(QUARTER_TURN / self._step - 0.2), 2), most)
        self.tuning = self.tuning._replace(steps=steps, step=min(QUARTER_TURN / steps, 1.25 * self._step))

    def _find_mode(self) -> None:
        """Newton steps, each cut short until it climbs."""
        zero, sds = np.zeros(self._posterior.size), self._sds[0]
        for _ in range(40):
            self._look(zero, sds)
            shift = self._frames[1].shift.copy()
            before, _ = self._look(-shift, sds)
            for length in 0.4 ** np.arange(25):
                height, point = self._look((length - 1) * shift, sds)
                if height > before:
                    self._posterior.centre = moves.Centre(point.x.copy(), point.eta.copy(), point.mean.copy())
                    break
            self._report(0)
            if not height > before + 0.5:
                return

    def _allow_for_uneven_periods(self, sds: Floats) -> None:
        """G takes every period to be as informative as the average one. Where one is not, give g its true spread."""
        centre, design = self._posterior.centre, self._posterior.design
        shares = (centre.mean / (1 + sds[3] ** 2 * centre.mean)).sum(axis=1)
        shares, periods, waves = shares / shares.mean(), len(shares), design.cosines[:, 1:]
        if shares.min() > 0.5 and shares.max() < 2:
            return
        self._look(np.zeros(self._posterior.size), sds)
        scale = self._frames[1].root.scale[1:periods]
        from_data = np.sqrt(np.clip(1 - design.roughness[1:] * (scale / sds[2]) ** 2, 0, 1))
        unevenness = waves.T @ (np.diag(shares - 1) - np.outer(shares, shares) / periods) @ waves
        values, vectors = np.linalg.eigh(np.eye(periods - 1) + np.outer(from_data, from_data) * unevenness)
        change = np.eye(periods)
        change[1:, 1:] = scale[:, None] * (vectors / np.sqrt(values.clip(1e-12))) @ vectors.T / scale
        change[0, 1:] = -shares @ waves @ change[1:, 1:] / periods**0.5  # keeps the level that the data see
        self._posterior.centre = centre._replace(stretch=change - np.eye(periods))

    def _draw_in(self) -> None:
        """In new coordinates a chain may land far beyond all the data. It is drawn towards the others."""
        limit, middle = 10 * self._posterior.observed.sum() + 100, np.median(self._sds, axis=0)
        for z, sds in zip(self._z, self._sds, strict=True):
            for _ in range(30):
                height, point = self._look(z, sds)
                if height > -math.inf and point.mean.sum() < limit:
                    break
                z /= 2
                sds[:] = np.sqrt(sds * middle)

    def _fit_proposal(self, roots: Floats) -> None:
        covariance = np.atleast_2d(np.cov(roots.T))
        spread = np.linalg.cholesky(covariance + np.diag(0.05 * covariance.diagonal() + 1e-8)).astype(float)
        self.tuning = self.tuning._replace(middle=roots.mean(axis=0), spread=spread, whiten=np.linalg.inv(spread))
