"""The pack's maps. Each is a view of the workbench, and a period without whole data has none."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl
from django.http import QueryDict
from django.urls import reverse

from analysis.periods import Period
from dmap.geobase.models import Area
from dmap.maps import choices, described, overlays
from dmap.maps.window import Window
from dmap.outputs import maps
from dmap.records import counting
from dmap.reports.weekly import comparison
from dmap.reports.weekly.blocks import Block, Picture
from dmap.reports.weekly.scope import Scope, area_name, dates
from dmap.reports.weekly.tally import Tally

USUAL_MAPS = 15  # maps of categories bring a pack up to this many
CITY_MAPS, FEWEST_CATEGORIES, MOST_CATEGORIES = 5, 3, 6
# Those that a command meeting asks about first, because where they happen can be acted on.
LEADING = ("Robbery", "Burglary", "Motor vehicle theft", "Shots fired", "Aggravated assault", "Theft from vehicle")
THIS_WEEK = maps.Key("Last 7 days", "circle", *maps.POINT_COLOURS[1])
EARLIER = maps.Key("The 21 days before", "circle", "#5f6f8f", "#9aa8c2")
MOST_BY_AGE = 1500  # pins; more are gathered into clusters
FEW_PINS = 25  # a week with fewer shows no pattern, so 28 days are drawn


def of_view(query: QueryDict, title: str, scope: Scope) -> Picture:
    """Relative dates end with the pack, in the picture and in its link alike."""
    dated = choices.with_period(query)
    if dated.get("last"):
        dated["to"], dated["step"] = str(scope.ending), ""
    drawn = described.describe(dated, scope.clearance)
    return Picture(replace(drawn, title=title, notes=(f"{drawn.title}.", *drawn.notes)), 0.95, _link(dated))


def _link(query: QueryDict) -> str:
    return f"{reverse('maps:map')}?{query.urlencode()}"


def _map(
    scope: Scope, period: Period, title: str, category: str = "", area: Area | None = None, **keys: str
) -> list[Picture]:
    """Nothing, if there is nothing to draw."""
    selection = scope.selection(period, area, category)
    if not scope.covers(period) or counting.by_location(selection, scope.clearance)["lon"].is_null().all():
        return []
    query = selection.query()
    query.update(keys)
    if scope.layer and scope.districts and not area:
        query["overlay"] = scope.layer.name
    drawn = described.describe(query, scope.clearance)
    return [Picture(replace(drawn, title=f"{title}, {dates(period)}"), 0.95, _link(query))]


def _pin_period(counted: Tally, category: str, area: Area | None = None) -> Period:
    scope = counted.scope
    row = next((cell.row for cell in counted.within(area) if cell.category == category), None)
    is_sparse = row is not None and counted.history.count(scope.week)[row] < FEW_PINS
    return scope.month if is_sparse and scope.covers(scope.month) else scope.week


def _density(counted: Tally) -> list[Picture]:
    scope = counted.scope
    return _map(scope, scope.longest_period() or scope.week, f"Where {scope.noun} are concentrated", show="density")


def _change(counted: Tally) -> list[Picture]:
    scope = counted.scope
    for period in (scope.month, scope.week):
        if scope.era.compares(period.before().first, period.last):
            title = f"Rises and falls in {scope.noun} on the {period.name} before"
            return _map(scope, period, title, show="density", measure="change")
    return []


def _shaded(counted: Tally) -> list[Picture]:
    scope = counted.scope
    if not scope.layer:
        return []
    title = f"{scope.noun.capitalize()} by area"
    return _map(scope, scope.longest_period() or scope.week, title, show="areas", layer=scope.layer.name)


def _violent(counted: Tally) -> list[Block]:
    scope, period = counted.scope, _pin_period(counted, "violent")
    return _with_table(_map(scope, period, f"Violent {scope.noun}", "violent", show="categories"), counted, "violent")


def _categories(counted: Tally) -> list[Block]:
    scope = counted.scope
    period = scope.longest_period() or scope.week
    names = [cell.category for cell in counted.commonest(period)]
    names.sort(key=lambda name: LEADING.index(name) if name in LEADING else len(LEADING))
    wanted = min(max(USUAL_MAPS - CITY_MAPS - len(scope.districts), FEWEST_CATEGORIES), MOST_CATEGORIES)
    return [block for name in names[:wanted] for block in _with_table(_by_age(scope, period, name), counted, name)]


def _with_table(drawn: list[Picture], counted: Tally, category: str) -> list[Block]:
    """A category's map, and on the same page its counts by area."""
    if not drawn:
        return []
    cells = [cell for cell in counted.cells if cell.category == category]
    table = comparison.table(counted, [*cells[1:], *cells[:1]], by_place=True)
    return [replace(drawn[0], height=max(0.88 - 0.021 * len(cells), 0.6)), table]


def _by_age(scope: Scope, period: Period, category: str) -> list[Picture]:
    """A category's pins, with this week's standing out from the rest."""
    blocks = _map(scope, period, category, category, show="categories")
    total = counting.totals(scope.selection(period, None, category), scope.clearance).total
    if not blocks or period == scope.week or total > MOST_BY_AGE:
        return blocks
    size = 4.5 if total < 200 else 2.5
    [whole] = blocks
    assert isinstance(whole.output, maps.Map)
    earlier = replace(period, last=scope.week.before().last)
    given = [
        maps.Point(lon, lat, kind=key, radius=min(least + count**0.5, 12))
        for part, key, least in ((earlier, EARLIER, size), (scope.week, THIS_WEEK, size + 2))
        for lon, lat, count in counting.by_location(scope.selection(part, None, category), scope.clearance)
        .filter(pl.col("drawn") > 0)
        .select("lon", "lat", "drawn")
        .iter_rows()
    ]
    pins = maps.points("pins", whole.output.title, given, notes=whole.output.notes, order=[THIS_WEEK, EARLIER])
    if scope.layer and scope.districts:
        pins = pins.under(overlays.draw(scope.layer.name, Window.printed(whole.output.bounds, 1)))
    return [replace(whole, output=replace(pins, bounds=whole.output.bounds))]


def repeat_places(scope: Scope, period: Period) -> list[Picture]:
    return _map(scope, period, f"Places with repeated {scope.noun}", show="repeats")


def district(counted: Tally, area: Area) -> list[Picture]:
    title = f"{area_name(area)}: {counted.scope.noun}"
    return _map(counted.scope, _pin_period(counted, "", area), title, area=area, show="categories")


MAPS: dict[str, Callable[[Tally], Sequence[Block]]] = {
    "density": _density,
    "change": _change,
    "shaded": _shaded,
    "violent": _violent,
    "categories": _categories,
}
