"""Work that is done once for all users, ahead of them, or in turn."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
from django.core.cache import cache
from django.db import connection

from dmap.accounts.audit import Actor
from dmap.accounts.models import FULL_CLEARANCE
from dmap.agency.models import Agency
from dmap.geobase.models import Jurisdiction
from dmap.locations.models import Location
from dmap.maps import turns
from dmap.maps.shows import streets
from dmap.records import ahead, frames, tasks
from dmap.records.models import Record
from dmap.review import rulings
from tests.benchmarks.counted import statements
from tests.maps.asking import VIEW, ask


def test_those_who_want_the_same_frame_wait_for_the_first_even_after_one_that_fails(hamlet):
    tries = []

    def make():
        tries.append(None)
        time.sleep(0.1)
        return pl.DataFrame({"answer": [42 // (len(tries) - 1)]})

    def want():
        try:
            return frames.cached(("slow",), make).item()
        finally:
            connection.close()

    with ThreadPoolExecutor(5) as threads:
        answers = [threads.submit(want) for _ in range(5)]
    assert [one.result() for one in answers if not one.exception()] == [42] * 4
    assert len(tries) == 2


def test_after_reading_ahead_no_first_view_reads_records_or_locations_in_bulk(demo, client_as, monkeypatch):
    monkeypatch.setattr(ahead, "FEWEST_RECORDS", 0)
    monkeypatch.setattr(tasks, "STILL_S", 0)
    analyst = client_as("analyst", sees_restricted=True)
    tasks.read_ahead()
    with statements() as sent:
        for show in ("pins", "repeats", "streets", "areas"):
            ask(analyst, records="calls", last="1y", show=show)
        ask(analyst, "options")
        assert analyst.get("/geocoding/").status_code == analyst.get("/geocoding/quality/").status_code == 200
    assert not [sql for sql in sent if "_agg(" in sql and ('"records_record"' in sql or '"lon"' in sql)]
    with statements() as sent:
        tasks.read_ahead()
    assert len(sent) == 1  # for the revisions


def test_a_location_that_is_moved_gets_its_new_street_and_no_other_is_searched_for(demo, monkeypatch):
    before, searched, nearest = streets._segments(), [], streets._nearest
    monkeypatch.setattr(streets, "_nearest", lambda wanted: searched.append(wanted.count()) or nearest(wanted))
    placed = Record.objects.filter(location__method="exact").order_by("location__lon")
    moved, (west, south, east, north) = placed.first().location, Jurisdiction.bounds()
    rulings.pin(Actor("analyst", "", FULL_CLEARANCE), moved.address, ((west + east) / 2, (south + north) / 2))
    after = streets._segments()
    assert 0 < searched[0] <= Location.objects.filter(method="corrected").count()
    assert after.filter(location=moved.id).item(0, "unit") != before.filter(location=moved.id).item(0, "unit")
    cache.clear()
    assert after.sort("location").equals(streets._segments().sort("location"))


def test_reading_ahead_stops_when_the_data_has_changed_again(hamlet):
    agency = Agency.current()
    Agency.objects.update(data_revision=agency.data_revision + 1)
    with statements() as sent:
        ahead.read(agency, is_settled=False)
    assert not [sql for sql in sent if "_agg(" in sql]


def test_a_map_with_no_turn_is_told_to_ask_again_and_look_ups_go_on(hamlet, client_as, monkeypatch):
    monkeypatch.setattr(turns, "_turns", taken := threading.BoundedSemaphore(1))
    monkeypatch.setattr(turns, "PATIENCE_S", 0)
    officer = client_as("officer")
    with taken:
        answer = officer.get("/map/marks", VIEW)
        assert (answer.status_code, answer["Retry-After"]) == (429, "1")
        assert officer.get("/search/suggestions/?q=12").status_code == 200
    ask(officer, status=400, show="nothing")  # which must give its turn back
    ask(officer)
