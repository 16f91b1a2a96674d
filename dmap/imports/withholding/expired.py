"""The verdict of retention periods, and what must be remembered of a case whose reports have expired."""

from collections.abc import Mapping
from datetime import date, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import polars as pl
from django.db.models import Case, DateField, Func, Max, Q, QuerySet, When
from django.db.models.functions import Greatest, TruncDate
from django.db.models.lookups import LessThan

from dmap import bulk
from dmap.agency.models import Agency
from dmap.imports import layouts
from dmap.imports.models import ExpiredCase, HashKey
from dmap.imports.reading import Layout, Table
from dmap.imports.reading.chunk import Chunk
from dmap.imports.reading.records import RecordReader
from dmap.imports.withholding import marks, rules, spelling
from dmap.imports.withholding.rules import Rule, Verdict
from dmap.records import cases, wording
from dmap.records.categories import SEPARATOR
from dmap.records.models import Batch, Code, Person, Record

_TABLE = ExpiredCase._meta.db_table
_UNTIMED = (Record.Precision.DAY, Record.Precision.MONTH)
_TIMES = ("start", "end", "reported", "precision")
_FAR = timedelta(366)  # an end or a report so far ahead is mistyped, or stands for "still open"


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
        facts = rules.facts_of_part(batch, rows)
        verdict = self._judge(batch, dated(facts) if batch.kind == "persons" else facts.with_columns(_last_days(rows)))
        # An expired record's earlier versions go with it, whatever dates they gave.
        verdict.add(Verdict(rows.join(self._expired_keys(batch), on=["key", "kind"], how="semi")["row"]))
        return verdict

    def on_table(self, batch: Batch, table: Table, layout: Layout) -> Verdict:
        read, verdict, oldest = rules.facts_reader(batch.kind, table, layout), Verdict(), date.max
        for raw in table.chunks():
            facts = read(raw)
            if batch.kind == "persons":
                facts = dated(facts)
            else:  # no last day is before the first, so only rows that begin too early are read again
                last, early = facts["day"].clone(), (facts["day"] < self.cutoffs[batch.kind]).arg_true()
                if len(early):
                    found = RecordReader(table, layout, layouts.context(batch.kind))(Chunk(raw[early], table, layout))
                    last.scatter(early, _last_days(pl.DataFrame({name: found[name] for name in _TIMES})))
                facts = facts.with_columns(last=last)
            facts = facts.filter("is_sound")
            verdict.add(self._judge(batch, facts))
            kept = facts.filter(pl.col("last") >= self.cutoffs[batch.kind])
            oldest = min(oldest, kept.select(pl.min("last")).item() or oldest)
        batch.oldest = oldest
        return verdict

    def _expired_keys(self, batch: Batch) -> pl.DataFrame:
        if batch.source_id not in self._keys:
            cutoff, key = self.cutoffs[batch.kind], {"key": pl.String, "kind": pl.String}
            if batch.kind == "persons":
                early = Person.objects.filter(source=batch.source_id, local_date__lt=cutoff)
                persons = bulk.read(early.values_list(*key, "local_date"), key | {"day": pl.Date})
                old = persons.filter(_or_its_month("day") < cutoff).drop("day")
            else:
                old = bulk.read(records_past(cutoff).filter(source=batch.source_id).values_list(*key), key)
            self._keys = {batch.source_id: old}
        return self._keys[batch.source_id]

    def _judge(self, batch: Batch, facts: pl.DataFrame) -> Verdict:
        old = facts.filter(pl.col("last") < self.cutoffs[batch.kind])
        if batch.status != Batch.Status.UNDONE:
            self._remember(batch, old.drop_nulls("case"))
        return Verdict(old["row"])

    def _remember(self, batch: Batch, old: pl.DataFrame) -> None:
        """The rest of a case stays restricted when the part that made it so has gone."""
        if old.is_empty():
            return
        if batch.kind == "persons":
            old = cases.with_minors(old.with_columns(own="last").drop("last"))
            old = old.with_columns(last="own", restricted="is_minor")
        else:
            old = old.with_columns(restricted=pl.col("flagged").fill_null(False) | self._restricts(batch, old["codes"]))
        each = old.group_by("case").agg(pl.max("day", "last"), pl.any("restricted"), first=pl.min("day"))
        if batch.kind != "persons":  # ages are taken at a case's earliest report, which is about to go
            young = self._persons.join(each.select("case", day="first"), on="case").filter(cases.is_minor("day"))
            each = each.with_columns(pl.col("restricted") | pl.col("case").is_in(young["case"].implode()))
        cases.hold(each.filter("restricted")["case"], while_stored=True)
        # Ages are taken at one day and periods run from another, which is kept under a digest of its own.
        lasting = _with_digests(each.filter(pl.col("last") > pl.col("day")).with_columns(day="last"), "lasted")
        each = pl.concat([_with_digests(each, "expired"), lasting])
        each = each.group_by("digest").agg(pl.max("day"), pl.any("restricted"))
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


