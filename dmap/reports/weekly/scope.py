"""What a pack is about: which records, to which day, by which areas and for whom."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Count, Q

from analysis import periods
from analysis.periods import Period
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Area, Layer
from dmap.phrases import day
from dmap.records import eras, fields
from dmap.records.models import Code
from dmap.records.selection import NOUNS, Selection

KINDS = ("incidents", "calls")  # in order of preference
LAG_DAYS = 45  # how far incidents may trail calls and still lead the pack
MOST_DISTRICTS = 30  # that each get pages of their own
EARLIEST = date(1900, 1, 1)
_COMMANDS = re.compile("district|precinct|division|borough|command|station|zone", re.IGNORECASE)


@dataclass(frozen=True)
class Scope:
    records: str
    ending: date
    layer: Layer | None
    clearance: Clearance
    initiators: tuple[str, ...]  # of the calls that count
    agency: Agency

    @classmethod
    def of(cls, settings: dict[str, Any], clearance: Clearance, ending: date | None = None) -> "Scope":
        """`settings` are those of `SettingsForm.chosen`. What they leave out is chosen from the data."""
        through = {kind: last for kind in KINDS if (last := eras.complete_through(kind))}
        if not through:
            raise Refusal("There are no calls or incidents to report on yet. Import a file first.")
        if (records := settings.get("records")) and records not in through:
            raise Refusal(f"No {records} have been imported. Choose {' or '.join(through)}.")
        if not records and ending:
            records = next((kind for kind in through if eras.covers(kind, ending, ending)), None)
        latest = max(through.values())
        records = records or next(kind for kind, last in through.items() if (latest - last).days <= LAG_DAYS)
        layer = Layer.of_areas(settings["layer"]) if settings.get("layer") else _command_areas()
        initiators = tuple(settings.get("initiator") or [Code.Initiator.CITIZEN.value])
        return cls(records, ending or through[records], layer, clearance, initiators, Agency.current())

    @property
    def week(self) -> Period:
        return periods.ending_on(self.ending)[0]

    @property
    def month(self) -> Period:
        return periods.ending_on(self.ending)[1]

    @property
    def noun(self) -> str:
        is_public = self.records == "calls" and self.initiators == (Code.Initiator.CITIZEN,)
        return "calls from the public" if is_public else NOUNS[self.records]

    @cached_property
    def areas(self) -> list[Area]:
        """Those with data, with 2 before 10."""
        rows = Area.objects.filter(layer=self.layer, share_inside__gt=0).select_related("layer").defer("shape")
        return sorted(rows, key=lambda area: re.sub(r"\d+", lambda number: number[0].zfill(12), area.name))

    @property
    def districts(self) -> list[Area]:
        return self.areas if 1 < len(self.areas) <= MOST_DISTRICTS else []

    @cached_property
    def era(self) -> eras.Eras:
        return eras.of(self.records, self.ending - timedelta(periods.DAYS_NEEDED - 1), self.ending)

    def covers(self, period: Period) -> bool:
        return self.era.covers(period.first, period.last)

    def calls(self) -> "Scope | None":
        """The same pack of calls, if they cover its last 7 days."""
        scope = self if self.records == "calls" else replace(self, records="calls")
        return scope if scope.covers(self.week) else None

    def selection(self, period: Period, area: Area | None = None, category: str = "") -> Selection:
        return Selection(
            self.records,
            (category,) if category else (),
            period.first,
            period.last,
            area=(f"{area.layer.name}:{area.name}",) if area else (),
            initiator=self.initiators if self.records == "calls" else (),
        )

    def longest_period(self) -> Period | None:
        """28 days, or else 7, if every one of them has data."""
        return next(filter(self.covers, (self.month, self.week)), None)


def _command_areas() -> Layer | None:
    """The layer named like districts, or else the one with the fewest areas."""
    layers = Layer.objects.filter(kind="areas").annotate(areas=Count("area", filter=Q(area__share_inside__gt=0)))
    usable = layers.filter(areas__gt=1)
    return min(
        usable, key=lambda one: (one.areas > MOST_DISTRICTS, not _COMMANDS.search(one.name), one.areas), default=None
    )


def area_name(area: Area) -> str:
    """Such as "District 3" for "3" in the layer "police_districts"."""
    if len(area.name) > 3 and not area.name.replace(".", "").isdigit():
        return area.name
    word = found[0] if (found := _COMMANDS.search(area.layer.name)) else area.layer.name.removesuffix("s")
    return f"{word.capitalize()} {area.name}"


def dates(period: Period) -> str:
    is_one_year = period.first.year == period.last.year
    return f"{day(period.first)[:-5] if is_one_year else day(period.first)} to {day(period.last)}"


class SettingsForm(forms.Form):
    """Reads the page and `--set` alike."""

    ending = fields.Day()
    records = forms.ChoiceField(
        choices=[("", "Automatic"), *((kind, kind.capitalize()) for kind in KINDS)], required=False
    )
    layer = forms.CharField(label="Districts", required=False)
    initiator = fields.Choices(Code.Initiator.values)
    clearance = forms.ChoiceField(
        label="Restricted records",
        help_text="If they are included, it opens only for those cleared to see them.",
        choices=[
            ("lowest", "Left out"),
            ("restricted", "Included"),
        ],
        required=False,
    )

    def clean_ending(self) -> date | None:
        ending, today = self.cleaned_data["ending"], Agency.current().today
        if ending and not EARLIEST <= ending <= today + timedelta(366):
            raise forms.ValidationError(f"Give a date from {EARLIEST.year} to today, or none for the latest data.")
        return ending

    def chosen(self) -> dict[str, Any]:
        """What passes from one week's pack to the next."""
        return {name: value for name in ("records", "layer", "initiator") if (value := self.cleaned_data.get(name))}

    def cleared_for(self) -> Clearance:
        return Clearance(restricted=self.cleaned_data.get("clearance") == "restricted")
