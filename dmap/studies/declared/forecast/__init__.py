"""Early warning: next period's counts by cell, where to patrol, what may flare up, and how far to trust it."""

from dmap.outputs.kinds import Result
from dmap.studies.declaration import Inputs, Study
from dmap.studies.declared.forecast.form import Form


def compute(inputs: Inputs) -> Result:
    from dmap.studies.declared.forecast import making

    return making.result(inputs)


def warm() -> None:
    from dmap.studies.declared.forecast import making

    making.compile_now()


STUDY = Study(
    name="forecast",
    title="Forecast",
    purpose=(
        "What to expect next month or next week: the cells to patrol, and quiet cells that may flare up. It is tested "
        "on the past against a plain long mean, and says so when it loses."
    ),
    form=Form,
    compute=compute,
    place=2,
    open_tables=("patrol", "flare_ups", "scorecard"),
    is_offered=lambda agency: not agency.forecasts_off,
    warm=warm,
)
