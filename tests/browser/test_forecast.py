import polars as pl
from playwright.sync_api import expect


def test_an_analyst_forecasts_robbery_on_a_phone(demo_site, visit):
    page = visit(demo_site, "analyst", at="/studies/", viewport={"width": 360, "height": 740})
    page.get_by_role("link", name="Forecast", exact=True).click()
    page.get_by_role("group", name="Categories").get_by_label("Robbery").check()
    page.get_by_label("Cell size").fill("1000ft")
    page.get_by_label("Per cent to patrol").fill("5")
    page.get_by_role("button", name="Run the study").click()
    expect(page.locator(".findings")).to_contain_text("calls from the public are expected in", timeout=300_000)
    expect(page.get_by_role("heading", name="Early warning for")).to_be_visible()
    expect(page.get_by_role("region", name="Scorecard against the long mean")).to_contain_text("test")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    tested = pl.read_csv(page.request.get(f"{page.url}backtest.csv").body())
    errors = tested.select(((pl.col("forecast", "mean_36") - pl.col("observed")) ** 2).sum())
    assert errors["forecast"].item() < errors["mean_36"].item()  # the planted hot spot moves, and a long mean lags it
    page.get_by_role("link", name="Change and run again").click()
    page.get_by_role("button", name="Stop Calls: Robbery").click()
    expect(page.get_by_text("will not be made again")).to_be_visible()
