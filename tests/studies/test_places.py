"""Hot spots, near repeats and displacement, from the command and the pages."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx

from dmap.accounts.audit import Actor
from dmap.accounts.models import FULL_CLEARANCE, AuditEntry, Clearance
from dmap.agency import projection, revisions
from dmap.demo import loading
from dmap.demo.city import generate
from dmap.errors import Refusal
from dmap.locations.models import Location, Pile
from dmap.records.models import Record, Source
from dmap.studies import jobs, results
from dmap.studies.models import Operation

WEST, EAST, FIRST = "-87.715,41.81", "-87.685,41.81", date(2024, 1, 1)
OPERATION = (
    "operation=Sweep",
    "area=beats:West",
    "from=2024-01-21",
    "to=2024-02-09",
    "buffer=0m",
    "control=beats:East",
)


@pytest.fixture(scope="module")
def _busy_template(database_copy):
    city = generate(seed=2, today=date(2026, 6, 30), records=40_000, size=0.3)  # two hot spots at a time
    with database_copy("dmap", keep=True) as name:
        loading.load(city)
    return name, city.truth


@pytest.fixture
def truth(_busy_template, database_copy):
    """A demo city with enough records for its planted patterns to stand out."""
    with database_copy(_busy_template[0]):
        yield _busy_template[1]


def metres_from(site, frame):
    x, y = projection.local().to_metres([site.lon, *frame["lon"]], [site.lat, *frame["lat"]])
    return np.hypot(x - x[0], y - y[0])[1:]


def incidents(*rows):
    """From a day's number, a point and an address."""
    lines = (f"{n},{FIRST + timedelta(day)},Burglary,{point},{address}" for n, (day, point, address) in enumerate(rows))
    return "\n".join(["id,start,category,lon,lat,address", *lines])


def test_the_planted_hot_spots_are_found_with_their_change(truth, study):
    planted = truth.hot_spots[-3]
    first, last = planted.first, planted.first + timedelta(119)
    found = study("hotspots", "category=robbery", "category=aggravated assault", f"from={first}", f"to={last}")
    assert "calls from the public" in found["findings"][0] and "Only calls from the public" in found["left_out"][0]
    assert "500 ft wide, chosen automatically" in " ".join(found["findings"])
    status = {(False, True): "new", (True, True): "persistent", (True, False): "cooling"}
    alive = {
        one: (one.first < first <= one.last + timedelta(1), one.first <= first <= one.last) for one in truth.hot_spots
    }
    expected = {one.centre: status[state] for one, state in alive.items() if state in status}
    assert set(expected.values()) == {"cooling", "new", "persistent"}
    for centre, word in expected.items():
        given = found["cells"]["status"][int(metres_from(centre, found["cells"]).argmin())]
        if word == "cooling":
            assert given in ("cooling", "was hot")  # the end of about a dozen events can be within chance
        else:
            assert given == word and metres_from(centre, found["hot_spots"].filter(status=word)).min() < 150
    assert found["cells"]["count"].sum() == found["figures"]["counted"]
    assert found["hot_spots"]["around"].is_unique().all()


def test_a_marked_station_is_left_out_and_said_to_be(truth, study):
    def at_station():
        found = study("hotspots", "initiator=administrative,citizen")
        return found, found["cells"]["count"][int(metres_from(truth.station, found["cells"]).argmin())]

    found, count = at_station()
    assert "One place supplies much" in found["cautions"][0]
    busiest = found["hot_spots"].sort("at_one_place")["around"][-1]
    Pile.objects.create(key=Location.objects.filter(label=busiest).first().key)
    found, after = at_station()
    assert after < count / 4 and any("marked as a police station" in said for said in found["left_out"])


def test_hot_spots_compare_no_partial_period_and_keep_their_grid(truth, study):
    whole = study("hotspots", "last=8w")
    for dates in (("from=2026-06-01", "to=2026-07-31"), ("from=2022-08-01", "to=2022-10-31")):
        found = study("hotspots", *dates)
        assert "so no hot spot is called new" in found["cautions"][0]
        assert set(found["cells"]["status"]) == {"hot", "not hot"} and "density_change.png" not in found["files"]
        assert found["cells"]["lon", "lat"].equals(whole["cells"]["lon", "lat"])
    with pytest.raises(Refusal, match="No data for this period"):
        study("hotspots", "to=2019-01-01")


