"""Record and Person are loaded by COPY, millions at a time, so their foreign keys have no database constraint."""

from datetime import date
from typing import Any, Self

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVector
from django.db import models
from django.db.models import Q
from django.db.models.expressions import RawSQL

from dmap.accounts.models import Clearance
from dmap.jobs.models import Run
from dmap.locations.models import Location


def _link(model: type[models.Model], **options: Any) -> Any:
    return models.ForeignKey(model, models.DO_NOTHING, db_constraint=False, db_index=False, **options)


class Source(models.Model):
    """A feed of files of one kind. For the geobase, its name is the layer's."""

    kind = models.TextField()
    name = models.TextField()
    layout = models.JSONField(null=True)  # how its last file was read
    kept = ArrayField(models.TextField(), default=list)  # the columns kept from any of its files
    covered_from = models.DateField(null=True)
    gaps = models.JSONField(default=list)  # the first and last day of each run with no data, as ISO dates
    proposed_through = models.DateField(null=True)
    stated_through = models.DateField(null=True)  # an admin's word, which holds until later records arrive

    class Meta:
        ordering = ["kind", "name"]
        constraints = [models.UniqueConstraint(fields=["kind", "name"], name="one_source_per_name")]

    @property
    def complete_through(self) -> date | None:
        return self.stated_through or self.proposed_through


class Batch(models.Model):
    """One uploaded file. The data is always what the live batches add up to."""

    class Status(models.TextChoices):
        WAITING = "waiting", "Not imported"
        LIVE = "live", "Imported"
        UNDONE = "undone", "Undone"

    kind = models.TextField()
    source_name = models.TextField()
    source = models.ForeignKey(Source, models.PROTECT, null=True, related_name="batches")  # set on commit
    file_name = models.TextField()
    sha256 = models.TextField()
    size = models.BigIntegerField()
    who = models.TextField()
    uploaded = models.DateTimeField(auto_now_add=True)
    options = models.JSONField(default=dict)  # what the admin said about the file
    status = models.TextField(choices=Status, default=Status.WAITING)
    run = models.ForeignKey(Run, models.SET_NULL, null=True)  # the latest that worked on it
    layout = models.JSONField(null=True)
    report = models.JSONField(null=True)  # what became, or would become, of every row
    as_of = models.DateField(null=True)
    turn = models.IntegerField(null=True)  # with as_of, its rank: the higher overrides the lower
    replaces_from = models.DateField(null=True)
    replaces_to = models.DateField(null=True)
    parts = models.JSONField(default=list)  # the kept files of parsed rows, each with its range of keys and dates
    # Where its other files lie in its folder. Sealing and retention replace them, and may leave no original.
    original = models.TextField(default="original", db_default="original")
    rejected = models.TextField(default="rejected", db_default="rejected")
    withheld = models.IntegerField(default=0, db_default=0)  # rows that seals took out before it was imported
    oldest = models.DateField(null=True)  # the earliest day in the original, once retention has looked

    class Meta:
        ordering = ["-id"]

    @property
    def is_rewritten(self) -> bool:
        return self.original not in ("", "original")


class Coverage(models.Model):
    """A source's records in one month."""

    source = models.ForeignKey(Source, models.CASCADE)
    kind = models.TextField()
    month = models.DateField()
    records = models.IntegerField()
    state = models.TextField()  # see `coverage.State`


class DayCount(models.Model):
    """A source's records of one day, so that measuring its coverage need not read them all again."""

    id = models.BigAutoField(primary_key=True)
    source = _link(Source)
    kind = models.TextField()
    day = models.DateField()
    lag = models.SmallIntegerField(null=True)  # days until they were reported, if known and worth waiting for
    records = models.IntegerField()

    class Meta:
        indexes = [models.Index(fields=["source", "day"], name="day_count_day")]


class Category(models.Model):
    GROUPS = ("violent", "property", "weapons", "drugs", "domestic", "restricted")

    name = models.TextField(unique=True)
    groups = ArrayField(models.TextField(), default=list)

    class Meta:
        ordering = ["name"]


class Code(models.Model):
    """An offence or call type as a source writes it."""

    class Initiator(models.TextChoices):
        CITIZEN = "citizen"
        OFFICER = "officer"
        ADMINISTRATIVE = "administrative"

    source = models.ForeignKey(Source, models.CASCADE, related_name="codes")
    text = models.TextField()
    category = models.ForeignKey(Category, models.PROTECT, related_name="codes")
    groups = ArrayField(models.TextField(), default=list)  # beside its category's: an assault may be domestic
    initiator = models.TextField(choices=Initiator, default=Initiator.CITIZEN)
    reviewed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "text"], name="one_code_per_text")]

    @staticmethod
    def in_group(group: str) -> Q:
        return Q(groups__contains=[group]) | Q(category__groups__contains=[group])


class CodeSet(models.Model):
    """The codes of a record, stored once for all that share them, so that remapping rewrites no record."""

    codes = ArrayField(models.IntegerField())  # the leading one first
    earlier = ArrayField(models.IntegerField())  # those since changed or retracted; a call's first type leads
    restricted = models.BooleanField()  # kept true to the codes by `categories.refresh`

    class Meta:
        constraints = [models.UniqueConstraint(fields=["codes", "earlier"], name="one_set_per_codes")]


