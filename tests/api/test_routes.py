"""Every route, as every kind of caller. The tables are the policy: a new route fails until it is entered here."""

import re

from django.test import Client
from django.urls import resolve

from dmap.accounts.models import AuditEntry, Role, User
from dmap.api import gate, urls
from dmap.api.models import Token
from dmap.api.routing import Shape
from dmap.studies import declared

PAGES = {"reference": "officer", "tokens": "analyst", "revoke": "analyst", "all-tokens": "admin"}
ROLES = {
    **dict.fromkeys(["addresses", "counts", "reports"], "officer"),
    **dict.fromkeys(["geocode", "records", "analyses"], "analyst"),
    "imports": "admin",
}
OPENED_BY = {
    " ".join(ROLES): ["GET token", "GET openapi.json"],
    "geocode": ["GET geocode", "POST geocode"],
    "addresses": ["GET addresses", "GET addresses/history", "GET cases"],
    "counts": ["GET counts/areas", "GET counts/periods"],
    "records": ["GET records", "POST exports"],
    "reports": ["POST reports/address", "POST reports/school-zone"],
    "analyses": [
        *("GET analyses", "GET results/0", "GET results/0/tables/0", "GET results/0/files/0"),
        *(f"POST analyses/{name}" for name in declared.STUDIES),
    ],
    "imports": [
        *("GET imports", "POST imports", "GET imports/0", "DELETE imports/0"),
        *("POST imports/0/commit", "POST imports/0/undo", "GET imports/0/rejected"),
    ],
    "records reports analyses imports": ["GET runs", "GET runs/0", "POST runs/0/cancel"],
    "records reports": ["GET runs/0/download"],
}
ROUTES = {line: set(scopes.split()) for scopes, lines in OPENED_BY.items() for line in lines}


def holds(role, needed):
    return Role.values.index(role) >= Role.values.index(needed)


def path_of(pattern):
    return "/api/" + re.sub(r"<[^>]+>", "0", str(pattern.pattern))


def send(client, line):
    """With a key that no route takes, so that one which lets the caller in answers 400 and does no work."""
    method, path = line.split()
    return client.generic(method, f"/api/v1/{path}?no-such-key=1")


def test_the_tables_hold_every_route_and_method(db, caller):
    client, found = caller().client, set()
    for pattern in urls.urlpatterns:
        if pattern.name not in (*PAGES, "unknown"):
            refused = client.generic("TRACE", path := path_of(pattern))
            assert refused.json()["status"] == refused.status_code == 405, path
            found |= {f"{method} {path.removeprefix('/api/v1/')}" for method in refused["Allow"].split(", ")}
    assert found == ROUTES.keys()
    described = client.get("/api/v1/openapi.json").json()["paths"]
    names = [shape.__name__ for shape in Shape.__subclasses__()]
    assert len(set(names)) == len(names)  # in the description, one would silently take the place of the other
    assert sum(map(len, described.values())) == len(ROUTES)
    for path in ("/api/v1/", "/api/v1/records/", "/api/v2/records"):
        assert resolve(path).url_name == "unknown"
        assert (client.get(path).json()["status"], Client().get(path).json()["status"]) == (404, 401)


def test_no_route_opens_without_a_token_whatever_the_session(db, client_as, monkeypatch):
    monkeypatch.setattr(gate, "BAD_PER_MINUTE", 1000)
    for client in (Client(), client_as("admin", sees_restricted=True, sees_persons=True)):
        for line in ROUTES:
            answer = send(client, line)
            assert (answer.status_code, answer["WWW-Authenticate"]) == (401, "Bearer"), line
    assert AuditEntry.objects.filter(action="api", who="(anonymous)", outcome="denied").count() == 2 * len(ROUTES)


def test_each_scope_opens_its_own_routes_and_only_for_a_role_that_holds_it(db, caller):
    """Each scope as an admin's; and then all of them, as each lower role leaves them."""
    one = caller()
    for role, scopes in [*(("admin", [scope]) for scope in ROLES), *((role, list(ROLES)) for role in Role.values)]:
        User.objects.update(role=role)
        Token.objects.update(scopes=scopes)
        held = {scope for scope in scopes if holds(role, ROLES[scope])}
        for line, opening in ROUTES.items():
            answer = send(one.client, line)
            assert answer.status_code == answer.json()["status"] == (400 if held & opening else 403), (role, held, line)
            assert "no-store" in answer["Cache-Control"] and not answer.cookies
    logged = AuditEntry.objects.filter(action="api", subject__startswith=f"token {one.token.id}: ")
    assert logged.count() == (len(ROLES) + len(Role.values)) * len(ROUTES)


def test_pages_go_by_the_session_and_no_token_opens_them(db, caller, client_as):
    paths = {path_of(pattern): PAGES[pattern.name] for pattern in urls.urlpatterns if pattern.name in PAGES}
    assert len(paths) == len(PAGES)
    for client in (Client(), caller().client):
        for path in (*paths, "/map/"):
            assert client.get(path).url.startswith("/sign-in/") and client.post(path).url.startswith("/sign-in/")
    for role in Role.values:
        client = client_as(role)
        for path, needed in paths.items():
            for answer in (client.get(path), client.post(path)):
                assert (answer.status_code != 403) == holds(role, needed) and answer.status_code < 500, (role, path)
                assert "default-src 'self'" in answer["Content-Security-Policy"]
