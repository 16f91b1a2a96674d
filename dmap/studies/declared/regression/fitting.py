"""Every model that the study fits."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analysis import design, transforms
from analysis.regression import diagnostics, models
from analysis.regression.diagnostics import Influence, Test
from analysis.regression.models import Fit, Floats
from analysis.transforms import Transform
from dmap.errors import Refusal
from dmap.geobase.names import by_layer
from dmap.phrases import some
from dmap.studies.areas import build, explaining, stored
from dmap.studies.areas.table import AreaTable, areas
from dmap.studies.declaration import Inputs

if TYPE_CHECKING:
    from libpysal.weights import W

FEWEST_SPARE = 3  # areas beyond the coefficients
USUAL_MODELS, MOST_YEARS = 5, 12
MOST_SECOND_NEIGHBOURS = 20_000_000  # pairs of areas two links apart, which the spatial tests hold at once
NEGATIVE_BINOMIAL = "Negative binomial"


@dataclass(frozen=True)
class Model:
    name: str
    terms: list[str]  # the intercept first
    fit: Fit
    tests: dict[str, Test] = field(default_factory=dict)

    def p_of(self, label: str) -> float:
        return self.fit.p[self.terms.index(label, 1)]

    def estimate_of(self, label: str) -> float:
        return self.fit.estimates[self.terms.index(label, 1)]


@dataclass(frozen=True)
class Design:
    """A table as least squares takes it: y transformed, and each area's size as the first variable."""

    table: AreaTable
    transform: Transform
    y: Floats
    size: dict[str, Floats]  # empty if there is no exposure, or the variables already hold it

    @classmethod
    def of(cls, table: AreaTable, transform: Transform) -> "Design":
        y = transform.forward(table.y[:, 0])
        if unfit := table.named(np.isnan(y)):
            raise Refusal(
                f"The {transform.wording.format(table.y_label)} cannot be taken in {areas(len(unfit))}, where it is "
                f"too low ({some(unfit)}). Set transform to none."
            )
        if table.exposure is None or design.is_constant(table.exposure):
            return cls(table, transform, y, {})
        scale = transforms.NONE if transform is transforms.NONE else transforms.LOG
        size = scale.forward(table.exposure[:, 0])
        if table.exposure_label in table.variables or design.collinear(np.column_stack([size, table.x[:, 0]])):
            # As an offset too, it would have the count models test something other than least squares does.
            return cls(replace(table, exposure=None, exposure_label=""), transform, y, {})
        return cls(table, transform, y, {scale.wording.format(table.exposure_label): size})

    @property
    def terms(self) -> list[str]:
        return ["intercept", *self.size, *self.table.variables]

    @property
    def x(self) -> Floats:
        return np.column_stack([*self.size.values(), self.table.x[:, 0]])

    def least_squares(self, name: str, w: "W | None", variables: int | None = None) -> Model:
        """With the first so many variables, or all."""
        x = self.x[:, : None if variables is None else len(self.size) + variables]
        fit = models.least_squares(x, self.y)
        if fit.statistics["r2"] > 1 - 1e-10:
            raise Refusal(
                f'"{self.table.y_label}" can be worked out exactly from the variables, so it is collinear with them '
                "and nothing is left to test. Leave out the variable that repeats it."
            )
        tests = diagnostics.of_residuals(x, self.y - fit.fitted)
        if w is not None:
            from analysis.regression import spatial

            tests |= spatial.tests(x, self.y, self.table.graph, w)
        return Model(name, self.terms[: 1 + x.shape[1]], fit, tests)

    def weights(self) -> "W | None":
        if not len(self.table.graph.edges):
            return None
        if min((self.table.graph.degree**2).sum(), len(self.y) ** 2) > MOST_SECOND_NEIGHBOURS:
            raise Refusal(
                f"The areas have too many neighbours for the spatial tests: one has {self.table.graph.degree.max():,}. "
                "Use those that share a border."
            )
        from analysis.regression import spatial  # spreg takes seconds to import

        return spatial.weights(self.table.graph)


@dataclass(frozen=True)
class Fitted:
    design: Design
    nested: list[Model]  # by least squares; the last has every variable
    robust: Model
    of_counts: list[Model]  # Poisson and negative binomial, or neither
    spatial: Model | None
    influence: Influence
    refit: Model | None  # without the influential areas
    years: list[Model]
    profile: tuple[str, NDArray]  # for the what-if: a name, and the rows of the table whose median it takes
    notes: list[str]

    @property
    def full(self) -> Model:
        return self.nested[-1]

    @property
    def is_by_ratio(self) -> bool:
        """Whether the findings quote the negative binomial model, whose effects are percentages."""
        return bool(self.of_counts) and self.design.transform is not transforms.NONE


