"""Monday morning: a new week's file, and the pack that follows from it."""

import json
from datetime import datetime

import numpy as np
import polars as pl
import shapely
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.records.feeds import steady

CATEGORIES = ["Robbery", "Burglary", "Theft", "Vandalism", "Motor vehicle theft", "Aggravated assault"]


def set_up(site, folder):
    """Four districts, with twelve weeks of reports loaded. Gives the file of the thirteenth, and its length."""
    boxes = [shapely.box(-88 + n / 100, 43, -87.99 + n / 100, 43.02).__geo_interface__ for n in range(4)]
    features = [{"type": "Feature", "properties": {"name": str(n + 1)}, "geometry": boxes[n]} for n in range(4)]
    (folder / "districts.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    random, starts = np.random.default_rng(0), steady("2024-04-01", "2024-07-01", 20)
    places = random.uniform((-88, 43), (-87.96, 43.02), (400, 2)).round(5)[random.integers(400, size=len(starts))]
    columns = {
        "start": starts,
        "offence": random.choice(CATEGORIES, len(starts)),
        "lon": places[:, 0],
        "lat": places[:, 1],
    }
    reports, is_new = pl.DataFrame(columns).with_row_index("id"), pl.col("start") >= datetime(2024, 6, 24)
    for name, rows in (("reports", ~is_new), ("week", is_new)):
        reports.filter(rows).write_csv(folder / f"{name}.csv", datetime_format="%Y-%m-%d %H:%M")
    site.dmap("configure", "--timezone", "America/Chicago")
    site.dmap("import", "areas", folder / "districts.geojson")
    site.dmap("import", "incidents", folder / "reports.csv", "--source", "reports")
    return folder / "week.csv", reports.filter(is_new).height


def test_from_a_new_weeks_upload_to_a_published_pack_of_15_maps_in_five_clicks(empty_site, visit, tmp_path):
    week, count = set_up(empty_site, tmp_path)
    page = visit(empty_site, "admin", at="/data/upload/")

    page.get_by_label("File").set_input_files(week)  # 1
    page.get_by_label("What it holds").select_option(label="reports (incidents)")  # 2
    page.get_by_role("button", name="Import at once").click()  # 3
    page.get_by_role("button", name="Make this week's pack").click()  # 4

    # On the way, and with no click: a section is moved from the keyboard, which keeps its place.
    mover = page.get_by_role("button", name="Move down: Summary")
    mover.focus()
    for place in (1, 2):
        page.keyboard.press("Enter")
        expect(page.locator("article > section").nth(place)).to_have_attribute("aria-label", "Summary")
        expect(page.locator(".htmx-settling")).to_have_count(0)
        expect(mover).to_be_focused()

    page.get_by_role("button", name="Publish").click()  # 5
    expect(page.locator("h1")).to_contain_text("Published")

    reader = visit(empty_site, empty_site.account("officer"), viewport={"width": 360, "height": 740})
    reader.get_by_role("link", name="Reports").click()
    reader.get_by_role("link", name="Weekly crime pack, to 30 Jun 2024").click()
    expect(reader.locator(".headline strong").first).to_have_text(str(count))
    expect(reader.locator(".pack-map img")).to_have_count(15)
    widths = (
        "images => Promise.all(images.map(one => (one.loading = 'eager', one.decode().then(() => one.naturalWidth))))"
    )
    assert min(reader.locator(".pack-map img").evaluate_all(widths)) >= 1000
    assert reader.evaluate("document.documentElement.scrollWidth") <= 360
    with reader.expect_download() as download:
        reader.get_by_role("link", name="PDF").click()
    assert sum(len(one.images) for one in PdfReader(download.value.path()).pages) == 15 + 2  # and two charts
