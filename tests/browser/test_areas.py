import json

from playwright.sync_api import expect
from pytest import approx

from dmap.demo.city.town import POVERTY_EFFECT
from tests.reference_data import reference


def test_robbery_on_milwaukees_tracts_is_explained_by_variables_picked_from_lists(milwaukee_site, visit):
    page = visit(
        milwaukee_site,
        milwaukee_site.account("analyst"),
        at="/studies/regression/?category=Robbery&from=2016-01-01&to=2016-12-31&layer=districts",
    )
    page.get_by_label("Areas", exact=True).select_option("tracts")
    page.get_by_label("Median income", exact=True).check()
    page.get_by_text("Places and land use").click()
    page.get_by_label("bars", exact=True).check()
    page.get_by_role("button", name="Run the study").click()
    expect(page.locator(".findings")).to_contain_text("lower Median income")
    expect(page.get_by_text("Outside the jurisdiction: 88 areas left out")).to_be_visible()
    expect(page.get_by_role("heading", name="More or less than the variables suggest")).to_be_visible()

    page.goto(
        page.get_by_role("link", name="Change and run again")
        .get_attribute("href")
        .partition("&transform")[0]
        .replace("regression", "wsaf")
    )
    expect(page.get_by_label("bars", exact=True)).to_be_checked()
    page.get_by_role("button", name="Run the study").click()
    expect(page.locator(".findings")).to_contain_text("from place to place, beyond chance")
    expect(page.get_by_role("heading", name="The level, with the variables allowed for")).to_be_visible()


def test_the_demos_poverty_effect_is_recovered(demo_site, tmp_path):
    settings = ("category=Vandalism", "category=Fraud", "x=Poverty Rate")
    demo_site.dmap("analyze", "regression", *(f"--set={one}" for one in settings), "--out", tmp_path)
    found = json.loads((tmp_path / "summary.json").read_text())["figures"]["negative_binomial"]["coefficients"]
    assert found["Poverty Rate"] == approx(POVERTY_EFFECT, abs=0.006)


def test_a_ready_table_is_uploaded_on_a_phone(demo_site, visit):
    folder = reference("reference/columbus")
    page = visit(demo_site, "analyst", at="/studies/regression/", viewport={"width": 360, "height": 740})
    page.get_by_role("link", name="upload a ready table").click()
    page.get_by_label("Table", exact=True).set_input_files(folder / "columbus.csv")
    page.get_by_label("Neighbours", exact=True).set_input_files(folder / "edges_anselin1988.csv")
    page.get_by_role("button", name="Upload and choose columns").click()
    page.get_by_label("Column of area ids").select_option("POLYID")
    page.get_by_label("Column to explain").select_option("CRIME")
    for column in ("INC", "HOVAL"):
        page.get_by_role("checkbox", name=column).check()
    page.get_by_role("button", name="Run the study").click()
    expect(page.get_by_role("region", name="Nested models")).to_contain_text("−1.597*** (0.3341)")  # Anselin 1988
    assert page.evaluate("document.documentElement.scrollWidth") == 360