def _last_days(records: pl.DataFrame) -> pl.Series:
    """The day from which each one's period runs: the latest that its date, its window or its report may mean."""
    agency = Agency.current()
    start, *later = (pl.col(name).dt.convert_time_zone(agency.timezone).dt.date() for name in _TIMES[:3])
    last = pl.max_horizontal(start, *(pl.when(day < agency.today + _FAR).then(day) for day in later))
    is_month = pl.col("precision").is_in(list(map(str, _UNTIMED))) & (start.dt.day() == 1)
    return records.select(last=pl.when(is_month).then(last.dt.month_end()).otherwise(last)).to_series()


def _stored_last_day() -> Case:
    """`_last_days`, in SQL."""
    agency = Agency.current()
    later = (TruncDate(name, tzinfo=ZoneInfo(agency.timezone or "UTC")) for name in ("end", "reported"))
    last = Greatest("local_date", *(Case(When(LessThan(day, agency.today + _FAR), day)) for day in later))
    month_end = "(date_trunc('month', %(expressions)s::timestamp) + INTERVAL '1 month -1 day')::date"
    is_month = Q(precision__in=_UNTIMED, local_date__day=1)
    return Case(When(is_month, Func(last, template=month_end)), default=last, output_field=DateField())


def _or_its_month(column: str) -> pl.Expr:
    """A person's date is kept without its precision, so the first of a month may stand for all of it."""
    return pl.when(pl.col(column).dt.day() == 1).then(pl.col(column).dt.month_end()).otherwise(column)


def records_past(cutoff: date) -> QuerySet[Record]:
    early = Record.objects.filter(kind__in=Record.Kind.values, local_date__lt=cutoff)
    return early.alias(last=_stored_last_day()).filter(last__lt=cutoff)


def dated(persons: pl.DataFrame) -> pl.DataFrame:
    """Adds the `last` day. A person with no `day` takes their case's latest, though its reports may have expired."""
    numbers = persons.filter(pl.col("day").is_null())["case"].drop_nulls().unique()
    reports = Record.objects.extra(where=["case_number = ANY(%s)"], params=[numbers.to_list()])
    stored = reports.values_list("case_number").annotate(Max("local_date"), last=Max(_stored_last_day()))
    days = [
        bulk.read(stored, {"case": pl.String, "day": pl.Date, "last": pl.Date}),
        _remembered(numbers, "expired").select("case", "day", last="day"),
        _remembered(numbers, "lasted").select("case", last="day"),
    ]
    of_case = pl.concat(days, how="diagonal").group_by("case").agg(began=pl.max("day"), ended=pl.max("last"))
    return (
        persons.join(of_case, on="case", how="left")
        .with_columns(day=pl.coalesce("day", "began"), last=pl.coalesce(_or_its_month("day"), "ended"))
        .drop("began", "ended")
    )


def restrict_again(rows: pl.DataFrame) -> None:
    """Call it for rows being imported, which may belong to a case whose restricted part has expired."""
    if not ExpiredCase.objects.exists():
        return
    case = pl.coalesce("case", "id") if "codes" in rows.columns else pl.col("case")
    rows = rows.with_columns(case).drop_nulls("case")
    rows = rows.join(_remembered(rows["case"].unique(), "expired"), on="case")
    is_held = pl.col("was_restricted") | (cases.is_minor("day") if "birth_date" in rows.columns else False)
    cases.hold(rows.filter(is_held)["case"], while_stored=True)


def _remembered(numbers: pl.Series, what: str) -> pl.DataFrame:
    wanted = _with_digests(numbers.to_frame("case"), what)
    known = bulk.read(
        f"SELECT replace(digest::text, '-', ''), day, restricted FROM {_TABLE} WHERE digest = ANY(%s::uuid[])",
        {"digest": pl.String, "day": pl.Date, "was_restricted": pl.Boolean},
        [bulk.array(wanted["digest"])],
    )
    return wanted.join(known, on="digest").drop("digest")


def _with_digests(rows: pl.DataFrame, what: str) -> pl.DataFrame:
    key = HashKey.current()
    digests = [marks.digest(key, what, spelling.squash(number)) for number in rows["case"]]
    return rows.with_columns(digest=pl.Series(digests, dtype=pl.String))
