"""Each filter against the same condition worked out in plain Python over the demo's records."""

from datetime import date

import pytest
import shapely
from django.http import QueryDict

from dmap.accounts.models import FULL_CLEARANCE, Clearance
from dmap.errors import Refusal
from dmap.locations.models import Membership
from dmap.records import categories
from dmap.records.models import Record
from dmap.records.selection import Selection


def parse(query, clearance=FULL_CLEARANCE):
    return Selection.parse(QueryDict(query), clearance)


def test_each_key_selects_what_it_says_and_survives_a_url(demo):
    records = list(Record.objects.select_related("location"))
    codes = categories.describe(record.codeset_id for record in records)
    beats = dict(Membership.objects.filter(layer__name="beats").values_list("location", "area__name"))
    some = next(record for record in records if record.location.lon and record.kind == "incidents")
    beat, lon, lat = beats[some.location_id], some.location.lon, some.location.lat
    square = shapely.box(lon - 0.002, -80, lon + 0.002, lat + 0.001).wkt
    conditions = {
        "category=BURGLARY": lambda r: "Burglary" in codes[r.codeset_id].categories,
        "category=violent": lambda r: "violent" in codes[r.codeset_id].groups,
        "category=burglary,robbery": lambda r: {"Burglary", "Robbery"} & set(codes[r.codeset_id].categories),
        "from=2025-03-01&to=2025-03-31": lambda r: date(2025, 3, 1) <= r.local_date <= date(2025, 3, 31),
        "hours=22-2": lambda r: r.local_hour in (22, 23, 0, 1),
        "weekdays=Sat-Mon": lambda r: r.local_date.weekday() in (5, 6, 0),
        f"area=Beats:{beat}": lambda r: beats.get(r.location_id) == beat,
        f"within={square}": lambda r: (
            r.location.lon and abs(r.location.lon - lon) <= 0.002 and r.location.lat <= lat + 0.001
        ),
        "match=block,none": lambda r: r.location.precision in ("block", "none"),
        "records=calls&initiator=officer": lambda r: codes[r.codeset_id].initiator == "officer",
        "records=calls&source=dispatch&disposition=report taken": lambda r: r.disposition == "Report Taken",
    }
    for query, holds in conditions.items():
        selection = parse(query)
        expected = {record.id for record in records if record.kind == selection.records and holds(record)}
        assert expected and set(selection.visible_to(FULL_CLEARANCE).values_list("id", flat=True)) == expected, query
        assert parse(selection.query().urlencode()) == selection


def test_a_mistake_is_refused_with_its_remedy(demo):
    mistakes = {
        "category=burglry": "Choose from",
        "area=beats:nowhere": "has no area named",
        "area=wards:1": "The layers are",
        "from=03/04/2026": "YYYY-MM-DD",
        "from=2026-02-01&to=2026-01-01": "before it begins",
        "hours=25": "0 to 23",
        "source=other": "They are",
        "where=Colour:red": "kept column",
        "within=POINT(1 2)": "not a polygon",
    }
    for query, remedy in mistakes.items():
        with pytest.raises(Refusal, match=remedy):
            parse(query)


def test_restricted_records_are_selected_only_with_clearance(demo):
    assert parse("category=restricted").visible_to(FULL_CLEARANCE).exists()
    assert not parse("category=restricted", Clearance()).visible_to(Clearance()).exists()
