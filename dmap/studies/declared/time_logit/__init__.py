"""Why at that hour: a multinomial logit of the time of day on the variables of areas."""

from typing import Any

from django import forms
from django.http import QueryDict

from dmap.accounts.models import Clearance
from dmap.outputs.kinds import Result
from dmap.studies import windows
from dmap.studies.areas import AreaForm
from dmap.studies.declaration import Inputs, Study
from dmap.studies.forms import Choice, Ticks

BLOCKS = (12, 24, 8, 6, 4, 3, 2)
UNUSED = ("using", "table", "edges", "exposure")  # a ready table has no times, and shares need no exposure


class Form(AreaForm):
    advanced = ("first_hour", "base", "unknown_at", *AreaForm.advanced)
    needs_variables, takes_tables = True, False

    blocks = Choice({str(count): f"{count} blocks of {24 // count} h" for count in BLOCKS}, label="Divide the day into")
    times = Choice(
        {"all": "Every time window", "known": "Known times only"},
        label="Fit to",
        help_text="Known: it starts and ends in the same hour.",
    )
    first_hour = forms.IntegerField(
        required=False, min_value=0, max_value=23, label="First block starts at", help_text="An hour, such as 7."
    )
    base = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=23,
        label="Base block holds the hour",
        help_text="Coefficients are relative to it. Blank: the first.",
    )
    unknown_at = Ticks(list(windows.HEAPS), "Take these exact times as unknown")

    def __init__(self, query: QueryDict, *, clearance: Clearance) -> None:
        super().__init__(query, clearance=clearance)
        self.reads_records = True

    @classmethod
    def own_keys(cls) -> list[str]:
        return [key for key in super().own_keys() if key not in UNUSED]

    def clean(self) -> None:
        for key in UNUSED:
            if self.data.get(key) not in (None, "", self.fields[key].initial):
                raise forms.ValidationError(f'"{key}" does not apply to a study of stored times. Leave it out.')
        super().clean()

    def sections(self) -> dict[str, Any]:
        self.fields["neighbours"].help_text = "For variables of neighbouring areas."
        return super().sections()


def compute(inputs: Inputs) -> Result:
    from dmap.studies.declared.time_logit import findings, fitting, pictures, tables  # they import scipy

    fitted = fitting.fit(inputs)
    inputs.progress(0.85, "Drawing the maps")
    return Result(findings.of(fitted), [*pictures.of(fitted), *tables.of(fitted)])


STUDY = Study(
    name="time-logit",
    title="Why at that hour",
    purpose=(
        "How the time of day shifts with an area's income, bars or land use, and each area's likeliest hours "
        "(multinomial logit)."
    ),
    form=Form,
    compute=compute,
    place=4,
    open_tables=("tests", "coefficients_by_block"),
)
