"""The other models that a fit is set beside."""

import math
from dataclasses import replace
from typing import NamedTuple

from analysis.risk.model import Model

DIC_DIFFERENCE = 4  # a smaller one is no difference
WIDE_ALPHA_SD = 100.0


class Variant(NamedTuple):
    label: str
    model: Model
    dispersion: float = 3


def ladder(model: Model) -> list[Model]:
    """The simpler models, from time alone upward, each with one more term. `model` must already suit its panel."""
    added = model.terms.replace("g", "")
    kept = ["g", *("g" + added[:count] for count in range(1, len(added)))] * bool(added)
    return [replace(model, terms="".join(term for term in model.terms if term in terms)) for terms in kept]


def sensitivity(model: Model) -> list[Variant]:
    """One choice changed at a time."""
    is_flat = math.isinf(model.alpha_sd)
    car = Variant("Normal CAR" if model.laplace else "Laplace CAR", replace(model, laplace=not model.laplace))
    alpha = replace(model, alpha_sd=WIDE_ALPHA_SD if is_flat else math.inf)
    return [
        *[car] * ("u" in model.terms),
        Variant("Normal intercept" if is_flat else "Flat intercept", alpha),
        *[Variant("Starts far apart", model, dispersion=20)] * bool(model.random_terms),
    ]
