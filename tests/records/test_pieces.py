"""Cached pieces outlast changes to other pieces. The expected values are those that the ORM reads at that moment."""

import random
from contextlib import suppress

import pytest
from django.db.models import F

from dmap import bulk
from dmap.accounts.models import FULL_CLEARANCE, Clearance
from dmap.agency import revisions
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.locations.models import Location, Membership
from dmap.records import ahead, columns, counting, frames, pieces, seen
from dmap.records.models import CodeSet, Record
from dmap.records.selection import Selection
from tests.imports.conftest import _town, load, town  # noqa: F401
from tests.imports.test_settling_property import Changes

# ruff: noqa: F811
HEADER = "id,start,category,address\n"


@frames.remembering()
def check():
    for kind in ("calls", "incidents"):
        for clearance in (Clearance(), FULL_CLEARANCE):
            visible = Record.objects.visible_to(clearance).filter(kind=kind)
            cached = columns.records(Selection(kind), clearance)
            rows = zip(cached["location"], cached["codeset"], cached["day"].astype("M8[D]").tolist(), strict=True)
            assert sorted(rows) == sorted(visible.values_list("location", "codeset", "local_date"))
            assert seen.codesets(kind, clearance) == sorted(set(visible.values_list("codeset", flat=True)))
    located = columns.every_place().with_row_index().drop_nulls("lon")
    assert set(located["index", "lon"].rows()) == set(Location.objects.exclude(lon=None).values_list("id", "lon"))
    assert set(counting.memberships(Layer.objects.get(kind="areas")).rows()) == set(
        Membership.objects.values_list("location", "area")
    )


def test_after_any_run_of_changes_the_cache_holds_what_is_stored(town, dmap, load):
    dice = random.Random(3)
    changes, later = Changes(dice, dmap, load), ["records", "records", "replace", "persons", "undo", "remap"]
    for step in ["records", "persons", *dice.sample(later, len(later)), "seal", "expire"]:
        with suppress(Refusal):  # a file of nothing but sealed rows
            getattr(changes, step)()
        check()


@pytest.mark.parametrize(
    "change",
    [
        lambda: Record.objects.filter(key="A").update(local_date="2024-02-20"),
        lambda: Record.objects.filter(key="A").update(restricted=True),
        lambda: Record.objects.filter(key="B").delete(),
        lambda: CodeSet.objects.update(restricted=True),
        lambda: Location.objects.filter(address="300 ELM ST").update(lon=F("lon") + 0.001),
        lambda: Membership.objects.filter(location__gte=pieces.LOCATIONS_EACH).delete(),
    ],
)
def test_a_writer_need_not_say_what_it_changed(town, load, change):
    load(HEADER + "A,2024-01-31 23:00,THEFT,100 OAK ST\n")
    bulk.execute("SELECT nextval('locations_location_id_seq') FROM generate_series(1, %s)", [pieces.LOCATIONS_EACH])
    load(HEADER + "B,2024-02-01 01:00,ARSON,300 ELM ST\nC,2024-03-01 01:00,ARSON,102 OAK ST\n")
    check()
    with revisions.writing():
        change()
        revisions.raise_data()
    check()


def test_an_import_leaves_the_other_months_cached(town, load):
    def read(rows):
        asked.extend(rows.values_list("key", flat=True))
        return columns.of(rows, columns.RECORD)

    asked = []
    for row in ("A,2024-01-05 10:00", "B,2024-02-05 10:00", "C,2024-02-06 10:00"):
        load(f"{HEADER}{row},THEFT,100 OAK ST\n")
        found = pieces.of_records("incidents", FULL_CLEARANCE, (None, None), columns.RECORD, read)
    assert len(found) == 3
    assert sorted(asked) == ["A", "B", "B", "C"]


def test_a_workers_import_is_cached_before_it_commits_and_a_failed_one_leaves_no_trace(town, load, monkeypatch):
    def full(*arguments):
        raise OSError("no space left")

    monkeypatch.setenv("DMAP_PART", "imports")
    monkeypatch.setattr(ahead, "FEWEST_RECORDS", 1)
    monkeypatch.setattr(ahead, "queue", lambda: None)
    load(HEADER + "A,2024-01-05 10:00,THEFT,100 OAK ST\n")
    assert len(pieces.of_records("incidents", Clearance(), (None, None), columns.RECORD, full)) == 1

    read = ahead.read_before_commit
    monkeypatch.setattr(ahead, "read_before_commit", lambda app: (read(app), full()))
    with pytest.raises((OSError, Refusal), match="space"):
        load(HEADER + "B,2024-01-06 10:00,ARSON,300 ELM ST\n")
    assert Record.objects.count() == 1
    check()

    monkeypatch.setattr(ahead, "read_before_commit", read)
    monkeypatch.setattr(columns, "read", lambda *arguments: bulk.execute("SELECT 1 / 0"))
    assert load(HEADER + "C,2024-01-07 10:00,THEFT,102 OAK ST\n")["added"] == 1
