from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.reports.town import words


@pytest.mark.parametrize(
    ("link", "title"), [("Dossier", "Address dossier"), ("School zone", "School-zone measurement")]
)
def test_an_officer_on_a_phone_gets_a_pdf_from_the_address_page(demo_site, visit, link, title):
    page = visit(demo_site, "officer", at="/address/?q=Lantern+Tavern", viewport={"width": 360, "height": 740})
    address = page.locator("h1").inner_text()
    page.get_by_role("link", name=link).press("Enter")
    expect(page.get_by_label("Address")).to_have_value(address)
    page.get_by_role("button", name="Make the PDF").press("Enter")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the PDF").press("Enter")
    said = words(Path(download.value.path()).read_bytes())
    assert f"{title} {address} Prepared by officer" in said and "are invented" in said
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
