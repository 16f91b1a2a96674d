import io
from datetime import date

import polars as pl
import pytest
from django.db import DatabaseError
from pypdf import PdfReader

from dmap.accounts.audit import Actor
from dmap.accounts.models import AuditEntry, Clearance
from dmap.jobs import kinds
from dmap.jobs.models import Run
from dmap.maps.models import SavedView
from dmap.outputs.kinds import Table
from dmap.records.models import Batch
from dmap.reports.models import MailingList, Pack
from dmap.reports.weekly import blocks, packs, plans
from dmap.studies import results
from tests.mailbox import mailbox

MARKUP = '<script>alert(1)</script> #read("/x") =1+1'


def titles(pack):
    return [section["title"] for section in Pack.objects.get(id=pack.id).plan]


def body(answer):
    assert answer.status_code == 200
    return answer.getvalue()


def study(pack, work, **settings):
    pack.client.post("/studies/aoristic/", {"layer": "", **settings})
    work()
    run = Run.objects.filter(kind="study").first()
    pack.client.post(f"{pack.url}add/", {"offer": f"study:{run.id}"})
    work()
    return run


def test_a_published_pack_never_changes(draft, client_as, dmap, work):
    officer = client_as("officer")
    assert officer.get(draft.url).status_code == officer.get(f"{draft.url}pack.pdf").status_code == 404
    draft.client.post(f"{draft.url}publish/")
    assert officer.user.inbox.get().link == draft.url

    def seen():
        page = body(officer.get(draft.url)).partition(b"<article>")[2].partition(b"</article>")[0]
        return page, body(officer.get(f"{draft.url}pack.pdf")), body(officer.get(f"{draft.url}pack.xlsx"))

    before = seen()
    dmap("undo", Batch.objects.get(kind="incidents").id)
    for action in ("rebuild", "delete", "rename", "add", "arrange", "note"):
        assert draft.client.post(f"{draft.url}{action}/", {"title": "New", "text": "New"}).status_code in (400, 404)
    draft.client.post(f"{draft.url}publish/")
    work()
    assert seen() == before and b"+125%, within chance" in before[0]
    with pytest.raises(DatabaseError):
        Pack.objects.update(plan=[])
    assert AuditEntry.objects.filter(who=officer.user.username, action="view pack").count() == 2


def test_a_pack_opens_only_for_its_clearance_which_is_the_lowest_by_default(draft, client_as, work):
    assert draft.clearance == draft.run.clearance == Clearance()
    assert b"Sexual assault" not in body(draft.client.get(draft.url))
    draft.client.post("/reports/weekly/new/", {"clearance": "restricted"})
    work()
    cleared = Pack.objects.get(sees_restricted=True)
    url = packs.link(cleared)
    draft.client.post(f"{url}note/", {"title": "About the rapes", "text": "Three.", "repeats": "on"})
    admin = client_as("admin")
    draft.client.post(f"{url}publish/")
    assert b"Sexual assault" in body(draft.client.get(url)) and not admin.user.inbox.exists()
    picture = next(cleared.folder.glob("*.png")).name
    for path in ("", "pack.pdf", "pack.xlsx", picture):
        assert (admin.get(url + path).status_code, draft.client.get(url + path).status_code) == (404, 200)
    assert admin.post(f"{url}next/").status_code == admin.post(f"{url}withdraw/").status_code == 404
    assert url.encode() not in body(admin.get("/reports/"))
    admin.post("/reports/weekly/new/", {"clearance": "restricted"})
    assert Pack.objects.first().clearance == Clearance() and "About the rapes" not in titles(Pack.objects.first())


def test_withdrawing_erases_it(draft, client_as):
    officer = client_as("officer")
    draft.client.post(f"{draft.url}note/", {"title": "Jo Doe", "text": "Jo Doe was arrested."})
    draft.client.post(f"{draft.url}publish/")
    packs.withdraw(draft, Actor.system(), "A record in it was sealed.")
    assert (
        not draft.folder.exists() and not officer.user.inbox.exists() and "Jo Doe" not in str(Pack.objects.values()[0])
    )
    assert b"A record in it was sealed." in body(officer.get(draft.url))
    assert officer.get(f"{draft.url}pack.pdf").status_code == 404


def test_sections_are_reordered_removed_and_put_back(draft, work):
    first, second, third = titles(draft)
    keys = [section["key"] for section in draft.plan]
    for sent, expected in [
        ({"down": keys[0]}, [second, first, third]),
        ({"up": keys[1]}, [second, first, third]),
        ({"move": keys[2], "before": keys[1]}, [third, second, first]),
        ({"move": keys[2], "before": ""}, [second, first, third]),
        ({"remove": keys[1]}, [first, third]),
    ]:
        draft.client.post(f"{draft.url}arrange/", sent)
        assert titles(draft) == expected
    assert not list(draft.folder.glob(f"{keys[1]}*"))
    draft.client.post(f"{draft.url}add/", {"offer": "hours"})
    assert draft.client.post(f"{draft.url}publish/").status_code == 400  # not built yet
    work()
    assert titles(draft) == [first, second, third] and b"busiest hours" in body(draft.client.get(draft.url))


