import re

from playwright.sync_api import expect


def settled(page):
    expect(page.locator("#total")).to_be_visible()
    expect(page.locator("#map")).not_to_have_attribute("aria-busy", "true")
    return page.locator("#total").inner_text()


def test_an_officer_zooms_to_a_pin_and_follows_it_to_the_address(demo_site, visit):
    page = visit(demo_site, "officer", reduced_motion="reduce")
    page.goto("/map/")
    settled(page)
    page.get_by_role("button", name="Several places").last.press("Enter")
    page.wait_for_url(re.compile(r"#1[4-9]"))
    settled(page)
    page.get_by_role("button", name="Address: 1 incident").last.click()
    expect(page.locator("#panel-heading")).to_have_text("1 incident")
    assert page.locator(".leaflet-tile-loaded").first.evaluate("tile => tile.naturalWidth") == 256
    with page.expect_response(re.compile(r"\?key=")) as opened:
        page.locator("#panel .records a").click()
    assert opened.value.ok


def test_filters_live_in_the_address_and_back_restores_them(demo_site, visit):
    page = visit(demo_site, "analyst")
    page.goto("/map/?hours=8-20")
    everything = settled(page)
    page.get_by_role("button", name="Category").click()
    page.get_by_label("Burglary").check()
    expect(page.locator("#summary")).to_contain_text("Incidents: Burglary")
    burglaries = settled(page)
    page.get_by_label("Period").select_option("year")
    expect(page.locator("#total")).not_to_have_text(burglaries)
    assert "?hours=8-20&category=Burglary&period=year" in page.url
    page.go_back()
    expect(page.locator("#total")).to_have_text(burglaries)
    page.go_back()
    expect(page.locator("#total")).to_have_text(everything)
    expect(page.locator("#category")).to_have_text("All")
    expect(page.get_by_label("Period")).to_have_value("28d")
    page.get_by_label("From", exact=True).fill("2999-01-01")
    expect(page.get_by_role("alert")).to_contain_text("before it begins")
    expect(page.locator(".pin")).to_have_count(0)


def test_a_choropleth_and_its_table_on_a_phone_by_keyboard(demo_site, visit):
    page = visit(demo_site, "officer", viewport={"width": 360, "height": 740}, color_scheme="dark")
    page.goto("/map/")
    settled(page)
    page.get_by_label("Show", exact=True).select_option("tracts")
    page.get_by_label("Shade by").select_option("rate")
    expect(page.locator("#legend")).to_contain_text("Incidents per 1,000 residents")
    table = page.get_by_role("button", name="Show as a table")
    table.press("Enter")
    expect(page.locator("#panel tbody tr")).to_have_count(page.locator("#map path.mark").count())
    name, count = page.locator("#panel tbody tr > *").all_inner_texts()[:2]
    page.get_by_role("button", name=name).press("Enter")
    expect(page.locator("#panel-heading")).to_contain_text(f"{name}: {count} incident")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.keyboard.press("Escape")
    expect(table).to_be_focused()
