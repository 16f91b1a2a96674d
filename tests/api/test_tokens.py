import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client, override_settings
from django.utils import timezone

from dmap.accounts import audit
from dmap.accounts.models import AuditEntry, AuditText, User
from dmap.api import gate, tokens
from dmap.api.models import Minute, Token
from dmap.errors import Refusal


def bearing(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"}).get("/api/v1/token")


def test_a_token_is_shown_once_kept_hashed_and_revoked_by_its_owner_or_an_admin(db, client_as):
    owner, other, admin = client_as("analyst", sees_restricted=True), client_as("analyst"), client_as("admin")
    asked = {"name": "<b>CAD</b>", "scopes": ["records"], "days": 90, "per_minute": 600}
    for beyond in ({"scopes": ["imports"]}, {"grants": ["persons"]}, {"days": 366}, {"scopes": []}):
        assert owner.post("/api/tokens/", asked | beyond).status_code == 400
    page = owner.post("/api/tokens/", asked).text
    secret, token = tokens.SECRET.search(page)[0], Token.objects.get()
    assert "<b>CAD" not in page and secret[5:] not in repr(list(Token.objects.values()))
    assert secret not in owner.get("/api/tokens/").text + admin.get("/api/tokens/all/").text
    assert bearing(secret).json()["sees_restricted"] is False  # the lowest, though its owner has more
    assert "CAD" in admin.get("/api/tokens/all/").text and "CAD" not in other.get("/api/tokens/").text
    assert other.post(f"/api/tokens/{token.id}/revoke/").status_code == 404
    assert admin.post(f"/api/tokens/{token.id}/revoke/").status_code == 302
    assert bearing(secret).json() == {"error": "This token was revoked.", "status": 401}
    second = tokens.SECRET.search(owner.post("/api/tokens/", asked).text)[0]
    owner.post(f"/api/tokens/{token.id + 1}/revoke/")
    assert bearing(second).status_code == 401
    changes = AuditEntry.objects.filter(action__endswith=" token").order_by("id").values_list("action", "who")
    assert list(changes[:2]) == [("make token", owner.user.username), ("revoke token", admin.user.username)]


def test_the_command_makes_lists_and_revokes(db, dmap):
    User.objects.create(username="car")
    for flags, said in (
        (["--scope", "records"], 'does not hold "records"'),
        (["--scope", "all"], "is not a scope"),
        (["--scope", "counts", "--grant", "restricted"], 'does not hold "restricted"'),
        (["--scope", "counts", "--days", "400"], "365"),
    ):
        with pytest.raises(Refusal, match=said):
            dmap("token", "add", "car", *flags)
    secret = dmap("token", "add", "CAR", "--scope", "addresses,counts").strip()
    token = Token.objects.get()
    assert abs(token.expires - token.created - timedelta(90)) < timedelta(seconds=5)
    assert bearing(secret).json()["scopes"] == ["addresses", "counts"]
    assert re.fullmatch(r"Token 1 of car .*: live; addresses counts; .*last used \d.*\n", dmap("token", "list"))
    dmap("token", "revoke", 1)
    assert "revoked" in dmap("token", "list", "car") and bearing(secret).status_code == 401


def test_a_token_follows_its_account_and_its_date(db, caller):
    one, now = caller("admin", "restricted", "persons"), timezone.now()
    for change in ({"is_active": False}, {"locked_at": now}, {"enabled_at": now - timedelta(91)}):
        User.objects.update(**change)
        assert "disabled, locked or dormant" in one.get("token", 401)
        User.objects.update(is_active=True, locked_at=None, enabled_at=now)
    assert one.get("token")["sees_restricted"]
    User.objects.update(role="officer", sees_restricted=False)
    held = one.get("token")
    assert held["scopes"] == ["addresses", "counts", "reports"] and held["sees_persons"] and not held["sees_restricted"]
    Token.objects.update(expires=now)
    assert "expired" in one.get("token", 401)


def test_every_call_is_logged_with_typed_text_apart_and_never_a_secret(town, caller):
    one = caller("analyst")
    one.get("addresses", q="Vera Lindqvist")
    one.post("geocode", 200, addresses=[{"address": "100 Oak St"}])
    one.get("imports/7", 403)
    for key in ("token", "access_token"):
        assert Client().get("/api/v1/token", {key: one.secret}).status_code == 401
    logged = AuditEntry.objects.filter(action="api").order_by("id")
    assert list(logged.values_list("who", "subject", "outcome", "typed__text"))[:4] == [
        (one.user.username, "token 1: GET /api/v1/addresses 200", "done", "q=Vera Lindqvist"),
        (one.user.username, "token 1: POST /api/v1/geocode 200", "done", "1 addresses: 100 Oak St"),
        (one.user.username, "token 1: GET /api/v1/imports/7 403", "denied", None),
        ("(anonymous)", "no token: GET /api/v1/token 401", "denied", "token=(a token)"),
    ]
    one.post("exports")
    assert AuditEntry.objects.get(action="start export").origin == "127.0.0.1 (token 1)"
    assert not AuditText.objects.filter(text__contains=one.secret).exists()


def test_a_call_that_cannot_be_logged_gives_nothing(town, caller, monkeypatch):
    one = caller()
    monkeypatch.setattr(audit, "log", lambda *args, **kwargs: connection.cursor().execute("SELECT 1 / 0"))
    assert one.get("records", 500) == "DMAP failed. The site's log has more."


def test_the_limit_is_exact_across_connections_and_ends_with_its_minute(db, caller):
    one, other = caller(per_minute=10), caller()

    def call(_):
        try:
            return bearing(one.secret)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(call, range(18)))
    assert sorted(answer.status_code for answer in answers) == [200] * 10 + [429] * 8
    assert all(1 <= int(answer["Retry-After"]) <= 60 for answer in answers if answer.status_code == 429)
    assert AuditEntry.objects.filter(outcome="limited").count() == 8
    other.get("token")
    Minute.objects.update(ends=timezone.now())
    one.get("token")
    assert Minute.objects.count() == 1