def fit(inputs: Inputs) -> Fitted:
    values, notes = inputs.values, list[str]()
    inputs.progress(0.05, "Building the table of areas")
    table = explaining.checked(build(inputs, y=values["y"]), FEWEST_SPARE)
    by_default = "log" if table.y_label in table.counts else "none"
    transform = transforms.named(
        by_default if values["transform"] == "auto" else values["transform"], explaining.is_count(table)
    )
    whole, profile = Design.of(table, transform), _profile(table, values["what_if"])

    inputs.progress(0.2, "Fitting the models")
    w, sizes = whole.weights(), _sizes(values["models"], len(table.variables))
    nested = [whole.least_squares(f"Model {number}", w, size) for number, size in enumerate(sizes, 1)]
    robust = Model("Robust errors", whole.terms, models.least_squares(whole.x, whole.y, robust=True))
    influence = diagnostics.influence(whole.x, whole.y - nested[-1].fit.fitted)
    refit = None
    try:
        rest = explaining.checked(table.without(influence.criteria >= 2, "Influential"), FEWEST_SPARE)
        refit = Design.of(rest, transform).least_squares("Without influential areas", None)
    except Refusal as refusal:
        notes.append(f"The check without the influential areas could not be made. Without them: {_cause(refusal)}")
    of_counts, spatial = _of_counts(whole.table, notes), _spatial(whole, nested[-1], w, notes)
    inputs.progress(0.6, "Fitting each year")
    years = _years(inputs, transform, notes) if table.layer and not values["y"] else []
    return Fitted(whole, nested, robust, of_counts, spatial, influence, refit, years, profile, notes)


def _sizes(given: tuple[int, ...], variables: int) -> list[int]:
    if given and given[-1] > variables:
        raise Refusal(f"A nested model cannot have {given[-1]} variables: only {variables} are chosen.")
    return sorted({*(given or np.ceil(np.arange(1, USUAL_MODELS) * variables / USUAL_MODELS).astype(int)), variables})


def _profile(table: AreaTable, name: str) -> tuple[str, NDArray]:
    if not name:
        return "a typical busy area", np.argsort(-table.y[:, 0], kind="stable")[: max(len(table.names) // 10, 5)]
    named = by_layer().get(table.layer.name.casefold(), {}) if table.layer else {}
    name = next((id_ for id_, shown in named.items() if shown.casefold() == name.casefold()), name)
    if name not in table.names:
        reason = table.reasons.get(name, f"The areas are: {some(table.names)}")
        raise Refusal(f'The what-if cannot be made for "{name}", which is not in the model. {reason}.')
    return f"area {name}", np.array([table.names.index(name)])


def _of_counts(table: AreaTable, notes: list[str]) -> list[Model]:
    if not explaining.is_count(table):
        return []
    fits = models.of_counts(table.x[:, 0], table.y[:, 0], None if table.exposure is None else table.exposure[:, 0])
    if fits is None:
        notes.append("The Poisson and negative binomial models did not converge, and are left out.")
        return []
    return [
        Model(name, ["intercept", *table.variables], one)
        for name, one in zip(("Poisson", NEGATIVE_BINOMIAL), fits, strict=True)
    ]


def _spatial(whole: Design, full: Model, w: "W | None", notes: list[str]) -> Model | None:
    if w is None:
        return None
    from analysis.regression import spatial

    if not (kind := spatial.called_for(full.tests)):
        return None
    if not (found := spatial.model(kind, whole.x, whole.y, w)):
        notes.append(f"The tests call for a spatial {kind} model, but it could not be fitted. Trust no p-value here.")
        return None
    return Model(f"Spatial {kind}", [*whole.terms, "rho" if kind == "lag" else "lambda"], found)


def _years(inputs: Inputs, transform: Transform, notes: list[str]) -> list[Model]:
    """Each year is built by itself, so that one in which a variable has no data costs only that year."""
    whole = [period for period, is_whole in stored.whole_periods(inputs.selection, "year") if is_whole][-MOST_YEARS:]
    found, failed = [], dict[str, str]()
    for year in whole if len(whole) > 1 else []:
        inputs.progress(0.6 + 0.25 * whole.index(year) / len(whole), "Fitting each year")
        try:
            within = replace(inputs, selection=replace(inputs.selection, first=year.first, last=year.last))
            one = Design.of(explaining.checked(build(within, period="year"), FEWEST_SPARE), transform)
            found.append(one.least_squares(year.label, one.weights()))
        except Refusal as refusal:
            failed[year.label] = _cause(refusal)
    if failed:
        notes.append(f"The model could not be fitted to {some([*failed])} alone. {next(iter(failed.values()))}")
    return found


def _cause(refusal: Refusal) -> str:
    return str(refusal).partition(". ")[0].rstrip(".") + "."
