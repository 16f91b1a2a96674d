"""Hostile text in each imported and typed field stays text in every page, popup, picture, PDF and spreadsheet."""

from itertools import cycle
from urllib.parse import urlencode

import pytest
from django.test.testcases import LiveServerThread
from playwright.sync_api import expect

from dmap.accounts.audit import Actor
from dmap.api import tokens
from dmap.api.scopes import SCOPES
from dmap.imports.loading import KINDS
from dmap.lookup.pages.address import PANELS
from dmap.maps import choices, downloads, overlays
from dmap.maps.models import SavedView
from dmap.outputs import files
from dmap.studies import declared
from tests.hostile import marks, reading, town
from tests.hostile.conftest import quoted
from tests.hostile.crawling import Crawler, routes
from tests.hostile.marks import NEXT_HEADER, marked

ABOUT = {"records": "incidents", "category": town.CATEGORY}
BY_TRACT = ABOUT | {"layer": town.TRACTS, "x": quoted(town.VARIABLE).strip()}
VIEW = {"box": town.BOX, "zoom": "16"}
STUDIES = {
    "aoristic": ABOUT | {"layer": town.DISTRICTS},
    "time-logit": BY_TRACT,
    "regression": BY_TRACT,
    "wsaf": BY_TRACT,
    "risk": BY_TRACT | {"period": "year", "checks": "none"},
    "forecast": ABOUT | {"cell": "1000ft"},
    "hotspots": ABOUT,
    "near-repeat": ABOUT | {"last": "1y"},
    "displacement": ABOUT
    | {"operation": marked("operation"), "area": f"{town.TRACTS}:{town.tract(0)}"}
    | {"from": "2024-03-01", "to": "2024-05-31"},
}
EXPECTED_OF_STUDIES = {
    "aoristic": {"png": {"category name", "district name"}, "csv": {"district name"}, "xlsx": {"district name"}},
    "regression": {"csv": {"tract name", "values heading"}, "xlsx": {"tract name", "values heading"}},
    "forecast": {"png": {"category name"}},
}


def of(kind, fields):
    return {f"{kind} {field}" for field in fields.split()}


CALLS = of("calls", "id category disposition address unit kept") | {"case number", "category name", "call source"}
PREMISES = of("properties", "owner land_use zoning tax_status") | of("places", "name category licence") | {"parcel id"}
REJECTED = of("incidents", "start count booked") | {"start heading"}
TYPED = {"agency name", "caution", "caution reason", "saved view", "token", "tract layer"}


def link(path, *queries, **query):
    return f"{path}?{urlencode({key: value for one in (*queries, query) for key, value in one.items()})}"


@pytest.fixture(scope="module")
def token(admin):
    form = tokens.TokenForm(
        {"name": marked("token"), "scopes": [*SCOPES], "grants": [*tokens.GRANTS], "days": 1, "per_minute": 6000},
        admin.user,
    )
    assert form.is_valid()
    return {"Authorization": f"Bearer {tokens.make(form, Actor.system())[1]}"}


@pytest.fixture
def crawler(admin, token, drawn):
    return Crawler(admin, token, drawn)


def test_the_checks_notice_text_that_ran_or_was_changed():
    text = marked("agency name")
    assert marks.arrived(f"By {text.upper()[:20]}\n{text[20:]}.") == {"agency name"}
    for changed in (text.replace("{{7*7}}", "49"), text.replace("&lt;", "<"), text.replace('"', "&quot;")):
        with pytest.raises(AssertionError):
            marks.arrived(changed)
    for content, content_type in ((f"<p>{text}</p>", "text/html"), (quoted(text), "text/csv")):
        with pytest.raises(AssertionError):
            reading.read(content.encode(), content_type)


def test_the_town_has_every_kind_of_file_and_of_study():
    assert {kind for kind, _, _ in town.files()} == set(KINDS)
    assert STUDIES.keys() == declared.STUDIES.keys()


