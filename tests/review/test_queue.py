from dmap.accounts.models import AuditEntry
from dmap.locations.models import Correction
from dmap.records.models import Batch
from tests.review.conftest import Desk


def test_unlocated_and_doubtful_texts_come_commonest_first_with_reasons_and_candidates(desk, report):
    report("120 OAK ST", "", *["10 MAIN ST"] * 2, *["9900 OAK ST"] * 3, "CORNER STORE 120 OAK ST")
    assert desk.listed() == [("9900 OAK ST", 3), ("10 MAIN ST", 2), ("CORNER STORE 120 OAK ST", 1)]
    assert desk.listed(show="doubtful") == [("CORNER STORE 120 OAK ST", 1)]
    detail = desk.detail("10 MAIN ST")
    assert detail["reasons"] == [["2 places fit equally well.", 2]]
    assert [one["label"] for one in detail["options"]] == ["10 N MAIN ST", "10 S MAIN ST"]
    assert len(detail["map"]["layers"][0]["marks"]) == 2


def test_a_located_text_is_found_by_search_or_link_and_the_search_is_audited(desk, report):
    report("120 OAK ST", "120 Oak St.", "122 OAK ST", "120 ELM ST")
    assert desk.listed(find="oak st") == [("120 OAK ST", 2), ("122 OAK ST", 1)]
    assert desk.listed(text="122 oak st") == [("122 OAK ST", 1)]
    assert desk.listed(text="1 new rd") == [("1 NEW RD", None)]
    assert AuditEntry.objects.filter(action="open review queue").count() == 3


def test_texts_that_only_hidden_or_undone_records_or_residences_hold_are_never_shown(
    desk, report, load, dmap, client_as
):
    report("1 SECRET LN", "2 SHARED LN #9", "2 SHARED LN", restricted=["Y", "Y", "N"])
    load("case,name,role,address\nC1,Ann Ames,victim,3 RESIDENCE LN\n", kind="persons")
    report("4 UNDONE LN", source="mistake")
    dmap("undo", Batch.objects.first().id)
    cleared = Desk(client_as("analyst", sees_restricted=True, sees_persons=True))

    assert cleared.listed() == [("2 SHARED LN", 2), ("1 SECRET LN", 1)]
    assert desk.listed() == desk.listed(find="LN") == [("2 SHARED LN", 1)]
    assert desk.detail("2 SHARED LN")["spellings"] == []
    assert desk.detail("1 SECRET LN")["records"] == 0

    secret = cleared.rule("1 SECRET LN", "not_a_place")
    cleared.rule("2 SHARED LN", "not_a_place")
    assert "SECRET" in cleared.client.get("/geocoding/corrections/").text
    page = desk.client.get("/geocoding/corrections/").text
    assert "SECRET" not in page
    assert "2 SHARED LN" in page
    assert cleared.client.user.username in page
    assert desk.client.post(f"/geocoding/corrections/{secret['id']}/undo/").status_code == 404


def test_a_bad_ruling_is_refused_and_saves_nothing(desk):
    bad = [
        {"kind": "pin"},
        {"kind": "pin", "lon": "nan", "lat": 43},
        {"kind": "pin", "lon": 0, "lat": 0},
        {"kind": "accept", "lon": -88, "lat": 43},
        {"kind": "place", "target": "120 OAK ST", "lon": -88, "lat": 43},
        {"kind": "bless"},
        {"kind": "not_a_place", "text": " ?! "},
        {"kind": "not_a_place", "text": "A\0B"},
    ]
    for values in bad:
        assert desk.rule(**{"text": "THE DEPOT", "status": 400} | values)["error"]
    assert not Correction.objects.exists()


def test_pages_are_for_analysts_and_say_what_to_do_on_a_new_installation(db, client_as):
    analyst, officer = client_as("analyst"), client_as("officer")
    for path, said in {
        "": "no geobase",
        "batch/": "no geobase",
        "quality/": "no records",
        "corrections/": "no corr",
    }.items():
        assert said in analyst.get(f"/geocoding/{path}").text
        assert officer.get(f"/geocoding/{path}").status_code == 403
    assert officer.post("/geocoding/rule/", {"text": "X", "kind": "not_a_place"}).status_code == 403
