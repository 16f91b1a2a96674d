"""Expected values are the planted truth of conftest.py, or what the map and the export give."""

import json
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext
from pytest import approx

from dmap.api.routes.geocoding import MOST_ADDRESSES
from tests.maps import asking


def ids(features):
    return sorted(feature["properties"]["id"] for feature in features)


def test_geocoding_gives_a_result_for_each_address_in_order(town, caller):
    one, texts = caller(), ["102 oak street #4", "10 MAIN ST", "", "9900 OAK ST", "102 oak street #4"]
    answer = one.post("geocode", 200, addresses=[{"address": text} for text in texts])
    house, either, *unlocated, again = answer["results"]
    assert (answer["located"], answer["unlocated"]) == (2, 3)
    assert house == again == one.get("geocode", address=texts[0])
    assert (house["lon"], house["lat"], house["match"], house["unit"]) == (-87.9998, 43, "address", "4")
    assert sorted((each["lon"], each["lat"]) for each in either["candidates"]) == [(-88, 43.008), (-87.99, 42.995)]
    assert [(each["lon"], each["match"]) for each in (either, *unlocated)] == [(None, "none")] * 3
    assert "at most 1000" in one.post("geocode", 400, addresses=[{"address": "x"}] * (MOST_ADDRESSES + 1))
    assert "zipcode" in one.post("geocode", 400, addresses=[{"address": "x", "zipcode": "1"}])


def test_search_leads_to_history_and_cases(town, caller):
    one = caller("officer")
    found = one.get(one.get("addresses", q="100 oak")["hits"][0]["link"])
    assert found | {"reason": "Matched as written."} == one.get("addresses/history", q="100 Oak Street")
    assert [[part["id"] for part in entry["records"]] for entry in found["entries"]] == [
        ["C1002"],
        ["C1001", "24-0001"],
    ]
    assert [found["counts"][sort]["ever"] for sort in ("citizen", "officer", "incidents")] == [2, 1, 1]
    assert [found["entries"][1]["records"][0][key] for key in ("local_date", "local_time")] == [
        "2024-03-01",
        "22:10:00",
    ]
    assert one.get(found["block"]["link"])["entries"][0]["records"][0]["id"] == "C1004"
    assert one.get("addresses/history", q="100 oak #4", scope="unit")["scopes"] == {
        "building": 2,
        "unit": 1,
        "parcel": 0,
    }
    assert one.get(one.get("addresses", q="24-0001")["hits"][0]["link"]) == found["entries"][1]
    one.get("addresses/history", 404, q="10 MAIN ST")


def test_an_unlocated_record_is_kept_and_no_data_is_not_zero(town, caller):
    one = caller()
    page = one.get("records", category="burglary")
    assert {each["properties"]["id"]: each["geometry"] for each in page["features"]} == {
        "24-0004": None,
        "24-0005": {"type": "Point", "coordinates": [-87.997, 43]},
    }
    assert (page["total"], page["unlocated"], page["next"]) == (2, 1, None)
    assert page["sources"] == {"incidents": page["complete_through"]} and page["complete_through"].startswith("2024-03")
    counted = one.get("counts/areas", layer="beats")
    assert ([area["count"] for area in counted["areas"]], counted["in_no_area"], counted["total"]) == ([1, 2], 1, 4)
    before = one.get("counts/areas", layer="beats", to="2020-01-01")
    assert [before["total"], *(area["count"] for area in before["areas"])] == [None] * 3
    assert one.get("records", to="2020-01-01")["features"] == []


def test_no_key_or_value_is_ignored(town, caller):
    one = caller()
    assert '"catgory"' in one.get("records", 400, catgory="burglary")
    assert "one value" in one.get("records", 400, records=["calls", "incidents"])
    assert "YYYY-MM-DD" in one.get("counts/periods", 400, to="03/04/2024")
    assert "limit" in one.get("records", 400, limit=10_001)
    assert "NUL" in one.get("addresses", 400, q="oak\0")
    assert '"catgory"' in one.post("exports", 400, catgory=None)
    assert "no keys in its link" in one.post("exports?category=burglary", 400)
    assert "one value" in one.send("post", "exports", 400, '{"last": "1y", "last": "2y"}', "application/json")
    one.send("post", "exports", 400, "[" * 100_000, "application/json")
    one.send("post", "exports", 400, "category=burglary", "multipart/form-data; boundary=b")
    assert one.post("exports", format=None, category=[])["parameters"] == {"selection": "records=incidents"}
    one.send("post", "exports", 415, "category=burglary", "text/plain")


