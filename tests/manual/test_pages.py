import posixpath
import re

from dmap.manual import pages
from tests.manual import commands
from tests.runtime.processes import ROOT

NAMES = [name for name in pages.files() if name.endswith(".md")]


def test_each_role_gets_its_own_guide(db, client_as):
    for role in ("officer", "analyst", "admin"):
        assert f"Guide for {role}s</h1>" in client_as(role).get("/help/", follow=True).text


def test_only_the_manuals_files_are_served(db, client_as):
    client = client_as("officer")
    assert client.get("/help/examples/milwaukee.sh")["Content-Type"].startswith("text/plain")
    for name in ("../README.md", "guides/../../pyproject.toml", "guides", "nothing.md"):
        assert client.get(f"/help/{name}").status_code == 404


def test_every_link_leads_to_a_page_and_heading_that_exist():
    readme = re.findall(r"\]\(docs/([^)]+)\)", (ROOT / "README.md").read_text())
    links = [("README.md", link) for link in readme]
    links += [(name, link) for name in NAMES for link in re.findall(r'(?:href|src)="([^"]+)"', pages.page(name).html)]
    broken = []
    for name, link in links:
        if not link.startswith(("/", "http")):
            path, _, heading = link.partition("#")
            target = posixpath.normpath(posixpath.join(posixpath.dirname(name), path)) if path else name
            if target not in pages.files() or (heading and f'id="{heading}"' not in pages.page(target).html):
                broken.append((name, link))
    assert broken == []
    assert set(NAMES) <= {link.partition("#")[0] for link in readme}


def test_the_reference_of_commands_is_current():
    assert commands.PAGE.read_text() == commands.written(), commands.__doc__


def test_the_reference_of_settings_names_every_variable():
    source = "".join(path.read_text() for path in (ROOT / "dmap").rglob("*.py"))
    set_by_dmap = {"DMAP_HTTPS", "DMAP_PART"}
    used = set(re.findall(r"\bDMAP_[A-Z_]+", source)) - set_by_dmap
    assert used - set(re.findall(r"\bDMAP_[A-Z_]+", pages.page("settings.md").html)) == set()
