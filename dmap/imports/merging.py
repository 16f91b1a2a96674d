"""Brings the stored records in line with the live batches, when one batch joins them or leaves.

The records with the batch and without it are both worked out from the kept rows, and the database is given the
difference. Importing and undoing are thus one operation in two directions, and no order of them can drift.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

import polars as pl
from django.db.models import QuerySet

from dmap import bulk
from dmap.imports import files, folding, staging
from dmap.imports.folding import KEY, Replacement, State
from dmap.records import categories
from dmap.records.models import Batch, Person, Record, Source, Version

_RECORD_COLUMNS = [
    "case_number",
    "start",
    "end",
    "reported",
    "precision",
    "local_date",
    "local_hour",
    "location_id",
    "codeset_id",
    "disposition",
    "extra",
    "parts",
    "flagged",
]
_PERSON_COLUMNS = ["case_number", "identity", "name", "birth_date", "age", "role", "location_id", "local_date", "extra"]
MOST_CASES_LISTED = 200_000


@dataclass
class Outcome:
    records: int = 0  # that the batch speaks of
    added: int = 0
    updated: int = 0
    removed: int = 0
    overruled: int = 0  # a batch of higher rank says otherwise
    shared: int = 0  # were stored already
    strangers: int = 0  # of those, how many now have another date and another place
    retractions: int = 0  # left with a negative weight
    kinds: dict[str, int] = field(default_factory=dict)
    locations: list[pl.DataFrame] = field(default_factory=list)  # location_id, records
    blank_keys: list[pl.DataFrame] = field(default_factory=list)  # of records that take their case's place
    removed_ids: list[pl.Series] = field(default_factory=list)
    updated_ids: list[pl.Series] = field(default_factory=list)
    days: set[date] = field(default_factory=set)  # that gained or lost a record, or the date of one's report
    cases: list[pl.Series] | None = field(default_factory=list)  # with any change; None if they are too many to list

    def touch(self, before: pl.DataFrame, after: pl.DataFrame) -> None:
        """Note the versions that go, and those that come or take their place."""
        dates = [name for name in (*KEY, "local_date", "reported") if name in after.columns]
        for ours, theirs in ((before, after), (after, before)):
            redated = ours.select(dates).join(theirs.select(dates), on=dates, how="anti", nulls_equal=True)
            self.days.update(redated["local_date"].drop_nulls().unique())
        if self.cases is not None:
            self.cases.append(pl.concat([before["case_number"], after["case_number"]]).drop_nulls().unique())
            if sum(map(len, self.cases)) > MOST_CASES_LISTED:
                self.cases = None


class _Ranked:
    """A source's batches from lowest rank to highest, and the tables that hold what they add up to."""

    def __init__(self, source: Source, batches: Iterable[Batch]) -> None:
        self._source = source
        self._model: type[Record | Person] = Person if source.kind == "persons" else Record
        self._ranked = sorted(batches, key=lambda one: (one.as_of, one.turn, one.id))
        self._replacements = [
            Replacement(rank, one.replaces_from, one.replaces_to)
            for rank, one in enumerate(self._ranked)
            if one.replaces_from and one.replaces_to
        ]

    def _rows_of(self, keys: pl.DataFrame, rank: int, parts: list[dict]) -> pl.DataFrame | None:
        low, high = keys.select(low=pl.min("key"), high=pl.max("key")).row(0)
        parts = [part for part in parts if part["keys"][0] <= high and part["keys"][1] >= low]
        if not parts:
            return None
        within = self._scan(rank, parts).filter(pl.col("key").is_between(pl.lit(low), pl.lit(high)))
        return within.join(keys.lazy(), on=KEY, how="semi").collect(engine="streaming")

    def _scan(self, rank: int, parts: list[dict]) -> pl.LazyFrame:
        rows = files.scan(self._ranked[rank], parts)
        return rows.with_columns(rank=pl.lit(rank, pl.Int32), counts=pl.lit(parts[0]["counts"]))

    def _apply(self, before: State, after: State, outcome: Outcome) -> None:
        old, new = before.current, after.current
        added = new.join(old, on=KEY, how="anti")
        removed = old.join(new, on=KEY, how="anti")
        updated = new.join(old, on=KEY, how="semi").join(old, on=[*KEY, "digest"], how="anti")
        outcome.touch(removed, added)
        outcome.touch(old.join(updated, on=KEY, how="semi"), updated)
        removed, updated = self._with_ids(removed), self._with_ids(updated)
        if not removed.is_empty():
            table = self._model._meta.db_table
            bulk.execute(f"DELETE FROM {table} WHERE id = ANY(%s::bigint[])", [bulk.array(removed["id"])])
        bulk.update(self._model, self._stored_form(updated, "id"))
        outcome.removed_ids.append(removed["id"])
        outcome.updated_ids.append(updated["id"])
        inserted = self._stored_form(added.sort("local_date", "key"), *KEY)
        bulk.write(self._model, inserted.with_columns(source_id=self._source.id))
        self._apply_history(before.history, after.history)
        outcome.added += added.height
        outcome.updated += updated.height
        outcome.removed += removed.height

    def _with_ids(self, versions: pl.DataFrame) -> pl.DataFrame:
        if versions.is_empty():
            return versions.with_columns(id=pl.lit(0, pl.Int64))
        stored = bulk.read(
            f"SELECT id, key, kind FROM {self._model._meta.db_table} WHERE source_id = %s AND key = ANY(%s)",
            {"id": pl.Int64, "key": pl.String, "kind": pl.String},
            [self._source.id, versions["key"].to_list()],
        )
        return versions.join(stored, on=KEY)

    def _stored_form(self, versions: pl.DataFrame, *identity: str) -> pl.DataFrame:
        """As the table has them. `cases.refresh` then puts right what depends on the rest of a case."""
        if self._model is Person:
            return versions.select(*identity, *_PERSON_COLUMNS, restricted=False)
        inherits = pl.col("blank") & pl.col("case_number").is_not_null()
        return categories.with_codesets(self._source, versions).select(
            *identity,
            *_RECORD_COLUMNS,
            blank_location_id=pl.when(inherits).then("location_id"),
            weight="count",
            restricted="flagged",
        )

    def _apply_history(self, before: pl.DataFrame, after: pl.DataFrame) -> None:
        identity = [*KEY, "rank"]
        batch_id = pl.col("rank").replace_strict({rank: one.id for rank, one in enumerate(self._ranked)})
        if not (gone := before.join(after, on=identity, how="anti")).is_empty():
            bulk.execute(
                f"DELETE FROM {Version._meta.db_table} WHERE (key, kind, batch_id) IN "
                "(SELECT * FROM unnest(%s::text[], %s::text[], %s::int[]))",
                [column.to_list() for column in gone.select(*KEY, batch_id)],
            )
        if not (new := after.join(before, on=identity, how="anti")).is_empty():
            stored = self._stored_form(new.with_columns(batch_id=batch_id), *KEY, "batch_id")
            columns = [*KEY, "batch_id", "location_id", *(["codeset_id"] if self._model is Record else [])]
            values = pl.struct(pl.exclude(*columns, "restricted", "blank_location_id")).struct.json_encode()
            bulk.write(Version, stored.select(*columns, values=values))


