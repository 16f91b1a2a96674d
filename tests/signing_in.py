"""The ways that tests and benchmarks sign in."""

import base64
import time

from django_otp.oath import hotp

STEP_S = 30
_sessions, _phones = {}, {}  # by site and account


class Phone:
    """An authenticator app, whose owner waits for a new code where the last has been used."""

    def __init__(self, key):
        self.key, self.step = base64.b32decode(key.replace(" ", "")), 0

    def code(self):
        self.step = max(self.step + 1, int(time.time()) // STEP_S)
        time.sleep(max(0, (self.step - 1) * STEP_S - time.time()))  # the site takes a code one step early
        return f"{hotp(self.key, self.step):06}"


def sign_in_client(client, user):
    """Give Django's test client a session that has passed every step."""
    client.force_login(user)


def session_cookie(user):
    """The Cookie header of a new session, for a load generator. Django must be set up on the site's database."""
    from django.test import Client

    client = Client()
    sign_in_client(client, user)
    return client.cookies.output(attrs=[], header="", sep=";").strip()


def cookie_for(folder, name):
    """`session_cookie` for an account of any data folder, from a process that has not set up Django."""
    from tests.runtime.processes import ROOT
    from tests.sites import command

    script = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from tests.signing_in import session_cookie; "
    script += f"print(session_cookie(User.objects.named({name!r})))"
    return command(folder, "shell", "--verbosity=0", "-c", script).strip()


def sign_in_page(page, site, name):
    """Sign in through the pages, as a person would. A code works once, so a session that took one is used again."""
    from playwright.sync_api import expect

    account, menu = (site.folder, name), page.locator(".menu summary")
    if account in _sessions:
        page.context.add_cookies(_sessions[account])
        page.goto("/")
        if menu.count():
            return
    page.goto("/sign-in/")
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(site.passwords[name])
    _press(page, "Agree and sign in")
    while page.url.endswith("/sign-in/step/"):
        expect(page.locator(".errorlist, .notice.error")).to_have_count(0, timeout=1000)
        _take_step(page, site, account)
    expect(menu).to_have_text(name)
    if account in _phones:
        _sessions[account] = [cookie for cookie in page.context.cookies() if cookie["name"] == "sessionid"]


def _take_step(page, site, account):
    heading, name = page.locator("h1").inner_text(), account[1]
    if heading == "Keep these recovery codes":
        return _press(page, "I have kept them")
    if heading == "Choose a password":
        site.passwords[name] += " of my own"
        page.get_by_label("New password").fill(site.passwords[name])
        page.get_by_label("Type it again").fill(site.passwords[name])
    else:
        if heading == "Set up your phone":
            _phones[account] = Phone(page.locator("#key").inner_text())
        page.get_by_label("Code", exact=True).fill(_phones[account].code())
    return _press(page, "Continue")


def _press(page, label):
    with page.expect_navigation():
        page.get_by_text(label, exact=True).click()
