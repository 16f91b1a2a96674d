"""What people typed, wherever the database keeps it."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_plus

import polars as pl
from django.db.models import Func, Model, Q, QuerySet, TextField, Value

from dmap import bulk
from dmap.accounts.models import AuditText, Message
from dmap.imports.reading import cells
from dmap.imports.withholding.marks import Marks
from dmap.imports.withholding.sealed import ERASED, without_mentions
from dmap.jobs.models import Run, Schedule
from dmap.locations.models import Location
from dmap.lookup.models import Caution, Watch
from dmap.maps.models import SavedView
from dmap.records.models import Batch, Code, CodeSet, Record, Source
from dmap.reports.models import Pack
from dmap.studies.models import Followed, Operation

AT_A_TIME = 200_000
# These are about whomever they name, so they go whole.
DELETED: dict[type[Model], tuple[str, ...]] = {
    Caution: ("text", "reason", "unit"),
    Message: ("title", "link"),
    Watch: ("label",),
    SavedView: ("name", "query"),
    Operation: ("name", "summary", "settings"),
    Followed: ("title", "settings", "fault"),
}
# These stay, and lose each piece of text that does.
BLANKED: dict[type[Model], tuple[str, ...]] = {
    Batch: ("file_name", "options", "layout", "report"),
    Source: ("layout",),
    Run: ("title", "parameters", "stage", "warnings", "error", "outputs"),
    Schedule: ("title", "parameters"),
    Pack: ("title", "settings", "plan", "reason"),
}


def mentioning(marks: Marks, model: type[Model]) -> list[Any]:
    fields = (DELETED | BLANKED)[model]
    suspects = [pk for rows in _read(model, fields) for pk in rows.filter(marks.suspects(rows["text"]))["id"]]
    return [
        row
        for row in model._default_manager.filter(pk__in=suspects)
        if any(without_mentions(marks, getattr(row, name)) != getattr(row, name) for name in fields)
    ]


def in_audit_trail(marks: Marks) -> list[int]:
    return [pk for rows in _read(AuditText, ("text",)) for pk in rows.filter(marks.mentioned(rows["text"]))["id"]]


def records_naming(marks: Marks) -> list[int]:
    """In their address or category. These are not emptied, since a street or an offence can bear anyone's name."""

    def naming(model: type[Model], field: str) -> list[int]:
        suspects = (row for rows in _read(model, (field,)) for row in rows.filter(marks.suspects(rows["text"])).rows())
        return [pk for pk, text in suspects if marks.naming([text])]

    places = [
        one.id for one in Location.objects.filter(id__in=naming(Location, "address")) if not marks.naming([one.label])
    ]
    codes = naming(Code, "text")
    sets = list(
        CodeSet.objects.filter(Q(codes__overlap=codes) | Q(earlier__overlap=codes)).values_list("id", flat=True)
    )
    return list(Record.objects.filter(Q(location__in=places) | Q(codeset__in=sets)).values_list("id", flat=True))


def erase(marks: Marks) -> dict[str, int]:
    """Withdraw packs first: a published one cannot be changed otherwise."""
    deleted = {model: mentioning(marks, model) for model in DELETED}
    for model, rows in deleted.items():
        model._default_manager.filter(pk__in=[row.pk for row in rows]).delete()
    for model, fields in BLANKED.items():
        for row in mentioning(marks, model):
            blanked = {name: without_mentions(marks, getattr(row, name)) for name in fields}
            model._default_manager.filter(pk=row.pk).update(**blanked)
    typed = AuditText.objects.filter(pk__in=in_audit_trail(marks)).update(text=ERASED)
    cautions = len(deleted.pop(Caution))
    return {"cautions": cautions, "notes": sum(map(len, deleted.values())), "audit": typed}


def _read(model: type[Model], fields: tuple[str, ...]) -> Iterator[pl.DataFrame]:
    joined = Func(Value("\n"), *fields, function="concat_ws", output_field=TextField())
    listed: QuerySet[Any, Any] = model._default_manager.order_by("pk").annotate(all_text=joined)
    done = -1
    while not (
        rows := bulk.read(
            listed.filter(pk__gt=done).values_list("pk", "all_text")[:AT_A_TIME], {"id": pl.Int64, "text": pl.String}
        )
    ).is_empty():
        text = rows["text"].fill_null("").str.replace_all(r"\\[nrt]", " ")
        plain = cells.mend(text, text.str.contains("%"), lambda some: pl.Series(list(map(unquote_plus, some))))
        yield rows.with_columns(text=plain)
        done = rows["id"][-1]
