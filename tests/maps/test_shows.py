"""Each way of drawing the hamlet, whose counts are known by hand (see conftest.py)."""

import io
import json
import re
from datetime import date, datetime

import numpy as np
import pypdf
import pytest
import shapely
from django.http import QueryDict
from PIL import Image
from pyogrio import raw

from dmap.accounts import audit
from dmap.accounts.models import AuditEntry, Clearance
from dmap.agency import revisions
from dmap.geobase.models import Area, Layer, Street
from dmap.locations import piles
from dmap.locations.models import Location, Membership, Pile
from dmap.maps import described
from dmap.maps.models import SavedView
from dmap.outputs import packing
from tests.maps.asking import VIEW, ask, download, legend, marks, opened, shading, words
from tests.records.feeds import load

LATE_JUNE = {"from": "2024-06-17", "to": "2024-06-30"}


def test_areas_that_a_selection_leaves_out_have_no_data_and_a_cut_one_has_fewer_residents(hamlet, client_as):
    client = client_as("officer")
    answer = ask(client, layer="beats", area=["beats:B1", "beats:B3"])
    assert shading(answer) == {"B1": "2", "B2": "No data", "B3": "0", "Suburb": "No data"}
    north_half = "POLYGON((-88.1 42.9999,-87.99 42.9999,-87.99 43.1,-88.1 43.1,-88.1 42.9999))"
    rates = shading(ask(client, layer="beats", measure="rate", within=north_half))
    assert (rates["B1"], rates["B2"]) == ("7.92", "No data")  # 2 among 50.5% of 500 residents


def test_a_change_is_given_only_between_covered_periods(hamlet, client_as):
    client = client_as("officer")
    change = ask(client, layer="beats", measure="change", **LATE_JUNE)
    figures = {"B1": "+2", "B2": "-2", "B3": "0"}  # B2 had 3, less a retraction
    assert shading(change) == {name: f"{one}, within chance" for name, one in figures.items()} | {"Suburb": "No data"}
    assert "B1 2 0 +2 within chance" in words(ask(client, "table", layer="beats", measure="change", **LATE_JUNE))
    for show in ("areas", "grid", "density"):
        uncovered = ask(client, show=show, measure="change")  # the 28 days before have one day of records
        assert {mark["value"] for mark in marks(uncovered)} <= {"No data"}
        assert "no change is given" in uncovered["summary"]


def test_two_periods_side_by_side_share_their_classes_and_open_their_own_records(hamlet, client_as):
    client, query = client_as("officer"), LATE_JUNE | {"show": "grid", "compare": "before"}
    answer = ask(client, **query)
    before, after = answer["map"]["layers"]
    assert (before["panel"], after["panel"]) == ("3 Jun 2024 to 16 Jun 2024", "17 Jun 2024 to 30 Jun 2024")
    assert [legend(answer)[layer["marks"][0]["key"]] for layer in (before, after)] == ["3 or more", "1 to 2"]
    assert "A3" in opened(client, before["marks"][0], other=1, **query)["html"]
    assert packing.unpack(after["marks"][0]["geometry"]).distance(shapely.Point(-87.995, 43)) < 1e-5


def test_steps_share_the_classes_of_the_busiest(demo, client_as):
    client, query = client_as("officer"), {"records": "calls", "last": "1y", "layer": "tracts"}
    steps = ask(client, "times", **query)["steps"]
    assert [(date.fromisoformat(last) - date.fromisoformat(first)).days for first, last, _ in steps] == [0] + [6] * 52
    answers = [ask(client, step=steps[at][1], **query) for at in (5, 30, 52)]
    assert len({str([label for label in legend(answer) if label != "0"]) for answer in answers}) == 1
    assert steps[52][2] in answers[2]["map"]["title"]


def test_a_tract_has_its_census_name_on_the_map_and_its_id_in_a_download(demo, client_as):
    client, last = client_as("analyst"), Area.objects.filter(layer__name="tracts", share_inside=1).latest("name")
    assert last.name.endswith("00")  # so the census writes no decimals
    labels = {mark["link"]: mark["label"] for mark in marks(ask(client, layer="tracts")) if "link" in mark}
    assert labels[f"#unit/{last.id}"] == f"Tract {int(last.name[5:9])}"
    assert last.name in download(client, "figures", "csv", layer="tracts").decode()


