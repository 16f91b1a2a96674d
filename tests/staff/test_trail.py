import io
from datetime import UTC, datetime

import polars as pl

from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import FULL_CLEARANCE, AuditEntry, Clearance
from dmap.agency.models import Agency
from dmap.staff import trail

OFFICER, DETECTIVE = Actor("Kim", "10.0.0.1", Clearance()), Actor("lee", "10.0.0.2", FULL_CLEARANCE)


def found(client, column="subject", **search):
    return [entry[column] for entry in client.get("/audit/", search).context["entries"]]


def exported(client, ending, **search):
    content = io.BytesIO(client.get(f"/audit/export.{ending}", search).getvalue())
    return pl.read_csv(content) if ending == "csv" else pl.read_excel(content)


def test_each_field_narrows_the_search(db, client_as):
    Agency.current()
    Agency.objects.update(timezone="America/Denver")
    audit.log(OFFICER, "view person", "person 12", text="O'Neil, Ann")
    audit.log(DETECTIVE, "view case", "record 12, person 123", text="26-001234")
    audit.log(OFFICER, "view records", "records 7,12,9", outcome="denied")
    AuditEntry.objects.create(at=datetime(2025, 3, 2, 6, 59, tzinfo=UTC), subject="late on 1 March", outcome="done")
    admin = client_as("admin", sees_persons=True, sees_restricted=True)
    assert found(admin, who="KIM") == ["records 7,12,9", "person 12"]
    assert found(admin, who="kim", outcome="denied") == found(admin, subject="9") == ["records 7,12,9"]
    assert found(admin, subject="Person 12") == found(admin, text="ann o'neil", who="kim") == ["person 12"]
    assert found(admin, action="view case") == found(admin, text="26-001234", who="lee") == ["record 12, person 123"]
    assert found(admin, first="2025-03-01", last="2025-03-01") == ["late on 1 March"]
    assert found(admin, first="2025-03-02", last="2025-03-02") == found(admin, subject="%' & !") == []
    assert found(admin, "text", action="read audit trail")[:2] == ["action: read audit trail", "subject: %' & !"]
    for wrong in ({"last": "9999-12-31"}, {"first": "soon"}, {"before": "x"}):
        assert "entries" not in admin.get("/audit/", wrong).context
        assert admin.get("/audit/export.csv", wrong).status_code == 400


def test_pages_miss_and_repeat_nothing_whichever_way_they_are_found(db, client_as, monkeypatch):
    at = datetime(2025, 1, 1, tzinfo=UTC)  # all at one instant
    AuditEntry.objects.bulk_create(AuditEntry(at=at, who="kim", subject=f"run {n} {n % 2}x") for n in range(25))
    monkeypatch.setattr(trail, "PER_PAGE", 4)
    admin = client_as("admin")
    for recent, search, step in ((99, {"who": "kim"}, 1), (99, {"subject": "0x"}, 2), (6, {"subject": "0x"}, 2)):
        monkeypatch.setattr(trail, "RECENT", recent)
        numbers, before = [], ""
        while before is not None:
            context = admin.get("/audit/", search | {"before": before}).context
            numbers += [int(entry["subject"].split()[1]) for entry in context["entries"]]
            before = context["before"]
        assert numbers == list(range(24, -1, -step))


def test_typed_text_is_shown_searched_and_exported_only_with_clearance(db, client_as):
    audit.log(OFFICER, "search", text="Ann Roe")
    audit.log(DETECTIVE, "search", text="Bo Roe")
    for persons, restricted, shown in (
        (False, True, []),
        (True, False, ["Ann Roe"]),
        (True, True, ["Ann Roe", "Bo Roe"]),
    ):
        admin = client_as("admin", sees_persons=persons, sees_restricted=restricted)
        texts = shown + [trail.HIDDEN] * (2 - len(shown))
        assert found(admin, "text", action="search")[::-1] == texts
        assert list(exported(admin, "csv", action="search")["text"]) == texts
        matches = admin.get("/audit/", {"action": "search", "text": "roe"}).context.get("entries") or []
        assert len(matches) == len(shown)


def test_an_export_is_logged_bounded_and_inert_in_a_spreadsheet(db, client_as, monkeypatch):
    audit.log(OFFICER, "search", "@1", text="=1+1")
    admin = client_as("admin", sees_persons=True)
    assert exported(admin, "csv", who="kim").select("subject", "text").rows() == [("'@1", "'=1+1")]
    assert exported(admin, "xlsx", who="kim").select("subject", "text").rows() == [("@1", "=1+1")]
    assert exported(admin, "csv", who="nobody").is_empty()
    assert found(admin, action="export audit trail") == ["0 entries as csv", "1 entries as xlsx", "1 entries as csv"]
    monkeypatch.setitem(trail.MOST_EXPORTED, ".csv", 2)
    assert "at most 2 entries" in admin.get("/audit/export.csv").text
