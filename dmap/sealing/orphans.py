"""What only removed rows had used: a residence, a ruling on its address, a wording of an offence."""

import polars as pl
from django.db.models import Q

from dmap import bulk
from dmap.imports import files
from dmap.imports.withholding import rules, spelling
from dmap.imports.withholding.removal import Removed
from dmap.locations.models import Correction, Location, Membership
from dmap.records.categories import SEPARATOR
from dmap.records.models import Batch, Code, CodeSet


def drop_locations(removed: Removed) -> pl.DataFrame:
    """Gives the `address` of each, and whether it `is_unknown` to the geobase.

    Records, persons and versions are all made from the kept rows, so a location that those do not name is unused.
    """
    ids = _of_removed(removed, "location_id", pl.Int32)
    for batch in Batch.objects.filter(kind__in=rules.KINDS).exclude(parts=[]).only("parts") if len(ids) else ():
        used = files.scan(batch, batch.parts).select(pl.col("location_id").unique()).collect().to_series()
        ids = ids.filter(~ids.is_in(used.implode()))
    table, chosen = Location._meta.db_table, [bulk.array(ids)]
    gone = bulk.read(
        f"SELECT address, lon IS NULL FROM {table} WHERE id = ANY(%s::int[])",
        {"address": pl.String, "is_unknown": pl.Boolean},
        chosen,
    )
    if len(ids):
        bulk.execute(f"DELETE FROM {Membership._meta.db_table} WHERE location_id = ANY(%s::int[])", chosen)
        bulk.execute(f"DELETE FROM {table} WHERE id = ANY(%s::int[])", chosen)
    return gone


def drop_rulings(addresses: pl.Series) -> None:
    """Those on these texts, unless a location that remains starts with the same words."""
    texts = {spelling.squash(address) for address in addresses} - {""}
    for ruling in Correction.objects.exclude(kind__in=(*Correction.ON_NAMES, Correction.Kind.PLACE)) if texts else ():
        if spelling.squash(ruling.text) in texts:
            pattern = r"^\W*" + r"\W*".join(spelling.words(ruling.text))
            if not Location.objects.filter(address__iregex=pattern).exists():
                ruling.delete()


def drop_codes(removed: Removed) -> None:
    """One that an admin has reviewed is the agency's own vocabulary, and stays."""
    texts = set(_of_removed(removed, "codes", pl.String).str.split(SEPARATOR).explode().drop_nulls())
    for source in {change.batch.source_id for change in removed.changes if change.batch.kind != "persons"}:
        unused = set(texts)
        for batch in Batch.objects.filter(source=source).exclude(parts=[]).only("parts") if texts else ():
            used = files.scan(batch, batch.parts).select(pl.col("codes").unique()).collect().to_series()
            unused -= set(used.str.split(SEPARATOR).explode())
        if ids := list(
            Code.objects.filter(source=source, text__in=unused, reviewed=False).values_list("id", flat=True)
        ):
            CodeSet.objects.filter(Q(codes__overlap=ids) | Q(earlier__overlap=ids)).delete()
            Code.objects.filter(id__in=ids).delete()


def _of_removed(removed: Removed, column: str, kind: type[pl.DataType]) -> pl.Series:
    found = (rows[column] for change in removed.changes for rows in change.parsed if column in rows.columns)
    return pl.concat([pl.Series(dtype=kind), *found]).unique()
