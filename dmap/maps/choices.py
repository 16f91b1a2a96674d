"""What the workbench is asked to show: a Selection, and how to draw it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl
from django.http import QueryDict

from dmap.accounts.models import Clearance
from dmap.agency import projection
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.maps import timeline
from dmap.maps.window import parse_box
from dmap.outputs import maps
from dmap.records import cells, fields, weighing
from dmap.records.selection import NOUNS, Selection

PERIODS = {
    "7d": "Last 7 days",
    "28d": "Last 28 days",
    "90d": "Last 90 days",
    "ytd": "Year to date",
    "1y": "Past year",
    "all": "All dates",
}
DEFAULT_PERIOD = "28d"
SHOWS = {
    "pins": "Pins",
    "categories": "By category",
    "repeats": "Repeat places",
    "density": "Density",
    "grid": "Grid",
    "streets": "By street",
    "areas": "Areas",
}
MEASURES = {"count": "Count", "rate": "Rate per 1,000 residents", "change": "Change"}
MEASURED = {"rate": ("areas",), "change": ("areas", "density", "grid", "streets")}  # the shows that each suits
CONCENTRATIONS = ("repeats", "density", "grid", "streets")  # which a station or a patrol's habits would dominate
METHODS = {
    "natural": "Natural breaks",
    "quantile": "Quantiles",
    "equal": "Equal intervals",
    "deviation": "Standard deviations",
}
COMPARISONS = {"before": "The period before", "year": "A year earlier"}
OWN_KEYS = ("show", "layer", "measure", "classes", "breaks", "compare", "step", "cell", "bandwidth", "overlay", "frame")
MOST_BREAKS = 12


@dataclass(frozen=True)
class Choice:
    selection: Selection  # with real dates; those of one step, if the slider is at one
    clearance: Clearance
    show: str = "pins"
    layer: Layer | None = None  # of areas
    measure: str = "count"
    method: str = "natural"
    breaks: tuple[float, ...] | None = None
    whole: Selection | None = None  # the period that the slider steps through, if it is at a step
    other: Selection | None = None  # the period that it is compared with
    cell_m: float | None = None
    bandwidth_m: float | None = None
    overlays: tuple[str, ...] = ()
    frame: maps.Bounds | None = None
    assumed: tuple[str, ...] = ()  # sentences on the filters that were added by default

    @classmethod
    def parse(cls, query: QueryDict, clearance: Clearance) -> "Choice":
        query = with_period(query)
        selection, assumed = weighing.WeighingForm.read(query, clearance), list[str]()
        show = _one_of(query, "show", SHOWS, "areas" if query.get("layer") else "pins")
        if show in CONCENTRATIONS:
            selection, assumed = cells.of_citizens(selection)
        measure = _one_of(query, "measure", MEASURES)
        if show not in MEASURED.get(measure, SHOWS):
            raise Refusal(f"The measure {measure} does not suit {show}. It suits: {', '.join(MEASURED[measure])}.")
        whole, stepped = None, selection
        if step := query.get("step"):
            whole, stepped = selection, timeline.step_of(selection, _day(step, "a step"))
        compare = query.get("compare") or ("before" if measure == "change" else "")
        return cls(
            stepped,
            clearance,
            show,
            _layer(query.get("layer")) if show == "areas" else None,
            measure,
            _one_of(query, "classes", METHODS),
            _breaks(query.get("breaks") or ""),
            whole,
            _other(stepped, selection, compare) if compare else None,
            _length(query.get("cell")),
            _length(query.get("bandwidth")),
            overlays=tuple(dict.fromkeys(filter(None, query.getlist("overlay")))),
            frame=parse_box(frame) if (frame := query.get("frame")) else None,
            assumed=tuple(assumed),
        )

    @property
    def periods(self) -> list[Selection]:
        """Those that are counted, in the order of their maps."""
        return [self.other, self.selection] if self.other else [self.selection]

    @property
    def panels(self) -> int:
        return 1 if self.measure == "change" else len(self.periods)

    @property
    def noun(self) -> str:
        return NOUNS[self.selection.records]

    def summed(self, counts: pl.Series) -> str:
        return self.counted(round(float(counts.sum()), 6))

    def counted(self, number: float) -> str:
        """Such as "1 call", "1,200 calls" or, weighed aoristically, "2.5 calls"."""
        said = f"{number:,.0f}" if number % 1 == 0 or abs(number) >= 100 else f"{number:.3g}"
        return f"{said} {self.noun.removesuffix('s') if said == '1' else self.noun}"


def with_period(query: QueryDict) -> QueryDict:
    """A copy that names its dates, relative or real."""
    query = query.copy()
    if not any(query.get(key) for key in ("last", "from", "to")):
        query["last"] = DEFAULT_PERIOD
    return query


def _one_of(query: QueryDict, key: str, allowed: Mapping[str, str], default: str = "") -> str:
    value = query.get(key) or default or next(iter(allowed))
    if value not in allowed:
        raise Refusal(f'"{value}" is not a choice of {key}. Choose from: {", ".join(allowed)}.')
    return value


def _layer(name: str | None) -> Layer:
    if layer := Layer.of_areas(name) if name else Layer.objects.filter(kind="areas").first():
        return layer
    raise Refusal("There is no area layer to shade. Import one, or show a grid.")


def _breaks(text: str) -> tuple[float, ...] | None:
    try:
        numbers = sorted({float(word) for word in text.replace(",", " ").split()})
    except ValueError:
        numbers = [math.nan]
    if len(numbers) > MOST_BREAKS or not all(abs(number) < 1e12 for number in numbers):
        raise Refusal(f'"{text}" is not a list of up to {MOST_BREAKS} breaks. Write it as 5, 10, 20.')
    return tuple(numbers) or None


def _length(text: str | None) -> float | None:
    return projection.parse_length(text) if text else None


def _day(text: str, what: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise Refusal(f'"{text}" is not {what}. Write a date as YYYY-MM-DD.') from None


def _other(stepped: Selection, whole: Selection, compare: str) -> Selection:
    """A date says where the other period begins. It is always as long as this one, but for a leap day."""
    first, last = stepped.first, stepped.last
    if not first or not last:
        raise Refusal("A comparison needs a period with a beginning and an end. Choose one under Period.")
    try:
        if compare == "year":
            return replace(stepped, first=fields.months_before(first, 12), last=fields.months_before(last, 12))
        shift = last - first + timedelta(1)
        if compare != "before":
            shift = (whole.first or first) - _day(compare, 'a comparison: "before", "year" or its first day')
        return replace(stepped, first=first - shift, last=last - shift)
    except (OverflowError, ValueError):
        raise Refusal("The period to compare with runs off the calendar. Choose other dates.") from None


def kinds(clearance: Clearance) -> dict[str, str]:
    """The kinds of which there is a record to see, with their names."""
    dated = {kind: Selection(kind).visible_to(clearance).order_by("local_date").values("local_date") for kind in NOUNS}
    return {kind: NOUNS[kind].capitalize() for kind, rows in dated.items() if rows.first()}  # ordered, to use the index