def test_the_planted_near_repeats_are_found_and_not_where_there_are_none(truth, study):
    found = study("near-repeat", "records=incidents", "category=burglary", "last=2y", "seed=1")
    raised = found["knox"].filter("raised")
    assert {"Same address", "0 to under 200 ft"} <= set(raised.filter(time="0 to under 7 days")["distance"])
    assert max(found["figures"]["raised_for_days"].values()) <= 14  # one to seven days were planted
    assert found["zones"]["event"].min() >= "2026-06-15" and found["figures"]["zones"]
    none = study("near-repeat", "records=incidents", "category=vandalism", "category=fraud", "seed=1")
    assert none["findings"][0].startswith("No clear sign") and "zones" not in none


def test_the_planted_displacement_is_found_and_not_in_another_crime(truth, study):
    planted = truth.operations[-1]
    target = f"within={planted.radius_m + 15:.0f}m of POINT({planted.target.lon} {planted.target.lat})"
    settings = (target, f"from={planted.first}", f"to={planted.last}")
    found = study("displacement", "category=drugs", *settings)
    assert found["figures"]["verdict"] == "moved" and found["findings"][0].startswith("Crime moved")
    assert found["suggested_controls"].height >= 1
    other = study("displacement", "category=theft", "control=suggested:1", "buffer=100m", *settings)
    assert other["figures"]["verdict"] == "neither"
    assert other["figures"]["control"]["before"] == other["suggested_controls"]["before"][0]


def test_only_a_real_address_repeats_and_one_event_is_not_its_own_repeat(load, study):
    apart = [(day, f"-87.70,{41.80 + day / 100}", "") for day in range(0, 60, 2)]
    rows = [(3, WEST, "12 OAK ST"), (3, WEST, "12 OAK ST"), (10, WEST, "12 Oak Street")]
    rows += [(day, EAST, "400 BLOCK OF ELM ST") for day in (3, 5)]
    rows += [(day, "-87.685,41.82", "ELM ST / 2ND AVE") for day in (3, 5)]
    load(incidents(*apart, *rows))
    found = study("near-repeat", "last=all")
    assert found["knox"].filter(pl.col("observed") > 0)["distance", "time", "observed"].rows() == [
        ("Same address", "7 to under 14 days", 1),
        ("0 to under 200 ft", "0 to under 7 days", 2),
    ]
    assert "never as the same address: 4 of the incidents" in found["left_out"][-1]


@pytest.fixture
def halved(load):
    """In twenty days each, West goes from 20 to 10 and East stays at 20."""
    west = [(day, WEST, "") for day in range(40) if day < 20 or day % 2]
    load(incidents(*west, *((day, EAST, "") for day in range(40))), beats=True)


def test_the_weighted_displacement_difference_is_the_hand_calculation(halved, study):
    figures = study("displacement", *OPERATION)["figures"]
    assert (figures["wdd"], figures["se"], figures["verdict"]) == (-10, approx(70**0.5), "neither")
    shorter = study("displacement", "operation=sweep", "to=2024-01-30")["figures"]
    assert (shorter["target"], shorter["days"]) == ({"before": 10, "after": 5}, {"before": 10, "after": 10})
    scaled = study("displacement", "operation=sweep", "to=2024-01-30", "before_from=2024-01-01")["figures"]
    assert (scaled["wdd"], scaled["se"]) == (-5, approx((15 + 40 / 4) ** 0.5))


def test_days_without_data_enter_no_comparison(halved, study):
    Source.objects.filter(coverage__kind="incidents").update(gaps=[["2024-01-25", "2024-01-28"]])
    found = study("displacement", *OPERATION[:3], "to=2024-03-01", *OPERATION[4:])
    assert found["figures"]["days"] == {"before": 20, "after": 16} and found["figures"]["control"]["after"] == 16
    with pytest.raises(Refusal, match="Later is recorded, but it cannot be evaluated"):
        study("displacement", "operation=Later", "area=beats:West", "from=2024-02-07")
    assert Operation.named("later", FULL_CLEARANCE)


def test_an_operation_is_changed_only_when_asked_and_keeps_its_ground(halved, study, dmap, tmp_path):
    study("displacement", *OPERATION)
    with pytest.raises(Refusal, match="recorded with another area or first day"):
        study("displacement", "operation=Sweep", "from=2024-01-22")
    with pytest.raises(Refusal, match="Those recorded are: Sweep"):
        study("displacement", "operation=Swept")
    beats = tmp_path / "beats.geojson"
    beats.write_text(beats.read_text().replace("West", "Gone").replace("East", "West"))
    dmap("import", "areas", beats, "--layer", "beats")
    assert study("displacement", "operation=Sweep", "control=")["figures"]["target"] == {"before": 20, "after": 10}
    study("displacement", "operation=Sweep", "from=2024-01-22", "control=", "replace=yes")
    assert Operation.objects.get().settings["from"] == ["2024-01-22"]


