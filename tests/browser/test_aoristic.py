import polars as pl
import pytest
from playwright.sync_api import expect

from dmap.demo.city import kinds
from tests.reference_data import reference


def cell(page, weekday, hour):
    return page.locator("[data-name=hour_of_week] tbody tr").nth(hour).locator("td").nth(weekday)


def test_washingtons_windows_are_charted_as_published(empty_site, visit):
    folder = reference("reference/aoristic_dc")
    empty_site.dmap("configure", "--timezone", "America/New_York")
    empty_site.dmap("import", "incidents", folder / "dcburglaries.csv", "--crs", "EPSG:2248")
    page = visit(empty_site, empty_site.account("analyst"), viewport={"width": 360, "height": 740}, color_scheme="dark")
    page.get_by_role("link", name="Studies").click()
    page.get_by_role("link", name="When it happens").click()
    page.get_by_text("Method", exact=True).click()
    page.get_by_label("Conventions").select_option("ratcliffe")
    page.get_by_role("button", name="Run the study").click()

    expect(page.locator(".findings")).to_contain_text("1,025 incidents")
    published = pl.read_csv(folder / "published_dcburgsum.csv").drop("Range").to_numpy().ravel()
    shown = [float(text) for text in page.locator("[data-name=hour_of_week] td").all_inner_texts()]
    assert shown == pytest.approx(published, abs=0.051)  # the page shows one decimal
    expect(page.get_by_role("img", name="How long the windows are")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_block_is_mapped_by_click_drag_or_keyboard_and_survives_a_reload(demo_site, visit):
    page = visit(demo_site, "analyst", at="/studies/aoristic/?category=Burglary&layer=beats")
    page.get_by_role("button", name="Run the study").click()
    page.wait_for_url("**/results/*/")
    page.reload()
    title = page.locator("#picked h2").last
    expect(title).to_contain_text("Every day")

    cell(page, 3, 14).click()
    expect(title).to_have_text("Thu, 14:00 to 15:00, by beats")
    cell(page, 1, 11).hover()
    page.mouse.down()
    cell(page, 0, 9).hover()
    page.mouse.up()
    expect(title).to_have_text("Mon, Tue, 09:00 to 12:00, by beats")
    page.get_by_label("Days to map").fill("Sun")
    page.get_by_label("Hours to map").fill("23-1")
    page.keyboard.press("Enter")
    expect(title).to_have_text("Sun, 23:00 to 01:00 the next morning, by beats")

    page.wait_for_url("**block_hours=23-1")
    page.reload()
    expect(page.locator("td.marked")).to_have_count(2)
    expect(cell(page, 0, 0)).to_contain_class("marked")
    expect(page.locator("dmap-figure .legend")).to_contain_text("Incidents")
    page.get_by_role("link", name="Change and run again").click()
    expect(page.get_by_label("Burglary")).to_be_checked()
    expect(page.get_by_label("Hours to map")).to_have_value("23-1")


def test_milwaukees_violence_comes_later_in_tracts_with_more_bars(milwaukee_site, visit):
    page = visit(
        milwaukee_site,
        milwaukee_site.account("analyst"),
        at="/studies/time-logit/?records=incidents&category=violent&layer=tracts",
    )
    page.get_by_label("Median income", exact=True).check()
    page.get_by_text("Places and land use").click()
    page.get_by_label("bars", exact=True).check()
    page.get_by_label("Fit to").select_option("known")
    page.get_by_role("button", name="Run the study").click()
    expect(page.locator(".findings")).to_contain_text("use log:places:bars in its place")  # two tracts hold many
    expect(page.get_by_text("Outside the jurisdiction: ")).to_be_visible()

    page.get_by_role("link", name="Change and run again").click()
    page.get_by_label("bars", exact=True).uncheck()
    page.get_by_label("Other variables").fill("log:places:bars")
    page.get_by_role("button", name="Run the study").click()
    expect(page.locator(".findings")).to_contain_text("the share at 02:00 to 04:00 rises")  # as the bars close
    expect(page.locator("dmap-figure .legend").first).to_contain_text("Likeliest hours")


def test_the_demos_planted_hours_are_recovered_from_windows_on_a_phone(demo_site, visit):
    page = visit(
        demo_site,
        "analyst",
        at="/studies/time-logit/?records=incidents&category=Burglary&layer=tracts",
        viewport={"width": 360, "height": 740},
    )
    page.get_by_label("residents", exact=True).check()
    page.get_by_role("button", name="Run the study").click()
    expect(page.locator(".findings")).to_contain_text("by the iterated estimate")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    found = pl.read_csv(page.request.get(page.url + "profiles.csv").body())
    planted = kinds.HOURS["break-in"].reshape(7, 12, 2).sum(axis=(0, 2))
    error = {name: abs(found[name].to_numpy().reshape(12, 2).sum(axis=1) - planted).sum() for name in found.columns}
    assert max(error["logit"], error["iterated"]) < min(0.15, 0.6 * error["aoristic"])