def test_what_an_analyst_types_stays_text(draft):
    draft.client.post(f"{draft.url}note/", {"title": MARKUP, "text": f"Before\n- {MARKUP}"})
    draft.client.post(f"{draft.url}rename/", {"title": "=1+1"})
    assert b"<script>alert" not in body(draft.client.get(draft.url))
    assert MARKUP in PdfReader(io.BytesIO(body(draft.client.get(f"{draft.url}pack.pdf")))).pages[0].extract_text()
    assert pl.read_excel(body(draft.client.get(f"{draft.url}pack.xlsx")), sheet_name="About")["note"][0] == "=1+1"


def test_a_study_made_with_more_clearance_is_made_again_without_it(draft, work):
    run = study(draft, work, category="violent", **{"from": "2024-06-03", "to": "2024-06-30"})
    assert "of the 16 incidents" in run.outputs["summary"]  # 13 robberies and 3 rapes
    assert b"of the 13 incidents" in body(draft.client.get(draft.url))
    first, again = (kinds.kind(one.kind).queue for one in Run.objects.filter(parameters__pack=draft.id).order_by("id"))
    assert (first, again) == ("quick", "studies")  # so that no officer's dossier waits for the study


def test_this_weeks_pack_is_last_weeks_with_its_dates_moved_on(town, short_plan, client_as, work):
    client = client_as("analyst")
    client.post("/reports/weekly/new/", {"ending": "2024-06-23"})
    work()
    last = Pack.objects.get()
    last.client, last.url = client, packs.link(last)
    saved = SavedView.objects.create(name="Robberies", query="category=Robbery&last=7d", owner=client.user)
    client.post(f"{last.url}add/", {"offer": f"view:{saved.id}"})
    work()
    study(last, work, category="Robbery", **{"from": "2024-06-17", "to": "2024-06-23"})
    client.post(f"{last.url}note/", {"title": "This week only", "text": "Fair on Friday."})
    client.post(f"{last.url}note/", {"title": "Every week", "text": "Call the desk.", "repeats": "on"})
    client.post(f"{last.url}publish/")
    assert b"17 Jun 2024 to 23 Jun 2024" in body(client.get(last.url))

    page = body(client.get(client.post("/reports/weekly/new/").url))
    assert b"<progress" in page
    work()
    new = Pack.objects.first()
    assert titles(new) == [title for title in titles(last) if title != "This week only"]
    page = body(client.get(packs.link(new))).decode().partition("<article>")[2]
    assert "of the 9 incidents" in page and "last=7d&amp;to=2024-06-30" in page and "23 Jun 2024" not in page


def test_a_view_that_needs_more_clearance_fails_alone_and_tells_readers_nothing(draft, client_as, work):
    saved = SavedView.objects.create(name="Mine", query="category=Rape", owner=draft.client.user)
    draft.client.post(f"{draft.url}add/", {"offer": f"view:{saved.id}"})
    work()
    assert b"is no category" in body(draft.client.get(draft.url))
    draft.client.post(f"{draft.url}publish/")
    page = body(client_as("officer").get(draft.url))
    assert b"could not be made" in page and b"Rape" not in page


def test_a_study_of_a_restricted_code_does_not_name_it_in_its_heading(draft, work):
    study(draft, work, category="Rape", **{"from": "2024-06-03", "to": "2024-06-30"})
    assert len(titles(draft)) == 4 and "Rape" not in str(titles(draft))


def test_a_study_with_pictures_prints_its_tables_too(draft, work):
    run = study(draft, work, category="Robbery", **{"from": "2024-06-03", "to": "2024-06-30"})
    [section] = (one for one in Pack.objects.get().plan if one["kind"] == "study")
    kept = blocks.kept(draft.folder, section["key"])["blocks"]
    shown = [one.title for one in results.load(run).outputs if isinstance(one, Table) and one.on_page]
    assert shown and [block["title"] for block in kept if block["kind"] == "rows"] == shown[:3]
    assert any(block["kind"] == "picture" for block in kept)


def test_a_view_that_is_made_private_is_no_longer_followed(draft, client_as, work):
    saved = SavedView.objects.create(name="V", query="category=Robbery", owner=client_as("analyst").user, shared=True)
    draft.client.post(f"{draft.url}add/", {"offer": f"view:{saved.id}"})
    SavedView.objects.update(query="category=Arson", shared=False)
    work()
    page = body(draft.client.get(draft.url))
    assert b"category=Robbery" in page and b"category=Arson" not in page


def test_an_operation_keeps_its_dates_from_pack_to_pack():
    dates = {"from": ["2024-05-01"], "to": ["2024-06-23"]}
    section = {"kind": "study", "study": "displacement", "run": 1, "set": dates}
    [carried] = plans.carried([section], date(2024, 6, 23), date(2024, 6, 30))
    assert (carried["run"], carried["set"]) == (1, dates)


def test_mail_holds_a_link_and_nothing_from_the_pack(draft, work, monkeypatch):
    MailingList.objects.create(addresses=["chief@police.example"])
    draft.client.post(f"{draft.url}rename/", {"title": "Jo Doe"})
    with mailbox(monkeypatch) as received:
        draft.client.post(f"{draft.url}publish/")
        work()
    [message] = received
    assert " ".join(message.get_content().split()) == (
        f"The weekly pack to 30 Jun 2024 is published. Sign in to read it: https://dmap.police.example{draft.url}"
    )
    assert "Jo Doe" not in message.as_string()