def test_every_page_and_json_route(admin, crawler):
    listed = quoted("address", marked("table heading")) + quoted(town.HOME, marked("table cell") + NEXT_HEADER)
    preview = quoted("id", "date", "offense", "address", marked("preview heading"))
    preview += quoted(1, "2024-05-13 10:00", marked("preview cell"), town.HOME, marked("preview cell"))
    made = [
        admin.send("/geocoding/batch/", {"file": admin.upload(listed), "ending": ".csv"}),
        admin.send("/data/upload/", {"file": admin.upload(preview), "into": "incidents"}),
    ]
    pin = {"kind": "place", "text": marked("calls address"), "target": marked("named place").replace(";", "")}
    admin.send("/geocoding/rule/", pin | dict(zip(("lon", "lat"), town.at(3, 3), strict=True)))
    typed = [town.HOME, town.CASE, town.PARCEL, marked("places name")]
    typed += [marked(place)[1:5] for place in ("persons name", "properties owner")]
    finders = ("/address/", "/search/suggestions/", "/api/v1/addresses")
    shows = [ABOUT | {"show": show, "layer": town.TRACTS, "summary": 1} for show in choices.SHOWS]
    crawler.follow(
        [
            *made,
            *(link("/address/", key=admin.home.key, tab=tab) for tab in PANELS),
            *(link(path, q=text) for path in finders for text in typed),
            *(link(path, VIEW, show) for path in ("/map/marks", "/map/table") for show in shows),
            *(link("/map/overlay", VIEW, name=name) for name in overlays.offered()),
            *(
                link(path, records=kind, last="7d")
                for path in ("/map/records", "/map/options", "/map/times", "/api/v1/records")
                for kind in ("incidents", "calls", "arrests")
            ),
            link("/map/records", rows=1),
            link("/map/options", street="zq"),
            link("/geocoding/text/", text=marked("incidents address")),
            link("/geocoding/suggest/", text="zq"),
            link("/geocoding/batch/", address=marked("addresses address")),
            link("/api/v1/addresses/history", key=admin.home.key),
            link("/api/v1/counts/areas", layer=town.TRACTS),
        ]
    )
    crawler.follow([url for url in routes() if not url.startswith("/sign-")], must_open=False)
    crawler.check(
        html=CALLS | PREMISES | of("persons", "name role") | {f"{kind} file" for kind in KINDS} | TYPED | REJECTED,
        json=CALLS | {"tract name", "district name", "caution"},
        csv=REJECTED,
    )


def test_every_export_and_download_of_the_map(admin, crawler):
    asked = [{"records": "calls", "format": ending[1:]} for ending in files.WRITERS]
    runs = [admin.send("/records/export/", one | {"last": "7d"}) for one in asked]
    layers = zip(overlays.offered(), cycle((*downloads.TABLES, *downloads.LAYERS)))
    runs += [admin.send(link("/map/layer", name=name), {"format": ending}) for name, ending in layers]
    shaded = ABOUT | {"show": "areas", "layer": town.TRACTS, "overlay": marked("place layer") + " schools"}
    crawler.follow(
        [
            *(f"{run}download/" for run in runs),
            *(
                link("/map/download", shaded, what=what, format=ending)
                for what, endings in downloads.FORMATS.items()
                for ending in endings
            ),
        ]
    )
    crawler.check(**dict.fromkeys(("csv", "xlsx", "json", "gpkg"), CALLS | {"tract name"}), pdf={"tract layer"})


@pytest.mark.parametrize("name", STUDIES)
def test_each_studys_page_tables_and_pictures(admin, crawler, name):
    result = admin.send(f"/studies/{name}/", STUDIES[name])
    crawler.stay_within(result)
    crawler.follow([result, f"/api/v1/results/{result.split('/')[-2]}", link(f"/studies/{name}/", STUDIES[name])])
    crawler.check(html={"category name"}, json={"category name"}, **EXPECTED_OF_STUDIES.get(name, {}))


