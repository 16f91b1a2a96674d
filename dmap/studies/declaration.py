"""An analysis is declared once. Its form page, run, result page, downloads and command all derive from that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django import forms

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.outputs.kinds import Output, Result
from dmap.records.selection import Selection
from dmap.studies.forms import StudyForm
from dmap.studies.naming import Names


@dataclass(frozen=True)
class Inputs:
    values: Mapping[str, Any]  # the form's cleaned data
    selection: Selection
    clearance: Clearance
    agency: Agency
    seed: int
    progress: Callable[[float, str], None]  # the share done and the stage; raises once the run is cancelled


@dataclass(frozen=True)
class Picker:
    """Parameters that can be changed on the result page at once, because the result holds what is needed."""

    form: type[forms.Form]  # the study's form inherits it too
    redraw: Callable[[Result, Mapping[str, Any]], Sequence[Output]]  # from the result's tables, never from records
    pictures: tuple[str, ...]  # the names of those it redraws; the form is shown if the result has them all
    hint: str


@dataclass(frozen=True)
class Study:
    """The site imports every declaration, so `compute` imports slow libraries itself."""

    name: str
    title: str
    purpose: str
    form: type[StudyForm]
    compute: Callable[[Inputs], Result]  # sees the database as it stood when it began; may raise a Refusal
    place: int = 100  # in the list of studies; by default, last
    picker: Picker | None = None
    open_tables: tuple[str, ...] = ()  # the names of those that the page does not fold away
    page: str = "studies/result.html"  # or a template that extends it
    page_context: Callable[[Result, Names], dict[str, Any]] | None = None  # what such a template needs besides
    is_offered: Callable[[Agency], bool] = lambda agency: True  # on the list of studies
    warm: Callable[[], None] | None = None  # what a worker does as it starts, so that the first user need not wait