def test_paging_loses_and_doubles_nothing_while_the_data_changes(town, caller, add):
    one = caller()
    walk = one.features(limit=1, last="1y", to="2024-12-31")
    seen = [next(walk), next(walk)]
    add(
        "24-0001,2024-09-01 10:00,ROBBERY,130 OAK ST\n24-0003,2024-09-01 10:00,ROBBERY,100 OAK ST\n"
        "24-0005,2024-02-01 10:00,ROBBERY,100 OAK ST\n24-0000,2024-01-01 10:00,THEFT,100 OAK ST\n"
    )
    assert ids([*seen, *walk]) == ["24-0000", "24-0001", "24-0003", "24-0004", "24-0005"]


def test_records_and_counts_agree_with_the_export_and_the_map(demo, caller, client_as, dmap, tmp_path):
    one, analyst = caller("analyst", "restricted"), client_as("analyst", sees_restricted=True)
    layer = analyst.get("/map/").context["area_layers"].popitem()[0]
    for keys in (
        {"records": "calls", "last": "6m"},
        {"records": "incidents", "last": "1y", "hours": "22-6", "weigh": "aoristic"},
    ):
        dmap(
            "export",
            keys["records"],
            *(f"--set={key}={text}" for key, text in keys.items()),
            "--out",
            tmp_path / "e.geojson",
        )
        exported, paged = (
            json.loads((tmp_path / "e.geojson").read_text())["features"],
            list(one.features(limit=150, **keys)),
        )
        assert len(paged) > 150 and sorted(paged, key=str) == sorted(exported, key=str)
        total = sum(each["properties"]["count"] * each["properties"].get("share", 1) for each in exported)
        by_area, by_week = (
            one.get("counts/areas", layer=layer, **keys),
            one.get("counts/periods", period="week", **keys),
        )
        assert by_area["total"] == round(total) == round(sum(week["count"] for week in by_week["periods"]))
        shaded = asking.shading(asking.ask(analyst, show="areas", layer=layer, **keys))
        on_map = sorted(
            float(re.match(r"[\d,.]+", said)[0].replace(",", "")) for said in shaded.values() if said[0].isdigit()
        )
        assert sorted(area["count"] for area in by_area["areas"] if area["count"] is not None) == approx(
            on_map, abs=0.06
        )
        assert sum(on_map) > 100

    def queries(limit):
        with CaptureQueriesContext(connection) as captured:
            assert len(one.get("records", limit=limit)["features"]) == limit
        return len(captured)

    queries(1)
    assert queries(1000) == queries(1)


def test_restricted_records_and_persons_change_nothing_that_an_uncleared_token_reads(town, caller, add):
    low, named, full = caller(), caller("admin", "persons"), caller("admin", "restricted", "persons")

    def everything(one):
        period = {"from": "2024-03-01", "to": "2024-03-08"}
        answers = [one.get("records", records=kind, **period) for kind in ("calls", "incidents")]
        answers += [one.get("counts/areas", layer="beats", **period), one.get("counts/periods", period="day", **period)]
        answers += [one.get("addresses", q=text) for text in ("88 fa", "24-00", "C100", "C1099", "zelda", "secretan")]
        answers += [one.get("addresses/history", key=key) for key in ("100 OAK ST", "120 OAK ST", "88 FAR LN")]
        answers += [one.client.get("/api/v1/cases?number=24-0009").json()]
        answers += [one.client.get("/api/v1/addresses/history?q=88+far+ln").json()]
        return [answer | {"revisions": ""} for answer in answers]

    before = everything(low), everything(named)
    add("24-0009,2024-03-05 10:00,RAPE,120 OAK ST #5\n")
    add(
        "C1099,24-0009,2024-03-05 10:00,SHOTS FIRED,88 FAR LN\n",
        "calls",
        "call_id,case_number,date,call_type,address\n",
    )
    add("24-0009,Zelda Orr,1970-01-01,Suspect,100 OAK ST\n", "persons", "case_number,name,birth_date,role,address\n")
    shown = everything(full)  # first, so that whatever it leaves in the caches is there for the others
    for now, then in zip([*everything(low), *everything(named)], [*before[0], *before[1]], strict=True):
        assert now == then
    for hidden in ("24-0002", "24-0009", "C1005", "C1099", "RAPE", "Secretan", "Zelda"):
        assert hidden in str(shown) and hidden not in str(before)
    assert [len(one.get("addresses", q="lindqvist")["hits"]) for one in (low, named)] == [0, 1]
    assert "left out" in low.get("records", category="restricted")["notes"][0]