def test_a_ready_tables_names(admin, crawler):
    area, y, x = (marked(f"ready {place}") for place in ("area", "y", "x"))
    table = quoted(area, y, x) + "".join(quoted(f"{area} {n}", n * 7 % 11 + n, n) for n in range(30))
    edges = "a,b\n" + "".join(quoted(f"{area} {n}", f"{area} {n + 1}") for n in range(29))
    uploads = {"table": admin.upload(table), "edges": admin.upload(edges)}
    result = admin.send("/studies/regression/", uploads | {"area": area, "y": y, "x": quoted(x).strip()})
    crawler.stay_within(result, "/studies/regression/")
    crawler.follow([result])
    names = {"ready area", "ready x", "ready y"}
    crawler.check(html=names, csv=names, xlsx=names)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("address", PREMISES | of("incidents", "id case category disposition")),
        ("school-zone", {"places name", "place layer", "parcel id", "parcels file"}),
    ],
    ids=["address", "school-zone"],
)
def test_each_report_on_an_address(admin, crawler, name, expected):
    made = admin.send(f"/reports/{name}/", {"address": town.HOME})
    crawler.stay_within(f"/runs/{made.split('/')[-2]}/")
    crawler.follow([made])
    crawler.check(pdf=expected | {"agency name"})


def test_the_weekly_pack(admin, crawler):
    pack = admin.send("/reports/weekly/new/", {"records": "incidents", "layer": town.DISTRICTS})
    admin.send(f"{pack}rename/", {"title": marked("pack title")})
    admin.send(f"{pack}note/", {"title": marked("note heading"), "text": f"- {marked('note')}{NEXT_HEADER}"})
    admin.send(f"{pack}add/", {"offer": f"view:{SavedView.objects.get().id}"})
    crawler.stay_within(pack)
    crawler.follow([pack])
    admin.send(f"{pack}publish/")
    crawler.follow([f"{pack}?published", f"{pack}pack.pdf", f"{pack}pack.xlsx", "/reports/", "/inbox/"])
    written = {"agency name", "pack title", "category name", "district name"}
    crawler.check(html=written | {"note", "saved view"}, pdf=written | {"note", "note heading"}, xlsx=written)


@pytest.fixture
def page(admin, browser):
    """With the content security policy off, so that it cannot be what stops the text."""
    server = LiveServerThread("127.0.0.1", lambda site: site)
    server.daemon = True
    server.start()
    server.is_ready.wait()
    url, faults = f"http://127.0.0.1:{server.port}", []
    context = browser.new_context(base_url=url, bypass_csp=True, reduced_motion="reduce")
    context.add_cookies([{"name": "sessionid", "value": admin.cookies["sessionid"].value, "url": url}])
    page = context.new_page()
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: sent.url.lower().endswith("/x") and faults.append(f"An image was made: {sent.url}"))
    page.on("response", lambda answer: answer.status >= 500 and faults.append(answer.url))
    yield page
    context.close()
    server.terminate()
    assert faults == []


def shown(locator):
    expect(locator.first).to_contain_text("zq", ignore_case=True)
    return marks.arrived("\0".join(locator.all_text_contents()))


def test_tooltips_popups_legends_and_suggestions_in_chromium(page):
    page.goto(
        link("/map/", ABOUT, last="1y", show="areas", layer=town.TRACTS, overlay=marked("place layer") + " schools")
    )
    area = page.locator("#map path.mark").nth(14)
    area.hover(force=True)
    assert shown(page.locator(".leaflet-tooltip")) == {"tract name"}
    area.click(force=True)
    assert shown(page.locator("#panel")) >= {"tract name", "incidents category", "incidents disposition"}
    page.keyboard.press("Escape")
    page.locator("#map .pin").first.hover(force=True)
    assert "places name" in shown(page.locator(".leaflet-tooltip", has_text=marked("places name")))
    assert "place layer" in shown(page.locator("#legend"))
    page.get_by_role("button", name="Record table").click()
    assert shown(page.locator("#linked")) >= {"case number", "incidents disposition"}
    page.get_by_text("More filters").first.click()
    page.get_by_label("Show", exact=True).select_option("categories")
    expect(page.locator("#legend")).to_contain_text(town.CATEGORY)
    assert shown(page.locator(".side")) >= {"category name", "saved view", "incidents disposition", "kept heading"}

    page.goto("/search/")
    page.get_by_role("combobox").fill(marked("properties owner")[1:5])
    assert "properties owner" in shown(page.get_by_role("listbox"))
    page.goto("/geocoding/")
    expect(page.locator("#ruling")).to_have_attribute("aria-busy", "false")
    shown(page.locator("#review"))  # addresses are reduced to their words, so none arrives whole
