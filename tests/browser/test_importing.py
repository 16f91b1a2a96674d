"""An admin's first day, with nothing but the site."""

from pathlib import Path

from playwright.sync_api import expect

from tests.imports.conftest import ADDRESSES

MAY = "Case No;Occurred;Offense;Location\n" + "".join(
    f"{n};{n + 10}.05.2024 {n:02}:30;{'THEFT' if n % 2 else 'BURGLARY'};{100 + 20 * n} Oak Street\n" for n in range(7)
)
FAULTY = (
    "7;31.02.2024 10:00;THEFT;100 Oak Street\n8;20.05.2024 10:00;THEFT;UNKNOWN\n9;21.05.2024 10:00;THEFT;5 Moon Rd\n"
)


def upload(page, name, text, into, button="Preview"):
    page.goto("/data/upload/")
    page.get_by_label("File").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode("cp1252")})
    page.get_by_label("What it holds").select_option(label=into)
    page.get_by_role("button", name=button).click()


def figures(page):
    expect(page.locator(".figures")).to_be_visible()
    return dict(zip(*(page.locator(f".figures {tag}").all_text_contents() for tag in ("dt", "dd")), strict=True))


def commit(page):
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("link", name="Upload another file")).to_be_visible()


def test_from_an_empty_site_to_a_corrected_month_and_back(empty_site, visit):
    page = visit(empty_site, "admin", at="/data/settings/")
    page.get_by_label("Time zone").fill("America/Chicago")
    page.get_by_role("button", name="Save").click()
    upload(page, "addresses.csv", ADDRESSES, "Address points")
    commit(page)

    upload(page, "may.csv", MAY + FAULTY, "Incidents or offence reports")
    assert figures(page) == {"Read": "10", "Added": "9", "Rejected": "1", "Located": "7", "Unlocated": "2"}
    expect(page.locator(".leaflet-container")).to_be_visible()
    with page.expect_download() as rejected:
        page.get_by_role("link", name="Download the 1 rejected row").click()
    assert '""31.02.2024 10:00"" is not a date' in Path(rejected.value.path()).read_text()
    commit(page)

    upload(page, "may2.csv", MAY.replace("THEFT", "ROBBERY", 1), "incidents (incidents)", "Import at once")
    expect(page.get_by_role("link", name="Open the map")).to_be_visible()
    expect(page.locator("main .notice.warning")).to_contain_text("A newer file prevails for")
    upload(
        page,
        "june.csv",
        (MAY + "10;15.06.2024 10:00;ARSON;102 Oak St\n").replace("THEFT", "ROBBERY", 1),
        "incidents (incidents)",
        "Import at once",
    )
    expect(page.get_by_role("link", name="Open the map")).to_be_visible()
    assert figures(page) == {"Read": "8", "Added": "1", "Updated": "1", "Unchanged": "6", "Located": "8"}
    page.get_by_text("Undo this import").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("1 removed, 1 changed back")
