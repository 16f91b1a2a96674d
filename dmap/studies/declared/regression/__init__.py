"""Why here: regression on areas."""

from typing import Any

from django import forms

from dmap.outputs.kinds import Result
from dmap.records.fields import Texts
from dmap.studies.areas import explaining, showing
from dmap.studies.declaration import Inputs, Study
from dmap.studies.forms import Choice, Words

MOST_MODELS = 8


class Sizes(Texts):
    def to_python(self, value: Any) -> tuple[int, ...]:
        words = self.words(value)
        if len(words) >= MOST_MODELS or not all(word.isdecimal() and len(word) < 4 and int(word) for word in words):
            raise forms.ValidationError(f"Give up to {MOST_MODELS - 1} numbers of variables, such as 2,5.")
        return tuple(sorted({*map(int, words)}))


class Form(explaining.ExplainingForm):
    advanced = ("transform", "models", "what_if", *explaining.ExplainingForm.advanced)
    needs_variables, needs_edges = True, False

    transform = Choice(
        {"auto": "Log, for counts", "none": "None", "log": "Log", "loglog": "Double log"},
        help_text="Of what is explained, for least squares.",
    )
    models = Sizes(
        label="Nested models", help_text="2,5 also fits the first two variables, and the first five.", widget=Words
    )
    what_if = forms.CharField(required=False, label="Area for the what-if", help_text="Blank: a typical busy area.")


def compute(inputs: Inputs) -> Result:
    from dmap.studies.declared.regression import findings, fitting, pictures, tables  # they import statsmodels

    fitted = fitting.fit(inputs)
    inputs.progress(0.85, "Drawing the maps")
    outputs = [*pictures.of(fitted), *tables.of(fitted), *showing.neighbour_outputs(fitted.design.table)]
    return Result(findings.of(fitted), outputs)


STUDY = Study(
    name="regression",
    title="Why here",
    purpose=(
        "What the areas with more crime have in common: income, bars, land use, arrests next door. It also maps the "
        "areas that have more than those would suggest (regression)."
    ),
    form=Form,
    compute=compute,
    place=7,
    open_tables=("nested", "what_if"),
)
