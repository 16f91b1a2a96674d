import polars as pl
import pytest
from playwright.sync_api import expect

from tests.imports.conftest import ADDRESSES, lon_of

TEXTS = [
    "10 MAIN ST",
    "THE DEPOT",
    "THE YARD",
    "120 QUIMBY BLVD",
    "122 QUIMBY BLVD",
    "<B>RADIO</B> CHECK",
    "MCCC",
    "ZED",
]


@pytest.fixture
def site(empty_site, tmp_path):
    (tmp_path / "addresses.csv").write_text(ADDRESSES)
    texts = [text for rank, text in enumerate(TEXTS) for _ in range(len(TEXTS) - rank)]
    calls = pl.DataFrame({"start": "2024-05-13 10:30", "category": "NOISE", "address": texts})
    calls.with_row_index("id", 1000).write_csv(tmp_path / "calls.csv")
    empty_site.dmap("configure", "--timezone", "America/New_York")
    empty_site.dmap("import", "addresses", tmp_path / "addresses.csv")
    empty_site.dmap("import", "calls", tmp_path / "calls.csv", "--column", "address=address")
    return empty_site


def test_the_queue_is_worked_by_keyboard_and_a_table_is_geocoded_with_its_rulings(site, visit, tmp_path):
    page = visit(site, "admin", at="/geocoding/")
    keys = page.keyboard

    def on(text):
        expect(page.locator("#text")).to_have_text(text)
        expect(page.locator("#ruling")).to_have_attribute("aria-busy", "false")

    on("10 MAIN ST")
    keys.press("Enter")  # neither of two equal candidates is taken by default
    expect(page.locator("#said")).to_contain_text("Choose a candidate")
    keys.press("1")
    on("THE DEPOT")
    keys.press("u")
    on("10 MAIN ST")
    keys.press("2")
    on("THE DEPOT")
    keys.type("/130 el")
    expect(page.locator("#options")).to_contain_text("130 ELM ST")
    page.wait_for_load_state("networkidle")
    expect(page.locator("#options li").first).to_contain_text("130 ELM ST")
    keys.press("Enter")
    on("THE YARD")
    keys.type("/300 oak")
    expect(page.locator("#options li").first).to_contain_text("300 OAK ST")
    keys.press("Tab")
    keys.press("p")
    keys.press("Enter")
    on("120 QUIMBY BLVD")
    keys.type("aoak st\n")
    expect(page.locator("#said")).to_contain_text("street alias OAK ST")
    expect(page.locator("#ruling")).to_have_attribute("aria-busy", "false")
    page.locator("#texts button", has_text="RADIO").click()
    on("B RADIO /B CHECK")
    keys.press("x")
    on("MCCC")
    keys.press("n")
    page.locator("#map").click(position={"x": 150, "y": 150})
    keys.press("Enter")
    keys.type("Courthouse\n")
    on("ZED")

    for _ in range(120):
        page.goto("/geocoding/corrections/")
        if not page.get_by_text("Waiting", exact=True).count():
            break
        page.wait_for_timeout(500)
    expect(page.get_by_text("In force")).to_have_count(6)
    page.get_by_role("button", name="Undo the ruling on B RADIO").click()
    expect(page.get_by_text("In force")).to_have_count(5)

    page.get_by_role("link", name="Geocode", exact=True).click()
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "calls.csv")
    page.get_by_role("button", name="Geocode the table").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    result = pl.read_csv(download.value.path()).unique("address", maintain_order=True)
    matched = ["10 S MAIN ST", "130 ELM ST", "THE YARD", "120 OAK ST", "122 OAK ST", None, "COURTHOUSE", None]
    assert result["matched_address"].to_list() == matched
    assert result.select("lon", "lat").row(2) == pytest.approx((lon_of(300), 43.0), abs=2e-5)  # a pixel

    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("", "corrections/", "quality/", "batch/?address=10+main+st"):
        page.goto(f"/geocoding/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