def test_an_operation_on_the_pages_shows_only_what_the_reader_may_see(halved, client_as, work):
    with revisions.writing():
        Record.objects.filter(key__in=["5", "6"]).update(restricted=True)
        revisions.raise_data()
    analyst, url = client_as("analyst"), "/studies/displacement/"
    assert analyst.get(url).status_code == 200 and analyst.post(url, {"recall": "no"}).status_code == 400
    given = dict(setting.split("=") for setting in OPERATION) | {"operation": "<b>Sweep</b>"}
    analyst.post(url, given)
    again = analyst.post(url, {"operation": "<b>sweep</b>"}).url
    work()
    assert analyst.get(again).context["findings"].says[1].startswith("The target had 18 incidents")
    assert "&lt;b&gt;Sweep" in analyst.get(url).text
    analyst.post(f"/studies/operations/{Operation.objects.get().id}/remove/")
    assert not Operation.objects.exists() and analyst.get(again).status_code == 200
    assert AuditEntry.objects.filter(action__endswith=" operation").count() == 2


def test_an_operation_is_hidden_without_the_clearance_that_recorded_it(halved, client_as):
    plain, cleared = client_as("analyst"), client_as("analyst", sees_restricted=True)
    url, given = "/studies/displacement/", {"area": "beats:West", "from": "2024-01-21"}
    cleared.post(url, given | {"operation": "Lantern", "disposition": "CODE_9"})
    plain.post(url, given | {"operation": "Sweep"})
    hidden = Operation.objects.get(name="Lantern")
    assert "Sweep" in cleared.get(url).text and "CODE_9" in cleared.get(url, {"operation": "Lantern"}).text
    for page in (plain.get(url).text, plain.get(url, {"operation": "Other"}).text):
        assert "Sweep" in page and "Lantern" not in page and "CODE_9" not in page
    assert "CODE_9" not in plain.get(url, {"operation": "Lantern"}).text
    assert plain.post(f"/studies/operations/{hidden.id}/remove/").status_code == 404
    assert plain.post(url, given | {"operation": "Lantern", "replace": "yes"}).status_code == 302  # as if it were free
    assert Operation.named("lantern", FULL_CLEARANCE).settings == hidden.settings

    cleared.post(url, {"operation": "Sweep", "disposition": "CODE_9", "replace": "yes"})
    assert "Sweep" not in plain.get(url).text


def test_a_study_made_again_for_a_pack_records_nothing_and_names_no_hidden_operation(halved, study):
    settings = study("displacement", *OPERATION)["parameters"]
    uncleared = jobs.repeat("displacement", settings, replace(Actor.system(), clearance=Clearance()))
    assert "Sweep" not in f"{uncleared.title} {uncleared.parameters}" and Operation.objects.count() == 1
    Operation.objects.all().delete()
    again = jobs.repeat("displacement", settings, Actor.system())
    assert results.load(again).findings.figures["target"] == {"before": 20, "after": 10}
    assert not Operation.objects.exists()


def test_a_run_keeps_its_dates_in_the_form_that_a_pack_can_move_on(halved, study):
    assert study("aoristic", "from=2024-1-5")["parameters"]["from"] == ["2024-01-05"]


def test_what_cannot_be_done_is_refused_with_its_reason(halved, study):
    for name, settings, said in [
        ("hotspots", ["cell=500"], "is not a length"),
        ("hotspots", ["radius=5km"], "at most 10 cells"),
        ("hotspots", ["bandwidth=2m"], "give a bandwidth from"),
        ("hotspots", ["within=50m of POINT(-87.5 41.81)"], "No incidents can be placed"),
        ("near-repeat", ["days=90"], "must span more than"),
        ("displacement", [*OPERATION[1:3], "control=beats:West"], "beyond the target"),
        ("displacement", [*OPERATION[1:3], "control=suggested:3"], "no suggested area 3"),
        ("displacement", [*OPERATION[1:3], "before_to=2024-01-21"], "end before the first day"),
        ("displacement", [OPERATION[2], "within=50m of POINT(-87.5 41.81)"], "outside the jurisdiction"),
    ]:
        with pytest.raises(Refusal, match=said):
            study(name, *settings)
