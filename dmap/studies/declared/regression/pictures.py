"""What is explained, and what is left over, on the map."""

from dmap.outputs.maps import Map
from dmap.phrases import capitalised
from dmap.studies.areas import showing
from dmap.studies.declared.regression.fitting import Fitted, Model

PER = 1000


def of(fitted: Fitted) -> list[Map]:
    table = fitted.design.table
    values, unit = table.y[:, 0], capitalised(table.y_label)
    if table.exposure is not None:
        values, unit = PER * values / table.exposure[:, 0], f"{unit} per {PER:,} {table.exposure_label}"
    pictures = [
        *showing.choropleth(table, "observed", "What is explained", values, unit=unit),
        *_residuals(fitted, fitted.full, "residuals", "More or less than the variables suggest"),
    ]
    if len(fitted.nested) > 1:
        pictures += _residuals(
            fitted, fitted.nested[0], "residuals_model_1", "The same, with the first model's variables"
        )
    return pictures


def _residuals(fitted: Fitted, model: Model, name: str, title: str) -> list[Map]:
    rmse = model.fit.statistics["rmse"]
    notes = [f"{model.name}. Its typical error (RMSE) is {rmse:.3g}. Patches of one colour suggest a missing variable."]
    values, unit = (fitted.design.y - model.fit.fitted) / rmse, "Residual, in typical errors"
    options = {"unit": unit, "breaks": (-2, -1, 1, 2), "diverging": True, "notes": notes}
    return showing.choropleth(fitted.design.table, name, title, values, **options)
