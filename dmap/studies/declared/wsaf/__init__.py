"""Where the relationship changes: the spatial adaptive filters."""

from dataclasses import replace

from django import forms

from dmap.errors import Refusal
from dmap.outputs.kinds import Result
from dmap.phrases import some
from dmap.studies.areas import build, explaining
from dmap.studies.areas.form import Variables
from dmap.studies.areas.table import AreaTable
from dmap.studies.declaration import Inputs, Study
from dmap.studies.forms import Choice, Words

FEWEST_SPARE = 8  # areas beyond the coefficients, so that each of five folds can be held out


class Form(explaining.ExplainingForm):
    advanced = (
        *("method", "family", "start", "search", "tracking", "least_gain", "fixed", "disconnect_under"),
        *explaining.ExplainingForm.advanced,
    )

    method = Choice(
        {"auto": "The best for the data", "additive": "Additive", "wsaf": "WSAF", "saf": "SAF"},
        help_text="Additive suits counts. SAF and WSAF are the published filters.",
    )
    family = Choice(
        {"auto": "Counts, if whole numbers", "count": "Counts", "continuous": "Measurements"}, label="Values are"
    )
    start = Choice(
        {"auto": "Automatic", "ols": "Least squares", "difference": "Differences between neighbours"},
        label="SAF and WSAF start from",
    )
    search = Choice(
        {"auto": "Automatic", "grid": "Every combination", "coordinate": "One at a time"}, label="Search for damping"
    )
    tracking = Choice({"off": "Off", "on": "On"}, label="Tracking signal")
    least_gain = forms.FloatField(
        required=False, min_value=0, max_value=100, label="WSAF stops at a gain under", help_text="Per cent of SMAPE."
    )
    fixed = Variables(label="Hold the same everywhere", help_text="Variables, or intercept.", widget=Words)
    disconnect_under = forms.FloatField(
        required=False, min_value=0, label="Disconnect areas smaller than", help_text="In exposure, such as residents."
    )


def compute(inputs: Inputs) -> Result:
    from dmap.studies.declared.wsaf import fitting, reporting  # they import numba

    inputs.progress(0.05, "Building the table of areas")
    table = explaining.checked(build(inputs, y=inputs.values["y"]), FEWEST_SPARE)
    table = _disconnected(table, inputs.values["disconnect_under"])
    if not len(table.graph.edges):
        raise Refusal(
            f"Every area is an island, with no neighbour to learn from ({some(table.names)}). "
            + ("Ignore wider gaps (snap), or give a radius." if table.layer else "Check the file of edges.")
        )
    return reporting.result(table, fitting.fit(table, inputs))


def _disconnected(table: AreaTable, least: float | None) -> AreaTable:
    if not least:
        return table
    if table.exposure is None:
        raise Refusal("disconnect_under compares each area's exposure, and there is none. Choose an exposure.")
    graph, near = table.graph.disconnecting(table.exposure[:, 0] < least), table.neighbours
    return replace(table, graph=graph, neighbours=near and replace(near, graph=graph))


def warm() -> None:
    from dmap.studies.declared.wsaf import fitting

    fitting.compile_now()


STUDY = Study(
    name="wsaf",
    title="Where the relationship changes",
    purpose=(
        "Whether a variable goes with more crime in one part of town than in another, and where the level jumps for "
        "reasons that the variables miss (spatial adaptive filters)."
    ),
    form=Form,
    compute=compute,
    place=8,
    open_tables=("fit", "summary"),
    warm=warm,
)