class Merge(_Ranked):
    def __init__(self, source: Source, batch: Batch) -> None:
        super().__init__(source, [*_live(source).exclude(id=batch.id), batch])
        self._batch, self._rank = batch, self._ranked.index(batch)
        self._has_counts = any(part["counts"] for one in self._ranked for part in one.parts)

    def add(self, progress: Callable[[float], None]) -> Outcome:
        outcome = Outcome()
        for own, without, with_it in self._states(progress):
            self._apply(without, with_it, outcome)
            _tally(own, without.current, with_it.current, outcome)
        return outcome

    def remove(self, progress: Callable[[float], None]) -> Outcome:
        outcome = Outcome()
        for _, without, with_it in self._states(progress):
            self._apply(with_it, without, outcome)
        return outcome

    def _states(self, progress: Callable[[float], None]) -> Iterator[tuple[pl.DataFrame, State, State]]:
        """For one range of keys at a time: the batch's own versions, the state without it, and the state with it."""
        others = [one for one in self._replacements if one.rank != self._rank]
        is_own = pl.col("rank") == self._rank
        for number, (keys, own) in enumerate(self._affected()):
            progress(min(number / len(self._batch.parts), 1))
            rows = pl.concat([own, *self._neighbours(keys)])
            versions = folding.versions_of(rows)
            without = folding.state_of(versions.filter(~is_own), rows.filter(~is_own), others)
            yield versions.filter(is_own), without, folding.state_of(versions, rows, self._replacements)

    def _affected(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """The keys of the batch with its rows, then the other keys in the range that it replaces, with no rows."""
        for part in self._batch.parts:
            own = self._scan(self._rank, [part]).collect()
            yield own.select(KEY), own
        first, last = self._batch.replaces_from, self._batch.replaces_to
        if not first or not last:
            return
        earlier = [
            self._scan(rank, [part]).filter(pl.col("local_date").is_between(first, last)).select(KEY)
            for rank, batch in enumerate(self._ranked[: self._rank])
            for part in batch.parts
            if part["dates"][0] <= last.isoformat() and part["dates"][1] >= first.isoformat()
        ]
        if earlier:
            own_keys = self._scan(self._rank, self._batch.parts).select(KEY)
            missing = pl.concat(earlier).unique().join(own_keys, on=KEY, how="anti").sort("key").collect()
            for keys in missing.iter_slices(staging.ROWS_PER_PART):
                yield keys, own.clear()

    def _neighbours(self, keys: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """For these keys: the rows of every higher rank, and of the nearest lower rank, below which nothing changes."""
        for rank, batch in reversed(list(enumerate(self._ranked))):
            if rank == self._rank or keys.is_empty():
                continue
            if (found := self._rows_of(keys, rank, batch.parts)) is None:
                continue
            yield found
            if rank < self._rank and not self._has_counts:
                keys = keys.join(found, on=KEY, how="anti")


class Revision(_Ranked):
    """For live batches whose kept rows have been changed. `earlier` gives, by batch, the parts that they had."""

    def __init__(self, source: Source, earlier: Mapping[int, list[dict]]) -> None:
        super().__init__(source, _live(source))
        self._earlier = earlier

    def apply(self, changed: pl.DataFrame) -> Outcome:
        """Work these keys out again."""
        outcome = Outcome()
        for keys in changed.select(KEY).unique().sort("key").iter_slices(staging.ROWS_PER_PART):
            before, after = self._state(keys, self._earlier), self._state(keys, {})
            bulk.execute(
                f"DELETE FROM {Version._meta.db_table} WHERE batch_id = ANY(%s) AND (key, kind) IN "
                "(SELECT * FROM unnest(%s::text[], %s::text[]))",
                [[one.id for one in self._ranked], *(column.to_list() for column in keys)],
            )
            self._apply(State(before.current, before.history.clear()), after, outcome)
        return outcome

    def _state(self, keys: pl.DataFrame, parts: Mapping[int, list[dict]]) -> State:
        found = (self._rows_of(keys, rank, parts.get(one.id, one.parts)) for rank, one in enumerate(self._ranked))
        nothing = self._scan(0, self._ranked[0].parts[:1]).clear().collect()
        rows = pl.concat([nothing, *(some for some in found if some is not None)])
        return folding.state_of(folding.versions_of(rows), rows, self._replacements)


def _live(source: Source) -> QuerySet[Batch]:
    return source.batches.filter(status=Batch.Status.LIVE).defer("report", "layout")


def _tally(own: pl.DataFrame, before: pl.DataFrame, after: pl.DataFrame, outcome: Outcome) -> None:
    """What became of the batch's own records."""
    outcome.records += own.height
    if not before.is_empty() or after.height != own.height:
        outcome.overruled += own.filter(~pl.col("counts")).join(after, on=[*KEY, "digest"], how="anti").height
        shared = own.join(before, on=KEY)
        moved = pl.col("location_id") != pl.col("location_id_right")
        redated = (pl.col("local_date") - pl.col("local_date_right")).dt.total_days().abs() > 1
        outcome.shared += shared.height
        outcome.strangers += shared.filter(moved & redated).height
        own = pl.concat([after.join(own, on=KEY, how="semi"), own.join(after, on=KEY, how="anti")])
    for kind, records in own["kind"].value_counts().iter_rows():
        outcome.kinds[kind] = outcome.kinds.get(kind, 0) + records
    if "count" in own.columns:
        outcome.retractions += int((own["count"] < 0).sum())
        outcome.blank_keys.append(own.filter("blank", pl.col("case_number").is_not_null()).select(KEY))
    outcome.locations.append(own["location_id"].value_counts(name="records"))
