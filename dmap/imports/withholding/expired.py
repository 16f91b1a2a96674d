"""The verdict of retention periods, and what must be remembered of a case whose reports have expired."""

from collections.abc import Mapping
from datetime import date
from functools import cached_property

import polars as pl

from dmap import bulk
from dmap.imports.models import ExpiredCase, HashKey
from dmap.imports.reading import Layout, Table
from dmap.imports.withholding import marks, rules, spelling
from dmap.imports.withholding.rules import Rule, Verdict
from dmap.records import cases, wording
from dmap.records.categories import SEPARATOR
from dmap.records.models import Batch, Code, Person, Record

_TABLE = ExpiredCase._meta.db_table


class Expired(Rule):
    def __init__(self, cutoffs: Mapping[str, date]) -> None:
        """By kind of file, the first day that is kept."""
        self.cutoffs = cutoffs
        self._keys: dict[int | None, pl.DataFrame] = {}

    def is_idle(self, batch: Batch) -> bool:
        cutoff = self.cutoffs.get(batch.kind)
        if not cutoff or batch.status == Batch.Status.WAITING:  # its dates may yet be read in another way
            return True
        if batch.kind == "persons" or not batch.oldest or batch.oldest < cutoff:
            return False
        return self._expired_keys(batch).is_empty()

    def on_part(self, batch: Batch, rows: pl.DataFrame) -> Verdict:
        verdict = self._judge(batch, rules.facts_of_part(batch, rows))
        # An expired record's earlier versions go with it, whatever dates they gave.
        verdict.add(Verdict(rows.join(self._expired_keys(batch), on=["key", "kind"], how="semi")["row"]))
        return verdict

    def on_table(self, batch: Batch, table: Table, layout: Layout) -> Verdict:
        read, verdict, oldest = rules.facts_reader(batch.kind, table, layout), Verdict(), date.max
        for raw in table.chunks():
            facts = read(raw).filter("is_sound")
            verdict.add(self._judge(batch, facts))
            kept = facts.filter(pl.col("day") >= self.cutoffs[batch.kind])
            oldest = min(oldest, kept.select(pl.min("day")).item() or oldest)
        batch.oldest = oldest
        return verdict

    def _expired_keys(self, batch: Batch) -> pl.DataFrame:
        if batch.source_id not in self._keys:
            stored = (
                Person.objects.all() if batch.kind == "persons" else Record.objects.filter(kind__in=Record.Kind.values)
            )
            old = stored.filter(source=batch.source_id, local_date__lt=self.cutoffs[batch.kind])
            self._keys = {
                batch.source_id: bulk.read(old.values_list("key", "kind"), {"key": pl.String, "kind": pl.String})
            }
        return self._keys[batch.source_id]

    def _judge(self, batch: Batch, facts: pl.DataFrame) -> Verdict:
        old = (dated(facts) if batch.kind == "persons" else facts).filter(pl.col("day") < self.cutoffs[batch.kind])
        if batch.status != Batch.Status.UNDONE:
            self._remember(batch, old.drop_nulls("case"))
        return Verdict(old["row"])

    def _remember(self, batch: Batch, old: pl.DataFrame) -> None:
        """The rest of a case stays restricted when the part that made it so has gone."""
        if old.is_empty():
            return
        if batch.kind == "persons":
            old = cases.with_minors(old).rename({"is_minor": "restricted"})
        else:
            old = old.with_columns(restricted=pl.col("flagged").fill_null(False) | self._restricts(batch, old["codes"]))
        each = old.group_by("case").agg(pl.max("day"), pl.any("restricted"), first=pl.min("day"))
        if batch.kind != "persons":  # ages are taken at a case's earliest report, which is about to go
            young = self._persons.join(each.select("case", day="first"), on="case").filter(cases.is_minor("day"))
            each = each.with_columns(pl.col("restricted") | pl.col("case").is_in(young["case"].implode()))
        cases.hold(each.filter("restricted")["case"], while_stored=True)
        each = _with_digests(each).group_by("digest").agg(pl.max("day"), pl.any("restricted"))
        bulk.execute(f"CREATE TEMP TABLE expiring (LIKE {_TABLE})")
        bulk.write("expiring", each)
        bulk.execute(
            f"INSERT INTO {_TABLE} AS known TABLE expiring ON CONFLICT (digest) DO UPDATE "
            "SET day = greatest(known.day, excluded.day), restricted = known.restricted OR excluded.restricted "
            "WHERE excluded.day > known.day OR excluded.restricted > known.restricted; DROP TABLE expiring"
        )

    @cached_property
    def _persons(self) -> pl.DataFrame:
        stored = Person.objects.values_list("case_number", "birth_date", "age")
        return bulk.read(stored, {"case": pl.String, "birth_date": pl.Date, "age": pl.Int32})

    def _restricts(self, batch: Batch, codes: pl.Series) -> pl.Series:
        known = Code.objects.filter(source=batch.source_id)
        restricted = set(known.filter(Code.in_group("restricted")).values_list("text", flat=True))
        texts = codes.unique().str.split(SEPARATOR).explode().drop_nulls()
        for text in set(texts) - {"", *known.values_list("text", flat=True)}:
            guess = wording.suggest(text, is_call=batch.kind == "calls")
            if "restricted" in (*guess.groups, *wording.CATEGORIES[guess.category]):
                restricted.add(text)
        listed = [one for one in codes.drop_nulls().unique() if restricted.intersection(one.split(SEPARATOR))]
        return codes.is_in(listed).fill_null(False)


def dated(persons: pl.DataFrame) -> pl.DataFrame:
    """A person with no `day` takes that of their case's latest report, though it may have expired."""
    numbers = persons.filter(pl.col("day").is_null())["case"].drop_nulls().unique()
    stored = cases.days_of(numbers).select("case", day="last")
    days = pl.concat([stored, _remembered(numbers).select("case", "day")]).group_by("case").agg(latest=pl.max("day"))
    return persons.join(days, on="case", how="left").with_columns(day=pl.coalesce("day", "latest")).drop("latest")


def restrict_again(rows: pl.DataFrame) -> None:
    """Call it for rows being imported, which may belong to a case whose restricted part has expired."""
    if not ExpiredCase.objects.exists():
        return
    case = pl.coalesce("case", "id") if "codes" in rows.columns else pl.col("case")
    rows = rows.with_columns(case).drop_nulls("case")
    rows = rows.join(_remembered(rows["case"].unique()), on="case")
    is_held = pl.col("was_restricted") | (cases.is_minor("day") if "birth_date" in rows.columns else False)
    cases.hold(rows.filter(is_held)["case"], while_stored=True)


def _remembered(numbers: pl.Series) -> pl.DataFrame:
    wanted = _with_digests(numbers.to_frame("case"))
    known = bulk.read(
        f"SELECT replace(digest::text, '-', ''), day, restricted FROM {_TABLE} WHERE digest = ANY(%s::uuid[])",
        {"digest": pl.String, "day": pl.Date, "was_restricted": pl.Boolean},
        [bulk.array(wanted["digest"])],
    )
    return wanted.join(known, on="digest").drop("digest")


def _with_digests(rows: pl.DataFrame) -> pl.DataFrame:
    key = HashKey.current()
    digests = [marks.digest(key, "expired", spelling.squash(number)) for number in rows["case"]]
    return rows.with_columns(digest=pl.Series(digests, dtype=pl.String))
