"""Importing and undoing a file of records or persons."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import shapely
from django.db.models import Max, QuerySet

from dmap import bulk
from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase import jurisdiction
from dmap.geobase.models import Jurisdiction
from dmap.imports.merging import Merge, Outcome
from dmap.imports.options import Options, Report
from dmap.imports.reading import Layout
from dmap.imports.staging import Stage
from dmap.locations import store
from dmap.locations.models import Location
from dmap.phrases import counted
from dmap.records import cases, categories, coverage
from dmap.records.models import Batch, Code, CodeSet, Person, Record, Source
from dmap.records.selection import NOUNS

Progress = Callable[[float, str], None]
MOST_REMOVED = 0.05
LEAST_LOCATED = 0.85
MOST_LOOKED_UP = 30_000  # one by one; for more, it is quicker to read the table


def add(
    source: Source,
    batch: Batch,
    layout: Layout,
    parts: Iterable[pl.DataFrame],
    report: Report,
    scratch: Path,
    progress: Progress,
) -> None:
    agency, options = Agency.current(), Options(**batch.options)
    stage = Stage(batch, agency.timezone, bool(layout.columns.get("count")), scratch)
    with bulk.writing_behind(backlog=24):
        for rows in parts:
            stage.add(rows)
        stage.keep()
    _rank(source, batch, options, stage.latest_day(agency.today))
    in_range = _records_in_range(source, batch)
    last_code = Code.objects.aggregate(last=Max("id", default=0))["last"]
    merge = Merge(source, batch)
    with bulk.writing_behind(backlog=1):
        outcome = merge.add(lambda share: progress(0.55 + 0.35 * share, "Storing"))
    progress(0.9, "Linking cases")
    source.kept = sorted({*source.kept, *layout.keep})
    settle({source: outcome})
    report.added, report.updated, report.removed = outcome.added, outcome.updated, outcome.removed
    report.unchanged = outcome.records - outcome.added - outcome.updated
    report.duplicate = stage.height - outcome.records
    report.located = _located(source, outcome)
    report.unlocated = outcome.records - report.located
    _explain(batch, outcome, report, source.codes.filter(id__gt=last_code))
    if outcome.removed > MOST_REMOVED * in_range:
        report.doubts.append(
            f"This would remove {outcome.removed:,} of the {in_range:,} records from {batch.replaces_from} to "
            f"{batch.replaces_to}. Check that the file covers that whole range."
        )
    if outcome.removed and (unread := report.rejected - report.withheld):
        report.doubts.append(
            f"This would remove {counted(outcome.removed, 'record')}, and the file has {counted(unread, 'bad row')}. "
            "A record whose row was rejected is removed as if the file had left it out, so mend those rows first."
        )
    if outcome.added and (twin := _read_otherwise(source, batch)):
        report.doubts.append(
            f"This same file is import {twin.id}, where it was read in another way, so {outcome.added:,} of its "
            "records would be stored a second time. Undo that import first."
        )
    if outcome.strangers >= 5 and outcome.strangers > outcome.shared / 2:
        report.doubts.append(
            f"{outcome.strangers:,} of the {outcome.shared:,} ids that this file shares with earlier ones have another "
            "date and another place, so they may be different events. If so, give the file a source of its own, or "
            "another id column."
        )


def remove(source: Source, batch: Batch, progress: Progress) -> str:
    outcome = Merge(source, batch).remove(lambda share: progress(0.9 * share, "Undoing"))
    Jurisdiction.objects.filter(origin=Jurisdiction.Origin.RECORDS).delete()
    settle({source: outcome})
    return f"{outcome.removed:,} removed, {outcome.updated:,} changed back, {outcome.added:,} restored"


def _rank(source: Source, batch: Batch, options: Options, latest_day: date) -> None:
    if options.replace_from and options.replace_to:
        if batch.kind == "persons":
            raise Refusal("A file of persons cannot replace a range of dates. Undo the earlier import instead.")
        batch.replaces_from, batch.replaces_to = map(date.fromisoformat, (options.replace_from, options.replace_to))
    batch.turn = batch.id
    live = source.batches.filter(status=Batch.Status.LIVE).order_by("as_of", "turn")
    same_file = [
        one
        for one in live.filter(sha256=batch.sha256)
        if one.layout and batch.layout and _read_alike(one.layout, batch.layout)
    ]
    if options.as_of:
        batch.as_of = date.fromisoformat(options.as_of)
    elif batch.replaces_from:  # to state a range is to ask that this file prevail there
        batch.as_of = max(latest_day, live.aggregate(latest=Max("as_of", default=latest_day))["latest"])
    elif same_file:  # sent again, it is no newer than it was
        batch.as_of, batch.turn = same_file[-1].as_of, same_file[-1].turn
    else:
        batch.as_of = latest_day


def _read_alike(first: dict, second: dict) -> bool:
    return all(first[choice] == second[choice] for choice in ("columns", "crs", "date_order", "times", "keep"))


def _read_otherwise(source: Source, batch: Batch) -> Batch | None:
    """A live import of the same rows, whose keys may differ from this one's."""
    for twin in source.batches.filter(status=Batch.Status.LIVE, sha256=batch.sha256):
        if twin.layout and batch.layout and not batch.replaces_from and not _read_alike(twin.layout, batch.layout):
            same_sheet = twin.options.get("sheet") == batch.options.get("sheet")
            if same_sheet and twin.layout["where"] == batch.layout["where"]:
                return twin
    return None


