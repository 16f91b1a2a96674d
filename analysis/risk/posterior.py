"""A panel and a model, laid out for the compiled sampler."""

import numpy as np
from scipy.special import xlogy

from analysis.risk import graph, moves, root
from analysis.risk.model import TERMS, Floats, Model, Panel

_NOTHING = 1e-30  # expected of a cell that has no data


class Posterior:
    """Areas are held in the graph's order. `model` must already suit the panel."""

    def __init__(self, panel: Panel, model: Model, arranged: graph.Graph) -> None:
        self.model, self.pattern = model, arranged.pattern
        self.is_known = np.ascontiguousarray(panel.expected[:, arranged.order] > 0)
        self.observed = np.ascontiguousarray(np.where(self.is_known, panel.observed[:, arranged.order], 0), float)
        self.offset = np.log(np.ascontiguousarray(np.where(self.is_known, panel.expected[:, arranged.order], _NOTHING)))
        self.best = (xlogy(self.observed, self.observed) - self.observed).ravel()  # the greatest log likelihoods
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
        difference = free_u / ties if model.laplace and lanes else 0.0
        at_u, at_v, at_d, self.size = np.cumsum(
            [periods + len(used), lanes * areas, ("v" in model.terms) * areas, ("d" in model.terms) * periods * areas]
        ).tolist()
        priors = model.sd_prior if isinstance(model.sd_prior, tuple) else [model.sd_prior] * len(TERMS)
        sd_prior = np.array([prior.penalty for prior in priors], float)
        sd_prior[:, 0] += [free_u, areas, periods - 1, periods * areas]
        self.terms = np.array([TERMS.index(term) for term in model.random_terms], np.int64)
        self.design = root.Design(
            observed=self.observed,
            cosines=cosines,
            roughness=2 - 2 * np.cos(angles),
            covariates=np.ascontiguousarray(covariates),
            rotated=np.ascontiguousarray(cosines.T @ covariates),
            fixed_precision=np.r_[model.alpha_sd**-2 / periods, np.zeros(periods - 1), [model.beta_sd**-2] * len(used)],
            lanes=lanes,
            linked=float(linked),
            stiffness=1 / (1.8 * difference) if difference else 1.0,
            difference=difference,
            sd_prior=sd_prior,
            at_u=at_u,
            at_v=at_v,
            at_d=at_d,
        )
        level, x = np.log(self.observed.sum() / np.exp(self.offset).sum()), np.zeros(self.size)
        x[0] = level * np.sqrt(periods)
        self.centre = moves.Centre(x, self.offset + level, np.exp(self.offset + level))

    def new_frame(self) -> moves.Frame:
        areas, lanes, betas = self.observed.shape[1], self.design.lanes, len(self.design.covariates)
        of_u = [(len(self.pattern.rows), lanes), (areas, lanes), (1 + betas, areas, lanes)]
        factors = root.Root(*_zeros(self.size, areas, *of_u, (betas, self.design.at_u)))
        return moves.Frame(np.zeros(len(TERMS)), np.zeros(self.size), factors)

    def new_point(self) -> moves.Point:
        return moves.Point(*_zeros(self.size, self.size, self.observed.shape, self.observed.shape))


def _zeros(*shapes: int | tuple[int, ...]) -> list[Floats]:
    return [np.zeros(shape) for shape in shapes]
