"""Expected figures are counted by hand from each test's records, or planted in the demo city."""

from dmap.accounts.models import AuditEntry
from dmap.locations import piles
from dmap.locations.matching import Matcher
from dmap.locations.models import Location
from tests.imports.conftest import lon_of

PAGE = "/geocoding/quality/"


def rates(context, what):
    return {row["name"]: (row["records"], row["percent"]) for row in context["tables"][what]}


def test_rates_by_source_month_category_district_precision_and_method(desk, report):
    report(
        *("120 OAK ST", "100 BLK OAK ST", "NOWHERE", "300 OAK ST"),
        start=["2024-05-31 23:30", "2024-05-13 10:00", "2024-06-01 00:10", "2024-06-13 10:00"],
        category=["ROBBERY", "ROBBERY", "ROBBERY", "ARSON"],
        zone=["01", "1", "2", "2"],
    )
    report("120 OAK ST", "UNKNOWN", source="counted", count=[17, 3], category="ARSON")
    context = desk.client.get(PAGE).context
    assert rates(context, "source") == {"reports (incidents)": (4, 75), "counted (incidents)": (20, 85)}
    assert rates(context, "month") == {"2024-05": (22, 86.3), "2024-06": (2, 50)}
    assert rates(context, "category") == {"Robbery": (3, 66.6), "Arson": (21, 85.7)}
    assert rates(context, "district") == {"1": (2, 100), "2": (2, 50)}
    assert rates(context, "precision") == {"Address": (19, 100), "Block": (1, 100), "Unlocated": (4, 0)}
    assert rates(context, "method")["The address as written"] == (19, 100)
    assert context["warnings"] == ["Sources: reports (incidents) (75.0%)."]  # exactly 85% is not under it

    source = next(id_ for id_, name in context["sources"].items() if "counted" in name)
    assert rates(desk.client.get(PAGE, {"source": source}).context, "month") == {"2024-05": (20, 85)}
    desk.accept("NOWHERE", desk.search("300 oak")[0])
    assert desk.client.get(PAGE).context["warnings"] == []


def test_figures_and_piles_keep_to_the_users_clearance(desk, report, client_as):
    report(*["120 OAK ST"] * 30, "122 OAK ST", restricted=["Y"] * 30 + ["N"])
    cleared = client_as("analyst", sees_restricted=True)
    assert [pile["label"] for pile in cleared.get(PAGE).context["piles"]] == ["120 OAK ST"]
    cleared.post(PAGE + "pile/", {"key": "120 OAK ST"})
    assert cleared.get(PAGE).context["whole"]["records"] == 31
    page = desk.client.get(PAGE)
    assert page.context["whole"]["records"] == 1
    assert "120 OAK" not in page.text


def test_a_coordinate_shared_across_streets_is_a_pile_and_one_for_a_block_is_not(desk, report):
    scattered = [f"{number} {name} RD" for name in ("ASH", "BAY", "FIR", "YEW") for number in (1, 2, 3)] + [
        "130 OAK ST"
    ]
    block = [f"{number} ELM ST" for number in range(100, 140, 2)]
    report(*scattered, *block, x=[lon_of(120)] * 13 + [lon_of(118)] * 20, y=[43.0] * 13 + [43.004] * 20)
    report("120 OAK ST", source="plain")  # geocoded to the very same point
    (pile,) = desk.client.get(PAGE).context["piles"]
    assert (pile["records"], pile["addresses"]) == (13, 13)
    desk.client.post(PAGE + "pile/", {"key": pile["key"]})
    marked = Location.objects.filter(id__in=piles.marked().locations.tolist())
    assert set(marked.values_list("address", flat=True)) == set(scattered)


def test_any_address_is_marked_with_all_its_spellings_and_unmarked(desk, report):
    report("120 OAK ST", "120 Oak Street #2", "122 OAK ST")
    assert len(piles.marked().locations) == 0
    assert desk.client.post(PAGE + "pile/", {"address": "124 oak st"}).status_code == 400
    desk.client.post(PAGE + "pile/", {"address": "120 oak"})
    assert piles.marked().locations.tolist() == sorted(
        Location.objects.filter(key="120 OAK ST").values_list("id", flat=True)
    )
    assert len(piles.marked().locations) == 2
    assert piles.marked().sentence(1200, "calls").startswith("Left out: 1,200 of the calls")
    assert piles.marked().sentence(0) == ""
    assert desk.client.get(PAGE).context["piles"][0]["mark"].who == "analyst1"

    desk.client.post(PAGE + "pile/", {"key": "120 OAK ST", "unmark": 1})
    assert len(piles.marked().locations) == 0
    assert desk.client.get(PAGE).context["piles"] == []
    assert AuditEntry.objects.filter(action__in=["mark pile", "unmark pile"]).count() == 2


def test_the_demo_citys_station_is_the_first_pile(demo, client_as):
    first = client_as("analyst").get(PAGE).context["piles"][0]
    assert first["key"] == Matcher().match(demo.truth.station.address).key
