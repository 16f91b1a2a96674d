"""The main job on a real city, in one sitting. The `visit` fixture fails it if any request leaves the machine."""

import re

from playwright.sync_api import expect


def test_an_analyst_finds_an_address_opens_a_pin_shades_districts_and_runs_a_study(milwaukee_site, visit):
    page = visit(milwaukee_site, milwaukee_site.account("analyst"), reduced_motion="reduce")
    page.get_by_role("link", name="Search").click()
    page.get_by_role("combobox").fill("749 w state street")  # police headquarters
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("749 W STATE ST")

    page.goto("/map/?records=calls#17/43.0425/-87.9225")
    page.get_by_role("button", name=re.compile(r"^Address: \d+ calls")).last.click()
    expect(page.locator("#panel .records li").first).to_be_visible()

    page.get_by_label("Show", exact=True).select_option("areas:districts")
    expect(page.locator("#legend")).to_contain_text("Calls")
    page.get_by_role("button", name="Show as a table").click()
    expect(page.locator("#panel tbody tr")).to_have_count(7)  # the city has seven police districts

    page.goto("/studies/aoristic/?records=calls&layer=districts")
    page.get_by_role("button", name="Run the study").click()
    expect(page.locator(".output-grid").first.locator("td")).to_have_count(7 * 24)
    expect(page.locator("#picked h2").last).to_contain_text("by districts")
