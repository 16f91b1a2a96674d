from playwright.sync_api import expect


def test_the_slider_and_a_click_redraw_the_risk_page_in_place(demo_site, visit):
    page = visit(demo_site, "analyst", at="/studies/risk/?layer=tracts&category=Vandalism&period=year&checks=none")
    page.get_by_role("button", name="Run the study").click()
    expect(page.locator(".findings")).to_contain_text("really high, period after period", timeout=180_000)
    second = page.get_by_role("region", name="Really high").get_by_role("link").nth(1)
    second.click()
    expect(page.locator("#area_risk h2")).to_have_text(f"{second.inner_text()}: risk over time")

    figure = page.locator("#risk_map dmap-figure")
    figure.evaluate("figure => { figure.map.zoomIn(1, { animate: false }); figure.zoom = figure.map.getZoom(); }")
    page.get_by_role("slider").press("Home")
    first = page.get_by_label("Period", exact=True).locator("option").first.inner_text()
    expect(page.locator("#risk_map h2")).to_have_text(f"Risk beside the raw rates, {first}")
    assert figure.evaluate("figure => figure.map.getZoom() === figure.zoom")

    option = page.get_by_label("Area", exact=True).locator("option:not(:checked)").first
    area, area_id = option.inner_text(), option.get_attribute("value")
    figure.evaluate(
        "(figure, area) => { figure.groups[1].getLayers().find(one => one.mark?.label === area).fire('click'); }", area
    )
    expect(page.locator("#area_risk h2")).to_have_text(f"{area}: risk over time")
    page.wait_for_url(f"**/?show={first}&focus={area_id}")
    page.reload()
    expect(page.get_by_role("slider")).to_have_value("0")
    expect(page.locator("#area_risk h2")).to_have_text(f"{area}: risk over time")
