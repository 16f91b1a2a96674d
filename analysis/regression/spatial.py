"""Tests for spatial dependence, and the lag and error models. Weights are row-standardised; an island's are zero."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Literal

import numpy as np
import spreg
from libpysal.weights import W

from analysis import design
from analysis.graph import Graph
from analysis.regression import diagnostics
from analysis.regression.diagnostics import Test
from analysis.regression.models import Fit, Floats, in_own_units

Kind = Literal["lag", "error"]
LEVEL = 0.05
MOST_FOR_LIKELIHOOD = 1000  # areas: it inverts a dense matrix, so more are fitted by the method of moments


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):  # spreg prints each model's name
        yield


def weights(graph: Graph) -> W:
    lists = np.split(graph.matrix.indices, graph.matrix.indptr[1:-1])
    with _quietly():
        made = W({area: near.tolist() for area, near in enumerate(lists)}, silence_warnings=True)
        made.transform = "r"
    return made


def tests(x: Floats, y: Floats, graph: Graph, w: W) -> dict[str, Test]:
    """Of the least-squares residuals. Moran's p is two-sided. A test that these data leave undefined is absent."""
    with _quietly():
        plain = spreg.ols.BaseOLS(y[:, None], design.with_ones(design.standardised(x)))
        moran, multipliers = (
            spreg.MoranRes(plain, w, z=True),
            spreg.LMtests(plain, w, ["lme", "lml", "rlme", "rlml", "sarma"]),
        )
    names = {"lme": "lm_error", "lml": "lm_lag", "rlme": "robust_lm_error", "rlml": "robust_lm_lag", "sarma": "sarma"}
    p = float(np.squeeze(moran.p_norm))
    found = {"moran_i": Test(float(np.squeeze(moran.I)), p), "moran_z": Test(float(np.squeeze(moran.zI)), p)}
    found |= {name: Test.chi2(getattr(multipliers, key)[0], 1 + (key == "sarma")) for key, name in names.items()}
    if products := diagnostics.kelejian_robinson(x, plain.u.ravel(), graph):
        found["kelejian_robinson"] = products
    return {name: test for name, test in found.items() if np.isfinite(test.statistic + test.p)}


def called_for(found: Mapping[str, Test]) -> Kind | None:
    """Anselin's rule: the model whose multiplier is significant; if both are, that whose robust one is the larger."""
    kinds: list[Kind] = [kind for kind in ("lag", "error") if found.get(f"lm_{kind}", Test(0, 1)).p < LEVEL]
    return max(kinds, key=lambda kind: found.get(f"robust_lm_{kind}", Test(0, 1)).statistic, default=None)


def model(kind: Kind, x: Floats, y: Floats, w: W) -> Fit | None:
    """The last estimate is rho or lambda. None if the fit fails."""
    given, by_likelihood = (y[:, None], design.standardised(x)), len(y) <= MOST_FOR_LIKELIHOOD
    with _quietly():
        try:
            if kind == "lag":
                lag = spreg.ML_Lag if by_likelihood else spreg.GM_Lag
                found = lag(*given, w=w, spat_diag=False, spat_impacts=None)
            else:
                found = (spreg.ML_Error if by_likelihood else spreg.GM_Error_Het)(*given, w=w)
        except (ValueError, np.linalg.LinAlgError):
            return None
        estimates, errors = in_own_units(x, found.betas.ravel(), found.vm)
    if not np.isfinite(errors).all() or abs(estimates[-1]) >= 1:
        return None
    statistics = {"pseudo_r2": found.pr2} | ({"log_likelihood": found.logll, "aic": found.aic} if by_likelihood else {})
    return Fit(
        estimates, errors, found.predy.ravel(), {name: float(np.squeeze(one)) for name, one in statistics.items()}
    )
