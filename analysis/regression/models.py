"""Least squares, and Poisson and negative binomial regression."""

import warnings
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS

from analysis import design
from analysis.design import with_ones

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Fit:
    estimates: Floats
    errors: Floats
    fitted: Floats
    statistics: dict[str, float] = field(default_factory=dict)
    degrees: float = np.inf  # of freedom, for tests and intervals

    @property
    def p(self) -> Floats:
        return 2 * stats.t.sf(np.abs(self.estimates / self.errors), self.degrees)

    @property
    def interval(self) -> tuple[Floats, Floats]:
        """95%."""
        reach = stats.t.ppf(0.975, self.degrees) * self.errors
        return self.estimates - reach, self.estimates + reach


def in_own_units(x: Floats, estimates: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """Estimates and their errors, from a fit to standardised variables. Any after the slopes are left alone.

    Models are fitted so because incomes beside shares would cost most of a float's digits.
    """
    change, slopes = np.eye(len(estimates)), slice(1, 1 + x.shape[1])
    change[slopes, slopes], change[0, slopes] = np.diag(1 / x.std(axis=0)), -x.mean(axis=0) / x.std(axis=0)
    return change @ estimates, np.sqrt(np.diag(change @ covariance @ change.T))


def least_squares(x: Floats, y: Floats, robust: bool = False) -> Fit:
    """With `robust`, the errors allow for unequal variances (HC1)."""
    found = OLS(y, with_ones(design.standardised(x))).fit()
    whole = with_ones(x)
    statistics = {
        "r2": found.rsquared,
        "adjusted_r2": found.rsquared_adj,
        "f": found.fvalue,
        "f_p": found.f_pvalue,
        "rmse": np.sqrt(found.mse_resid),
        "log_likelihood": found.llf,
        "aic": found.aic,
        "condition_index": np.linalg.cond(whole / np.linalg.norm(whole, axis=0)),
    }
    estimates = in_own_units(x, found.params, found.cov_HC1 if robust else found.cov_params())
    return Fit(*estimates, found.fittedvalues, statistics, found.df_resid)


def of_counts(x: Floats, y: Floats, exposure: Floats | None) -> tuple[Fit, Fit] | None:
    """Poisson, and negative binomial with variance mean + alpha mean². None if they do not converge."""
    z = with_ones(design.standardised(x))
    with warnings.catch_warnings(action="ignore"):
        try:
            poisson = GLM(y, z, families.Poisson(), exposure=exposure).fit()

            def at(log_alpha: float):  # type: ignore[no-untyped-def]
                family = families.NegativeBinomial(alpha=np.exp(log_alpha))
                return GLM(y, z, family, exposure=exposure).fit(poisson.params)

            best = optimize.minimize_scalar(lambda log_alpha: -at(log_alpha).llf, bounds=(-14, 5), method="bounded")
            spread = at(best.x)
        except (ValueError, np.linalg.LinAlgError):
            return None
    if not (poisson.converged and spread.converged):
        return None
    extras = [{"dispersion": poisson.pearson_chi2 / poisson.df_resid}, {"alpha": np.exp(best.x), "aic": spread.aic + 2}]
    plain, wider = (
        Fit(*in_own_units(x, one.params, one.cov_params()), one.mu, {"log_likelihood": one.llf, "aic": one.aic} | extra)
        for one, extra in zip((poisson, spread), extras, strict=True)
    )
    return plain, replace(wider, degrees=spread.df_resid)  # alpha is estimated, as a variance is, so tests use t
