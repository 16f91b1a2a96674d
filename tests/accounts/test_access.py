"""Every route, as every kind of visitor. The table is the policy: a new route fails until it is entered here."""

import re

import pytest
from django.core.management import call_command
from django.http import HttpResponse
from django.test import Client, override_settings
from django.urls import URLResolver, get_resolver, path

from dmap import urls
from dmap.accounts.models import AuditEntry, Role
from tests.accounts.visitors import STEP, enrolled, give_password

OPEN_TO = {
    "public": "health accounts:sign-in accounts:sign-in-step",
    "officer": "home accounts:* manual:* jobs:run jobs:progress jobs:cancel jobs:download outputs:tile "
    "maps:* lookup:* reports:address reports:school-zone reports:made "
    "weekly:index weekly:pack weekly:pdf weekly:workbook weekly:picture",
    "analyst": "jobs:runs maps:download maps:export-layer records:export studies:* review:* weekly:*",
    "admin": "staff:* jobs:health imports:* sealing:* backups:*",
}
RULES = {name: role for role, names in OPEN_TO.items() for name in names.split()}


def routes(resolver=None, prefix="/", space=""):
    for entry in (resolver or get_resolver()).url_patterns:
        if isinstance(entry, URLResolver) and entry.namespace == "api":
            continue  # tests/api walks these, with tokens
        if isinstance(entry, URLResolver):
            yield from routes(entry, prefix + str(entry.pattern), f"{entry.namespace}:")
        else:
            rule = RULES.get(space + entry.name) or RULES[f"{space}*"]
            yield re.sub(r"<[^>]+>", "1", prefix + str(entry.pattern)), rule


def test_the_anonymous_and_those_who_have_given_only_a_password_are_sent_to_sign_in(db):
    enrolled(role="admin")
    anonymous, halfway = Client(), give_password()
    for url, rule in routes():
        for send in (anonymous.get, anonymous.post, halfway.get, halfway.post):
            answer = send(url)
            is_sent_away = answer.status_code == 302 and answer.url.startswith("/sign-in/?next=")
            assert is_sent_away == (rule != "public"), url
    assert "Enter your code" in halfway.get(STEP).text


@pytest.mark.parametrize("installation", ["db", "demo"])
@pytest.mark.parametrize("role", Role.values)
def test_each_role_reaches_its_own_routes_and_no_others(request, installation, client_as, role):
    request.getfixturevalue(installation)
    client = client_as(role, sees_restricted=True, sees_persons=True)
    for url, rule in routes():
        answer = client.get(url)
        is_allowed = rule == "public" or Role.values.index(role) >= Role.values.index(rule)
        assert (answer.status_code != 403) == is_allowed and answer.status_code < 500, url
        assert "default-src 'self'" in answer["Content-Security-Policy"]
        assert "no-store" in answer["Cache-Control"] or url.startswith("/tiles/"), url
        if not is_allowed:
            assert client.post(url).status_code == 403, url
            assert AuditEntry.objects.filter(who=client.user.username, subject=url, outcome="denied").exists()
        elif installation == "demo" and b"<html" in getattr(answer, "content", b""):
            assert b"are invented" in answer.content, url


class WithAForgottenRule:
    urlpatterns = [*urls.urlpatterns, path("new/", lambda request: HttpResponse("secret"))]


def test_a_view_with_no_rule_is_refused_even_to_an_admin(db, client_as):
    with override_settings(ROOT_URLCONF=WithAForgottenRule):
        assert client_as("admin").get("/new/").status_code == 403


def test_a_large_body_is_refused_before_it_is_read(db):
    assert Client().post("/sign-in/", {"username": "x" * 3_000_000}).status_code == 413


def test_djangos_checks_pass_and_no_migration_is_missing(db):
    call_command("check", fail_level="WARNING")
    call_command("makemigrations", check=True, dry_run=True)
