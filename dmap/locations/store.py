"""Adding locations, and geocoding them again. Callers hold `revisions.writing`."""

import hashlib
from collections.abc import Callable

import polars as pl
from django.db import connection
from django.db.models import Max, QuerySet
from django.db.models.expressions import RawSQL

from dmap import bulk
from dmap.agency import projection, revisions
from dmap.agency.models import Agency
from dmap.locations import gazetteer
from dmap.locations.matching import INPUTS, RESULTS, TEXT_INPUTS, Matcher
from dmap.locations.models import Location, Membership
from geocoding import home_towns

LONGEST_TEXT = 500
AT_A_TIME = 200_000
PER_WRITE = 25_000
TOWN_SAMPLE = 3000
_TABLE = Location._meta.db_table


class Resolver:
    """Gives each row of an import its location, geocoding each distinct input once."""

    def __init__(self) -> None:
        self._seen = pl.DataFrame(schema={"input": pl.String, "location_id": pl.Int32})
        self._has_seen_all = not Location.objects.exists()
        self._matcher: Matcher | None = None
        self._added = 0

    def location_ids(self, inputs: pl.DataFrame) -> pl.Series:
        """`inputs` has the columns of `INPUTS`, any of which may be null."""
        inputs = inputs.select(
            pl.col(TEXT_INPUTS).fill_null("").str.slice(0, LONGEST_TEXT), pl.col("given_lon", "given_lat").round(7)
        )
        # Whole numbers, whose text cannot change with a library's way of printing fractions.
        degrees = (pl.col("given_lon", "given_lat") * 1e7).round().cast(pl.Int64).cast(pl.String).fill_null("")
        inputs = inputs.with_columns(input=pl.concat_str(*TEXT_INPUTS, degrees, separator="\x1f"))
        if self._seen.height > 5 * AT_A_TIME:
            self._seen, self._has_seen_all = self._seen.clear(), False
        unseen = inputs.unique("input", maintain_order=True).join(self._seen, on="input", how="anti")
        if not unseen.is_empty():
            self._seen = pl.concat([self._seen, self._find_or_add(unseen)])
        return inputs.select("input").join(self._seen, on="input", how="left", maintain_order="left")["location_id"]

    def finish(self) -> None:
        for model in (Location, Membership) if self._added else ():
            bulk.analyze_if_changed(model, self._added)

    def _find_or_add(self, inputs: pl.DataFrame) -> pl.DataFrame:
        digests = [hashlib.blake2b(text.encode(), digest_size=16).hexdigest() for text in inputs["input"].to_list()]
        inputs = inputs.with_columns(digest=pl.Series(digests))
        stored = pl.DataFrame(schema={"digest": pl.String, "id": pl.Int32})
        if not self._has_seen_all:
            stored = bulk.read(
                f"SELECT replace(digest::text, '-', ''), id FROM {_TABLE} WHERE digest = ANY(%s::uuid[])",
                stored.schema,
                [bulk.array(inputs["digest"])],
            )
        # In order of address, so that one street's look-ups and index entries come together.
        new = inputs.join(stored, on="digest", how="anti").sort("address", "digest")
        if not new.is_empty():
            new = new.with_columns(id=_reserve_ids(new.height))
            self._add(new)
            self._added += new.height
            stored = pl.concat([stored, new.select("digest", "id")])
        return inputs.join(stored, on="digest").select("input", location_id="id")

    def _add(self, new: pl.DataFrame) -> None:
        if self._matcher is None:
            if new["given_lon"].is_not_null().any():
                projection.settle_centre(*new.select("given_lon", "given_lat").median().row(0))
            if _learn_towns(new.sort("digest")["address"]):
                geocode_again()
            self._matcher = Matcher()
        for some in new.iter_slices(PER_WRITE):
            with gazetteer.not_collecting():
                located = some.select("id", "digest", *INPUTS).hstack(self._matcher.results(some))
            bulk.write(Location, located)
            self._matcher.areas.add_memberships(located)


def _reserve_ids(count: int) -> pl.Series:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT min(id) FROM "
            "(SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id')::regclass)) AS id "  # looked up once
            "FROM generate_series(1, %s)) AS ids",
            [_TABLE, count],
        )
        first = cursor.fetchone()[0]
    return pl.int_range(first, first + count, dtype=pl.Int32, eager=True)  # unbroken, as there is only one writer


def _learn_towns(new: pl.Series | None = None) -> bool:
    """Learn from a sample of all addresses which suffixes mean this town, and say whether that changed.

    Digests are random, so the first few by digest are a fair sample. A small file cannot outvote those before it.
    """
    stored = Location.objects.aggregate(count=Max("id", default=0))["count"]
    fresh = [] if new is None else new.head(TOWN_SAMPLE * len(new) // (len(new) + stored)).to_list()
    if new is not None and len(fresh) < min(len(new), stored / 10, TOWN_SAMPLE / 10):
        return False
    texts = [*fresh, *Location.objects.order_by("digest").values_list("address", flat=True)[: TOWN_SAMPLE - len(fresh)]]
    agency = Agency.current()
    towns = sorted({*agency.towns, *home_towns(texts, gazetteer.current(agency))})
    return towns != agency.towns and bool(Agency.objects.update(towns=towns))


def geocode_again(
    among: QuerySet[Location] | None = None, progress: Callable[[float], None] = lambda share: None
) -> int:
    """Bring locations in line with the geobase and the corrections, and return how many moved."""
    locations = Location.objects.all() if among is None else among
    last = locations.aggregate(last=Max("id"))["last"]
    if last is None:
        return 0
    if among is None:
        _learn_towns()
    matcher, moved, done = Matcher(), 0, 0
    columns = {"id": pl.Int32} | INPUTS | RESULTS
    while done < last:
        progress(done / last)
        before = bulk.read(locations.filter(id__gt=done).order_by("id").values_list(*columns)[:AT_A_TIME], columns)
        after = before.select("id", *INPUTS).hstack(matcher.results(before))
        bulk.update(Location, _differing(after, before, *RESULTS).select("id", *RESULTS))
        elsewhere = _differing(after, before, "lon", "lat")
        bulk.execute(
            f"DELETE FROM {Membership._meta.db_table} WHERE layer_id = ANY(%s) AND location_id = ANY(%s::int[])",
            [[layer.id for layer in matcher.areas.layers], bulk.array(elsewhere["id"])],
        )
        matcher.areas.add_memberships(elsewhere)
        moved, done = moved + elsewhere.height, before["id"][-1]
    revisions.raise_data()
    return moved


def _differing(after: pl.DataFrame, before: pl.DataFrame, *columns: str) -> pl.DataFrame:
    return after.filter(pl.any_horizontal(after[name].ne_missing(before[name]) for name in columns))


def with_ids(ids: pl.Series) -> QuerySet[Location]:
    return Location.objects.filter(id__in=RawSQL("SELECT unnest(%s::int[])", [bulk.array(ids)]))