# As text, since a nested queryset is slow to compile.
_RESTRICTED_CODESETS = RawSQL(f"SELECT id FROM {CodeSet._meta.db_table} WHERE restricted", [])


class Records(models.QuerySet["Record"]):
    def visible_to(self, clearance: Clearance) -> Self:
        """Where every read of records starts."""
        if clearance.restricted:
            return self.all()
        return self.filter(restricted=False).exclude(codeset__in=_RESTRICTED_CODESETS)


class Record(models.Model):
    class Kind(models.TextChoices):
        CALLS = "calls"
        INCIDENTS = "incidents"
        ARRESTS = "arrests"
        SUPPLEMENTS = "supplements"  # later reports on a case, which are no new crime

    class Precision(models.TextChoices):
        MINUTE = "minute"
        HOUR = "hour"
        DAY = "day"
        MONTH = "month"

    id = models.BigAutoField(primary_key=True)
    source = _link(Source)
    kind = models.TextField(choices=Kind, db_collation="C")
    key = models.TextField(db_collation="C")  # the source's id; without one, "~", a hash of the row and its ordinal
    case_number = models.TextField(null=True, db_collation="C")
    start = models.DateTimeField()
    end = models.DateTimeField(null=True)
    reported = models.DateTimeField(null=True)
    precision = models.TextField(choices=Precision)
    local_date = models.DateField()
    local_hour = models.SmallIntegerField(null=True)  # none when the time of day is unknown
    location = _link(Location, related_name="records")
    # A report of a case that gives no place keeps its blank location here, and `location` becomes the case's.
    blank_location = _link(Location, null=True, related_name="+")
    codeset = _link(CodeSet)
    disposition = models.TextField(null=True)
    extra = models.JSONField(null=True)
    weight = models.IntegerField()
    parts = models.IntegerField()  # the rows that make it up
    flagged = models.BooleanField()  # the source marks it restricted
    restricted = models.BooleanField()  # it is flagged, or restricted through another part of its case

    objects = Records.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "source", "kind"], name="one_record_per_key")]
        indexes = [
            # Counts for a period are read from this index alone.
            models.Index(
                fields=["kind", "local_date"],
                include=["location", "codeset", "weight", "source", "local_hour", "restricted"],
                name="record_counts",
            ),
            models.Index(fields=["location"], name="record_location"),
            models.Index(fields=["case_number"], name="record_case", condition=Q(case_number__isnull=False)),
            models.Index(fields=["blank_location"], name="record_blank", condition=Q(blank_location__isnull=False)),
            models.Index(fields=["kind"], name="record_month_only", condition=Q(precision="month")),
        ]


class Persons(models.QuerySet["Person"]):
    def visible_to(self, clearance: Clearance) -> Self:
        """Where every read of persons starts."""
        if not clearance.persons:
            return self.none()
        return self.all() if clearance.restricted else self.filter(restricted=False)


class Person(models.Model):
    """Someone's part in one case. Two rows are the same person only if their `identity` is."""

    id = models.BigAutoField(primary_key=True)
    source = _link(Source)
    kind = models.TextField(db_collation="C")  # always "persons", so that files merge as those of records do
    key = models.TextField(db_collation="C")
    case_number = models.TextField(db_index=True, db_collation="C")
    identity = models.TextField(null=True, db_index=True, db_collation="C")  # the source's id, or name and birth date
    name = models.TextField(null=True)
    birth_date = models.DateField(null=True)
    age = models.IntegerField(null=True)
    role = models.TextField(null=True)
    location = _link(Location, related_name="residents")  # the residence, which is never a crime location
    local_date = models.DateField(null=True)
    extra = models.JSONField(null=True)
    restricted = models.BooleanField()  # their case is

    objects = Persons.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "source", "kind"], name="one_person_per_key")]
        indexes = [
            models.Index(fields=["location"], name="person_location"),
            GinIndex(SearchVector("name", config="simple"), name="person_name"),
        ]


class HeldCase(models.Model):
    """A case that stays restricted, though the person or the report that made it so is sealed or has expired."""

    case_number = models.TextField(db_collation="C")
    until = models.DateField()  # it holds for a case that began before this; a birth date is known only to the year
    while_stored = models.BooleanField()  # it is dropped once nothing is left of the case

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case_number", "until", "while_stored"], name="one_hold")]


class Version(models.Model):
    """What a batch said of a record, where a later batch says otherwise or removes it."""

    id = models.BigAutoField(primary_key=True)
    batch = _link(Batch)
    kind = models.TextField(db_collation="C")
    key = models.TextField(db_collation="C")
    codeset = _link(CodeSet, null=True)
    location = _link(Location, related_name="+")
    values = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "batch", "kind"], name="one_version_per_batch")]


class Stamp(models.Model):
    """When a piece of the data last changed; see `pieces`. Only triggers write it, so no writer can forget to."""

    piece = models.TextField(primary_key=True)  # "calls:2024-03", "locations:7", or "codesets" for their restrictions
    value = models.BigIntegerField()  # tied to the clock, as the revisions are