def test_fixed_breaks_and_categories_make_the_legend(hamlet, client_as):
    client = client_as("officer")
    assert legend(ask(client, layer="beats", breaks="5, 10")) == ["0", "1 to 4", "5 to 9", "10 or more", "No data"]
    answer = ask(client, show="categories")
    assert sorted((mark["label"], mark["value"]) for mark in marks(answer)) == [
        ("Burglary", "1 incident"),
        ("Burglary", "2 incidents"),
        ("Robbery", "3 incidents"),
    ]
    assert "3 incidents" in opened(client, marks(answer)[-1], show="categories")["html"]


def test_a_marked_pile_is_left_out_of_repeats_and_density_and_said_so(hamlet, client_as):
    client = client_as("officer")
    assert [mark["value"] for mark in marks(ask(client, show="repeats"))] == ["2 incidents", "3 incidents"]
    with revisions.writing():
        Pile.objects.create(key=piles.point_key(-87.985, 43))
        revisions.raise_data()
    repeats, density = ask(client, show="repeats"), ask(client, show="density")
    assert [mark["value"] for mark in marks(repeats)] == ["2 incidents"]
    assert packing.unpack(marks(density)[-1]["geometry"]).centroid.coords[0] == pytest.approx((-87.995, 43), abs=1e-4)
    assert all("Left out: 3 of the incidents, at places marked" in one["summary"] for one in (repeats, density))
    assert "This place: 0 incidents" in ask(client, "records", show="repeats", unit=999_999_999)["html"]


def test_concentrations_of_calls_keep_to_those_from_the_public(demo, client_as):
    def total(**query):
        summary = ask(client, records="calls", last="1y", **query)["summary"]
        return re.search('id="total">(.*?)<', summary)[1], "Only calls from the public" in summary

    client = client_as("officer")
    assert total(show="repeats") == total(show="density") == (total(initiator="citizen")[0], True)
    assert total(show="density", initiator="citizen,officer,administrative") == total() != total(initiator="citizen")


def test_a_corner_house_counts_on_its_own_street(hamlet, client_as):
    lines = {"N OAK ST": "-87.9949 42.999,-87.9949 43.001", "W ELM AV": "-87.996 43.0004,-87.994 43.0004"}
    with revisions.writing():
        layer = Layer.objects.create(kind="streets", name="streets")
        for name, line in lines.items():
            Street.objects.create(layer=layer, name=name, shape=f"LINESTRING({line})")
        revisions.raise_geobase()
    client = client_as("officer")
    assert shading(ask(client, show="streets")) == {"N OAK ST": "2"}  # 8 m away, and Elm is 44 m
    with revisions.writing():
        Location.objects.filter(lon=-87.995).update(label="12 W ELM AVENUE")
        revisions.raise_data()
    answer = ask(client, show="streets")
    assert shading(answer) == {"W ELM AV": "2"}
    assert "Left out: 4 of the incidents, over 492 ft from any street" in answer["summary"]


def test_a_layer_of_ten_thousand_areas_stays_under_500_kb_and_gains_labels_close_up(hamlet, client_as):
    x, y = np.meshgrid(np.linspace(-88, -87.97, 100), np.linspace(42.99, 43.01, 100))
    blocks = shapely.buffer(shapely.points(x.ravel(), y.ravel()), 1e-4, quad_segs=2)
    with revisions.writing():
        layer = Layer.objects.create(kind="areas", name="blocks")
        made = Area.objects.bulk_create(
            Area(layer=layer, name=f"55079{at:010}", shape=one.wkt) for at, one in enumerate(blocks)
        )
        Membership.objects.create(layer=layer, area=made[0], location=Location.objects.get(lon=-87.995))
        revisions.raise_geobase()
    client = client_as("officer")
    for query in ({}, LATE_JUNE | {"compare": "before"}):
        assert len(client.get("/map/marks", VIEW | query | {"layer": "blocks", "summary": 1}).content) < 500_000
    far = ask(client, layer="blocks")
    assert [len(packing.unpack(mark["geometry"]).geoms) for mark in marks(far)] == [9999, 1] and far["follows_view"]
    near = ask(client, layer="blocks", box="-88.001,42.989,-87.999,42.991", zoom="19")
    assert shading(near)["Tract 0 block 0000"] == "2"


