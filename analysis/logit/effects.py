"""What a fit says about one variable. None of it depends on which block is the base."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from analysis import design
from analysis.aoristic import Floats
from analysis.logit.fitting import Fit, log_shares


@dataclass(frozen=True)
class Effect:
    """Each array is by block, and averaged over the events with their other variables as they are."""

    low: float  # the two values of the variable that are compared
    high: float
    at_low: Floats
    at_high: Floats
    margin: Floats  # half the width of the difference's 95% interval
    per_unit: Floats  # the average marginal effect
    deciding_areas: float  # how many areas' worth of evidence there is
    p_independent: float  # that the variable matters in no block, taking events as independent
    p_by_area: float  # the same, allowing for what the events of an area share

    @property
    def difference(self) -> Floats:
        return self.at_high - self.at_low

    @property
    def p(self) -> float:
        """The more cautious of the two."""
        return max(self.p_independent, self.p_by_area)


def effect(fit: Fit, x: Floats, variable: int) -> Effect:
    """From the variable's 10th percentile among areas to its 90th, or over its whole range if those are equal."""
    ones, term, weight = design.with_ones(x), variable + 1, fit.by_area / fit.by_area.sum()
    values = x[weight > 0, variable]
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    low, high = (low, high) if low < high else (values.min(), values.max())

    def held_at(value: float) -> tuple[Floats, Floats]:
        """The mean probabilities, and their derivatives by the coefficients."""
        held = np.where(np.arange(ones.shape[1]) == term, value, ones)
        shares = np.exp(log_shares(held, fit.coefficients))
        slopes = (weight[:, None] * shares)[:, :, None] * (np.eye(shares.shape[1]) - shares[:, None, :])
        return weight @ shares, np.tensordot(slopes, held, (0, 0)).reshape(shares.shape[1], -1)

    (at_low, slopes_low), (at_high, slopes_high) = held_at(low), held_at(high)
    slopes = slopes_high - slopes_low
    freedom = _deciding_areas(fit, ones, term)
    plain, by_area = (np.sqrt(((slopes @ one) * slopes).sum(axis=1).clip(0)) for one in (fit.covariance, fit.jackknife))
    margin = np.maximum(special.ndtri(0.975) * plain, special.stdtrit(freedom, 0.975) * by_area)
    own = fit.coefficients[:, term]
    per_unit = weight @ (fit.shares * (own - (fit.shares @ own)[:, None]))
    return Effect(
        float(low), float(high), at_low, at_high, margin, per_unit, freedom, *_joint_tests(fit, term, freedom)
    )


def _deciding_areas(fit: Fit, ones: Floats, term: int) -> float:
    """The degrees of freedom between areas (Satterthwaite's): few, if a few areas hold all the bars."""
    weighed = ones / np.abs(ones).max(axis=0) * np.sqrt(fit.by_area)[:, None]
    others = np.delete(weighed, term, axis=1)
    own = (weighed[:, term] - others @ np.linalg.lstsq(others, weighed[:, term])[0]) ** 2
    return max(min(own.sum() ** 2 / (own**2).sum(), fit.spare_areas), 1)


def _joint_tests(fit: Fit, term: int, freedom: float) -> tuple[float, float]:
    """Wald's test, and the same with Rao and Scott's second-order correction by the jackknife.

    Putting the jackknife's covariance into Wald's statistic instead finds links that are not there, wherever fewer
    areas decide than there are blocks.
    """
    blocks, terms = fit.coefficients.shape
    tested = np.delete(np.arange(blocks), fit.base) * terms + term
    own, inverse = fit.coefficients.ravel()[tested], np.linalg.inv(fit.covariance[np.ix_(tested, tested)])
    wald, inflation = own @ inverse @ own, inverse @ fit.jackknife[np.ix_(tested, tested)]
    independent = float(special.chdtrc(len(own), wald))
    if np.trace(inflation) < 1e-9:  # the areas agree exactly
        return independent, independent
    directions = np.trace(inflation) ** 2 / np.trace(inflation @ inflation)
    return independent, float(special.fdtrc(directions, directions * freedom, wald / np.trace(inflation)))


def share_right(expected: Floats, shares: Floats) -> float:
    """How many of these events, by area and block, lie in their area's likeliest block."""
    return float(np.take_along_axis(expected, shares.argmax(axis=1)[:, None], 1).sum() / expected.sum())