def _records_in_range(source: Source, batch: Batch) -> int:
    if not batch.replaces_from:
        return 0
    own = Record.objects.filter(source=source, kind__in=Record.Kind.values)
    return own.filter(local_date__range=(batch.replaces_from, batch.replaces_to)).count()


def settle(outcomes: Mapping[Source, Outcome]) -> None:
    """Put right all that depends on the records that changed."""
    changed = sum(one.added + one.removed for one in outcomes.values())
    for model in {Person if source.kind == "persons" else Record for source in outcomes}:
        bulk.analyze_if_changed(model, changed)
    bulk.execute(f"ANALYZE {CodeSet._meta.db_table}")
    categories.refresh()
    cases.drop_idle_holds()
    listed = [one.cases for one in outcomes.values() if one.cases is not None]
    numbers = pl.concat([pl.Series(dtype=pl.String), *(some for its in listed for some in its)])
    cases.refresh(numbers if len(listed) == len(outcomes) else None)
    for source, outcome in outcomes.items():
        if source.kind != "persons":
            coverage.refresh(source, Agency.current().today, outcome.days)
            outline_records()
    revisions.raise_data()


def outline_records() -> None:
    """With no geobase, the jurisdiction is drawn around the records, and drawn again only if they outgrow it."""
    if Jurisdiction.objects.exclude(origin=Jurisdiction.Origin.RECORDS).exists():
        return
    used = Location.objects.filter(id__in=Record.objects.values("location"), lon__isnull=False)
    lon, lat = bulk.read(
        used.order_by("digest").values_list("lon", "lat")[:50_000], dict.fromkeys(("lon", "lat"), pl.Float64)
    )
    drawn = jurisdiction.current()
    if len(lon) and (drawn is None or np.mean(shapely.intersects_xy(drawn, lon.to_numpy(), lat.to_numpy())) < 0.97):
        jurisdiction.store(jurisdiction.outline(lon.to_numpy(), lat.to_numpy()), Jurisdiction.Origin.RECORDS)
        revisions.raise_geobase()


def _located(source: Source, outcome: Outcome) -> int:
    counts = pl.concat(outcome.locations)
    among = Location.objects if counts.height > MOST_LOOKED_UP else store.with_ids(counts["location_id"])
    unlocated = bulk.read(among.filter(lon=None).values_list("id"), {"location_id": pl.Int32})
    located = counts.join(unlocated, on="location_id", how="anti")["records"].sum()
    if not any(keys.height for keys in outcome.blank_keys):
        return int(located)
    blank = pl.concat(outcome.blank_keys)
    inheriting = Record.objects.filter(source=source, blank_location__isnull=False, location__lon__isnull=False)
    if blank.height <= MOST_LOOKED_UP:
        inheriting = inheriting.filter(key__in=blank["key"].to_list())
    placed = bulk.read(inheriting.values_list("key", "kind"), {"key": pl.String, "kind": pl.String})
    return int(located) + blank.join(placed, on=["key", "kind"], how="semi").height


def _explain(batch: Batch, outcome: Outcome, report: Report, new_codes: QuerySet[Code]) -> None:
    for kind, records in outcome.kinds.items():
        if kind != batch.kind:
            report.notes.append(f"{records:,} are {NOUNS[kind]}, which are kept apart and not counted as incidents.")
    if report.duplicate:
        report.notes.append(f"{report.duplicate:,} rows share an id with another row, and are parts of its record.")
    if outcome.overruled:
        report.warnings.append(
            f"A newer file prevails for {counted(outcome.overruled, 'record')}: this one runs only to {batch.as_of}. "
            "If it is the more recent word, import it again with a later as-of date (--as-of)."
        )
    if outcome.retractions:
        report.warnings.append(f"{outcome.retractions:,} retractions match no record, and count as negative.")
    if held := new_codes.filter(Code.in_group("restricted")).count():
        report.warnings.append(
            f"New codes that are restricted: {held:,}. Their wording suggests a sex offence or a juvenile case, or "
            "says nothing. Their cases are hidden from those without clearance; review them under Data, Categories."
        )
    if batch.kind != "persons" and report.located < LEAST_LOCATED * outcome.records:
        report.warnings.append(
            f"Only {report.located / outcome.records:.0%} of these records are located, so maps may mislead. "
            "Importing addresses or streets, now or later, locates more; see also Geocoding."
        )
