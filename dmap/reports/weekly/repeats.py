"""Repeat addresses: the few places that hold much of the work."""

from dataclasses import dataclass, replace

import polars as pl
from django.db.models import QuerySet

from analysis import changes
from analysis.periods import Period
from dmap import bulk
from dmap.geobase.models import Area
from dmap.locations import piles
from dmap.locations.models import Location
from dmap.lookup import sites
from dmap.outputs.kinds import Table
from dmap.records import categories, counting
from dmap.reports.weekly import wording
from dmap.reports.weekly.blocks import Rows
from dmap.reports.weekly.scope import Scope, dates

MARKS = {"block": "whole block", "intersection": "intersection", "place": "named place"}
MOST_LISTED = 500  # in the workbook
TOP_SHARE = 0.2
KEY = "A block or an intersection stands for many addresses. ▲ and ▼ mark changes beyond chance."


@dataclass(frozen=True)
class Repeats:
    scope: Scope
    period: Period
    records: pl.DataFrame  # located: place, key, address, precision, area, category, weight, is_now
    is_compared: bool
    notes: list[str]

    def ranked(self, area: Area | None = None) -> pl.DataFrame:
        """Every place with a record in the period, busiest first. Each change is judged among all the city's places."""
        now, before = pl.col("weight").filter("is_now"), pl.col("weight").filter(~pl.col("is_now"))
        places = self.records.group_by("place").agg(
            pl.col("key", "address", "precision", "area").sort_by("location").first(),
            count=now.sum(),
            before=before.sum(),
        )
        counts, earlier = places["count"].to_numpy(), places["before"].to_numpy()
        contrast = changes.contrast(counts, earlier, 1, changes.among_cells(counts, earlier))
        [flagged] = changes.beyond_chance([(contrast.p_value, contrast.least_p_value)])
        places = places.with_columns(flagged=flagged & self.is_compared)
        sums = self.records.filter("is_now").group_by("place", "category").agg(pl.sum("weight"))
        leading = sums.sort("weight", "category", descending=[True, False]).unique("place", keep="first")
        places = places.join(leading.rename({"weight": "of_category"}), on="place").filter(pl.col("count") > 0)
        places = places.filter(area=area.id) if area else places
        places = places.sort("count", "address", "place", descending=[True, False, False])
        return places.with_columns(cumulative=pl.col("count").cum_sum() / pl.col("count").sum())

    def sentence(self, places: pl.DataFrame) -> str:
        total, repeated = int(places["count"].sum()), places.filter(pl.col("count") > 1)
        noun, when = self.scope.noun, f"in the {self.period.name} from {dates(self.period)}"
        if repeated.is_empty():
            return f"No place had two {noun} {when}."
        top = places["cumulative"][max(round(TOP_SHARE * len(places)) - 1, 0)]
        return (
            f"{total:,} located {noun} fell at {len(places):,} places {when}. The {len(repeated):,} with two or more "
            f"had {repeated['cumulative'][-1]:.0%} of them, and the busiest fifth had {top:.0%}."
        )

    def table(self, places: pl.DataFrame, most: int, title: str = "") -> Rows:
        listed = places.filter(pl.col("count") > 1).head(most).to_dicts()
        rows = [
            [
                f"{at}. {_named(place)}",
                f"{place['category']} ({place['of_category']:,})",
                f"{place['count']:,}",
                *([f"{place['before']:,}", _change(place)] if self.is_compared else ["no data", "no data"]),
                f"{place['cumulative']:.1%}",
            ]
            for at, place in enumerate(listed, 1)
        ]
        flagged = [(row, place["count"] > place["before"]) for row, place in enumerate(listed) if place["flagged"]]
        return Rows(
            ["Place", "Commonest", self.period.name, "Before", "Change", "Running share"],
            rows,
            title,
            right=[2, 3, 4, 5],
            rises=[(row, 4) for row, rose in flagged if rose],
            falls=[(row, 4) for row, rose in flagged if not rose],
            links=[(row, 0, sites.link(place["key"])) for row, place in enumerate(listed) if place["key"]],
        )

    def sheet(self, places: pl.DataFrame) -> Table:
        names = {area.id: area.name for area in self.scope.areas}
        frame = (
            places.filter(pl.col("count") > 1)
            .head(MOST_LISTED)
            .select(
                "address",
                pl.col("precision")
                .replace_strict(MARKS, default="address", return_dtype=pl.String)
                .alias("stands_for"),
                pl.col("area").replace_strict(names, default="", return_dtype=pl.String),
                "count",
                pl.when(self.is_compared).then("before"),
                pl.when(self.is_compared).then("flagged").alias("beyond_chance"),
                pl.col("cumulative").round(4).alias("cumulative_share"),
                pl.col("category").alias("commonest"),
            )
        )
        return Table("repeat_addresses", "Repeat addresses", frame, [self.sentence(places), *self.notes])


