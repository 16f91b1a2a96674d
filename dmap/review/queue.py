"""The texts that want a person's ruling, and what helps with one. Texts are reached only through visible records."""

from collections import Counter
from math import dist
from typing import Any, NamedTuple

import polars as pl
from django.db.models import Q, QuerySet, Sum

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.locations import corrections
from dmap.locations.matching import Matcher
from dmap.locations.models import PRECISIONS, Correction, Location
from dmap.locations.store import with_ids
from dmap.outputs import maps
from dmap.records import counting
from dmap.records.models import Record
from dmap.records.selection import Selection
from dmap.review import rulings, texts
from geocoding import Candidate, Match

SHOWN = {
    "": "Unlocated and doubtful",
    "unlocated": "Unlocated, in this town",
    "doubtful": "Doubtful",
    "elsewhere": "In other towns",
}
MOST_OPTIONS = 9  # one for each digit
MOST_FOUND = 2000
SHORTEST_SEARCH = 2
_OUTCOME = {"address": pl.String, "method": pl.String, "precision": pl.String, "doubtful": pl.Boolean}
METHODS = {
    "exact": "The address as written",
    "street_changed": "The address, with its street name mended",
    "renamed": "The address, under the street's other name",
    "between": "Between neighbouring addresses",
    "range": "Along the street's number range",
    "nearest": "By the nearest number",
    "block": "The middle of the block",
    "intersection": "Where the streets meet",
    "place": "A named place",
    "parcel": "By parcel id",
    "address_id": "By address id",
    "supplied": "The file's coordinates",
    "coordinates": "One of several, by the file's coordinates",
    "zone": "One of several, by the source's district",
    "corrected": "Corrected by a person",
    "not_a_place": "Marked as not a place",
    "ambiguous": "Several places fit",
    "out_of_town": "In another town",
    "no_street": "No such street",
    "no_number": "No such number",
    "no_crossing": "The streets do not meet",
    "mile_marker": "A mile marker or an exit",
    "no_parcel": "No such parcel",
    "street_only": "A street with no number",
    "unreadable": "Blank, or not an address",
}


class Option(NamedTuple):
    label: str
    lon: float
    lat: float
    precision: str
    note: str


def method_name(method: str) -> str:
    return METHODS.get(method) or method.replace("_", " ").capitalize()


def waiting(matcher: Matcher, clearance: Clearance, shown: str = "") -> pl.DataFrame:
    """`text`, `records` and `state` of each text that has no ruling yet, commonest first."""

    def gather() -> pl.DataFrame:
        rows = _wanting(clearance)
        rows = rows.filter(texts.squashed(rows["address"]) != "")
        rows = rows.filter(pl.Series([matcher.rulings.on(text) is None for text in rows["address"]], dtype=pl.Boolean))
        # Units go under their building, so that one ruling settles them all, unless the building needs none.
        forms = [matcher.rulings.forms(text) for text in rows["address"]]
        listed = [own[-1] if len(own) == 1 or _wants_ruling(matcher.match(own[-1])) else own[0] for own in forms]
        return _by_text(rows, listed)

    # A ruling that is waiting to be applied has raised no revision.
    rows = counting.cached(("review queue", clearance.restricted, matcher.rulings.ids), gather)
    return rows.filter(pl.col("state") == shown if shown else True)


def _wanting(clearance: Clearance) -> pl.DataFrame:
    """As `_counted`, for all that is unlocated or doubtful. That is so much that the maps' counts are quicker."""
    wanting = Location.objects.filter(Q(lon=None) | Q(doubtful=True))
    rows = bulk.read(wanting.values_list("id", *_OUTCOME), {"location": pl.Int32} | _OUTCOME)
    counts = pl.concat(counting.by_location(Selection(kind), clearance) for kind in Record.Kind.values)
    held = counts.filter(pl.col("drawn") > 0).join(rows, on="location")
    return held.group_by(*_OUTCOME).agg(records=pl.col("drawn").cast(pl.Int64).sum())


def search(matcher: Matcher, clearance: Clearance, typed: str) -> pl.DataFrame:
    """As `waiting`, for the texts of any state that hold these letters and digits."""
    if len(texts.squashed(pl.Series([typed]))[0]) < SHORTEST_SEARCH:
        return _by_text(_counted(Location.objects.none(), clearance), [])
    rows = _counted(texts.containing(typed), clearance).sort("records", "address", descending=[True, False])
    rows = rows.head(MOST_FOUND)
    return _by_text(rows, [matcher.rulings.forms(text)[0] for text in rows["address"]])


def _wants_ruling(found: Match) -> bool:
    return found.x is None or found.doubtful


def _counted(locations: QuerySet[Location], clearance: Clearance) -> pl.DataFrame:
    rows = _records(locations, clearance).values_list(*(f"location__{name}" for name in _OUTCOME))
    return bulk.read(rows.annotate(records=Sum("weight")), _OUTCOME | {"records": pl.Int64})


def _records(locations: QuerySet[Location], clearance: Clearance) -> QuerySet[Record]:
    return Record.objects.visible_to(clearance).filter(location__in=locations, weight__gt=0)


