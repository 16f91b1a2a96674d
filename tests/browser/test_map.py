import re

from playwright.sync_api import expect


def settled(page):
    expect(page.locator("#total")).to_be_visible()
    expect(page.locator("#map")).not_to_have_attribute("aria-busy", "true")
    return page.locator("#total").inner_text()


def test_an_officer_zooms_to_a_pin_and_follows_it_to_the_address(demo_site, visit):
    page = visit(demo_site, "officer", at="/map/", reduced_motion="reduce")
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
    page = visit(demo_site, "analyst", at="/map/?hours=8-20")
    everything = settled(page)
    page.get_by_role("button", name="Category").click()
    page.get_by_label("Burglary").check()
    expect(page.locator("#summary")).to_contain_text("Incidents: Burglary")
    burglaries = settled(page)
    page.get_by_label("Period", exact=True).select_option("1y")
    expect(page.locator("#total")).not_to_have_text(burglaries)
    assert "?hours=8-20&category=Burglary&last=1y" in page.url
    page.go_back()
    expect(page.locator("#total")).to_have_text(burglaries)
    page.go_back()
    expect(page.locator("#total")).to_have_text(everything)
    expect(page.locator("#category")).to_have_text("All")
    expect(page.get_by_label("Period", exact=True)).to_have_value("28d")
    page.get_by_label("From", exact=True).fill("2999-01-01")
    expect(page.get_by_role("alert")).to_contain_text("before it begins")
    expect(page.locator(".pin")).to_have_count(0)


def test_a_choropleth_and_its_table_on_a_phone_by_keyboard(demo_site, visit):
    page = visit(demo_site, "officer", at="/map/", viewport={"width": 360, "height": 740}, color_scheme="dark")
    settled(page)
    page.get_by_label("Show", exact=True).select_option("areas:tracts")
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


def test_an_analyst_draws_steps_compares_saves_and_prints(demo_site, visit):
    def changed(before):
        expect(page.locator("#total")).not_to_have_text(before)
        return settled(page)

    page = visit(demo_site, "analyst", at="/map/?last=1y&show=density", reduced_motion="reduce")
    everywhere = settled(page)
    page.get_by_text("More filters").first.click()
    page.get_by_role("button", name="Polygon").click()
    for x, y in ((300, 200), (650, 220), (600, 480), (320, 450)):
        page.locator("#map").click(position={"x": x, "y": y})
    page.get_by_role("button", name="Apply").click()
    inside = changed(everywhere)
    expect(page.locator("#legend")).to_contain_text("Selected area")

    page.get_by_role("button", name="Record table").click()
    expect(page.locator("#linked caption")).to_contain_text(inside)
    page.get_by_role("button", name="When").click()
    expect(page.get_by_label("Step through time")).to_be_visible()
    page.get_by_label("Step through time").press("End")
    changed(inside)
    expect(page.locator(".slot").last).to_have_class("slot marked")
    page.get_by_label("Step through time").press("Home")
    expect(page.locator("#total")).to_have_text(inside)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    cells = page.locator("#linked td")
    cells.nth(4 * 24 + 18).drag_to(cells.nth(5 * 24 + 23))
    evenings = changed(inside)
    expect(page.locator("#summary")).to_contain_text("18:00 to 24:00, Fri to Sat")

    page.get_by_text("Compare two periods").click()
    page.get_by_label("Compare with", exact=True).select_option("before")
    expect(page.locator("#other path.mark").first).to_be_visible()
    page.get_by_text("Saved views").click()
    page.get_by_label("Save this view as").fill("Weekend evenings")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("link", name="Weekend evenings").click()
    expect(page.locator(".caption:visible")).to_have_count(2)
    assert settled(page) == evenings
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="PDF").click()
    assert download.value.path().read_bytes().startswith(b"%PDF")
