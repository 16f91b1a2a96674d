"""Imports, exports, reports and analyses, and the runs that they are."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import QueryDict

from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance, User
from dmap.jobs import runner
from dmap.studies import declared
from tests.api.conftest import INCIDENTS

# Two new cases (one unlocated), a change to a stored one, and a bad date.
EXTRACT = (
    "No,When,What,Where\n24-0010,2024-03-09 10:00,THEFT,104 OAK ST\n24-0011,2024-03-09 11:00,THEFT,NOWHERE\n"
    "24-0003,2024-03-08 08:00,THEFT,120 OAK ST\n24-0012,the Secretan date,THEFT,104 OAK ST\n"
)
COLUMNS = ["id=No", "case=No", "start=When", "category=What", "address=Where"]


def test_an_import_is_tried_committed_and_undone(town, caller, work):
    one = caller()
    before = list(one.features())
    link = one.upload(EXTRACT, column=COLUMNS, dry_run="true")["link"]
    assert one.get(link)["is_busy"] and "is working" in one.post(f"{link}/commit", 409)
    work()
    tried = one.get(link)
    assert [tried["tally"][name] for name in ("read", "added", "updated", "rejected")] == [4, 2, 1, 1]
    assert tried["status"] == "waiting" and list(one.features()) == before
    assert b"the Secretan date" in one.get(tried["rejected_rows"])
    one.post(f"{link}/undo", 409)
    one.post(f"{link}/commit")
    work()
    done = one.get("imports", limit=1)["imports"][0]
    assert (done["status"], done["tally"], one.get("records")["total"]) == ("live", tried["tally"], 6)
    one.send("delete", link, 409)
    one.post(f"{link}/undo")
    work()
    assert one.get(link)["status"] == "undone" and list(one.features()) == before


def test_a_slip_in_an_imports_options_imports_nothing(town, caller):
    one = caller()
    for slip in ({"dryrun": "true"}, {"dry_run": "ture"}, {"dry_run": ""}, {"replace_from": "2024-01-01"}):
        one.upload(EXTRACT, 400, **slip)
    one.upload(EXTRACT, 400, file=[SimpleUploadedFile(name, b"a\n1") for name in "ab"])
    assert one.get("runs", status="queued")["runs"] == []


def test_a_files_cells_are_quoted_only_to_its_sender_or_the_fully_cleared(town, caller, work):
    sender, other, full = caller(), caller(), caller("admin", "restricted", "persons")
    other.token.user = sender.user  # even its owner's other tokens
    other.token.save()
    sent = sender.upload(INCIDENTS + "24-0012,the Secretan date,THEFT,104 OAK ST\n", column="start=date")
    work()
    for one, may in ((sender, True), (other, False), (full, True)):
        for path in (sent["link"], sent["run"], "imports", "runs"):
            assert ("Secretan" in json.dumps(one.get(path))) == may
        one.get(f"{sent['link']}/rejected", 200 if may else 403)
    other.post(f"{sent['link']}/commit", 403)
    sender.send("delete", sent["link"], 204)
    sender.get(sent["link"], 404)


def test_a_run_opens_only_to_its_scope_and_clearance(town, caller, work):
    high, low, officer = caller("analyst", "restricted"), caller("analyst"), caller("officer")
    runs = [high.post("exports", format="csv"), high.post("analyses/aoristic")]
    runner.submit("retraining", "Of a kind that no scope opens", Actor("x", "", Clearance()), {})
    own = low.post("exports")
    assert "queued" in low.get(f"{own['link']}/download", 409)
    assert "owner" in high.post(f"{own['link']}/cancel", 403)
    work()
    exported, study = (high.get(run["link"]) for run in runs)
    result = high.get(study["result"])
    assert b"24-0002" in high.get(exported["download"]) and b"24-0002" not in low.get(f"{own['link']}/download")
    for link in (
        exported["link"],
        exported["download"],
        study["result"],
        result["tables"][0]["link"],
        *result["files"].values(),
    ):
        low.get(link, 404)
    low.post(f"{study['link']}/cancel", 404)
    assert [run["id"] for run in caller().get("runs")["runs"]] == [own["id"]]
    assert caller("analyst", "restricted", scopes=["reports"]).get("runs")["runs"] == []
    first = high.get("runs", limit=2)
    assert [run["id"] for run in first["runs"] + high.get(first["next"])["runs"]] == [
        own["id"],
        study["id"],
        exported["id"],
    ]
    report = low.post("reports/address", address="100 oak", restricted=False)
    assert officer.get("runs")["runs"] == []  # as on the site, an officer cannot list who looked at what
    officer.post("reports/address", 403, address="100 oak", restricted=True)
    assert low.post(f"{report['link']}/cancel")["status"] == "cancelled"
    low.post(f"{report['link']}/cancel", 409)
    User.objects.filter(id=high.user.id).update(sees_restricted=False)
    high.get(exported["download"], 404)


def test_analyses_are_described_by_their_forms_and_take_files_but_never_paths(town, caller, tmp_path):
    one = caller()
    listed = {each["name"]: each["parameters"]["properties"] for each in one.get("analyses")["analyses"]}
    for name, keys in listed.items():
        assert keys.keys() == declared.named(name).form(QueryDict(), clearance=Clearance()).fields.keys()
    assert listed["near-repeat"]["permutations"]["default"] == 999 and "week" in listed["aoristic"]["cycle"]["enum"]
    table = tmp_path / "t.csv"
    table.write_text("id,y,x\n" + "".join(f"{n},{n * n % 7},{n}\n" for n in range(20)))
    keys = {"area": "id", "y": "y", "x": "x"}
    assert "not an uploaded file" in one.post("analyses/regression", 400, table=str(table), **keys)
    with table.open("rb") as file:
        assert one.send("post", "analyses/regression", 202, keys | {"table": file})["parameters"]["set"]["y"] == ["y"]
