"""The ways that tests and benchmarks sign in."""


def sign_in_client(client, user):
    """Give Django's test client a session that has passed every step."""
    client.force_login(user)


def sign_in_page(page, site, name):
    """Sign in through the pages, as a person would."""
    from playwright.sync_api import expect

    page.goto("/sign-in/")
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(site.passwords[name])
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator(".menu summary")).to_have_text(name)


def session_cookie(user):
    """The Cookie header of a new session, for a load generator. Django must be set up on the site's database."""
    from django.test import Client

    client = Client()
    sign_in_client(client, user)
    return client.cookies.output(attrs=[], header="", sep=";").strip()
