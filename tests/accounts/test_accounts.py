import pytest
from django.db import DatabaseError, connection
from django.test import Client

from dmap.accounts import audit
from dmap.accounts.models import AuditEntry, AuditText, Clearance, User
from dmap.errors import Refusal


def signs_in(name, password):
    return Client().post("/sign-in/", {"username": name, "password": password}).status_code == 302


def test_an_account_signs_in_with_its_generated_password_in_any_case_of_name(db, dmap):
    password = dmap("user", "add", "kim").split()[-1]
    assert signs_in("Kim", password)
    assert not signs_in("kim", password + "x") and not signs_in("my secret", "x")
    trail = (
        AuditEntry.objects.filter(action="sign in").order_by("id").values_list("who", "subject", "outcome", "origin")
    )
    assert list(trail) == [
        ("kim", "", "done", "127.0.0.1"),
        ("(anonymous)", "kim", "failed", "127.0.0.1"),
        ("(anonymous)", "(unknown account)", "failed", "127.0.0.1"),
    ]
    with pytest.raises(Refusal, match="taken"):
        dmap("user", "add", "KIM")


def test_no_role_has_a_clearance_until_it_is_granted(db, dmap):
    dmap("user", "add", "boss", "--role", "admin")
    assert User.objects.get().clearance == Clearance()
    dmap("user", "change", "boss", "--grant", "persons")
    assert User.objects.get().clearance == Clearance(persons=True)
    assert "clearance persons" in AuditEntry.objects.latest("id").subject


def test_a_new_password_ends_the_old_one_and_its_sessions(db, dmap, client_as):
    client = client_as("officer")
    password = dmap("user", "reset", client.user.username).split()[-1]
    assert client.get("/search/").status_code == 302
    assert signs_in(client.user.username, password)


def test_a_disabled_account_is_out_until_it_is_unlocked(db, dmap, client_as):
    password = dmap("user", "add", "kim").split()[-1]
    client_as("admin").post(f"/accounts/{User.objects.get(username='kim').id}/", {"role": "officer"})
    assert not signs_in("kim", password)
    dmap("user", "unlock", "kim")
    assert signs_in("kim", password)


def test_the_only_admin_cannot_step_down(db, client_as):
    admin = client_as("admin")
    answer = admin.post(f"/accounts/{admin.user.id}/", {"role": "officer", "is_active": "on"})
    assert b"only admin" in answer.content
    assert User.objects.get().role == "admin"


def test_a_common_password_is_refused(db, dmap):
    old, client = dmap("user", "add", "kim").split()[-1], Client()
    client.force_login(User.objects.get())
    for new, is_taken in (("password1", False), ("quiet harbour lantern", True)):
        client.post("/password/", {"old_password": old, "new_password1": new, "new_password2": new})
        assert signs_in("kim", new) == is_taken


@pytest.mark.parametrize(
    "statement",
    ["UPDATE {} SET who = 'x'", "DELETE FROM {}", "TRUNCATE {} CASCADE", "ALTER TABLE {} DISABLE TRIGGER USER"],
)
def test_the_sites_role_cannot_change_the_trail(db, statement):
    audit.log(audit.Actor.system(), "search")
    with pytest.raises(DatabaseError), connection.cursor() as cursor:
        cursor.execute(statement.format(AuditEntry._meta.db_table))
    assert AuditEntry.objects.get().who.startswith("system:")


def test_typed_text_can_be_erased_and_its_entry_stays(db):
    audit.log(audit.Actor.system(), "search", text="Ann\0Example")
    assert AuditText.objects.all().delete()[0] == 1
    assert AuditEntry.objects.count() == 1


def test_an_action_fails_if_its_entry_cannot_be_written(db, dmap, monkeypatch):
    def full(**entry):
        raise DatabaseError("no space left")

    monkeypatch.setattr(AuditEntry.objects, "create", full)
    with pytest.raises(DatabaseError):
        dmap("user", "add", "kim")
    assert not User.objects.exists()


def test_reading_the_trail_is_in_the_trail(db, client_as):
    assert b"read audit trail" in client_as("admin").get("/audit/").content
