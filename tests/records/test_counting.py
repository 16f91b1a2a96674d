"""Expected counts come from adding up the selected rows one by one."""

import random
from collections import Counter
from datetime import date, timedelta

from dmap.accounts.models import FULL_CLEARANCE, Clearance
from dmap.agency import revisions
from dmap.geobase.models import Layer
from dmap.locations.models import Location, Membership
from dmap.records import counting
from dmap.records.models import Record
from dmap.records.selection import Selection


def by_hand(selection, clearance):
    counts = Counter()
    for location, weight in selection.visible_to(clearance).values_list("location", "weight"):
        counts[location] += weight
    return dict(counts)


def counted(selection, clearance):
    return dict(counting.by_location(selection, clearance).select("location", "count").iter_rows())


def test_the_counter_agrees_with_the_rows_for_any_selection(demo):
    dice, nonempty = random.Random(1), 0
    for _ in range(60):
        first = date(2022, 5, 1) + timedelta(dice.randrange(1550))
        selection = Selection(
            dice.choice(["calls", "incidents", "arrests"]),
            dice.choice([(), (), ("violent",), ("Burglary", "drugs"), ("restricted",)]),
            dice.choice([first, first, first.replace(day=1), None]),
            dice.choice([first + timedelta(dice.choice([0, 27, 400])), None]),
            hours=dice.choice([(), (), (22, 23)]),
        )
        clearance = dice.choice([Clearance(), FULL_CLEARANCE])
        expected = by_hand(selection, clearance)
        assert counted(selection, clearance) == expected, selection
        nonempty += bool(expected)
    assert nonempty > 30


def test_each_location_comes_with_its_own_point(demo):
    found = counting.by_location(Selection("calls"), FULL_CLEARANCE).select("location", "lon", "lat", "precision")
    stored = Location.objects.filter(records__kind="calls").values_list("id", "lon", "lat", "precision")
    assert set(found.iter_rows()) == set(stored)
    assert found["lon"].null_count()


def test_areas_and_what_they_leave_out_add_up_to_the_total(demo):
    selection, beats = Selection("calls"), Layer.of_areas("beats")
    counts, rows = counting.by_area(selection, FULL_CLEARANCE, beats), by_hand(selection, FULL_CLEARANCE)
    expected = Counter()
    for location, area in Membership.objects.filter(layer=beats).values_list("location", "area"):
        expected[area] += rows.get(location, 0)
    assert dict(counts.areas.select("area", "count").iter_rows()) == expected
    assert expected.total() + counts.unlocated + counts.outside == counts.total == sum(rows.values())


def test_a_change_shows_at_once_even_with_an_absurd_year(demo):
    selection = Selection("incidents")
    before = counting.totals(selection, Clearance()).total
    hidden, moved = selection.visible_to(Clearance()).filter(weight=1)[:2]
    with revisions.writing():
        Record.objects.filter(id=hidden.id).update(restricted=True)
        Record.objects.filter(id=moved.id).update(local_date=date(9999, 12, 31))
        revisions.raise_data()
    assert counting.totals(selection, Clearance()).total == before - 1
