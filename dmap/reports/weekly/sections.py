"""What each standard section says."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from analysis import changes, periods
from analysis.periods import Compared, Period
from dmap.geobase.models import Area
from dmap.outputs.kinds import Chart, Series, Table, numbers
from dmap.outputs.pdf import Bullets, Figures, Heading, Paragraph
from dmap.phrases import day
from dmap.records import counting, coverage, eras
from dmap.reports.weekly import comparison, hours, pictures, repeats, tally, wording
from dmap.reports.weekly.blocks import Block, Content, Picture
from dmap.reports.weekly.plans import STANDARD
from dmap.reports.weekly.scope import MOST_DISTRICTS, Scope, area_name, dates
from dmap.reports.weekly.tally import Cell, Tally

MOST_SENTENCES = 8
MOST_AREAS = 40  # rows of the table by area; the workbook has them all
STALE_DAYS = 14
WEEKS_CHARTED = 26
LEFT_OUT = "Restricted records, such as sex offences and juvenile cases, are left out of every count and map."


@dataclass(frozen=True)
class Maker:
    """Works out what sections share only once, and only if one needs it."""

    scope: Scope
    draws: bool = True

    @cached_property
    def tally(self) -> Tally:
        return tally.of(self.scope, self.scope.areas)

    @cached_property
    def repeats(self) -> repeats.Repeats | None:
        return repeats.of(self.scope)

    def make(self, kind: str) -> Content:
        if kind in pictures.MAPS:
            return Content([*pictures.MAPS[kind](self.tally)] if self.draws else [])
        return SECTIONS[kind](self)


def cautions(scope: Scope) -> list[str]:
    """What a reader must know of the data before any figure."""
    through, said = eras.complete_through(scope.records), []
    if not scope.covers(scope.week):
        notes = coverage.of(scope.selection(scope.week)).notes
        said.append(
            " ".join([f"No data: {dates(scope.week)} is not wholly covered, so it is compared with nothing.", *notes])
        )
    elif through == scope.ending and (age := (scope.agency.today - scope.ending).days) > STALE_DAYS:
        said.append(f"The data is complete only through {day(scope.ending)}, {age:,} days before this pack was made.")
    return said + [eras.THINNING] * eras.thins_out(scope.records, scope.ending) + scope.era.notes


def _summary(maker: Maker) -> Content:
    scope, counted = maker.scope, maker.tally
    blocks: list[Block] = [Paragraph(text, "warning") for text in cautions(scope)]
    blocks.append(Figures([_figure(compared, counted.cells[0]) for compared in counted.compared]))
    blocks += _changes(counted, counted.cells, "What changed beyond chance", MOST_SENTENCES)
    if chart := _trend(counted):
        blocks.append(Picture(chart, 0.4))
    if not scope.clearance.restricted:
        blocks.append(Paragraph(LEFT_OUT, "note"))
    said = [*cautions(scope), *wording.beyond_chance(counted, counted.cells)] or [_no_flags(counted)]
    return Content(blocks, [Table("changes", "Beyond chance", pl.DataFrame({"finding": said}))])


def _figure(compared: Compared, cell: Cell) -> tuple[str, str, str]:
    period = compared.period
    what = f"{period.name}: {dates(period)}"
    if compared.count is None:
        return what, "No data", "Some of these days are not covered."
    against, when = ("before", f"in the {period.days} days before") if period.recent else ("last year", "last year")
    if against not in compared.baselines:
        return what, f"{compared.count[cell.row]:,.0f}", f"No data for {when.removeprefix('in ')}."
    change, _, chance = wording.verdict(compared, against, cell).rpartition(", ")
    under = f"{change} from {compared.baselines[against].value[cell.row]:,.0f} {when}: {chance}."
    return what, f"{compared.count[cell.row]:,.0f}", under


def _changes(counted: Tally, cells: list[Cell], title: str, most: int) -> list[Block]:
    said = wording.beyond_chance(counted, cells)
    blocks: list[Block] = [Heading(title, 2)] if title else []
    blocks.append(Bullets(said[:most]) if said else Paragraph(_no_flags(counted), "finding"))
    if len(said) > most:
        blocks.append(
            Paragraph(f"{len(said) - most:,} more are marked in the tables and listed in the workbook.", "note")
        )
    if title and (others := wording.largest_within_chance(counted, cells, 3)):
        blocks += [Heading("The week's largest other changes", 2), Bullets(others)]
        if others[0].endswith(wording.WATCH):
            blocks.append(Paragraph(wording.WATCH_NOTE, "note"))
    return blocks


def _no_flags(counted: Tally) -> str:
    if any(compared.baselines for compared in counted.compared):
        moved = "rose" if counted.history.may_be_short else "rose or fell"
        return f"Nothing {moved} by more than its ordinary ups and downs."
    return "No data: there is no pair of whole periods to compare."


def _trend(counted: Tally) -> Chart | None:
    history, scope = counted.history, counted.scope
    weeks = [scope.week]
    while len(weeks) < WEEKS_CHARTED:
        weeks.insert(0, Period("", weeks[0].before().first, weeks[0].before().last, recent=1))
    while weeks and not history.is_covered(weeks[0]):
        weeks.pop(0)

    def totals(of: list[Period]) -> list[float | None]:
        return numbers(history.count(week)[0] if history.is_covered(week) else np.nan for week in of)

    series = [Series("Each week", totals(weeks))]
    if any(earlier := totals([week.years_ago(1) for week in weeks])):
        series.append(Series("A year earlier", earlier, "line"))
    labels = [day(week.last)[:-5] for week in weeks]
    title = f"{scope.noun.capitalize()} by week"
    return Chart("weeks", title, labels, series, "In the 7 days to this date") if len(weeks) > 2 else None


def _comparison(maker: Maker) -> Content:
    scope, counted = maker.scope, maker.tally
    note = f"{scope.noun.capitalize()}. A record with several offences counts once in each of their categories."
    return Content(
        [
            Heading(STANDARD["comparison"], new_page=not scope.areas),
            comparison.table(counted, counted.within(None)),
            Paragraph(note, "note"),
        ],
        [comparison.sheet(counted, "comparison", "Comparison")],
    )


def _areas(maker: Maker) -> Content:
    scope, counted = maker.scope, maker.tally
    if not scope.layer or not scope.areas:
        return Content()
    city, *areas = counted.totals()
    notes = []
    if len(areas) > MOST_AREAS:
        size = counted.history.count(scope.month)
        notes.append(f"These are the busiest {MOST_AREAS} of {len(areas):,} areas. The workbook has them all.")
        areas = sorted(areas, key=lambda cell: -size[cell.row])[:MOST_AREAS]
    if period := scope.longest_period():
        counts = counting.by_area(scope.selection(period), scope.clearance, scope.layer)
        if counts.unlocated or counts.outside:
            apart = f"{counts.unlocated:,} unlocated and {counts.outside:,} outside"
            notes.append(f"In no area, of the city's {counts.total:,} in {period.name}: {apart}.")
    table = comparison.table(counted, [*areas, city], by_place=True)
    return Content([Heading(STANDARD["areas"], new_page=True), table, *(Paragraph(note, "note") for note in notes)])


def _calls(maker: Maker) -> Content:
    if maker.scope.records == "calls" or not (scope := maker.scope.calls()):
        return Content()
    counted = tally.of(scope, [])
    blocks = [*(Paragraph(text, "warning") for text in scope.era.notes), *_changes(counted, counted.cells, "", 4)]
    return Content(
        [Heading(STANDARD["calls"], new_page=True), *blocks, comparison.table(counted, counted.cells)],
        [comparison.sheet(counted, "calls", "Calls")],
    )


def _repeats(maker: Maker) -> Content:
    blocks: list[Block] = [Heading(STANDARD["repeats"], new_page=bool(maker.repeats))]
    if not (found := maker.repeats):
        return Content([*blocks, _uncovered(maker.scope)])
    places = found.ranked()
    blocks.append(Paragraph(found.sentence(places), "finding"))
    if (table := found.table(places, 25)).rows:
        blocks.append(table)
    blocks.append(Paragraph(" ".join([repeats.KEY, *found.notes]), "note"))
    if table.rows and maker.draws:
        blocks += pictures.repeat_places(found.scope, found.period)
    return Content(blocks, [found.sheet(places)])


def _hours(maker: Maker) -> Content:
    scope, counted = maker.scope, maker.tally
    if not (period := scope.longest_period()):
        return Content([Heading(STANDARD["hours"]), _uncovered(scope)])
    cells = [*_sums(counted, None), *counted.commonest(period)[:8]]
    made, notes = hours.profiles(scope, period, cells)
    if made[0].events < hours.FEWEST:
        said = f"Too few of these {scope.noun} have a time of day to say when they peak."
        return Content([Heading(STANDARD["hours"]), Paragraph(said)])
    span, share = made[0].peak()
    said = f"The busiest hours are {span}, with {share:.0%} of the {scope.noun} from {dates(period)}."
    blocks: list[Block] = [
        Paragraph(said, "finding"),
        Picture(hours.grid(made[0], scope, period), 0.4),
        hours.table(made, notes=notes),
    ]
    sheet = Table("peak_hours", "Peak hours", hours.frame(made), [f"{dates(period)}.", *notes])
    return Content([Heading(STANDARD["hours"], new_page=True), *blocks], [sheet])


def _sums(counted: Tally, area: Area | None) -> list[Cell]:
    return [cell for cell in counted.within(area) if cell.category in ("", *tally.HEADED)]


def _uncovered(scope: Scope) -> Paragraph:
    return Paragraph(f"No data: {dates(scope.week)} is not wholly covered.")


def _districts(maker: Maker) -> Content:
    return Content([block for area in maker.scope.districts for block in _district(maker, area)])


def _district(maker: Maker, area: Area) -> list[Block]:
    scope, counted = maker.scope, maker.tally
    cells, period = counted.within(area), scope.longest_period()
    blocks: list[Block] = [Heading(area_name(area), new_page=bool(period)), *_changes(counted, cells, "", 4)]
    blocks.append(comparison.table(counted, cells, recent_only=True))
    if found := maker.repeats:
        title = f"Repeat addresses: {found.scope.noun}"
        if (table := found.table(found.ranked(area), 5, title)).rows:
            blocks.append(table)
    if period:
        made, _ = hours.profiles(scope, period, _sums(counted, area))
        if (peaks := hours.table(made, f"Peak hours, over {period.name}")).rows:
            blocks.append(peaks)
    return [*blocks, *(pictures.district(counted, area) if maker.draws else [])]


def _about(maker: Maker) -> Content:
    scope = maker.scope
    said = [
        "Before is the period of the same length just before. Last year is the same dates a year earlier.",
        f"Normal is where {changes.NORMAL_SHARE:.0%} of counts should fall, going by the same season in up to "
        f"{periods.YEARS} earlier years. It needs {periods.FEWEST_YEARS} such years.",
        "A count is marked ▲ or ▼ if it differs beyond chance from the period before, the weeks before that, last year "
        "or the normal. Chance is measured by how much that same count has varied in the past two years.",
        "A pack makes hundreds of comparisons, and the marks allow for that: if nothing had really changed, under one "
        f"pack in {1 / changes.LEVEL:.0f} would have one. So a real but small change may go unmarked.",
        "A percentage of a small count says little. A change from zero is given as a number.",
        "A record counts on the day it began. Late reports will add a few to the latest days.",
        "No data is not zero: a period with any day that the data does not cover is compared with nothing.",
    ]
    if len(scope.areas) > MOST_DISTRICTS:
        said.append(f"The layer has over {MOST_DISTRICTS} areas, so they have no pages of their own.")
    return Content([Heading(STANDARD["about"]), Bullets(said)])


SECTIONS: dict[str, Callable[[Maker], Content]] = {
    "summary": _summary,
    "comparison": _comparison,
    "areas": _areas,
    "calls": _calls,
    "repeats": _repeats,
    "hours": _hours,
    "districts": _districts,
    "about": _about,
}
