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
    p_independent: float  # that the variable matters in no block, taking events as independent
    p_by_area: float | None  # the same by the jackknife over areas; none if they are too few

    @property
    def difference(self) -> Floats:
        return self.at_high - self.at_low

    @property
    def p(self) -> float | None:
        """The more cautious of the two."""
        return None if self.p_by_area is None else max(self.p_independent, self.p_by_area)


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
    variance = np.max([((slopes @ one) * slopes).sum(axis=1) for one in (fit.covariance, fit.jackknife)], axis=0)
    margin = special.stdtrit(max(fit.spare_areas, 1), 0.975) * np.sqrt(variance)
    own = fit.coefficients[:, term]
    per_unit = weight @ (fit.shares * (own - (fit.shares @ own)[:, None]))
    return Effect(float(low), float(high), at_low, at_high, margin, per_unit, *_joint_tests(fit, term))


def _joint_tests(fit: Fit, term: int) -> tuple[float, float | None]:
    """Wald's. A covariance that is estimated from few areas makes the statistic Hotelling's, not chi-squared."""
    blocks, terms = fit.coefficients.shape
    tested = np.delete(np.arange(blocks), fit.base) * terms + term
    own, count = fit.coefficients.ravel()[tested], len(tested)

    def wald(covariance: Floats) -> float:
        return max(float(own @ np.linalg.pinv(covariance[np.ix_(tested, tested)], hermitian=True) @ own), 0)

    independent, freedom = float(special.chdtrc(count, wald(fit.covariance))), fit.spare_areas - count + 1
    if freedom < 2:
        return independent, None
    return independent, float(special.fdtrc(count, freedom, wald(fit.jackknife) * freedom / (count * fit.spare_areas)))


def share_right(expected: Floats, shares: Floats) -> float:
    """How many of these events, by area and block, lie in their area's likeliest block."""
    return float(np.take_along_axis(expected, shares.argmax(axis=1)[:, None], 1).sum() / expected.sum())
