import json
import re

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 740}}
STATION = "749 W STATE ST"  # Milwaukee's police headquarters
# The demo's records move with the date, so its truth is read from the stored rows: the home of the most victims.
HOME = """
import json
from django.db.models import Count
from dmap.geobase.models import Place, Property
from dmap.records.models import Person
victims = Person.objects.filter(role="Victim", location__precision="address", restricted=False)
address, parcel, _ = victims.values_list("location__label", "location__parcel").annotate(n=Count("*")).latest("n")
bar = Place.objects.get(nuisance=True)
owner, holdings = Property.objects.values_list("owner").annotate(n=Count("*")).latest("n")
print(json.dumps({
    "address": address, "owner": Property.objects.get(parcel=parcel).owner, "bar": bar.name, "licence": bar.licence,
    "landlord": owner, "holdings": holdings,
}))
"""


def fits(page):
    page.wait_for_load_state()
    return page.evaluate("document.documentElement.scrollWidth") == 360


def tab_to(page, target):
    """By Tab alone, or by Shift+Tab to what lies before the focus or the part of the page that a link led to."""
    page.wait_for_load_state()
    element = target.element_handle()
    is_behind = element.evaluate("""element => {
        const from = document.querySelector(":focus") ?? document.querySelector(":target") ?? document.body;
        return Boolean(from.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_PRECEDING);
    }""")
    for _ in range(40):
        if element.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Shift+Tab" if is_behind else "Tab")
    raise AssertionError(f"Tab never reached {target}")


def press(page, role, name):
    tab_to(page, page.get_by_role(role, name=name).first)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def look_up(page, typed, suggested):
    page.goto("/search/")
    expect(page.get_by_role("combobox")).to_be_focused()
    page.keyboard.insert_text(typed)
    expect(page.get_by_role("option").first).to_contain_text(suggested)
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("option", selected=True)).to_contain_text(suggested)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_an_officer_reads_an_address_on_a_phone_by_keyboard(milwaukee_site, visit):
    page = visit(milwaukee_site, milwaukee_site.account("officer"), **PHONE)
    look_up(page, "749 w stat", STATION)
    expect(page.get_by_role("heading", level=1)).to_have_text(STATION)
    for on_arrival in (page.locator(".alerts li").first, page.locator(".often .stale").last):
        expect(on_arrival).to_be_in_viewport(ratio=1)
    expect(page.locator(".timeline > li")).to_have_count(20)
    assert fits(page)

    press(page, "link", re.compile(r"\d in all"))
    expect(page.locator(".timeline > li.alert")).to_have_count(20)
    press(page, "link", "Nearby")
    press(page, "link", "1,000 ft")
    expect(page.locator(".legend")).to_contain_text("Within 1,000 ft")
    expect(page.locator("table.counts tbody tr")).to_have_count(8)
    expect(page.locator("table.counts")).not_to_contain_text(STATION)
    assert fits(page)

    look_up(page, "27th and capitl", "N 27TH ST & W CAPITOL DR")
    tab_to(page, page.locator(".timeline h3 a").first)
    page.keyboard.press("Enter")
    expect(page.locator(".facts").first).to_contain_text("N 27TH ST & W CAPITOL DR")
    assert fits(page)
    look_up(page, "riverside hihg", "RIVERSIDE HIGH")
    expect(page.get_by_role("heading", level=1)).to_have_text("1615 E LOCUST ST")


def test_near_me_and_the_map_offer_the_nearest_addresses(milwaukee_site, visit):
    city_hall = {"longitude": -87.9097, "latitude": 43.0417, "accuracy": 20}
    officer = milwaukee_site.account("officer")
    page = visit(milwaukee_site, officer, at="/search/", geolocation=city_hall, permissions=["geolocation"], **PHONE)
    press(page, "button", "Near me")
    expect(page.locator(".hits")).to_contain_text("200 E WELLS ST")
    assert fits(page)
    page.goto("/search/")
    page.locator("#pick").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Around this point")
    page.goto("/search/")
    tab_to(page, page.locator("#pick"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Around this point")


def test_persons_property_and_cautions_on_a_phone_by_keyboard(demo_site, visit):
    truth = json.loads(demo_site.dmap("shell", "-v0", "-c", HOME))
    page = visit(demo_site, "analyst", at="/search/", color_scheme="dark", **PHONE)
    look_up(page, truth["address"], truth["address"])
    press(page, "link", "Property")
    expect(page.locator(".facts").first).to_contain_text(truth["owner"])
    assert fits(page)
    press(page, "link", "Persons")
    expect(page.get_by_role("region", name="Who lives here")).to_contain_text("Repeat victim")
    victims = page.locator("section.card", has=page.get_by_role("heading", name="Victims"))
    assert set(victims.locator(".role").all_inner_texts()) == {"Victim"}
    assert fits(page)

    press(page, "link", "Add a caution")
    expect(page.get_by_label("What officers should know")).to_be_focused()
    page.keyboard.insert_text("<b>Dog</b>")
    page.keyboard.press("Tab")
    page.keyboard.insert_text("Bit an officer")
    press(page, "button", "Add the caution")
    expect(page.get_by_role("region", name="Caution")).to_contain_text("Caution: <b>Dog</b>")
    expect(page.get_by_role("region", name="Caution")).to_be_in_viewport(ratio=1)
    tab_to(page, page.get_by_text("End…"))
    page.keyboard.press("Enter")
    press(page, "button", "End this caution")
    press(page, "button", "Watch")
    press(page, "link", "Inbox")
    assert fits(page)
    press(page, "button", f"Stop watching {truth['address']}")

    look_up(page, truth["bar"], truth["bar"].upper())
    expect(page.locator(".place")).to_contain_text("Nuisance flag")
    press(page, "link", "Property")
    expect(page.locator(".panel")).to_contain_text(truth["licence"])
    page.goto("/search/")
    page.get_by_role("combobox").fill(truth["landlord"])
    page.get_by_role("option", name=truth["landlord"]).click()
    expect(page.locator("main")).to_contain_text(f"{truth['holdings']} in all")
    assert fits(page)


def test_an_admins_whole_navigation_is_in_sight_on_a_phone(demo_site, visit):
    page = visit(demo_site, "admin", at="/search/", **PHONE)
    links = page.get_by_role("navigation", name="Main").get_by_role("link").all()
    assert len(links) >= 8 and fits(page)
    for link in links:
        expect(link).to_be_in_viewport(ratio=1)
