import math
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from analysis.risk.comparison import WIDE_ALPHA_SD
from analysis.risk.model import Exponential, Gamma, Model
from dmap.accounts.models import Clearance
from dmap.studies.areas import AreaForm, stored
from dmap.studies.forms import Choice

PERIODS = {"auto": "Chosen from the dates", **{unit: unit.capitalize() for unit in stored.PERIODS}, "all": "One period"}
STRUCTURES = {
    "constant": "Constant",
    "per-period": "New each period",
    "linked": "Drifting (linked)",
}
TERMS = {
    "all": "All",
    "uv": "No interaction",
    "ud": "No unstructured effect",
    "u": "Only the structured effect",
    "vd": "No structured effect",
}


class Shown(forms.Form):
    show = forms.CharField(required=False, label="Period to map", help_text="Such as 2024. Blank: the last.")
    focus = forms.CharField(required=False, label="Area to chart", help_text="Blank: the highest.")


class Form(AreaForm, Shown):
    """In a ready table, columns named `observed`, `expected` and `period` are found without being chosen."""

    advanced = (
        *("structure", "car", "terms", "rate", "prior", "gamma_shape", "gamma_rate", "intercept"),
        *("checks", "iterations", "maps", "show", "focus", *AreaForm.advanced),
    )
    column_keys = ("observed",)
    optional_column_keys = ("expected", "exposure", "period")
    ready_only = ("observed", "expected")

    observed = forms.CharField(required=False, label="Column of counts")
    expected = forms.CharField(required=False, label="Column of expected counts", help_text="Or give an exposure.")
    period = forms.CharField(required=False, label="Periods")
    structure = Choice(STRUCTURES, label="Shared pattern over time")
    car = Choice({"normal": "Gradually (normal CAR)", "laplace": "In steps (Laplace CAR)"}, label="Neighbours differ")
    terms = Choice(TERMS, label="Terms of the model")
    rate = Choice({"period": "Each period's rate", "one": "One overall rate"}, label="Compare with")
    prior = Choice({"exponential": "Exponential on each SD", "gamma": "Gamma on each precision"})
    gamma_shape = forms.FloatField(required=False, min_value=1e-4, max_value=100, help_text="Blank: 0.5.")
    gamma_rate = forms.FloatField(required=False, min_value=1e-6, max_value=100, help_text="Blank: 0.0005.")
    intercept = Choice({"flat": "Flat", "normal": "Wide normal"}, label="Prior of the intercept")
    checks = Choice({"all": "Other models, to check", "none": "Nothing (quicker)"}, label="Also fit")
    iterations = forms.IntegerField(
        required=False,
        min_value=200,
        max_value=1_000_000,
        label="Most iterations",
        help_text="It stops sooner once it has converged.",
    )
    maps = Choice({"shown": "The period shown", "every": "Every period"}, label="Keep maps of")

    def __init__(self, query: QueryDict, *, clearance: Clearance) -> None:
        super().__init__(query, clearance=clearance)
        if self.reads_records:
            self.fields["period"] = Choice(PERIODS, label="Periods", required=False)

    def clean(self) -> None:
        values = self.cleaned_data
        if not self.errors and values["table"]:
            named = {name.lower(): name for name in values["table"].columns()}
            for key in ("observed", "period", *["expected"] * (values["exposure"] in ("", "none"))):
                self.data[key] = values[key] = values[key] or named.get(key, "")  # type: ignore[index]
        super().clean()
        if self.errors:
            return
        if self.reads_records and (values["observed"] or values["expected"]):
            raise forms.ValidationError("observed and expected name columns of a ready table. Give the table too.")
        if values["expected"] not in ("", "none") and values["exposure"] not in ("", "none"):
            raise forms.ValidationError("Give expected counts or an exposure, not both.")
        if (values["gamma_shape"] or values["gamma_rate"]) and values["prior"] != "gamma":
            self.add_error("prior", "A shape and a rate belong to the gamma prior. Choose it, or leave them blank.")


def model_of(values: Mapping[str, Any]) -> Model:
    gamma = Gamma(values["gamma_shape"] or Gamma.shape, values["gamma_rate"] or Gamma.rate)
    return Model(
        terms=values["terms"].replace("all", "uvd") + "x",
        form=values["structure"],
        laplace=values["car"] == "laplace",
        sd_prior=gamma if values["prior"] == "gamma" else Exponential(),
        alpha_sd=math.inf if values["intercept"] == "flat" else WIDE_ALPHA_SD,
    )
