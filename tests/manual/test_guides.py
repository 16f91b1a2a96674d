"""Every example in the guides is run, on the demo city or its files."""

import re
import shlex
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from dmap.accounts.models import User
from dmap.demo.city import generate
from dmap.records.models import Record
from tests.runtime.processes import ROOT
from tests.sites import command

GUIDES = {path.stem: path.read_text() for path in (ROOT / "docs" / "guides").glob("*.md")}


@pytest.fixture
def follow(dmap, tmp_path, monkeypatch):
    """Run a guide's commands in order, and check that each file which it names as an output is written."""
    monkeypatch.chdir(tmp_path)

    def run(guide):
        for line in "".join(re.findall(r"```sh\n(.*?)```", GUIDES[guide], re.DOTALL)).splitlines():
            program, *arguments = shlex.split(line)
            assert program == "dmap"
            if arguments[0] == "restore":  # it manages a data folder's services itself
                command(tmp_path / "other", *arguments, cwd=tmp_path)
            else:
                dmap(*arguments)
            assert "--out" not in arguments or Path(arguments[-1]).stat().st_size, line

    return run


def test_no_guide_is_left_out():
    assert set(GUIDES) == {"officers", "analysts", "admins", "your-city"} and "```" not in GUIDES["officers"]


def test_a_city_is_loaded_and_then_kept_up(db, follow, tmp_path):
    city = generate(seed=3, today=date(2026, 7, 1), records=3000, size=0.1)
    city.write(tmp_path)
    incidents = pl.read_csv("incidents.csv", infer_schema=False)
    is_june = pl.col("Occurred From") >= "2026-06"
    june = incidents.filter(is_june)
    incidents.filter(~is_june.fill_null(False)).write_csv("incidents.csv")
    june.write_csv("june.csv")
    changed = june["Case Number"][0]
    is_changed = pl.col("Case Number") == changed
    june.with_columns(Weapon=pl.when(is_changed).then(pl.lit("Spoon")).otherwise("Weapon")).write_csv(
        "june-corrected.csv"
    )

    follow("your-city")
    assert Record.objects.filter(kind="calls").count() == city.truth.records("calls").height

    follow("admins")
    assert Record.objects.filter(kind="incidents").count() == city.truth.records("incidents").height
    assert Record.objects.get(kind="incidents", key=changed).extra["Weapon"] == "Spoon"
    assert User.objects.get(username="jlopez").sees_persons


def test_the_analysts_commands(demo, follow):
    Path("permits.csv").write_text(f"Permit,Address\n1,{demo.truth.station.address}\n")
    follow("analysts")
    assert pl.read_excel("permits-placed.xlsx")["match"].to_list() == ["address"]


def test_the_links_into_the_site_open(demo, client_as):
    client = client_as("analyst")
    links = re.findall(r"\]\((/[^)]*)\)", "".join(GUIDES.values()))
    assert links
    for link in links:
        assert client.get(link).status_code == 200, link
        drawn = client.get(link.replace("/map/", "/map/marks") + "&zoom=13&box=-105.1,43.15,-105,43.25")
        assert drawn.status_code == 200, (link, drawn.content)


def test_the_officers_searches_find_what_they_say(demo, client_as):
    client = client_as("officer")
    typed = re.findall(r"^\| [^|]+ \| `([^`]+)` \|$", GUIDES["officers"], re.MULTILINE)
    found = [client.get("/search/suggestions/", {"q": text}).json()["hits"][0] for text in typed]
    assert [hit["kind"] for hit in found] == ["Address", "Intersection", "Block", "Place"]


def test_the_buttons_and_pages_that_the_guides_name_exist():
    sources = [*(ROOT / "templates").rglob("*.html"), *(ROOT / "dmap").rglob("*.py")]
    text = "".join(path.read_text() for path in sources)
    for guide in GUIDES.values():
        for bold in re.findall(r"\*\*([A-Z][^*]*[^*.])\*\*", guide):
            for label in bold.split(" → "):
                assert label in text, label
