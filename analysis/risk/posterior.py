"""The exact posterior, seen in coordinates z in which it is nearly a standard normal whatever the SDs are.

Each Poisson term is approximated by a Gaussian around a `centre`. Then x = centre + G (z + shift), where the shift is
one Newton step to the approximation's mode. Densities here include the Jacobian of that map, so they are exact.
"""

from typing import NamedTuple

import numpy as np

from analysis.risk import graph, kernels
from analysis.risk.model import TERMS, Floats, Model, Panel

CHAINS = 4
_NOTHING = 1e-30  # expected of a cell that has no data


class Frame(NamedTuple):
    """The map from z to x for each chain's SDs."""

    sds: Floats  # of the model's random terms
    all_sds: Floats  # of all four, with zero for those left out
    shift: Floats
    log_density: Floats  # the part that does not depend on z
    root: kernels.Root


class Point(NamedTuple):
    z: Floats
    x: Floats
    eta: Floats  # the log of `mean`
    mean: Floats  # of each cell's count
    log_density: Floats


class Posterior:
    """Areas are held in the graph's order. `model` must already suit the panel."""

    def __init__(self, panel: Panel, model: Model, arranged: graph.Graph) -> None:
        self.model, self.pattern = model, arranged.pattern
        self.is_known = np.ascontiguousarray(panel.expected[:, arranged.order] > 0)
        self.observed = np.ascontiguousarray(np.where(self.is_known, panel.observed[:, arranged.order], 0), float)
        self.offset = np.log(np.ascontiguousarray(np.where(self.is_known, panel.expected[:, arranged.order], _NOTHING)))
        periods, areas = self.observed.shape
        used = panel.covariates if "x" in model.terms else ()
        covariates = np.array([one[:, arranged.order] for one in used], float).reshape(len(used), periods, areas)
        angles = np.pi * np.arange(periods) / periods
        cosines = np.cos(np.outer(np.arange(periods) + 0.5, angles))
        cosines /= np.linalg.norm(cosines, axis=0)
        lanes = ("u" in model.terms) * (1 if model.form == "constant" else periods)
        linked = model.form == "linked" and lanes > 1
        free_u = lanes * (areas - arranged.components)
        ties = lanes * len(self.pattern.edges) + linked * (periods - 1) * areas
        # Under the Laplace CAR the mean difference is SD * free / ties, and its mean square about 1.8 times its square.
        self.mean_difference = free_u / ties if model.laplace and lanes else 0.0
        at_u, at_v, at_d, self.size = np.cumsum(
            [periods + len(used), lanes * areas, ("v" in model.terms) * areas, ("d" in model.terms) * periods * areas]
        ).tolist()
        self.design = kernels.Design(
            observed=self.observed,
            cosines=cosines,
            roughness=2 - 2 * np.cos(angles),
            covariates=np.ascontiguousarray(covariates),
            rotated=np.ascontiguousarray(cosines.T @ covariates),
            fixed_precision=np.r_[model.alpha_sd**-2 / periods, np.zeros(periods - 1), [model.beta_sd**-2] * len(used)],
            lanes=lanes,
            linked=float(linked),
            stiffness=1 / (1.8 * self.mean_difference) if self.mean_difference else 1.0,
            at_u=at_u,
            at_v=at_v,
            at_d=at_d,
        )
        self._columns = np.array([TERMS.index(term) for term in model.random_terms], int)
        self._freedom = np.array([free_u, areas, periods - 1, periods * areas], float)[self._columns]
        self._zero, self._moved, self._slopes = np.zeros((3, CHAINS, self.size))
        self._idle, self._prior = np.zeros((2, CHAINS))
        level, x = np.log(self.observed.sum() / np.exp(self.offset).sum()), np.zeros(self.size)
        x[0] = level * np.sqrt(periods)
        self.centre_on(x, self.offset + level, np.exp(self.offset + level))

    def centre_on(self, x: Floats, eta: Floats, mean: Floats) -> None:
        """A count's mean is also its precision. Frames made before this no longer hold."""
        self._centre, self._centre_eta = np.tile(x, (CHAINS, 1)), eta.copy()
        self._centre_mean = np.tile(mean, (CHAINS, 1, 1))
        self._given = (self.design, self.pattern, self._centre_mean[0])

    def new_frame(self) -> Frame:
        areas, lanes, betas = self.observed.shape[1], self.design.lanes, len(self.design.covariates)
        of_u = [(len(self.pattern.rows), lanes), (areas, lanes), (1 + betas, areas, lanes)]
        root = kernels.Root(*_zeros((self.size,), (areas,), *of_u, (betas, self.design.at_u), ()))
        sds, all_sds, shift, log_density = _zeros(self._columns.shape, (len(TERMS),), (self.size,), ())
        return Frame(sds, all_sds, shift, log_density, root)

    def new_point(self) -> Point:
        return Point(*_zeros((self.size,), (self.size,), self.observed.shape, self.observed.shape, ()))

    def set_sds(self, frame: Frame, sds: Floats) -> None:
        frame.sds[:] = frame.all_sds[:, self._columns] = sds
        kernels.build(*self._given, frame.all_sds, frame.root)
        kernels.prior(self.design, self.pattern, frame.all_sds, 0.0, self._centre, frame.shift, self._prior)
        kernels.pull(*self._given, frame.root, self._centre_mean, frame.shift, self._zero)
        jacobian = np.log(frame.root.scale, out=self._moved).sum(axis=1) - frame.root.log_level
        frame.log_density[:] = (
            jacobian + self.model.sd_prior(sds, self.model.random_terms) - np.log(sds) @ self._freedom
        )

    def evaluate(self, frame: Frame, point: Point) -> None:
        """Fill in the point from its z. The part of z that G ignores is given a standard normal density."""
        self._locate(frame, point, 1.0)
        likelihood = point.eta.reshape(CHAINS, -1) @ self.observed.ravel() - point.mean.sum(axis=(1, 2))
        point.log_density[:] = likelihood + self._prior - self._idle / 2 + frame.log_density

    def force(self, frame: Frame, point: Point, step: float) -> Floats:
        """The slope of the log density in z, less a standard normal's. It holds until the next call."""
        self._locate(frame, point, step)
        kernels.pull(*self._given, frame.root, point.mean, self._slopes, point.z)
        return self._slopes

    def _locate(self, frame: Frame, point: Point, step: float) -> None:
        z, x, eta, mean, _ = point
        kernels.push(*self._given, frame.root, np.add(z, frame.shift, out=self._moved), x, eta, self._idle)
        x += self._centre
        eta += self._centre_eta
        np.exp(eta, out=mean)
        rounding = 1.5 * step * self.mean_difference  # about as far as a difference moves in one step
        kernels.prior(self.design, self.pattern, frame.all_sds, rounding, x, self._slopes, self._prior)


def _zeros(*shapes: tuple[int, ...]) -> list[Floats]:
    return [np.zeros((CHAINS, *shape)) for shape in shapes]
