"""How many records are located, and where they pile up suspiciously."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from django.db import connection
from django.db.models import Value
from numpy.typing import NDArray

from dmap import bulk
from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance
from dmap.agency import revisions
from dmap.errors import Refusal
from dmap.locations import piles
from dmap.locations.areas import plain_name
from dmap.locations.models import PRECISIONS, Location, Pile
from dmap.locations.store import with_ids
from dmap.records import categories, columns, counting
from dmap.records.models import Record, Source
from dmap.review.queue import method_name

LEAST_RATE = 0.85
# An address is a pile if, within one source, it meets all three.
PILE_SHARE, PILE_RECORDS, PILE_TIMES_MEAN = 0.005, 25, 10
# A coordinate is a pile if it meets both. One that stands for a block or a corner has many addresses on few streets.
SHARED_ADDRESSES, SHARED_STREETS = 10, 5
MOST_PILES = 50

_RECORD = np.dtype([(name, "i4") for name in ("source", "location", "codeset", "weight", "day")])
_OUTCOME = ("method", "precision", "zone", "doubtful")
_COUNT = pl.col("weight").cast(pl.Int64).sum().alias("records")
_SUMS = ("records", "located", "doubtful")
_NUMBER = "^[0-9-]+ (BLOCK )?"


@dataclass(frozen=True)
class Quality:
    rates: pl.DataFrame  # source, by, name, records, located, doubtful
    piles: pl.DataFrame  # key, label, source, addresses, records; a row for each source that has records there

    def by(self, what: str, source: int | None) -> pl.DataFrame:
        rows = self.rates.filter(pl.col("by") == what, pl.col("source") == source if source else True)
        rows = rows.group_by("name").agg(pl.sum(*_SUMS)).sort("records", "name", descending=[True, False])
        rate = pl.col("located") / pl.col("records")
        # Rounded down, so that 84.99% does not read as 85.0%, nor a rate with failures as 100%.
        return rows.with_columns(
            percent=(pl.col("located") * 1000 // pl.col("records") / 10).round(1),
            share=100 * pl.col("records") / pl.sum("records"),
            unlocated=pl.col("records") - pl.col("located"),
            is_low=rate < LEAST_RATE,
        )


def of(clearance: Clearance) -> Quality:
    """Records count by their weight, as on a map: a retraction counts for nothing."""
    made: list[Quality] = []

    def part(name: str) -> pl.DataFrame:
        def make() -> pl.DataFrame:
            made[:] = made or [_measure(clearance)]
            return getattr(made[0], name)

        return counting.cached(("geocoding quality", name, clearance.restricted), make)

    return Quality(part("rates"), part("piles"))


def _measure(clearance: Clearance) -> Quality:
    visible = Record.objects.visible_to(clearance).filter(weight__gt=0)
    sent = ("source_id", "location_id", "codeset_id", "weight", "local_date - DATE '1970-01-01'")
    read = columns.read(visible, _RECORD, *sent)
    outcomes, places = _outcomes()
    at = _by_location(read)
    at = at.with_columns(places[name][at["location"]] for name in ("outcome", "address"))
    records = pl.from_numpy(read)
    records = records.with_columns(places[name][records["location"]] for name in ("located", "doubtful"))
    return Quality(_rates(records, at.join(outcomes, on="outcome")), _piles(at))


def _by_location(records: NDArray) -> pl.DataFrame:
    """The weight of each source at each location, by `bincount`, which is much quicker than so many groups."""
    parts = [pl.DataFrame(schema=dict.fromkeys(("source", "location", "weight"), pl.Int32))]
    for source in np.flatnonzero(np.bincount(records["source"])):
        own = records["source"] == source
        weights = np.bincount(records["location"][own], records["weight"][own])
        held = np.flatnonzero(weights)
        parts.append(pl.DataFrame({"source": source, "location": held, "weight": weights[held]}).cast(pl.Int32))
    return pl.concat(parts)


def _outcomes() -> tuple[pl.DataFrame, pl.DataFrame]:
    """The distinct results; and, in the row of each location's id, its result and a number for its address if located.

    Texts travel as hashes, which are read several times faster.
    """
    kind = np.dtype([("id", "i4"), ("outcome", "i8"), ("address", "i8")])
    outcome = f"hashtextextended(concat_ws('|', {', '.join(_OUTCOME)}), 0)"
    address = "CASE WHEN lon IS NULL OR key = '' THEN 0 ELSE hashtextextended(key, 0) END"
    read = columns.read(Location.objects.all(), kind, "id", outcome, address)
    by_id = np.zeros(read["id"].max(initial=0) + 1, kind)
    by_id[read["id"]] = read
    examples = pl.from_numpy(read).unique("outcome")
    named = with_ids(examples["id"]).values_list("id", *_OUTCOME)
    outcomes = bulk.read(named, {"id": pl.Int32} | dict.fromkeys(_OUTCOME, pl.String) | {"doubtful": pl.Boolean})
    outcomes = outcomes.join(examples.select("id", "outcome"), on="id").with_columns(
        located=pl.col("precision") != "none"
    )
    flags = outcomes.select("outcome", "located", "doubtful")
    return outcomes, pl.from_numpy(by_id).join(flags, on="outcome", how="left", maintain_order="left")


def _rates(records: pl.DataFrame, at: pl.DataFrame) -> pl.DataFrame:
    def summed(rows: pl.DataFrame, *by: str) -> pl.DataFrame:
        sums = rows.group_by("source", "located", "doubtful", *by).agg(_COUNT)
        return sums.with_columns(pl.col("located", "doubtful") * pl.col("records"))

    def named(rows: pl.DataFrame, by: str, name: pl.Expr) -> pl.DataFrame:
        return rows.group_by("source", name=name).agg(pl.sum(*_SUMS)).with_columns(by=pl.lit(by))

    def looked_up(column: str, names: dict) -> pl.Expr:
        return pl.col(column).replace_strict(names, default="Not given", return_dtype=pl.String)

    plain, coded = summed(at, "method", "precision", "zone"), summed(records, "codeset")
    described = categories.describe(coded["codeset"].unique().to_list())
    leading = {id_: one.categories[0] for id_, one in described.items() if one.categories}
    sources = {source.id: source_name(source) for source in Source.objects.all()}
    zoned = plain.filter((pl.col("zone") != "").any().over("source"))
    district = plain_name("zone").replace("", "Not given")
    if zoned["source"].n_unique() > 1:  # one source's beat 3 is not another's district 3
        district = looked_up("source", sources) + ": " + district
    parts = [
        named(plain, "source", looked_up("source", sources)),
        named(plain, "precision", looked_up("precision", PRECISIONS)),
        named(
            plain, "method", looked_up("method", {method: method_name(method) for method in plain["method"].unique()})
        ),
        named(zoned, "district", district),
        named(coded, "category", looked_up("codeset", leading)),
        named(summed(records, "day"), "month", pl.col("day").cast(pl.Date).dt.strftime("%Y-%m")),
    ]
    return pl.concat(parts)


def source_name(source: Source) -> str:
    return source.name if source.name == source.kind else f"{source.name} ({source.kind})"


def _piles(records: pl.DataFrame) -> pl.DataFrame:
    marked = list(Pile.objects.values_list("key", flat=True))
    schema = {"location": pl.Int32} | dict.fromkeys(("key", "label", "own_key", "text"), pl.String)
    places = [pl.DataFrame(schema=schema)] + [
        bulk.read(piles.locations_at(key).values_list("id", Value(key), "label", "key", "address"), schema)
        for key in {*_heaped_addresses(records), *_shared_points(), *marked}
    ]
    key, address = pl.col("key"), pl.when(pl.col("own_key") == "").then("text").otherwise("own_key")
    is_point = key.str.starts_with("@")
    there = records.join(pl.concat(places), on="location").with_columns(
        addresses=address.n_unique().over(key),
        streets=address.str.replace(_NUMBER, "").n_unique().over(key),
        label=pl.when(is_point).then(key.str.slice(1).str.replace(",", ", ")).otherwise(pl.max("label").over(key)),
    )
    is_shared = (pl.col("addresses") >= SHARED_ADDRESSES) & (pl.col("streets") >= SHARED_STREETS)
    there = there.filter(~is_point | is_shared | key.is_in(marked))
    return there.group_by("key", "label", "source", "addresses").agg(_COUNT)


def _heaped_addresses(records: pl.DataFrame) -> list[str]:
    count = pl.col("records")
    at = records.group_by("source", "address").agg(pl.first("location"), _COUNT)
    at = at.with_columns(total=count.sum().over("source")).filter(pl.col("address") != 0)
    others = (count.sum().over("source") - count) / (pl.len().over("source") - 1).clip(1)
    at = at.filter(count >= PILE_RECORDS, count >= PILE_SHARE * pl.col("total"), count >= PILE_TIMES_MEAN * others)
    return list(with_ids(at.top_k(MOST_PILES, by="records")["location"]).values_list("key", flat=True))


def _shared_points() -> list[str]:
    """Found among all locations. The caller weighs each again, by the records that its user may see."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""WITH supplied AS (
                SELECT lon, lat, coalesce(nullif(key, ''), address) AS written, count(*) OVER (PARTITION BY lon, lat)
                FROM {Location._meta.db_table} WHERE method = 'supplied'
            ), shared AS (
                SELECT lon, lat, count(DISTINCT regexp_replace(written, %s, '')) AS streets
                FROM supplied WHERE count >= %s GROUP BY lon, lat
            ) SELECT lon, lat FROM shared WHERE streets >= %s ORDER BY streets DESC, lon, lat LIMIT %s""",
            [_NUMBER, SHARED_ADDRESSES, SHARED_STREETS, MOST_PILES],
        )
        return [piles.point_key(lon, lat) for lon, lat in cursor.fetchall()]


def mark(actor: Actor, key: str) -> None:
    with revisions.writing():
        if not Record.objects.visible_to(actor.clearance).filter(location__in=piles.locations_at(key)).exists():
            raise Refusal("No record lies there, so there is nothing to leave out. Check the address.")
        pile, is_new = Pile.objects.get_or_create(key=key, defaults={"who": actor.name})
        if is_new:
            audit.log(actor, "mark pile", f"pile {pile.id}", text=key)
            revisions.raise_data()


def unmark(actor: Actor, key: str) -> None:
    with revisions.writing():
        for pile in Pile.objects.filter(key=key):
            audit.log(actor, "unmark pile", f"pile {pile.id}", text=key)
            pile.delete()
            revisions.raise_data()