def test_the_week_counts_starts_or_spreads_windows(hamlet, client_as):
    def cells(**query):
        lines = download(client_as("analyst"), "week", "csv", **LATE_JUNE | query).decode().splitlines()[1:]
        return {(day[:3], hour): float(n) for day in lines for hour, n in enumerate(day.split(",")[1:]) if float(n)}

    assert cells() == {("Thu", 10): 1, ("Sun", 22): 1}
    assert cells(weigh="aoristic") == {("Thu", 10): 1} | dict.fromkeys(
        [("Sun", 22), ("Sun", 23), ("Mon", 0), ("Mon", 1)], 0.25
    )
    assert cells(box="-87.99,42,-87,44") == {}
    assert ">0.5 incidents<" in ask(client_as("officer"), weekdays="Mon", weigh="aoristic", **LATE_JUNE)["summary"]


def test_a_weekday_that_the_records_do_not_cover_has_no_data(hamlet, client_as):
    week = download(client_as("analyst"), "week", "csv", **{"from": "2024-06-28", "to": "2024-07-04"}).decode()
    assert [line.split(",")[1] for line in week.splitlines()[1:]] == [""] * 4 + ["0.0"] * 3  # they end on a Sunday


def test_a_choice_of_hours_says_how_many_records_have_no_time(hamlet, client_as, tmp_path):
    load(tmp_path, {"start": ["2024-06-20", "2024-06-21"]})
    assert "Left out: 2 more with no time of day" in ask(client_as("officer"), hours="9-12", **LATE_JUNE)["summary"]


def test_a_restricted_category_does_not_pass_for_zero(hamlet, client_as):
    said = "Restricted records are left out, so this is not a count of: Sexual assault."
    assert said in ask(client_as("officer"), category="sexual assault")["summary"]
    assert "left out" not in ask(client_as("officer", sees_restricted=True), category="sexual assault")["summary"]


def test_a_view_of_a_restricted_code_is_not_listed_for_everyone(hamlet, client_as):
    client, sent = client_as("analyst", sees_restricted=True), {"name": "A", "query": "category=Rape"}
    assert client.post("/map/saved", sent | {"shared": "on"}, HTTP_ACCEPT="application/json").status_code == 400
    assert client.post("/map/saved", sent).status_code == 200


def test_a_source_of_only_restricted_records_is_not_named_under_a_map(hamlet, tmp_path):
    load(tmp_path, {"start": [datetime(2024, 6, 20, 9)], "category": ["Rape"]}, source="Special victims")
    for clearance in (Clearance(), Clearance(restricted=True)):
        notes = described.describe(QueryDict("from=2024-06-17&to=2024-06-30"), clearance).notes
        assert ("Special victims" in next(note for note in notes if note.startswith("Source"))) == clearance.restricted


def test_the_whole_period_of_a_step_is_audited(hamlet, client_as, monkeypatch):
    texts = []
    monkeypatch.setattr(audit, "log", lambda *_, text: texts.append(text))
    ask(client_as("officer"), "times", step="2024-06-20", **LATE_JUNE)  # its histogram is of all 14 days
    assert texts == ["records=incidents&from=2024-06-17&to=2024-06-30&step=2024-06-20"]


@pytest.mark.parametrize("kind", ["polygon", "line", "long line", "commas"])
def test_a_selection_that_would_take_minutes_is_refused(hamlet, client_as, kind):
    corners = np.random.default_rng(0).uniform(0, 0.01, (400, 2)) + np.array([-88, 43])
    query = {
        "polygon": {"within": shapely.to_wkt(shapely.Polygon(corners), 5)},
        "line": {"within": f"50m of {shapely.to_wkt(shapely.LineString(corners), 5)}"},
        "long line": {"within": "50m of LINESTRING(-88 43,-84 43,-88 43.1)"},
        "commas": {"category": [f"{'violent,' * count}theft" for count in range(60)]},
    }[kind]
    assert re.search("crosses itself|degrees long|at most 200", ask(client_as("officer"), status=400, **query)["error"])


def test_a_shape_that_crosses_itself_once_is_mended(hamlet, client_as):
    bow_tie = "POLYGON((-88 42.99,-87.98 43.01,-87.98 42.99,-88 43.01,-88 42.99))"
    assert ">2 incidents<" in ask(client_as("officer"), within=bow_tie, **LATE_JUNE)["summary"]


