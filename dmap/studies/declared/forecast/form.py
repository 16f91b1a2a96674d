"""The forecast's settings, and its safeguards."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.records import categories
from dmap.records.coverage import Span
from dmap.records.fields import Texts
from dmap.records.selection import Selection
from dmap.studies import places, recent
from dmap.studies.declared.forecast import timeline
from dmap.studies.forecast_models import Followed, Issued
from dmap.studies.forms import Choice, as_invalid

KINDS = ("calls", "incidents")
MOST_LEADING, MOST_FOLLOWED = 8, 20
_HOLDOUT = re.compile(r"(\d{4}-\d\d(?:-\d\d)?)(?: *\.\. *(\d{4}-\d\d(?:-\d\d)?))?", re.ASCII)


class Holdout(forms.CharField):
    def clean(self, value: Any) -> Span | None:
        if not (text := super().clean(value)):
            return None
        try:
            if found := _HOLDOUT.fullmatch(text):
                first, after = np.datetime64(found[1]), np.datetime64(found[2] or found[1]) + 1
                span = (
                    date.fromisoformat(str(first.astype("M8[D]"))),
                    date.fromisoformat(str(after.astype("M8[D]") - 1)),
                )
                if span[0] <= span[1]:
                    return span
        except ValueError:
            pass
        raise forms.ValidationError(f'"{text}" is not a range of months. Write it as 2018-01..2018-12.')


class Percent(forms.FloatField):
    def to_python(self, value: Any) -> Any:
        return super().to_python(str(value or "").strip().removesuffix("%"))


class Form(recent.PublicCallsForm):
    """With no dates it takes all that there is, so that the same settings later forecast a later period."""

    page = "studies/forecast.html"
    advanced = ("holdout", "published", "leading_from", "leading")

    period = Choice({"month": "Month", "week": "Week, from Monday"}, label="Forecast the next")
    patrol = Percent(
        initial=2, min_value=0.01, max_value=50, label="Per cent to patrol", help_text="Of the jurisdiction's area."
    )
    cell = places.CELL
    follow = Choice({"yes": "Yes, every period", "no": "No"}, label="Make it again")
    holdout = Holdout(required=False, label="Test on", help_text="Such as 2018-01..2018-12. Blank: the latest periods.")
    published = Choice({"yes": "Run them too", "no": "Skip them (quicker)"}, label="The published methods")
    leading_from = Choice(
        {"same": "The same records", "calls": "Calls", "incidents": "Incidents"}, label="Indicators from"
    )
    leading = Texts(label="Leading indicators", help_text="None ticked means drugs, weapons, robbery and assault.")
    seed = forms.IntegerField(initial=1, min_value=0, max_value=2**31 - 1, help_text="Repeats random draws.")

    def __init__(self, query: QueryDict, *, clearance: Clearance) -> None:
        super().__init__(query, clearance=clearance)
        self._chooses_period = not query.get("period") and not query.get("holdout")
        self.fields["from"].help_text = "Of the history to learn from. Best left blank."
        self.fields["to"].help_text = "Blank: the latest complete data."

    def clean(self) -> None:
        if Agency.current().forecasts_off:
            raise forms.ValidationError(
                "This agency has switched forecasting off. An admin can change that in Settings."
            )
        super().clean()
        if not self.errors and self.cleaned_data["records"] not in KINDS:
            raise forms.ValidationError("Only calls and incidents are forecast: arrests show where officers were sent.")
        if self._chooses_period and not self.errors:
            with suppress(Refusal):  # the run says what the data lacks
                self.data["period"] = self.cleaned_data["period"] = timeline.suited_unit(self.selection())  # type: ignore[index]

    def clean_leading(self) -> tuple[str, ...]:
        names = self.cleaned_data["leading"]
        if len(names) > MOST_LEADING:
            raise forms.ValidationError(f"Give at most {MOST_LEADING} leading indicators.")
        with as_invalid():
            for name in names:
                categories.codes_named(name, self.clearance)
        return names

    def describe(self) -> str:
        return f"{super().describe()}, by {self.cleaned_data['period']}"

    def keep(self, actor: Actor) -> None:
        if self.cleaned_data["follow"] == "no" or self.cleaned_data["to"]:
            return
        settings = {key: texts for key, texts in self.resolved().items() if key != "holdout"}
        kept: dict[str, Any] = {"title": self.describe(), "settings": settings, "user": actor.user, "fault": ""}
        kept |= {"sees_restricted": actor.clearance.restricted, "sees_persons": False}
        Followed.objects.update_or_create(
            series=series(self.selection(), self.cleaned_data, actor.clearance), defaults=kept
        )

    def followed(self) -> QuerySet[Followed]:
        """For the page."""
        return followed().filter(sees_restricted__lte=self.clearance.restricted).select_related("run", "user")

    def _offer_choices(self) -> None:
        super()._offer_choices()
        kinds = self.fields["records"].widget
        kinds.choices = [choice for choice in kinds.choices if choice[0] in KINDS]
        self._offer("leading", dict(self.fields["category"].widget.choices))


def followed() -> QuerySet[Followed]:
    """Those asked for most lately, of the forecasts that could be made at least once."""
    made = Followed.objects.filter(series__in=Issued.objects.values("series"))
    return Followed.objects.filter(id__in=made.values("id")[:MOST_FOLLOWED])


def series(selection: Selection, values: Mapping[str, Any], clearance: Clearance) -> str:
    """Forecasts with the same digest share a scorecard."""
    records = sorted((key, sorted(texts)) for key, texts in replace(selection, first=None, last=None).query().lists())
    settings = [values["period"], values["cell"], sorted(values["leading"]), values["leading_from"]]
    return hashlib.sha256(repr([records, settings, clearance.restricted]).casefold().encode()).hexdigest()
