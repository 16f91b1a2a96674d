from itertools import pairwise

from playwright.sync_api import expect


def test_a_token_is_made_tried_in_the_reference_and_revoked(demo_site, visit):
    page = visit(demo_site, "analyst")
    page.locator(".menu summary").click()
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("Name").fill("Trial")
    page.get_by_label("counts:").check()
    page.get_by_role("button", name="Make the token").click()
    secret = page.locator("#secret").inner_text()
    page.get_by_role("link", name="Reference").click()
    expect(page.locator("#reference h3").first).to_be_visible()
    levels = page.locator(":is(h1, h2, h3, h4, h5):visible").evaluate_all("all => all.map(one => +one.tagName[1])")
    assert levels[:3] == [1, 2, 3] and all(later <= level + 1 for level, later in pairwise(levels))
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(secret)
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".btn-done").click()
    page.get_by_text("This token, with").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"name": "Trial"')
    page.get_by_role("link", name="Your tokens").click()
    page.get_by_role("button", name="Revoke Trial").click()
    expect(page.get_by_role("status")).to_contain_text("is revoked")
    assert page.request.get("/api/v1/token", headers={"Authorization": f"Bearer {secret}"}).status == 401