def _by_text(rows: pl.DataFrame, listed: list[str]) -> pl.DataFrame:
    state = pl.coalesce(
        pl.when(pl.col("method") == "out_of_town").then(pl.lit("elsewhere")),
        pl.when(pl.col("precision") == "none").then(pl.lit("unlocated")),
        pl.when("doubtful").then(pl.lit("doubtful")),
        pl.lit("located"),
    )
    rows = rows.with_columns(text=pl.Series(listed, dtype=pl.String), state=state)
    grouped = rows.group_by("text").agg(pl.sum("records"), pl.col("state").sort_by("records", "state").last())
    return grouped.sort("records", "text", descending=[True, False])


def may_see(matcher: Matcher, clearance: Clearance, listed: list[Correction]) -> list[Correction]:
    """An alias or a town's name is part of the geobase. Any other ruling quotes the records that hold its text."""
    covered = rulings.covered_by_each(
        matcher.rulings, {one.text for one in listed if one.kind not in Correction.ON_NAMES}
    )
    ids = pl.Series([id_ for its in covered.values() for id_ in its], dtype=pl.Int32)
    seen = set(_records(with_ids(ids), clearance).values_list("location", flat=True).distinct())
    return [one for one in listed if one.kind in Correction.ON_NAMES or not seen.isdisjoint(covered[one.text])]


def detail(matcher: Matcher, clearance: Clearance, text: str) -> dict[str, Any]:
    """Where a text's records are now and why, and the places that it might mean."""
    form, found = matcher.rulings.forms(text)[0], matcher.match(text)
    columns = ("address", "zone", "reason", "method", "doubtful", "label", "precision", "lon", "lat")
    held = _records(rulings.covered_by(matcher.rulings, form), clearance).values(*(f"location__{c}" for c in columns))
    tallies: dict[str, Counter] = {name: Counter() for name in ("address", "zone", "reason", "supplied", "stray")}
    is_open = False
    for counted in held.annotate(records=Sum("weight")):
        row = {name: counted[f"location__{name}"] for name in columns}
        row["supplied"] = row["method"] == "supplied" and (row["lon"], row["lat"])
        row["stray"] = row["doubtful"] and row["supplied"]
        is_open |= row["doubtful"] or row["lon"] is None
        for name, tally in tallies.items():
            if row[name]:
                tally[row[name]] += counted["records"]
    ruling, plain = matcher.rulings.on(text), matcher.gazetteer.geocode(text)
    offered = [*corrections.options(found), *corrections.options(plain)]
    if found.x is None and len(offered) < 2:
        offered += matcher.gazetteer.suggest(text, 4)
    listed = as_options(matcher, offered, found)[: MOST_OPTIONS - 1]
    for (lon, lat), _ in (tallies["stray"] or tallies["supplied"]).most_common(1):
        listed.append(Option("", lon, lat, "supplied", "Accepting pins the address there"))
    where = matcher.rulings.reading(text).where
    unknown = (
        name for name in (where.street, *where.crosses) if matcher.gazetteer.geocode(name).method != "street_only"
    )
    return {
        "text": form,
        "records": tallies["address"].total(),
        "supplied": tallies["supplied"].total(),
        "is_open": is_open and ruling is None,
        "is_located": found.x is not None,
        "reasons": tallies["reason"].most_common(4) or [(found.reason, 0)],
        "spellings": [spelling for spelling, _ in tallies["address"].most_common(6) if spelling != form],
        "districts": tallies["zone"].most_common(4),
        "street": next(unknown, where.street),
        "ending": rulings.foreign_ending(matcher, text),
        "ruling": ruling and {"id": ruling.id, "text": ruling.text, "said": rulings.described(ruling)},
        **offer(listed),
    }


def as_options(matcher: Matcher, candidates: list[Candidate], found: Match | None = None) -> list[Option]:
    """Without repeats. If the text is located, its place comes first and says so."""
    kept: list[Candidate] = []
    for one in candidates:
        if not any(one.label == other.label and dist((one.x, one.y), (other.x, other.y)) < 1 for other in kept):
            kept.append(one)
    lons, lats = matcher.local.to_degrees([one.x for one in kept], [one.y for one in kept])
    listed = [
        Option(one.label, round(lon, 7), round(lat, 7), one.precision, PRECISIONS[one.precision])
        for one, lon, lat in zip(kept, lons.tolist(), lats.tolist(), strict=True)
    ]
    if found and found.x is not None:
        listed[0] = listed[0]._replace(note=f"{listed[0].note}; the present match")
    return listed


def offer(listed: list[Option]) -> dict[str, Any]:
    return {"options": [option._asdict() for option in listed], "map": options_map(listed).to_json()}


def options_map(listed: list[Option]) -> maps.Map:
    marks = [
        maps.Point(one.lon, one.lat, one.label or one.note, one.precision, str(number), radius=11)
        for number, one in enumerate(listed, 1)
    ]
    return maps.points("candidates", "Candidates", reversed(marks))