def of(pack: Scope) -> Repeats | None:
    """Of calls where they cover the period, since a troubled address makes many calls and few reports."""
    calls = pack.calls()
    scope = calls if calls and (calls.covers(pack.month) or not pack.covers(pack.month)) else pack
    if not (period := scope.longest_period()):
        return None
    is_compared = scope.era.compares(period.before().first, period.last)
    selection = scope.selection(replace(period, first=period.before().first) if is_compared else period)
    found, _ = counting.rows(selection, scope.clearance)
    records = pl.from_numpy(found[found["weight"] > 0]).with_columns(pl.col("day").cast(pl.Date))
    described = categories.describe(records["codeset"].unique().to_list())
    leading = {codeset: (its.categories or ["No category"])[0] for codeset, its in described.items()}
    records = records.join(
        _places(Location.objects.filter(id__in=selection.visible_to(scope.clearance).values("location"))),
        on="location",
        how="left",
    )
    records = records.with_columns(
        category=pl.col("codeset").replace_strict(leading, default=None, return_dtype=pl.String),
        is_now=pl.col("day") >= period.first,
        is_piled=pl.col("location").is_in(piles.marked().locations.tolist()),
    )
    if scope.layer:
        records = records.join(counting.memberships(scope.layer), on="location", how="left")
    else:
        records = records.with_columns(area=pl.lit(None, pl.Int32))

    piled = int(records.filter("is_now", "is_piled", pl.col("place").is_not_null())["weight"].sum())
    totals = counting.totals(scope.selection(period), scope.clearance)
    notes = [*counting.left_out_notes(selection, totals), piles.Marked.sentence(piled, scope.noun)]
    if scope.records != "calls":
        notes.insert(0, f"There is no data on calls for this period, so these are {scope.noun}.")
    kept = records.filter(pl.col("place").is_not_null(), ~pl.col("is_piled"))
    return Repeats(scope, period, kept, is_compared, list(filter(None, notes)))


def _places(locations: QuerySet[Location]) -> pl.DataFrame:
    """A place is a building, block or intersection. Failing that it is a supplied point."""
    columns = dict.fromkeys(("key", "label", "address", "precision"), pl.String) | dict.fromkeys(
        ("lon", "lat"), pl.Float64
    )
    frame = bulk.read(locations.filter(lon__isnull=False).values_list("id", *columns), {"location": pl.Int32} | columns)
    key, label, address = (pl.col(name).replace("", None) for name in ("key", "label", "address"))
    point = pl.format("{}, {}", pl.col("lat").round(5), pl.col("lon").round(5))
    return frame.select(
        "location",
        "key",
        place=pl.coalesce(key, point),
        address=pl.coalesce(label, address, point),
        precision=pl.when(key.str.contains(" BLOCK "))
        .then(pl.lit("block"))
        .when(key.str.contains("&"))
        .then(pl.lit("intersection"))
        .otherwise("precision"),
    )


def _named(place: dict) -> str:
    return f"{place['address']} ({MARKS[place['precision']]})" if place["precision"] in MARKS else place["address"]


def _change(place: dict) -> str:
    change = f"{place['count'] - place['before']:+,}" if place["count"] != place["before"] else "0"
    return f"{wording.ARROWS[place['count'] > place['before']]}\u00a0{change}" if place["flagged"] else change
