import subprocess

import psycopg
import pytest
from django.db import DatabaseError, connection, transaction

from dmap.accounts import audit
from dmap.accounts.models import AuditEntry, AuditText, User
from dmap.records.models import Batch, Person, Record
from tests.accounts.visitors import STEP, enrolled, give_password, is_in
from tests.runtime.processes import DMAP, environ

TAMPERING = [
    "UPDATE accounts_auditentry SET who = 'x'",
    "DELETE FROM accounts_auditentry",
    "TRUNCATE accounts_auditentry CASCADE",
    "ALTER TABLE accounts_auditentry DISABLE TRIGGER USER",
    "DROP TRIGGER append_only ON accounts_auditentry",
    "DROP FUNCTION refuse_audit_change CASCADE",
    "DROP TABLE accounts_auditentry CASCADE",
    "SET LOCAL session_replication_role = replica",
]


def test_the_sites_role_is_no_superuser_and_cannot_change_the_trail(db):
    audit.log(audit.Actor.system(), "search")
    with connection.cursor() as cursor:
        cursor.execute("SELECT rolsuper, rolcreaterole, rolbypassrls FROM pg_roles WHERE rolname = current_user")
        assert cursor.fetchone() == (False, False, False)
        for statement in TAMPERING:
            with pytest.raises(DatabaseError, match=r"cannot be changed|denied|must be owner"), transaction.atomic():
                cursor.execute(statement)
    assert AuditEntry.objects.get().who.startswith("system:")


def test_the_deployment_check_is_clean_under_https_and_notices_a_strong_role(db, services, monkeypatch):
    given = environ(services.folder) | services.environ() | {"DMAP_HTTPS": "1"}
    given.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)  # playwright's need, in this process only
    done = subprocess.run([*DMAP, "check", "--deploy"], env=given, capture_output=True, text=True)
    assert done.stdout == "System check identified no issues (0 silenced).\n", done.stderr
    with psycopg.connect(services.environ()["DMAP_OWNER_DATABASE_URL"]) as owner:
        monkeypatch.setattr(audit, "connection", owner)
        assert [warning.id for warning in audit.check_role()] == ["accounts.W002"]


def test_typed_text_can_be_erased_and_its_entry_stays(db):
    audit.log(audit.Actor.system(), "search", text="Ann\0Example")
    assert AuditText.objects.all().delete()[0] == 1
    assert AuditEntry.objects.count() == 1


def test_an_action_fails_if_its_entry_cannot_be_written(demo, dmap, client_as, monkeypatch):
    kim, admin = enrolled(), client_as("admin", sees_persons=True)
    halfway, accounts = give_password(), list(User.objects.values())
    monkeypatch.setattr(audit, "_INSERT", audit._INSERT.replace("INTO ", "INTO missing_"))
    halfway.raise_request_exception = admin.raise_request_exception = False
    assert halfway.post(STEP, {"code": kim.codes[0]}).status_code >= 500 and not is_in(halfway)
    for arguments in (["add", "lee"], ["change", "kim", "--grant", "persons"], ["reset", "kim"], ["disable", "kim"]):
        with pytest.raises(DatabaseError):
            dmap("user", *arguments)
    assert list(User.objects.values()) == accounts
    for url in ("/address/?q=100+Main+St", "/record/1/", "/person/1/", "/case/?number=1", "/audit/export.csv"):
        assert admin.get(url).status_code >= 500, url


def test_each_kind_of_event_is_logged_with_who_where_and_outcome(demo, dmap, client_as, tmp_path):
    """The events of AU-2 that are not about accounts, whose own tests check theirs."""
    admin = client_as("admin", sees_persons=True, sees_restricted=True)
    record = Record.objects.exclude(location__key="").filter(kind="incidents").first()
    person, start = Person.objects.first(), AuditEntry.objects.latest("id").id
    admin.get("/address/", {"q": record.location.address})
    admin.get("/address/", {"key": record.location.key})
    admin.get(f"/record/{record.id}/", follow=True)
    admin.get(f"/person/{person.id}/")
    admin.post("/geocoding/rule/", {"text": record.location.address, "kind": "not_a_place"})
    admin.get("/audit/")
    dmap("export", "incidents", "--set", "from=2026-06-29", "--out", tmp_path / "out.csv")
    dmap("undo", Batch.objects.filter(kind="persons").first().id)

    entries = AuditEntry.objects.filter(id__gt=start, outcome="done")
    by_page = dict(entries.filter(who="admin1", origin="127.0.0.1").values_list("action", "subject"))
    assert {"search", "view address", "correct address", "read audit trail"} <= set(by_page)
    assert f"record {record.id}" in by_page.get("view case", by_page.get("view record"))
    assert by_page["view person"] == f"person {person.id}"
    assert {"export", "undo"} <= {entry.action for entry in entries.filter(origin="command line")}
    assert AuditEntry.objects.filter(action="import").count() == Batch.objects.count()