def test_print_names_thirty_areas_once_and_an_outline_says_its_kind_once(hamlet):
    strips = [shapely.box(-88 + at / 1000, 42.99, -87.999 + at / 1000, 43.01).wkt for at in range(30)]
    with revisions.writing():
        layer = Layer.objects.create(kind="areas", name="districts")
        Area.objects.bulk_create(Area(layer=layer, name=f"District {at}", shape=one) for at, one in enumerate(strips))
        revisions.raise_geobase()
    drawn = described.describe(QueryDict("layer=districts&overlay=districts"), Clearance())
    assert len([mark for layer in drawn.layers for mark in layer.marks if mark.text]) == 30
    framed = described.describe(QueryDict(), Clearance(), area="districts:District 1")
    assert framed.legend.keys[-1].label == "District 1" and framed.title.endswith("2024, District 1")


def test_a_description_moves_its_relative_dates_and_frames_an_area(hamlet):
    def drawn(text, **options):
        return described.describe(QueryDict(text), Clearance(), **options)

    moved = drawn("last=7d&overlay=beats", ending=date(2024, 6, 12), area="beats:B2")
    assert moved.title == "Incidents: 6 Jun 2024 to 12 Jun 2024, beats B2"
    assert moved.bounds == (-87.99, 42.99, -87.98, 43.01)
    assert [key.label for key in moved.legend.keys] == ["Beats B2", "Beats"]
    fixed = drawn("from=2024-06-03&to=2024-06-30&frame=-87.997,42.999,-87.993,43.001", ending=date(2024, 6, 12))
    for note in ("6 incidents in all.", "1 of 6 incidents could not", "Outside this frame: 4 incidents.", "Source: "):
        assert note in " ".join(fixed.notes)
    assert not any(mark.link for layer in fixed.layers for mark in layer.marks)


def test_a_view_downloads_as_a_picture_and_as_a_layer(hamlet, client_as, tmp_path, work):
    client = client_as("analyst")
    assert Image.open(io.BytesIO(download(client, "map", "png"))).width == 3000
    (page,) = pypdf.PdfReader(io.BytesIO(download(client, "map", "pdf", layer="beats"))).pages
    assert "1 of 6 incidents could not be located" in " ".join(page.extract_text().split()) and page.images
    features = json.loads(download(client, "map", "geojson", layer="beats"))["features"]
    assert [(one["properties"]["area"], one["properties"]["count"]) for one in features[::3]] == [
        ("B1", 2),
        ("Suburb", None),
    ]
    assert shapely.geometry.shape(features[0]["geometry"]).bounds == (-88, 42.99, -87.99, 43.01)
    for show, rows in (("repeats", 2), ("density", 5)):
        (tmp_path / "a.gpkg").write_bytes(download(client, "map", "gpkg", show=show))
        assert len(raw.read(tmp_path / "a.gpkg")[2]) == rows
    run = client.post("/map/layer?name=beats", {"format": "gpkg"}).url
    work()
    (tmp_path / "a.gpkg").write_bytes(client.get(f"{run}download/").getvalue())
    assert len(raw.read(tmp_path / "a.gpkg")[2]) == 4
    assert client.post("/map/layer?name=none", {"format": "gpkg"}).status_code == 400
    assert AuditEntry.objects.filter(who=client.user.username, action="export").count() == 6
    assert "no download" in ask(client, "download", 400, what="week", format="gpkg")["error"]


def test_a_saved_view_is_its_owners_until_it_is_shared(hamlet, client_as):
    def save(client, name, query="show=grid&junk=1", **more):
        return client.post("/map/saved", {"name": name, "query": query} | more, HTTP_ACCEPT="application/json")

    analyst, officer = client_as("analyst"), client_as("officer")
    save(analyst, "Mine")
    save(analyst, "<b>Ours", "show=density")
    save(analyst, "<b>Ours", shared="on")
    listed = re.findall(r'<li><a href="(/map/\?.*?)">(.*?)</a>', officer.get("/map/").text)
    assert listed == [("/map/?show=grid&amp;last=28d", "&lt;b&gt;Ours")]
    refused = [save(officer, "A", shared="on"), save(officer, " "), save(officer, "A", "category=Zz")]
    assert [answer.status_code for answer in refused] == [400] * 3
    url = f"/map/saved/{SavedView.objects.get(shared=True).id}/delete"
    assert [client.post(url).status_code for client in (officer, analyst)] == [404, 200]
    assert [view.name for view in SavedView.objects.all()] == ["Mine"]
