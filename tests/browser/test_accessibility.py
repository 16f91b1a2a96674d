"""Every role's main screens pass axe's WCAG 2.1 A and AA rules, and fit a phone."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT

WCAG = {"type": "tag", "values": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]}
BY_COLOUR = ["color-contrast", "link-in-text-block"]
PHONE = {"width": 360, "height": 740}
SCREENS = {
    "officer": ["/search/", "/address/?q=632+s+badger", "/map/", "/inbox/", "/reports/", "/help/", "/sign-in/"],
    "analyst": ["/studies/", "/studies/hotspots/", "/geocoding/", "/api/tokens/"],
    "admin": [
        *("/data/", "/data/upload/", "/data/imports/1/", "/data/categories/", "/sealing/retention/"),
        *("/accounts/", "/audit/?who=admin", "/backups/", "/runs/health/"),
    ],
}


def violations(page, rules):
    found = "({violations}) => violations.map(rule => `${rule.id}: ${rule.nodes[0].html}`)"
    options = {"runOnly": rules, "resultTypes": ["violations"], "preload": False, "selectors": False}
    return page.evaluate(f"options => axe.run(options).then({found})", options)


def faults(page):
    """Every rule in light; then, without loading again, those that dark colours could break."""
    page.evaluate(AXE_SCRIPT)
    found = violations(page, WCAG)
    page.emulate_media(color_scheme="dark")
    found += [f"in dark, {one}" for one in violations(page, BY_COLOUR)]
    if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
        found.append("wider than a phone")
    page.emulate_media(color_scheme="light")
    return found


@pytest.mark.parametrize("role", SCREENS)
def test_the_main_screens_are_accessible_in_light_and_dark(demo_site, visit, role):
    page, found = visit(demo_site, role, at="/inbox/", bypass_csp=True, viewport=PHONE), []
    for path in SCREENS[role]:
        assert page.goto(path, wait_until="networkidle").ok, path
        found += [f"{path}: {fault}" for fault in faults(page)]
    assert found == []
