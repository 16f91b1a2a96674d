"""What the studies of points share: by default they take calls from the public, mostly recent ones, and say so."""

from dataclasses import replace
from datetime import date

from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.records import cells, counting, coverage
from dmap.records.coverage import Span
from dmap.records.selection import NOUNS, Selection
from dmap.studies import periods
from dmap.studies.declaration import Inputs
from dmap.studies.forms import StudyForm


class PublicCallsForm(StudyForm):
    def clean(self) -> None:
        """Calls, if any from the public meet the other filters."""
        if not self.errors and not self.data.get("records"):
            otherwise, self.cleaned_data["records"] = self.cleaned_data["records"], "calls"
            if not self._has_records():
                self.cleaned_data["records"] = otherwise
        super().clean()

    def selection(self) -> Selection:
        return cells.of_citizens(super().selection())[0]

    def _has_records(self) -> bool:
        try:
            return self.selection().visible_to(self.clearance).exists()
        except (Refusal, ValueError):  # the selection is not checked yet; `clean` goes on to say what is wrong
            return False


class RecentForm(PublicCallsForm):
    default_days: int

    def selection(self) -> Selection:
        given = super().selection()
        covered = coverage.of(given)
        last = given.last or max(filter(None, (covered.through, given.first)), default=Agency.current().today)
        earliest = covered.first if covered.first and covered.first <= last else date.min
        first = date.min if self.cleaned_data["last"] == "all" else periods.ending(last, self.default_days)[0]
        if first.day > 1 and periods.is_by_month(given):  # to the nearest month, whose records are all on its first day
            first = min(first + 15 * coverage.DAY, last).replace(day=1)
        return replace(given, first=given.first or max(first, earliest), last=last)

    def resolved(self) -> dict[str, list[str]]:
        first, last = period(self.selection())
        return super().resolved() | {"from": [str(first)], "to": [str(last)]}


def period(selection: Selection) -> Span:
    assert selection.first and selection.last
    return selection.first, selection.last


def noun(selection: Selection) -> str:
    return (
        "calls from the public"
        if selection.initiator == ("citizen",) and selection.records == "calls"
        else NOUNS[selection.records]
    )


def others(inputs: Inputs) -> list[str]:
    """A sentence on the calls that the default leaves out, if it applies."""
    chosen = inputs.selection
    if chosen.records != "calls" or inputs.values["initiator"]:
        return []
    everyones = replace(chosen, initiator=())
    rest = counting.totals(everyones, inputs.clearance).total - counting.totals(chosen, inputs.clearance).total
    return [said + (f" That leaves out {rest:,}." if rest else "") for said in cells.of_citizens(everyones)[1]]


def too_few(counted: cells.Cells, needed: int) -> Refusal:
    chosen, covered = counted.selection, coverage.of(counted.selection)
    found = f"Only {counted.counted:,} of the {needed} needed" if counted.counted else f"No {noun(chosen)}"
    found += f" can be placed on the map ({chosen.describe()})."
    cause = "Widen the dates or the filters." if covered.overlaps else " ".join(covered.notes[:2])
    return Refusal(" ".join([found, *counted.notes(), cause]))
