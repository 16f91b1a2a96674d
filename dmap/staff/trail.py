"""Searching and exporting the audit trail, which may hold many millions of entries."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
from django import forms
from django.db import connection, transaction
from django.db.models import BooleanField, Case, F, Func, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Lower

from dmap.accounts.models import AuditEntry, Clearance, Words
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.outputs import files

PER_PAGE = 100
RECENT = 3000  # entries that are read through before a search for words turns to their index
MOST_EXPORTED = {".csv": 1_000_000, ".xlsx": 100_000}
HIDDEN = "(needs clearance)"
_COLUMNS = ("id", "at", "who", "origin", "action", "subject", "text", "outcome")
_NEWEST_FIRST = ("-at", "-id")


class _Holds(Func):
    """Whether a column has some whole words: side by side, or in any order."""

    template, arg_joiner, output_field = "(%(expressions)s)", " @@ ", BooleanField()

    def __init__(self, column: str, words: str, side_by_side: bool) -> None:
        spaced = Func(Value(words), Value("[^[:alnum:]]+"), Value(" "), Value("g"), function="regexp_replace")
        parser = "phraseto_tsquery" if side_by_side else "plainto_tsquery"
        query = Func(spaced, template=f"{parser}('simple'::regconfig, %(expressions)s)", output_field=TextField())
        super().__init__(Words(column), query)


def _day(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))


class Search(forms.Form):
    who = forms.CharField(required=False, max_length=200)
    action = forms.CharField(required=False, widget=forms.Select)
    outcome = forms.CharField(required=False, widget=forms.Select)
    first, last = _day("From"), _day("To")
    subject = forms.CharField(required=False, max_length=200, widget=forms.TextInput({"placeholder": "person 1234"}))
    text = forms.CharField(label="Typed text", required=False, max_length=200)
    before = forms.IntegerField(required=False, widget=forms.HiddenInput)  # the last entry of the page before

    def __init__(self, data: Any, clearance: Clearance) -> None:
        super().__init__(data)
        self._clearance = clearance
        self._zone = ZoneInfo(Agency.current().timezone or "UTC")
        for name in ("action", "outcome"):
            self.fields[name].widget.choices = [("", "Any"), *((value, value) for value in _distinct(name))]

    def clean_text(self) -> str:
        if self.cleaned_data["text"] and not self._clearance.persons:
            raise forms.ValidationError("Searching typed text takes the clearance to see persons.")
        return self.cleaned_data["text"]

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and first > last:
            self.add_error("last", "This is before the first day.")
        elif any(day and not 1900 < day.year < 9000 for day in (first, last)):
            self.add_error(None, "Give the year in full, such as 2026.")

    def described(self) -> str:
        return ", ".join(f"{name}: {value}" for name, value in self.cleaned_data.items() if value)

    @transaction.atomic
    def page(self) -> tuple[list[dict[str, Any]], int | None]:
        """The newest matching entries, and the `before` of the next page if there is one."""
        among = self._narrowed()
        if at := among.filter(id=self.cleaned_data["before"]).values_list("at", flat=True).first():
            among = among.filter(at__lte=at).exclude(at=at, id__gte=self.cleaned_data["before"])
        ids = self._newest(among, PER_PAGE + 1)
        rows = list(self._rows(AuditEntry.objects.filter(id__in=ids[:PER_PAGE])).order_by(*_NEWEST_FIRST))
        return [dict(zip(_COLUMNS, row, strict=True)) for row in rows], ids[PER_PAGE - 1] if ids[PER_PAGE:] else None

    @transaction.atomic
    def export(self, path: Path) -> int:
        """Write every matching entry, oldest first, and return how many there were."""
        matching, most = self._worded(self._narrowed()), MOST_EXPORTED[path.suffix]
        self._prefer_word_index()
        if matching[: most + 1].count() > most:
            raise Refusal(f"A {path.suffix} export holds at most {most:,} entries. Export fewer days at a time.")
        written = 0

        def parts() -> Iterator[pl.DataFrame]:
            nonlocal written
            rows = self._rows(matching).order_by(F("id") + 0).iterator(chunk_size=5000)
            schema = dict.fromkeys(_COLUMNS, pl.String) | {"id": pl.Int64, "at": pl.Datetime("us", "UTC")}
            local = pl.col("at").dt.convert_time_zone(self._zone.key).dt.to_string("%Y-%m-%dT%H:%M:%S%:z")
            while (part := list(islice(rows, 50_000))) or not written:
                written += len(part)
                yield pl.DataFrame(part, schema=schema, orient="row").with_columns(local)  # type: ignore[arg-type]
                if not part:
                    break

        files.write_parts(parts(), path)
        return written

    def _newest(self, among: QuerySet, count: int) -> list[int]:
        """The planner cannot tell a rare word from a common one, and reading back in time for a rare one takes
        minutes. So the latest entries are tried, which suffices for a common word, and then the index alone."""
        newest = among.order_by(*_NEWEST_FIRST).values_list("id", flat=True)
        if not self._has_words():
            return list(newest[:count])
        recent = list(newest[:RECENT])
        found = list(self._worded(AuditEntry.objects.filter(id__in=recent)).values_list("id", flat=True))
        if len(found) >= count or len(recent) < RECENT:
            return list(filter(set(found).__contains__, recent))[:count]
        self._prefer_word_index()
        unindexed_order = (F("at") + timedelta(0)).desc()
        return list(self._worded(newest).order_by(unindexed_order, "-id")[:count])

    def _has_words(self) -> bool:
        return bool(self.cleaned_data["subject"] or self.cleaned_data["text"])

    def _prefer_word_index(self) -> None:
        if self._has_words():
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL enable_seqscan = off")

    def _narrowed(self) -> QuerySet:
        given = self.cleaned_data
        entries = AuditEntry.objects.filter(**{name: given[name] for name in ("action", "outcome") if given[name]})
        if given["who"]:
            entries = entries.alias(folded=Lower("who")).filter(folded=Lower(Value(given["who"])))
        if given["first"]:
            entries = entries.filter(at__gte=self._midnight(given["first"]))
        if given["last"]:
            entries = entries.filter(at__lt=self._midnight(given["last"] + timedelta(1)))
        return entries

    def _worded(self, entries: QuerySet) -> QuerySet:
        if subject := self.cleaned_data["subject"]:
            entries = entries.filter(_Holds("subject", subject, side_by_side=True))
        if text := self.cleaned_data["text"]:
            entries = entries.filter(self._readable(), _Holds("typed__text", text, side_by_side=False))
        return entries

    def _readable(self) -> Q:
        """Anyone may have typed a name. Only someone who saw restricted records can have quoted one."""
        return Q(typed__is_restricted__lte=self._clearance.restricted)

    def _rows(self, entries: QuerySet) -> QuerySet:
        shown = [When(self._readable(), then="typed__text")] if self._clearance.persons else []
        text = Case(When(typed=None, then=Value("")), *shown, default=Value(HIDDEN), output_field=TextField())
        return entries.annotate(text=text).values_list(*_COLUMNS)

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self._zone)


def _distinct(column: str) -> list[str]:
    """Steps through the column's index from one value to the next, where DISTINCT would read every entry."""
    least = f"SELECT min({column}) FROM {AuditEntry._meta.db_table}"
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE found(value) AS ({least} UNION ALL SELECT ({least} WHERE {column} > value) FROM found "
            "WHERE value IS NOT NULL) SELECT value FROM found WHERE value IS NOT NULL"
        )
        return [value for (value,) in cursor.fetchall()]
