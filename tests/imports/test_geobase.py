"""Layers, and what records make of them. Expected values come from the town in conftest.py."""

import pytest

from dmap.accounts.models import FULL_CLEARANCE
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Address, Area, Attributes, Jurisdiction, Layer
from dmap.records import counting
from dmap.records.models import Record
from dmap.records.selection import Selection
from tests.imports.conftest import ADDRESSES, BEATS, box, layer, lon_of

HEAD = "Incident Number,Date,Offense,Address,Beat\n"


def incidents(*places):
    return HEAD + "".join(f"K{n},2024-05-03 10:00,THEFT,{address},{beat}\n" for n, (address, beat) in enumerate(places))


def by_area(name):
    counts = counting.by_area(Selection(), FULL_CLEARANCE, Layer.of_areas(name))
    return dict(counts.areas.select("name", "count").iter_rows())


def location(key="0"):
    return Record.objects.get(key=f"K{key}").location


def test_records_loaded_before_the_geobase_are_located_and_counted_when_it_comes(db, dmap, load):
    dmap("configure", "--timezone", "America/New_York")
    assert load(incidents(("100 OAK ST", ""), ("398 ELM ST", "")))["unlocated"] == 2
    load(BEATS, "--layer", "beats", kind="areas")
    addresses = load(ADDRESSES, kind="addresses")
    assert (location().lon, location().lat) == pytest.approx((lon_of(100), 43.0), abs=1e-6)
    assert by_area("beats") == {"1": 1, "2": 1}
    dmap("undo", *addresses["imports"])
    assert location().lon is None
    assert by_area("beats") == {"1": 0, "2": 0}


def test_redrawn_areas_replace_the_old_and_reassign_history(town, dmap, load):
    load(incidents(("100 OAK ST", ""), ("200 OAK ST", ""), ("398 ELM ST", "")))
    assert by_area("beats") == {"1": 2, "2": 1}
    redrawn = load(
        layer(box("W", -88.01, lon_of(151)), box("E", lon_of(151), -87.97)), "--layer", "Beats", kind="areas"
    )
    assert by_area("beats") == {"W": 1, "E": 2}
    dmap("undo", *redrawn["imports"])
    assert by_area("beats") == {"1": 2, "2": 1}


def test_an_unlocated_record_counts_in_the_district_that_its_source_gives(town, load):
    load(incidents(("100 OAK ST", "01"), ("UNKNOWN", "02"), ("UNKNOWN", "")))
    assert by_area("beats") == {"1": 1, "2": 1}
    assert location("1").lon is None


def test_a_sources_zones_are_not_taken_for_a_layer_that_located_records_contradict(town, load):
    load(incidents(("100 OAK ST", "2"), ("398 OAK ST", "1"), ("UNKNOWN", "2")))
    assert by_area("beats") == {"1": 1, "2": 1}


def test_the_district_settles_an_ambiguous_address(town, load):
    load(incidents(("10 MAIN ST", "1"), ("10 MAIN ST", "2"), ("10 MAIN ST", ""), ("100 OAK ST", "1")))
    assert [location(key).label for key in "012"] == ["10 N MAIN ST", "10 S MAIN ST", ""]


def test_good_coordinates_are_used_and_the_address_still_joins_its_history(town, load):
    head = "Incident Number,Date,Offense,Address,Longitude,Latitude\n"
    rows = [f"100 Oak Street,{lon_of(104)},43.0003", "100 OAK ST,0,0", f"100 BLOCK OAK ST,{lon_of(150)},43.0"]
    load(head + "".join(f"K{n},2024-05-03 10:00,THEFT,{row}\n" for n, row in enumerate(rows)))
    supplied, geocoded, block = map(location, "012")
    assert (supplied.lon, supplied.lat, supplied.precision) == (lon_of(104), 43.0003, "supplied")
    assert (geocoded.lat, geocoded.precision) == (pytest.approx(43.0), "address")
    assert supplied.key == geocoded.key != block.key
    assert block.precision == "block"


def test_a_row_is_located_by_its_parcel_id(town, load):
    load(
        "Parcel ID,Address,Longitude,Latitude\n0012003,500 PINE ST,-87.99,43.002\n", "--layer", "more", kind="addresses"
    )
    load("Incident Number,Date,Offense,Parcel ID\nK0,2024-05-03 10:00,THEFT,0012003\n")
    assert (location().lon, location().label) == (pytest.approx(-87.99), "500 PINE ST")


