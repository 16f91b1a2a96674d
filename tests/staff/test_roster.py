import base64
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dmap.accounts.models import User
from dmap.errors import Refusal
from tests.accounts.visitors import STEP, enrolled, give_password, trail

ROSTER = """Patrol roster

User Name;First name;Last name;Role;Persons;Shift
0042;José;Muñoz;Officer;;A
KIM;;;ANALYST;Yes;B
lee;;;;;B
0042;José;Muñoz;officer;;C
;No;Name;officer;;A
a b;;;;;A
sgt;;;Sergeant;;A
pat;;;;maybe;A
twice;;;officer;;A
Twice;;;admin;;A
admin1;;;officer;;A
long;;;;;A;B
"""
OUTCOMES = ["added", "updated", "unchanged", "duplicate", *["rejected"] * 8]


def test_every_row_is_accounted_for_and_only_confirming_stores(db, client_as):
    admin = client_as("admin")
    enrolled(), enrolled("lee", sees_persons=True)
    before = list(User.objects.values()), trail()
    upload = SimpleUploadedFile("roster.csv", ROSTER.replace("\n", "\r\n").encode("cp1252"))
    preview = admin.post("/accounts/roster/", {"file": upload})
    assert (list(User.objects.values()), trail()) == before and "not used: Shift" in preview.text

    done = admin.post("/accounts/roster/", {"rows": preview.context["rows"]})
    for answer in (preview, done):
        assert sorted((line.row, line.outcome) for line in answer.context["lines"]) == list(enumerate(OUTCOMES, 4))
    assert list(User.objects.values_list("username", "full_name", "role", "sees_persons")) == [
        ("0042", "José Muñoz", "officer", False),
        ("admin1", "", "admin", False),
        ("kim", "", "analyst", True),
        ("lee", "", "officer", True),
    ]
    handed_out = base64.b64decode(re.search(r'base64,([^"]+)', done.text)[1]).decode().splitlines()[1:]
    assert [give_password(*line.split(",")).answer.url for line in handed_out] == [STEP]
    assert not admin.post("/accounts/roster/", {"rows": preview.context["rows"]}).context["given"]
    assert admin.post("/accounts/roster/", {"rows": "x" + preview.context["rows"]}).status_code == 400


def test_the_command_previews_loads_and_hands_the_admin_role_over(db, dmap, tmp_path):
    enrolled(role="admin")
    (roster := tmp_path / "roster.csv").write_text("login,role\nkim,officer\nlee,admin\n")
    assert "password" not in dmap("user", "roster", roster, "--dry-run") and User.objects.count() == 1
    printed = dmap("user", "roster", roster)
    assert "2 read, 1 added, 1 updated, 0 unchanged, 0 duplicate, 0 rejected" in printed
    assert User.objects.get(role="admin").check_password(re.search(r"password: (\S+)", printed)[1])
    roster.write_text("badge,rank\nkim,officer\n")
    with pytest.raises(Refusal, match='no column headed "user name"'):
        dmap("user", "roster", roster)
