from html.parser import HTMLParser

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from dmap.accounts.models import Clearance
from dmap.records.models import Category, Code, Record
from tests.records.feeds import load, load_codes


class Filled(HTMLParser):
    """What a browser would send from the table's form."""

    def __init__(self, page):
        super().__init__()
        self.values, self.select = {}, None
        self.feed(page.text.partition('class="card code-form"')[2].partition("</form>")[0])

    def handle_starttag(self, tag, attributes):
        of = dict(attributes)
        if tag == "select":
            self.select = of["name"]
        elif tag == "option" and "selected" in of:
            self.values[self.select] = of["value"]
        elif tag == "input" and (of["type"] == "hidden" or "checked" in of):
            self.values.setdefault(of["name"], []).append(of["value"])


@pytest.fixture
def admin(db, client_as):
    return client_as("admin")


def link(source, more=""):
    return f"{reverse('imports:categories')}?source={source.id}{more}"


def shown(page):
    return [(row["code"].text, row["records"]) for row in page.context["rows"]]


def code(text):
    return Code.objects.get(text=text)


def test_only_admins_map_codes_and_an_empty_page_says_what_to_do(admin, client_as):
    assert "Import calls or incidents" in admin.get(reverse("imports:categories")).text
    for name in ("categories", "category-list", "categories-download", "categories-upload"):
        assert client_as("analyst").post(reverse(f"imports:{name}")).status_code == 403


def test_unreviewed_codes_come_first_and_then_the_commonest(admin, tmp_path):
    source = load_codes(tmp_path, ["THEFT"] * 3 + ["<b>ARSON</b>"] + ["FRAUD"] * 2)
    Code.objects.filter(text="THEFT").update(reviewed=True)
    page = admin.get(link(source))
    assert shown(page) == [("FRAUD", 2), ("<b>ARSON</b>", 1), ("THEFT", 3)]
    assert "<b>ARSON" not in page.text


def test_an_admin_without_clearance_reviews_a_restricted_code_but_sees_no_count(admin, client_as, tmp_path):
    columns = {"case": ["A1", "A1", "B2", "C3"], "category": ["4E", "THEFT", "THEFT", "4E"]}
    source = load(tmp_path, {"start": ["2024-05-01 10:00"] * 4, **columns})
    assert shown(client_as("admin", sees_restricted=True).get(link(source))) == [("4E", 2), ("THEFT", 2)]
    page = admin.get(link(source))
    assert shown(page) == [("4E", None), ("THEFT", 1)]
    admin.post(link(source), Filled(page).values | {"action": "accept"})
    assert code("4E").reviewed and Record.objects.visible_to(Clearance()).count() == 1
    admin.post(link(source), Filled(page).values | {"action": "save", f"groups-{code('4E').id}": []})
    assert shown(admin.get(link(source))) == [("4E", 2), ("THEFT", 2)]


def test_saving_changes_only_what_was_edited_and_undoes_nobody_elses_work(admin, tmp_path):
    source = load_codes(tmp_path, ["GAME PLAN", "THEFT", "ALARM"], kind="calls")
    form, plan = Filled(admin.get(link(source))).values, code("GAME PLAN")
    Code.objects.filter(text__in=["THEFT", "GAME PLAN"]).update(groups=["restricted"])
    patrol = Category.objects.get(name="Patrol")
    edits = {f"category-{plan.id}": patrol.id, f"initiator-{plan.id}": "officer", f"groups-{plan.id}": ["weapons"]}
    assert "Codes: 1 changed." in admin.post(link(source), form | edits | {"action": "save"}, follow=True).text
    plan.refresh_from_db()
    assert (plan.category, plan.initiator, plan.groups) == (patrol, "officer", ["weapons", "restricted"])
    assert (code("THEFT").groups, code("THEFT").reviewed) == (["restricted"], False)
    for bad in ({f"category-{plan.id}": "0"}, {f"initiator-{plan.id}": "x"}, {f"groups-{plan.id}": "x"}):
        assert admin.post(link(source), form | bad).status_code == 400


def test_three_thousand_codes_take_few_queries_and_are_changed_at_once(admin, tmp_path):
    source = load_codes(tmp_path, [f"{word} TYPE {number}" for word in ("THEFT", "CAPER") for number in range(1500)])
    with CaptureQueriesContext(connection) as queries:
        form = Filled(admin.get(link(source))).values
        fraud = Category.objects.get(name="Fraud")
        change = {"action": "change-all", "newest": form["newest"], "category": fraud.id, "add": "domestic"}
        admin.post(link(source, "&q=caper"), change)
    assert len(queries) < 70
    assert fraud.codes.filter(groups=["domestic"], reviewed=True, text__startswith="CAPER").count() == 1500
    load_codes(tmp_path, ["ARRIVED SINCE"], name="later.csv")
    admin.post(link(source), form | {"action": "accept-all"})
    assert [each.text for each in Code.objects.filter(reviewed=False)] == ["ARRIVED SINCE"]
    assert fraud.codes.count() == 1500


def test_a_category_is_added_renamed_and_removed(admin):
    admin.post(reverse("imports:category-list"), {"name": "Copper", "groups": ["property"]})
    page = reverse("imports:category", args=[Category.objects.get(name="Copper", groups=["property"]).id])
    assert "already the name" in admin.post(page, {"name": "theft"}).text
    admin.post(page, {"name": "Metal", "groups": ["violent"]})
    assert Category.objects.get(name="Metal").groups == ["violent"]
    admin.post(page, {"remove": ""})
    assert not Category.objects.filter(name__in=["Metal", "Copper"]).exists()


def test_the_mapping_is_downloaded_edited_and_sent_back(admin, tmp_path):
    load_codes(tmp_path, ["THEFT", "ARSON"])
    text = admin.get(reverse("imports:categories-download")).getvalue()

    def send(content):
        file = SimpleUploadedFile("categories.csv", content)
        return admin.post(reverse("imports:categories-upload"), {"file": file}, follow=True).text

    assert "Row 3" in send(text.replace(b",Theft,", b",Thefy,"))
    assert "is empty" in send(b"")
    assert "Codes: 1 changed." in send(text.replace(b",Theft,", b",Fraud,"))
    assert code("THEFT").category.name == "Fraud"
