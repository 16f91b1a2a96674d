"""Chromium against a running site. Every test fails on a script error, a server error or a request to elsewhere."""

import shutil
from contextlib import suppress

import pytest
from playwright.sync_api import Error

from tests.signing_in import sign_in_page
from tests.sites import serving

_left_open = {}  # cookies, by site and account


@pytest.fixture(scope="session")
def demo_site(tmp_path_factory):
    """`dmap up --demo`, shared by all tests. Its own accounts are officer, analyst (with full clearance) and admin."""
    folder = tmp_path_factory.mktemp("demo") / "data"
    with serving(folder, "--demo") as site:
        yield site
    shutil.rmtree(folder)


@pytest.fixture
def visit(browser):
    """A signed-in page: `visit(demo_site, "officer", viewport={"width": 360, "height": 740})`.

    It is at the role's landing page, or at the path `at`. A session that an earlier test left open is taken up again.
    """
    contexts, faults = [], []

    def sign_in(site, name, at=None, **options):
        context = browser.new_context(base_url=site.url, **options)
        contexts.append((context, (site.url, name)))
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("response", lambda answer: answer.status >= 500 and faults.append(f"{answer.status} {answer.url}"))
        page.on("request", lambda sent: sent.url.startswith((site.url, "data:", "blob:")) or faults.append(sent.url))
        if cookies := _left_open.pop((site.url, name), None):
            context.add_cookies(cookies)
            page.goto(at or "/")
            if page.locator(".menu summary").all_text_contents() == [name]:
                return page
            context.clear_cookies()
        sign_in_page(page, site, name)
        if at:
            page.goto(at)
        return page

    yield sign_in
    for context, account in contexts:
        with suppress(Error):  # the test may have closed it
            _left_open[account] = context.cookies()
        context.close()
    assert faults == []
