from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from dmap.accounts.models import Clearance, User
from dmap.errors import Refusal
from tests.accounts.visitors import STEP, enrolled, give_password, is_in, shown_secrets, trail


def test_an_admin_adds_finds_disables_and_enables_an_account(db, client_as):
    admin = client_as("admin")
    added = admin.post("/accounts/new/", {"username": "kim", "full_name": "Kim <b>Roe", "role": "analyst"})
    (password,), kim = shown_secrets(added), User.objects.named("kim")
    assert kim.clearance == Clearance() and give_password("kim", password).answer.url == STEP
    assert "is taken" in admin.post("/accounts/new/", {"username": "KIM", "role": "officer"}).text
    assert "Kim &lt;b&gt;Roe" in admin.get("/accounts/?q=roe+analyst").text
    for action, status in (("disable", 200), ("password", 200), ("enable", 302)):
        answer = admin.post(f"/accounts/{kim.id}/act/", {"action": action})
        (password,) = shown_secrets(answer) or [password]
        assert give_password("kim", password).answer.status_code == status, action
    assert [action for _, action, _ in trail(who=admin.user.username)] == [
        *("add account", "disable account", "reset password", "enable account")
    ]


def test_the_list_shows_a_dormant_account_with_no_timer_having_run(db, client_as):
    enrolled(enabled_at=timezone.now() - timedelta(91))
    listed = client_as("admin").get("/accounts/?state=dormant").context["page"]
    assert [user.username for user in listed] == ["kim"]


def test_the_only_admin_who_can_sign_in_stays(db, dmap, client_as):
    admin = client_as("admin")
    enrolled(role="admin", locked_at=timezone.now())
    assert "only admin" in admin.post(f"/accounts/{admin.user.id}/", {"role": "officer"}).text
    with pytest.raises(Refusal, match="only admin"):
        dmap("user", "disable", admin.user.username)
    dmap("user", "unlock", "kim")
    admin.post(f"/accounts/{admin.user.id}/", {"role": "officer"})
    assert [user.username for user in User.objects.filter(role="admin")] == ["kim"]


def test_clearance_that_admins_give_themselves_is_logged_as_that(db, client_as):
    admin = client_as("admin")
    assert admin.post(f"/accounts/{admin.user.id}/act/", {"action": "factor"}).status_code == 400
    admin.post(f"/accounts/{admin.user.id}/", {"role": "admin", "sees_persons": "on"})
    assert trail() == [("admin1", "grant own clearance", "admin1: grant persons")] and not is_in(admin)


def test_a_watch_commander_releases_locks_and_nothing_else(db, client_as):
    enrolled(locked_at=timezone.now()), enrolled("lee", locked_at=timezone.now(), is_active=False)
    assert client_as("analyst").post("/accounts/locked/", {"name": "kim"}).status_code == 403
    commander = client_as("officer", releases_locks=True)
    assert [user.username for user in commander.get("/accounts/locked/").context["locked"]] == ["kim"]
    for name in ("kim", "lee"):
        commander.post("/accounts/locked/", {"name": name})
    assert User.objects.named("kim").may_act and not User.objects.named("lee").may_act
    assert (commander.user.username, "release account", "kim") in trail()
    assert commander.get("/accounts/").status_code == 403


def test_the_agency_words_the_use_notice(db, client_as):
    admin = client_as("admin")
    for text, shown in (("Order 12 <applies>", "Order 12 &lt;applies&gt;"), ("", "consent to monitoring")):
        admin.post("/accounts/notice/", {"text": text})
        assert shown in Client().get("/sign-in/").text
    assert len(trail(action="change use notice")) == 2


def test_releasing_an_account_that_is_not_locked_gains_no_further_guesses(db, client_as):
    enrolled(failures=[timezone.now()] * 4)
    client_as("officer", releases_locks=True).post("/accounts/locked/", {"name": "kim"})
    give_password("kim", "a fifth wrong guess")
    assert User.objects.named("kim").state == "locked"
