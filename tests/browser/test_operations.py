from datetime import date, timedelta

from playwright.sync_api import expect


def test_an_operation_is_drawn_recorded_and_evaluated_again(demo_site, visit):
    page = visit(demo_site, "analyst", at="/search/")
    page.get_by_role("link", name="Studies").click()
    page.get_by_role("link", name="Did it work?", exact=True).click()
    page.get_by_label("Name", exact=True).fill("Night watch")
    page.get_by_label("First day").fill(str(date.today() - timedelta(90)))
    page.get_by_role("button", name="Draw the target").click()
    ground = page.locator("#operation-map")
    middle = ground.bounding_box()["width"] / 2
    for x, y in [(0, 150), (60, 150), (60, 210), (0, 210), (0, 150)]:
        ground.click(position={"x": middle + x, "y": y})
        page.wait_for_timeout(100)  # Leaflet.draw ignores a click within 50 ms of the last
    expect(page.locator("#drawing-hint")).to_have_text("Drawn: the target.")
    page.get_by_role("button", name="Run the study").click()

    expect(page.locator(".findings li").first).to_contain_text("Crime ")
    counts = page.locator(".findings li").nth(1).inner_text()
    for side in page.locator("dmap-figure[data-name=pins] .map").all():
        expect(side.locator(".pin").first).to_be_attached()
        expect(side.locator("path.dashed")).to_be_visible()
    page.get_by_role("link", name="Change and run again").click()
    expect(page.locator("path.drawn-within")).to_be_visible()
    page.goto("/studies/displacement/")
    page.get_by_role("button", name="Evaluate Night watch again").click()
    expect(page.locator(".findings li").nth(1)).to_have_text(counts)


def test_hot_spots_and_near_repeats_read_on_a_phone(demo_site, visit):
    page = visit(demo_site, "analyst", at="/search/", viewport={"width": 360, "height": 740}, color_scheme="dark")
    for study, category, found in [("hotspots", "Robbery", "hot spot"), ("near-repeat", "Burglary", "more likely")]:
        page.goto(f"/studies/{study}/")
        page.get_by_label(category).check()
        page.get_by_role("button", name="Run the study").click()
        expect(page.locator(".findings li").first).to_contain_text(found)
        expect(page.locator("dmap-figure path.mark").first).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
