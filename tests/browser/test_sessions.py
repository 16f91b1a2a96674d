"""The page's side of the idle sign-out. Its clock is put forward; the server's is tested in tests/accounts."""

import re

from playwright.sync_api import expect


def test_an_idle_page_warns_and_then_leaves_the_screen(demo_site, visit):
    page = visit(demo_site, "officer")
    page.clock.install()
    page.goto("/search/?q=")
    page.keyboard.press("Shift")
    with page.expect_response("**/session/") as report:
        page.clock.fast_forward("01:05")
    assert report.value.request.method == "POST" and report.value.json()["left"] > 1700

    page.route("**/session/", lambda route: route.fulfill(json={"left": 90, "idles": True}))
    page.wait_for_function("document.getElementById('session').textContent")
    page.clock.fast_forward("28:30")
    expect(page.get_by_text("You will soon be signed out")).to_be_visible()

    page.unroute("**/session/")
    page.context.clear_cookies()
    page.clock.fast_forward("02:00")
    expect(page).to_have_url(re.compile(r"/sign-in/\?next=%2Fsearch%2F%3Fq"))