def test_bad_tokens_are_limited_and_neither_fill_the_log_nor_stop_a_good_one(db, caller):
    answers = [bearing(f"dmap_{number:064}") for number in range(gate.BAD_PER_MINUTE + 5)]
    assert [answer.status_code for answer in answers] == [401] * gate.BAD_PER_MINUTE + [429] * 5
    assert int(answers[-1]["Retry-After"]) > 0
    assert AuditEntry.objects.filter(action="api").count() == gate.BAD_PER_MINUTE + 1
    caller().get("token")


def test_without_redis_the_limit_holds_and_no_answer_is_wrong(town, caller, tmp_path):
    one = caller(per_minute=3)
    gone = {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": f"unix://{tmp_path}/none"}
    with override_settings(CACHES={"default": gone}):
        assert one.get("geocode", address="100 oak")["lon"] == -88
        answer = one.client.get("/api/v1/records")
        assert (answer.json()["status"], answer["Retry-After"]) == (503, "10")
        one.get("token")
        one.get("token", 429)


class Unread:
    def read(self, *size):
        raise AssertionError("The body was read.")

    readline = read


def test_the_token_the_scope_and_the_size_are_checked_before_the_body_is_read(db, caller):
    def status(client, path, size, **headers):
        body = {"wsgi.input": Unread(), "CONTENT_LENGTH": str(size), "CONTENT_TYPE": "multipart/form-data; boundary=b"}
        return client.generic("POST", f"/api/v1/{path}", **body, **headers).json()["status"]

    admin = caller().client
    assert status(Client(enforce_csrf_checks=True), "imports", 1000) == 401
    assert status(caller("analyst").client, "imports", 1000) == 403
    for path, size in (
        ("imports", 9 << 30),
        ("geocode", 3 << 20),
        ("analyses/hotspots", 3 << 20),
        ("runs/1/cancel", 9),
    ):
        assert status(admin, path, size) == 413
    assert status(admin, "analyses/hotspots", "", HTTP_TRANSFER_ENCODING="chunked") == 411