def test_a_small_file_adds_to_a_layer_and_a_new_edition_replaces_it(town, load):
    load(incidents(("100 OAK ST", "")))
    assert load(ADDRESSES, kind="addresses")["unchanged"] == 302
    patch = load(f"address,lon,lat\n100 OAK ST,{lon_of(100)},43.0002\n500 PINE ST,-87.99,43.002\n", kind="addresses")
    assert (patch["added"], patch["updated"], patch["removed"], Address.objects.count()) == (1, 1, 0, 303)
    assert location().lat == pytest.approx(43.0002)
    edition = load(ADDRESSES.replace(f"398 ELM ST,{lon_of(398)},43.004\n", ""), kind="addresses")
    assert (edition["updated"], edition["removed"]) == (1, 1)
    assert not Address.objects.filter(address="398 ELM ST").exists()


def test_an_area_outside_the_boundary_has_no_data_and_one_across_it_is_scaled(town, load):
    load(layer(box("city", -88.0, -87.98)), kind="boundary")
    tracts = layer(box("in", -88.0, -87.99), box("half", -87.99, -87.97), box("suburb", -88.02, -87.9999))
    load(tracts, "--layer", "tracts", kind="areas")
    load(incidents(("200 OAK ST", "")))
    shares = dict(Area.objects.filter(layer__name="tracts").values_list("name", "share_inside"))
    assert shares == pytest.approx({"in": 1, "half": 0.5, "suburb": 0}, abs=0.001)
    assert by_area("tracts") == {"in": 1, "half": 0, "suburb": None}


def test_water_beyond_the_boundary_takes_no_share_of_an_area(db, load):
    load(layer(box("city", -88.0, -87.98)), kind="boundary")
    tracts = [box("shore", -87.99, -87.95), box("dry", -88.01, -87.99)]
    strip = 815.4 * 2221.9  # square metres in 0.01 by 0.02 degrees at latitude 43, which each has inside
    for tract, land in zip(tracts, (strip, 2 * strip), strict=True):
        tract["properties"]["ALAND10"] = round(land)
    load(layer(*tracts), kind="areas")
    shares = dict(Area.objects.values_list("name", "share_inside"))
    assert shares == pytest.approx({"shore": 1, "dry": 0.5}, abs=0.002)


def test_attribute_tables_join_by_id_and_by_year(town, load):
    load("name,Population,Income\n1,1200,-666666666\n2,800,41000\n", "--year", "2020", kind="attributes")
    load("name,B25\n1,7\n2,9\n", "--year", "2020", "--label", "B25=Vacant", kind="attributes")
    first = Attributes.objects.get(name="1", year=2020)
    assert (first.population, first.values) == (1200, {"Population": 1200, "Income": None, "Vacant": 7})
    with pytest.raises(Refusal, match="No row names an area of beats"):
        load("name,Population\n55001,10\n55002,20\n", kind="attributes")


def test_undoing_a_first_file_in_the_wrong_place_frees_the_projection(db, dmap, load):
    wrong = load(layer(box("city", 20.0, 20.1)), kind="boundary")
    dmap("undo", *wrong["imports"])
    assert not Jurisdiction.objects.exists()
    load(ADDRESSES, kind="addresses")
    assert Agency.current().centre_lon == pytest.approx(lon_of(250), abs=0.01)


def test_with_no_geobase_the_jurisdiction_is_drawn_round_the_bulk_of_the_records(db, dmap, load):
    dmap("configure", "--timezone", "America/New_York")
    points = [(-88 + n % 10 / 500, 43 + n // 10 / 500) for n in range(100)] + [(-87.8, 43.2)]
    load("Date,Offense,Longitude,Latitude\n" + "".join(f"2024-05-03 10:00,THEFT,{x:.5f},{y:.5f}\n" for x, y in points))
    assert Jurisdiction.bounds() == pytest.approx((-88, 43, -87.982, 43.018), abs=0.004)


def test_a_place_that_has_only_an_address_id_is_found_whichever_file_comes_first(town, load):
    load("Name,Address ID\nCorner Library,77\n", "--layer", "landmarks", kind="places")
    load("Address ID,Address,Longitude,Latitude\n77,500 PINE ST,-87.99,43.002\n", "--layer", "more", kind="addresses")
    load(incidents(("CORNER LIBRARY", "")))
    assert (location().lon, location().precision) == (pytest.approx(-87.99), "place")
